// Reads what json_writer.cpp writes, or wrote before it had all of today's fields.
#include <fmt/core.h>

#include <limits>
#include <stdexcept>
#include <utility>

#include "report/json.hpp"
#include "report/report.hpp"

namespace bench {
namespace {

/// A value that knows its place in the document. A missing one is null.
class Field {
 public:
  Field(const Json& value, std::string path) : value_{&value}, path_{std::move(path)} {}

  [[nodiscard]] bool is_null() const { return value_->is_null(); }

  Field operator[](const std::string& key) const {
    static const Json missing;
    require(is_null() || value_->is_object(), "an object");
    return {value_->contains(key) ? value_->at(key) : missing,
            path_.empty() ? key : path_ + '.' + key};
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    require(is_null() || value_->is_object(), "an object");
    std::vector<std::string> all;
    for (auto each = value_->begin(); each != value_->end(); ++each) all.push_back(each.key());
    return all;
  }

  [[nodiscard]] std::vector<Field> items() const {
    require(value_->is_array(), "a list");
    std::vector<Field> all;
    for (const Json& item : *value_)
      all.emplace_back(item, fmt::format("{}[{}]", path_, all.size()));
    return all;
  }

  [[nodiscard]] std::string text() const {
    require(value_->is_string(), "text");
    return value_->get<std::string>();
  }
  [[nodiscard]] double number() const {
    require(value_->is_number(), "a number");
    return value_->get<double>();
  }
  [[nodiscard]] int count() const {
    require(value_->is_number() && number() >= 0 && number() <= std::numeric_limits<int>::max() &&
                number() == value_->get<int>(),
            "a count");
    return value_->get<int>();
  }
  [[nodiscard]] bool flag() const {
    require(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }
  [[nodiscard]] std::vector<double> numbers() const {
    std::vector<double> all;
    for (const Field& item : items()) all.push_back(item.number());
    return all;
  }

  /// As `field.or_else(&Field::count, 0)`.
  template <class T>
  [[nodiscard]] T or_else(T (Field::*read)() const, std::type_identity_t<T> fallback) const {
    return is_null() ? fallback : (this->*read)();
  }

  void require(bool holds, const char* wanted) const {
    if (holds) return;
    throw std::invalid_argument{fmt::format("{} should be {}{}",
                                            path_.empty() ? "the whole file" : path_, wanted,
                                            is_null() ? ", but is missing" : "")};
  }

 private:
  const Json* value_;
  std::string path_;
};

std::optional<Target> read_target(const Field& target) {
  if (target.is_null()) return std::nullopt;
  if (!target["at_most"].is_null()) return at_most(target["at_most"].number());
  return at_least(target["at_least"].number());
}

/// JSON has no infinity, so a null median is one that could not be written.
Row read_row(std::string name, const Field& median, const Field& details, int usual_repeats) {
  if (median.is_null()) return skipped_row(std::move(name), "it gave no figure");
  const int repeats = details["repeats"].or_else(&Field::count, usual_repeats);
  return {.name = std::move(name),
          .samples = {median.number()},
          .digest = Digest{details["spread"].or_else(&Field::number, 0),
                           static_cast<std::size_t>(repeats)}};
}

/// Without `apse_target`, a result's target is Apse's own unless it is a baseline's.
std::optional<Target> read_own_target(const Field& json, const Result& result) {
  if (!json["apse_name"].is_null()) return read_target(json["apse_target"]);
  const std::optional<Target> worst = read_target(json["target"]);
  for (const Row& baseline : result.baselines) {
    if (worst && baseline.target && baseline.target->bound == worst->bound) return std::nullopt;
  }
  return worst;
}

Matrix read_matrix(const Field& json) {
  Matrix matrix;
  if (json.is_null()) return matrix;
  for (const Field& label : json["labels"].items()) matrix.labels.push_back(label.text());
  for (const Field& row : json["values"].items()) {
    row.require(matrix.values.emplace_back(row.numbers()).size() == matrix.labels.size(),
                "as long as the labels");
  }
  json["values"].require(matrix.values.size() == matrix.labels.size(), "as long as the labels");
  return matrix;
}

Result read_result(const Field& json) {
  Result result{json["name"].text(), json["unit"].text(),
                json["description"].or_else(&Field::text, ""),
                read_row(json["apse_name"].or_else(&Field::text, "Apse"), json["apse"], json, 1)};
  result.parts_of_one_card = json["parts_of_one_card"].or_else(&Field::flag, false);
  for (const std::string& name : json["baselines"].keys()) {
    const Field details = json["comparisons"][name];
    Row& row = result.baselines.emplace_back(
        read_row(name, json["baselines"][name], details, static_cast<int>(result.apse.repeats())));
    row.target = read_target(details["target"]);
  }
  result.apse.target = read_own_target(json, result);

  // Where Apse's row was skipped, it comes first.
  bool is_apse = result.apse.samples.empty();
  for (const std::string& name : json["skipped"].keys()) {
    Row& row = std::exchange(is_apse, false) ? result.apse : result.baselines.emplace_back();
    row.name = name;
    row.skipped = json["skipped"][name].text();
  }
  for (Row* row : result.rows()) {
    row->task_seconds = json["task_seconds"][row->name].or_else(&Field::numbers, {});
  }
  result.matrix = read_matrix(json["matrix"]);
  return result;
}

Json parse_json(std::string_view text) {
  static constexpr int kMostDepth = 32;
  const auto watch_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMostDepth) {
      throw std::invalid_argument{
          fmt::format("it is nested too deeply to be a report: the limit is {}", kMostDepth)};
    }
    return true;
  };
  try {
    return Json::parse(text, watch_depth);
  } catch (const Json::exception& failure) {
    const std::string_view message = failure.what();
    throw std::invalid_argument{
        fmt::format("it is not JSON in UTF-8: {}", message.substr(message.find("] ") + 2))};
  }
}

}  // namespace

Report parse_report(std::string_view json) {
  const Json document = parse_json(json);
  const Field root{document, ""};
  const Field version = root["format_version"];
  if (version.is_null()) {
    throw std::invalid_argument{"it is not a report of apse-bench: it has no format_version"};
  }
  version.require(version.count() >= 1, "1 or more");
  if (version.count() > kFormatVersion) {
    throw std::invalid_argument{
        fmt::format("its format_version is {}, and this apse-bench reads up to {}: use a newer one",
                    version.count(), kFormatVersion)};
  }

  const Field machine = root["machine"];
  Report report{
      {machine["card"].text(), machine["backend"].text(),
       machine["apse_version"].or_else(&Field::text, ""), machine["cpus"].or_else(&Field::count, 0),
       machine["cards"].or_else(&Field::count, 0), machine["locales"].or_else(&Field::count, 0)},
      root["quick"].or_else(&Field::flag, false),
      root["complete"].or_else(&Field::flag, true)};
  for (const Field& result : root["results"].items()) report.results.push_back(read_result(result));
  for (const Field& failure : root["failures"].or_else(&Field::items, {})) {
    report.failures.push_back({failure["benchmark"].text(), failure["message"].text()});
  }
  return report;
}

}  // namespace bench
