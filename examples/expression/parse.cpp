// sum     = product {("+" | "-") product}
// product = signed {("*" | "/") signed}
// signed  = ("+" | "-") signed | atom [("^" | "**") signed]
// atom    = number | array | function "(" sum {"," sum} ")" | "(" sum ")"
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "formula.hpp"

namespace expression {
namespace {

// These bound the parser's stack, the compiler's time and the kernel's arguments.
constexpr int kMaxDepth = 100;
constexpr std::size_t kMaxSteps = 1000;

bool is_space(unsigned char c) { return std::isspace(c) != 0; }
bool starts_number(unsigned char c) { return std::isdigit(c) != 0 || c == '.'; }
bool starts_name(unsigned char c) { return std::isalpha(c) != 0 || c == '_'; }
bool continues_name(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

const Operation* find_operation(std::string_view name, std::size_t arity) {
  for (const Operation& operation : operations()) {
    if (operation.name == name && operation.arity == arity) return &operation;
  }
  return nullptr;
}

/// Each rule adds its steps, and returns the number of the one that holds its value.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_{text} {}

  Formula parse() && {
    sum();
    skip_spaces();
    if (at_ < text_.size()) reject(at_, peek() == ')' ? "this ')' closes nothing" : kNoOperator);
    return std::move(formula_);
  }

 private:
  static constexpr const char* kNoOperator = "expected one of + - * / ^";

  std::size_t sum() { return chain("+", "-", &Parser::product); }
  std::size_t product() { return chain("*", "/", &Parser::signed_power); }

  std::size_t chain(std::string_view one, std::string_view other, std::size_t (Parser::*rule)()) {
    for (std::size_t left = (this->*rule)();;) {
      const bool is_one = accept(one);
      if (!is_one && !accept(other)) return left;
      left = add(Apply{find_operation(is_one ? one : other, 2), left, (this->*rule)()});
    }
  }

  std::size_t signed_power() {
    if (++depth_ > kMaxDepth) reject(at_, fmt::format("nested more than {} deep", kMaxDepth));
    std::size_t value = 0;
    if (accept("+")) {
      value = signed_power();
    } else if (accept("-")) {
      value = signed_power();
      value = add(Apply{find_operation("-", 1), value, value});
    } else {
      value = atom();
      if (accept("^") || accept("**")) {
        value = add(Apply{find_operation("^", 2), value, signed_power()});
      }
    }
    --depth_;
    return value;
  }

  std::size_t atom() {
    skip_spaces();
    const std::size_t start = at_;
    if (accept("(")) {
      const std::size_t value = sum();
      close(start);
      return value;
    }
    if (starts_number(peek())) return number();
    if (!starts_name(peek())) reject(at_, "expected a number, a name or '('");
    while (continues_name(peek())) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    const Operation* function = find_operation(name, 1);
    if (function == nullptr) function = find_operation(name, 2);
    if (function != nullptr) return call(*function, start);
    if (accept("(")) {
      reject(start, fmt::format("there is no function '{}'; there are {}", name, function_names()));
    }
    return load(name);
  }

  std::size_t number() {
    double value = 0;
    const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
    if (error == std::errc::result_out_of_range) reject(at_, "a double cannot hold this number");
    if (error != std::errc{}) reject(at_, "expected a digit beside the point");
    at_ = static_cast<std::size_t>(end - text_.data());
    return add(Constant{value});
  }

  std::size_t call(const Operation& function, std::size_t start) {
    if (!accept("(")) reject(at_, fmt::format("expected '(' after the function {}", function.name));
    const std::size_t opening = at_ - 1;
    std::vector<std::size_t> operands{sum()};
    while (accept(",")) operands.push_back(sum());
    close(opening);
    if (operands.size() != function.arity) {
      reject(start, fmt::format("{} takes {} argument(s), not {}", function.name, function.arity,
                                operands.size()));
    }
    return add(Apply{&function, operands.front(), operands.back()});
  }

  std::size_t load(std::string_view name) {
    std::vector<std::string>& arrays = formula_.arrays;
    const auto array = static_cast<std::size_t>(std::ranges::find(arrays, name) - arrays.begin());
    if (array == arrays.size()) arrays.emplace_back(name);
    return add(Load{array});
  }

  std::size_t add(Step step) {
    if (formula_.steps.size() == kMaxSteps) {
      reject(at_, fmt::format("more than {} operands and operations", kMaxSteps));
    }
    formula_.steps.push_back(step);
    return formula_.steps.size() - 1;
  }

  void close(std::size_t opening) {
    if (accept(")")) return;
    reject(at_, fmt::format("{}, or ')' to close the '(' of column {}", kNoOperator, opening + 1));
  }

  bool accept(std::string_view symbol) {
    skip_spaces();
    if (!text_.substr(at_).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  void skip_spaces() {
    while (is_space(peek())) ++at_;
  }

  [[nodiscard]] unsigned char peek() const {
    return static_cast<unsigned char>(at_ < text_.size() ? text_[at_] : '\0');
  }

  // All that comes before an error is ASCII, so bytes are columns.
  [[noreturn]] void reject(std::size_t position, std::string_view cause) const {
    std::string line{text_};
    std::ranges::replace_if(
        line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
    throw std::invalid_argument{
        fmt::format("column {0}: {1}\n  {2}\n  {3:>{0}}", position + 1, cause, line, '^')};
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int depth_ = 0;
  Formula formula_;
};

}  // namespace

Formula parse(std::string_view text) { return Parser{text}.parse(); }

}  // namespace expression
