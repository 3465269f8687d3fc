#include "tests/chain/kernels.hpp"

#include <apse/array.hpp>
#include <apse/forall.hpp>
#include <apse/on.hpp>
#include <numeric>

namespace apse::test {
namespace {

struct LargeAdd {
  view<std::int64_t> values;
  std::int64_t amounts[1000];  // NOLINT(*-avoid-c-arrays): device code

  APSE_KERNEL void operator()(std::int64_t i) const { values[i] += amounts[999 - i % 1000]; }
};

}  // namespace

void add_from_a_large_closure(view<std::int64_t> values, std::int64_t amount) {
  LargeAdd body{values, {}};
  for (std::int64_t& each : body.amounts) each = amount;
  forall(values.size(), body);
}

void note_compute_units(view<std::int64_t> units) {
  forall(units.size(), [=] APSE_KERNEL(std::int64_t i) {
    unsigned unit = 0;
#ifdef __CUDA_ARCH__
    asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
#endif
    units[i] = unit;
  });
}

future<std::int64_t> sum_of_squares(place gpu, std::int64_t count) {
  using numbers = array<std::int64_t>;
  return async(gpu,
               [=] {
                 numbers squares(count, uninitialized);
                 const auto out = squares.view();
                 forall(count, [=] APSE_KERNEL(std::int64_t i) { out[i] = i * i; });
                 return squares;
               })
      .then([](const numbers& on_gpu) {
        numbers on_host = on_gpu;
        return std::accumulate(on_host.begin(), on_host.end(), std::int64_t{0});
      });
}

}  // namespace apse::test
