// What the tests of global views share.
#pragma once

#include <apse/dist.hpp>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::global {

using GlobalViews = RuntimeTest;
using Index = std::int64_t;
using Array = dist::array<Index>;
using In = dist::global_view<const Index>;
using Out = dist::global_view<Index>;

/// `to[i] = from[first + step * i] + more`.
inline void take(const dist::domain<1>& points, Out to, In from, Index first, Index step,
                 Index more = 0) {
  forall(points,
         [=] { return [=] APSE_KERNEL(Index i) { to[i] = from[first + step * i] + more; }; });
}

/// Each index counts itself in bin `i % bins.size()`.
inline void count_into(const dist::domain<1>& points, Out bins) {
  forall(points, [=] { return [=] APSE_KERNEL(Index i) { bins.atomic(i % bins.size()).add(1); }; });
}

inline Array numbered(const dist::domain<1>& points) {
  Array made(points, uninitialized);
  made = slice_of(Serial<1>{points.indices(), 0});
  return made;
}

inline std::vector<place> own_gpus_thrice() {
  const std::vector<place> gpus = here().gpus();
  return {gpus[0], gpus[1 % gpus.size()], gpus[2 % gpus.size()]};
}

/// `to[i] = from[i - 1] + from[i + 1]`, on parts.
template <class From>
void add_neighbours(const dist::domain<1>& points, Array& to, From&& from) {
  forall(points, views(to, from), [](view<Index> v, view<const Index> u) {
    return [=] APSE_KERNEL(Index i) { v[i] = u[i - 1] + u[i + 1]; };
  });
}

}  // namespace apse::test::global
