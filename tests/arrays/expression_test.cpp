// Whole-array expressions. Every locale runs every test.
#include <apse/dist.hpp>

#include <chrono>
#include <cmath>
#include <thread>

#include "tests/arrays/contents.hpp"
#include "tests/arrays/dist_places.hpp"

namespace apse::test::lazy {

using Expressions = RuntimeTest;
using Index = std::int64_t;
using Reals = std::vector<double>;

TEST_F(Expressions, LocalArraysComputeWhereTheDestinationLives) {
  const array<double> near{1, 4, 9, 16, 25};
  array<double> far = on(here().gpu(0), [&] { return array<double>(5, 1); });
  const std::uint64_t launches = counters(here().gpu(0)).launches;
  far += 2 * sqrt(near);
  if (locale_count() == 1) {
    EXPECT_EQ(counters(here().gpu(0)).launches - launches, 1U);
  }
  EXPECT_EQ(contents(far), (Reals{3, 5, 7, 9, 11}));
  far[range{1, 5}] += 2 * sqrt(far[range{0, 4}] * 0 + 1);
  EXPECT_EQ(contents(far), (Reals{3, 7, 9, 11, 13}));
}

TEST_F(Expressions, AtTheirOwnGpuTheyAreOneKernelUnlessTheyOverlap) {
  const place gpu = here().gpu(0);
  auto x = on(gpu, [] { return array<std::int64_t>{1, 2, 3, 4}; });
  const auto y = on(gpu, [] { return array<std::int64_t>(8, 10); });
  on(gpu, [&] {
    const counts before = counters(gpu);
    x += 2 * y[range{8}.by(2)];
    EXPECT_EQ((counters(gpu) - before).launches, 1U);
  });
  EXPECT_EQ(contents(x), (Numbers{21, 22, 23, 24}));
  on(gpu, [&] { x[range{1, 4}] = x[range{3}] + 100; });
  EXPECT_EQ(contents(x), (Numbers{21, 121, 122, 123}));

  auto square = on(gpu, [] { return array<std::int64_t, 2>(domain{2, 2}, 0); });
  on(gpu, [&] {
    square[domain{1, 2}].fill(1);
    square += 2 * square[all].transposed();
  });
  EXPECT_EQ(contents(square), (Numbers{3, 1, 2, 0}));
}

TEST_F(Expressions, AtTheirOwnGpuTheyAreReducedByOneKernel) {
  on(here().gpu(0), [] {
    constexpr Index kCount = 50'001;
    const array<Index> x(kCount, 3);
    const counts before = counters(here());
    EXPECT_EQ(reduce(op::sum, x[range{1, kCount}] * x[range{kCount - 1}]), 9 * (kCount - 1));
    sum<Index> total;
    total += 5;
    reduce(x - 1, with(total));
    EXPECT_EQ(total.value(), 5 + 2 * kCount);
    EXPECT_EQ((counters(here()) - before).launches, 2U);
  });
}

TEST_F(Expressions, LocalOnesReadScalarsAtTheirOwnGpuToo) {
  const place gpu = here().gpu(0);
  const dist::array<double> twos(dist::block(3, std::vector{gpu}), 2);
  dist::scalar<sum<double>> six{twos.distributed_domain()};
  reduce(twos, into(six));
  auto x = on(gpu, [] { return array<double>{1, 2}; });
  on(gpu, [&] {
    EXPECT_EQ(reduce(op::sum, x * six), 18);
    x += six;
  });
  EXPECT_EQ(contents(x), (Reals{7, 8}));
}

TEST_F(Expressions, AScalarIsReadAtPlacesThatCannotMapIt) {
  const std::vector<std::vector<place>> choices{
      {here().gpu(0)}, {all_gpus().back()}, {here().host()}, all_gpus(), all_hosts()};
  for (const std::vector<place>& of_scalar : choices) {
    const dist::array<double> ones(dist::block(3, of_scalar), 1);
    dist::scalar<sum<double>> total{ones.distributed_domain()};
    for (const std::vector<place>& of_array : choices) {
      dist::array<double> x(dist::block(9, of_array), 0);
      for (const double factor : {1, 10}) {  // The second run may be queued.
        reduce(factor * ones, into(total));
        x += total;
      }
      EXPECT_EQ(contents(x), Reals(9, 33));
      EXPECT_EQ(reduce(op::sum, x - total), 27);
    }
    array<double> local{1, 2};
    local *= total;
    EXPECT_EQ(contents(local), (Reals{30, 60}));
  }
}

TEST_F(Expressions, FunctionsComparisonsAndSelectionsFollowTheLanguage) {
  dist::array<int> a(dist::cyclic(5, some_gpus(3)));
  a = array<int>{-2, 0, 3, 4, 9};
  const dist::array<double> b =
      where(a != 0 && !(a > 8), 12 / a % 5, -1) + pow(abs(a), 2) + minimum(a, 0.5);
  EXPECT_EQ(b.distributed_domain().distribution(), dist::distribution::cyclic);
  EXPECT_EQ(contents(b), (Reals{-1 + 4 - 2, -1, 4 + 9 + 0.5, 3 + 16 + 0.5, -1 + 81 + 0.5}));
  EXPECT_EQ(reduce(op::sum, +a > 0), 3);
  EXPECT_EQ(reduce(op::bit_and, a > 0), 0);
  EXPECT_EQ(reduce(op::product, a[range{0}] > 0), 1);
}

TEST_F(Expressions, ShapesThatDifferAreNamedAndNothingIsWritten) {
  dist::array<Index> a(dist::block(4), 1);
  const dist::array<Index> b(dist::block(5), 1);
  EXPECT_TRUE(throws([&] { a += b; }, APSE_ERR_INVALID, {"[0, 4)", "[0, 5)"}));
  EXPECT_TRUE(throws([&] { a = b + b; }, APSE_ERR_INVALID, {"5 elements", "4 are needed"}));
  EXPECT_EQ(contents(a), Numbers(4, 1));
}

TEST_F(Expressions, OnAHostTheyWaitForABranchesCopy) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const array<Index> far = on(here().gpu(0), [] { return array<Index>(1 << 16, 1); });
  array<Index> near(1 << 16, 0);
  const Gate gate = new_gate();
  auto download = begin_on(here().gpu(0), [&] {
    gate.hold(here());
    near = far;
  });
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    gate.open();
  }};
  EXPECT_EQ(reduce(op::min, near + 1), 2);
  download.wait();
}

TEST_F(Expressions, ConjugateGradientsReadLikeTheTextbook) {
  constexpr Index kSize = 12;
  const dist::domain<1> d = dist::block(kSize, all_gpus());
  dist::array<double> diagonal(d);
  for (const Index i : range{kSize}) diagonal.put({i}, static_cast<double>(1 + i % 3));
  dist::array<double> x(d);
  dist::array<double> r(d, 6);
  dist::array<double> p = r;
  dist::scalar<sum<double>> rr{d};
  dist::scalar<sum<double>> pq{d};
  dist::scalar<sum<double>> next{d};
  reduce(r * r, into(rr));
  for (int step = 0; step < 3; ++step) {  // One for each eigenvalue.
    reduce(p * (diagonal * p), into(pq));
    x += rr / pq * p;
    r -= rr / pq * (diagonal * p);
    reduce(r * r, into(next));
    p = r + next / rr * p;
    swap(rr, next);
  }
  sum<double> total;
  reduce(x * x, with(total));
  EXPECT_NEAR(total.value(), 4 * (36 + 9 + 4), 1e-9);
  EXPECT_LT(rr.value(), 1e-20);
}

}  // namespace apse::test::lazy
