#include "runtime/dist/ascending_runs.hpp"

#include <algorithm>

#include "runtime/algorithm/element_type.hpp"
#include "runtime/algorithm/reduce.hpp"
#include "runtime/algorithm/scan.hpp"

namespace apse::impl::distributed {
namespace {

/// With shorter runs on average, the three more loops would cost more than the bytes that they
/// save.
constexpr std::int64_t kShortestAsGaps = std::int64_t{1} << 17;

/// Calls `visit(first, count, start)` for each run that has that `end` in the part.
template <class Visit>
void for_each_own_run(PartWork& work, Run::End Run::*end, Visit visit) {
  const Counts starts = work.args.get_list<std::int64_t>();
  for (const Run& run : work.args.get_list<Run>()) {
    if ((run.*end).part != work.part) continue;
    visit(static_cast<std::uint64_t>((run.*end).offset), static_cast<std::uint64_t>(run.count),
          static_cast<std::uint64_t>(starts[run.to.part]));
  }
}

void write_gaps(PartWork& work, const Elements& gaps) {
  const Elements numbers = work.operand(0);
  for_each_own_run(work, &Run::from,
                   [&](std::uint64_t first, std::uint64_t count, std::uint64_t start) {
                     ElementLoop loop{work.context, numbers};
                     loop.run(GapStep{count, loop.read(numbers.part(first, count)), start,
                                      loop.write(gaps.part(first, count))});
                   });
}

void find_widest_gap(PartWork& work) {
  const Elements widest = work.result();
  const Elements gaps = work.temporary(work.operand(0).count, widest.bytes);
  write_gaps(work, gaps);
  reduce_to(work.context, APSE_OP_MAX, unsigned_type(gaps.bytes), gaps.hull, widest.hull);
}

void numbers_to_gaps(PartWork& work) { write_gaps(work, work.operand(1)); }

void gaps_to_numbers(PartWork& work) {
  const Elements numbers = work.operand(0);
  ElementLoop loop{work.context, numbers};
  loop.run(WidenStep{numbers.count, loop.read(work.operand(1)), loop.write(numbers)});
  for_each_own_run(work, &Run::to,
                   [&](std::uint64_t first, std::uint64_t count, std::uint64_t start) {
                     const Located run = numbers.part(first, count).hull;
                     scan(work.context, operator_for(APSE_OP_SUM, unsigned_type(numbers.bytes)),
                          ScanKind::inclusive, run, run, start);
                   });
}

}  // namespace

void copy_ascending_runs(AlgorithmCall& call, const Section& to, const Section& from,
                         const std::vector<Run>& runs, const Counts& starts) {
  const auto copy = [&](const Section& into, const Section& out_of) {
    call.modules.assignments.copy_runs(call.task, call.operation, into, out_of, runs);
  };
  if (from.layout->indices().size() <= kShortestAsGaps * std::ssize(runs)) return copy(to, from);

  const comm::Message args =
      comm::Packer{}.put_list(std::span{starts}).put_list(std::span{runs}).take();
  const std::uint64_t gap_bytes =
      bytes_to_count(1 + std::ranges::max(call.run<find_widest_gap>(
                             {from.layout, {by_position(from, APSE_READ)}, args, 1})));
  if (gap_bytes == from.array->form.element_bytes) return copy(to, from);

  const OwnedArray sent = call.temporary(from.layout, gap_bytes);
  const OwnedArray arrived = call.temporary(to.layout, gap_bytes);
  call.run<numbers_to_gaps>(
      {from.layout, {by_position(from, APSE_READ), by_position(sent.section, APSE_WRITE)}, args});
  copy(arrived.section, sent.section);
  call.run<gaps_to_numbers>(
      {to.layout, {by_position(to, APSE_WRITE), by_position(arrived.section, APSE_READ)}, args});
}

}  // namespace apse::impl::distributed
