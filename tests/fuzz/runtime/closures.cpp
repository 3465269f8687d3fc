// The body, the arguments and the result of an `on`, as they come from another locale.
#include <apse/wire.hpp>

#include "tests/fuzz/runtime/targets.hpp"

namespace apse::fuzz {
namespace {

using Captures = std::tuple<std::string, std::vector<std::string>, bool, std::vector<std::int32_t>,
                            std::vector<bool>, std::optional<std::pair<std::int16_t, std::string>>>;

std::string encoded(const Captures& values) {
  writer out{writer::role::argument};
  out.write(values);
  return out.bytes();
}

Captures decoded(std::string_view bytes) {
  return reader{bytes.data(), bytes.size()}.read<Captures>();
}

bool check_closure(std::string_view input) {
  const auto values = unless_refused<error>("more is read", [&] { return decoded(input); });
  if (!values) return false;
  const std::string bytes = encoded(*values);
  require(bytes.size() <= input.size(), "values are no larger than their message");
  require(decoded(bytes) == *values, "values survive the round trip");
  return true;
}

}  // namespace

Target closures() {
  constexpr std::uint64_t kNone = 0;
  return {
      "closures",
      check_closure,
      {encoded({}), encoded({"text", {"a", "", "bc"}, true, {1, -2}, {true, false}, {{7, "d"}}}),
       raw(kNone, kNone, '\x7f', kNone, kNone, false)},
      {"", raw(kForgedLength), raw(kNone, kForgedLength),
       raw(kNone, kNone, true, std::uint64_t{1} << 62),
       raw(kNone, kNone, true, kNone, kForgedLength)},
      2000};
}

}  // namespace apse::fuzz
