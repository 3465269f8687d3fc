// One task's counts of launches, copies and waits, and the listener that a trace gives it.
#pragma once

#include <apse/counters.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/hooks/count.hpp"
#include "runtime/hooks/listener.hpp"
#include "runtime/topology/by_sublocale.hpp"

namespace apse::impl {

/// What a graph's body asked for. It counts at each replay, and not as it is recorded.
struct RecordedCounts {
  std::map<int, std::uint64_t> launches;                      ///< By GPU.
  std::map<std::pair<int, apse_route>, apse_traffic> copies;  ///< By sublocale and route.
};

/// For the task's thread, except add_to(). The counts go on from one task to the next.
class TaskCounters {
 public:
  explicit TaskCounters(int gpu_count) : rows_{gpu_count} {}

  [[nodiscard]] Listener* listener() const { return listener_; }
  void set_listener(Listener* listener) { listener_ = listener; }

  void count_launch(int sublocale) {
    recorded_ == nullptr ? row(sublocale).launches.add()
                         : static_cast<void>(++recorded_->launches[sublocale]);
  }
  void count_copy(int sublocale, apse_route route, std::size_t bytes) {
    if (recorded_ == nullptr) return count_copies(sublocale, route, {1, bytes});
    record_copy(sublocale, route, bytes);
  }
  /// Those of one loop's kernels, which have waited for the replies to `waited_bytes` of them.
  void count_requests(int sublocale, apse_traffic requests, std::uint64_t waited_bytes) {
    count_copies(sublocale, APSE_ROUTE_REQUEST, requests);
    if (listener_ != nullptr) listener_->note_requests(waited_bytes, requests.bytes - waited_bytes);
  }
  /// Launches and copies go to `counts` instead, until that is null.
  void record_counts(RecordedCounts* counts) { recorded_ = counts; }
  void count_replay(const RecordedCounts& counts);
  /// Counts a wait, which lasts as long as the result.
  [[nodiscard]] TraceScope count_wait(int sublocale) {
    row(sublocale).waits.add();
    return {listener_, sublocale};
  }
  void add_to(apse_counters& counters, int sublocale) const;

  void note_launch(int sublocale, std::string_view kernel) const {
    if (listener_ != nullptr) [[unlikely]]
      listener_->note_launch(sublocale, kernel);
  }
  void note_replay(int gpu, const RecordedCounts& counts) const;

  void begin_range(const char* name, const char* file, int line);
  void end_range();
  /// The task ends, and with it its ranges and its source line.
  void end_task();

 private:
  struct Traffic {
    Count copies;
    Count bytes;
  };
  struct alignas(128) Row {
    Count launches;
    Count waits;
    std::array<Traffic, APSE_ROUTE_REQUEST + 1> routes;
  };

  Row& row(int sublocale) {
    Row* const known = rows_[sublocale].load(std::memory_order_relaxed);
    return known != nullptr ? *known : add_row(sublocale);
  }
  Row& add_row(int sublocale);
  void record_copy(int sublocale, apse_route route, std::size_t bytes);
  void count_copies(int sublocale, apse_route route, apse_traffic more) {
    Traffic& traffic = row(sublocale).routes[static_cast<std::size_t>(route)];
    traffic.copies.add(more.copies);
    traffic.bytes.add(more.bytes);
  }

  Listener* listener_ = nullptr;
  RecordedCounts* recorded_ = nullptr;
  BySublocale<std::atomic<Row*>> rows_;  ///< Most tasks use few of them.
  std::vector<std::unique_ptr<Row>> storage_;
  int open_ranges_ = 0;
};

}  // namespace apse::impl
