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

Elements elements_of(const Run& run, Run::End end, const Elements& part) {
  return part.part(static_cast<std::uint64_t>(end.offset), static_cast<std::uint64_t>(run.count));
}

/// Those that begin in the part.
std::vector<Run> outgoing_runs(PartWork& work) {
  std::vector<Run> runs = work.args.get_list<Run>();
  std::erase_if(runs, [&](const Run& run) { return run.from.part != work.part; });
  return runs;
}

void write_gaps(PartWork& work, const std::vector<Run>& runs, const Elements& gaps) {
  for (const Run& run : runs) {
    const Elements numbers = elements_of(run, run.from, work.operand(0));
    ElementLoop loop{work.context, numbers};
    loop.run(
        GapStep{numbers.count, loop.read(numbers), loop.write(elements_of(run, run.from, gaps))});
  }
}

/// The result has the widest gap, and then the first number for each destination.
void measure_runs(PartWork& work) {
  const std::vector<Run> runs = outgoing_runs(work);
  const Elements widest = work.result().part(0, 1);
  const Elements gaps = work.temporary(work.operand(0).count, widest.bytes);
  write_gaps(work, runs, gaps);
  reduce_to(work.context, APSE_OP_MAX, unsigned_type(gaps.bytes), gaps.hull, widest.hull);
  for (const Run& run : runs) {
    const Elements numbers = elements_of(run, run.from, work.operand(0));
    ElementLoop loop{work.context, numbers};
    loop.run(WidenStep{1, loop.read(numbers), loop.result(work.result().part(1 + run.to.part, 1))});
  }
}

void numbers_to_gaps(PartWork& work) { write_gaps(work, outgoing_runs(work), work.operand(1)); }

void gaps_to_numbers(PartWork& work) {
  const Elements numbers = work.operand(0);
  ElementLoop loop{work.context, numbers};
  loop.run(WidenStep{numbers.count, loop.read(work.operand(1)), loop.write(numbers)});
  for (const Run& run : work.args.get_list<Run>()) {
    const auto first = work.args.get<std::uint64_t>();
    if (run.to.part != work.part) continue;
    const Located own = elements_of(run, run.to, numbers).hull;
    scan(work.context, operator_for(APSE_OP_SUM, unsigned_type(numbers.bytes)), ScanKind::inclusive,
         own, own, first);
  }
}

}  // namespace

void copy_ascending_runs(AlgorithmCall& call, const Section& to, const Section& from,
                         const std::vector<Run>& runs) {
  const auto copy = [&](const Section& into, const Section& out_of) {
    call.modules.assignments.copy_runs(call.task, call.operation, into, out_of, runs);
  };
  if (from.layout->indices().size() <= kShortestAsGaps * std::ssize(runs)) return copy(to, from);

  const comm::Message all_runs = comm::Packer{}.put_list(std::span{runs}).take();
  const std::size_t row = 1 + to.layout->part_count();
  const std::vector<std::uint64_t> measured =
      call.run<measure_runs>({from.layout, {by_position(from, APSE_READ)}, all_runs, row});
  std::uint64_t widest = 0;
  comm::Packer with_firsts;
  with_firsts.put_list(std::span{runs});
  for (const Run& run : runs) {
    widest = std::max(widest, measured[run.from.part * row]);
    with_firsts.put(measured[run.from.part * row + 1 + run.to.part]);
  }
  const std::uint64_t gap_bytes = bytes_to_count(widest + 1);
  if (gap_bytes == from.array->form.element_bytes) return copy(to, from);

  const OwnedArray sent = call.temporary(from.layout, gap_bytes);
  const OwnedArray arrived = call.temporary(to.layout, gap_bytes);
  call.run<numbers_to_gaps>({from.layout,
                             {by_position(from, APSE_READ), by_position(sent.section, APSE_WRITE)},
                             all_runs});
  copy(arrived.section, sent.section);
  call.run<gaps_to_numbers>({to.layout,
                             {by_position(to, APSE_WRITE), by_position(arrived.section, APSE_READ)},
                             with_firsts.take()});
}

}  // namespace apse::impl::distributed
