#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "tests/stand_in/driver/state.hpp"

namespace stand_in {

Memory::Memory(std::size_t size, Location location, bool exportable)
    : label_{size, location}, file_{memfd_create("stand-in", MFD_CLOEXEC)} {
  require(pwrite(file_, &label_, sizeof(label_), static_cast<off_t>(size)) > 0,
          CUDA_ERROR_OUT_OF_MEMORY, "the host gave no file");
  map_file();
  if (!exportable) close(std::exchange(file_, -1));
}

Memory::Memory(int exported) {
  struct stat file {};
  const bool is_ours =
      fstat(exported, &file) == 0 &&
      pread(exported, &label_, sizeof(label_), file.st_size - off_t{sizeof(label_)}) > 0 &&
      label_.bytes + sizeof(label_) == static_cast<std::size_t>(file.st_size);
  require(is_ours, CUDA_ERROR_INVALID_VALUE, "the file is not exported memory");
  file_ = dup(exported);
  map_file();
}

Memory::~Memory() {
  munmap(data_, bytes());
  if (file_ >= 0) close(file_);
}

void Memory::map_file() {
  void* const pages = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
  require(pages != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY, "the host gave no pages");
  data_ = static_cast<std::byte*>(pages);
}

// An old size of 0 asks for a second view of the same pages.
void Memory::show_to_cpu(CUdeviceptr address) const {
  void* const view = reinterpret_cast<void*>(address);
  require(mremap(data_, 0, bytes(), MREMAP_MAYMOVE | MREMAP_FIXED, view) == view,
          CUDA_ERROR_OUT_OF_MEMORY, "the host gave no second view");
}

int Memory::export_file() const {
  require(file_ >= 0, CUDA_ERROR_INVALID_VALUE, "no shareable handle type was requested");
  return dup(file_);
}

}  // namespace stand_in
