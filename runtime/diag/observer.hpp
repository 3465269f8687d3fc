// Whatever watches this run: a trace, a summary, a profiler.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/diag/journal.hpp"

namespace apse::impl {

class Runtime;

/// Thread-safe.
class Observer {
 public:
  /// Collective, and the last step of a start. Locale 0's wishes hold for the job. Null if nothing
  /// watches.
  static std::unique_ptr<Observer> start(Runtime& runtime, std::unique_ptr<TraceFile> file,
                                         bool wants_summary);

  struct Wishes {
    bool trace;
    bool summary;
  };
  Observer(Runtime& runtime, std::unique_ptr<TraceFile> file, Wishes wishes);
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  /// For a new task. It lives as long as the observer.
  Listener& new_listener();
  /// Once all work has ended: completes the trace and prints the summary.
  void finish();

 private:
  static void at_exit();
  void print_summary();

  Runtime& runtime_;
  std::optional<SourceLines> lines_;
  std::optional<Tracer> tracer_;
  Journal::Readers readers_;
  std::mutex mutex_;
  std::deque<Journal> journals_;
  std::atomic<bool> owes_summary_;
};

}  // namespace apse::impl
