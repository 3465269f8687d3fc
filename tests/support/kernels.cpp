#include "tests/support/kernels.hpp"

#include <apse/forall.hpp>

namespace apse::test {
namespace {

struct Nothing {
  APSE_KERNEL void operator()(std::int64_t /*index*/) const {}
};

}  // namespace

void add_to_each(view<std::int64_t> values, std::int64_t amount) {
  forall(values.size(), [=] APSE_KERNEL(std::int64_t i) { values[i] += amount; });
}

void copy_each(view<std::int64_t> to, view<const std::int64_t> from) {
  forall(to.size(), [=] APSE_KERNEL(std::int64_t i) { to[i] = from[i]; });
}

void do_nothing() { forall(1, Nothing{}); }

}  // namespace apse::test
