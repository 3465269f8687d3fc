// Works out which distinct elements each part of a list of indices needs, and from whom.
#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/algorithm/scan.hpp"
#include "runtime/algorithm/sort.hpp"
#include "runtime/dist/ascending_runs.hpp"
#include "runtime/dist/exchange.hpp"
#include "runtime/dist/gather.hpp"

namespace apse::impl::distributed {
namespace {

/// Sorts a part's indices by where they are stored, and ranks the distinct ones.
void rank_indices(PartWork& work) {
  const Elements index = work.index_operand(0);
  const Elements keys = work.operand(1);
  const Elements positions = work.operand(2);
  const Elements ranks = work.operand(3);
  const Elements starts = work.upload(work.args.get_list<std::int64_t>());
  const Elements shifts = work.upload(work.args.get_list<std::int64_t>());
  locate(work, index, shifts, keys);
  ElementLoop number{work.context, index};
  number.run(SequenceStep{index.count, number.write(positions)});
  sort(work.context, unsigned_type(keys.bytes), Sense::ascending, {keys.hull, keys.hull},
       SortedArray{positions.hull, positions.hull});
  ElementLoop mark{work.context, index};
  mark.run(MarkStep{index.count, mark.read(keys), mark.write(ranks)});
  scan(work.context, operator_for(APSE_OP_SUM, unsigned_type(ranks.bytes)), ScanKind::inclusive,
       ranks.hull, ranks.hull);
  ElementLoop count{work.context, index};
  count.run(BoundsStep{starts.count, count.read(starts), count.read(keys), keys.count,
                       count.read(ranks), count.result(work.result())});
}

void list_distinct(PartWork& work) {
  const Elements ranks = work.operand(0);
  const Elements distinct = work.operand(3);
  ElementLoop loop{work.context, ranks};
  loop.run(CompactStep{ranks.count, loop.read(ranks), loop.read(work.operand(1)),
                       loop.read(work.operand(2)), work.args.get<bool>(), loop.write(distinct),
                       static_cast<std::uint64_t>(distinct.first_index),
                       loop.write(work.operand(4))});
}

void do_nothing(PartWork& /*work*/) {}

/// Whether the places of a layout can read all of a table, and update it if a plan ever may.
bool can_map(const AlgorithmCall& call, const LayoutPtr& places, const Section& table) {
  return call.try_to_run<do_nothing>(
      {.layout = places,
       .operands = {},
       .view = apse_global_view_of(table.for_caller(),
                                   table.layout->is_replicated() ? APSE_READ : APSE_WRITE)});
}

}  // namespace

Counts starts_of(const Layout& layout) {
  Counts starts = counts_of(layout);
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::int64_t{0});
  return starts;
}

Plan make_plan(AlgorithmCall& call, const Section& table, const IndexList& index,
               const Section& slots, bool is_direct) {
  const Layout& owners = *table.layout;
  const LayoutPtr& layout = index.section.layout;
  const Counts starts = starts_of(owners);
  Counts shifts;
  for (const std::int64_t cell : range{owners.axis(0).cells()})
    shifts.push_back(starts[shifts.size()] - owners.axis(0).coordinates_of(cell).first());

  const std::uint64_t key_bytes = bytes_to_count(static_cast<std::uint64_t>(starts.back()));
  const std::uint64_t position_bytes = std::max<std::uint64_t>(
      bytes_to_count(static_cast<std::uint64_t>(std::ranges::max(counts_of(*layout)))), 4);
  const OwnedArray keys = call.temporary(layout, key_bytes);
  const OwnedArray positions = call.temporary(layout, position_bytes);
  const OwnedArray ranks = call.temporary(layout, position_bytes);
  comm::Packer args;
  pack_axis(
      args.put(index.type).put_list(std::span{starts}).put_list(std::span{std::as_const(shifts)}),
      owners);
  Routes routes{
      call.run<rank_indices>(
          {layout,
           {by_position(index.section, APSE_READ), by_position(keys.section, APSE_WRITE),
            by_position(positions.section, APSE_WRITE), by_position(ranks.section, APSE_WRITE)},
           args.take(),
           starts.size()}),
      Counts(owners.part_count())};

  const LayoutPtr copies = call.blocks(*layout, routes.sent);
  const std::size_t slot_bytes = slots.array->form.element_bytes;
  const std::int64_t copy_count = copies->indices().size();
  if (slot_bytes < 8 && copy_count > std::int64_t{1}
                                         << (8 * slot_bytes - (is_signed(index.type) ? 1 : 0)))
    fail(APSE_ERR_LIMIT, "the plan has {} copies, which the type of the indices cannot number",
         copy_count);

  const Section& names = is_direct ? index.section : keys.section;
  const std::size_t name_bytes = names.array->form.element_bytes;
  OwnedArray distinct = call.temporary(copies, name_bytes);
  call.run<list_distinct>(
      {layout,
       {by_position(ranks.section, APSE_READ), by_position(positions.section, APSE_READ),
        by_position(names, APSE_READ), by_part(distinct.section, APSE_WRITE),
        by_position(slots, APSE_WRITE)},
       comm::pack(!is_direct)});
  if (is_direct) return {table.layout, copies, true, distinct.hand_on(), index.type, {}};

  OwnedArray asked = call.temporary(call.blocks(owners, routes.received), name_bytes);
  copy_ascending_runs(call, asked.section, distinct.section, routes.runs);
  return {table.layout,          copies, false, asked.hand_on(), unsigned_type(key_bytes),
          std::move(routes.runs)};
}

Plan make_plan(const AlgorithmCall::Modules& modules, Task& task, const apse_dist_slice& table,
               apse_type index_type, const apse_dist_slice& index, apse_dist_slice& slots) {
  AlgorithmCall call{modules, task, "a plan", std::array{table, index}};
  std::optional<Section> elements;
  std::optional<IndexList> list;
  call.operation.step([&] {
    elements = call.find("the table", table, APSE_READ);
    list = call.find_index(index, index_type);
    if (list->section.layout->is_replicated())
      fail(APSE_ERR_INVALID, "the indices of a plan cannot be replicated");
  });
  const LayoutPtr& layout = list->section.layout;
  call.check_indices(*list, *elements->layout);
  OwnedArray numbers = call.temporary(layout, bytes_of(index_type));
  Plan plan = make_plan(call, *elements, *list, numbers.section, can_map(call, layout, *elements));
  slots = numbers.hand_on();
  return plan;
}

}  // namespace apse::impl::distributed
