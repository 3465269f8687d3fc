// A step of the radix sort on the CPU.
#include <array>
#include <utility>
#include <vector>

#include "runtime/algorithm/host_steps.hpp"

namespace apse::impl {
namespace {

/// By digit.
using DigitCounts = std::array<std::uint64_t, SortStep::kDigits>;

/// Turns each piece's counts into the positions where its keys go.
void place_digits(std::vector<DigitCounts>& by_piece) {
  std::uint64_t next = 0;
  for (std::size_t digit = 0; digit < SortStep::kDigits; ++digit) {
    for (DigitCounts& counts : by_piece) next += std::exchange(counts[digit], next);
  }
}

template <class Word>
void move_element(Address dst, std::uint64_t to, Address src, std::uint64_t from) {
  array_at<Word>(dst)[to] = array_at<Word>(src)[from];
}

template <class Word>
std::uint32_t digit_at(const SortStep& step, std::uint64_t i) {
  return step.digit_of(step.order.key_of(array_at<Word>(step.src.keys)[i]));
}

template <class Word>
void sort_by_digit(Workers& workers, const SortStep& step) {
  const Pieces pieces{step.count};
  std::vector<DigitCounts> by_piece(pieces.count());
  pieces.run(workers, [&](std::uint64_t piece, std::uint64_t first, std::uint64_t last) {
    DigitCounts counts{};
    for (std::uint64_t i = first; i < last; ++i) ++counts[digit_at<Word>(step, i)];
    by_piece[piece] = counts;
  });
  place_digits(by_piece);
  pieces.run(workers, [&](std::uint64_t piece, std::uint64_t first, std::uint64_t last) {
    const SortStep own = step;  // A store might change anything but a copy.
    DigitCounts next = by_piece[piece];
    for (std::uint64_t i = first; i < last; ++i) {
      const std::uint64_t to = next[digit_at<Word>(own, i)]++;
      move_element<Word>(own.dst.keys, to, own.src.keys, i);
      if (own.value_bytes == 4) move_element<std::uint32_t>(own.dst.values, to, own.src.values, i);
      if (own.value_bytes == 8) move_element<std::uint64_t>(own.dst.values, to, own.src.values, i);
    }
  });
}

}  // namespace

void run_on_host(Workers& workers, const SortStep& step) {
  with_word(step.key_bytes,
            [&]<class Word>(Word /*unused*/) { sort_by_digit<Word>(workers, step); });
}

}  // namespace apse::impl
