// An array expression as a list of steps. It holds no text of the user's but the arrays' names, and
// those never reach a compiler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace expression {

/// How far a GPU's result may lie from the host's.
enum class Accuracy : std::uint8_t {
  exact,     ///< IEEE 754 fixes it.
  close,     ///< A few units in the last place.
  periodic,  ///< Likewise. It is not monotonic, but its slope is at most 1.
};

struct Operation {
  std::string_view name;
  std::size_t arity;
  std::string_view code;  ///< In C and CUDA alike, with {0} and {1} for the operands.
  double (*apply)(double, double);
  Accuracy accuracy;
};

/// The operators, by their symbols, and the functions.
std::span<const Operation> operations();

struct Constant {
  double value;
};
struct Load {
  std::size_t array;
};
/// Operands are the numbers of earlier steps. A unary operation has the same one twice.
struct Apply {
  const Operation* operation;
  std::size_t left, right;
};
using Step = std::variant<Constant, Load, Apply>;

struct Formula {
  std::vector<std::string> arrays;  ///< In order of appearance.
  std::vector<Step> steps;          ///< The last is the result.
};

/// Throws std::invalid_argument, with a message that points at the column.
Formula parse(std::string_view text);

/// The names of the functions, as "abs, cos, ...".
std::string function_names();

}  // namespace expression
