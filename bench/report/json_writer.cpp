#include "report/json.hpp"
#include "report/report.hpp"

namespace bench {
namespace {

Json target_json(const std::optional<Target>& target) {
  if (!target) return nullptr;
  return {{target->is_upper ? "at_most" : "at_least", target->bound}};
}

/// Adds `ratio`, `target` and `met`; null where there is none.
void add_verdict(Json& json, const std::optional<Comparison>& comparison) {
  json["ratio"] = comparison ? Json(comparison->ratio) : Json();
  json["target"] = comparison ? target_json(comparison->row->target) : Json();
  json["met"] = json["target"].is_null() ? Json() : Json(comparison->met());
}

Json result_json(const Result& result) {
  const bool ran = !result.apse.samples.empty();
  Json json{{"name", result.name},
            {"description", result.description},
            {"unit", result.unit},
            {"parts_of_one_card", result.parts_of_one_card},
            {"apse", ran ? Json(result.apse.median()) : Json()},
            {"spread", ran ? Json(result.apse.spread()) : Json()},
            {"repeats", result.apse.repeats()},
            {"baselines", Json::object()},
            {"comparisons", Json::object()},
            {"skipped", Json::object()}};
  add_verdict(json, tightest(result));
  if (!ran) json["skipped"][result.apse.name] = result.apse.skipped;
  for (const Row& baseline : result.baselines) {
    if (!baseline.samples.empty()) {
      json["baselines"][baseline.name] = baseline.median();
      Json& comparison = json["comparisons"][baseline.name];
      comparison["spread"] = baseline.spread();
      comparison["repeats"] = baseline.repeats();
      add_verdict(comparison, compare(result, baseline));
    } else {
      json["skipped"][baseline.name] = baseline.skipped;
    }
  }
  json["apse_name"] = result.apse.name;
  json["apse_target"] = target_json(result.apse.target);
  for (const Row* row : result.rows()) {
    if (!row->task_seconds.empty()) json["task_seconds"][row->name] = row->task_seconds;
  }
  if (!result.matrix.labels.empty()) {
    json["matrix"] = {{"labels", result.matrix.labels}, {"values", result.matrix.values}};
  }
  return json;
}

}  // namespace

std::string json_report(const Report& report) {
  Json json{{"format_version", kFormatVersion},
            {"machine",
             {{"card", report.machine.card},
              {"backend", report.machine.backend},
              {"cpus", report.machine.cpus},
              {"apse_version", report.machine.apse_version},
              {"cards", report.machine.cards},
              {"locales", report.machine.locales}}},
            {"quick", report.quick},
            {"complete", report.complete},
            {"failures", Json::array()},
            {"results", Json::array()}};
  for (const Report::Failure& failure : report.failures) {
    json["failures"].push_back({{"benchmark", failure.benchmark}, {"message", failure.message}});
  }
  for (const Result& result : report.results) json["results"].push_back(result_json(result));
  return json_text(json);
}

}  // namespace bench
