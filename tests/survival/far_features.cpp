#include "tests/survival/features.hpp"

namespace apse::test {
namespace {

constexpr place kFarGpu{1, 0};
constexpr place kFarHost{1, APSE_HOST};

void use_far_memory() {
  const auto block = detail::buffer::around(allocate(kFarGpu, 800), /*is_owned=*/true);
  const std::int64_t seven = 7;
  check(apse_fill(block.ptr(), &seven, 8, 100));
  Values near = array_on(gpu(), 100, 0);
  transpose(near.ptr(), block.ptr(), 10);
  on(gpu(), [&] { add_to_each(near.view(), 1); });
  check(apse_copy(block.ptr(), near.ptr(), 800));
  trim(kFarGpu);
  const Values beside = values_on(kFarHost, Numbers(100, 0));
  check(apse_copy(beside.ptr(), block.ptr(), 800));
  EXPECT_HOLDS(beside, Numbers(100, 8));
  check(apse_copy(block.ptr(), near.ptr(), 800));
}

void send_in_chunks() {
  static const Numbers numbers = counting(40'000);
  const Values far = values_on(kFarGpu, numbers);
  Numbers arrived(numbers.size());
  on(host, [&] { check(apse_get_async(arrived.data(), far.ptr(), 320'000, nullptr)); });
  EXPECT_TRUE(arrived == numbers);
}

void run_far_code() {
  Values far = values_on(kFarGpu, counting(10));
  on(host, [&] {
    begin_on(
        kFarGpu, [](Values& own) { add_to_each(own.view(), 1); }, far);
  });
  // An argument this long travels apart from its request.
  const auto there_and_back = [](const Values& own, const Numbers& numbers) {
    return on(gpu(), [] { return read_numbers(Values(1, 5))[0]; }) + reduce(op::sum, own) +
           numbers.back();
  };
  EXPECT_EQ(on(kFarGpu, there_and_back, far, counting(5000)), 5 + 55 + 4999);
}

void take_part_in_collectives() {
  const std::int64_t rank = here().locale();
  Values own = array_on(own_gpu(), 4, rank + 1);
  Values all = array_on(own_gpu(), 8, 0);
  all_gather(all, own);
  all_reduce(op::sum, own, own);
  EXPECT_HOLDS(own, Numbers(4, 3));
  on(own_gpu(), [&] { add_to_each(all.view(), rank); });
  broadcast(all, 1);
  barrier();
  EXPECT_HOLDS(all, (Numbers{2, 2, 2, 2, 3, 3, 3, 3}));
}

}  // namespace

std::vector<Feature> far_features() {
  return {{"FarMemory", use_far_memory, Cast::global_view},
          {"FarStaging", send_in_chunks, Cast::global_view},
          {"FarCode", run_far_code, Cast::global_view},
          {"Collectives", take_part_in_collectives, Cast::spmd}};
}

}  // namespace apse::test
