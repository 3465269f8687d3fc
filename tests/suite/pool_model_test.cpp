// Seeded random use of the pools, checked against a plain model.
#include <map>
#include <random>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

/// What must be true of one task's blocks at one place, whatever the pool does inside.
class Model {
 public:
  Model(place where, unsigned seed) : where_{where}, random_{seed} {}

  void step() {
    const std::size_t choice = below(100);
    if (choice < 45 || live_.empty()) return allocate_one();
    if (choice < 85) return free_one();
    if (choice < 95) return verify(pick());
    choice < 98 ? trim(where_, below(8 * MiB)) : fence();
  }

  void free_all() {
    while (!live_.empty()) free_one();
  }

  [[nodiscard]] std::uint64_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] std::size_t live_blocks() const { return live_.size(); }

 private:
  struct Held {
    std::size_t bytes;
    std::uint8_t value;
  };
  using Blocks = std::map<std::uint64_t, Held>;

  std::size_t below(std::size_t end) {
    return std::uniform_int_distribution<std::size_t>{0, end - 1}(random_);
  }
  Blocks::iterator pick() {
    return std::next(live_.begin(), static_cast<std::ptrdiff_t>(below(live_.size())));
  }

  void allocate_one() {
    const Held held{1 + below(std::size_t{1} << below(23)), static_cast<std::uint8_t>(below(256))};
    apse_alloc_options options = APSE_ALLOC_OPTIONS_INIT;
    options.alignment = std::size_t{1} << (below(8) == 0 ? below(17) : 0);
    apse_ptr block{};
    const apse_status status = apse_alloc_with(where_, held.bytes, &options, &block);
    if (status == APSE_ERR_NO_MEMORY) return;
    ASSERT_OK(status);
    ASSERT_EQ(block.addr % options.alignment, 0U);
    const auto next = live_.lower_bound(block.addr);
    ASSERT_TRUE(next == live_.end() || block.addr + held.bytes <= next->first);
    ASSERT_TRUE(next == live_.begin() ||
                std::prev(next)->first + std::prev(next)->second.bytes <= block.addr);
    live_[block.addr] = held;
    live_bytes_ += held.bytes;
    // On a branch, so that blocks are freed and reused while work on several streams is pending.
    begin_on(gpu(static_cast<int>(below(4))),
             [&] { check(apse_fill(block, &held.value, 1, held.bytes)); });
  }

  void free_one() {
    const auto block = pick();
    if (below(4) == 0) verify(block);
    ASSERT_OK(apse_free({where_, block->first}));
    live_bytes_ -= block->second.bytes;
    live_.erase(block);
  }

  void verify(Blocks::iterator block) const {
    const auto [bytes, value] = block->second;
    ASSERT_TRUE(read_bytes({where_, block->first}, bytes) == Bytes(bytes, value));
  }

  place where_;
  std::mt19937 random_;
  Blocks live_;
  std::uint64_t live_bytes_ = 0;
};

enum class Slabs : std::uint8_t { usual, plain };

class PoolModel : public RuntimeTest, public ::testing::WithParamInterface<Slabs> {
 protected:
  void SetUp() override {
    if (GetParam() == Slabs::plain) probe.hide_mapping();
  }
};

void expect_empty_after_trim(place where) {
  fence();
  trim(where);
  EXPECT_EQ(pool_stats(where).live_blocks, 0U);
  EXPECT_EQ(pool_stats(where).held_bytes, 0U);
}

TEST_P(PoolModel, BlocksNeverOverlapKeepTheirBytesAndAreCountedUnderALimit) {
  restart_with_limits(8 * MiB);
  for (const place where : {host, gpu()}) {
    for (unsigned seed = 1; seed <= 3; ++seed) {
      SCOPED_TRACE(to_string(where) + ", seed " + std::to_string(seed));
      Model model{where, seed};
      for (int step = 0; step < 400; ++step) {
        ASSERT_NO_FATAL_FAILURE(model.step());
        const apse_pool_stats stats = pool_stats(where);
        ASSERT_EQ(stats.live_blocks, model.live_blocks());
        ASSERT_GE(stats.live_bytes, model.live_bytes());
        ASSERT_LE(stats.live_bytes, model.live_bytes() + APSE_MIN_ALIGNMENT * model.live_blocks());
        ASSERT_LE(stats.held_bytes, 8 * MiB);
      }
      model.free_all();
      expect_empty_after_trim(where);
    }
  }
}

TEST_P(PoolModel, TheSameHoldsForSeveralTasksAtOnce) {
  restart();
  for (const place where : {host, gpu()}) {
    coforall(4, [&](std::int64_t index) {
      Model model{where, 100 + static_cast<unsigned>(index)};
      for (int step = 0; step < 400 && !HasFatalFailure(); ++step) model.step();
      model.free_all();
    });
    expect_empty_after_trim(where);
  }
}

INSTANTIATE_TEST_SUITE_P(Slabs, PoolModel, ::testing::Values(Slabs::usual, Slabs::plain),
                         [](const auto& test) {
                           return test.param == Slabs::plain ? "plain" : "usual";
                         });

}  // namespace
}  // namespace apse::test
