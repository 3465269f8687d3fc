#include "runtime/remote/inquiry.hpp"

#include "runtime/process/runtime.hpp"
#include "runtime/remote/services.hpp"

namespace apse::impl {

apse_gpu_info gpu_info(const Runtime& runtime, apse_place gpu, const Yield& yield) {
  if (runtime.is_remote(gpu)) {
    const comm::Message reply =
        runtime.world()->call(gpu.locale, service::kGpuInfo, comm::bytes_of(gpu), yield);
    comm::Unpacker fields{reply};
    auto info = fields.get<apse_gpu_info>();
    for (const char** text : {&info.name, &info.pci_id, &info.cpus}) {
      *text = runtime.job().keep(fields.get_text());
    }
    return info;
  }
  const GpuSite& site = runtime.site(runtime.gpu_of(gpu));
  return {.size = 0,
          .name = site.card.name.c_str(),
          .pci_id = site.card.pci_id.c_str(),
          .cpus = site.cpus.c_str(),
          .memory_bytes = site.card.memory_bytes,
          .card = site.card_index,
          .parts = site.parts,
          .compute_units = site.compute_units,
          .numa_node = site.numa_node};
}

bool are_peers(const Runtime& runtime, apse_place from, apse_place to, const Yield& yield) {
  if (from.locale == to.locale && runtime.is_remote(from)) {
    return comm::unpack<bool>(
        runtime.world()->call(from.locale, service::kPeerAccess, comm::pack(from, to), yield));
  }
  return runtime.pools().are_peers(runtime.gpu_of(from), runtime.gpu_of(to));
}

apse_pool_stats pool_stats(const Runtime& runtime, apse_place where, const Yield& yield) {
  if (runtime.is_remote(where)) {
    return comm::unpack<apse_pool_stats>(
        runtime.world()->call(where.locale, service::kPoolStats, comm::bytes_of(where), yield));
  }
  return runtime.pools().stats(runtime.sublocale_of(where));
}

void offer_inquiries(const Runtime& runtime, comm::World& world) {
  world.offer(service::kGpuInfo, [&](comm::ByteView request, comm::Conversation& /*caller*/) {
    const apse_gpu_info info = gpu_info(runtime, comm::unpack<apse_place>(request));
    comm::Packer reply;
    return reply.put(info).put_text(info.name).put_text(info.pci_id).put_text(info.cpus).take();
  });
  world.offer(service::kPeerAccess, [&](comm::ByteView request, comm::Conversation& /*caller*/) {
    comm::Unpacker places{request};
    const auto from = places.get<apse_place>();
    return comm::pack(are_peers(runtime, from, places.get<apse_place>()));
  });
  world.offer(service::kPoolStats, [&](comm::ByteView request, comm::Conversation& /*caller*/) {
    return comm::pack(pool_stats(runtime, comm::unpack<apse_place>(request)));
  });
}

}  // namespace apse::impl
