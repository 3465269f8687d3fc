#include "runtime/task/fiber_scheduler.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <memory>
#include <thread>
#include <utility>

#include "runtime/launch/fiber.hpp"

namespace apse::impl {

class FiberScheduler::Worker {
 public:
  void start(Job job) {
    job_ = std::move(job);
    fiber_.start(
        Range::of(address_of(stack_.get()), sizeof(Stack)),
        [](void* self) { static_cast<Worker*>(self)->run(); }, this);
  }

  /// Returns whether the job has ended.
  bool resume() {
    swap_exceptions();
    fiber_.resume();
    swap_exceptions();
    return fiber_.has_ended();
  }

 private:
  /// MPI and the driver run on it. It takes memory only where it is touched.
  struct alignas(16) Stack {
    std::array<std::byte, MiB> bytes;
  };

  void run() { std::exchange(job_, nullptr)(yield_); }

  // A job may yield in a handler, and the C++ runtime keeps one stack of those for each thread.
  void swap_exceptions() {
    std::swap_ranges(exceptions_.begin(), exceptions_.end(),
                     reinterpret_cast<std::byte*>(abi::__cxa_get_globals()));
  }

  const std::unique_ptr<Stack> stack_ = std::make_unique_for_overwrite<Stack>();
  Fiber fiber_;
  const Yield yield_ = [this] { fiber_.suspend(); };
  Job job_;
  /// As the Itanium ABI has them: the exceptions that are caught, and a count of the others.
  std::array<std::byte, sizeof(void*) + sizeof(unsigned)> exceptions_{};
};

namespace {

/// Stacks outlive a scheduler, of which each loop with requests has one.
template <class Worker>
struct Unused {
  std::mutex mutex;
  std::list<Worker> workers;

  // Never destroyed: a loop may still be running as the process exits.
  static Unused& all() {
    static auto* const one = new Unused;
    return *one;
  }
};

}  // namespace

FiberScheduler::FiberScheduler() = default;

FiberScheduler::~FiberScheduler() {
  if (spare_.empty()) return;
  Unused<Worker>& unused = Unused<Worker>::all();
  const std::lock_guard lock{unused.mutex};
  unused.workers.splice(unused.workers.begin(), spare_);
}

void FiberScheduler::add(Job job) {
  const auto lock = lock_eagerly(mutex_);
  if (spare_.empty()) {
    Unused<Worker>& unused = Unused<Worker>::all();
    const std::lock_guard shared{unused.mutex};
    if (unused.workers.empty()) unused.workers.emplace_back();
    spare_.splice(spare_.end(), unused.workers, unused.workers.begin());
  }
  spare_.front().start(std::move(job));
  added_.splice(added_.end(), spare_, spare_.begin());
}

void FiberScheduler::run_round() {
  std::unique_lock lock = lock_eagerly(mutex_);
  bool has_news = !added_.empty();
  running_.splice(running_.end(), added_);
  lock.unlock();
  for (auto next = running_.begin(); next != running_.end();) {
    const auto worker = next++;
    if (!worker->resume()) continue;
    has_news = true;
    const auto again = lock_eagerly(mutex_);
    spare_.splice(spare_.begin(), running_, worker);
  }
  const bool is_awaited = comm::has_had_eager_wait();
  if (has_news || is_awaited) backoff_ = comm::Backoff{no_yield_};
  is_awaited ? std::this_thread::yield() : backoff_.pause();
}

bool FiberScheduler::is_idle() {
  const auto lock = lock_eagerly(mutex_);
  return running_.empty() && added_.empty();
}

}  // namespace apse::impl
