#include "runtime/remote/far_pools.hpp"

#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/process/allocation.hpp"
#include "runtime/remote/mappings.hpp"
#include "runtime/remote/services.hpp"
#include "runtime/remote/transfers.hpp"

namespace apse::impl {
namespace {

struct PoolRequest {
  apse_ptr at;
  std::size_t bytes = 0;
  apse_alloc_options options{};
};

comm::Message ask_pool(Task& task, comm::Service service, const PoolRequest& request) {
  return task.runtime.world()->call(request.at.place.locale, service, comm::bytes_of(request),
                                    task.timeline.yield());
}

}  // namespace

apse_ptr allocate_far(Task& task, apse_place where, std::size_t bytes,
                      const apse_alloc_options& options) {
  return comm::unpack<apse_ptr>(ask_pool(task, service::kAllocate, {{where, 0}, bytes, options}));
}

void free_far(Task& task, apse_ptr block) {
  // Only the owner knows where the block ends.
  const PlacedRange onwards{block.place, {block.addr, kAddressLimit}};
  FirstFailure failure;
  if (!prepare_remote_free(task, block)) {
    task.timeline.expect_not_recording("a wait");
    failure.attempt([&] { task.timeline.wait_for_line(); });
  }
  failure.attempt([&] { wait_for_started(task, onwards, Access::write); });
  ask_pool(task, service::kFree, {block});
  failure.rethrow();
}

void reserve_far(Task& task, apse_place where, std::size_t bytes) {
  ask_pool(task, service::kReserve, {{where, 0}, bytes});
}

void trim_far(Task& task, apse_place where, std::size_t keep_bytes) {
  ask_pool(task, service::kTrim, {{where, 0}, keep_bytes});
}

void offer_pools(comm::World& world) {
  const auto offer = [&](comm::Service service, auto serve) {
    world.offer(service, [serve](comm::ByteView request, comm::Conversation& /*caller*/) {
      Task& task = current_task();
      return naming_locale(task.runtime.locale(),
                           [&] { return serve(task, comm::unpack<PoolRequest>(request)); });
    });
  };
  offer(service::kAllocate, [](Task& task, const PoolRequest& request) {
    const apse_ptr block = allocate_with(task, request.at.place, request.bytes, request.options);
    ScopeExit take_back{
        [&] { ignore_failure([&] { task.allocator.free(block_at(task, block)); }); }};
    task.timeline.wait_for_line();
    take_back.dismiss();
    return comm::pack(block);
  });
  offer(service::kFree, [](Task& task, const PoolRequest& request) {
    task.allocator.free(block_at(task, request.at));
    task.allocator.flush();  // The next request may come to another thread.
    return comm::Message{};
  });
  offer(service::kReserve, [](Task& task, const PoolRequest& request) {
    reserve_pool(task, request.at.place, request.bytes);
    return comm::Message{};
  });
  offer(service::kTrim, [](Task& task, const PoolRequest& request) {
    trim_pool(task, request.at.place, request.bytes);
    return comm::Message{};
  });
}

}  // namespace apse::impl
