#include "gpu/host_memory.hpp"

#include <apse/memory.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/failure.hpp"
#include "base/text.hpp"

namespace apse::impl::gpu {
namespace {

constexpr std::size_t kGranule = 2 * MiB;

[[noreturn]] void fail_to(const char* action, std::size_t bytes, int error) {
  fail(APSE_ERR_NO_MEMORY, "cannot {} {}: {}", action, bytes_text(bytes),
       std::generic_category().message(error));
}

Address map_pages(const char* action, Range range, int protection, int flags) {
  void* const pages = mmap(pointer_to(range.begin), range.bytes(), protection,
                           MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (pages == MAP_FAILED) fail_to(action, range.bytes(), errno);
  return address_of(pages);
}

}  // namespace

std::uint64_t HostMemory::capacity() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

std::size_t HostMemory::granule(Space /*space*/) const { return kGranule; }

Address HostMemory::reserve(Space space, std::size_t bytes) {
  const std::size_t padded = bytes + kGranule;
  const Address start = map_pages("reserve", Range::of(0, padded), PROT_NONE, MAP_NORESERVE);
  const Address aligned = round_up(start, kGranule);
  if (aligned > start) release(space, {start, aligned});
  release(space, {aligned + bytes, start + padded});
  return aligned;
}

void HostMemory::release(Space /*space*/, Range reservation) {
  munmap(pointer_to(reservation.begin), reservation.bytes());
}

void HostMemory::map(Space /*space*/, Range slab) {
  // Unlike a fixed mmap, a failed mprotect leaves the reservation whole.
  if (mprotect(pointer_to(slab.begin), slab.bytes(), PROT_READ | PROT_WRITE) != 0) {
    fail_to("map", slab.bytes(), errno);
  }
  madvise(pointer_to(slab.begin), slab.bytes(), MADV_HUGEPAGE);
}

void HostMemory::unmap(Space /*space*/, Range slab) {
  map_pages("unmap", slab, PROT_NONE, MAP_FIXED | MAP_NORESERVE);
}

Address HostMemory::allocate(Space /*space*/, std::size_t bytes) {
  void* memory = nullptr;
  const int error = posix_memalign(&memory, APSE_MIN_ALIGNMENT, bytes);
  if (error != 0) fail_to("allocate", bytes, error);
  return address_of(memory);
}

void HostMemory::free(Space /*space*/, Range allocation) {
  std::free(pointer_to(allocation.begin));
}

}  // namespace apse::impl::gpu
