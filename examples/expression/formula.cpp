#include "formula.hpp"

#include <array>
#include <cctype>
#include <cmath>

namespace expression {

std::span<const Operation> operations() {
  using enum Accuracy;
  static constexpr std::array<Operation, 16> kAll{{
      {"+", 2, "{0} + {1}", [](double x, double y) { return x + y; }, exact},
      {"-", 2, "{0} - {1}", [](double x, double y) { return x - y; }, exact},
      {"*", 2, "{0} * {1}", [](double x, double y) { return x * y; }, exact},
      {"/", 2, "{0} / {1}", [](double x, double y) { return x / y; }, exact},
      {"^", 2, "pow({0}, {1})", [](double x, double y) { return std::pow(x, y); }, close},
      {"-", 1, "-{0}", [](double x, double) { return -x; }, exact},
      {"abs", 1, "fabs({0})", [](double x, double) { return std::fabs(x); }, exact},
      {"atan", 1, "atan({0})", [](double x, double) { return std::atan(x); }, close},
      {"cos", 1, "cos({0})", [](double x, double) { return std::cos(x); }, periodic},
      {"exp", 1, "exp({0})", [](double x, double) { return std::exp(x); }, close},
      {"log", 1, "log({0})", [](double x, double) { return std::log(x); }, close},
      {"max", 2, "fmax({0}, {1})", [](double x, double y) { return std::fmax(x, y); }, exact},
      {"min", 2, "fmin({0}, {1})", [](double x, double y) { return std::fmin(x, y); }, exact},
      {"sin", 1, "sin({0})", [](double x, double) { return std::sin(x); }, periodic},
      {"sqrt", 1, "sqrt({0})", [](double x, double) { return std::sqrt(x); }, exact},
      {"tanh", 1, "tanh({0})", [](double x, double) { return std::tanh(x); }, close},
  }};
  return kAll;
}

std::string function_names() {
  std::string names;
  for (const Operation& operation : operations()) {
    if (std::isalpha(operation.name.front()) == 0) continue;
    names.append(names.empty() ? "" : ", ").append(operation.name);
  }
  return names;
}

}  // namespace expression
