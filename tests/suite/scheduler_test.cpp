// Tasks as handles, moved about by someone else's scheduler.
#include <ucontext.h>

#include <array>
#include <string>
#include <thread>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Handles = RuntimeTest;
using Hook = std::function<void()>;

apse_task* new_task(Hook* hook = nullptr) {
  apse_task_options options = APSE_TASK_OPTIONS_INIT;
  options.yield = [](void* context) { (*static_cast<Hook*>(context))(); };
  options.context = hook;
  apse_task* task = nullptr;
  check(apse_task_create(hook != nullptr ? &options : nullptr, &task));
  return task;
}

TEST_F(Handles, TwoOnOneThreadKeepTheirOwnPlacesAndStreams) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  array<std::int64_t> slow = array_on(gpu(0), 1, 0);
  array<std::int64_t> quick = array_on(gpu(1), 1, 0);
  apse_task* const first = new_task();
  apse_task* const second = new_task();
  const Gate gate = new_gate();
  ASSERT_OK(apse_task_attach(first));
  ASSERT_OK(apse_enter(gpu(0)));
  gate.hold(here());
  for (std::int64_t round = 1; round <= 3; ++round) {
    ASSERT_OK(apse_task_attach(first));
    EXPECT_EQ(here(), gpu(0));
    add_to_each(slow.view(), 1);
    ASSERT_OK(apse_task_attach(second));
    EXPECT_EQ(here(), host);
    on(gpu(1), [&] { add_to_each(quick.view(), 10); });
    EXPECT_EQ(read_numbers(quick), Numbers{10 * round});
  }
  expect_to_wait_for(gate, [&] { EXPECT_OK(apse_task_destroy(first)); });
  EXPECT_EQ(apse_task_attached(), second);
  EXPECT_OK(apse_task_destroy(second));
  EXPECT_EQ(apse_task_attached(), nullptr);
  EXPECT_EQ(read_numbers(slow), Numbers{3});
}

TEST_F(Handles, OneFollowsItsCreatorAndMovesFromThreadToThread) {
  array<std::int64_t> numbers = array_on(gpu(), 1, 0);
  const Gate gate = new_gate();
  gate.hold(gpu());
  numbers.fill(1);
  apse_task* const task = new_task();
  // A thread that ends lets go of its handle.
  as_another_task([&] {
    ASSERT_OK(apse_task_attach(task));
    ASSERT_OK(apse_enter(gpu()));
    add_to_each(numbers.view(), 10);
  });
  ASSERT_OK(apse_task_attach(task));
  as_another_task([&] {
    EXPECT_TRUE(failed(apse_task_attach(task), APSE_ERR_STATE, {"another thread"}));
    EXPECT_TRUE(failed(apse_task_destroy(task), APSE_ERR_STATE, {"another thread"}));
  });
  expect_to_wait_for(gate, [] { EXPECT_OK(apse_leave()); });
  EXPECT_EQ(read_numbers(numbers), Numbers{11});
  EXPECT_OK(apse_task_destroy(task));
}

TEST_F(Handles, EveryKindOfWaitYieldsInsteadOfBlocking) {
  array<std::int64_t> on_host{1};
  array<std::int64_t> on_gpu = array_on(gpu(), 1, 2);
  Hook hook;
  apse_task* const task = new_task(&hook);
  const std::vector<Hook> waits{
      fence,
      [] { event::record().wait(); },
      [&] { read_numbers(on_gpu); },
      [&] { static_cast<void>((on_host = on_gpu)[0]); },
      [] { on(gpu(), [] {}); },
      [] { coforall(1, [](std::int64_t /*index*/) { on(gpu(), do_nothing); }); },
      [&] { check(apse_task_destroy(task)); }};
  ASSERT_OK(apse_task_attach(task));
  for (const Hook& wait : waits) {
    const Gate gate = new_gate();
    hook = [&] {
      EXPECT_EQ(apse_task_attached(), nullptr);
      gate.open();
      std::this_thread::yield();
    };
    gate.hold(gpu());
    wait();
    EXPECT_TRUE(gate.is_open());
  }
  EXPECT_EQ(probe.count(Call::wait_event), 0U);
}

TEST_F(Handles, ATaskThatHasOnlyYieldedCannotBeUsedOrEnded) {
  const Gate gate = new_gate();
  apse_task* task = nullptr;
  Hook hook = [&] {
    EXPECT_EQ(here(), host);
    ASSERT_OK(apse_task_attach(task));
    EXPECT_TRUE(failed(apse_fence(), APSE_ERR_STATE, {"only yielded"}));
    EXPECT_TRUE(failed(apse_task_destroy(task), APSE_ERR_STATE, {"only yielded"}));
    apse_task_detach();
    EXPECT_TRUE(failed(apse_finalize(), APSE_ERR_STATE, {"only yielded"}));
    gate.open();
  };
  task = new_task(&hook);
  ASSERT_OK(apse_task_attach(task));
  on(gpu(), [&] { gate.hold(here()); });
  EXPECT_TRUE(gate.is_open());
  restart();
  EXPECT_TRUE(failed(apse_task_attach(task), APSE_ERR_STATE, {"apse_finalize"}));
  EXPECT_OK(apse_task_destroy(task));
}

/// A task on a stack of its own, as a language's scheduler would have it.
class Fiber {
 public:
  explicit Fiber(Hook body) : body_{std::move(body)} {
    getcontext(&own_);
    own_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
    own_.uc_link = &scheduler_;
    makecontext(&own_, run, 0);
  }

  /// Runs it until it waits or ends, and returns whether it has ended.
  bool step() {
    running_ = this;
    if (!has_ended_) swapcontext(&scheduler_, &own_);
    return has_ended_;
  }

 private:
  static void run() {
    Fiber& self = *running_;
    Hook yield = [&self] { swapcontext(&self.own_, &self.scheduler_); };
    apse_task* const task = new_task(&yield);
    EXPECT_OK(apse_task_attach(task));
    self.body_();
    EXPECT_OK(apse_task_destroy(task));
    self.has_ended_ = true;
  }

  static inline Fiber* running_ = nullptr;
  Hook body_;
  Bytes stack_ = Bytes(MiB);
  ucontext_t own_{};
  ucontext_t scheduler_{};
  bool has_ended_ = false;
};

TEST_F(Handles, FibersInterleaveOnOneThreadAndMayResumeOnAnother) {
  if (is_slow_run()) GTEST_SKIP() << "sanitizers do not follow a change of stacks";
  const Gate gate = new_gate();
  std::string finished;
  const auto count_to = [&](std::int64_t total, bool is_held) {
    on(gpu(), [&] {
      array<std::int64_t> count(1, 0);
      if (is_held) gate.hold(here());
      for (std::int64_t i = 0; i < total; ++i) on(gpu(), [&] { add_to_each(count.view(), 1); });
      finished += std::to_string(read_numbers(count)[0]);
    });
  };
  Fiber slow{[&] { count_to(3, true); }};
  Fiber quick{[&] { count_to(5, false); }};
  while (!slow.step() && !quick.step()) std::this_thread::yield();
  gate.open();
  as_another_task([&] {
    while (!slow.step()) std::this_thread::yield();
  });
  EXPECT_EQ(finished, "53");
}

}  // namespace
}  // namespace apse::test
