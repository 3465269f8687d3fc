#include "gpu/cpu/slab_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <utility>

#include "base/failure.hpp"
#include "gpu/cpu/memory_file.hpp"

namespace apse::impl::gpu::cpu {
namespace {

bool has_size(const FileDescriptor& file, std::size_t bytes) {
  struct stat status {};
  return fstat(file.number(), &status) == 0 && std::cmp_equal(status.st_size, bytes);
}

}  // namespace

void map_slab_file(const FileDescriptor& file, Range slab) {
  // Pages past a file's end would map, and then kill whoever touched them.
  if (!has_size(file, slab.bytes())) {
    fail(APSE_ERR_BACKEND, "the handle is not that of a slab of {}", bytes_text(slab.bytes()));
  }
  if (mmap(pointer_to(slab.begin), slab.bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
           file.number(), 0) == MAP_FAILED) {
    fail_on_file("map", slab.bytes());
  }
}

bool SlabFiles::try_map(Range slab) {
  FileDescriptor file;
  ignore_failure([&] { file = create_memory_file("apse-slab", slab.bytes()); });
  // A file gets the lowest free number, and half of them are left to the application.
  if (!file.is_open() || file.number() >= sysconf(_SC_OPEN_MAX) / 2) return false;
  map_slab_file(file, slab);
  const std::lock_guard lock{mutex_};
  by_begin_[slab.begin] = std::move(file);
  return true;
}

void SlabFiles::forget(Range slab) {
  const std::lock_guard lock{mutex_};
  by_begin_.erase(slab.begin);
}

FileDescriptor SlabFiles::duplicate(Range slab) const {
  const std::lock_guard lock{mutex_};
  const auto found = by_begin_.find(slab.begin);
  if (found == by_begin_.end() || !has_size(found->second, slab.bytes())) {
    fail(APSE_ERR_UNSUPPORTED, "{:#x} to {:#x} is not one mapped slab", slab.begin, slab.end);
  }
  FileDescriptor copy{fcntl(found->second.number(), F_DUPFD_CLOEXEC, 0)};
  if (!copy.is_open()) fail_on_file("share", slab.bytes());
  return copy;
}

}  // namespace apse::impl::gpu::cpu
