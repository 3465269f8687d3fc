// The thread that takes the requests of one loop's kernels to their owners, while the kernels run.
#pragma once

#include <apse/global_view.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/thread.hpp"
#include "runtime/dist/request_ring.hpp"

namespace apse::impl::distributed {

/// What the proxies of a locale share.
struct ProxyResources {
  /// Waiting kernels must leave one SM to the kernel that serves, however many registers they use.
  /// So only two loops wait at a time, with so many eighths of the other SMs.
  static constexpr std::array kEighthsOfTurn{7, 1};

  RequestServer& server;
  const std::span<const GpuSite> sites;
  std::array<std::atomic<bool>, kEighthsOfTurn.size()> is_turn_taken{};
  std::atomic<std::uint32_t> log_slot_count{18};
};

/// For the loop's task.
class RequestProxy {
 public:
  RequestProxy(Task& task, ProxyResources& resources) : task_{task}, resources_{resources} {}
  RequestProxy(const RequestProxy&) = delete;
  RequestProxy& operator=(const RequestProxy&) = delete;
  /// Waits for the task's work, if finish() has not.
  ~RequestProxy();

  /// Gives a view of an array its queue, for kernels at a sublocale.
  void connect(apse_global_view& view, const Array& array, int sublocale);
  /// After all that. Waits for the task's earlier work, and for its turn.
  void start();
  /// For a kernel at a sublocale. See apse_loop_site.
  [[nodiscard]] std::uint32_t most_blocks(int sublocale) const;
  /// Waits for the task's work, and for all requests to take effect. Throws what has kept them
  /// from it, in place of the halts that follow from that.
  void finish();

 private:
  bool try_to_take_turn();
  void run(Task& helper);
  void deliver(Task& helper, RequestRing& ring, RequestRing::Batch& batch, const Yield& yield);
  /// Call from a handler.
  void release_kernels() noexcept;
  void stop();

  Task& task_;
  ProxyResources& resources_;
  std::map<int, RequestRing> rings_;  ///< By sublocale.
  std::map<ArrayId, std::uint32_t> first_routes_;
  std::vector<RequestRoute> routes_;
  const bool is_nested_ = task_.most_blocks != 0 || nesting_of_host_loop.outermost != nullptr;
  std::optional<std::size_t> turn_;
  std::atomic<bool> is_stopping_{false};
  bool has_failed_ = false;
  std::optional<Failure> failure_;
  Task* helper_ = nullptr;
  Thread thread_;
};

}  // namespace apse::impl::distributed
