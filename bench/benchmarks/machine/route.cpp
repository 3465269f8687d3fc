#include "benchmarks/machine/route.hpp"

#include <algorithm>
#include <array>

#include "harness/measure.hpp"

namespace bench::machine {
namespace {

std::array<std::int64_t, 3> marked_among(std::int64_t words) { return {0, words / 2, words - 1}; }

}  // namespace

Buffer buffer_at(apse::place where, apse::place near, std::size_t bytes) {
  const auto words = static_cast<std::int64_t>(bytes / sizeof(std::uint64_t));
  return apse::on(where, [near, words] {
    Buffer buffer;
    apse::coforall(std::array{near}, [&](apse::place /*works_for*/) { buffer = Buffer(words); });
    return buffer;
  });
}

void Route::mark() {
  static std::uint64_t last_mark = 0;
  mark_ = ++last_mark;
  for (const std::int64_t word : marked_among(words_)) (from_ + word).put(mark_);
  apse::fence();
}

double Route::time_copies(std::size_t count) const {
  const std::size_t bytes = static_cast<std::size_t>(words_) * sizeof(std::uint64_t);
  return apse::on(from_.where(), [to = to_.ptr(), from = from_.ptr(), bytes, count] {
    // Where ranks share a card, the first copy waits for this rank's turn.
    apse::check(apse_copy(to, from, sizeof(std::uint64_t)));
    apse::fence();
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < count; ++i) {
      apse::check(apse_copy(to, from, bytes));
      apse::fence();
    }
    return seconds_since(start) / static_cast<double>(count);
  });
}

void Route::check() const {
  for (const std::int64_t word : marked_among(words_)) {
    expect((to_ + word).get() == mark_, "the data arrived");
  }
}

std::size_t copies_in_a_sample(const Context& context, std::size_t bytes) {
  constexpr std::size_t kBytesInASample = std::size_t{128} << 20U;
  return std::clamp<std::size_t>(kBytesInASample / bytes, 1, context.is_small() ? 4 : 50);
}

}  // namespace bench::machine
