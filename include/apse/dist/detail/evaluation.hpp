// Runs a whole-array expression as a distributed loop, with one kernel for each part.
#pragma once

#include <apse/dist_loop.h>

#include <apse/detail/compiler.hpp>
#include <apse/dist/detail/expression_tree.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/dist/detail/loop_call.hpp>
#include <apse/dist/detail/part_walk.hpp>
#include <apse/dist/scalar.hpp>
#include <apse/dist/slice.hpp>
#include <apse/forall.hpp>
#include <apse/slice.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace apse::dist::detail {

/// The arrays of an expression, as the C ABI takes them.
class operand_collector {
 public:
  template <class T, int N>
  void operator()(const slice<T, N>& elements) {
    if (!first_distributed_) first_distributed_ = operands_.size();
    add(elements.raw(), elements.access);
  }
  template <class T, int N>
  void operator()(const apse::slice<T, N>& elements) {
    borrowed_.push_back(array_handle::around(elements.region_, elements.access));
    add(borrowed_.back().whole(), elements.access);
  }

  [[nodiscard]] const std::vector<apse_operand>& operands() const { return operands_; }
  [[nodiscard]] layout_handle layout_of_first() const { return layout_of(0); }
  /// That of the first distributed one, if there is one.
  [[nodiscard]] layout_handle widest_layout() const {
    return layout_of(first_distributed_.value_or(0));
  }

 private:
  void add(const apse_dist_slice& raw, apse_access access) {
    operands_.push_back({raw, APSE_USE_BY_POSITION, access});
  }
  [[nodiscard]] layout_handle layout_of(std::size_t k) const {
    return new_layout(apse_dist_get_layout, &operands_[k].slice);
  }

  std::vector<array_handle> borrowed_;
  std::vector<apse_operand> operands_;
  std::optional<std::size_t> first_distributed_;
};

/// Those of a local tree, as the regions of one kernel. That needs no plan if they are all of one
/// shape, on the GPU where the task is, and no element is written that another iteration reads.
template <int N>
class regions_here {
 public:
  /// The destination, if there is one, comes first.
  template <class T>
  void operator()(const apse::slice<T, N>& elements) {
    const region<N>& own = elements.region_;
    suit_ = suit_ && here_ == own.first.place;
    if (!suit_) return;
    if (regions_.empty()) {
      first_ = own;
      writes_first_ = !std::is_const_v<T>;
      regions_.reserve(usual_count);
    }
    const bool is_the_same = own.first.addr == first_.first.addr && own.pitches == first_.pitches &&
                             own.element_bytes == first_.element_bytes;
    suit_ = own.indices.shape() == first_.indices.shape() &&
            (!writes_first_ || is_the_same || !own.may_overlap(first_));
    if (!suit_) return;
    own.wait_for_loans(elements.access);
    regions_.push_back(write_region(own));
  }

  /// Nothing if they need a plan.
  [[nodiscard]] std::optional<apse_loop_box> box() const {
    if (!suit_) return std::nullopt;
    apse_loop_box all{};
    write_ranges(first_.indices, all.indices);
    all.regions = regions_.data();
    return all;
  }

 private:
  static constexpr std::size_t usual_count = 4;

  place here_ = here();
  bool suit_ = here_.is_gpu();
  bool writes_first_ = false;
  region<N> first_;
  std::vector<apse_region> regions_;
};

/// Whether an array may be collective. The runtime then has to see even a call that is empty or
/// wrong, so that all ranks get the same answer.
template <class T, int N>
bool may_be_collective(const slice<T, N>& elements) {
  return !elements.is_null();
}
template <class T, int N>
bool may_be_collective(const apse::slice<T, N>& /*elements*/) {
  return false;
}

/// What becomes of the values: they are stored,
template <class T, int N>
struct store_values {
  static constexpr int most_in_pack = pack_size<T>;
  part_memory<T, N> to;

  template <class Position, class Value>
  APSE_KERNEL void take(const Position& position, const Value& value) const {
    to.at(position) = static_cast<T>(value);
  }
  template <int K, class Loaded>
  APSE_KERNEL void take_pack(std::int64_t first, const Loaded& loaded) const {
    pack<T, K> values;  // NOLINT(*-member-init): all are written
    for (int k = 0; k < K; ++k) values.values[k] = static_cast<T>(loaded.at(k));
    *reinterpret_cast<pack<T, K>*>(to.first + first) = values;
  }
};

/// or a reducer takes them, after `more...`.
template <class Value, class... More>
struct reduce_values : More... {
  static constexpr int most_in_pack = pack_bytes;

  template <class Position, class Found, class R>
  APSE_KERNEL void take(const Position& /*position*/, const Found& value, R& total) const {
    total.take(static_cast<Value>(value), static_cast<const More&>(*this)...);
  }
  template <int K, class Loaded, class R>
  APSE_KERNEL void take_pack(std::int64_t first, const Loaded& loaded, R& total) const {
    for (int k = 0; k < K; ++k) take(first, loaded.at(k), total);
  }
};

template <int kDimension>
using coordinate = std::int64_t;

template <class Sink, class Tree, class Dimensions, class... R>
struct for_each_position;

template <class Sink, class Tree, int... kDimension, class... R>
struct for_each_position<Sink, Tree, std::integer_sequence<int, kDimension...>, R...> {
  Sink sink;
  Tree tree;

  APSE_KERNEL void operator()(coordinate<kDimension>... at, R&... total) const {
    const point<sizeof...(kDimension)> position{at...};
    sink.take(position, tree.at(position), total...);
  }
};

template <class Sink, class Tree, int K, class... R>
struct for_each_pack {
  Sink sink;
  Tree tree;
  std::int64_t count;

  APSE_KERNEL void operator()(std::int64_t number, R&... total) const {
    std::int64_t next = number * K;
    if (next + K <= count)
      return sink.template take_pack<K>(next, tree.template load<K>(next), total...);
#ifdef APSE_DETAIL_ON_DEVICE
#pragma unroll 1
#endif
    for (; next < count; ++next) sink.take(next, tree.at(next), total...);
  }
};

/// Whether the elements of each array are in C's order with no gaps, and start a pack of K.
template <int N, int K>
struct pack_check {
  const apse_region* next = nullptr;
  bool passes = true;

  template <class Slice>
  void operator()(const Slice& /*elements*/) {
    constexpr std::size_t bytes = sizeof(typename Slice::value_type);
    const region<N> part = read_region<N>(*next++, bytes);
    passes = passes && part.is_packed() && part.first.addr % (K * bytes) == 0;
  }
};

template <class T, int N, class Tree>
struct assignment {
  Tree tree;

  store_values<T, N> sink(const apse_region*& next) const {
    return {part_memory<T, N>::of(*next++)};
  }
  template <class Visit>
  void visit_sink(Visit& visit) const {
    visit(apse::slice<T, N>{});
  }
};

template <class Sink, class Tree>
struct reduction {
  Tree tree;
  Sink taker;

  Sink sink(const apse_region*& /*next*/) const { return taker; }
  template <class Visit>
  void visit_sink(Visit& /*visit*/) const {}
};

inline namespace APSE_DETAIL_COMPILER {

/// The steps of a loop_call whose closure is an `assignment` or a `reduction`.
template <int N, class... R>
struct evaluate_parts {
  template <class Work>
  static const Work& prepare(const Work& work, const apse_loop_box& /*box*/) {
    return work;
  }

  template <class Work>
  static void run(const Work& work, const apse_loop_box& box) {
    const apse_region* next = box.regions;
    auto sink = work.sink(next);
    auto tree = work.tree.bind(next);
    using sink_type = decltype(sink);
    using tree_type = decltype(tree);
    apse::domain<N> positions;
    for (int d = 0; d < N; ++d) positions[d] = box.indices[d].count;

    constexpr int size = std::min(sink_type::most_in_pack, most_in_pack<tree_type>);
    if constexpr (size > 1) {
      pack_check<N, size> packs{box.regions};
      work.visit_sink(packs);
      work.tree.visit(packs);
      if (packs.passes) {
        const std::int64_t count = positions.size();
        return launch(box, (count - 1) / size + 1,
                      for_each_pack<sink_type, tree_type, size, R...>{sink, tree, count},
                      {.iterations_per_thread = 1});  // One pack keeps the memory busy.
      }
    }
    using dimensions = std::make_integer_sequence<int, N>;
    launch(box, positions, for_each_position<sink_type, tree_type, dimensions, R...>{sink, tree});
  }

 private:
  template <class Indices, class Body>
  static void launch([[maybe_unused]] const apse_loop_box& box, const Indices& indices,
                     const Body& body, [[maybe_unused]] tuning unless_reducing = {}) {
    if constexpr (sizeof...(R) == 0) {
      apse::forall(indices, unless_reducing, body);
    } else {
      reduce_box<R...>(box, apse::detail::loop_site{tuning{}},
                       apse::detail::walk_over<true>(indices), body);
    }
  }
};

template <class Destination, class Tree>
void evaluate_into(const Destination& destination, const Tree& tree) {
  constexpr int rank = Destination::rank;
  using work = assignment<typename Destination::value_type, rank, Tree>;
  if constexpr (is_local<array_leaf<Destination>> && is_local<Tree>) {
    regions_here<rank> local;
    local(destination);
    tree.visit(local);
    if (const std::optional box = local.box()) return evaluate_parts<rank>::run(work{tree}, *box);
  }
  operand_collector arrays;
  arrays(destination);
  tree.visit(arrays);
  loop_call<evaluate_parts<rank>, work>::run(
      arrays.layout_of_first().get(), arrays.operands(),
      APSE_DIST_EACH_REPLICA | value_flags<typename Destination::value_type>, work{tree});
}

/// `total` is what with() or into() returns.
template <int N, class Tree, class Sink, template <class...> class Total, class R>
void evaluate_and_reduce(const Tree& tree, const Sink& sink, const Total<R>& total) {
  using work = reduction<Sink, Tree>;
  if constexpr (is_local<Tree> && std::is_same_v<Total<R>, reduce_with<R>>) {
    regions_here<N> local;
    tree.visit(local);
    if (std::optional box = local.box()) {
      apse::detail::accumulators<R> result{};
      box->result = &result;
      evaluate_parts<N, R>::run(work{tree, sink}, reducing_box<R>{*box, nullptr, /*waits=*/true});
      return result.merge_into(std::get<0>(total.variables));
    }
  }
  operand_collector arrays;
  tree.visit(arrays);
  deliver(
      loop_call<evaluate_parts<N, R>, work, R>::run(arrays.widest_layout().get(), arrays.operands(),
                                                    0, work{tree, sink}, nullptr, target_of(total)),
      total);
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace apse::dist::detail
