#include "comm/backoff.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/dispatcher.hpp"

namespace apse::impl::comm {
namespace {

thread_local bool was_eager = false;

}  // namespace

bool has_had_eager_wait() { return std::exchange(was_eager, false); }

// A job whose messages all come at once never yields for them, and must not pass for idle.
Backoff::Backoff(const Yield& yield, std::size_t bytes) : yield_{&yield}, bytes_{bytes} {
  if (yield) was_eager = true;
}

void Backoff::pause() {
  using namespace std::chrono_literals;
  constexpr auto kSlowForAHandler = 30us;
  constexpr auto kAwake = 200us;
  constexpr auto kAwakePerByte = 2ns;

  if (pauses_ < kEagerPolls) {
    if (++pauses_ == kEagerPolls) start_ = Clock::now();
    return;
  }
  const Clock::duration waited = Clock::now() - start_;
  if (waited > kSlowForAHandler) step_aside();
  const Clock::duration idle = waited - kAwake - kAwakePerByte * static_cast<Clock::rep>(bytes_);
  if (*yield_) {
    was_eager = was_eager || idle < 0ns;
    (*yield_)();
  } else if (idle < 0ns) {
    std::this_thread::yield();
  } else {
    // Oversleeping adds an eighth to a wait at most.
    std::this_thread::sleep_for(std::clamp<Clock::duration>(idle / 8, 10us, idle < 1s ? 1ms : 4ms));
  }
}

}  // namespace apse::impl::comm
