#include "flow/summary.hpp"

#include <apse/backend.h>
#include <apse/info.h>

#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "flow/config_file.hpp"
#include "flow/settings.hpp"
#include "flow/text.hpp"

namespace apse::flow::engine {
namespace {

using Record = nlohmann::ordered_json;

constexpr int kSummaryFormatVersion = 1;

std::string driver_text() {
  const int version = apse_driver_version();
  if (version <= 0) return "";
  if (apse_active_backend() != APSE_BACKEND_CUDA) return fmt::format("HIP {}", version);
  return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

/// JSON has no infinity.
Record record_of(const detail::scalar& value) {
  const auto* const real = std::get_if<double>(&value);
  if (real != nullptr && !std::isfinite(*real)) return text_of(value);
  return std::visit([](const auto& held) { return Record(held); }, value);
}

/// In the format of a configuration file, so that it repeats the run.
Record configuration_of(const Setup& setup) {
  Record modules = Record::object();
  for (const Node& node : std::span{setup.graph.nodes}.subspan(1)) {
    Record& settings =
        modules[node.name] = {{"device", to_string(node.where)},
                              {"validate", node.is_validated},
                              {"tolerance", record_of(node.allowed.absolute)},
                              {"relative_tolerance", record_of(node.allowed.relative)}};
    for (const BoundParameter& parameter : node.bound) {
      settings[parameter.name] = record_of(parameter.common);
      for (const version which : kVersions) {
        if (const auto& value = parameter.overrides[which]) {
          settings[parameter.name + "@" + flow::to_string(which)] = record_of(*value);
        }
      }
    }
  }
  return {{"format_version", kConfigFormatVersion},
          {"device", to_string(setup.settings.device)},
          {"in_flight", setup.settings.in_flight},
          {"threads", setup.settings.threads},
          {"validate_every", setup.settings.validate_every},
          {"modules", modules}};
}

Record record_of(const gpu_report& gpu) {
  return {{"locale", gpu.where.locale()},
          {"sublocale", gpu.where.sublocale()},
          {"backend", gpu.backend},
          {"driver", gpu.driver},
          {"card", gpu.card},
          {"pci_id", gpu.pci_id},
          {"parts_of_card", gpu.parts},
          {"items", gpu.items}};
}

Record record_of(const failure& cause) {
  return {{"item", cause.item},
          {"module", cause.module},
          {"status", apse_status_name(cause.status)},
          {"message", cause.message}};
}

Record record_of(const module_report& each) {
  Record record{{"name", each.name},
                {"cpu_runs", each.cpu_runs},
                {"gpu_runs", each.gpu_runs},
                {"uploads", each.uploads},
                {"downloads", each.downloads},
                {"validated_items", each.validated_items},
                {"differing_items", each.differing_items},
                {"compared_values", each.compared_values},
                {"differing_values", each.differing_values},
                {"first_difference", nullptr}};
  if (const auto& found = each.first_difference) {
    record["first_difference"] = {{"item", found->item},
                                  {"field", found->field},
                                  {"index", found->index ? Record(*found->index) : Record()},
                                  {"cpu", found->cpu},
                                  {"gpu", found->gpu}};
  }
  return record;
}

template <class T>
Record records_of(const std::vector<T>& all) {
  Record records = Record::array();
  for (const T& each : all) records.push_back(record_of(each));
  return records;
}

std::string cannot_write(const std::string& path) {
  return fmt::format("cannot write the summary to {}: {}", path,
                     std::generic_category().message(errno));
}

}  // namespace

std::vector<gpu_report> describe_gpus() {
  const std::string driver = driver_text();
  std::vector<gpu_report> all;
  for (const place gpu : here().gpus()) {
    apse_gpu_info info = APSE_GPU_INFO_INIT;
    check(apse_get_gpu_info(gpu, &info));
    all.push_back({gpu, apse_backend_name(apse_active_backend()), driver, info.name, info.pci_id,
                   info.parts});
  }
  return all;
}

std::string summarise(const Setup& setup, const report& all) {
  const Record summary{{"format_version", kSummaryFormatVersion},
                       {"apse", apse_version()},
                       {"backend", apse_backend_name(apse_active_backend())},
                       {"locales", setup.team.size()},
                       {"gpus", records_of(all.gpus)},
                       {"configuration", configuration_of(setup)},
                       {"items", all.items},
                       {"dropped", all.dropped},
                       {"failed", all.failed},
                       {"failures", records_of(all.failures)},
                       {"modules", records_of(all.modules)}};
  // A message may hold any bytes, and must not cost the run its results.
  return summary.dump(2, ' ', /*ensure_ascii=*/false, Record::error_handler_t::replace);
}

void expect_to_write(const std::string& path) {
  if (path.empty()) return;
  std::error_code ignored;
  const bool is_new = !std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
  if (!std::ofstream{path, std::ios::app}) refuse("{}", cannot_write(path));
  if (is_new) std::filesystem::remove(path, ignored);
}

void write_summary(const std::string& path, const std::string& summary) {
  if (path.empty()) return;
  std::ofstream file{path};
  file << summary << '\n' << std::flush;
  if (!file) throw error{APSE_ERR_USER, "flow: " + cannot_write(path)};
}

}  // namespace apse::flow::engine
