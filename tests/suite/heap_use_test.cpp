// The hot paths leave the C++ heap alone.
#include <cstdlib>
#include <new>

#include "tests/support/kernels.hpp"
#include "tests/support/runtime_test.hpp"

// A sanitizer has its own operator new, which is worth more than this test.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {
thread_local std::uint64_t heap_allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++heap_allocations;
  void* const memory = std::malloc(bytes);
  return memory != nullptr ? memory : throw std::bad_alloc{};
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace apse::test {
namespace {

using HeapUse = RuntimeTest;

std::uint64_t allocations_once_warm(void (*round)()) {
  const std::uint64_t cold = heap_allocations;
  round();
  const std::uint64_t warm = heap_allocations;
  EXPECT_GT(warm, cold) << "the counter is not counting";
  for (int i = 0; i < 100; ++i) round();
  return heap_allocations - warm;
}

TEST_F(HeapUse, NoneForArraysAndOn) {
  const auto round = [] {
    const array<std::int64_t> a(10'000, 3);
    on(gpu(), [] { const array<std::int64_t> a_d(10'000, uninitialized); });
  };
  EXPECT_EQ(allocations_once_warm(round), 0U);
}

TEST_F(HeapUse, NoneForACopyOrALaunch) {
  if (runs_on_cpu()) GTEST_SKIP() << "the CPU back end queues its work on the heap";
  const auto round = [] {
    const array<std::int64_t> a(10'000, 3);
    on(gpu(), [&] {
      do_nothing();
      const array<std::int64_t> a_d = a;  // NOLINT(performance-*): the copy is the point
    });
  };
  EXPECT_EQ(allocations_once_warm(round), 0U);
}

}  // namespace
}  // namespace apse::test

#endif
