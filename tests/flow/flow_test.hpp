// Small products and modules from which the tests build their jobs.
#pragma once

#include <apse/backend.h>

#include <apse/flow.hpp>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <optional>
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {

using flow::device;
using flow::version;

inline constexpr std::int64_t kLength = 32;

/// Each stage has a type of its own.
template <int kStage>
struct Stage {
  array<std::int64_t> values;

  [[nodiscard]] const std::int64_t* begin() const { return values.begin(); }
  [[nodiscard]] const std::int64_t* end() const { return values.end(); }
  [[nodiscard]] std::int64_t size() const { return values.size(); }
};
using Raw = Stage<0>;
using First = Stage<1>;
using Second = Stage<2>;
using Third = Stage<3>;

struct Sum {
  std::int64_t items = 0;
  std::int64_t firsts = 0;

  void operator+=(const Sum& other) {
    items += other.items;
    firsts += other.firsts;
  }
};

/// Adds `amount` to each element, in two kernels and no copy.
template <class Out, class In>
Out shift(const In& in, std::int64_t amount) {
  Out out{array<std::int64_t>(in.values.size(), uninitialized)};
  copy_each(out.values.view(), in.values.view());
  add_to_each(out.values.view(), amount);
  return out;
}

template <class In>
void sum_up(Sum& sum, const In& in) {
  sum += {1, in.values[0]};
}

/// Its source, "raw", gives arrays that are filled with the item's number.
inline flow::job job_of(std::int64_t items, flow::options defaults = {}) {
  flow::job job{std::move(defaults)};
  job.source("raw", [items](std::int64_t number) -> std::optional<Raw> {
    if (number >= items) return std::nullopt;
    return Raw{array<std::int64_t>(kLength, number)};
  });
  return job;
}

/// raw -> first (+10) -> second (+100) -> sum.
inline flow::job chain_of(std::int64_t items, flow::options defaults = {}) {
  flow::job job = job_of(items, std::move(defaults));
  job.add("first").both(shift<First, Raw>).parameter("amount", 10);
  job.add("second").both(shift<Second, First>).parameter("amount", 100);
  job.add("sum").cpu(sum_up<Second>);
  return job;
}

/// The sum of `shifted_by` plus each item's number.
constexpr std::int64_t firsts_of(std::int64_t items, std::int64_t shifted_by) {
  return items * (items - 1) / 2 + items * shifted_by;
}

inline std::int64_t firsts_in(const flow::report& report) {
  return report.total<Sum>("sum").firsts;
}

inline ::testing::AssertionResult is_refused(flow::job& job,
                                             std::initializer_list<std::string_view> words) {
  return throws([&] { static_cast<void>(job.run()); }, APSE_ERR_CONFIG, words);
}

/// False if it has not come true after ample time.
template <class Condition>
bool comes_true(Condition condition) {
  for (int naps = 0; naps < 10'000 && !condition(); ++naps) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return condition();
}

class Flow : public RuntimeTest {
 protected:
  /// False on a machine that has a GPU.
  bool fall_back() {
    restart([](apse_config& config) { config.backend = APSE_BACKEND_AUTO; });
    return apse_backend_fell_back() == 1;
  }

  static std::uint64_t live_blocks() {
    std::uint64_t blocks = pool_stats(here()).live_blocks;
    for (const place each : here().gpus()) blocks += pool_stats(each).live_blocks;
    return blocks;
  }
};

}  // namespace apse::test
