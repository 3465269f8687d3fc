#include "runtime/dist/loop_plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "runtime/dist/copy_plans.hpp"
#include "runtime/dist/loop_operands.hpp"
#include "runtime/dist/region_copier.hpp"

namespace apse::impl::distributed {
namespace {

constexpr std::size_t kMostPlans = 256;

/// The points of `own` outside `core`, as two boxes for each dimension at most.
std::vector<Indices> rim_of(const Indices& own, const Indices& core) {
  if (core.empty()) return {own};
  std::vector<Indices> boxes;
  Indices rest = own;
  for (int d = 0; d < kMaxRank; ++d) {
    const std::int64_t start = own[d].position_of(core[d].first());
    for (const range side : {range{start}, range{start + core[d].size(), own[d].size()}}) {
      rest[d] = own[d].at(side);
      if (!side.empty()) boxes.push_back(rest);
    }
    rest[d] = core[d];
  }
  return boxes;
}

apse_written_halo written_halo(const Array& array, std::size_t part, const HaloPlan& plan) {
  apse_written_halo halo{array.part_for_caller(part),
                         {},
                         {},
                         array.layout.rank(),
                         static_cast<std::int64_t>(array.form.element_bytes)};
  const Indices stored = array.form.stored_coordinates(part);
  const Indices own = array.layout.indices_of(part);
  for (int d = 0; d < kMaxRank; ++d) {
    halo.own[d] = {-stored[d].first(), own[d].size(), 1};
    halo.shared[d] = {plan.shared[d].first() - stored[d].first(), plan.shared[d].size(), 1};
  }
  return halo;
}

LoopPlan::Part plan_part(Task& task, const Loop& loop, const ViewBinder& binder,
                         std::size_t number) {
  const Layout& layout = *loop.layout;
  LoopPlan::Part part{number, layout.place(number), layout.indices_of(number)};
  for (const Loop::View& view : loop.views)
    part.views.push_back(loop.bind(task, binder, view, number));
  for (const Loop::Operand& operand : loop.operands) {
    const Section& section = operand.section;
    const std::size_t held = operand.part_for(layout, number).value();
    if (operand.use == APSE_USE_BY_POSITION) {
      const Indices positions = layout.positions_of(number);
      part.regions.push_back(section.region(positions, held)
                                 .for_caller(indices_at(section.layout->indices(), positions)));
      continue;
    }
    part.regions.push_back(section.array->part_for_caller(held));
    if (!section.array->form.has_halo()) continue;
    const HaloPlan& plan = halo_plan(*section.array, held, loop.corners());
    if (plan.incoming.empty()) continue;
    if (loop.is_checked && operand.access == APSE_WRITE)
      part.written_halos.push_back(written_halo(*section.array, held, plan));
    if (operand.use != APSE_USE_PART_WITH_HALO) continue;
    part.halos.emplace_back(section.array->form.element_bytes, &plan);
    part.core = intersect(part.core, plan.core);
  }
  return part;
}

/// Whether a GPU's part needs nothing but kernels there.
bool can_be_gathered(const Task& task, const LoopPlan::Part& part) {
  // So few bytes arrive sooner than the rim could be launched apart from the core.
  return part.place.sublocale != APSE_HOST &&
         std::ranges::all_of(part.halos, [&](const auto& halo) {
           return is_for_kernels(task, halo.second->incoming, halo.first,
                                 BoxCommands::kMostBytesInStep);
         });
}

}  // namespace

std::optional<std::size_t> Loop::Operand::part_for(const Layout& loop, std::size_t part) const {
  const Layout& held = *section.layout;
  const apse_place where = loop.place(part);
  if (use == APSE_USE_BY_POSITION) {
    if (held.is_cut_like(loop)) return part;
    return loop.has_gaps() ? std::nullopt : held.part_holding(loop.positions_of(part), where, part);
  }
  if (use == APSE_USE_ANY_PART || (use == APSE_USE_PART && held.is_replicated()))
    return held.part_at(where, part);
  const Indices wanted = loop.indices_of(part);
  if (held.rank() != loop.rank() || !held.indices().contains(wanted)) return std::nullopt;
  return held.part_holding(positions_in(held.indices(), wanted), where, part);
}

apse_global_view Loop::bind(Task& task, const ViewBinder& binder, const View& view,
                            std::size_t part) const {
  const apse_place user = layout->place(part);
  const apse_global_view bound =
      binder.bind(task, view.section, view.access, view.flags, user, part);
  // Such a loop cannot halt, and its caller has another way.
  if (is_built_in &&
      ((view.access == APSE_WRITE && bound.has_atomics == 0) ||
       (user.sublocale != APSE_HOST && !task.algorithms.kernels.run_on(user.sublocale)))) {
    fail(APSE_ERR_UNSUPPORTED, "{} lacks atomics or kernels", place_text(user));
  }
  return bound;
}

LoopPlan::LoopPlan(Task& task, const Loop& loop, const ViewBinder& binder) {
  for (const std::size_t number : loop.parts_on(task.job.locale()))
    parts.push_back(plan_part(task, loop, binder, number));
  for (const Part& part : parts)
    sends_requests |= std::ranges::any_of(part.views, &apse_global_view::queue);
  for (const Loop::Operand& operand : loop.operands)
    fills_all_halos.push_back(operand.use == APSE_USE_PART_WITH_HALO &&
                              uses_every_part(loop, operand));
  const auto gpu_of = [](const Part& part) { return part.place.sublocale; };
  // A lone kernel is gathered too, since it may share a launch with those of the next loops.
  is_lone = loop.layout->part_count() == 1 && !parts.empty() && parts.front().halos.empty();
  if (loop.has_only_kernels &&
      (is_lone || std::ranges::adjacent_find(parts, std::not_equal_to{}, gpu_of) != parts.end()) &&
      std::ranges::all_of(parts, [&](const Part& part) { return can_be_gathered(task, part); })) {
    list_gpu = gpu_of(parts.front());
  }
  for (std::size_t lane = 0; lane < parts.size(); ++lane) add_boxes(*loop.layout, lane);
  order.resize(boxes.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  // A GPU's work is only queued, so it goes before that of a host, which takes this thread.
  std::ranges::stable_sort(order, {}, [&](std::size_t k) {
    return std::pair{gpu_of(parts[static_cast<std::size_t>(boxes[k].part)]) == APSE_HOST,
                     boxes[k].needs_halos};
  });
}

void LoopPlan::add_boxes(const Layout& layout, std::size_t lane) {
  const Part& part = parts[lane];
  const bool is_simple = std::ranges::all_of(part.views, &apse_global_view::is_simple);
  Box box{{static_cast<std::int64_t>(lane),
           {},
           {},
           nullptr,
           part.regions.data(),
           nullptr,
           is_simple ? 1 : 0,
           static_cast<std::int32_t>(part.written_halos.size()),
           part.written_halos.data()},
          false};
  const Coordinates cell = layout.cell_of(part.number);
  for (int d = 0; d < kMaxRank; ++d)
    box.gaps[d] = layout.axis(d).gaps_of(cell[d], layout.indices()[d]);
  const auto add = [&](const Indices& indices) {
    write_indices(indices, box.indices);
    boxes.push_back(box);
  };
  const Indices all = layout.indices_of(part.number);
  const Indices& first = list_gpu ? all : part.core;
  if (!first.empty()) add(first);
  if (part.halos.empty() || list_gpu) return;
  box.needs_halos = true;
  std::ranges::for_each(rim_of(all, part.core), add);
}

// All that a plan depends on. No array ever gets the id of another.
LoopPlans::Key LoopPlans::key_of(const Loop& loop) {
  Key key{static_cast<std::uint64_t>(loop.layout->key()),
          loop.views.size() << 4 | (loop.runs_each_replica ? 1U : 0U) |
              (loop.is_built_in ? 2U : 0U) | (loop.has_only_kernels ? 4U : 0U) |
              (loop.is_checked ? 8U : 0U)};
  const auto add = [&](const Section& section, std::uint32_t use, apse_access access) {
    const bool is_slice = section.layout != section.array->form.layout;
    key.push_back(section.array->id.for_caller().id);
    key.push_back(std::uint64_t{use} << 32 | access << 1 | (is_slice ? 1U : 0U));
    if (!is_slice) return;
    const auto words = std::bit_cast<std::array<std::uint64_t, sizeof(apse_selection) / 8>>(
        section.selection.for_caller());
    key.insert(key.end(), words.begin(), words.end());
  };
  for (const Loop::View& view : loop.views) add(view.section, view.flags, view.access);
  for (const Loop::Operand& operand : loop.operands)
    add(operand.section, static_cast<std::uint32_t>(operand.use), operand.access);
  return key;
}

std::shared_ptr<const LoopPlan> LoopPlans::find(const Task& task, const Loop& loop) {
  // Binding tells a graph what it has to hold.
  if (task.timeline.scope().recorder != nullptr) return nullptr;
  const Key key = key_of(loop);
  const std::lock_guard lock{mutex_};
  const auto known = plans_.find(key);
  return known != plans_.end() ? known->second : nullptr;
}

std::shared_ptr<const LoopPlan> LoopPlans::find_or_make(Task& task, const Loop& loop) {
  if (std::shared_ptr known = find(task, loop)) return known;
  auto plan = std::make_shared<const LoopPlan>(task, loop, binder_);
  if (task.timeline.scope().recorder != nullptr) return plan;
  const Key key = key_of(loop);
  const std::lock_guard lock{mutex_};
  if (plans_.size() == kMostPlans) plans_.clear();
  plans_.try_emplace(key, plan);
  return plan;
}

}  // namespace apse::impl::distributed
