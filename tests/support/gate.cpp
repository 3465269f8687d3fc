#include "tests/support/gate.hpp"

#include <unistd.h>

#include <apse/forall.hpp>
#include <array>

#include "tests/support/hidden_launch.hpp"

namespace apse::test {
namespace {

struct WaitAtGate {
  GateWords* words;

  APSE_KERNEL void operator()(std::int64_t /*index*/) const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    const volatile std::uint32_t& is_open = words->is_open;
    const long long start = clock64();
    while (is_open == 0 && clock64() - start < 20'000'000'000) {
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

}  // namespace

void Gate::hold(place gpu) const {
  const detail::loop_bounds once{0, 1};
  const WaitAtGate body{words_};
  const std::array args{detail::argument(once), detail::argument(body)};
  launch_as_a_copy(gpu.sublocale(), *detail::loop_kernel<WaitAtGate>::get(), args);
}

void Gate::hold_by_kernel() const { forall(1, WaitAtGate{words_}); }

}  // namespace apse::test
