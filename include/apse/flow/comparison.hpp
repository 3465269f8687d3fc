// Comparing what a module's two versions have made.
#pragma once

#include <apse/flow/detail/value.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace apse::flow {

/// Two numbers agree if they differ by at most `absolute` plus `relative` times the larger.
struct tolerance {
  double absolute = 0;
  double relative = 0;
};

struct difference {
  std::int64_t item = 0;
  std::string module;
  std::string field;
  std::optional<std::int64_t> index;  ///< Of the element, in a range.
  std::string cpu;                    ///< Both are empty for a type that only has `==`.
  std::string gpu;
};

/// As "item 3, module 'hits', x[17]: cpu 4, gpu 5".
[[nodiscard]] std::string to_string(const difference& found);

namespace detail {

template <class T>
concept sequence = !scalar_type<T> && requires(const T& all) {
  std::begin(all);
  std::size(all);
};

template <class T>
constexpr bool is_comparable() {
  if constexpr (sequence<T>) {
    return is_comparable<std::remove_cvref_t<decltype(*std::begin(std::declval<const T&>()))>>();
  } else {
    return std::equality_comparable<T>;
  }
}

}  // namespace detail

/// Counts the differences between two products, and keeps the first.
class comparison {
 public:
  explicit comparison(tolerance allowed) : allowed_{allowed} {}

  /// Compares numbers within the tolerance, ranges by their sizes and elements, and anything else
  /// by `==`. Two NaNs agree.
  template <class T>
  void check(std::string_view field, const T& cpu, const T& gpu) {
    check_at(field, std::nullopt, cpu, gpu);
  }

  /// Compares one part of each element of two ranges, such as `&Hit::x`.
  template <detail::sequence Range, class Part>
  void check(std::string_view field, const Range& cpu, const Range& gpu, Part part) {
    const auto count = static_cast<std::int64_t>(std::size(gpu));
    check_sizes(field, static_cast<std::int64_t>(std::size(cpu)), count);
    auto theirs = std::begin(gpu);
    std::int64_t index = 0;
    for (const auto& ours : cpu) {
      if (index == count) break;
      check_at(field, index++, std::invoke(part, ours), std::invoke(part, *theirs++));
    }
  }

  [[nodiscard]] std::int64_t values() const { return values_; }
  [[nodiscard]] std::int64_t differences() const { return differences_; }
  [[nodiscard]] const std::optional<difference>& first() const { return first_; }

 private:
  using position = std::optional<std::int64_t>;

  template <class T>
  void check_at(std::string_view field, position index, const T& cpu, const T& gpu) {
    if constexpr (detail::sequence<T>) {
      check(index ? std::string{field} + "[" + std::to_string(*index) + "]" : std::string{field},
            cpu, gpu, std::identity{});
    } else {
      ++values_;
      if (cpu == gpu) return;
      if constexpr (detail::scalar_type<T>) {
        note_unless_close(field, index, detail::scalar_of(cpu), detail::scalar_of(gpu));
      } else {
        note(field, index, {}, {});
      }
    }
  }

  void check_sizes(std::string_view field, std::int64_t cpu, std::int64_t gpu);
  void note_unless_close(std::string_view field, position index, const detail::scalar& cpu,
                         const detail::scalar& gpu);
  void note(std::string_view field, position index, std::string cpu, std::string gpu);

  tolerance allowed_;
  std::int64_t values_ = 0;
  std::int64_t differences_ = 0;
  std::optional<difference> first_;
};

}  // namespace apse::flow
