#include <apse/memory.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "runtime/abi/guard.hpp"
#include "runtime/remote/inquiry.hpp"

namespace apse::impl {
namespace {

void check_size(std::size_t bytes, int sublocale) {
  if (bytes >= kAddressLimit) {
    fail(APSE_ERR_NO_MEMORY, "no room for {} bytes on {}: the size overflows the address space",
         bytes, sublocale_text(sublocale));
  }
}

Pool& usual_pool(const Task& task, int sublocale) {
  const Pools& pools = task.runtime.pools();
  return sublocale == APSE_HOST ? pools.pinned_near(task.near_gpu()) : pools.device(sublocale);
}

Pool& pool_for(const Task& task, apse_place where, const apse_alloc_options& options) {
  const int sublocale = task.runtime.sublocale_of(where);
  if (options.flags == 0) return usual_pool(task, sublocale);
  if ((options.flags & ~std::uint32_t{APSE_ALLOC_PAGEABLE | APSE_ALLOC_NEAR_GPU}) != 0) {
    fail(APSE_ERR_INVALID, "unknown flags: {:#x}", options.flags);
  }
  if (sublocale != APSE_HOST)
    fail(APSE_ERR_INVALID, "the flags are for a host, not GPU {}", sublocale);
  const Pools& pools = task.runtime.pools();
  if ((options.flags & APSE_ALLOC_PAGEABLE) != 0) return pools.pageable();
  return pools.pinned_near(task.runtime.gpu_of({where.locale, options.near_gpu}));
}

inline void allocate(Task& task, apse_place where, Pool& pool, Request request, apse_ptr* out) {
  apse_ptr& block = required(out, "out");
  check_size(request.bytes, where.sublocale);
  block = {where, request.bytes == 0 ? 0 : task.allocator.allocate(pool, request).address()};
}

Block& block_at(const Task& task, apse_ptr block) {
  return task.runtime.pools().block_at(task.runtime.sublocale_of(block.place), block.addr);
}

}  // namespace

APSE_API apse_status apse_alloc(apse_place where, size_t bytes, apse_ptr* out) {
  return with_task(__func__, [&](Task& task) {
    allocate(task, where, usual_pool(task, task.runtime.sublocale_of(where)), {bytes}, out);
  });
}

APSE_API apse_status apse_alloc_with(apse_place where, size_t bytes,
                                     const apse_alloc_options* options, apse_ptr* out) {
  return with_task(__func__, [&](Task& task) {
    const apse_alloc_options known = read_struct(options, "options");
    if (std::popcount(known.alignment) > 1 || known.alignment > APSE_MAX_ALIGNMENT) {
      fail(APSE_ERR_INVALID, "an alignment of {} is not a power of two up to {}", known.alignment,
           APSE_MAX_ALIGNMENT);
    }
    const Request request{bytes, std::max<std::size_t>(known.alignment, APSE_MIN_ALIGNMENT)};
    allocate(task, where, pool_for(task, where, known), request, out);
  });
}

APSE_API apse_status apse_free(apse_ptr block) {
  return with_task(__func__, [&](Task& task) {
    if (block.addr != 0) task.allocator.free(block_at(task, block));
  });
}

APSE_API apse_status apse_register(apse_ptr range, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    const int sublocale = task.runtime.sublocale_of(range.place);
    if (bytes == 0) return;
    const Pools& pools = task.runtime.pools();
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
    task.runtime.pools().foreign().remove_users(task.runtime.sublocale_of(range.place), range.addr,
                                                task.timeline);
  });
}

APSE_API apse_status apse_find_block(const void* address, apse_ptr* start, size_t* bytes) {
  return with_task(__func__, [&](Task& task) {
    const Located holder =
        task.runtime.pools().holder_of(address_of(address)).value_or(Located::ordinary({}));
    required(start, "start") = {{task.runtime.locale(), holder.sublocale()}, holder.range.begin};
    if (bytes != nullptr) *bytes = holder.range.bytes();
  });
}

APSE_API apse_status apse_host_access(const void* address, size_t bytes, apse_access access) {
  return waiting(__func__, [&](Task& task) {
    if (access == 0 || access > (APSE_READ | APSE_WRITE)) {
      fail(APSE_ERR_INVALID, "the access is {}, not APSE_READ, APSE_WRITE or both", access);
    }
    if (bytes == 0) return;
    task.copier.wait_for_host_access(
        task.runtime.pools().locate("range", APSE_HOST, address_of(address), bytes),
        Access{access});
  });
}

APSE_API apse_status apse_block_activity(apse_ptr block, const uint32_t** word) {
  return with_task(__func__, [&](Task& task) {
    const std::optional<Located> foreign = task.runtime.pools().foreign().find(
        task.runtime.sublocale_of(block.place), Range::of(block.addr, 1));
    required(word, "word") = (foreign ? *foreign->block : block_at(task, block)).uses.activity();
  });
}

APSE_API apse_status apse_get_pool_stats(apse_place where, apse_pool_stats* stats) {
  return with_task(__func__, [&](Task& task) {
    write_struct(stats, pool_stats(task.runtime, where, task.timeline.yield()), "stats");
  });
}

APSE_API apse_status apse_pool_reserve(apse_place where, size_t bytes) {
  return with_task(__func__, [&](Task& task) {
    const int sublocale = task.runtime.sublocale_of(where);
    check_size(bytes, sublocale);
    usual_pool(task, sublocale).reserve(bytes, task.timeline.yield());
  });
}

APSE_API apse_status apse_pool_trim(apse_place where, size_t keep_bytes) {
  return with_task(__func__, [&](Task& task) {
    const int sublocale = task.runtime.sublocale_of(where);
    task.release_buffers();
    task.runtime.pools().trim(sublocale, keep_bytes);
  });
}

}  // namespace apse::impl
