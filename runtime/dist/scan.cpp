// Each part is reduced, and then scanned from the total of those before it.
#include <array>
#include <utility>

#include "runtime/algorithm/element_type.hpp"
#include "runtime/algorithm/reduce.hpp"
#include "runtime/dist/ordering.hpp"

namespace apse::impl::distributed {
namespace {

void reduce_part(PartWork& work) {
  const auto op = work.args.get<apse_op>();
  const auto type = work.args.get<apse_type>();
  const Elements from = work.operand(0);
  // No part starts from the last one's total.
  if (work.first_position + from.count == work.args.get<std::uint64_t>()) return;
  reduce_to(work.context, op, type, from.hull, work.result().hull.part(0, from.bytes));
}

void scan_part(PartWork& work) {
  const auto op = work.args.get<Operator>();
  const auto kind = work.args.get<ScanKind>();
  impl::scan(work.context, op, kind, work.operand(0).hull, work.operand(1).hull,
             work.args.get_list<std::uint64_t>().at(work.part));
}

/// For each part, the combination of all elements before it.
std::vector<std::uint64_t> carries(const AlgorithmCall& call, apse_op op, apse_type type,
                                   const Section& from) {
  const Operator checked = operator_for(op, type);
  const Counts counts = counts_of(*from.layout);
  std::vector<std::uint64_t> found(counts.size(), checked.identity);
  const std::int64_t size = from.layout->indices().size();
  if (std::ranges::max(counts) == size) return found;
  const std::vector<std::uint64_t> totals = call.run<reduce_part>(
      {from.layout, {by_position(from, APSE_READ)}, comm::pack(op, type, size), 1});
  for (std::size_t part = 1; part < counts.size(); ++part) {
    found[part] = found[part - 1];
    if (counts[part - 1] > 0)
      combine_arrays(checked, address_of(&found[part]), address_of(&totals[part - 1]),
                     checked.element_bytes);
  }
  return found;
}

}  // namespace

void scan(const AlgorithmCall::Modules& modules, Task& task, apse_op op, apse_type type,
          ScanKind kind, const apse_dist_slice& to, const apse_dist_slice& from) {
  AlgorithmCall call{
      modules, task,
      fmt::format("an {} scan ({})", kind == ScanKind::inclusive ? "inclusive" : "exclusive",
                  operation_text(op, type)),
      std::array{to, from}};
  std::optional<Section> destination;
  std::optional<Section> source;
  call.operation.step([&] {
    operator_for(op, type);
    destination = call.find("the destination", to, APSE_WRITE, type);
    source = call.find("the source", from, APSE_READ, type);
    expect_same_size("the destination", *destination, "the source", *source);
  });
  const bool needs_temporary = !is_packed_in_blocks(*destination);
  const StandIn result{
      call, *destination,
      needs_temporary ? call.even_blocks(*destination->layout) : destination->layout,
      needs_temporary};
  const Section& work = result.get();
  if (!source->layout->is_cut_like(*work.layout) || !is_packed_in_blocks(*source) ||
      (source->may_overlap(work) && !source->is_same_as(work))) {
    call.assign(work, *source);
    source = work;
  }
  const std::vector<std::uint64_t> starts = carries(call, op, type, *source);
  call.run<scan_part>(
      {work.layout,
       {by_position(work, APSE_WRITE), by_position(*source, APSE_READ)},
       comm::Packer{}.put(operator_for(op, type)).put(kind).put_list(std::span{starts}).take()});
  result.write_back();
}

}  // namespace apse::impl::distributed
