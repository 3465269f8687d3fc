// How a task tells a trace, a summary or a profiler what it does. Without one the listener is null,
// and each hook is a test of that pointer.
#pragma once

#include <apse/counters.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/spin.hpp"
#include "gpu/ordering.hpp"

namespace apse::impl {

/// What a trace is to say of an operation.
struct WorkLabel {
  std::string text;
  Clock::time_point not_before;  ///< When its call began.
};

/// An operation that goes to a GPU's stream.
struct StreamWork {
  gpu::Stream stream;
  std::uint32_t stream_id = 0;
  bool is_kernel = false;
  const WorkLabel* deferred = nullptr;  ///< Null if it belongs to the task's innermost call.
};

/// One task's, and for its thread, except that any thread may report deferred work.
class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  /// `caller` is a return address, or null for what Apse does by itself. Calls and waits nest.
  virtual void begin_call(const char* name, const void* caller) = 0;
  virtual void begin_wait(int sublocale) = 0;
  virtual void end_call_or_wait() noexcept = 0;

  // About the innermost call, before it queues anything.
  virtual void note_launch(int sublocale, std::string_view kernel) = 0;
  virtual void note_copy(apse_route route, std::size_t bytes) = 0;
  virtual void note_pool_miss(std::size_t bytes) = 0;

  /// The innermost call's kernels have waited for so many bytes of other places' elements,
  /// and have sent them so many more.
  virtual void note_requests(std::size_t waited, std::size_t posted) = 0;

  /// Whether it wants the time of each operation on its GPU.
  [[nodiscard]] virtual bool times_work() const = 0;
  /// For work that the innermost call defers.
  virtual WorkLabel label_work(bool is_kernel) = 0;
  [[nodiscard]] virtual WorkLabel label_small_puts(std::size_t bytes) const = 0;
  virtual gpu::Event begin_work(const StreamWork& work) = 0;
  virtual void end_work(const StreamWork& work, gpu::Event start) noexcept = 0;

  virtual void begin_range(const char* name, const char* file, int line) = 0;
  virtual void end_range() noexcept = 0;
  virtual void name_stream(gpu::Stream stream, std::uint32_t id, const char* name) = 0;
  virtual void set_line(const char* file, int line) = 0;
};

/// Reports a scope as a call or a wait.
class TraceScope {
 public:
  TraceScope(Listener* listener, const char* call, const void* caller) : listener_{listener} {
    if (listener != nullptr) [[unlikely]]
      listener->begin_call(call, caller);
  }
  TraceScope(Listener* listener, int awaited_sublocale) : listener_{listener} {
    if (listener != nullptr) [[unlikely]]
      listener->begin_wait(awaited_sublocale);
  }
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope() {
    if (listener_ != nullptr) [[unlikely]]
      listener_->end_call_or_wait();
  }

 private:
  Listener* const listener_;
};

/// Reports what is queued on a stream while it lives, unless that is only recorded.
class TimedWork {
 public:
  TimedWork(Listener* listener, const StreamWork& work)
      : listener_{work.stream.capture == nullptr ? listener : nullptr}, work_{work} {
    if (listener_ != nullptr) [[unlikely]]
      start_ = listener_->begin_work(work_);
  }
  TimedWork(const TimedWork&) = delete;
  TimedWork& operator=(const TimedWork&) = delete;
  ~TimedWork() {
    if (listener_ != nullptr) [[unlikely]]
      listener_->end_work(work_, start_);
  }

 private:
  Listener* const listener_;
  const StreamWork work_;
  gpu::Event start_;
};

}  // namespace apse::impl
