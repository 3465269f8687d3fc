#include "runtime/dist/loop_share.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/first_failure.hpp"
#include "base/last_error.hpp"
#include "base/scope_exit.hpp"
#include "runtime/dist/part_results.hpp"
#include "runtime/dist/part_work.hpp"
#include "runtime/remote/functions.hpp"

namespace apse::impl::distributed {

void note_in_arrays(const Task& task, const Loop& loop) {
  const OrderingScope& scope = task.timeline.scope();
  if (scope.recorder != nullptr) return;  // The graph holds the blocks.
  const auto note = [&](const Array& array) {
    const std::lock_guard lock{array.cache.mutex};
    array.cache.loops.forget_passed();
    array.cache.loops.add(scope.frontier.all());
  };
  for (const Loop::Operand& operand : loop.operands) note(*operand.section.array);
  for (const Loop::View& view : loop.views) note(*view.section.array);
  if (loop.results) note(*loop.results);
}

LoopShare::LoopShare(Task& task, const Loop& loop, std::shared_ptr<const LoopPlan> plan,
                     Transfers& transfers, ProxyResources& proxies)
    : apse_loop_share{}, task_{task}, loop_{loop}, transfers_{transfers}, plan_{std::move(plan)} {
  const std::size_t pitch = round_up(loop.args.size() + 1, alignof(std::max_align_t));
  args_ = std::make_unique_for_overwrite<std::byte[]>(pitch * parts_.size());  // NOLINT(*-c-arrays)
  for (std::size_t lane = 0; lane < parts_.size(); ++lane)
    write_args(parts_[lane], &args_[lane * pitch], proxies);
  for (Box& box : boxes_) box.args = &args_[static_cast<std::size_t>(box.part) * pitch];
  for (const std::size_t k : plan_->order) in_order_.push_back(&boxes_[k]);
  part_count = std::ssize(parts_);
  box_count = std::ssize(in_order_);
  boxes = in_order_.data();
  args_bytes = loop.args.size();

  if (loop.results) {
    for (Box& box : boxes_) {
      box.result = pointer_to(
          loop.results->stored[parts_[static_cast<std::size_t>(box.part)].number].first.addr);
    }
  }
  if (!loop.returns_results() || boxes_.empty()) return;
  results_ =
      &task.allocator.allocate(task.pools.staging_near(task.near_gpu()),
                               {boxes_.size() * loop.result_bytes}, parts_.front().place.sublocale);
  for (Address next = results_->address(); Box & box : boxes_)
    box.result = pointer_to(std::exchange(next, next + loop.result_bytes));
}

LoopShare::~LoopShare() {
  if (results_ != nullptr) ignore_failure([&] { task_.allocator.free(*results_); });
}

void LoopShare::write_args(const Part& part, std::byte* args, ProxyResources& proxies) {
  std::ranges::copy(loop_.args, args);
  for (std::size_t k = 0; k < part.views.size(); ++k) {
    const auto write = [&](const apse_global_view& bound) {
      std::ranges::copy(comm::bytes_of(bound), args + loop_.views[k].offset);
    };
    if (part.views[k].queue == 0) {
      write(part.views[k]);
      continue;
    }
    apse_global_view connected = part.views[k];
    if (!proxy_) proxy_.emplace(task_, proxies);
    proxy_->connect(connected, *loop_.views[k].section.array, part.place.sublocale);
    write(connected);
  }
}

void LoopShare::run(void* callers_context) {
  if (boxes_.empty()) return;
  context = callers_context;
  wait_for_copies_on_host();
  if (!proxy_) return queue_boxes(list_gpu());
  proxy_->start();
  FirstFailure of_body;
  const std::uint32_t outer = task_.most_blocks;
  of_body.attempt([&] { queue_boxes(std::nullopt); });
  task_.most_blocks = outer;
  proxy_->finish();
  // One loop fails once, even if a host's part has halted and a GPU's too.
  ScopeExit drop_halts{[&] { ignore_failure([&] { task_.report_late_errors(); }); }};
  of_body.rethrow();
  drop_halts.dismiss();
}

// A lone kernel gains nothing from a list if it is deferred anyway, or has results to wait for.
std::optional<int> LoopShare::list_gpu() const {
  if (plan_->is_lone && (loop_.result_bytes > 0 || task_.timeline.may_defer())) return std::nullopt;
  return plan_->list_gpu;
}

void LoopShare::start_halos(std::size_t lane) {
  for (const auto& [element_bytes, plan] : parts_[lane].halos) {
    const RegionCopier copier{transfers_, task_, element_bytes};
    section_->enter(lane, parts_[lane].place.sublocale);
    if (plan_->list_gpu) {
      section_->gather_copies(true);
      const ScopeExit stop{[&] { section_->gather_copies(false); }};
      copier.copy(plan->incoming);
    } else {
      arrivals_.resize(parts_.size());
      copier.start(plan->incoming, arrivals_[lane]);
      section_->set_branches_aside();
    }
  }
}

void LoopShare::queue_boxes(std::optional<int> gather_on) {
  section_.emplace(task_.timeline, task_.scopes, parts_.size(), gather_on);
  const ScopeExit close{[&] {
    ignore_failure([&] { end_batch(); });
    section_.reset();
    ignore_failure([&] { note_uses(); });
  }};
  for (std::size_t lane = 0; lane < parts_.size(); ++lane) start_halos(lane);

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
  section_->join(ParallelSection::Flush::unless_recurring);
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
  const Part& part = parts_[lane];
  if (batched_part_ != next.part) end_batch();
  section_->enter(lane, task.arrive_at(part.place));
  if (proxy_) task.most_blocks = proxy_->most_blocks(part.place.sublocale);
  if (next.needs_halos) {
    for (const Stamp arrival : arrivals_[lane].all()) task.timeline.follow(arrival);
    arrivals_[lane].clear();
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
  if (!loop_.layout->has_host() || loop_.layout->parts_at(host).empty()) return;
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
  note_in_arrays(task_, loop_);
  for (const Loop::View& view : loop_.views) {
    const Array& array = *view.section.array;
    if (!array.layout.has_host()) continue;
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
  if (!loop_.returns_results()) return comm::Message(plan_->sends_requests ? 1 : 0);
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
