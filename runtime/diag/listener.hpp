// How a task tells a trace, a summary or a profiler what it does. Without one the listener is null,
// and each hook is a test of that pointer.
#pragma once

#include <apse/counters.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gpu/ordering.hpp"

namespace apse::impl {

/// An operation that goes to a GPU's stream.
struct StreamWork {
  enum class Kind : std::uint8_t { kernel, other, held_puts };

  gpu::Stream stream;
  std::uint32_t stream_id = 0;
  Kind kind = Kind::other;
  std::size_t held_bytes = 0;
};

/// One task's, and for its thread, except that any thread may report held puts.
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

  /// Whether it wants the time of each operation on its GPU.
  [[nodiscard]] virtual bool times_work() const = 0;
  virtual gpu::Event begin_work(const StreamWork& work) = 0;
  virtual void end_work(const StreamWork& work, gpu::Event start) noexcept = 0;

  virtual void begin_range(const char* name, const char* file, int line) = 0;
  virtual void end_range() noexcept = 0;
  virtual void name_stream(gpu::Stream stream, std::uint32_t id, const char* name) = 0;
  virtual void set_line(const char* file, int line) = 0;
};

/// Reports a scope as a call or a wait.
class Heard {
 public:
  Heard(Listener* listener, const char* call, const void* caller) : listener_{listener} {
    if (listener != nullptr) [[unlikely]]
      listener->begin_call(call, caller);
  }
  Heard(Listener* listener, int awaited_sublocale) : listener_{listener} {
    if (listener != nullptr) [[unlikely]]
      listener->begin_wait(awaited_sublocale);
  }
  Heard(const Heard&) = delete;
  Heard& operator=(const Heard&) = delete;
  ~Heard() {
    if (listener_ != nullptr) [[unlikely]]
      listener_->end_call_or_wait();
  }

 private:
  Listener* const listener_;
};

/// Reports what a scope queues on a stream, unless that is only recorded.
class HeardWork {
 public:
  HeardWork(Listener* listener, const StreamWork& work)
      : listener_{work.stream.tape == nullptr ? listener : nullptr}, work_{work} {
    if (listener_ != nullptr) [[unlikely]]
      start_ = listener_->begin_work(work_);
  }
  HeardWork(const HeardWork&) = delete;
  HeardWork& operator=(const HeardWork&) = delete;
  ~HeardWork() {
    if (listener_ != nullptr) [[unlikely]]
      listener_->end_work(work_, start_);
  }

 private:
  Listener* const listener_;
  const StreamWork work_;
  gpu::Event start_;
};

}  // namespace apse::impl
