// Reductions and scans on the CPU.
#include <array>

#include "runtime/algorithm/host_steps.hpp"

namespace apse::impl {
namespace {

template <class Word, class Combine>
class HostFold {
 public:
  using Value = typename Combine::Value;

  HostFold(const Operator& op, Combine combine, Address src)
      : combine_{combine}, identity_{identity_of<Word>(op, combine)}, src_{array_at<Word>(src)} {}

  void reduce(Workers& workers, const ReduceStep& step) const {
    Value result = identity_;
    if (step.src_is_partials) {
      for (std::uint64_t i = 0; i < step.count; ++i) {
        result = combine_(result, step.partial<Word>(combine_, i));
      }
    } else {
      Carries carries;
      result = fold_pieces(workers, Pieces{step.count}, carries);
    }
    step.write<Word>(combine_, result, 0);
  }

  void scan(Workers& workers, const ScanStep& step) const {
    const Pieces pieces{step.count};
    Carries carries{identity_};
    if (pieces.count() > 1) fold_pieces(workers, pieces, carries);
    pieces.run(workers, [&](std::uint64_t piece, std::uint64_t first, std::uint64_t last) {
      const HostFold own = *this;  // A store of a byte might change anything but a copy.
      own.scan_range(step, first, last, carries[piece]);
    });
  }

 private:
  using Carries = std::array<Value, Pieces::kMost>;
  static constexpr std::size_t kLanes = 16;

  void scan_range(const ScanStep step, std::uint64_t first, std::uint64_t last, Value carry) const {
    Word* const dst = array_at<Word>(step.dst);
    Value before = combine_(combine_.lift(static_cast<Word>(step.start), 0), carry);
    for (std::uint64_t i = first; i < last; ++i) {
      const Value after = combine_(before, combine_.lift(src_[i], i));
      dst[i] = combine_.lower(step.is_exclusive ? before : after);
      before = after;
    }
  }

  /// Returns the result of all pieces, and gives each the result of those before it.
  Value fold_pieces(Workers& workers, const Pieces& pieces, Carries& carries) const {
    pieces.run(workers, [&](std::uint64_t piece, std::uint64_t first, std::uint64_t last) {
      carries[piece] = fold_range(first, last);
    });
    Value all = identity_;
    for (std::uint64_t piece = 0; piece < pieces.count(); ++piece) {
      const Value own = carries[piece];
      carries[piece] = all;
      all = combine_(all, own);
    }
    return all;
  }

  // A compiler may not reorder floating point, so the lanes that it can vectorise are spelled out.
  Value fold_range(std::uint64_t first, std::uint64_t last) const {
    std::array<Value, kLanes> lanes{};
    lanes.fill(identity_);
    std::uint64_t i = first;
    for (; i + kLanes <= last; i += kLanes) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        lanes[lane] = combine_(lanes[lane], combine_.lift(src_[i + lane], i + lane));
      }
    }
    Value result = identity_;
    for (const Value lane : lanes) result = combine_(result, lane);
    for (; i < last; ++i) result = combine_(result, combine_.lift(src_[i], i));
    return result;
  }

  Combine combine_;
  Value identity_;
  const Word* src_;
};

}  // namespace

void run_on_host(Workers& workers, const ReduceStep& step) {
  with_word(step.op.element_bytes, [&]<class Word>(Word /*unused*/) {
    step.with_operator<Word>([&]<class Combine>(Combine combine) {
      HostFold<Word, Combine>{step.op, combine, step.src}.reduce(workers, step);
    });
  });
}

void run_on_host(Workers& workers, const ScanStep& step) {
  with_word(step.op.element_bytes, [&]<class Word>(Word /*unused*/) {
    with_operator<Word>(step.op, [&]<class Combine>(Combine combine) {
      HostFold<Word, Combine>{step.op, combine, step.src}.scan(workers, step);
    });
  });
}

}  // namespace apse::impl
