// The CPU back end keeps a GPU's rules, which is what makes the suite on it worth running.
#include "gpu/cpu/cpu_backend.hpp"

#include <array>
#include <latch>

#include "base/failure.hpp"
#include "runtime/process/runtime.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using impl::Address;
using impl::Failure;
using impl::Range;
using impl::gpu::Direction;
using impl::gpu::Space;

class CpuBackend : public RuntimeTest {
 protected:
  void SetUp() override {
    restart([](apse_config& config) { config.host_threads = 2; },
            [](impl::TestBed& bed) {
              bed.cpu_machine = impl::gpu::plain_cpu_machine(2, 2);
              bed.cpu_machine->peers = [](int /*from*/, int /*to*/) { return false; };
            });
  }
};

TEST_F(CpuBackend, MemoryOrAnEventOnTheWrongDeviceIsAnError) {
  impl::gpu::Backend& cpu = probe.inner();
  const Address first = allocate(gpu(0), 64).addr;
  const Address second = allocate(gpu(1), 64).addr;
  const Address pinned = allocate(host, 64).addr;
  const std::array<char, 8> pageable{};
  const impl::gpu::Stream stream = cpu.create_stream(0, "test");
  const impl::gpu::Event event = cpu.create_event(1);

  cpu.copy(stream, first, pinned, 8, Direction::to_device);
  EXPECT_THROW(cpu.copy(stream, second, pinned, 8, Direction::to_device), Failure);
  EXPECT_THROW(cpu.copy(stream, first, second, 8, Direction::on_device), Failure);
  EXPECT_THROW(cpu.copy(stream, first, pinned, 8, Direction::to_host), Failure);
  EXPECT_THROW(cpu.copy(stream, first, ordinary(&pageable).addr, 8, Direction::to_device), Failure);
  EXPECT_THROW(cpu.copy(stream, first + 4, first, 8, Direction::on_device), Failure);
  EXPECT_THROW(cpu.copy(stream, first, pinned, 3 * MiB, Direction::to_device), Failure);
  EXPECT_THROW(cpu.fill(stream, Range::of(second, 8), 0, 4), Failure);
  EXPECT_THROW(cpu.record(event, stream), Failure);
  EXPECT_THROW(cpu.unmap({Space::Kind::device, 0}, Range::of(first, MiB)), Failure);

  cpu.destroy_event(event);
  cpu.destroy_stream(stream);
}

TEST_F(CpuBackend, CopiesBetweenCardsThatAreNoPeersAreStaged) {
  ASSERT_EQ(apse_peer_access(gpu(0), gpu(1)), 0);
  const Bytes data = pattern(20 * MiB + 5);
  const apse_ptr from = allocate(gpu(0), data.size());
  const apse_ptr to = allocate(gpu(1), data.size());
  ASSERT_OK(apse_put(from, data.data(), data.size()));
  ASSERT_OK(apse_copy(to, from, data.size()));
  EXPECT_TRUE(read_bytes(to, data.size()) == data);
}

TEST_F(CpuBackend, AKernelUsesAllWorkersHoweverManyStreamsAreHeld) {
  const Gate gate = new_gate();
  for (int i = 0; i < 4; ++i) begin_on(gpu(), [&] { gate.hold(gpu()); });
  std::latch both{2};
  on(gpu(), [&] { forall(2, [&](std::int64_t /*index*/) { both.arrive_and_wait(); }); });
  EXPECT_TRUE(both.try_wait());
}

TEST(CpuFault, ReachesEveryWaiterAndTheRuntimeStillEnds) {
  ASSERT_OK(apse_init(nullptr));
  const event faulty = begin_on(
      gpu(), [] { forall(100, [](std::int64_t /*index*/) { throw std::runtime_error{"boom"}; }); });
  as_another_task([&] { EXPECT_TRUE(throws([&] { faulty.wait(); }, APSE_ERR_BACKEND, {"boom"})); });
  EXPECT_TRUE(throws(fence, APSE_ERR_BACKEND, {"apse_fence", "boom"}));
  EXPECT_TRUE(failed(apse_finalize(), APSE_ERR_BACKEND, {"boom"}));
  run([] { on(gpu(), do_nothing); });
}

}  // namespace
}  // namespace apse::test
