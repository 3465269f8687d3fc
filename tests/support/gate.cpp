#include "tests/support/gate.hpp"

#include <unistd.h>

#include <apse/forall.hpp>
#include <array>
#include <functional>

#include "tests/support/hidden_launch.hpp"

namespace apse::test {
namespace {

struct WaitAtGate {
  GateWords* words;

  APSE_KERNEL void operator()(std::int64_t /*index*/) const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    const volatile std::uint32_t& is_open = words->is_open;
    const long long start = clock64();
    while (is_open == 0 && clock64() - start < 60'000'000'000) {
    }
    if (is_open == 0) words->has_timed_out = 1;
#else
    for (int naps = 0; naps < 300'000; ++naps) {
      if (__atomic_load_n(&words->is_open, __ATOMIC_ACQUIRE) != 0) return;
      usleep(100);
    }
    __atomic_store_n(&words->has_timed_out, 1, __ATOMIC_RELEASE);
#endif
  }
};

template <class Launch>
void launch_waiter(GateWords* words, Launch launch) {
  using Walk = detail::line_walk;
  Walk once{range{1}};
  once.block_count = 1;
  const WaitAtGate body{words};
  apse_halt_record* const no_record = nullptr;
  launch(*detail::kernel_of<false, Walk, WaitAtGate>::get().get(),
         std::array{detail::argument(once), detail::argument(body), detail::argument(no_record)});
}

}  // namespace

void Gate::hold(place gpu) const {
  launch_waiter(words_, std::bind_front(launch_as_a_copy, gpu.sublocale()));
}

void Gate::hold_natively(void* stream) const {
  launch_waiter(words_, std::bind_front(launch_natively, stream));
}

void Gate::hold_by_kernel() const { forall(1, WaitAtGate{words_}); }

}  // namespace apse::test
