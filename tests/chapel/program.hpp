// What Chapel's compiler and modules make of arrays and loops, for writing tests as programs.
#pragma once

#include <apse/chapel.h>

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/chapel/rest_of_runtime.hpp"

namespace apse::test {

using Int = std::int64_t;
using Ints = std::vector<Int>;
/// Launches, copies to the device, to the host, and between devices.
using Counts = std::array<std::uint64_t, 4>;

inline constexpr int kLine = 12;
inline constexpr int kFile = 1;
inline constexpr int kCommId = 7;
inline constexpr int kBlock = 512;
inline constexpr c_sublocid_t kHost = c_sublocid_none;

/// Each test starts on GPU 0 with the counters running, and must free all that it allocates.
class ChapelTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
  static void restart(Image image = Image::loops);
};

Counts counts();
/// The lines that `body` prints in verbose mode.
std::string verbose_lines(const std::function<void()>& body);
/// Whether `body` ends in chpl_error(), with a message that has `words`.
::testing::AssertionResult is_fatal(const std::function<void()>& body, std::string_view words);
/// Runs `body(i)` for each i below `count` as a task of its own, all at once.
void coforall(int count, const std::function<void(int)>& body);

struct FreeOnGpu {
  void operator()(void* memory) const { chpl_gpu_mem_free(memory, kLine, kFile); }
};
template <class T>
using Owned = std::unique_ptr<T, FreeOnGpu>;

/// Zeroed, and page-locked.
template <class T>
Owned<T> new_object() {
  return Owned<T>{static_cast<T*>(chpl_gpu_mem_calloc(1, sizeof(T), 0, kLine, kFile))};
}

using Cfg = std::unique_ptr<void, decltype(&chpl_gpu_deinit_kernel_cfg)>;

inline Cfg new_cfg(const char* kernel, Int threads, int block, int arguments, int pids = 0,
                   int reductions = 0, int references = 0) {
  return {chpl_gpu_init_kernel_cfg(kernel, threads, block, arguments, pids, reductions, references,
                                   kLine, kFile),
          chpl_gpu_deinit_kernel_cfg};
}

template <class... Values>
void pass(const Cfg& cfg, Values&... values) {
  (chpl_gpu_arg_pass(cfg.get(), &values), ...);
}

/// With every argument by value.
template <class... Values>
void launch(const char* kernel, Int threads, int block, Values... values) {
  const Cfg cfg = new_cfg(kernel, threads, block, sizeof...(values));
  pass(cfg, values...);
  chpl_gpu_launch_kernel(cfg.get());
}

/// On the GPU that the task is on when it is made.
template <class T = Int>
struct GpuArray {
  explicit GpuArray(std::size_t count)
      : size{count}, memory{static_cast<T*>(chpl_gpu_mem_array_alloc(bytes(), 0, kLine, kFile))} {}
  explicit GpuArray(const std::vector<T>& values) : GpuArray{values.size()} {
    chpl_gpu_memcpy(gpu, data(), kHost, values.data(), bytes(), kCommId, kLine, kFile);
  }

  [[nodiscard]] T* data() const { return memory.get(); }
  [[nodiscard]] std::size_t bytes() const { return size * sizeof(T); }

  void assign(const GpuArray& from) const {
    chpl_gpu_memcpy(gpu, data(), from.gpu, from.data(), bytes(), kCommId, kLine, kFile);
  }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size);
    chpl_gpu_memcpy(kHost, values.data(), gpu, data(), bytes(), kCommId, kLine, kFile);
    return values;
  }

  /// Launches `kernel(last index, data, values...)`.
  template <class... Values>
  void forall(const char* kernel, Values... values) const {
    const auto threads = static_cast<Int>(size);
    launch(kernel, threads, kBlock, threads - 1, data(), values...);
  }

  c_sublocid_t gpu = chpl_task_getRequestedSubloc();
  std::size_t size = 0;
  Owned<T> memory;
};

/// `first`, `first` + 1, ...
template <class T = Int>
std::vector<T> counting_from(int first, int count) {
  std::vector<T> values;
  for (int i = first; i < first + count; ++i) values.push_back(static_cast<T>(i));
  return values;
}

}  // namespace apse::test
