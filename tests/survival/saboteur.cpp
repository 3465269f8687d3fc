#include "tests/survival/saboteur.hpp"

#include <thread>

#include "base/failure.hpp"
#include "gpu/cpu/queue.hpp"

namespace apse::test {

using impl::gpu::cpu::Queue;

Saboteur::Saboteur(Probe& probe, Fault fault, bool is_on_cpu) : fault_{fault} {
  probe.hooks.on_call = [this](Call call) { on_call(call); };
  if (is_on_cpu) probe.hooks.on_work = [this](impl::gpu::Stream stream) { on_work(stream); };
}

void Saboteur::arm(std::uint64_t nth) { calls_left_ = static_cast<std::int64_t>(nth); }

bool Saboteur::counts(Call call) const {
  if (fault_ == Fault::no_memory)
    return call == Call::reserve || call == Call::map || call == Call::allocate;
  if (fault_ == Fault::no_code) return call == Call::load || call == Call::load_module;
  // A thread may poll any number of times, so a run of polls counts once.
  thread_local bool was_polling = false;
  const bool is_poll = call == Call::stream_done || call == Call::event_done;
  return !std::exchange(was_polling, is_poll) || !is_poll;
}

void Saboteur::on_call(Call call) {
  if (counts(call) && --calls_left_ == 0) {
    has_struck_ = true;
  } else if (fault_ != Fault::for_good || !has_struck_) {
    return;
  }
  if (fault_ == Fault::for_good) {
    const std::lock_guard lock{mutex_};
    for (void* const each : queues_) {
      auto* const queue = static_cast<Queue*>(each);
      queue->wait(queue->end());
    }
  }
  const apse_status status = fault_ == Fault::no_memory ? APSE_ERR_NO_MEMORY
                             : fault_ == Fault::no_code ? APSE_ERR_INVALID
                                                        : APSE_ERR_BACKEND;
  throw impl::Failure{status, kPlanted};
}

void Saboteur::on_work(impl::gpu::Stream stream) {
  if (stream.handle == nullptr) return;
  // What comes after a failure only has to show that all is well again.
  if (!has_struck_) {
    static_cast<Queue*>(stream.handle)->push([] {
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    });
  }
  const std::lock_guard lock{mutex_};
  queues_.insert(stream.handle);
}

}  // namespace apse::test
