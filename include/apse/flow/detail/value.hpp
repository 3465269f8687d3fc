// Values and results with their types erased, as the engine handles them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace apse::flow {

template <class T>
class later;

namespace detail {

/// The value of a parameter, or one that validation compares.
using scalar = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

template <class T>
concept scalar_type = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

/// The alternative of `scalar` that holds a T.
template <class T>
using widened = std::conditional_t<
    std::is_floating_point_v<T>, double,
    std::conditional_t<!std::is_integral_v<T> || std::is_same_v<T, bool>,
                       std::conditional_t<std::is_same_v<T, bool>, bool, std::string>,
                       std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>>;

template <class T>
scalar scalar_of(const T& value) {
  using wide = widened<std::decay_t<T>>;
  return scalar{std::in_place_type<wide>, static_cast<wide>(value)};
}

using product = std::shared_ptr<const void>;

/// What a function returned.
struct outcome {
  std::vector<product> products{};
  bool keeps_item = true;
  std::function<outcome()> rest{};  ///< If set, gives the real outcome once queued work is done.
};

template <class T>
outcome pack(T result) {
  return {{std::make_shared<const T>(std::move(result))}};
}
template <class... T>
outcome pack(std::tuple<T...> results) {
  return std::apply(
      [](T&... each) { return outcome{{std::make_shared<const T>(std::move(each))...}}; }, results);
}
template <class T>
outcome pack(later<T> result) {
  return std::move(result).release();
}
inline outcome pack(bool keeps_item) { return {{}, keeps_item}; }

template <class Function>
outcome outcome_of(Function&& function) {
  if constexpr (std::is_void_v<decltype(function())>) {
    function();
    return {};
  } else {
    return detail::pack(function());
  }
}

/// What a function that returns T gives in the end.
template <class T>
struct eventual {
  using type = T;
};
template <class T>
struct eventual<later<T>> {
  using type = T;
};
template <class T>
using eventual_t = typename eventual<T>::type;

}  // namespace detail
}  // namespace apse::flow
