#include <apse/info.h>

#include "runtime/abi/guard.hpp"

namespace apse::impl {

APSE_API int32_t apse_locale_count(void) {
  return value_or(__func__, -1, [](Task& /*task*/) { return 1; });
}

APSE_API int32_t apse_gpu_count(int32_t locale) {
  return value_or(__func__, -1, [&](Task& task) {
    static_cast<void>(task.runtime.sublocale_of({locale, APSE_HOST}));
    return task.runtime.gpu_count();
  });
}

APSE_API apse_backend apse_active_backend(void) {
  return value_or<apse_backend>(__func__, APSE_BACKEND_UNSET,
                                [](Task& task) { return task.runtime.backend().kind(); });
}

APSE_API int32_t apse_backend_built(apse_backend backend) { return is_built(backend) ? 1 : 0; }

APSE_API const char* apse_backend_note(apse_backend backend) {
  return value_or<const char*>(__func__, nullptr, [&](Task& task) {
    if (backend < APSE_BACKEND_CUDA || backend > APSE_BACKEND_CPU) {
      fail(APSE_ERR_INVALID, "{} is not a back end", backend);
    }
    return task.runtime.note_on(backend).c_str();
  });
}

APSE_API apse_status apse_get_gpu_info(apse_place gpu, apse_gpu_info* info) {
  return with_task(__func__, [&](Task& task) {
    const GpuSite& site = task.runtime.site(task.runtime.gpu_of(gpu));
    write_struct(info,
                 {.size = 0,
                  .name = site.card.name.c_str(),
                  .pci_id = site.card.pci_id.c_str(),
                  .cpus = site.cpus.c_str(),
                  .memory_bytes = site.card.memory_bytes,
                  .card = site.card_index,
                  .parts = site.parts,
                  .compute_units = site.compute_units,
                  .numa_node = site.numa_node},
                 "info");
  });
}

APSE_API apse_status apse_get_gpu_attribute(apse_place gpu, int32_t attribute, int32_t* value) {
  return with_task(__func__, [&](Task& task) {
    const gpu::Backend& backend = task.runtime.backend();
    const std::optional<int> known = backend.attribute(task.runtime.gpu_of(gpu), attribute);
    if (!known) {
      fail(APSE_ERR_UNSUPPORTED, "the {} back end knows no attribute {}",
           apse_backend_name(backend.kind()), attribute);
    }
    required(value, "value") = *known;
  });
}

APSE_API int32_t apse_peer_access(apse_place from, apse_place to) {
  return value_or(__func__, -1, [&](Task& task) {
    const Runtime& runtime = task.runtime;
    return runtime.pools().are_peers(runtime.gpu_of(from), runtime.gpu_of(to)) ? 1 : 0;
  });
}

}  // namespace apse::impl
