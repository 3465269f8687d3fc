#include <apse/memory.h>

#include "runtime/abi/guard.hpp"
#include "runtime/task/allocation.hpp"

namespace apse::impl {

APSE_API apse_status apse_alloc(apse_place where, size_t bytes, apse_ptr* out) {
  return with_task(__func__, [&](Task& task) {
    apse_ptr& block = required(out, "out");
    if (task.job.is_remote(where)) [[unlikely]] {
      block = RemotePools::allocate(task, where, bytes, {});
    } else {
      block = allocate_from(task, where, usual_pool(task, where), {bytes});
    }
  });
}

APSE_API apse_status apse_alloc_with(apse_place where, size_t bytes,
                                     const apse_alloc_options* options, apse_ptr* out) {
  return with_task(__func__, [&](Task& task) {
    const apse_alloc_options known = read_struct(options, "options");
    apse_ptr& block = required(out, "out");
    block = task.job.is_remote(where) ? RemotePools::allocate(task, where, bytes, known)
                                      : allocate_with(task, where, bytes, known);
  });
}

APSE_API apse_status apse_free(apse_ptr block) {
  return with_task(__func__, [&](Task& task) {
    if (block.addr == 0 || runtime().loans.keep(task, block)) return;
    if (task.job.is_remote(block.place)) [[unlikely]] {
      return runtime().remote_pools.free(task, block);
    }
    task.allocator.free(block_at(task, block));
  });
}

APSE_API apse_status apse_register(apse_ptr range, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    const int sublocale = task.job.sublocale_of(range.place);
    if (bytes == 0) return;
    const Pools& pools = task.pools;
    const Located memory = pools.locate("range", std::nullopt, range.addr, bytes);
    if (memory.block != nullptr || pools.holder_of(memory.range.end - 1)) {
      fail(APSE_ERR_INVALID, "{:#x} is in a block, or is registered already", range.addr);
    }
    pools.foreign().add_users(sublocale, memory.range);
  });
}

APSE_API apse_status apse_unregister(apse_ptr range) {
  return with_task(__func__, [&](Task& task) {
    if (range.addr == 0) return;
    task.pools.foreign().remove_users(task.job.sublocale_of(range.place), range.addr,
                                      task.timeline);
  });
}

APSE_API apse_status apse_find_block(const void* address, apse_ptr* start, size_t* bytes) {
  return untraced(__func__, [&](Task& task) {
    const Located holder =
        task.pools.holder_of(address_of(address)).value_or(Located::ordinary({}));
    required(start, "start") = {{task.job.locale(), holder.sublocale()}, holder.range.begin};
    if (bytes != nullptr) *bytes = holder.range.bytes();
  });
}

APSE_API apse_status apse_direct_pointer(apse_place user, apse_ptr memory, size_t bytes,
                                         void** out) {
  return with_task(__func__, [&](Task& task) {
    void*& pointer = required(out, "out");
    const Mappings& mappings = runtime().mappings;
    const Address found = mappings.direct_address(task, task.job.sublocale_of(user), memory, bytes);
    if (found == 0) mappings.check_remote_range(task, memory, bytes);
    pointer = pointer_to(found);
  });
}

APSE_API apse_status apse_host_access(const void* address, size_t bytes, apse_access access) {
  // Unlike other waits, it is of use while a graph is recorded.
  return with_task(__func__, [&](Task& task) {
    const bool is_for_kernel = (access & APSE_FOR_KERNEL) != 0;
    access &= ~apse_access{APSE_FOR_KERNEL};
    if (access == 0 || access > (APSE_READ | APSE_WRITE)) {
      fail(APSE_ERR_INVALID, "the access is {}, not APSE_READ, APSE_WRITE or both", access);
    }
    if (bytes > 0) {
      const Located memory = task.pools.locate("range", APSE_HOST, address_of(address), bytes);
      runtime().loans.wait(task,
                           {{{task.job.locale(), APSE_HOST}, memory.range.begin}, bytes, access});
      is_for_kernel ? task.copier.wait_for_host_access(memory, Access{access})
                    : task.copier.wait_for_user_access(memory, Access{access});
    }
    task.report_late_errors();
  });
}

APSE_API apse_status apse_block_activity(apse_ptr block, const uint32_t** word) {
  return untraced(__func__, [&](Task& task) {
    const std::optional<Located> foreign =
        task.pools.foreign().find(task.job.sublocale_of(block.place), Range::of(block.addr, 1));
    required(word, "word") = (foreign ? *foreign->block : block_at(task, block)).uses.activity();
  });
}

APSE_API apse_status apse_get_pool_stats(apse_place where, apse_pool_stats* stats) {
  return with_task(__func__, [&](Task& task) {
    write_struct(stats, runtime().inquiries.pool_stats(where, task.timeline.yield), "stats");
  });
}

APSE_API apse_status apse_pool_reserve(apse_place where, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    task.job.is_remote(where) ? RemotePools::reserve(task, where, bytes)
                              : reserve_pool(task, where, bytes);
  });
}

APSE_API apse_status apse_pool_trim(apse_place where, size_t keep_bytes) {
  return with_task(__func__, [&](Task& task) {
    task.job.is_remote(where) ? RemotePools::trim(task, where, keep_bytes)
                              : trim_pool(task, where, keep_bytes);
  });
}

}  // namespace apse::impl
