// Child tasks and their errors.
#include <atomic>
#include <latch>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/process/lifecycle.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Coforall = RuntimeTest;

std::vector<std::string> messages_of(const std::function<void()>& body) {
  std::vector<std::string> messages;
  try {
    body();
  } catch (const task_errors& all) {
    for (const std::exception_ptr& one : all.errors()) {
      try {
        std::rethrow_exception(one);
      } catch (const std::exception& thrown) {
        messages.emplace_back(thrown.what());
      }
    }
  }
  return messages;
}

TEST_F(Coforall, AllTasksRunAtOnceOnThreadsThatAreReused) {
  constexpr std::int64_t kTasks = 100;
  std::mutex mutex;
  std::set<pid_t> threads;
  for (int round = 0; round < 3; ++round) {
    std::latch everyone{kTasks};
    coforall(kTasks, [&](std::int64_t /*index*/) {
      everyone.arrive_and_wait();
      const std::lock_guard lock{mutex};
      threads.insert(gettid());
    });
  }
  EXPECT_EQ(std::ssize(threads), kTasks);
}

TEST_F(Coforall, EachItemOfAnyRangeGetsOneTask) {
  std::list<int> items{1, 2, 3};
  coforall(items, [](int& item) { item *= 10; });
  EXPECT_EQ(items, (std::list<int>{10, 20, 30}));
  coforall(std::vector<int>{}, [](int /*item*/) { FAIL(); });
  coforall(0, [](std::int64_t /*index*/) { FAIL(); });
}

TEST_F(Coforall, TasksStartWhereTheirParentIs) {
  on(gpu(1), [] { coforall(2, [](std::int64_t /*index*/) { EXPECT_EQ(here(), gpu(1)); }); });
  coforall(2, [](std::int64_t /*index*/) { EXPECT_EQ(here(), host); });
}

TEST_F(Coforall, TasksSeeTheirParentsOperationsWhichItDoesNotWaitFor) {
  array<std::int64_t> source = array_on(gpu(), 100, 0);
  const Gate gate = new_gate();
  gate.hold(gpu());
  source.fill(9);
  coforall(2, [](std::int64_t /*index*/) {});
  std::latch queued{3};
  coforall(3, [&](std::int64_t index) {
    on(gpu(static_cast<int>(index)), [&] {
      array<std::int64_t> copy = source;
      add_to_each(copy.view(), index);
      queued.arrive_and_wait();
      gate.open();
      EXPECT_EQ(read_numbers(copy), Numbers(100, 9 + index));
    });
  });
}

TEST_F(Coforall, TheJoinWaitsForTheTasksWork) {
  array<std::int64_t> numbers(4, 0);
  const view<std::int64_t> taken_earlier = numbers.view();
  const array<std::int64_t> device = array_on(gpu(), 4, 8);
  const Gate gate = new_gate();
  expect_to_wait_for(gate, [&] {
    coforall(1, [&](std::int64_t /*index*/) {
      gate.hold(gpu());
      numbers = device;
    });
  });
  EXPECT_EQ(taken_earlier[3], 8);
}

TEST_F(Coforall, StreamsAreReused) {
  for (int round = 0; round < 20; ++round) {
    coforall(4, [](std::int64_t /*index*/) { on(gpu(), do_nothing); });
  }
  EXPECT_LE(probe.count(Call::create_stream), 4U);
}

TEST_F(Coforall, NestedExceptionsArriveInOneFlatListAfterAllHaveEnded) {
  const std::vector<std::string> expected{"0.0", "0.1", "0.2", "1.0", "1.1", "1.2"};
  for (int repeat = 0; repeat < 1000; ++repeat) {
    const auto nested = [] {
      coforall(2, [](std::int64_t outer) {
        coforall(3, [&](std::int64_t inner) {
          throw std::runtime_error{std::to_string(outer) + "." + std::to_string(inner)};
        });
      });
    };
    ASSERT_EQ(messages_of(nested), expected);
  }
}

TEST_F(Coforall, NestedStatusesArriveInOneFlatListThroughTheCAbi) {
  const auto outer = [](void* /*arg*/, std::int64_t /*index*/) {
    const auto inner = [](void* /*arg*/, std::int64_t index) -> apse_status {
      if (index == 0) return apse_set_error(APSE_ERR_USER, "my own");
      return index == 1 ? apse_enter({0, 999}) : 42;
    };
    return apse_coforall(3, inner, nullptr);
  };
  EXPECT_TRUE(failed(apse_coforall(2, outer, nullptr), APSE_ERR_USER, {"6 error", "my own"}));
  ASSERT_EQ(apse_task_error_count(), 6);
  for (std::int64_t position = 0; position < 6; ++position) {
    apse_task_error one = APSE_TASK_ERROR_INIT;
    ASSERT_EQ(apse_get_task_error(position, &one), APSE_OK);
    const auto kind = static_cast<std::size_t>(position % 3);
    EXPECT_EQ(one.index, position / 3);
    EXPECT_EQ(one.status, (std::vector<apse_status>{APSE_ERR_USER, APSE_ERR_INVALID, 42}[kind]));
    const std::vector<std::string> words{"my own", "no sublocale 999", "returned 42"};
    EXPECT_NE(std::string{one.message}.find(words[kind]), std::string::npos) << one.message;
  }
  apse_task_error none = APSE_TASK_ERROR_INIT;
  EXPECT_EQ(apse_get_task_error(6, &none), APSE_ERR_INVALID);
  EXPECT_NE(apse_leave(), APSE_OK);
  EXPECT_EQ(apse_task_error_count(), 0);
}

TEST_F(Coforall, AFailureOfQueuedWorkIsAmongTheErrors) {
  probe.fail_next(Call::wait_stream);
  const auto unwaited = [] {
    coforall(1, [](std::int64_t /*index*/) { begin_on(gpu(), do_nothing); });
  };
  EXPECT_EQ(messages_of(unwaited), std::vector<std::string>{"a planted failure"});
}

TEST_F(Coforall, ATaskThatForgetsToLeaveIsAnErrorAndSpoilsNoOther) {
  const auto forgetful = [](void* /*arg*/, std::int64_t /*index*/) { return apse_enter(gpu()); };
  EXPECT_TRUE(failed(apse_coforall(1, forgetful, nullptr), APSE_ERR_STATE, {"ended inside"}));
  coforall(1, [](std::int64_t /*index*/) {
    EXPECT_EQ(here(), host);
    EXPECT_EQ(apse_leave(), APSE_ERR_STATE);
  });
}

TEST_F(Coforall, TooManyTasksAreRefusedBeforeAnyStarts) {
  const auto never = [](std::int64_t /*index*/) { FAIL(); };
  EXPECT_TRUE(
      throws([&] { coforall(APSE_MAX_TASKS + 1, never); }, APSE_ERR_LIMIT, {"8193", "8192"}));
  EXPECT_TRUE(throws([&] { coforall(-1, never); }, APSE_ERR_INVALID, {"negative"}));
}

TEST_F(Coforall, TheNaiveLoopMakesNoDriverAllocationOnceWarm) {
  const auto loop = [](int rounds) {
    std::latch all_hold_blocks{host.gpu_count()};
    coforall(all_gpus(), [&](place where) {
      for (int round = 0; round < rounds; ++round) {
        const array<std::int64_t> a(10'000, 3);
        on(where, [&] {
          const array<std::int64_t> a_d = a;  // NOLINT(performance-*): the copy is the point
          if (round == 0) all_hold_blocks.arrive_and_wait();
        });
      }
    });
  };
  loop(1);
  probe.reset_counts();
  loop(500);
  const std::uint64_t rounds = 500 * all_gpus().size();
  EXPECT_EQ(probe.count(Call::copy), rounds);
  EXPECT_EQ(probe.count(Call::wait_stream), rounds);
  EXPECT_EQ(probe.all_calls(), 2 * rounds);
}

class Deadlocks : public RuntimeTest {
 protected:
  void SetUp() override {
    restart({}, [](impl::TestBed& bed) {
      bed.adjust_settings = [](impl::Settings& settings) { settings.deadlock_timeout = kTimeout; };
    });
  }
  static constexpr std::chrono::milliseconds kTimeout{20};
};

TEST_F(Deadlocks, AWaitForTheSignalOfAFailedSiblingEndsWithItsError) {
  if (!library_has_kernels()) GTEST_SKIP() << "atomics on a GPU need the library's kernel";
  const auto signal = make_on<std::int32_t>(gpu(), 0);
  const std::vector<std::string> messages = messages_of([&] {
    coforall(2, [&](std::int64_t task) {
      if (task == 1) throw std::runtime_error{"cannot open input"};
      wait_until(signal, comparison::equal, 1);
    });
  });
  ASSERT_EQ(messages.size(), 2U);
  EXPECT_TRUE(messages[0].ends_with("one has failed: cannot open input")) << messages[0];
  EXPECT_EQ(messages[1], "cannot open input");
  check(apse_free(signal.ptr()));
}

TEST_F(Deadlocks, AWaitForTheSignalOfAFailedFutureEndsWithItsError) {
  const auto signal = make_on<std::int32_t>(host, 0);
  const auto wait = [&] { wait_until(signal, comparison::equal, 1); };
  auto failed = async(host, [] { throw std::runtime_error{"cannot open input"}; });
  EXPECT_TRUE(throws(wait, APSE_ERR_STATE, {"cannot open input"}));
  EXPECT_TRUE(throws([&] { async(host, wait).get(); }, APSE_ERR_STATE, {"cannot open input"}));
  EXPECT_THROW(failed.get(), std::runtime_error);
  check(apse_free(signal.ptr()));
}

TEST_F(Deadlocks, AFailureDoesNotEndAWaitThatQueuedWorkStillCan) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  if (!library_has_kernels()) GTEST_SKIP() << "atomics on a GPU need the library's kernel";
  const Gate gate = new_gate();
  const auto signal = make_on<std::int32_t>(gpu(), 0);
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(20 * kTimeout);
    gate.open();
  }};
  const std::vector<std::string> messages = messages_of([&] {
    coforall(2, [&](std::int64_t task) {
      if (task == 1) throw std::runtime_error{"cannot open input"};
      begin_on(gpu(), [&] {
        gate.hold_by_kernel();
        const std::int32_t one = 1;
        check(apse_atomic_update(APSE_ATOMIC_SET, APSE_TYPE_INT32, signal.ptr(), &one));
      });
      wait_until(signal, comparison::equal, 1);
    });
  });
  EXPECT_EQ(messages, std::vector<std::string>{"cannot open input"});
  check(apse_free(signal.ptr()));
}

TEST_F(Deadlocks, AFailureDoesNotEndAWaitThatAnotherTaskStillCan) {
  const auto signal = make_on<std::int32_t>(host, 0);
  const std::vector<std::string> messages = messages_of([&] {
    coforall(3, [&](std::int64_t task) {
      if (task == 0) wait_until(signal, comparison::equal, 1);
      if (task == 1) throw std::runtime_error{"cannot open input"};
      if (task != 2) return;
      std::this_thread::sleep_for(10 * kTimeout);
      const std::int32_t one = 1;
      check(apse_atomic_update(APSE_ATOMIC_SET, APSE_TYPE_INT32, signal.ptr(), &one));
    });
  });
  EXPECT_EQ(messages, std::vector<std::string>{"cannot open input"});
  check(apse_free(signal.ptr()));
}

}  // namespace
}  // namespace apse::test
