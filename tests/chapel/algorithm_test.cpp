#include <algorithm>
#include <random>
#include <type_traits>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using Algorithm = ChapelTest;

template <class T>
void expect_sorting(void (*sort)(T*, T*, int)) {
  using Key = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
  constexpr int kCount = 1000;
  std::mt19937 random{2};
  std::vector<Key> keys(kCount);
  // Half are negative or have the top bit set, which tells signed types from unsigned ones.
  for (Key& key : keys) key = static_cast<T>(static_cast<int>(random() % 200) - 100);
  const GpuArray in{keys};
  const GpuArray<Key> out{kCount};
  sort(reinterpret_cast<T*>(in.data()), reinterpret_cast<T*>(out.data()), kCount);
  EXPECT_EQ(in.to_host(), keys);
  std::sort(keys.begin(), keys.end());
  EXPECT_EQ(out.to_host(), keys);
}

TEST_F(Algorithm, SortsEveryTypeOutOfPlace) {
#define EXPECT_SORTING(T, unused) expect_sorting(chpl_gpu_sort_keys_##T);
  APSE_CHAPEL_TYPES(EXPECT_SORTING)
  expect_sorting(chpl_gpu_sort_keys_float);
  expect_sorting(chpl_gpu_sort_keys_double);
}

TEST_F(Algorithm, FindsTheFirstOfTiesOnAnotherGpu) {
  const GpuArray a{Ints{4, -1, 9, -1, 9}};
  chpl_task_setSubloc(1);
  Int value = 0;
  int index = 0;
  chpl_gpu_minloc_reduce_int64_t(a.data(), 5, &value, &index);
  EXPECT_EQ(std::pair(value, index), std::pair(Int{-1}, 1));
  chpl_gpu_maxloc_reduce_int64_t(a.data(), 5, &value, &index);
  EXPECT_EQ(std::pair(value, index), std::pair(Int{9}, 2));
}

TEST_F(Algorithm, ReducesNothingToTheIdentity) {
  std::int8_t value = 1;
  int index = 0;
  chpl_gpu_sum_reduce_int8_t(nullptr, 0, &value, nullptr);
  EXPECT_EQ(value, 0);
  chpl_gpu_minloc_reduce_int8_t(nullptr, 0, &value, &index);
  EXPECT_EQ(value, 127);
  EXPECT_EQ(index, -1);
}

}  // namespace
}  // namespace apse::test
