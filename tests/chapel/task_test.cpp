// Which calls wait, and for whose work.
#include <atomic>
#include <chrono>
#include <thread>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

/// A kernel that ends when the host lets it.
class HeldKernel {
 public:
  void launch_it() const { launch("pass_gate", 1, 1, opened_.get(), passed_.get()); }
  void release() const { std::atomic_ref{* opened_} = 1; }
  /// Never true if the kernel gave up waiting.
  [[nodiscard]] bool has_ended() const { return std::atomic_ref{*passed_} != 0; }

  /// Whether the kernel has ended when `call` returns, given ample time to return too early.
  [[nodiscard]] bool is_awaited_by(const std::function<void()>& call) const {
    const std::jthread releaser{[this] {
      std::this_thread::sleep_for(std::chrono::milliseconds{20});
      release();
    }};
    call();
    return has_ended();
  }

 private:
  Owned<int> opened_ = new_object<int>();
  Owned<int> passed_ = new_object<int>();
};

class Task : public ChapelTest {
 protected:
  void SetUp() override {
    ChapelTest::SetUp();
    restart(Image::gate);
  }

  static bool waits_for_earlier_work(bool eagerly, const std::function<void()>& call) {
    const HeldKernel kernel;
    chpl_gpu_sync_with_host = false;
    kernel.launch_it();
    chpl_gpu_sync_with_host = eagerly;
    const bool has_waited = kernel.is_awaited_by(call);
    chpl_gpu_task_end();
    return has_waited;
  }
};

TEST_F(Task, ALaunchWaitsByDefaultAndWithoutAStreamPerTask) {
  for (const bool by_default : {true, false}) {
    chpl_gpu_sync_with_host = chpl_gpu_use_stream_per_task = by_default;
    const HeldKernel kernel;
    EXPECT_TRUE(kernel.is_awaited_by([&] { kernel.launch_it(); }));
  }
}

TEST_F(Task, EagerCallsWaitOnlyWhenSyncingWithTheHost) {
  const Ints host{3, 1, 2};
  const GpuArray<> a{3};
  const GpuArray<> b{3};
  const std::array<std::function<void()>, 4> calls{
      [&] { chpl_gpu_memset(a.data(), 0, a.bytes()); },
      [&] { chpl_gpu_copy_host_to_device(0, a.data(), host.data(), a.bytes(), 0, kLine, kFile); },
      [&] { b.assign(a); }, [&] { chpl_gpu_sort_keys_int64_t(b.data(), a.data(), 3); }};
  for (const auto& call : calls) EXPECT_TRUE(waits_for_earlier_work(true, call));

  chpl_gpu_sync_with_host = false;
  const HeldKernel kernel;
  kernel.launch_it();
  for (const auto& call : calls) call();
  chpl_task_setSubloc(kHost);
  chpl_gpu_task_fence();
  kernel.release();
  EXPECT_EQ(a.to_host(), (Ints{1, 2, 3}));
  EXPECT_TRUE(kernel.has_ended());
}

TEST_F(Task, OtherCallsAlwaysWait) {
  Int host = 0;
  const GpuArray a{Ints{1}};
  chpl_task_setSubloc(1);
  const GpuArray<> elsewhere{1};
  chpl_task_setSubloc(0);
  const std::array<std::function<void()>, 5> calls{
      chpl_gpu_task_fence, chpl_gpu_task_end, [&] { static_cast<void>(a.to_host()); },
      [&] { elsewhere.assign(a); },
      [&] { chpl_gpu_comm_put(0, 0, a.data(), kHost, &host, sizeof host, 0, kLine, kFile); }};
  for (const auto& call : calls) EXPECT_TRUE(waits_for_earlier_work(false, call));
}

TEST_F(Task, AnUploadThatDoesNotWaitIsDoneWithEvenAPageLockedSource) {
  using Source = std::array<Int, 20'000>;
  const Owned<Source> source = new_object<Source>();
  const GpuArray<> a{source->size()};
  EXPECT_TRUE(waits_for_earlier_work(false, [&] {
    chpl_gpu_copy_host_to_device(0, a.data(), source.get(), a.bytes(), 0, kLine, kFile);
    source->fill(1);
    chpl_gpu_task_fence();
  }));
  EXPECT_EQ(a.to_host(), Ints(a.size, 0));
}

TEST_F(Task, TwoShareAThreadAndAWaitYields) {
  chpl_gpu_sync_with_host = false;
  const HeldKernel kernel;
  int first = 0;
  int second = 0;
  running_task = &first;
  kernel.launch_it();

  Ints result;
  hooks.yield = [&] {
    if (running_task != &first || !result.empty()) return;
    running_task = &second;
    result = GpuArray{Ints{4, 5}}.to_host();
    chpl_gpu_task_end();
    running_task = &first;
    kernel.release();
  };
  chpl_gpu_task_fence();
  EXPECT_TRUE(kernel.has_ended());
  EXPECT_EQ(result, (Ints{4, 5}));
  chpl_gpu_task_end();
  running_task = nullptr;
}

TEST_F(Task, TakesItsWorkToAnotherThread) {
  int task = 0;
  const HeldKernel kernel;
  chpl_gpu_sync_with_host = false;
  running_task = &task;
  kernel.launch_it();
  running_task = nullptr;
  EXPECT_TRUE(kernel.is_awaited_by([&] { coforall(1, [&](int) { running_task = &task; }); }));
}

TEST_F(Task, YieldsAfterALaunch) {
  int yields = 0;
  hooks.yield = [&] { ++yields; };
  const HeldKernel kernel;
  kernel.release();
  kernel.launch_it();
  EXPECT_EQ(yields, 1);
}

}  // namespace
}  // namespace apse::test
