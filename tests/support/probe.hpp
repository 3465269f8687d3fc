// Stands between the runtime and any back end, to count its calls and to make them slow or fail.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gpu/backend.hpp"

namespace apse::test {

enum class Call : std::uint8_t {
  reserve,
  map,
  unmap,
  allocate,
  free,
  register_range,
  unregister,
  create_stream,
  stream_done,
  wait_stream,
  create_event,
  record,
  event_done,
  wait_event,
  follow,
  write_flag,
  wait_for_flag,
  copy,
  fill,
  load,
  launch,
  make_graph,
  update_graph,
  launch_graph,
  load_module,
  export_slab,
  import_slab,
  other
};

/// Thread-safe.
class Probe {
 public:
  /// The probe must outlive the result.
  std::unique_ptr<impl::gpu::Backend> wrap(std::unique_ptr<impl::gpu::Backend> inner);

  /// The real back end, whose calls are not counted. Valid while the runtime runs.
  [[nodiscard]] impl::gpu::Backend& inner() const { return *inner_; }

  [[nodiscard]] std::uint64_t count(Call call) const { return counts_[index(call)]; }
  [[nodiscard]] std::uint64_t driver_allocations() const {
    return count(Call::map) + count(Call::allocate);
  }
  [[nodiscard]] std::uint64_t all_calls() const;
  [[nodiscard]] std::uint64_t bytes_copied() const { return bytes_copied_; }
  [[nodiscard]] std::uint64_t early_launches() const { return early_launches_; }
  void reset_counts();

  /// Runs `action` on the calling thread before each such call. It may block or throw.
  void before(Call call, std::function<void()> action);
  /// Makes the next such call fail.
  void fail_next(Call call, apse_status status = APSE_ERR_BACKEND);

  /// These see calls of every kind, on the calling thread. Set them before the runtime starts.
  struct Hooks {
    /// May throw. It comes before the call, but after one that gives something back: nobody could
    /// free what a driver refuses to take.
    std::function<void(Call)> on_call;
    /// Comes just before a copy, a fill or a launch is queued.
    std::function<void(impl::gpu::Stream)> on_work;
  };
  Hooks hooks;

  /// What has been taken from the back end and not given back, as "2 event(s)".
  [[nodiscard]] std::vector<std::string> leaks() const;

  /// Plays a driver that cannot map slabs. Set it before the runtime starts.
  void hide_mapping() { hides_mapping_ = true; }
  /// Plays a driver with graphs, where the back end has none.
  void play_graphs() { plays_graphs_ = true; }
  /// Otherwise every copy outside a batch is the driver's, so that counts are the same on all back
  /// ends. Set it before the runtime starts.
  void let_kernels_copy() { lets_kernels_copy_ = true; }
  /// Whether the back end has then agreed.
  [[nodiscard]] bool may_kernels_copy() const { return may_kernels_copy_; }

 private:
  class Wrapper;
  enum Resource : std::uint8_t { kReservation, kSlab, kForeign, kStream, kEvent, kGraph, kModule };
  static constexpr std::size_t kCalls = static_cast<std::size_t>(Call::other) + 1;
  static std::size_t index(Call call) { return static_cast<std::size_t>(call); }

  void note(Call call);

  impl::gpu::Backend* inner_ = nullptr;
  bool hides_mapping_ = false;
  bool plays_graphs_ = false;
  bool lets_kernels_copy_ = false;
  bool may_kernels_copy_ = false;
  std::array<std::atomic<std::uint64_t>, kCalls> counts_{};
  std::atomic<std::uint64_t> bytes_copied_{0};
  std::atomic<std::uint64_t> early_launches_{0};
  std::array<std::atomic<std::int64_t>, kModule + 1> held_{};
  std::mutex mutex_;
  std::array<std::function<void()>, kCalls> actions_;
};

}  // namespace apse::test
