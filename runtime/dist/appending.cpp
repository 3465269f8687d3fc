#include "runtime/dist/appending.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "base/growable_struct.hpp"
#include "base/scope_exit.hpp"
#include "runtime/dist/exchange.hpp"

namespace apse::impl::distributed {
namespace {

/// Until a loop has shown more, a part has room for one item for each index, within these bounds.
constexpr std::int64_t kLeastGuess = 1 << 10;
constexpr std::int64_t kMostGuess = 1 << 20;

void report_count(PartWork& work) {
  work.context.copier.copy(work.result().hull, work.operand(0).hull);
}

/// What the elements that a loop can write held before it, so that it can be run again.
class Snapshot {
 public:
  Snapshot(AlgorithmCall& call, const apse_loop_info& info) : call_{call} {
    Directory& directory = call.modules.directory;
    const auto add = [&](const apse_dist_slice& slice, apse_access access) {
      if ((access & APSE_WRITE) == 0) return;
      const Section found = directory.find(call.task, slice, APSE_WRITE);
      originals_.push_back(found.is_whole() ? Section{found.array} : found);
    };
    call.operation.step([&] {
      for (const apse_operand& operand : operands_of(info)) add(operand.slice, operand.access);
      for (const FoundView& view : find_views(args_of(info))) add(view.slice, view.access);
    });
    for (const Section& original : originals_) {
      ArrayForm form = original.array->form;
      form.layout = original.layout->with_collective(call.is_collective);
      if (!original.is_whole()) form.halo = {};
      const Section& saved =
          saved_.emplace_back(directory, call.task, directory.create(call.task, form)).section;
      copy(saved, original, original.is_whole());
    }
  }

  void restore() {
    for (std::size_t k = 0; k < originals_.size(); ++k)
      copy(originals_[k], saved_[k].section, originals_[k].is_whole());
  }

 private:
  void copy(const Section& to, const Section& from, bool is_whole) {
    is_whole ? call_.modules.assignments.copy_all(call_.task, call_.operation, to, from)
             : call_.assign(to, from);
  }

  AlgorithmCall& call_;
  std::vector<Section> originals_;
  std::deque<OwnedArray> saved_;
};

}  // namespace

void run_and_append(const AlgorithmCall::Modules& modules, Task& task, apse_loop_info info,
                    apse_append_info& append) {
  const LayoutPtr layout = required(info.layout, "layout").shared;
  AlgorithmCall call{modules, task, "a loop that appends", {}, layout.get()};
  std::optional<Target> target;
  call.operation.step([&] {
    task.timeline.expect_not_recording("a loop that appends");
    if (info.result_bytes != 0 || (info.flags & APSE_DIST_EACH_REPLICA) != 0)
      fail(APSE_ERR_INVALID, "a loop that appends has no results, and runs on one replica");
    target.emplace(call, append.target, append.item_bytes);
    if (target->owners->is_collective() != layout->is_collective())
      fail(APSE_ERR_INVALID, "a loop and what it appends to must both be collective, or neither");
  });
  Snapshot before{call, info};
  const std::span given = operands_of(info);
  const OwnedArray counters =
      call.temporary(call.blocks(*layout, Counts(layout->part_count(), 1)), sizeof(std::uint64_t));
  Counts capacities = counts_of(*layout);
  for (std::int64_t& each : capacities)
    each = each > 0 ? std::max(std::clamp(each, kLeastGuess, kMostGuess), append.capacity) : 0;

  for (;; before.restore()) {
    const LayoutPtr room = call.blocks(*layout, capacities);
    const OwnedArray items = call.temporary(room, append.item_bytes, append.alignment);
    const OwnedArray index = call.temporary(room, sizeof(std::int64_t));
    constexpr std::uint64_t kNone = 0;
    modules.assignments.fill(task, counters.section.for_caller(), &kNone, 0);
    std::vector<apse_operand> operands{given.begin(), given.end()};
    for (const OwnedArray* const each : {&items, &index, &counters})
      operands.push_back(by_part(each->section, APSE_WRITE));
    info.operands = operands.data();
    info.operand_count = std::ssize(operands);
    info.flags |= APSE_DIST_WAIT;
    modules.loops.run(task, info);

    const std::vector<std::uint64_t> found = call.run<report_count>(
        {counters.section.layout, {by_position(counters.section, APSE_READ)}, {}, 1});
    const Counts counts(found.begin(), found.end());
    if (std::ranges::equal(counts, capacities, std::less_equal{})) {
      ScopeExit undo{[&] { ignore_failure([&] { before.restore(); }); }};
      append.result =
          send_to_owners(call, *target, items.section, {index.section, APSE_TYPE_INT64}, counts);
      undo.dismiss();
      append.capacity = std::max(append.capacity, std::ranges::max(counts) / 4 * 5);
      return;
    }
    // Iterations may race for who appends, so the next run's counts can differ.
    for (std::size_t part = 0; part < counts.size(); ++part)
      capacities[part] = std::max(capacities[part], counts[part] + counts[part] / 4);
  }
}

}  // namespace apse::impl::distributed
