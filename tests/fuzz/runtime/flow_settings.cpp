// A flow's settings, from a file or a command line, applied to a graph that never runs.
#include <cmath>
#include <limits>
#include <memory>
#include <sstream>

#include "flow/config_file.hpp"
#include "flow/settings.hpp"
#include "tests/fuzz/runtime/targets.hpp"

namespace apse::fuzz {
namespace {

namespace engine = flow::engine;
using Assignments = std::vector<engine::Assignment>;

engine::Definition job_with_every_kind_of_parameter() {
  struct Hit {};
  const auto body = [](const Hit& /*hit*/, std::int8_t /*level*/, std::uint64_t /*seed*/,
                       float /*cut*/, bool /*flag*/, const std::string& /*tag*/) {};
  using Body = decltype(body);
  engine::Definition job{};
  job.sources.push_back({"hits", flow::detail::port_of<flow::version::cpu, Hit, false>(), {}});
  engine::Module& fit = job.modules.emplace_back(engine::Module{"fit"});
  fit.versions.cpu =
      flow::detail::signature_of<Body>::erase<flow::version::cpu>(std::make_shared<Body>(body));
  fit.parameters = {{"level", std::int64_t{1}},
                    {"seed", std::uint64_t{2}},
                    {"cut", 0.5},
                    {"flag", false},
                    {"tag", std::string{}}};
  return job;
}

void apply_to_a_job(Assignments assignments) {
  engine::Definition job = job_with_every_kind_of_parameter();
  job.assignments = std::move(assignments);
  engine::Graph graph{job};
  const flow::options chosen = engine::apply_settings(job, graph);
  require(std::min({chosen.in_flight, chosen.threads, chosen.validate_every}) >= 0 &&
              std::max(chosen.in_flight, chosen.threads) <= flow::max_in_flight,
          "the job's counts are within their limits");
  const engine::Node& fit = graph.nodes.back();
  require(fit.allowed.absolute >= 0 && fit.allowed.relative >= 0, "no tolerance is negative");
  const auto value = [&](std::size_t index) { return fit.bound[index].value(flow::version::cpu); };
  const double cut = std::abs(std::get<double>(value(2)));
  require(std::in_range<std::int8_t>(std::get<std::int64_t>(value(0))) &&
              std::holds_alternative<std::uint64_t>(value(1)) &&
              (cut <= std::numeric_limits<float>::max() || std::isinf(cut)) &&
              std::holds_alternative<bool>(value(3)) &&
              std::holds_alternative<std::string>(value(4)),
          "each value fits its parameter");
}

bool check_flow_file(std::string_view input) {
  std::istringstream text{std::string{input}};
  const auto load = [&] {
    apply_to_a_job(engine::read_config(text, "cuts.json"));
    return true;
  };
  return unless_refused<error>("cuts.json", load).has_value();
}

/// One on each line.
bool check_flow_arguments(std::string_view input) {
  const auto set = [&] {
    Assignments assignments;
    for (Cursor lines{input}; !lines.rest().empty();) {
      assignments.push_back(engine::read_assignment(lines.until('\n')));
    }
    apply_to_a_job(std::move(assignments));
    return true;
  };
  return unless_refused<error>("flow: ", set).has_value();
}

std::string nested_in(const std::string& key, std::size_t depth) {
  return "{\"" + key + "\": " + std::string(depth, '[') + std::string(depth, ']') + "}";
}

}  // namespace

Target flow_files() {
  return {"flow_files",
          check_flow_file,
          {R"({"format_version": 1, "device": "cpu", "in-flight": "2", "threads": 4096})",
           R"({"modules": {/* all */ "Fit": {"level": -128, "seed": 18446744073709551615,
              "cut@cpu": "-inf", "flag": true, "tag": "é", "tolerance": 1e-3, "validate": "no"}}})",
           nested_in("$schema", 32)},
          {"", "[]", R"({"threads": 4097})", R"({"device": "cpu", "Device": "gpu"})",
           R"({"modules": {"fit": {"cut": 1e39}}})", "{\"summary\": \"\xff\"}",
           nested_in("$schema", 33), nested_in("format_version", 100'000)},
          500};
}

Target flow_arguments() {
  return {"flow_arguments",
          check_flow_arguments,
          {"device=GPU\nin_flight=4096\nvalidate-every = +1e3", "fit.level=127\nfit.seed=0",
           " Fit . cut@CPU = 2.5 \nfit.flag=on\nfit.tag=a=b.c\nfit.relative_tolerance=inf"},
          {"device", "in_flight=4097", "fit.level=128", "fit.seed=-1", "fit.cut=nan",
           "fit.cut@gpu=1", "hits.device=cpu", "fit.tolerance=-1"},
          500};
}

}  // namespace apse::fuzz
