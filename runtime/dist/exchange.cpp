#include "runtime/dist/exchange.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/growable_struct.hpp"
#include "runtime/algorithm/sort.hpp"

namespace apse::impl::distributed {
namespace {

void group_by_index(PartWork& work) {
  const Elements index = work.index_operand(0).part(0, work.operand(2).count);
  const Elements owners = work.temporary(index.count, bytes_to_count(work.result().count - 1));
  if (index.count > 0) locate(work, index, {}, owners);
  group_by_owner(work, owners, 1);
}

}  // namespace

Routes::Routes(std::span<const std::uint64_t> bounds, Counts has) : received{std::move(has)} {
  for (; !bounds.empty(); bounds = bounds.subspan(received.size() + 1)) {
    for (std::size_t to = 0; to < received.size(); ++to) {
      const auto count = static_cast<std::int64_t>(bounds[to + 1] - bounds[to]);
      if (count == 0) continue;
      runs.push_back(
          {{to, received[to]}, {sent.size(), static_cast<std::int64_t>(bounds[to])}, count});
      received[to] += count;
    }
    sent.push_back(static_cast<std::int64_t>(bounds[received.size()]));
  }
}

void group_by_owner(PartWork& work, const Elements& owners, std::size_t first_column) {
  const Elements bounds = work.result();
  if (owners.count == 0)
    return work.context.copier.fill(bounds.hull, comm::bytes_of(std::uint64_t{}));
  const Elements sorted = work.temporary(owners.count, owners.bytes);
  const auto sort_with = [&](const Elements& to, const Elements& from) {
    sort(work.context, unsigned_type(owners.bytes), Sense::ascending, {sorted.hull, owners.hull},
         SortedArray{to.hull, from.hull});
  };
  Elements order;
  for (std::size_t k = first_column; k < work.operand_count(); k += 2) {
    const Elements from = work.operand(k).part(0, owners.count);
    const Elements to = work.operand(k + 1);
    if ((from.bytes == 4 || from.bytes == 8) && from.is_packed() &&
        from.hull.range.begin % from.bytes == 0) {
      sort_with(to, from);
      continue;
    }
    // A sort moves only words, so other items follow their sorted positions.
    if (order.count == 0) {
      const Elements positions = work.sequence(owners.count);
      order = work.temporary(positions.count, positions.bytes);
      sort_with(order, positions);
    }
    Elements table = from;
    table.first_index = 0;
    ElementLoop loop{work.context, to};
    loop.run(
        GatherStep{to.count, loop.read(order), loop.table(table, Access::read), loop.write(to)});
  }
  ElementLoop loop{work.context, sorted};
  loop.run(BoundsStep{bounds.count, {}, loop.read(sorted), sorted.count, {}, loop.result(bounds)});
}

Exchange::Exchange(AlgorithmCall& call, BuiltInLoop loop, std::span<const Section> columns,
                   const Counts& lengths)
    : call_{call}, loop_{std::move(loop)} {
  const LayoutPtr layout = call.blocks(*loop_.layout, lengths);
  for (const Section& column : columns) {
    const ArrayForm& form = column.array->form;
    const OwnedArray& grouped =
        grouped_.emplace_back(call.modules.directory, call.task,
                              call.new_array(layout, form.element_bytes, form.alignment));
    loop_.operands.push_back(by_position(column, APSE_READ));
    loop_.operands.push_back(by_part(grouped.section, APSE_WRITE));
  }
}

std::deque<OwnedArray> Exchange::deliver(std::span<const std::uint64_t> bounds,
                                         const Layout& receivers, const Section* kept) {
  const Counts has = kept != nullptr ? counts_of(*kept->layout) : Counts(receivers.part_count());
  std::vector<Run> staying;
  for (std::size_t part = 0; part < has.size(); ++part) {
    if (has[part] > 0) staying.push_back({{part, 0}, {part, 0}, has[part]});
  }
  const Routes routes{bounds, has};
  const LayoutPtr layout = call_.blocks(receivers, routes.received);
  Assignments& assignments = call_.modules.assignments;
  std::deque<OwnedArray> arrived;
  for (; !grouped_.empty(); grouped_.pop_front()) {
    const Section& from = grouped_.front().section;
    const ArrayForm& form = from.array->form;
    const Section& to =
        arrived
            .emplace_back(call_.modules.directory, call_.task,
                          call_.new_array(layout, form.element_bytes, form.alignment))
            .section;
    if (kept != nullptr) assignments.copy_runs(call_.task, call_.operation, to, *kept, staying);
    assignments.copy_runs(call_.task, call_.operation, to, from, routes.runs);
  }
  return arrived;
}

Target::Target(const AlgorithmCall& call, const apse_exchange_target& given,
               std::size_t element_bytes)
    : owners{required(given.owners, "owners").shared} {
  if (owners->rank() != 1 || owners->is_replicated())
    fail(APSE_ERR_INVALID, "the owners' layout must have one dimension, and no replicas");
  if (given.kept.array.id == 0) return;
  kept = call.find("the kept items", given.kept, APSE_READ);
  if (kept->layout->is_replicated() ||
      !std::ranges::equal(kept->layout->form().places, owners->form().places, is_same_place))
    fail(APSE_ERR_INVALID, "the kept items must have one part at each place of the owners' layout");
  if (kept->array->form.element_bytes != element_bytes) {
    fail(APSE_ERR_INVALID, "the kept items have {} bytes, and the new ones {}",
         kept->array->form.element_bytes, element_bytes);
  }
}

apse_dist_slice send_to_owners(AlgorithmCall& call, const Target& target, const Section& items,
                               const IndexList& index, const Counts& lengths) {
  call.check_indices(index, *target.owners, lengths);
  comm::Packer args;
  pack_axis(args.put(index.type), *target.owners);
  Exchange exchange{call,
                    {index.section.layout, {by_position(index.section, APSE_READ)}, args.take()},
                    {&items, 1},
                    lengths};
  return exchange.run<group_by_index>(*target.owners, target.kept ? &*target.kept : nullptr)
      .front()
      .hand_on();
}

apse_dist_slice exchange(const AlgorithmCall::Modules& modules, Task& task,
                         const apse_exchange_target& target, const apse_dist_slice& items,
                         apse_type index_type, const apse_dist_slice& index) {
  AlgorithmCall call{modules, task, "an exchange", std::array{items, index, target.kept},
                     required(target.owners, "owners").shared.get()};
  std::optional<Section> sent;
  std::optional<IndexList> named;
  std::optional<Target> checked;
  call.operation.step([&] {
    sent = call.find("the items", items, APSE_READ);
    named = call.find_index(index, index_type);
    expect_same_size("the items", *sent, "the indices", named->section);
    checked.emplace(call, target, sent->array->form.element_bytes);
  });
  const LayoutPtr layout = call.without_replicas(sent->layout);
  const StandIn aligned{call, named->section, layout};
  return send_to_owners(call, *checked, *sent, {aligned.read(), index_type}, counts_of(*layout));
}

}  // namespace apse::impl::distributed
