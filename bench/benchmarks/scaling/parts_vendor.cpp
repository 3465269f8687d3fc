#include "vendor/parts.hpp"

#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "benchmarks/scaling/workload.hpp"

#if !APSE_BENCH_HIP
#include "vendor/cuda_driver.hpp"
#endif

namespace bench::vendor {
namespace {

using StreamMaker = std::function<StreamHandle()>;

#if APSE_BENCH_HIP
std::vector<StreamMaker> split_card(const apse_gpu_info& gpu) {
  const auto units = static_cast<unsigned>(gpu.compute_units);
  const auto parts = static_cast<unsigned>(gpu.parts);
  int card_units = 0;
  check(hipDeviceGetAttribute(&card_units, hipDeviceAttributeMultiprocessorCount, gpu.card));
  std::vector<StreamMaker> makers;
  for (unsigned part = 0; part < parts; ++part) {
    std::vector<std::uint32_t> mask((static_cast<unsigned>(card_units) + 31) / 32);
    for (unsigned unit = part * units; unit < (part + 1) * units; ++unit)
      mask[unit / 32] |= 1U << unit % 32;
    makers.emplace_back([mask] {
      hipStream_t stream = nullptr;
      check(hipExtStreamCreateWithCUMask(&stream, static_cast<unsigned>(mask.size()), mask.data()));
      return stream;
    });
  }
  return makers;
}
#elif CUDART_VERSION >= 12050
#define BENCH_GREEN_CALL(name, version) find_in_driver<decltype(name)>(#name, version)

StreamMaker green_context(CUdevice card, CUdevResource& group) {
  CUdevResourceDesc description{};
  check(BENCH_GREEN_CALL(cuDevResourceGenerateDesc, 12040)(&description, &group, 1));
  CUgreenCtx made{};
  check(BENCH_GREEN_CALL(cuGreenCtxCreate, 12040)(&made, description, card,
                                                  CU_GREEN_CTX_DEFAULT_STREAM));
  const std::shared_ptr<CUgreenCtx_st> context{made, BENCH_GREEN_CALL(cuGreenCtxDestroy, 12040)};
  return [context, create = BENCH_GREEN_CALL(cuGreenCtxStreamCreate, 12050)] {
    CUstream stream{};
    check(create(&stream, context.get(), CU_STREAM_NON_BLOCKING, 0));
    return stream;
  };
}

std::vector<StreamMaker> split_card(const apse_gpu_info& gpu) {
  CUdevice card{};
  check(BENCH_GREEN_CALL(cuDeviceGet, kOldestDriver)(&card, gpu.card));
  CUdevResource whole{};
  check(BENCH_GREEN_CALL(cuDeviceGetDevResource, 12040)(card, &whole, CU_DEV_RESOURCE_TYPE_SM));

  std::vector<CUdevResource> groups(static_cast<std::size_t>(gpu.parts));
  const auto units = static_cast<unsigned>(gpu.compute_units);
  auto granted = static_cast<unsigned>(gpu.parts);
  CUdevResource remainder{};
  check(BENCH_GREEN_CALL(cuDevSmResourceSplitByCount, 12040)(
      groups.data(), &granted, &whole, &remainder, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING,
      units));
  if (granted != groups.size() || groups.front().sm.smCount != units) {
    throw std::runtime_error{"the driver did not split the card as it did for Apse"};
  }
  std::vector<StreamMaker> makers;
  makers.reserve(groups.size());
  for (CUdevResource& group : groups) makers.push_back(green_context(card, group));
  return makers;
}

#undef BENCH_GREEN_CALL
#else
std::vector<StreamMaker> split_card(const apse_gpu_info& /*gpu*/) {
  throw std::runtime_error{"a baseline on parts of a card needs CUDA 12.5"};
}
#endif

}  // namespace

// The parts of a card are consecutive sublocales.
Parts::Parts() {
  const std::vector<apse::place> gpus = apse::here().gpus();
  while (stream_makers_.size() < gpus.size()) {
    const apse::place first = gpus[stream_makers_.size()];
    use_card_of(first);
    const apse_gpu_info info = gpu_info(first);
    const auto makers = info.parts > 1 ? split_card(info) : std::vector<StreamMaker>(1);
    stream_makers_.insert(stream_makers_.end(), makers.begin(), makers.end());
  }
}

Stream Parts::make_stream(apse::place gpu) const {
  const StreamMaker& make = stream_makers_.at(static_cast<std::size_t>(gpu.sublocale()));
  if (!make) return vendor::make_stream(gpu);
  use_card_of(gpu);
  static std::mutex green_contexts_have_no_lock;
  const std::lock_guard lock{green_contexts_have_no_lock};
  return Stream{make()};
}

}  // namespace bench::vendor

namespace bench::scaling {

VendorSide vendor_side() { return {"plain " + vendor::kName, std::make_shared<vendor::Parts>()}; }

}  // namespace bench::scaling
