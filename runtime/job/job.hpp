// This process among the job's locales, and which places exist.
#pragma once

#include <apse/init.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "comm/world.hpp"
#include "runtime/job/deadlock_detector.hpp"
#include "runtime/topology/cpu_set.hpp"

namespace apse::impl {

/// Thread-safe once the runtime has started.
class Job {
 public:
  /// Collective. It reads only the settings about MPI, so that others can fail on all locales.
  /// A `transport` takes the place of MPI.
  Job(const apse_config& config, std::unique_ptr<comm::Transport> transport);

  /// Whether messages may be sent from device memory, and received there. Set as the runtime
  /// starts.
  bool has_gpu_aware_mpi = false;
  [[nodiscard]] bool all_have_gpu_aware_mpi() const { return all_have_gpu_aware_mpi_; }

  [[nodiscard]] int locale() const { return locale_; }
  [[nodiscard]] int locale_count() const { return world_ ? world_->size() : 1; }
  /// Null if there is one locale.
  [[nodiscard]] comm::World* world() const { return world_.get(); }
  /// Those with whom this process divides the node's cards.
  [[nodiscard]] std::optional<comm::LocalJob> local_job() const;
  /// As in apse_config.
  [[nodiscard]] std::int32_t mpi_comm() const { return mpi_comm_; }

  // These throw APSE_ERR_INVALID if there is no such locale or place.
  [[nodiscard]] int gpu_count(int locale) const;
  void expect_to_exist(apse_place place) const;
  /// Checks only another locale's place.
  [[nodiscard]] bool is_remote(apse_place place) const {
    if (place.locale == locale_) return false;
    expect_to_exist(place);
    return true;
  }
  // These also throw APSE_ERR_UNSUPPORTED if the place is on another locale.
  [[nodiscard]] int sublocale_of(apse_place place) const {
    if (place.locale != locale_ || place.sublocale < APSE_HOST || place.sublocale >= own_gpus_)
      refuse(place);
    return place.sublocale;
  }
  [[nodiscard]] int gpu_of(apse_place place) const;

  // The start is collective. A locale that fails calls share_failure(), which the others learn of
  // at their next checkpoint().

  void checkpoint();
  /// Call from a handler. Throws the failure on which all locales agree.
  [[noreturn]] void share_failure();
  /// The last step, with a checkpoint.
  void introduce(int gpus, const CpuSet& permitted_cpus);

  void barrier(const Yield& yield);
  /// As World::agree(), inside collectively(). It also fails, on all locales, if some can never
  /// come.
  void agree(std::string_view purpose, const std::optional<Failure>& own, const Yield& yield);
  /// The number of the next one, which is the same on all locales.
  [[nodiscard]] std::uint64_t next_agreement() const { return agreements_ + 1; }
  /// Runs `steps`, which use the world's collectives. Throws if another task is in such steps.
  void collectively(const std::function<void()>& steps);
  /// Waits for a task that is in such steps, and refuses any more.
  void end_collectives();
  /// Returns false at once on locale 0, and to a second caller. Otherwise true, once locale 0 ends.
  bool serve();

  /// Tells every locale that this one will not do its part. From then on expect_no_failure() throws
  /// APSE_ERR_COMM on each.
  void announce_failure();
  void expect_no_failure() const;
  [[nodiscard]] DeadlockDetector& deadlocks() const { return deadlocks_; }

  /// To how many locales one sends a request that is for many. Only tests change it.
  std::atomic<int> fan_out{8};

  /// A copy that lives as long as the job, for text from other locales that the C ABI hands out.
  const char* keep(std::string_view text);

 private:
  [[noreturn]] void refuse(apse_place place) const;
  [[nodiscard]] DeadlockDetector::Role role() const;
  void fail_agreement(std::uint64_t number, std::string_view cause);

  const std::int32_t mpi_comm_;
  const std::unique_ptr<comm::World> world_;
  const int locale_;
  int own_gpus_ = 0;
  std::vector<int> gpu_counts_;
  bool all_have_gpu_aware_mpi_ = false;
  bool all_know_of_failure_ = false;
  std::atomic<bool> is_in_collective_{false};
  std::atomic<bool> is_ending_{false};
  std::atomic<bool> is_serving_{false};
  std::atomic<int> failed_locale_{-1};
  std::atomic<std::uint64_t> agreements_{0};  ///< That this locale has begun.
  mutable DeadlockDetector deadlocks_;
  std::mutex texts_mutex_;
  std::set<std::string, std::less<>> texts_;
};

}  // namespace apse::impl
