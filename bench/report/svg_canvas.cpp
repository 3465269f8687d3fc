#include "report/svg_canvas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/wording.hpp"

namespace bench::svg {
namespace {

/// Axes stay within these, so that their loops end whatever a file holds.
constexpr double kTiniest = 1e-12;
constexpr double kHugest = 1e18;

std::string tip_element(std::string_view tip) {
  return tip.empty() ? "" : "<title>" + escaped(tip) + "</title>";
}

Tick tick_at(double value) { return {value, number_text(value)}; }

}  // namespace

void Canvas::text(Point at, std::string_view text, const Font& font) {
  if (text.empty()) return;
  body_ += fmt::format(
      R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}" font-size="{:.1f}" font-weight="{}">{}</text>)"
      "\n",
      at.x, at.y, font.anchor, font.colour, font.size, font.weight, escaped(text));
}

void Canvas::path(const std::vector<Point>& points, const Pen& pen) {
  std::string list;
  for (const Point point : points) list += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ +=
      fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}"{}/>)"
                  "\n",
                  list, pen.colour, pen.width, pen.is_dashed ? R"( stroke-dasharray="5 4")" : "");
}

void Canvas::rectangle(Box box, std::string_view colour, std::string_view tip) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="2" fill="{}">{}</rect>)"
      "\n",
      box.left, box.top, box.width(), box.height(), colour, tip_element(tip));
}

void Canvas::dot(Point at, double radius, std::string_view colour, std::string_view tip) {
  body_ +=
      fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" stroke="#fff">{}</circle>)"
                  "\n",
                  at.x, at.y, radius, colour, tip_element(tip));
}

std::string Canvas::document(double width, double height, std::string_view title) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0:.0f} {1:.0f}" width="{0:.0f}" height="{1:.0f}" )"
      R"(role="img" aria-label="{2}" font-family="Inter, system-ui, Helvetica, Arial, sans-serif" stroke-linejoin="round">)"
      "\n"
      R"(<rect width="100%" height="100%" rx="10" fill="#fff"/>)"
      "\n{3}</svg>\n",
      width, height, escaped(title), body_);
}

double Scale::fraction(double value) const {
  const double exact = is_logarithmic ? std::log(value / least) / std::log(most / least)
                                      : (value - least) / (most - least);
  return std::isnan(exact) ? 0 : std::clamp(exact, 0.0, 1.0);
}

Scale Scale::linear_up_to(double most) {
  constexpr double kMostSteps = 5;
  most = most > kTiniest ? std::min(most, kHugest) : 1;
  const double decade = std::pow(10, std::floor(std::log10(most / kMostSteps)));
  double step = 10 * decade;
  for (const double multiple : {5.0, 2.5, 2.0, 1.0}) {
    if (multiple * decade * kMostSteps >= most) step = multiple * decade;
  }
  const int steps = static_cast<int>(std::ceil(most / step));
  Scale scale{0, steps * step, false};
  for (int i = 0; i <= steps; ++i) scale.ticks.push_back(tick_at(i * step));
  return scale;
}

Scale Scale::logarithmic(double least, double most) {
  const auto low = static_cast<int>(std::floor(std::log10(std::clamp(least, kTiniest, kHugest))));
  const auto high = static_cast<int>(std::ceil(std::log10(std::clamp(most, kTiniest, kHugest))));
  Scale scale{std::pow(10, low), std::pow(10, high), true};
  for (int power = low; power <= high; ++power) scale.ticks.push_back(tick_at(std::pow(10, power)));
  return scale;
}

}  // namespace bench::svg
