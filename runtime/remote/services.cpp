#include "runtime/remote/services.hpp"

#include "runtime/atomic/atomics.hpp"
#include "runtime/diag/counters.hpp"
#include "runtime/process/runtime.hpp"
#include "runtime/remote/execution.hpp"
#include "runtime/remote/far_pools.hpp"
#include "runtime/remote/inquiry.hpp"
#include "runtime/remote/mappings.hpp"
#include "runtime/remote/transfer_services.hpp"

namespace apse::impl {

void offer_services(Runtime& runtime, comm::World& world) {
  offer_inquiries(runtime, world);
  offer_counters(runtime, world);
  offer_execution(world);
  offer_pools(world);
  offer_transfers(world);
  runtime.mappings().offer_services(runtime.pools());
  offer_atomics(world);
  world.offer(service::kAbandon, [&](comm::ByteView /*request*/, comm::Conversation& caller) {
    runtime.job().note_failure_of(caller.peer());
    return comm::Message{};
  });
}

void announce_failure(comm::World& world) {
  for (int rank = 0; rank < world.size(); ++rank) world.call(rank, service::kAbandon, {});
}

}  // namespace apse::impl
