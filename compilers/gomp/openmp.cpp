// Running OpenMP's target regions.
//
// A team is a block, and each of its threads is a warp, whose lanes serve `simd`. The kernel takes
// the table of mapped addresses, memory for the warps' stacks, and the size of one stack. GCC's
// device library keeps the number of teams in a global variable, so the regions of one device must
// not overlap. They all go through its one queue.
#include <apse/memory.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/scope_exit.hpp"
#include "compilers/gomp/device.hpp"

namespace apse::gomp {
namespace {

// As with GCC's plugin, so that a program finds the same room and the same threads.
constexpr std::uint64_t kStackBytes = std::uint64_t{128} << 10;
constexpr unsigned kDefaultThreads = 8;

/// 0 where the region does not say, or where only its own code can tell.
struct Clauses {
  unsigned num_teams = 0;
  unsigned thread_limit = 0;
};

/// The list ends in a null. Bits 0 to 6 of a word name a kind of device, or are 0 for all. Bits 8
/// to 15 name the clause. Its value is the next word if bit 7 is set, and otherwise the higher
/// bits.
Clauses read_clauses(void* const* list) {
  Clauses clauses;
  while (list != nullptr && *list != nullptr) {
    const auto word = reinterpret_cast<std::intptr_t>(*list++);
    const std::intptr_t given =
        (word & 0x80) != 0 ? reinterpret_cast<std::intptr_t>(*list++) : word >> 16;
    const auto value = static_cast<unsigned>(std::clamp<std::intptr_t>(given, 0, INT_MAX));
    if ((word & 0xff7f) == 0x100) clauses.num_teams = value;
    if ((word & 0xff7f) == 0x200) clauses.thread_limit = value;
  }
  return clauses;
}

/// Takes fewer `teams` if memory is short. The kernel then runs several teams in each block.
apse_ptr allocate_stacks(apse_place gpu, unsigned& teams, unsigned threads) {
  for (;; teams /= 2) {
    apse_ptr stacks{};
    const apse_status status = apse_alloc(gpu, kStackBytes * teams * threads, &stacks);
    if (status == APSE_ERR_NO_MEMORY && teams > 1) continue;
    check(status);
    return stacks;
  }
}

apse_arg word(const std::uint64_t& value) {
  return {&value, sizeof value, alignof(std::uint64_t), APSE_ARG_VALUE, nullptr};
}

/// Within Queue::submit().
void launch_region(Region& region, void* addresses, Clauses clauses) {
  const unsigned threads =
      std::min(clauses.thread_limit != 0 ? clauses.thread_limit : kDefaultThreads,
               region.max_block_threads / kWarpThreads);
  const unsigned most = region.resident_blocks(threads * kWarpThreads);
  unsigned teams = clauses.num_teams != 0 ? std::min(clauses.num_teams, most) : most;
  const apse_ptr stacks = allocate_stacks(region.gpu, teams, threads);
  const impl::ScopeExit free_stacks{[&] { apse_free(stacks); }};

  const apse_shape shape{{teams, 1, 1}, {kWarpThreads, threads, 1}, 0};
  const auto table = reinterpret_cast<std::uint64_t>(addresses);
  const std::array args{word(table), word(stacks.addr), word(kStackBytes)};
  GOMP_PLUGIN_debug(0, "apse: %s has %u teams of %u threads\n", region.embedded.name, teams,
                    threads);
  check(apse_launch(region.kernel, &shape, args.data(), args.size()));
}

}  // namespace

// With no GOMP_OFFLOAD_async_run(), libgomp runs `nowait` regions here too. GCC 12's code is wrong
// if one is deferred: it maps scalars, and pointers to Fortran's array sections, through
// temporaries that it reads or reuses at once.
extern "C" void GOMP_OFFLOAD_run(int device, Region* region, void* addresses, void** clauses) {
  do_or_exit([&] {
    Device::at(device).run(*region,
                           [&] { launch_region(*region, addresses, read_clauses(clauses)); });
  });
}

}  // namespace apse::gomp
