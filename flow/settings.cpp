#include "flow/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "flow/text.hpp"

namespace apse::flow::engine {
namespace {

using detail::scalar;

const std::vector<std::string>& module_settings() {
  static const std::vector<std::string> keys{"device", "validate", "tolerance",
                                             "relative_tolerance"};
  return keys;
}

[[noreturn]] void refuse_value(const Assignment& given, std::string_view wanted) {
  refuse("{}: '{}{}{}' must be {}, not '{}'", given.origin, given.module,
         given.module.empty() ? "" : ".", trimmed(given.key), wanted, text_of(given.value));
}

template <class Number>
std::optional<scalar> parsed(std::string_view text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, flaw] = std::from_chars(text.data(), end, number);
  return flaw == std::errc{} && stop == end ? std::optional<scalar>{number} : std::nullopt;
}

std::optional<scalar> number_in(const scalar& value) {
  if (std::holds_alternative<bool>(value)) return std::nullopt;
  if (!std::holds_alternative<std::string>(value)) return value;
  std::string_view text = trimmed(std::get<std::string>(value));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (auto number = parsed<std::int64_t>(text)) return number;
  if (auto number = parsed<std::uint64_t>(text)) return number;
  return parsed<double>(text);
}

bool truth_in(const Assignment& given) {
  const std::string word = folded(text_of(given.value));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse_value(given, "true or false");
}

/// Text is taken for a number only where a number is wanted, and a number never for text.
scalar converted(const Assignment& given, const detail::parameter_range& range) {
  if (std::holds_alternative<bool>(range.lowest)) return truth_in(given);
  if (std::holds_alternative<std::string>(range.lowest)) {
    if (!std::holds_alternative<std::string>(given.value)) refuse_value(given, "text, in quotes");
    return given.value;
  }
  const bool is_whole = !std::holds_alternative<double>(range.lowest);
  const std::optional<scalar> number = number_in(given.value);
  const long double exact = number ? magnitude(*number) : std::nanl("");
  const bool is_within = exact >= magnitude(range.lowest) && exact <= magnitude(range.highest);
  const bool is_no_bound =
      !is_whole && std::isinf(exact) && (exact > 0 || magnitude(range.lowest) < 0);
  if (!(is_within || is_no_bound) || (is_whole && exact != std::floor(exact))) {
    refuse_value(given, fmt::format("a {}number from {} to {}", is_whole ? "whole " : "",
                                    text_of(range.lowest), text_of(range.highest)));
  }
  if (!is_whole) return static_cast<double>(exact);
  if (std::holds_alternative<std::int64_t>(range.lowest)) return static_cast<std::int64_t>(exact);
  return static_cast<std::uint64_t>(exact);
}

std::int64_t count_in(const Assignment& given, std::int64_t most) {
  return std::get<std::int64_t>(converted(given, {std::int64_t{0}, most}));
}

double tolerance_in(const Assignment& given) {
  return std::get<double>(converted(given, {0.0, std::numeric_limits<double>::max()}));
}

device device_in(const Assignment& given) {
  const std::string word = folded(text_of(given.value));
  for (const device where : {device::automatic, device::gpu, device::cpu}) {
    if (word == to_string(where)) return where;
  }
  if (word == "automatic") return device::automatic;
  refuse_value(given, "auto, gpu or cpu");
}

void assign(options& job, const Assignment& given) {
  const std::string key = folded(given.key);
  if (key == "device") {
    job.device = device_in(given);
  } else if (key == "in_flight") {
    job.in_flight = count_in(given, max_in_flight);
  } else if (key == "threads") {
    job.threads = count_in(given, max_in_flight);
  } else if (key == "validate_every") {
    job.validate_every = count_in(given, std::numeric_limits<std::int64_t>::max());
  } else if (key == "summary") {
    job.summary = trimmed(std::get<std::string>(converted(given, {std::string{}, std::string{}})));
  } else {
    refuse("{}: unknown setting '{}'. The job has {}", given.origin, trimmed(given.key),
           listed({"device", "in_flight", "threads", "validate_every", "summary"}));
  }
}

void assign_parameter(Node& node, const Assignment& given) {
  const Label label = Label::parse(given.key, given.origin);
  const auto parameter = std::ranges::find(node.bound, folded(label.name),
                                           [](const auto& each) { return folded(each.name); });
  if (parameter == node.bound.end()) {
    std::vector<std::string> names;
    for (const BoundParameter& each : node.bound) names.push_back(each.name);
    names.insert(names.end(), module_settings().begin(), module_settings().end());
    refuse("{}: unknown parameter '{}'. Module '{}' has {}", given.origin, label.name, node.name,
           listed(names));
  }
  if (label.only) {
    const auto& range = parameter->ranges[*label.only];
    if (!range) {
      refuse("{}: module '{}' has no {} version that takes '{}'", given.origin, node.name,
             flow::to_string(*label.only), label.name);
    }
    parameter->overrides[*label.only] = converted(given, *range);
    return;
  }
  for (const version which : kVersions) {
    if (const auto& range = parameter->ranges[which]) parameter->common = converted(given, *range);
  }
}

void assign(Node& node, const Assignment& given) {
  const std::string key = folded(given.key);
  if (key == "device") {
    node.where = device_in(given);
  } else if (key == "validate") {
    node.is_validated = truth_in(given);
  } else if (key == "tolerance") {
    node.allowed.absolute = tolerance_in(given);
  } else if (key == "relative_tolerance") {
    node.allowed.relative = tolerance_in(given);
  } else {
    assign_parameter(node, given);
  }
}

void name_parameters(Node& node) {
  std::vector<std::string> taken = module_settings();
  for (const Parameter& declared : node.parameters) {
    if (declared.name.find('@') != std::string::npos) continue;
    if (std::ranges::find(taken, folded(declared.name)) != taken.end()) {
      refuse("module '{}' already has a setting called '{}'", node.name, declared.name);
    }
    taken.push_back(folded(declared.name));
    node.bound.push_back({declared.name, declared.value});
  }
}

/// Each version takes the first so many of the names.
void match_parameters(Node& node, version which) {
  auto parameter = node.bound.begin();
  for (const detail::slot& slot : node.versions[which]->slots) {
    const auto* const range = std::get_if<detail::parameter_range>(&slot);
    if (range == nullptr) continue;
    if (parameter == node.bound.end()) {
      refuse("the {} version of '{}' takes more parameters than the {} that have names",
             flow::to_string(which), node.name, node.bound.size());
    }
    parameter++->ranges[which] = *range;
  }
}

void bind_parameters(Node& node) {
  name_parameters(node);
  for (const version which : kVersions) {
    if (node.has(which)) match_parameters(node, which);
  }
  for (const BoundParameter& parameter : node.bound) {
    const auto& [cpu, gpu] = parameter.ranges;
    if (!cpu && !gpu)
      refuse("no version of '{}' takes the parameter '{}'", node.name, parameter.name);
    if (cpu && gpu && cpu->lowest.index() != gpu->lowest.index()) {
      refuse("the versions of '{}' take '{}' as different types", node.name, parameter.name);
    }
  }
  for (const Parameter& declared : node.parameters) {
    assign_parameter(node, {node.name, declared.name, declared.value, "the program"});
  }
}

}  // namespace

const char* to_string(device where) {
  if (where == device::automatic) return "auto";
  return where == device::gpu ? "gpu" : "cpu";
}

options apply_settings(const Definition& definition, Graph& graph) {
  options job = definition.defaults;
  assign(job, {"", "in_flight", job.in_flight, "the program"});
  assign(job, {"", "threads", job.threads, "the program"});
  assign(job, {"", "validate_every", job.validate_every, "the program"});
  for (Node& node : graph.nodes) bind_parameters(node);
  for (const Assignment& given : definition.assignments) {
    if (given.module.empty()) {
      assign(job, given);
    } else if (const NodeId id = graph.find(given.module, given.origin); id != kSource) {
      assign(graph.nodes[id], given);
    } else {
      refuse("{}: '{}' is the source, which has no settings", given.origin, graph.nodes[id].name);
    }
  }
  return job;
}

}  // namespace apse::flow::engine
