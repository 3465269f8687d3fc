// Whole-array expressions, such as `x += alpha * p`, for local and distributed arrays and slices.
//
// An expression only names its operands, and throws if one is gone. Assigning or reducing it queues
// one kernel for each part of the destination, as a `forall` would; so for a GPU, its file needs a
// GPU's compiler. Operands are matched by position, and one that lives elsewhere is fetched first.
// The result is as if the right side were computed before anything is written. Operands whose
// shapes differ are an error, and nothing is written.
#pragma once

#include <apse/algorithm.hpp>
#include <apse/array.hpp>
#include <apse/detail/misuse.hpp>
#include <apse/detail/pointer_free.hpp>
#include <apse/dist/array.hpp>
#include <apse/dist/detail/evaluation.hpp>
#include <apse/dist/detail/expression_tree.hpp>
#include <apse/dist/detail/operators.hpp>
#include <apse/dist/scalar.hpp>
#include <apse/dist/slice.hpp>
#include <apse/slice.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

namespace apse {

inline namespace APSE_DETAIL_COMPILER {

/// It has the indices of its first array. One of scalars alone has no dimensions.
template <class Tree, int N, bool kIsDistributed>
class expression {
  using bound = decltype(std::declval<const Tree&>().bind(std::declval<const apse_region*&>()));

 public:
  using value_type = std::remove_cvref_t<decltype(std::declval<bound>().at(std::int64_t{}))>;
  static constexpr int rank = N;
  static constexpr bool is_expression = true;
  static constexpr bool is_distributed = kIsDistributed;

  explicit expression(const Tree& root) : tree{root} {}

  /// Throws if the shapes of its arrays differ.
  [[nodiscard]] auto domain() const {
    std::optional<apse::domain<N>> first;
    auto compare = [&](const auto& elements) {
      const apse::domain<N>& indices = elements.domain();
      if (!first) first = indices;
      if (first->shape() == indices.shape()) return;
      throw error{APSE_ERR_INVALID, "expression: an operand over " + to_string(*first) + " has " +
                                        detail::shape_text(*first) + " elements, and one over " +
                                        to_string(indices) + " has " + detail::shape_text(indices)};
    };
    tree.visit(compare);
    return first.value();
  }
  [[nodiscard]] std::int64_t size() const { return domain().size(); }
  /// That of its first distributed operand.
  [[nodiscard]] auto distributed_domain() const requires kIsDistributed {
    std::optional<dist::domain<N>> first;
    auto look = [&](const auto& elements) {
      if constexpr (dist::detail::has_distribution<decltype(elements[all])>) {
        if (!first) first = elements.distributed_domain();
      }
    };
    tree.visit(look);
    return first.value();
  }

  /// What `destination = *this` does. The values are converted as by static_cast.
  template <class T>
  void copy_to(const slice<T, N>& destination) const {
    assign_to(destination);
  }
  template <class T>
  void copy_to(const dist::slice<T, N>& destination) const {
    assign_to(destination);
  }
  /// For Apse's own use: whether a reduction can do without the runtime.
  [[nodiscard]] bool is_nothing() const {
    bool may_be_collective = false;
    auto look = [&](const auto& elements) {
      may_be_collective = may_be_collective || dist::detail::may_be_collective(elements);
    };
    tree.visit(look);
    return !may_be_collective && size() == 0;
  }
  const expression& operator[](all_t /*unused*/) const { return *this; }

  Tree tree;

 private:
  template <class Destination>
  void assign_to(const Destination& destination) const {
    if (!dist::detail::may_be_collective(destination)) {
      detail::require_same_shape("expression", destination.domain(), domain());
      if (destination.size() == 0) return;
    }
    dist::detail::evaluate_into(destination, tree);
  }
};

}  // namespace APSE_DETAIL_COMPILER

namespace detail {

template <class T, int N>
slice<const T, N> read_only(const slice<T, N>& elements) {
  return elements;
}
template <class T, int N>
dist::slice<const T, N> read_only(const dist::slice<T, N>& elements) {
  return elements;
}

template <class T>
concept array_or_slice = requires(const std::remove_cvref_t<T>& elements) {
  std::remove_cvref_t<T>::rank;
  detail::read_only(elements[all]);
};
template <class T>
concept an_expression = std::remove_cvref_t<T>::is_expression;

template <class T>
inline constexpr bool is_scalar = false;
template <class R>
inline constexpr bool is_scalar<dist::scalar<R>> = true;

/// What makes an operator or a function one of these.
template <class T>
concept lazy_operand = array_or_slice<T> || an_expression<T> || is_scalar<std::remove_cvref_t<T>>;
template <class... T>
concept lazy_operands = (lazy_operand<T> || ...) &&
                        ((lazy_operand<T> || pointer_free<std::remove_cvref_t<T>>)&&...);

inline namespace APSE_DETAIL_COMPILER {

template <class Operand>
auto as_expression(Operand&& operand) {
  using type = std::remove_cvref_t<Operand>;
  if constexpr (an_expression<type>) {
    return operand;
  } else if constexpr (is_scalar<type>) {
    static_assert(std::is_reference_v<Operand>,
                  "an expression would outlive this temporary scalar: keep it in a variable first");
    using leaf = dist::detail::scalar_leaf<decltype(operand.get())>;
    return expression<leaf, 0, false>{{operand.global()}};
  } else if constexpr (array_or_slice<type>) {
    const auto elements = read_only(std::forward<Operand>(operand)[all]);
    using leaf = dist::detail::array_leaf<std::remove_const_t<decltype(elements)>>;
    return expression<leaf, type::rank, dist::detail::has_distribution<type>>{{elements}};
  } else {
    return expression<dist::detail::constant<type>, 0, false>{{operand}};
  }
}

template <class Operator, class... Trees, int... kRanks, bool... kIsDistributed>
auto join(const expression<Trees, kRanks, kIsDistributed>&... children) {
  constexpr int rank = std::max({kRanks...});
  static_assert(((kRanks == rank || kRanks == 0) && ...),
                "the arrays of an expression must have as many dimensions");
  return expression<dist::detail::node<Operator, Trees...>, rank, (kIsDistributed || ...)>{
      {{children.tree}...}};
}

template <class Operator, class... Operands>
auto apply_lazily(Operands&&... operands) {
  return join<Operator>(as_expression(std::forward<Operands>(operands))...);
}

}  // namespace APSE_DETAIL_COMPILER
}  // namespace detail

inline namespace APSE_DETAIL_COMPILER {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define APSE_DETAIL_BINARY(name, symbol)                                            \
  template <class A, class B>                                                       \
  requires detail::lazy_operands<A, B>                                              \
  [[nodiscard]] auto operator symbol(A&& a, B&& b) {                                \
    return detail::apply_lazily<dist::detail::operators::name>(std::forward<A>(a),  \
                                                               std::forward<B>(b)); \
  }
#define APSE_DETAIL_COMPOUND(name, symbol)                              \
  template <detail::array_or_slice A, class B>                          \
  requires detail::lazy_operands<A, B>                                  \
  void operator symbol##=(A&& a, B&& b) {                               \
    a[all] = detail::apply_lazily<dist::detail::operators::name>(a, b); \
  }
#define APSE_DETAIL_PREFIX(name, symbol)                                            \
  template <detail::lazy_operand A>                                                 \
  [[nodiscard]] auto operator symbol(A&& a) {                                       \
    return detail::apply_lazily<dist::detail::operators::name>(std::forward<A>(a)); \
  }
#define APSE_DETAIL_NAMED(name, Operator)                                                  \
  template <class... A>                                                                    \
  requires detail::lazy_operands<A...>                                                     \
  [[nodiscard]] auto name(A&&... a) {                                                      \
    return detail::apply_lazily<dist::detail::operators::Operator>(std::forward<A>(a)...); \
  }
#define APSE_DETAIL_FUNCTION(name) APSE_DETAIL_NAMED(name, name##_of)

APSE_DETAIL_COMPOUND_OPERATORS(APSE_DETAIL_BINARY)
APSE_DETAIL_COMPOUND_OPERATORS(APSE_DETAIL_COMPOUND)
APSE_DETAIL_OTHER_OPERATORS(APSE_DETAIL_BINARY)
APSE_DETAIL_PREFIX_OPERATORS(APSE_DETAIL_PREFIX)
APSE_DETAIL_FUNCTIONS(APSE_DETAIL_FUNCTION)
APSE_DETAIL_NAMED(abs, magnitude)
/// Of two operands. If either is a NaN, so is the result.
APSE_DETAIL_NAMED(minimum, extreme<true>)
APSE_DETAIL_NAMED(maximum, extreme<false>)
/// `where(condition, a, b)` is `condition ? a : b` for each element.
APSE_DETAIL_NAMED(where, choice)
// NOLINTEND(bugprone-macro-parentheses)

/// Each element, as by static_cast.
template <class T, detail::lazy_operand A>
[[nodiscard]] auto cast(A&& a) {
  return detail::apply_lazily<dist::detail::operators::conversion<T>>(std::forward<A>(a));
}

/// Combines the values where they are computed, and returns with the result. Its bits are the same
/// from run to run. Bools count as 0 and 1, so their sum is how many are true.
template <class Tree, int N, bool kIsDistributed>
[[nodiscard]] auto reduce(op operation, const expression<Tree, N, kIsDistributed>& values) {
  namespace operators = dist::detail::operators;
  using found = typename expression<Tree, N, kIsDistributed>::value_type;
  using type = std::conditional_t<std::is_same_v<found, bool>, std::int64_t, found>;
  // This also refuses an operator that does not suit the type.
  const type of_nothing = detail::reduce(operation, slice<const type>{});
  if (values.is_nothing()) return of_nothing;
  using sink = dist::detail::reduce_values<type, operators::chosen_operator>;
  operators::any_fold<type> total;
  dist::detail::evaluate_and_reduce<N>(values.tree, sink{{operation}}, with(total));
  return values.size() == 0 ? of_nothing : total.value;
}

/// Likewise by a reducer that has `take(value)`: merged into a variable, with(total), which waits;
/// or in place of what a scalar held, into(total), which does not. It also takes an array or slice.
template <detail::lazy_operand A, template <class...> class Total, class R>
void reduce(A&& operand, const Total<R>& total) {
  const auto values = detail::as_expression(operand);
  using sink = dist::detail::reduce_values<typename R::value_type>;
  if (values.is_nothing()) return dist::detail::deliver(dist::detail::loop_results<R>{}, total);
  dist::detail::evaluate_and_reduce<decltype(values)::rank>(values.tree, sink{}, total);
}

}  // namespace APSE_DETAIL_COMPILER

// So that they are found for distributed operands too.
namespace dist {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define APSE_DETAIL_USE_OPERATOR(name, symbol) using apse::operator symbol;
#define APSE_DETAIL_USE_COMPOUND(name, symbol) using apse::operator symbol##=;
#define APSE_DETAIL_USE(name) using apse::name;
APSE_DETAIL_COMPOUND_OPERATORS(APSE_DETAIL_USE_OPERATOR)
APSE_DETAIL_COMPOUND_OPERATORS(APSE_DETAIL_USE_COMPOUND)
APSE_DETAIL_OTHER_OPERATORS(APSE_DETAIL_USE_OPERATOR)
APSE_DETAIL_PREFIX_OPERATORS(APSE_DETAIL_USE_OPERATOR)
APSE_DETAIL_FUNCTIONS(APSE_DETAIL_USE)
using apse::abs;
using apse::cast;
using apse::maximum;
using apse::minimum;
using apse::reduce;
using apse::where;
}  // namespace dist
}  // namespace apse

#undef APSE_DETAIL_BINARY
#undef APSE_DETAIL_COMPOUND
#undef APSE_DETAIL_PREFIX
#undef APSE_DETAIL_NAMED
#undef APSE_DETAIL_FUNCTION
#undef APSE_DETAIL_USE_OPERATOR
#undef APSE_DETAIL_USE_COMPOUND
#undef APSE_DETAIL_USE
