#include "survey.hpp"

#include <apse/info.h>

#include <apse/error.hpp>
#include <apse/pool.hpp>

namespace info {
namespace {

Gpu survey_gpu(apse::place place) {
  apse_gpu_info about = APSE_GPU_INFO_INIT;
  apse::check(apse_get_gpu_info(place, &about));
  std::vector<bool> reaches;
  for (const apse::place peer : place.gpus()) {
    const std::int32_t direct = apse_peer_access(place, peer);
    if (direct < 0) throw apse::error{APSE_ERR_INVALID, apse_last_error()};
    reaches.push_back(direct == 1);
  }
  return {.place = place,
          .name = about.name,
          .pci_id = about.pci_id,
          .cpus = about.cpus,
          .memory_bytes = about.memory_bytes,
          .limit_bytes = apse::pool_stats(place).limit_bytes,
          .card = about.card,
          .parts = about.parts,
          .compute_units = about.compute_units,
          .numa_node = about.numa_node,
          .reaches = reaches};
}

Backend survey_backend(apse_backend backend) {
  const char* const note = apse_backend_note(backend);
  if (note == nullptr) throw apse::error{APSE_ERR_INVALID, apse_last_error()};
  return {apse_backend_name(backend), apse_backend_built(backend) == 1, note};
}

}  // namespace

Survey take_survey() {
  Survey survey;
  survey.backend = apse_backend_name(apse_active_backend());
  for (const apse_backend backend : {APSE_BACKEND_CUDA, APSE_BACKEND_HIP, APSE_BACKEND_CPU}) {
    survey.backends.push_back(survey_backend(backend));
  }
  survey.locales = apse::locale_count();
  for (const apse::place gpu : apse::all_gpus()) survey.gpus.push_back(survey_gpu(gpu));
  survey.settings = APSE_CONFIG_INIT;
  apse::check(apse_get_config(&survey.settings));
  if (survey.settings.trace != nullptr) survey.trace = survey.settings.trace;
  survey.settings.trace = nullptr;
  for (int locale = 0; locale < survey.locales; ++locale) {
    survey.pinned_limit_bytes.push_back(apse::pool_stats({locale, APSE_HOST}).limit_bytes);
  }
  return survey;
}

}  // namespace info
