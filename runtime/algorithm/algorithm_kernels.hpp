// The algorithms' kernels, on every GPU.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/workers.hpp"
#include "gpu/backend.hpp"
#include "runtime/algorithm/host_steps.hpp"
#include "runtime/topology/gpu_site.hpp"

namespace apse::impl {

/// Each comes in the four widths of element.
enum class AlgorithmKernel : std::uint8_t {
  reduce,
  scan,
  count_digits,
  sort_tile,
  sort_keys,
  sort_pairs
};

struct AlgorithmLaunch {
  AlgorithmKernel kernel;
  std::uint32_t element_bytes;
  std::uint64_t blocks;
  std::uint32_t threads;
};

/// Thread-safe. Its launches finish before it is destroyed.
class AlgorithmKernels {
 public:
  /// Loads them now, because a later load could wait for running kernels.
  AlgorithmKernels(gpu::Backend& backend, std::span<const GpuSite> sites, Workers& workers);

  /// False if the library has no code that suits this GPU.
  [[nodiscard]] bool run_on(int gpu) const { return of(gpu).functions.front() != nullptr; }
  /// Whether a launch runs the CPU's form of its step, whatever its shape.
  [[nodiscard]] bool are_host_steps() const { return are_host_steps_; }
  [[nodiscard]] std::uint32_t compute_units(int gpu) const { return of(gpu).compute_units; }

  /// Returns once queued.
  template <class Step>
  void launch(gpu::Stream stream, const AlgorithmLaunch& launch, const Step& step) const {
    const HostStep host_step{&workers_, [](Workers& workers, const void* saved) {
                               run_on_host(workers, *static_cast<const Step*>(saved));
                             }};
    queue(stream, launch, {&step, sizeof step, alignof(Step), APSE_ARG_VALUE, nullptr}, host_step);
  }

 private:
  static constexpr std::size_t kWidths = 4;
  static constexpr std::array kNames{"reduce",    "scan",      "count_digits",
                                     "sort_tile", "sort_keys", "sort_pairs"};
  using Functions = std::array<void*, kNames.size() * kWidths>;

  struct Loaded {
    Functions functions;
    std::uint32_t compute_units;
  };
  struct HostStep {
    Workers* workers;
    void (*run)(Workers& workers, const void* step);
  };

  [[nodiscard]] const Loaded& of(int gpu) const { return by_gpu_[static_cast<std::size_t>(gpu)]; }
  Functions load_host_entry(int gpu);
  Functions load_image(int gpu);
  void queue(gpu::Stream stream, const AlgorithmLaunch& launch, const apse_arg& step,
             const HostStep& host_step) const;

  gpu::Backend& backend_;
  Workers& workers_;
  const bool are_host_steps_;
  std::shared_ptr<void> module_;  ///< The handle of a gpu::Module.
  std::vector<Loaded> by_gpu_;
};

}  // namespace apse::impl
