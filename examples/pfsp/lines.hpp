// A text file as lines of whole numbers and of prose.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace pfsp {

struct Line {
  std::size_t number;  ///< From 1.
  std::vector<std::int64_t> values;
  std::string word;  ///< The first that is no whole number, if there is one.

  [[nodiscard]] bool is_numeric() const { return word.empty(); }
};

/// The lines that are not blank. The text is UTF-8, or UTF-16 with a byte-order mark, and has any
/// line ends. Spaces, tabs, commas and semicolons part words, and `#` begins a comment.
std::vector<Line> lines_of(std::string bytes);

}  // namespace pfsp
