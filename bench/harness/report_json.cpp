#include <nlohmann/json.hpp>

#include "harness/report.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

/// Adds `ratio`, `target` and `met`; null where there is none.
void add_verdict(Json& json, const std::optional<Comparison>& comparison) {
  json["ratio"] = comparison ? Json(comparison->ratio) : Json();
  json["target"] = nullptr;
  json["met"] = nullptr;
  if (!comparison || !comparison->row->target) return;
  const Target target = *comparison->row->target;
  json["target"][target.is_upper ? "at_most" : "at_least"] = target.bound;
  json["met"] = comparison->met();
}

Json result_json(const Result& result) {
  const bool ran = result.apse.skipped.empty();
  Json json{{"name", result.name},
            {"description", result.description},
            {"unit", result.unit},
            {"parts_of_one_card", result.parts_of_one_card},
            {"apse", ran ? Json(result.apse.median()) : Json()},
            {"spread", ran ? Json(result.apse.spread()) : Json()},
            {"repeats", result.apse.samples.size()},
            {"baselines", Json::object()},
            {"comparisons", Json::object()},
            {"skipped", Json::object()}};
  add_verdict(json, tightest(result));
  if (!ran) json["skipped"][result.apse.name] = result.apse.skipped;
  for (const Row& baseline : result.baselines) {
    if (baseline.skipped.empty()) {
      json["baselines"][baseline.name] = baseline.median();
      Json& comparison = json["comparisons"][baseline.name];
      comparison["spread"] = baseline.spread();
      add_verdict(comparison, compare(result, baseline));
    } else {
      json["skipped"][baseline.name] = baseline.skipped;
    }
  }
  return json;
}

}  // namespace

std::string json_report(const Machine& machine, bool quick, const std::vector<Result>& results) {
  Json json{{"format_version", kFormatVersion},
            {"machine",
             {{"card", machine.card},
              {"backend", apse_backend_name(machine.backend)},
              {"cpus", machine.cpus},
              {"apse_version", apse_version()}}},
            {"quick", quick},
            {"results", Json::array()}};
  for (const Result& result : results) json["results"].push_back(result_json(result));
  return json.dump(2) + '\n';
}

}  // namespace bench
