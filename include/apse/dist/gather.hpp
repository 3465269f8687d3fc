// Reading and updating a table by a list of indices. <apse/dist_algorithm.h> has the rules.
//
// Each operand is an array or slice of one dimension, local or distributed. An index that the table
// lacks throws, and nothing is written.
#pragma once

#include <apse/dist_algorithm.h>

#include <apse/dist/algorithm.hpp>
#include <apse/dist/array.hpp>
#include <apse/dist/detail/handles.hpp>
#include <apse/dist/domain.hpp>
#include <apse/element.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <type_traits>

namespace apse::dist {

namespace detail {

template <class Indices>
constexpr apse_type index_type_of() {
  using type = element_of<Indices>;
  static_assert(std::integral<type> && !std::is_same_v<type, bool>, "the indices must be integers");
  return apse::detail::type_of<type>();
}

}  // namespace detail

/// `to[i] = table[index[i]]`, as if all were read before any is written.
template <class To, class Table, class Indices>
void gather(To&& to, const Table& table, const Indices& index) {
  detail::require_same_elements<To, Table>();
  check(apse_dist_gather(&detail::to_write(to).whole(), &detail::to_read(table).whole(),
                         detail::index_type_of<Indices>(), &detail::to_read(index).whole()));
}

/// Combines `table[index[i]]` with `values[i]`, in any order.
template <class Table, class Indices, class Values>
void scatter(op operation, Table&& table, const Indices& index, const Values& values) {
  detail::require_same_elements<Table, Values>();
  check(apse_dist_scatter(static_cast<apse_op>(operation),
                          apse::detail::type_of<detail::element_of<Table>>(),
                          &detail::to_write(table).whole(), detail::index_type_of<Indices>(),
                          &detail::to_read(index).whole(), &detail::to_read(values).whole()));
}

/// Likewise with one value for all, as for a histogram.
template <class Table, class Indices, class Value>
requires std::is_arithmetic_v<Value>
void scatter(op operation, Table&& table, const Indices& index, const Value& value) {
  using type = detail::element_of<Table>;
  static_assert(std::is_integral_v<Value> || !std::is_integral_v<type>, "the table holds integers");
  const auto element = static_cast<type>(value);
  if constexpr (std::is_integral_v<type>) {
    if (static_cast<Value>(element) != value) {
      throw error{APSE_ERR_INVALID,
                  "scatter: the table's elements cannot hold " + std::to_string(value)};
    }
  }
  check(apse_dist_scatter_value(static_cast<apse_op>(operation), apse::detail::type_of<type>(),
                                &detail::to_write(table).whole(), detail::index_type_of<Indices>(),
                                &detail::to_read(index).whole(), &element));
}

/// For indices that are used many times, as the columns of a sparse matrix are. Each part of them
/// gets one copy of each distinct element that it names:
///
///   const gather_plan plan{x, columns};
///   array<double> copies(plan.copies());
///   plan.gather(copies, x);   // Now copies[plan.slots()[i]] is x[columns[i]], and in the same
///   part.
///
/// It does not change, so several tasks may use it at once. It stays on the locale that made it.
template <std::integral Index>
class gather_plan {
 public:
  /// It serves any table with the same distributed domain as this one.
  template <class Table, class Indices>
  gather_plan(const Table& table, const Indices& index) {
    static_assert(std::is_same_v<detail::element_of<Indices>, Index>,
                  "the types of the indices differ");
    apse_dist_slice slots{};
    apse_dist_plan* made = nullptr;
    check(apse_dist_plan_create(&detail::to_read(table).whole(), detail::index_type_of<Indices>(),
                                &detail::to_read(index).whole(), &slots, &made));
    plan_.reset(made);
    slots_ = array<Index>::adopt(slots);
    copies_ = domain<1>{detail::new_layout(apse_dist_plan_get_layout, made)};
  }

  [[nodiscard]] const domain<1>& copies() const { return copies_; }
  /// Distributed as the indices were.
  [[nodiscard]] const array<Index>& slots() const { return slots_; }

  /// These are queued as an expression is, and a graph can record them. The second combines each
  /// element of the table with all its copies.
  template <class Copies, class Table>
  void gather(Copies&& copies, const Table& table) const {
    detail::require_same_elements<Copies, Table>();
    check(apse_dist_plan_gather(plan_.get(), &detail::to_write(copies).whole(),
                                &detail::to_read(table).whole()));
  }
  template <class Table, class Copies>
  void scatter(op operation, Table&& table, const Copies& copies) const {
    detail::require_same_elements<Table, Copies>();
    check(apse_dist_plan_scatter(plan_.get(), static_cast<apse_op>(operation),
                                 apse::detail::type_of<detail::element_of<Table>>(),
                                 &detail::to_write(table).whole(),
                                 &detail::to_read(copies).whole()));
  }

 private:
  struct destroy {
    void operator()(apse_dist_plan* plan) const { static_cast<void>(apse_dist_plan_destroy(plan)); }
  };

  std::unique_ptr<apse_dist_plan, destroy> plan_;
  array<Index> slots_;
  domain<1> copies_;
};

template <class Table, class Indices>
gather_plan(const Table&, const Indices&) -> gather_plan<detail::element_of<Indices>>;

}  // namespace apse::dist
