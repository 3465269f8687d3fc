// Scans and sorts on one GPU, beside the vendor's library.
#include <apse/algorithm.h>

#include <apse/apse.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "harness/benchmark.hpp"
#include "harness/measure.hpp"

#if APSE_BENCH_VENDOR
#include "vendor/library_algorithms.hpp"
#endif

namespace bench::algorithms {
namespace {

using Index = std::int64_t;
using Word = std::uint64_t;

enum class Kind : std::uint8_t { scan, sort, pairs };

/// Uniform over a key's values. Doubles are small whole numbers, whose sums are exact.
template <class T>
APSE_KERNEL T drawn(Word position) {
  Word mixed = (position + 1) * 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ mixed >> 31U) * 0xbf58476d1ce4e5b9U;
  mixed ^= mixed >> 29U;
  return static_cast<T>(std::is_floating_point_v<T> ? mixed % 16 : mixed);
}

/// The arrays of a call. Each value is where its key began.
template <class T, Kind kKind>
struct Operands {
  T* keys_to;
  T* keys;
  T* values_to;
  T* values;

  /// Also wipes the last answer.
  APSE_KERNEL void operator()(Index i) const {
    keys[i] = drawn<T>(static_cast<Word>(i));
    keys_to[i] = 0;
    if constexpr (kKind == Kind::pairs) values[i] = static_cast<T>(i);
  }
  /// Counts wrong elements, and adds what is 0 over any order of the keys.
  APSE_KERNEL void operator()(Index i, apse::sum<Word>& wrong, apse::sum<Word>& lost) const {
    const T before = i > 0 ? keys_to[i - 1] : 0;
    if constexpr (kKind == Kind::scan) {
      wrong += keys_to[i] != before + keys[i] ? 1 : 0;
    } else {
      wrong += keys_to[i] < before ? 1 : 0;
      lost += drawn<Word>(keys_to[i]) - drawn<Word>(keys[i]);
      if constexpr (kKind == Kind::pairs) wrong += keys_to[i] != drawn<T>(values_to[i]) ? 1 : 0;
    }
  }
};

template <class T, Kind kKind>
class Problem {
 public:
  Problem(apse_type type, Index count) : type_{type}, count_{count} {}

  /// `call()` does the work once, and waits.
  Row row(std::string name, const std::function<void()>& call) const {
    return {std::move(name), [=, this] {
              const int calls = count_ > 1 << 20 ? 2 : 10;
              apse::forall(count_, at_);
              apse::fence();
              const Clock::time_point start = Clock::now();
              for (int done = 0; done < calls; ++done) call();
              const double seconds = seconds_since(start);
              apse::sum<Word> wrong;
              apse::sum<Word> lost;
              apse::forall(count_, with(wrong, lost), at_);
              expect(wrong.value() == 0 && lost.value() == 0, "every element is right");
              return seconds / calls * kMicrosecondsPerSecond;
            }};
  }

  void by_apse() const {
    const auto count = static_cast<std::size_t>(count_);
    apse::check(
        kKind == Kind::scan   ? apse_scan(APSE_OP_SUM, type_, keys_to_.ptr(), keys_.ptr(), count, 0)
        : kKind == Kind::sort ? apse_sort(type_, keys_to_.ptr(), keys_.ptr(), count, 0)
                              : apse_sort_pairs(type_, keys_to_.ptr(), keys_.ptr(), sizeof(T),
                                                values_to_.ptr(), values_.ptr(), count, 0));
    apse::fence();
  }

#if APSE_BENCH_VENDOR
  void by_library(vendor::Scratch& scratch, const vendor::Stream& stream) const {
    const auto count = static_cast<int>(count_);
    if constexpr (kKind == Kind::scan) {
      vendor::queue_running_sums(at_.keys_to, at_.keys, count, scratch, stream);
    } else if constexpr (kKind == Kind::sort) {
      vendor::queue_sort(at_.keys_to, at_.keys, count, scratch, stream);
    } else {
      vendor::queue_sort(at_.keys_to, at_.keys, at_.values_to, at_.values, count, scratch, stream);
    }
    vendor::wait(stream);
  }
#endif

 private:
  apse_type type_;
  Index count_;
  apse::array<T> keys_to_{count_, apse::uninitialized};
  apse::array<T> keys_{count_, apse::uninitialized};
  apse::array<T> values_to_{kKind == Kind::pairs ? count_ : 0, apse::uninitialized};
  apse::array<T> values_{values_to_.size(), apse::uninitialized};
  Operands<T, kKind> at_{keys_to_.view().data(), keys_.view().data(), values_to_.view().data(),
                         values_.view().data()};
};

template <class T, Kind kKind>
void compare_at(const Context& context, const std::string& name, apse_type type, Index count) {
  Result result{"algorithms/" + name + "/" + std::to_string(count), "us",
                "one call on that many random elements, and its wait",
                skipped_row("Apse", "it takes under 2^31 elements")};
  if (count > std::numeric_limits<int>::max()) return context.report(result);
  const Problem<T, kKind> problem{type, count};
  result.apse = problem.row("Apse", [&] { problem.by_apse(); });
  result.baselines = {skipped_gpu_baselines()};
#if APSE_BENCH_VENDOR
  if (context.machine.has_gpu()) {
    const auto stream = std::make_shared<vendor::Stream>(vendor::make_stream(apse::here()));
    const auto scratch = std::make_shared<vendor::Scratch>();
    result.baselines = {problem.row(vendor::kLibraryName, [&problem, stream, scratch] {
      problem.by_library(*scratch, *stream);
    })};
    result.baselines[0].target = at_most(1.05);
  }
#endif
  warm_up(result.rows());
  interleave(result.rows(), context.is_small() ? 2 : count > 1 << 20 ? 7 : 21);
  context.report(result);
}

/// The usual counts include the most that CUB sorts in one launch, for either width of key.
template <class T, Kind kKind>
void compare(const Context& context, const std::string& name, apse_type type) {
  std::vector<std::size_t> usual{1'000, 2'304, 4'864, 8'191, 10'007};
  if (!context.is_small()) usual.insert(usual.end(), {1 << 20, 5'000'011, 1 << 26});
  for (std::size_t& count : usual) count *= sizeof(T);
  for (const std::size_t bytes : context.options.sizes_or(usual))
    compare_at<T, kKind>(context, name, type, static_cast<Index>(bytes / sizeof(T)));
}

void run(const Context& context) {
  apse::run(context.config(1), [&] {
    apse::on(apse::here().gpu(0), [&] {
      compare<std::uint32_t, Kind::scan>(context, "scan/uint32", APSE_TYPE_UINT32);
      compare<double, Kind::scan>(context, "scan/double", APSE_TYPE_DOUBLE);
      compare<std::uint32_t, Kind::sort>(context, "sort/uint32", APSE_TYPE_UINT32);
      compare<std::uint64_t, Kind::sort>(context, "sort/uint64", APSE_TYPE_UINT64);
      compare<std::uint32_t, Kind::pairs>(context, "pairs/uint32", APSE_TYPE_UINT32);
      compare<std::uint64_t, Kind::pairs>(context, "pairs/uint64", APSE_TYPE_UINT64);
    });
  });
}

const Registration registration{"algorithms", run};

}  // namespace
}  // namespace bench::algorithms
