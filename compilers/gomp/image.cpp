#include "compilers/gomp/image.hpp"

#include <apse/info.h>
#include <apse/transfer.h>

#include <algorithm>
#include <span>

#include "compilers/gomp/device_library.hpp"
#include "compilers/gomp/process.hpp"

namespace apse::gomp {
namespace {

apse_image* link_modules(const EmbeddedImage& embedded, apse_place gpu) {
  const std::vector<std::string> modules =
      with_quick_teams({embedded.modules, embedded.module_count});
  std::vector<apse_image_part> parts;
  parts.reserve(modules.size());
  for (const std::string& ptx : modules) parts.push_back({ptx.data(), ptx.size()});
  apse_image* image = nullptr;
  check(apse_image_link("of GCC's offloaded regions", parts.data(), parts.size(), gpu, &image));
  return image;
}

apse_kernel* find_kernel(apse_image* image, const char* name) {
  apse_kernel* kernel = nullptr;
  check(apse_image_find_kernel(image, name, &kernel));
  return kernel;
}

AddressRange find_variable(apse_image* image, const char* name, apse_place gpu) {
  apse_ptr variable{};
  std::size_t bytes = 0;
  check(apse_image_find_variable(image, name, gpu, &variable, &bytes));
  return {variable.addr, variable.addr + bytes};
}

apse_occupancy occupancy_of(apse_kernel* kernel, unsigned block_threads) {
  apse_occupancy occupancy = APSE_OCCUPANCY_INIT;
  check(apse_kernel_occupancy(kernel, block_threads, 0, &occupancy));
  return occupancy;
}

/// omp_get_wtime() in a region multiplies the card's count of cycles by this variable.
void set_seconds_per_cycle(apse_image* image, apse_place gpu) {
  const AddressRange variable = find_variable(image, "__nvptx_clocktick", gpu);
  if (variable.begin == 0) return;
  constexpr int kClockRateAttribute = 13;
  std::int32_t kilohertz = 0;
  check(apse_get_gpu_attribute(gpu, kClockRateAttribute, &kilohertz));
  const double seconds = 1 / (1000.0 * kilohertz);
  check(apse_put({gpu, variable.begin}, &seconds, sizeof seconds));
}

}  // namespace

Region::Region(apse_image* image, const EmbeddedImage::Kernel& description, apse_place where)
    : embedded{description},
      gpu{where},
      kernel{find_kernel(image, description.name)},
      max_block_threads{occupancy_of(kernel, kWarpThreads).max_block_threads} {}

unsigned Region::resident_blocks(unsigned block_threads) {
  const std::lock_guard lock{mutex_};
  if (block_threads != known_block_threads_) {
    apse_gpu_info info = APSE_GPU_INFO_INIT;
    check(apse_get_gpu_info(gpu, &info));
    known_resident_blocks_ = std::max(1U, occupancy_of(kernel, block_threads).blocks_per_unit) *
                             static_cast<unsigned>(info.compute_units);
    known_block_threads_ = block_threads;
  }
  return known_resident_blocks_;
}

Image::Image(const EmbeddedImage& embedded, apse_place gpu)
    : image_{link_modules(embedded, gpu), apse_image_unload} {
  for (const EmbeddedImage::Kernel& kernel : std::span{embedded.kernels, embedded.kernel_count}) {
    const auto handle =
        reinterpret_cast<std::uintptr_t>(&regions_.emplace_back(image_.get(), kernel, gpu));
    table_.push_back({handle, handle + 1});
  }
  for (const char* const name : std::span{embedded.variables, embedded.variable_count}) {
    if (table_.emplace_back(find_variable(image_.get(), name, gpu)).begin == 0)
      throw std::runtime_error{std::string{"the device code lacks the variable "} + name};
  }
  table_.push_back(find_variable(image_.get(), "__gomp_device_num", gpu));
  set_seconds_per_cycle(image_.get(), gpu);
}

}  // namespace apse::gomp
