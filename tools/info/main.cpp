// apse-info: shows what Apse finds on this machine.
#include <apse/run.hpp>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "program.hpp"
#include "survey.hpp"
#include "text.hpp"

namespace {

using Json = nlohmann::ordered_json;

Json gpu_json(const info::Gpu& gpu) {
  return {{"locale", gpu.place.locale()},
          {"sublocale", gpu.place.sublocale()},
          {"name", gpu.name},
          {"card", gpu.card},
          {"parts", gpu.parts},
          {"pci_id", gpu.pci_id},
          {"compute_units", gpu.compute_units},
          {"numa_node", gpu.numa_node},
          {"cpus", gpu.cpus},
          {"memory_bytes", gpu.memory_bytes},
          {"limit_bytes", gpu.limit_bytes},
          {"peer_access", gpu.reaches}};
}

Json settings_json(const info::Survey& survey) {
  const apse_config& settings = survey.settings;
  return {{"backend", apse_backend_name(settings.backend)},
          {"sublocales", settings.sublocales},
          {"device_limit", settings.device_limit},
          {"pinned_limit", settings.pinned_limit},
          {"transport", info::transport_name(settings.transport)},
          {"check", settings.check == APSE_ON},
          {"host_threads", settings.host_threads},
          {"bind", settings.bind == APSE_ON},
          {"mpi", info::mpi_name(settings.mpi)},
          {"trace", survey.trace},
          {"summary", settings.summary == APSE_ON}};
}

Json survey_json(const info::Survey& survey) {
  Json json{{"version", apse_version()}, {"backend", survey.backend}};
  for (const info::Backend& backend : survey.backends) {
    if (backend.built) json["backends_built"].push_back(backend.name);
    json["backend_notes"][backend.name] = backend.note;
  }
  json["locales"] = survey.locales;
  for (const info::Gpu& gpu : survey.gpus) json["gpus"].push_back(gpu_json(gpu));
  json["pinned_limit_bytes"] = survey.pinned_limit_bytes.front();
  json["settings"] = settings_json(survey);
  return json;
}

}  // namespace

int main(int argc, char** argv) {
  bool json = false;
  const auto add_options = [&](CLI::App& app) {
    app.add_flag("--json", json, "Print one JSON object");
  };
  return program::run(argc, argv, "Shows what Apse finds on this machine.", add_options, [&] {
    const info::Survey survey = apse::run(info::take_survey);
    if (json) {
      fmt::print("{}\n", survey_json(survey).dump(2, ' ', /*ensure_ascii=*/false,
                                                  Json::error_handler_t::replace));
    } else {
      info::print_text(survey);
    }
  });
}
