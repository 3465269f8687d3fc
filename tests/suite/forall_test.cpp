// forall, from a file that the GPU compiler builds if there is one.
#include <atomic>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Forall = RuntimeTest;
using Array = array<std::int64_t>;

// nvcc allows device lambdas only in free functions, which the bodies of tests are not.

// This program has no assertion, so short reductions come through the mailbox.
template <class T>
T sum_below(std::int64_t count) {
  sum<T> total;
  forall(count, with(total),
         [] APSE_KERNEL(std::int64_t i, sum<T> & own) { own += static_cast<T>(i); });
  return total.value();
}

void store_indices(view<std::int64_t> out, std::int64_t first, std::int64_t last) {
  forall(first, last, [=] APSE_KERNEL(std::int64_t i) { out[i - first] = i; });
}

/// Neither an aggregate nor assignable, like a lambda.
class Scale {
 public:
  Scale(view<std::int64_t> values, std::int64_t factor) : values_{values}, factor_{factor} {}
  APSE_KERNEL void operator()(std::int64_t i) const { values_[i] *= factor_; }

 private:
  const view<std::int64_t> values_;
  const std::int64_t factor_;
};

std::atomic<std::int64_t> sum_of_indices{0};
void add_index(std::int64_t i) { sum_of_indices += i; }

Numbers program_of_the_design() {
  Numbers last(all_gpus().size());
  coforall(all_gpus(), [&](place where) {
    last[static_cast<std::size_t>(where.sublocale())] = on(where.host(), [=] {
      Array a(10'000, 3);
      on(where, [&] {
        Array a_d = a;
        auto v = a_d.view();
        forall(v.size(), [=] APSE_KERNEL(std::int64_t i) { v[i] += i; });
        a = a_d;
      });
      return a[9'999];
    });
  });
  return last;
}

TEST_F(Forall, TheNaiveProgramGivesTheRightAnswerOnEveryGpu) {
  EXPECT_EQ(program_of_the_design(), Numbers(all_gpus().size(), 10'002));
}

TEST_F(Forall, EachIndexOfAnyRangeRunsOnceAndNoOther) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  for (const place where : {gpu(), host}) {
    for (const std::int64_t count : {1, 255, 256, 257, 10'001}) {
      for (const std::int64_t first :
           {std::int64_t{0}, std::int64_t{-100}, -kMost - 1, kMost - count}) {
        Array out = array_on(where, count + 1, 42);
        on(where, [&] { store_indices(out.view(), first, first + count); });
        Numbers expected;
        for (std::int64_t i = 0; i < count; ++i) expected.push_back(first + i);
        expected.push_back(42);
        ASSERT_EQ(read_numbers(out), expected) << count << " from " << first;
      }
    }
  }
}

TEST_F(Forall, AnEmptyRangeRunsNothing) {
  for (const place where : {gpu(), host}) {
    on(where, [] {
      store_indices({}, 1, 0);
      store_indices({}, 5, 5);
      add_to_each({}, 1);
      forall(-3, Scale{{}, 1});
    });
  }
  EXPECT_EQ(probe.all_calls(), 0U);
}

TEST_F(Forall, AnyNamedFunctorRunsOnAGpu) {
  Array numbers = array_on(gpu(), 10, 2);
  on(gpu(), [&] { forall(10, Scale{numbers.view(), 3}); });
  EXPECT_EQ(read_numbers(numbers), Numbers(10, 6));
}

TEST_F(Forall, OnAHostAFunctionWillDo) {
  sum_of_indices = 0;
  forall(10, add_index);
  forall(10, std::function<void(std::int64_t)>{add_index});
  EXPECT_EQ(sum_of_indices, 90);
}

TEST_F(Forall, OnAHostAPlainLambdaWillDoAndMayNest) {
  Array a(1000, 1);
  std::atomic<std::int64_t> inner{0};
  forall(a.size(), [&](std::int64_t i) {
    a[i] += i;
    if (i % 100 == 0) forall(10, [&](std::int64_t j) { inner += j; });
  });
  EXPECT_EQ(a[999], 1000);
  EXPECT_EQ(inner, 450);
}

TEST_F(Forall, OnAHostAnExceptionReachesTheCaller) {
  const std::string message = "777";
  // Without a captured reference, hipcc would compile this for the GPU too.
  const auto throwing = [&](std::int64_t i) {
    if (i == 777) throw std::out_of_range{message};
  };
  EXPECT_THROW(forall(1000, throwing), std::out_of_range);
}

TEST_F(Forall, AReductionNeverTakesTheResultsOfTheOneBefore) {
  on(gpu(), [&] {
    for (const std::int64_t count : {1, 70'000, 300, 69'999, 5'000'000, 2}) {
      EXPECT_EQ(sum_below<std::int64_t>(count), count * (count - 1) / 2);
      EXPECT_EQ(sum_below<std::uint8_t>(count), count * (count - 1) / 2 % 256);
    }
    const Gate gate = new_gate();
    gate.hold(here());
    expect_to_wait_for(gate, [] { EXPECT_EQ(sum_below<std::int64_t>(100), 4950); });
  });
}

TEST_F(Forall, OnAHostItUsesAsManyThreadsAsTheSettingSays) {
  for (const int threads : {1, 3}) {
    restart([&](apse_config& config) { config.host_threads = threads; });
    std::mutex mutex;
    std::set<std::thread::id> seen;
    const auto count = [&] {
      const std::lock_guard lock{mutex};
      seen.insert(std::this_thread::get_id());
      return static_cast<int>(seen.size());
    };
    forall(1000, [&](std::int64_t /*index*/) {
      while (count() < threads) std::this_thread::yield();
    });
    EXPECT_EQ(std::ssize(seen), threads);
  }
}

}  // namespace
}  // namespace apse::test
