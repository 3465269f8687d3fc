#include "runtime/dist/loop_share.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/first_failure.hpp"
#include "base/last_error.hpp"
#include "base/scope_exit.hpp"
#include "runtime/dist/copy_plans.hpp"
#include "runtime/dist/part_results.hpp"
#include "runtime/dist/part_work.hpp"
#include "runtime/remote/functions.hpp"

namespace apse::impl::distributed {
namespace {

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

LoopShare::LoopShare(Task& task, const Loop& loop, const ViewBinder& binder, Transfers& transfers,
                     ProxyResources& proxies)
    : apse_loop_share{}, task_{task}, loop_{loop}, transfers_{transfers} {
  for (const std::size_t number : loop.parts_on(task.job.locale()))
    parts_.push_back(plan_part(number, binder, proxies));
  for (std::size_t lane = 0; lane < parts_.size(); ++lane) add_boxes(lane);
  for (const Box& box : boxes_) in_order_.push_back(&box);
  // A GPU's work is only queued, so it goes before that of a host, which takes this thread.
  std::ranges::stable_sort(in_order_, {}, [&](const apse_loop_box* box) {
    return std::pair{parts_[static_cast<std::size_t>(box->part)].place.sublocale == APSE_HOST,
                     static_cast<const Box*>(box)->needs_halos};
  });
  part_count = std::ssize(parts_);
  box_count = std::ssize(in_order_);
  boxes = in_order_.data();
  args_bytes = loop.args.size();

  if (loop.result_bytes == 0 || boxes_.empty()) return;
  results_ =
      &task.allocator.allocate(task.pools.staging_near(task.near_gpu()),
                               {boxes_.size() * loop.result_bytes}, parts_.front().place.sublocale);
  for (Address next = results_->address(); Box & box : boxes_)
    box.result = pointer_to(std::exchange(next, next + loop.result_bytes));
}

LoopShare::~LoopShare() {
  if (results_ != nullptr) ignore_failure([&] { task_.allocator.free(*results_); });
}

LoopShare::Part LoopShare::plan_part(std::size_t number, const ViewBinder& binder,
                                     ProxyResources& proxies) {
  const Layout& layout = *loop_.layout;
  Part part{.number = number, .place = layout.place(number), .core = layout.indices_of(number)};
  part.args.resize(loop_.args.size() / sizeof(std::max_align_t) + 1);
  const std::span args = std::as_writable_bytes(std::span{part.args});
  std::ranges::copy(loop_.args, args.begin());
  for (const Loop::View& view : loop_.views) {
    apse_global_view bound = loop_.bind(task_, binder, view, number);
    if (bound.queue != 0) {
      if (!proxy_) proxy_.emplace(task_, proxies);
      proxy_->connect(bound, *view.section.array, part.place.sublocale);
    }
    part.has_simple_views = part.has_simple_views && bound.is_simple != 0;
    std::memcpy(&args[view.offset], &bound, sizeof bound);
  }
  for (const Loop::Operand& operand : loop_.operands) {
    const Section& section = operand.section;
    const std::size_t held = operand.part_for(layout, number).value();
    if (operand.use == APSE_USE_BY_POSITION) {
      const Indices positions = layout.positions_of(number);
      part.regions.push_back(section.region(positions, held)
                                 .for_caller(indices_at(section.layout->indices(), positions)));
      continue;
    }
    part.regions.push_back(section.array->part_for_caller(held));
    if (operand.use != APSE_USE_PART_WITH_HALO) continue;
    const HaloPlan& plan = halo_plan(*section.array, held);
    if (plan.incoming.empty()) continue;
    part.halos.emplace_back(section.array->form.element_bytes, &plan);
    part.core = intersect(part.core, plan.core);
  }
  return part;
}

void LoopShare::add_boxes(std::size_t lane) {
  const Part& part = parts_[lane];
  const Layout& layout = *loop_.layout;
  Box box{{static_cast<std::int64_t>(lane), {}, {}, part.args.data(), part.regions.data(), nullptr, part.has_simple_views ? 1 : 0},
          false};
  const Coordinates cell = layout.cell_of(part.number);
  for (int d = 0; d < kMaxRank; ++d)
    box.gaps[d] = layout.axis(d).gaps_of(cell[d], layout.indices()[d]);
  const auto add = [&](const Indices& indices) {
    write_indices(indices, box.indices);
    boxes_.push_back(box);
  };
  if (!part.core.empty()) add(part.core);
  if (part.halos.empty()) return;
  box.needs_halos = true;
  std::ranges::for_each(rim_of(layout.indices_of(part.number), part.core), add);
}

std::optional<int> LoopShare::gpu_to_gather_on() const {
  const int first = parts_.front().place.sublocale;
  bool has_others = false;
  for (const Part& part : parts_) {
    if (part.place.sublocale == APSE_HOST || !part.halos.empty()) return std::nullopt;
    has_others = has_others || part.place.sublocale != first;
  }
  return has_others ? std::optional{first} : std::nullopt;
}

void LoopShare::run(void* callers_context, bool will_wait) {
  if (boxes_.empty()) return;
  context = callers_context;
  wait_for_copies_on_host();
  // Before a wait the first kernel should start at once, and no event is needed anyway.
  if (!proxy_) return queue_boxes(!will_wait && !loop_.is_built_in);
  proxy_->start();
  FirstFailure of_body;
  const std::uint32_t outer = task_.most_blocks;
  of_body.attempt([&] { queue_boxes(/*may_gather=*/false); });
  task_.most_blocks = outer;
  proxy_->finish();
  of_body.rethrow();
}

void LoopShare::queue_boxes(bool may_gather) {
  section_.emplace(task_.timeline, task_.scopes, parts_.size(),
                   may_gather ? gpu_to_gather_on() : std::nullopt);
  const ScopeExit close{[&] {
    ignore_failure([&] { end_batch(); });
    section_.reset();
    ignore_failure([&] { note_uses(); });
  }};
  for (std::size_t lane = 0; lane < parts_.size(); ++lane) {
    for (const auto& [element_bytes, plan] : parts_[lane].halos) {
      section_->enter(lane, parts_[lane].place.sublocale);
      RegionCopier{transfers_, task_, element_bytes}.start(plan->incoming, parts_[lane].arrivals);
      section_->set_branches_aside();
    }
  }

  if (loop_.is_built_in) {
    for (const std::int64_t k : range{box_count}) {
      enter(task_, k);
      PartWork{task_, loop_, parts_[static_cast<std::size_t>(boxes[k]->part)].number, *boxes[k]}
          .run();
    }
  } else {
    call_function();
  }
  end_batch();
  section_->join();
}

void LoopShare::call_function() {
  const apse_body body = find_function(loop_.function);
  LastError earlier = std::exchange(last_error(), {});
  const ScopeExit restore{[&] { last_error() = std::move(earlier); }};
  apse_bytes unused{};
  const apse_status status =
      body(static_cast<apse_loop_share*>(this), sizeof(apse_loop_share), &unused);
  std::free(unused.data);  // NOLINT(*-no-malloc)
  if (status != APSE_OK) throw_error(error_behind(status));
  task_.begin_call();
}

void LoopShare::enter(Task& task, std::int64_t box) {
  if (&task != &task_ || !section_)
    fail(APSE_ERR_STATE, "only the loop's function may enter a box");
  if (box < 0 || box >= box_count)
    fail(APSE_ERR_INVALID, "there is no box {} of {}", box, box_count);
  const auto& next = static_cast<const Box&>(*boxes[box]);
  const auto lane = static_cast<std::size_t>(next.part);
  Part& part = parts_[lane];
  if (batched_part_ != next.part) end_batch();
  section_->enter(lane, task.arrive_at(part.place));
  if (proxy_) task.most_blocks = proxy_->most_blocks(part.place.sublocale);
  if (next.needs_halos) {
    for (const Stamp arrival : part.arrivals.all()) task.timeline.follow(arrival);
    part.arrivals.clear();
  }
  if (part.place.sublocale == APSE_HOST) {
    task.timeline.synchronize();
  } else if (next.needs_halos && !batched_part_) {
    // The boxes of a rim are small, so their launches would cost more than their work.
    task.timeline.begin_batch();
    batched_part_ = next.part;
  }
}

// As whoever takes a view of a host's array, a part on the host waits for any task's copies.
void LoopShare::wait_for_copies_on_host() {
  const apse_place host{task_.job.locale(), APSE_HOST};
  if (loop_.layout->parts_at(host).empty()) return;
  const auto wait = [&](const Section& section, apse_access access) {
    for (const std::size_t part : section.layout->parts_at(host)) {
      const Region region = section.region(part);
      const std::size_t bytes = region.span() * section.array->form.element_bytes;
      task_.copier.wait_for_host_access(
          task_.pools.locate("part", APSE_HOST, region.first.addr, bytes), Access{access});
    }
  };
  for (const Loop::Operand& operand : loop_.operands) wait(operand.section, operand.access);
  for (const Loop::View& view : loop_.views) wait(view.section, view.access);
}

void LoopShare::end_batch() {
  if (std::exchange(batched_part_, std::nullopt)) task_.timeline.end_batch();
}

// A kernel reaches the parts through a table, so its arguments do not show which blocks it uses.
void LoopShare::note_uses() {
  const std::span ends = task_.timeline.scope().frontier.all();
  const auto note = [&](const Array& array) {
    if (task_.timeline.scope().recorder != nullptr) return;  // The graph holds the blocks.
    const std::lock_guard lock{array.cache.mutex};
    array.cache.loops.forget_passed();
    array.cache.loops.add(ends);
  };
  for (const Loop::Operand& operand : loop_.operands) note(*operand.section.array);
  for (const Loop::View& view : loop_.views) {
    const Array& array = *view.section.array;
    note(array);
    for (const std::size_t part : array.layout.parts_at({task_.job.locale(), APSE_HOST})) {
      const Address& first = array.stored[part].first.addr;
      for (const Stamp end : ends)
        note_host_pointees(task_.pools, Range::of(address_of(&first), sizeof first), end);
    }
  }
}

bool LoopShare::counts(const Box& box) const {
  return !loop_.layout->is_replicated() || parts_[static_cast<std::size_t>(box.part)].number == 0;
}

apse_loop_results LoopShare::take_results() {
  if (results_ == nullptr) return {};
  return {{{task_.job.locale(), APSE_HOST}, std::exchange(results_, nullptr)->address()},
          std::ranges::count_if(boxes_, [&](const Box& box) { return counts(box); })};
}

comm::Message LoopShare::read_results() {
  if (results_ == nullptr) return {};
  task_.timeline.synchronize();
  comm::Packer reply;
  for (const Box& box : boxes_) {
    if (!counts(box)) break;
    add_result(reply, parts_[static_cast<std::size_t>(box.part)].number,
               {static_cast<const std::byte*>(box.result), loop_.result_bytes});
  }
  return reply.take();
}

}  // namespace apse::impl::distributed
