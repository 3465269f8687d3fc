// All streams of the process, lent to tasks.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/backend.hpp"
#include "runtime/task/stream.hpp"

namespace apse::impl {

/// Thread-safe.
class StreamPool {
 public:
  StreamPool(gpu::Backend& backend, int gpu_count);

  /// An idle stream of `gpu`, or a new one.
  Stream& borrow(int gpu);
  void give_back(Stream& stream);

  /// Null if no stream has this id. Takes no lock.
  [[nodiscard]] Stream* find(std::uint32_t id) const;

  [[nodiscard]] Tick now() const { return Tick{launches_.load(std::memory_order_relaxed)}; }
  /// Counts a launch, and returns its time.
  Tick tick() { return Tick{launches_.fetch_add(1, std::memory_order_relaxed) + 1}; }

  /// Waits for everything. No task may submit meanwhile. Throws the first fault, at the end.
  void drain();

 private:
  static constexpr std::uint32_t kMaxStreams = 1 << 16;

  gpu::Backend& backend_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> all_;
  std::vector<std::vector<Stream*>> idle_;  ///< By GPU.
  std::vector<std::atomic<Stream*>> by_id_;
  std::uint32_t next_id_ = 0;
  alignas(128) std::atomic<std::uint64_t> launches_{0};
};

}  // namespace apse::impl
