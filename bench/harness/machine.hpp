// Where the figures were taken.
#pragma once

#include <apse/info.h>

#include <apse/place.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "harness/result.hpp"

namespace bench {

/// Whether the files named *_vendor.cpp are part of this build. Call them under `if constexpr`.
inline constexpr bool kVendorBuilt = APSE_BENCH_VENDOR != 0;
/// Likewise for those named *_mpi.cpp.
inline constexpr bool kMpiBuilt = APSE_BENCH_MPI != 0;

struct Machine {
  std::string card;
  apse_backend backend;
  int cpus;  ///< Those that this process may use.
  int locale;
  int locales;
  std::int32_t own_communicator;  ///< As apse_config.mpi_comm, for a job of this locale alone.
  int cards = 1;                  ///< This locale's.

  [[nodiscard]] bool has_gpu() const { return backend != APSE_BACKEND_CPU; }
};

/// Starts Apse as the environment says, looks, and stops it.
Machine survey_machine();

/// Stands for all the baselines that need a GPU.
inline Row skipped_gpu_baselines() {
  return skipped_row("GPU baselines", "Apse is running on its CPU back end");
}

/// For a target that holds only while each of `threads` has a CPU. Otherwise says why there is
/// none.
void set_target_if_cpus_suffice(Result& result, Target target, int threads, const Machine& machine);

apse_gpu_info gpu_info(apse::place gpu);

/// Whether some sublocales of the running runtime are parts of one real card.
bool card_is_split();

/// Whether any two of `gpus`, on whichever locales, are on one real card.
bool share_a_card(const std::vector<apse::place>& gpus);

}  // namespace bench
