// Words and numbers that all reports put alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace bench {

inline constexpr const char* kPartsNote =
    "The sublocales are parts of one card, and share its memory and host link.";
inline constexpr const char* kMethodNote =
    "Spread is the interquartile range. Ratio is Apse's median over the row's.";

std::string number_text(double value);
std::string ratio_text(double ratio);
/// Empty for a lone sample.
std::string spread_text(const Row& row);
/// As "at most 1.05".
std::string target_text(Target target);
/// As "NVIDIA H200 (cuda back end), 16 CPUs".
std::string machine_text(const Report::Site& machine);
/// What a reader must know before trusting the figures.
std::vector<std::string> caveats(const Report& report);

/// As UTF-8, with a space for each character that a terminal would obey or that XML forbids. Tabs
/// and line feeds stay.
std::string printable(std::string_view text);
/// Likewise, for HTML and SVG, between tags or in a quoted attribute.
std::string escaped(std::string_view text);

enum class Better : std::uint8_t { higher, lower, unknown };
Better which_is_better(const Result& result);

/// The results of one benchmark, or of one group of them.
struct Tally {
  std::string name;
  std::vector<const Result*> results{};
  int judged = 0;
  int met = 0;
};
/// In the order of their first results.
std::vector<Tally> tallies(const Report& report);
Tally total_tally(const Report& report);

}  // namespace bench
