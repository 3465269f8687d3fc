// The formulas of the expression example, whose code goes to a compiler.
#include <fmt/core.h>

#include "examples/expression/emit.hpp"
#include "tests/fuzz/programs/targets.hpp"

namespace apse::fuzz {
namespace {

void expect_only_earlier_operands(const expression::Formula& formula) {
  require(!formula.steps.empty() && formula.steps.size() <= 1000,
          "the steps are within their limit");
  for (std::size_t step = 0; step < formula.steps.size(); ++step) {
    if (const auto* const load = std::get_if<expression::Load>(&formula.steps[step])) {
      require(load->array < formula.arrays.size(), "a load names an array");
    } else if (const auto* const apply = std::get_if<expression::Apply>(&formula.steps[step])) {
      require(apply->operation != nullptr && apply->left < step && apply->right < step,
              "an operation takes earlier steps");
    }
  }
}

bool check_formula(std::string_view input) {
  const std::optional<expression::Formula> formula =
      unless_refused<std::invalid_argument>("column ", [&] { return expression::parse(input); });
  if (!formula) return false;
  expect_only_earlier_operands(*formula);
  expression::Formula nameless = *formula;
  for (std::string& name : nameless.arrays) name.clear();
  const std::string code = emit_c(*formula) + emit_cuda(*formula);
  require(code == emit_c(nameless) + emit_cuda(nameless), "no name reaches the compiler");
  require(code.find("= inf") == std::string::npos && code.find("= nan") == std::string::npos,
          "each constant is a number in C");
  return true;
}

std::string bracketed(std::size_t depth) {
  return std::string(depth, '(') + "a" + std::string(depth, ')');
}

}  // namespace

Target formulas() {
  return {"formulas",
          check_formula,
          {"a*b + sin(c)", "1 - -2^2 + 2**3e-1 / max(x_1, .5)", "inf + nan", bracketed(99)},
          {"", "2a", "max(a)", "1e999", "a + system(b)", "a; }", bracketed(100),
           std::string(100'000, '-')},
          1000};
}

}  // namespace apse::fuzz
