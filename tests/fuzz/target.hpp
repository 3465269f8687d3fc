// A fuzz target: a parser, what must hold of it for any input, and inputs to start from.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace apse::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  const char* name;
  /// Returns whether the input was accepted. It throws only if a property is broken.
  bool (*run)(std::string_view input);
  Inputs sound;   ///< Each must be accepted.
  Inputs flawed;  ///< Each must be refused. What has been found is kept in these two.
  int rounds;     ///< Of mutation, in the ordinary tests.
  /// Ends what `run` keeps from one input to the next.
  void (*finish)() = [] {};
};

/// Each program that is linked with a driver has its own.
std::vector<Target> all_targets();

inline void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error{"it does not hold that " + std::string{property}};
}

/// What `parse` returns, or nothing if it throws a Refusal, whose message must have `words`.
template <class Refusal, class Parse>
auto unless_refused(std::string_view words, Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal& refusal) {
    const std::string message = refusal.what();
    require(!message.empty() && message.find(words) != std::string::npos,
            "'" + message + "' says '" + std::string{words} + "'");
    return std::nullopt;
  }
}

template <class... T>
std::string raw(const T&... values) {
  static_assert((std::is_trivially_copyable_v<T> && ...));
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  return bytes;
}

/// No machine has room for this many of anything.
inline constexpr std::uint64_t kForgedLength = std::uint64_t{1} << 50;

/// Takes an input apart. Past its end there are zeros.
class Cursor {
 public:
  explicit Cursor(std::string_view input) : rest_{input} {}

  std::string_view take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class T>
  T next() {
    T value{};
    take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }
  /// Up to `separator`, which is dropped.
  std::string_view until(char separator) {
    const std::string_view taken = take(rest_.find(separator));
    take(1);
    return taken;
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace apse::fuzz
