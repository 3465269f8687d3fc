#include "run.hpp"

#include <apse/apse.h>

#include <apse/error.hpp>

#include <cuda.h>

#include <map>
#include <memory>
#include <stdexcept>

#include "compile.hpp"
#include "emit.hpp"

namespace expression {
namespace {

using apse::check;
using Image = std::unique_ptr<apse_image, decltype(&apse_image_unload)>;

constexpr int kCpuArchitecture = 0;

int architecture_of(apse_place gpu) {
  if (apse_active_backend() == APSE_BACKEND_CPU) return kCpuArchitecture;
  if (apse_active_backend() != APSE_BACKEND_CUDA) {
    throw std::runtime_error{"NVRTC cannot compile for that GPU; try APSE_BACKEND=cpu"};
  }
  std::int32_t major = 0;
  std::int32_t minor = 0;
  check(apse_get_gpu_attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
  check(apse_get_gpu_attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
  return 10 * major + minor;
}

// A cubin, unlike PTX, also suits a driver that is a little older than NVRTC.
Image build_image(const Formula& formula, int architecture) {
  const std::string bytes = architecture == kCpuArchitecture
                                ? compile_c(emit_c(formula))
                                : compile_cuda(emit_cuda(formula), architecture, CudaOutput::cubin);
  apse_image* image = nullptr;
  check(apse_image_load("expression", bytes.data(), bytes.size(), &image));
  return {image, apse_image_unload};
}

/// One GPU's part of the work.
struct Share {
  apse_place gpu;
  apse_kernel* kernel;
  const std::vector<Values>* arrays;
  double* result;
  std::size_t first, count;
};

/// `blocks` gets the result's block and then each array's, for the caller to free.
void evaluate_here(const Share& share, std::vector<apse_ptr>& blocks) {
  const std::size_t bytes = share.count * sizeof(double);
  std::vector<apse_arg> args{{&share.count, sizeof share.count, 0, APSE_ARG_VALUE, nullptr}};
  for (apse_ptr& block : blocks) {
    check(apse_alloc(share.gpu, bytes, &block));
    args.push_back({&block.addr, sizeof block.addr, 0, APSE_ARG_VALUE, nullptr});
  }
  for (std::size_t k = 0; k < share.arrays->size(); ++k) {
    check(apse_put(blocks[k + 1], (*share.arrays)[k].data() + share.first, bytes));
  }
  check(apse_launch_over(share.kernel, share.count, args.data(), args.size()));
  check(apse_get(share.result + share.first, blocks.front(), bytes));
}

apse_status run_share(void* shares, std::int64_t index) {
  const Share& share = static_cast<const Share*>(shares)[index];
  apse_status status = apse_work_for(share.gpu);
  if (status == APSE_OK) status = apse_enter(share.gpu);
  if (status != APSE_OK) return status;
  std::vector<apse_ptr> blocks(1 + share.arrays->size());
  try {
    evaluate_here(share, blocks);
  } catch (const apse::error& failure) {
    status = failure.status();
  }
  for (const apse_ptr block : blocks) apse_free(block);
  const apse_status left = apse_leave();
  return status != APSE_OK ? status : left;
}

}  // namespace

Values run_on_gpus(const Formula& formula, const std::vector<Values>& arrays, std::size_t n) {
  const std::int32_t locale = apse_here().locale;
  const auto gpus = static_cast<std::size_t>(apse_gpu_count(locale));
  Values result(n);
  std::map<int, Image> images;  // By architecture, as the cards may differ.
  std::vector<Share> shares;
  for (std::size_t g = 0; g < gpus; ++g) {
    const apse_place gpu{locale, static_cast<std::int32_t>(g)};
    const int architecture = architecture_of(gpu);
    if (!images.contains(architecture)) {
      images.emplace(architecture, build_image(formula, architecture));
    }
    apse_kernel* kernel = nullptr;
    check(apse_work_for(gpu));
    check(apse_image_find_kernel(images.at(architecture).get(), kKernelName, &kernel));
    const std::size_t first = n * g / gpus;
    shares.push_back({gpu, kernel, &arrays, result.data(), first, n * (g + 1) / gpus - first});
  }
  check(apse_coforall(static_cast<std::int64_t>(gpus), run_share, shares.data()));
  return result;
}

}  // namespace expression
