#include <apse/apse.h>
#include <malloc.h>
#include <unistd.h>

#include <apse/coforall.hpp>
#include <apse/on.hpp>
#include <apse/pool.hpp>
#include <apse/run.hpp>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <random>

#include "benchmarks/growth/trial.hpp"

namespace bench::growth {
namespace {

apse_ptr allocate(apse::place where, std::size_t bytes) {
  apse_ptr block;
  apse::check(apse_alloc(where, bytes, &block));
  return block;
}

/// A block's whole life, with a put and a get.
void round_trip(apse::place gpu, std::int64_t word) {
  apse::on(gpu, [&] {
    const apse_ptr block = allocate(gpu, sizeof word);
    std::int64_t read = 0;
    apse::check(apse_put(block, &word, sizeof word));
    apse::check(apse_get(&read, block, sizeof read));
    apse::check(apse_free(block));
    expect(read == word, "a get returns what was put");
  });
}

/// The process's, once the C heap has returned what it can.
double resident_bytes() {
  malloc_trim(0);
  double all_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> all_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// At least a page, as less cannot be told from nothing.
double bytes_each(std::size_t things, double resident_at_first) {
  return std::max(resident_bytes() - resident_at_first, 4096.0) / static_cast<double>(things);
}

}  // namespace

// The blocks are never touched, so all the memory that they take is Apse's records of them.
Figures with_live_blocks(apse_config config, std::size_t blocks) {
  return apse::run(config, [&] {
    const apse::place gpu = apse::here().gpu(0);
    std::minstd_rand random{1};  // NOLINT(cert-msc*): every run does the same
    const auto any_size = [&] { return APSE_MIN_ALIGNMENT * (1 + random() % 4); };
    std::vector<apse_ptr> live(blocks);
    const double at_first = resident_bytes();

    const double allocating = microseconds_each(blocks, [&] {
      for (apse_ptr& block : live) block = allocate(gpu, any_size());
    });
    const double records = bytes_each(blocks, at_first);
    const double replacing = microseconds_each(blocks / 4, [&] {
      for (std::size_t done = 0; done < blocks / 4; ++done) {
        apse_ptr& block = live[random() % blocks];
        apse::check(apse_free(block));
        block = allocate(gpu, any_size());
      }
    });
    constexpr std::size_t kPairs = 20'000;
    const double pairing = microseconds_each(kPairs, [&] {
      for (std::size_t done = 0; done < kPairs; ++done) apse::check(apse_free(allocate(gpu, 4096)));
    });
    expect(apse::pool_stats(gpu).live_blocks == blocks, "the pool counts every live block");
    const double freeing = microseconds_each(blocks, [&] {
      for (const apse_ptr block : live) apse::check(apse_free(block));
    });
    apse::trim(gpu);
    expect(apse::pool_stats(gpu).held_bytes == 0, "an empty pool can be trimmed to nothing");
    return Figures{{"allocate", "us", "allocate a block that stays", allocating},
                   {"pair", "us", "allocate and free a temporary", pairing},
                   {"replace", "us", "free a random block and allocate another", replacing},
                   {"free", "us", "free a block, until none is left", freeing},
                   {"memory", "bytes", "Apse's own memory for each block", records},
                   {"left", "bytes", "what is left of it after freeing all and trimming",
                    bytes_each(blocks, at_first)}};
  });
}

Figures with_tasks(apse_config config, std::size_t tasks, int rounds) {
  return apse::run(config, [&] {
    const apse::place gpu = apse::here().gpu(0);
    const auto count = static_cast<std::int64_t>(tasks);
    const auto time_rounds = [&](int times, const auto& body) {
      return microseconds_each(tasks * static_cast<std::size_t>(times), [&] {
        for (int round = 0; round < times; ++round) apse::coforall(count, body);
      });
    };
    const auto work = [&](std::int64_t index) { round_trip(gpu, index); };
    const double at_first = resident_bytes();
    const double starting = time_rounds(1, work);
    const double bytes = bytes_each(tasks, at_first);
    return Figures{
        {"first", "us", "a task of the first coforall, with its thread", starting},
        {"empty", "us", "a task that does nothing", time_rounds(rounds, [](std::int64_t) {})},
        {"busy", "us", "a task that allocates, puts, gets and frees", time_rounds(rounds, work)},
        {"memory", "bytes", "memory for each task, with its stack", bytes}};
  });
}

Figures with_sublocales(apse_config config, int sublocales, int operations) {
  config.sublocales = sublocales;
  const double at_first = resident_bytes();
  return apse::run(config, [&] {
    const apse::place host = apse::here();
    const auto time_all = [&](const auto& body) {
      return microseconds_each(static_cast<std::size_t>(operations), [&] {
        for (int done = 0; done < operations; ++done) body(host.gpu(done % sublocales));
        apse::fence();
      });
    };
    for (int gpu = 0; gpu < sublocales; ++gpu) round_trip(host.gpu(gpu), gpu);
    const double bytes = bytes_each(static_cast<std::size_t>(sublocales), at_first);
    const auto branch = [](apse::place gpu) {
      apse::begin_on(gpu, [&] { apse::check(apse_free(allocate(gpu, 1))); });
    };
    return Figures{{"on", "us", "an `on` that allocates, puts, gets and frees",
                    time_all([](apse::place gpu) { round_trip(gpu, 1); })},
                   {"branch", "us", "a `begin_on` that allocates and frees", time_all(branch)},
                   {"memory", "bytes", "memory for each sublocale", bytes}};
  });
}

}  // namespace bench::growth
