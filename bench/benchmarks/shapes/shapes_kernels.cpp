// Loops whose speed depends on how a grid covers them.
#include <apse/apse.hpp>
#include <apse/expression.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness/benchmark.hpp"
#include "harness/measure.hpp"

#if APSE_BENCH_VENDOR
#include "benchmarks/shapes/by_hand.hpp"
#include "vendor/library_sum.hpp"
#endif
#if APSE_BENCH_VENDOR && CUB_VERSION >= 200800
#include <cub/device/device_transform.cuh>
#endif

namespace bench::shapes {
namespace {

using Index = std::int64_t;
using Action = std::function<void()>;

constexpr int kPasses = 5;
constexpr const char* kOnePoint = "a thread for each point";
constexpr const char* kPacks = "16 bytes at a time";
constexpr const char* kCub = "CUB's transform";

/// Small whole numbers in no order, so that floats add them up exactly.
APSE_KERNEL int noise(Index i) {
  const auto mixed = static_cast<std::uint32_t>(i) * 2654435761U;
  return static_cast<int>((mixed ^ mixed >> 15U) * 2246822519U >> 25U);
}

template <class T>
struct Draw {
  T* values;

  APSE_KERNEL void operator()(Index i) const { values[i] = static_cast<T>(noise(i)); }
};

template <class T, class Expected>
struct CountWrong {
  const T* values;
  Expected expected;

  APSE_KERNEL void operator()(Index i, apse::sum<Index>& wrong) const {
    wrong += values[i] == static_cast<T>(expected(i)) ? 0 : 1;
  }
};

/// The rows of one loop, which leave their answer in the same array.
class Comparison {
 public:
  /// After `kPasses` passes over noise, element i of `answer` is `expected(i)`.
  template <class T, class Expected>
  Comparison(const Context& context, Index bytes_moved, T* answer, Index count, Expected expected)
      : context_{context},
        bytes_moved_{bytes_moved},
        prepare_{[=] { apse::forall(count, Draw<T>{answer}); }},
        check_{[=] {
          apse::sum<Index> wrong;
          apse::forall(count, with(wrong), CountWrong<T, Expected>{answer, expected});
          expect(wrong.value() == 0, "every element is right");
        }} {}
  /// For passes that check their own results.
  Comparison(const Context& context, Index bytes_moved)
      : context_{context}, bytes_moved_{bytes_moved} {}

  [[nodiscard]] Row row(const char* name, const Action& pass, const Action& wait) const {
    return {name, [=, this] {
              prepare_();
              apse::fence();
              const Clock::time_point start = Clock::now();
              for (int done = 0; done < kPasses; ++done) pass();
              wait();
              const double seconds = seconds_since(start);
              check_();
              return static_cast<double>(bytes_moved_ * kPasses) / seconds / 1e9;
            }};
  }

  /// Apse's rate is to be at least `least` times that of each of the `rivals`.
  void report(const std::string& name, const std::string& description, const Action& pass,
              const std::set<std::string>& rivals, double least) const {
    Result result{"shapes/" + name, "GB/s", description, row("Apse", pass, apse::fence), baselines};
    if (baselines.empty()) result.baselines.push_back(skipped_gpu_baselines());
    for (Row& each : result.baselines) {
      if (rivals.contains(each.name)) each.target = at_least(least);
    }
    warm_up(result.rows());
    interleave(result.rows(), context_.is_small() ? 2 : 11);
    context_.report(result);
  }

#if APSE_BENCH_VENDOR
  /// Adds a baseline, if there is a GPU. `launch(stream)` queues one pass.
  template <class Launch>
  void by_hand(const char* name, Launch launch) {
    if (!context_.machine.has_gpu()) return;
    const auto stream = std::make_shared<vendor::Stream>(vendor::make_stream(apse::here()));
    baselines.push_back(row(
        name, [=] { launch(*stream); }, [=] { vendor::wait(*stream); }));
  }
  template <int kPoints, class Body>
  void along_a_line(const char* name, Index count, const Body& body) {
    by_hand(name, [=](const vendor::Stream& stream) { launch_line<kPoints>(stream, count, body); });
  }
#endif

  std::vector<Row> baselines;

 private:
  const Context& context_;
  Index bytes_moved_;
  Action prepare_ = [] {};
  Action check_ = [] {};
};

struct PlusOne {
  APSE_KERNEL std::uint8_t operator()(std::uint8_t value) const {
    return static_cast<std::uint8_t>(value + 1);
  }
};
template <class Bytes>
struct AddOne {
  Bytes bytes;

  APSE_KERNEL void operator()(Index i) const { bytes[i] = PlusOne{}(bytes[i]); }
};
struct AfterAdding {
  APSE_KERNEL int operator()(Index i) const { return noise(i) + kPasses; }
};

void add_to_bytes(const Context& context, Index count) {
  apse::array<std::uint8_t> bytes(count, apse::uninitialized);
  std::uint8_t* const raw = bytes.view().data();
  Comparison rows{context, 2 * count, raw, count, AfterAdding{}};
#if APSE_BENCH_VENDOR
  const InPacks<std::uint8_t, PlusOne> in_packs{raw, raw, count};
  rows.along_a_line<1>(kOnePoint, count, AddOne<std::uint8_t*>{raw});
  rows.along_a_line<8>("eight points a thread", count, AddOne<std::uint8_t*>{raw});
  rows.along_a_line<1>(kPacks, in_packs.packs(), in_packs);
#endif
#if APSE_BENCH_VENDOR && CUB_VERSION >= 200800
  rows.by_hand(kCub, [=](const vendor::Stream& stream) {
    vendor::check(cub::DeviceTransform::Transform(raw, raw, count, PlusOne{}, stream.get()));
  });
#endif
  const std::string name = "bytes/" + std::to_string(count);
  rows.report(
      name + "/forall", "add 1 to that many bytes, by forall",
      [&] { apse::forall(count, AddOne<apse::view<std::uint8_t>>{bytes.view()}); }, {kOnePoint}, 3);
  rows.report(
      name + "/expression", "add 1 to that many bytes, as an expression", [&] { bytes += 1; },
      {kPacks, kCub}, 0.95);
}

struct TimesTwo {
  APSE_KERNEL float operator()(float value) const { return 2 * value; }
};
template <class Floats>
struct Double {
  Floats y;
  Floats x;

  APSE_KERNEL void operator()(Index i) const { y[i] = 2 * x[i]; }
};
struct DoubleRows {
  apse::view<float, 2> y;
  apse::view<float, 2> x;

  APSE_KERNEL void operator()(Index i, Index j) const { y(i, j) = 2 * x(i, j); }
};
struct AfterDoubling {
  APSE_KERNEL int operator()(Index i) const { return 2 * noise(i); }
};

Comparison doubling(const Context& context, float* y, float* x, Index count) {
  apse::forall(count, Draw<float>{x});
  return {context, count * Index{2 * sizeof(float)}, y, count, AfterDoubling{}};
}
void add_flat_loops([[maybe_unused]] Comparison& rows, [[maybe_unused]] const Double<float*>& body,
                    [[maybe_unused]] Index count) {
#if APSE_BENCH_VENDOR
  const InPacks<float, TimesTwo> in_packs{body.y, body.x, count};
  rows.along_a_line<1>(kOnePoint, count, body);
  rows.along_a_line<4>("four points a thread", count, body);
  rows.along_a_line<1>(kPacks, in_packs.packs(), in_packs);
#endif
}

void double_floats(const Context& context, Index count) {
  apse::array<float> x(count, apse::uninitialized);
  apse::array<float> y(count, apse::uninitialized);
  Comparison rows = doubling(context, y.view().data(), x.view().data(), count);
  add_flat_loops(rows, {y.view().data(), x.view().data()}, count);
  const std::string name = "floats/" + std::to_string(count);
  rows.report(
      name + "/forall", "y = 2x for that many floats, by forall",
      [&] {
        apse::forall(count, Double<apse::view<float>>{y.view(), x.view()});
      },
      {kOnePoint}, 1.15);
  rows.report(
      name + "/expression", "y = 2x for that many floats, as an expression", [&] { y = 2.0F * x; },
      {kPacks}, 0.97);
}

void double_thin_rows(const Context& context, Index height) {
  const apse::domain<2> points{height, 3};
  apse::array<float, 2> x(points, apse::uninitialized);
  apse::array<float, 2> y(points, apse::uninitialized);
  Comparison rows = doubling(context, y.view().data(), x.view().data(), points.size());
  add_flat_loops(rows, {y.view().data(), x.view().data()}, points.size());
  rows.report(
      "thin/" + std::to_string(height), "y = 2x for that many rows of 3 floats, beside flat loops",
      [&] {
        apse::forall(points, DoubleRows{y.view(), x.view()});
      },
      {"four points a thread"}, 0.95);
}

template <class T>
struct Cube {
  T* first;
  int side;

  APSE_KERNEL T& operator()(int i, int j, int k) const { return first[(i * side + j) * side + k]; }
};
template <class Grid, class Number>
struct SevenPoints {
  Grid y;
  Grid x;

  APSE_KERNEL void operator()(Number i, Number j, Number k) const {
    y(i, j, k) = x(i, j, k) + x(i - 1, j, k) + x(i + 1, j, k) + x(i, j - 1, k) + x(i, j + 1, k) +
                 x(i, j, k - 1) + x(i, j, k + 1);
  }
};
struct AfterSevenPoints {
  Index side;

  APSE_KERNEL int operator()(Index i) const {
    int total = noise(i);
    for (Index pitch = 1; pitch <= side * side; pitch *= side) {
      const Index coordinate = i / pitch % side;
      if (coordinate == 0 || coordinate == side - 1) return noise(i);
      total += noise(i - pitch) + noise(i + pitch);
    }
    return total;
  }
};

void sweep_a_cube(const Context& context, int side) {
  const apse::domain<3> points{side, side, side};
  apse::array<float, 3> x(points, apse::uninitialized);
  apse::array<float, 3> y(points, apse::uninitialized);
  apse::forall(points.size(), Draw<float>{x.view().data()});
  Comparison rows{context, points.size() * Index{2 * sizeof(float)}, y.view().data(), points.size(),
                  AfterSevenPoints{side}};
#if APSE_BENCH_VENDOR
  const SevenPoints<Cube<float>, int> body{{y.view().data(), side}, {x.view().data(), side}};
  rows.by_hand(kOnePoint, [=](const vendor::Stream& on) { launch_cube<1>(on, side, body); });
  rows.by_hand("four planes a thread",
               [=](const vendor::Stream& on) { launch_cube<4>(on, side, body); });
#endif
  const SevenPoints<apse::view<float, 3>, Index> on_views{y.view(), x.view()};
  rows.report(
      "stencil/" + std::to_string(side), "a seven-point stencil on a cube of floats of that side",
      [&] { apse::forall(points.expand(-1), on_views); }, {kOnePoint}, 1.2);
}

/// Neighbours cancel each other, so that no partial sum needs rounding, except at one deep point.
struct DrawPairs {
  float* values;
  Index deepest;

  APSE_KERNEL void operator()(Index i) const {
    values[i] = static_cast<float>((noise(i / 2) % 2) * (i % 2 == 0 ? 1 : -1));
    if (i / 2 == deepest / 2) values[i] = i == deepest ? -9 : 0;
  }
};
template <class Reducer>
struct Reduce {
  apse::view<const float, 3> x;

  APSE_KERNEL void operator()(Index i, Index j, Index k, Reducer& result) const {
    if constexpr (std::is_same_v<Reducer, apse::sum<float>>) {
      result += x(i, j, k);
    } else {
      result.take(x(i, j, k), i, j, k);
    }
  }
};

void reduce_a_cube(const Context& context, int side) {
  const apse::domain<3> points{side, side, side};
  const apse::point<3> deepest{side - 2, side / 2, 1};
  apse::array<float, 3> x(points, 0.0F);
  apse::forall(points.size() / 2 * 2,
               DrawPairs{x.view().data(), (deepest[0] * side + deepest[1]) * side + deepest[2]});
  Comparison rows{context, points.size() * Index{sizeof(float)}};
  const char* rival = "";
#if APSE_BENCH_VENDOR
  if (context.machine.has_gpu()) {
    const auto sum = std::make_shared<vendor::LibrarySum<float>>(
        apse::view<const float>{x.view().data(), points.size()});
    rival = vendor::kLibraryName;
    rows.baselines.push_back(rows.row(
        rival, [sum] { expect(sum->by_download() == -9, "the sum is right"); }, [] {}));
  }
#endif
  const auto reduce = [&]<class Reducer>(Reducer result) {
    apse::forall(points, with(result), Reduce<Reducer>{x.view()});
    return result;
  };
  rows.report(
      "sum/" + std::to_string(side), "the sum of a cube of floats of that side",
      [&] { expect(reduce(apse::sum<float>{}).value() == -9, "the sum is right"); }, {rival}, 0.75);
  rows.report(
      "minloc/" + std::to_string(side), "the least of them and where it is, beside their sum",
      [&] { expect(reduce(apse::minloc<float, 3>{}).location() == deepest, "it is found"); },
      {rival}, 0.75);
}

/// The later a point, the longer it takes, as the rows of a triangle do.
struct Scrambled {
  Index count;
  Index most_steps;

  APSE_KERNEL std::uint32_t operator()(Index i) const {
    auto x = static_cast<std::uint32_t>(i);
    const auto steps = static_cast<int>(i * most_steps / count);
    for (int step = 0; step < steps; ++step) x = (x ^ x >> 15U) * 0x2c1b3c6dU + 1;
    return x;
  }
};
template <class Words>
struct Scramble {
  Words words;
  Scrambled result;

  APSE_KERNEL void operator()(Index i) const { words[i] = result(i); }
};

void work_unevenly(const Context& context, Index count) {
  apse::array<std::uint32_t> words(count, apse::uninitialized);
  std::uint32_t* const raw = words.view().data();
  const Scrambled result{count, context.is_small() ? 16 : 2048};
  Comparison rows{context, count * Index{sizeof *raw}, raw, count, result};
#if APSE_BENCH_VENDOR
  rows.along_a_line<1>(kOnePoint, count, Scramble<std::uint32_t*>{raw, result});
#endif
  rows.report(
      "uneven/" + std::to_string(count),
      "that many words, each of which takes longer than the last",
      [&] {
        apse::forall(count, Scramble<apse::view<std::uint32_t>>{words.view(), result});
      },
      {kOnePoint}, 0.97);
}

void run(const Context& context) {
  const bool is_small = context.is_small();
  apse::run(context.config(1), [&] {
    apse::on(apse::here().gpu(0), [&] {
      add_to_bytes(context, is_small ? 30'007 : 300'000'007);
      double_floats(context, is_small ? 1 << 14 : 1 << 27);
      double_floats(context, is_small ? 10'003 : 100'000'003);
      double_thin_rows(context, is_small ? 11'001 : 11'000'001);
      for (const Index count : {1'000'003, 5'000'011, 30'000'001})
        work_unevenly(context, is_small ? count / 1000 : count);
      sweep_a_cube(context, is_small ? 23 : 413);
      reduce_a_cube(context, is_small ? 23 : 413);
    });
  });
}

const Registration registration{"shapes", run};

}  // namespace
}  // namespace bench::shapes
