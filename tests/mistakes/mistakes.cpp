// Mistakes that must not compile, each with the words of its message and its corrected form.
// A template gives its message only once for the same types, so the cases differ in theirs.
#include <apse/apse.hpp>
#include <apse/dist.hpp>
#include <apse/interop/borrowed.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace apse::test::mistakes {

using Index = std::int64_t;
using Total = sum<long>;

void reducers(Total& total, max<Index>& most, global_ptr<Total> result) {
#ifdef WRONG  // take each reducer by reference
  forall(9, with(total), [](Index, Total t) { t += 1; });
#else
  forall(9, with(total), [](Index, Total& t) { t += 1; });
#endif
#ifdef WRONG  // take each reducer by reference
  forall(9, with(total, most), [](Index i, auto&, auto m) { m.take(i); });
#else
  forall(9, with(total, most), [](Index i, auto&, auto&& m) { m.take(i); });
#endif
#ifdef WRONG  // take each reducer by reference
  forall(blocks(9, 4), into(result), [](Index, block<>&, Total t) { t += 1; });
#else
  forall(blocks(9, 4), into(result), [](auto, block<>&, Total& t) { t += 1; });
#endif
#ifdef WRONG  // of the same type
  forall(9, with(total), [](Index, sum<int>& t) { t += 1; });
#else
  forall(9, with(total), [](Index, sum<long>& t) { t += 1; });
#endif
#ifdef WRONG  // with() takes variables that are reducers
  long plain = 0;
  forall(9, with(plain), [](Index, long& t) { t += 1; });
#else
  forall(9, tuning{}, with(total), [](Index, auto& t) { t += 1; });
#endif
#ifdef WRONG  // into() takes global_ptrs
  forall(9, into(total), [](Index, Total& t) { t += 1; });
#else
  forall(9, into(result), [](Index, Total& t) { t += 1; });
#endif
}

struct AddsToAnyCopy final {
  template <class R>
  void operator()(int /*i*/, R t) const {
    t += 1;
  }
};
struct AddsToACopy final {
  template <class I>
  void operator()(I /*i*/, Total t) const {
    t += 1;
  }
};
struct AddsToAny final {
  template <class R>
  auto operator()(Index /*i*/, R&& t) const {
    t += 1;
  }
};
struct Adds final {
  template <class I>
  void operator()(I /*i*/, Total& t) const {
    t += 1;
  }
};

void final_functors(Total& total) {
#ifdef WRONG  // take each reducer by reference
  forall(9, with(total), AddsToAnyCopy{});
#else
  forall(9, with(total), AddsToAny{});
#endif
#ifdef WRONG  // take each reducer by reference
  forall(9, with(total), AddsToACopy{});
#else
  forall(9, with(total), Adds{});
#endif
}

void loops(array<int, 2>& table, Total& total) {
#ifdef WRONG  // for each dimension and nothing else
  forall(table.domain(), [](Index) {});
#else
  forall(table.domain(), [](Index, Index) {});
#endif
#ifdef WRONG  // cannot be mutable
  forall(0, 9, [count = 0](Index) mutable { ++count; });
#else
  forall(0, 9, [](Index) {});
#endif
#ifdef WRONG  // then an apse::block<Shared>&
  forall(blocks(9, 4), [](Index, block<>) {});
#else
  forall(blocks(9, 4), [](Index, const block<>&) {});
#endif
#ifdef WRONG  // write forall(indices, [tuning]
  forall(9, total, [](Index, Total& t) { t += 1; });
#else
  forall(9, {.block_size = 64}, with(total), [](Index, Total& t) { t += 1; });
#endif
#ifdef WRONG  // a domain such as a.domain()
  forall(table, [](Index, Index) {});
#else
  forall(table.domain(), tuning{}, [](Index, Index) {});
#endif
}

void fractions() {
#ifdef WRONG  // a domain such as a.domain()
  forall(4.5, [](Index) {});
#else
  forall(4U, [](Index) {});
#endif
#ifdef WRONG  // write forall(indices, [tuning]
  forall(0, 4.5, [](Index) {});
#else
  forall(0, 4U, [](Index) {});
#endif
}

void distributed_loops(const dist::domain<1>& points, dist::array<int>& a, Total& total) {
#ifdef WRONG  // pass a lambda that takes nothing
  forall(points, [](Index) {});
#else
  forall(points, [] { return [](Index) {}; });
#endif
#ifdef WRONG  // a domain such as a.domain()
  forall(a, [](Index) {});
#else
  forall(a.domain(), [](Index) {});
#endif
#ifdef WRONG  // pass a lambda that takes an apse::view
  forall(points, views(with_halo(a)), [](view<int>) { return [](Index) {}; });
#else
  forall(points, views(with_halo(a)), [](view<const int>) { return [](Index) {}; });
#endif
#ifdef WRONG  // must return the body
  forall(points, views(a), [](view<int> v) { v[0] = 1; });
#else
  forall(points, views(a), [](view<int> v) { return [=](Index i) { v[i] = 1; }; });
#endif
#ifdef WRONG  // take each reducer by reference
  forall(points, views(a), with(total), [](view<int>) { return [](Index, Total t) { t += 1; }; });
#else
  forall(points, views(a), with(total), [](view<int>) { return [](Index, Total& t) { t += 1; }; });
#endif
#ifdef WRONG  // over teams()
  forall(teams(points, 8), views(a), [](view<int>) { return [](Index) {}; });
#else
  forall(teams(points, 8), views(a), [](view<int>) { return [](Index, dist::team) {}; });
#endif
#ifdef WRONG  // the body takes an apse::domain<N>
  for_each_part(points, views(a), [](view<int>) {});
#else
  for_each_part(points, views(a), [](domain<1>, view<int>) {});
#endif
#ifdef WRONG  // views() takes whole dist::arrays
  static_cast<void>(dist::views(a[all]));
#else
  static_cast<void>(dist::views(a));
#endif
}

void global_views(const dist::domain<1>& points, dist::array<int>& a, dist::array<int, 2>& grid,
                  dist::global_view<long> v, dist::global_view<short> small) {
#ifdef WRONG  // must be plain data
  forall(points, [&] { return [=](Index i) { v[i] = 1; }; });
#else
  forall(points, [=] { return [=](Index i) { v[i] = 1; }; });
#endif
#ifdef WRONG  // no copy of its value
  const auto kept = v[0];
#else
  const long kept = v[0];
#endif
  v[1] = kept + 1;
#ifdef WRONG  // 4 or 8 bytes
  static_cast<void>(small.atomic(0));
#else
  small[0] += 1;
#endif
#ifdef WRONG  // one index for each dimension
  grid.global()(1) = 0;
#else
  grid.global()(1, 1) = 0;
#endif
#ifdef WRONG  // as many dimensions
  static_cast<void>(a + grid);
#else
  static_cast<void>(a + grid.select(0, all));
#endif
#ifdef WRONG  // outlive this temporary
  static_cast<void>(dist::array<unsigned>(points) + 1U);
#else
  static_cast<void>(a + 1);
#endif
}

void coordinates(dist::array<int, 2>& a, domain<3>& box, view<int, 4> cells) {
#ifdef WRONG  // one coordinate for each dimension
  a.put({3}, 7);
#else
  a.put({3, 0}, 7);
#endif
#ifdef WRONG  // one coordinate for each dimension
  box = box.shift({1, 1});
#else
  box = box.shift({1, 1, 0});
#endif
#ifdef WRONG  // one coordinate for each dimension
  cells[{1, 2, 3}] = 0;
#else
  cells[{1, 2, 3, 4}] = 0;
#endif
#ifdef WRONG  // more dimensions than the domain
  static_cast<void>(dist::block(box, all_gpus(), {2, 1, 1, 1}));
#else
  static_cast<void>(dist::block(box, all_gpus(), {2}));
#endif
}

void assignments(slice<int>& now, slice<int>& next, dist::slice<int>& spread,
                 dist::slice<int>& source, std::optional<slice<char>>& held, slice<char> other) {
#ifdef WRONG  // cannot be assigned | call to 'swap'
  std::swap(now, next);
#else
  swap(now, next);
#endif
#ifdef WRONG  // cannot be assigned | call to 'swap'
  spread = source;
#else
  spread[all] = source;
#endif
#ifdef WRONG  // cannot be assigned | call to 'swap'
  held = other;
#else
  held.emplace(other);
#endif
}

void erasing(std::vector<dist::slice<long>>& parts) {
#ifdef WRONG  // cannot be assigned | call to 'swap'
  parts.erase(parts.begin());
#else
  parts = std::vector(parts.begin() + 1, parts.end());
#endif
}

void erasing([[maybe_unused]] std::deque<borrowed<int>>& queue,
             [[maybe_unused]] std::list<borrowed<int>>& list) {
#ifdef WRONG  // keep them in a std::list
  queue.erase(queue.begin());
#else
  list.erase(list.begin());
  queue[0][all] = queue[1];
#endif
}

void collectives(array<int>& a, std::string& text) {
#ifdef WRONG  // an address means nothing
  static_cast<void>(broadcast_value(std::string_view{text}, 0));
#else
  broadcast(text, 0);
#endif
#ifdef WRONG  // an address means nothing
  static_cast<void>(broadcast_value(a.view(), 0));
#else
  static_cast<void>(broadcast_value(a[all], 0));
#endif
#ifdef WRONG  // an address means nothing
  static_cast<void>(all_gather(std::array{a.view().data()}));
#else
  static_cast<void>(all_gather(std::array{global_ptr_to(a)}));
#endif
  struct Row {
    int length;
#ifdef WRONG  // an address means nothing
    int* first;
#else
    global_ptr<int> first;
#endif
  };
  static_cast<void>(broadcast_value(Row{}, 0));
#ifdef WRONG  // write all_reduce(op, dst, src)
  a = all_reduce(op::sum, a);
#else
  all_reduce(op::sum, a, a);
#endif
#ifdef WRONG  // use apse::array<bool>
  all_gather(std::vector<bool>(2), std::array{true});
#else
  all_gather(array<bool>(2), std::array{true});
#endif
}

void sorting([[maybe_unused]] dist::array<int>& spread, [[maybe_unused]] array<int, 2>& square) {
#ifdef WRONG  // sort takes an array or slice of one dimension
  sort(square);
#else
  sort(spread);
#endif
}

void temporaries(array<int>& a, dist::array<int>& spread) {
#ifdef WRONG  // outlive this temporary
  array<char>(4)[range{2}].fill(0);
#else
  a[range{2}].fill(array<int>(4)[0]);
#endif
#ifdef WRONG  // outlive this temporary
  array<short, 2>(domain{2, 2}).select(0, all).fill(0);
#else
  a.select(all).fill(0);
#endif
#ifdef WRONG  // outlive this temporary
  array<int>(4).view()[0] = 0;
#else
  a.view()[0] = 0;
#endif
#ifdef WRONG  // outlive this temporary
  array<long>(4).strided_view()[0] = 0;
#else
  a.strided_view()[0] = 0;
#endif
#ifdef WRONG  // outlive this temporary
  dist::array<char>(dist::block(4))[all].fill(0);
#else
  spread[all].fill(0);
#endif
#ifdef WRONG  // outlive this temporary
  dist::array<short>(dist::block(4)).select(all).fill(0);
#else
  spread.select(all).fill(0);
#endif
#ifdef WRONG  // outlive this temporary
  dist::array<int>(dist::block(4)).part(0).fill(0);
#else
  spread.part(0).fill(0);
#endif
#ifdef WRONG  // outlive this temporary
  static_cast<void>(views(dist::array<long>(dist::block(4))));
#else
  static_cast<void>(views(spread));
#endif
#ifdef WRONG  // outlive this temporary
  static_cast<void>(local_part(dist::array<float>(dist::block(4))));
#else
  static_cast<void>(local_part(spread));
#endif
}

}  // namespace apse::test::mistakes
