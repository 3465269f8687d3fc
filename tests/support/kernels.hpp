// Small kernels, so that most tests need no GPU compiler. Each is a `forall` here.
#pragma once

#include <apse/view.hpp>
#include <cstdint>

namespace apse::test {

void add_to_each(view<std::int64_t> values, std::int64_t amount);
void copy_each(view<std::int64_t> to, view<const std::int64_t> from);
void do_nothing();

}  // namespace apse::test
