// Shapes, text and scales for drawing in SVG.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/charts.hpp"

namespace bench::svg {

inline constexpr const char* kInk = "#1c2430";
inline constexpr const char* kMuted = "#5f6b7a";
inline constexpr const char* kGrid = "#e6e9ee";

struct Point {
  double x;
  double y;
};

struct Box {
  double left;
  double top;
  double right;
  double bottom;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
};

struct Font {
  const char* anchor = "start";
  const char* colour = kMuted;
  double size = 11;
  int weight = 400;

  /// A generous guess, as the reader's fonts are unknown.
  [[nodiscard]] double width_of(std::string_view text) const {
    return 0.56 * size * static_cast<double>(text.size());
  }
};

struct Pen {
  const char* colour = kInk;
  double width = 1;
  bool is_dashed = false;
};

/// Escapes all text. A `tip` shows when the pointer rests on its shape.
class Canvas {
 public:
  void text(Point at, std::string_view text, const Font& font = {});
  void path(const std::vector<Point>& points, const Pen& pen);
  void rectangle(Box box, std::string_view colour, std::string_view tip = {});
  void dot(Point at, double radius, std::string_view colour, std::string_view tip = {});

  [[nodiscard]] std::string document(double width, double height, std::string_view title) const;

 private:
  std::string body_;
};

/// Takes values to fractions of an axis.
struct Scale {
  double least;
  double most;
  bool is_logarithmic;
  std::vector<Tick> ticks{};

  /// From 0 to 1, whatever the value.
  [[nodiscard]] double fraction(double value) const;

  /// With round ends and ticks: from zero, or over whole decades.
  static Scale linear_up_to(double most);
  static Scale logarithmic(double least, double most);
};

}  // namespace bench::svg
