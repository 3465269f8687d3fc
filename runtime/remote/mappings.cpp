#include "runtime/remote/mappings.hpp"

#include "runtime/job/services.hpp"
#include "runtime/remote/mapped/exports.hpp"
#include "runtime/remote/mapped/imports.hpp"
#include "runtime/task/task.hpp"

namespace apse::impl {
namespace {

template <class Side>
Side& in_use(Side* side) {
  if (side == nullptr) fail(APSE_ERR_COMM, "a request is about an export, but no memory is shared");
  return *side;
}

}  // namespace

std::optional<Located> Mappings::reach(Task& task, apse_ptr at, std::size_t bytes, const char* role,
                                       std::optional<int> gpu) const {
  Imports* const imports = imports_from(at.place.locale);
  if (imports == nullptr) return std::nullopt;
  const int here = task.timeline.here();
  return imports->reach(task.timeline, at, bytes,
                        gpu.value_or(here != APSE_HOST ? here : task.near_gpu()), role);
}

bool Mappings::prepare_remote_free(Task& task, apse_ptr block) const {
  Imports* const imports = imports_from(block.place.locale);
  return imports != nullptr && imports->prepare_free(task.timeline, block.addr);
}

Address Mappings::direct_address(Task& task, int user, apse_ptr memory, std::size_t bytes) const {
  const bool is_remote = task.job.is_remote(memory.place);
  const int owner = is_remote ? memory.place.sublocale : task.job.sublocale_of(memory.place);
  if (bytes == 0) return 0;
  if (!is_remote) {
    const Located range = task.pools.locate("range", owner, memory.addr, bytes);
    const bool is_usable = user == APSE_HOST    ? !range.on_device()
                           : owner == APSE_HOST ? range.is_pinned()
                                                : backend_.reaches(user, owner);
    return is_usable ? memory.addr : 0;
  }
  if (user != APSE_HOST || owner == APSE_HOST) {
    const std::optional<Located> range = reach(task, memory, bytes, "range", std::max(user, 0));
    if (range) return range->range.begin;
  }
  return 0;
}

void Mappings::check_remote_range(Task& task, apse_ptr memory, std::size_t bytes) const {
  if (bytes == 0 || !task.job.is_remote(memory.place)) return;
  world_->call(memory.place.locale, service::kCheckRange, RangeQuery{memory, bytes, "range"}.pack(),
               task.timeline.yield);
}

Mappings::Mappings(const Job& job, gpu::Backend& backend, std::span<const GpuSite> gpus,
                   StreamPool& streams, const Settings& settings)
    : world_{job.world()},
      backend_{backend},
      imports_(static_cast<std::size_t>(job.locale_count())) {
  // Under APSE_CHECK there are no slabs.
  if (world_ == nullptr || settings.transport == APSE_TRANSPORT_MPI || settings.check) return;
  trials_ = std::make_unique<RemotePeerTrials>(backend, gpus);
  const MappingContext context{*world_, backend, gpus, streams, *trials_};
  for (int locale = 0; locale < world_->size(); ++locale) {
    if (locale == world_->rank() || !world_->shares_node(locale)) continue;
    imports_[static_cast<std::size_t>(locale)] = std::make_unique<Imports>(context, locale);
  }
  if (world_->local_job().size > 1) {
    ignore_failure([&] { exports_ = std::make_unique<Exports>(context); });
  }
}

// If the runtime fails to start, the world outlives it.
Mappings::~Mappings() {
  if (world_ != nullptr) world_->forget_steps_before_leaving();
}

Exporter* Mappings::exporter() const { return exports_.get(); }

void Mappings::offer_services(const Pools& pools) {
  using comm::ByteView;
  using comm::Conversation;
  if (world_ == nullptr) return;
  world_->offer(service::kCheckRange, [&](ByteView request, Conversation& /*caller*/) {
    static_cast<void>(RangeQuery::unpack(request).locate(pools));
    return comm::Message{};
  });
  world_->offer(service::kImportBlock, [this, &pools](ByteView request, Conversation& caller) {
    return exports_ ? exports_->export_block(pools, RangeQuery::unpack(request), caller.peer())
                    : comm::pack(ImportReply::refusal);
  });
  world_->offer(service::kFetchTable, [this](ByteView request, Conversation& /*caller*/) {
    in_use(exports_.get()).send_table(comm::unpack<FdReceiver::Key>(request));
    return comm::Message{};
  });
  world_->offer(service::kFetchSlab, [this](ByteView request, Conversation& caller) {
    comm::Unpacker fields{request};
    const auto slab = fields.get<Range>();
    return in_use(exports_.get()).send_slab(slab, fields.get<FdReceiver::Key>(), caller.peer());
  });
  world_->offer(service::kTryPeer, [this](ByteView request, Conversation& caller) {
    return in_use(trials_.get()).serve(comm::Unpacker{request}, caller);
  });
  world_->offer(service::kRevokeBlock, [this](ByteView request, Conversation& owner) {
    return comm::pack(
        in_use(imports_from(owner.peer())).release(comm::unpack<BlockRevocation>(request)));
  });
  world_->offer(service::kRevokeSlab, [this](ByteView request, Conversation& owner) {
    in_use(imports_from(owner.peer())).release(comm::unpack<Range>(request));
    return comm::pack(true);
  });
  world_->before_leaving([this] {
    for (const auto& imports : imports_) {
      if (imports) imports->close();
    }
    if (exports_) exports_->close();
  });
}

}  // namespace apse::impl
