#include "runtime/diag/observer.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "runtime/diag/summary.hpp"
#include "runtime/process/runtime.hpp"

namespace apse::impl {
namespace {

/// For work that no task has waited for.
constexpr std::chrono::seconds kPatienceForGpus{2};

/// For a program that exits without finalizing. Never destroyed.
struct Unfinished {
  std::mutex mutex;
  Observer* observer = nullptr;
  std::atomic<pid_t> process{0};
};

Unfinished& unfinished_observer() {
  static auto* const one = new Unfinished;
  return *one;
}

void set_unfinished(Observer* observer) {
  Unfinished& unfinished = unfinished_observer();
  const std::lock_guard lock{unfinished.mutex};
  unfinished.observer = observer;
  unfinished.process = getpid();
}

}  // namespace

std::unique_ptr<Observer> Observer::start(Runtime& runtime, std::unique_ptr<TraceFile> file,
                                          bool wants_summary) {
  comm::World* const world = runtime.world();
  Wishes wishes{file != nullptr, wants_summary};
  if (world != nullptr) world->broadcast(comm::buffer_of(wishes), 0);
  if (!wishes.trace && !wishes.summary && !gpu::nvtx::has_profiler()) return nullptr;

  auto observer = std::make_unique<Observer>(runtime, std::move(file), wishes);
  if (wishes.trace && world != nullptr) {
    world->before_leaving([is_writer = world->rank() == 0, &tracer = *observer->tracer_] {
      if (!is_writer) tracer.stop(kPatienceForGpus);
    });
  }
  // After the driver has started, so that this runs before it shuts down.
  [[maybe_unused]] static const int registered = std::atexit(at_exit);
  set_unfinished(observer.get());
  return observer;
}

Observer::Observer(Runtime& runtime, std::unique_ptr<TraceFile> file, Wishes wishes)
    : runtime_{runtime},
      readers_{.has_summary = wishes.summary,
               .has_profiler = gpu::nvtx::has_profiler(),
               .streams_are_cuda = runtime.backend().kind() == APSE_BACKEND_CUDA},
      owes_summary_{wishes.summary} {
  if (wishes.trace || wishes.summary) readers_.lines = &lines_.emplace();
  if (!wishes.trace) return;
  readers_.tracer =
      &tracer_.emplace(std::move(file), runtime.world(), runtime.backend(), runtime.gpu_count());
}

Observer::~Observer() { set_unfinished(nullptr); }

Listener& Observer::new_listener() {
  const std::lock_guard lock{mutex_};
  return journals_.emplace_back(readers_);
}

void Observer::finish() {
  set_unfinished(nullptr);
  if (tracer_) tracer_->stop(kPatienceForGpus);
  print_summary();
}

void Observer::at_exit() {
  Unfinished& unfinished = unfinished_observer();
  if (unfinished.process != getpid()) return;  // The child of a fork has none of the threads.
  const std::lock_guard lock{unfinished.mutex};
  if (unfinished.observer == nullptr) return;
  if (unfinished.observer->tracer_) unfinished.observer->tracer_->stop_in_haste();
  ignore_failure([&] { unfinished.observer->print_summary(); });
}

void Observer::print_summary() {
  if (!owes_summary_.exchange(false)) return;
  Habits habits;
  {
    const std::lock_guard lock{mutex_};
    for (const Journal& journal : journals_) habits.add(journal.habits());
  }
  // In one piece, so that locales do not mix their lines.
  static_cast<void>(std::fputs(summary_text(runtime_, habits).c_str(), stderr));
}

}  // namespace apse::impl
