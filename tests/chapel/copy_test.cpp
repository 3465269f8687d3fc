#include <random>
#include <utility>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using Copy = ChapelTest;

TEST_F(Copy, MemsetIsNotCounted) {
  const GpuArray a{Ints(3)};
  EXPECT_EQ(chpl_gpu_memset(a.data() + 1, 0xff, sizeof(Int)), a.data() + 1);
  EXPECT_EQ(counts(), (Counts{0, 1, 0, 0}));
  EXPECT_EQ(a.to_host(), (Ints{0, -1, 0}));
}

TEST_F(Copy, BetweenHostPointersIsAMemmoveWhateverTheSublocales) {
  Ints values{1, 2, 3};
  const Owned<Int> object = new_object<Int>();
  chpl_gpu_memcpy(kHost, &values[1], -2, values.data(), 2 * sizeof(Int), 0, kLine, kFile);
  chpl_gpu_memcpy(0, object.get(), 1, &values[2], sizeof(Int), 0, kLine, kFile);
  EXPECT_EQ(values, (Ints{1, 1, 2}));
  EXPECT_EQ(*object, 2);
  EXPECT_EQ(counts(), Counts{});
}

TEST_F(Copy, BetweenGpusNamesBoth) {
  const GpuArray<> to{10};
  chpl_task_setSubloc(1);
  const GpuArray from{counting_from(0, 10)};
  EXPECT_EQ(verbose_lines([&] { to.assign(from); }),
            "0 (gpu 1): test.chpl:12: copy from device (1) to device (0), 80 bytes, commid 7\n");
  EXPECT_EQ(to.to_host(), counting_from(0, 10));
  EXPECT_EQ(counts(), (Counts{0, 1, 1, 1}));
}

TEST_F(Copy, PutsAndGetsCountEachEndOnAGpu) {
  Ints host = counting_from(0, 10);
  Ints back(10);
  const GpuArray<> a{10};
  chpl_task_setSubloc(1);
  const GpuArray<> b{10};
  chpl_gpu_comm_put(0, 0, a.data(), kHost, host.data(), 80, 0, kLine, kFile);
  EXPECT_EQ(counts(), (Counts{0, 1, 0, 0}));
  chpl_gpu_comm_get(1, b.data(), 0, 0, a.data(), 80, 0, kLine, kFile);
  EXPECT_EQ(counts(), (Counts{0, 2, 1, 0}));
  chpl_gpu_comm_get(kHost, back.data(), 0, 1, b.data(), 80, 0, kLine, kFile);
  EXPECT_EQ(counts(), (Counts{0, 2, 2, 0}));
  EXPECT_EQ(back, host);
}

TEST_F(Copy, TheDefaultsForTheCommunicationLayerMoveData) {
  const GpuArray<> a{1};
  Ints chain{9, 0, 0, 0};
  chpl_gen_comm_put(chain.data(), 0, &chain[1], sizeof(Int), 0, kLine, kFile);
  chpl_gen_comm_get(&chain[2], 0, &chain[1], sizeof(Int), 0, kLine, kFile);
  chpl_gpu_comm_on_get(kHost, &chain[2], 0, 0, a.data(), sizeof(Int));
  chpl_gpu_comm_on_put(kHost, &chain[3], 0, 0, a.data(), sizeof(Int));
  EXPECT_EQ(chain, Ints(4, 9));
}

TEST_F(Copy, AsyncOnesAreDoneAtTheirWaitAndNotCounted) {
  Ints host = counting_from(0, 100'000);
  Ints back(host.size());
  const GpuArray<> a{host.size()};
  chpl_gpu_comm_wait(chpl_gpu_comm_async(a.data(), host.data(), a.bytes()));
  chpl_gpu_comm_wait(chpl_gpu_comm_async(back.data(), a.data(), a.bytes()));
  EXPECT_EQ(back, host);
  EXPECT_EQ(counts(), Counts{});
}

TEST_F(Copy, StridedOnesPrintALineForEachRun) {
  Ints host(6);
  const GpuArray<> a{6};
  std::array<std::size_t, 2> count{2, 2};
  std::size_t stride = 3;
  const std::string line =
      "0 (gpu 0): test.chpl:12: copy from host to device, 16 bytes, commid 7\n";
  EXPECT_EQ(verbose_lines([&] {
              chpl_gpu_comm_put_strd(kHost, a.data(), &stride, 0, 0, host.data(), &stride,
                                     count.data(), 1, sizeof(Int), kCommId, kLine, kFile);
            }),
            line + line);
}

/// One end of a strided transfer, with gaps between its runs.
struct Layout {
  Layout(const std::vector<std::size_t>& counts, std::mt19937& random) : extent{counts[0]} {
    for (std::size_t level = 1; level < counts.size(); ++level) {
      strides.push_back(extent + random() % 2);
      extent = strides.back() * counts[level];
    }
  }

  [[nodiscard]] std::size_t offset_of(std::size_t element,
                                      const std::vector<std::size_t>& counts) const {
    std::size_t offset = element % counts[0];
    for (std::size_t level = 1; level < counts.size(); ++level) {
      element /= counts[level - 1];
      offset += element % counts[level] * strides[level - 1];
    }
    return offset;
  }

  std::vector<std::size_t> strides;
  std::size_t extent;
};

TEST_F(Copy, StridedOnesOfAnyDepthMatchAPlainLoop) {
  std::mt19937 random{1};
  for (int levels = 0; levels <= 10; ++levels) {
    std::vector<std::size_t> count;
    std::size_t elements = 1;
    for (int level = 0; level <= levels; ++level) {
      elements *= count.emplace_back(level < 3 ? 1 + random() % 3 : 2);
    }
    Layout to{count, random};
    Layout from{count, random};
    const Ints source = counting_from(1, static_cast<int>(from.extent));
    Ints expected(to.extent);
    for (std::size_t i = 0; i < elements; ++i) {
      expected[to.offset_of(i, count)] = source[from.offset_of(i, count)];
    }

    chpl_task_setSubloc(0);
    const GpuArray src{source};
    chpl_task_setSubloc(1);
    const GpuArray dst{Ints(to.extent)};
    chpl_gpu_resetDiagnosticsHere();
    chpl_gpu_comm_get_strd(1, dst.data(), to.strides.data(), 0, 0, src.data(), from.strides.data(),
                           count.data(), levels, sizeof(Int), 0, kLine, kFile);
    const std::size_t runs = elements / count[0];
    EXPECT_EQ(counts(), (Counts{0, runs, runs, 0}));
    EXPECT_EQ(dst.to_host(), expected) << levels << " levels";
  }
}

TEST_F(Copy, IsNotCountedWhileTheCountersAreStoppedAndRedundantSwitchesWarn) {
  chpl_gpu_startDiagnosticsHere(false, kLine, kFile);
  chpl_gpu_stopDiagnosticsHere(kLine, kFile);
  const GpuArray a{Ints(1)};
  EXPECT_EQ(counts(), Counts{});
  chpl_gpu_stopVerboseHere(kLine, kFile);
  chpl_gpu_startDiagnosticsHere(false, kLine, kFile);
  EXPECT_EQ(std::exchange(hooks.warnings, {}),
            (std::vector<std::string>{"test.chpl:12: GPU diagnostics was already started",
                                      "test.chpl:12: verbose GPU was never started"}));
}

}  // namespace
}  // namespace apse::test
