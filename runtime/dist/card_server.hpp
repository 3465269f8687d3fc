// Serves batches of requests for the memory of one card.
#pragma once

#include <apse/detail/serving.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "runtime/algorithm/serve_step.hpp"
#include "runtime/task/progress_thread.hpp"
#include "runtime/task/task.hpp"

namespace apse::impl::distributed {

/// A kernel on a stream of high priority serves each batch. While kernels on the card may be
/// waiting for replies, the driver may hold that launch, or the wait for it, until they end. So
/// then another thread makes it, and they are offered a batch that is overdue. Thread-safe.
class CardServer {
 public:
  explicit CardServer(StreamPool& streams) : streams_{streams} {}

  /// For one of the card's GPUs. Serving it then needs no allocation from the driver.
  void prepare(Task& caller, int gpu);

  /// After that, and before such a kernel is launched. It counts until the result is destroyed.
  [[nodiscard]] std::shared_ptr<detail::request_inbox> admit_waiting_kernel();

  /// Calls `use` with a word for each request. With `needs_order`, those for one word keep theirs.
  void serve(const AlgorithmKernels& kernels, int gpu, detail::request_batch batch,
             bool needs_order, const std::function<void(const std::uint64_t* replies)>& use);

 private:
  struct Buffers;
  struct Launch;

  void allocate(Task& task, int gpu);
  void run(const AlgorithmKernels& kernels, int gpu, const ServeStep& step);
  void run_beside_waiting_kernels(const AlgorithmKernels& kernels, int gpu, ServeStep step);

  StreamPool& streams_;
  std::mutex mutex_;
  std::atomic<Buffers*> buffers_{nullptr};  ///< They go with their pool.
  std::atomic<int> waiting_kernels_{0};
  std::uint64_t batches_ = 0;
  std::shared_ptr<Launch> latest_;
  ProgressThread launcher_{[] {}};
};

}  // namespace apse::impl::distributed
