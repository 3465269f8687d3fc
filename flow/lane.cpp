#include "flow/lane.hpp"

#include <apse/batch.h>
#include <apse/future.h>

#include <algorithm>
#include <apse/trace.hpp>
#include <utility>

#include "flow/tally.hpp"
#include "flow/text.hpp"

namespace apse::flow::engine {
namespace {

/// Leaves the thread as its own task, whatever happens.
struct Detacher {
  Detacher() = default;
  Detacher(const Detacher&) = delete;
  Detacher& operator=(const Detacher&) = delete;
  ~Detacher() { apse_task_detach(); }
};

std::string name_of(TrackId track) {
  if (track == kUploadTrack) return "upload";
  return fmt::format("{} {}", is_chain(track) ? "chain" : "download", track / 2);
}

}  // namespace

Lane::Lane(Setup& setup, place gpu, int index, Notify notify)
    : setup_{setup},
      gpu_{gpu},
      index_{index},
      notify_{std::move(notify)},
      sums_{setup.graph},
      tally_{blank_report(setup.graph)} {
  for (const Node& node : setup.graph.nodes) {
    origins_.push_back(
        {provenance_of(node, version::cpu, gpu), provenance_of(node, version::gpu, gpu)});
  }
}

template <class Body>
void Lane::attempt(StepId id, Body body) {
  try {
    body();
  } catch (...) {
    fail(plan_ != nullptr ? plan_->steps[id].node : kSource,
         apse::detail::as_error(std::current_exception()));
  }
}

void Lane::fail(NodeId node, const error& cause) {
  const std::string& name = setup_.graph.nodes[node].name;
  if (cause.status() == APSE_ERR_BACKEND && !fault_) {
    fault_.emplace(cause.status(),
                   fmt::format("flow: {} failed, as item {} found at module '{}': {}",
                               apse::to_string(gpu_), item_.number, name, cause.what()));
  }
  if (std::exchange(has_failed_, true)) return;
  add_failure(tally_, {item_.number, name, cause.status(), cause.what()});
}

void Lane::attach(TrackId id) {
  if (id >= tracks_.size()) tracks_.resize(id + 1);
  auto& task = tracks_[id].task;
  if (task) return check(apse_task_attach(task.get()));
  // A new task follows its parent, which must not be another track.
  apse_task_detach();
  apse_task* created = nullptr;
  check(apse_task_create(nullptr, &created));
  task.reset(created);
  check(apse_task_attach(created));
  check(apse_work_for(gpu_));
  check(apse_move(id == kUploadTrack || is_chain(id) ? gpu_ : gpu_.host()));
  if (id != kHostTrack)
    name_stream(gpu_, fmt::format("flow {}.{} {}", gpu_.sublocale(), index_, name_of(id)));
}

void Lane::enter(StepId id) {
  const Step& step = plan_->steps[id];
  // The GPU is to work while a module runs on the host.
  if (step.track == kHostTrack && step.action == Action::run) send_batches();
  attach(step.track);
  Track& track = tracks_[step.track];
  track.last_step = id;
  if (step.track == kHostTrack || track.has_batch) return;
  check(apse_batch_begin());
  track.has_batch = true;
}

// Item after item gives a track the same kernels, so each pass over its steps becomes one launch.
void Lane::send_batches() {
  for (TrackId id = 0; id < tracks_.size(); ++id) {
    if (!std::exchange(tracks_[id].has_batch, false)) continue;
    attempt(tracks_[id].last_step.value_or(0), [&] {
      attach(id);
      check(apse_batch_end());
    });
  }
}

bool Lane::start(item next) {
  const Detacher detacher;
  attach(kHostTrack);
  detail::product product = setup_.definition.sources.front().pull(next.number);
  if (!product) return false;
  item_ = next;
  ++tally_.items;
  ++tally_.modules[kSource].cpu_runs;
  plan_ = nullptr;
  stage_ = Stage::stepping;
  is_dropped_ = has_failed_ = false;
  attempt(0, [&] { plan_ = &setup_.plan_for(next, product.get()); });
  if (plan_ == nullptr) return true;
  states_.resize(plan_->steps.size());
  values_.resize(plan_->values.size());
  values_.front() = std::move(product);
  return true;
}

bool Lane::advance(const std::vector<Arrival>& arrivals) {
  const Detacher detacher;
  for (const Arrival& arrival : arrivals) receive(arrival);
  if (stage_ == Stage::stepping) take_steps();
  send_batches();
  while (waits_ == 0 && stage_ != Stage::ending_copies) {
    stage_ = stage_ == Stage::stepping ? Stage::ending_chains : Stage::ending_copies;
    wait_for_tracks();
  }
  if (waits_ != 0) return false;
  finish();
  return true;
}

bool Lane::is_ready(StepId id) const {
  return states_[id].progress == Progress::pending &&
         std::ranges::all_of(plan_->steps[id].after, [&](StepId earlier) {
           return states_[earlier].progress == Progress::done;
         });
}

// All that can be queued goes before each step on the host, so that the GPU works meanwhile.
void Lane::take_steps() {
  while (!has_failed_ && !is_dropped_) {
    std::optional<StepId> on_host;
    for (StepId id = 0; id < states_.size() && !has_failed_; ++id) {
      if (!is_ready(id)) continue;
      if (plan_->steps[id].track != kHostTrack) {
        attempt(id, [&] { take(id); });
      } else if (!on_host) {
        on_host = id;
      }
    }
    if (!on_host || has_failed_) return;
    attempt(*on_host, [&] { take(*on_host); });
  }
}

void Lane::take(StepId id) {
  const Step& step = plan_->steps[id];
  enter(id);
  for (const StepId earlier : step.follows) follow(states_[earlier].end);
  switch (step.action) {
    case Action::receive:
      return settle(id, {step.node == kSource ? std::vector<detail::product>{}
                                              : setup_.tables.on_host(step.node)});
    case Action::run: return settle(id, call(step));
    case Action::upload: return take_upload(id);
    case Action::download:
      ++tally_.modules[step.node].downloads;
      return settle(id, step.cross(values_[step.inputs.front()].get()));
    case Action::compare: compare(step); return settle(id, {});
    case Action::gate:
      is_dropped_ = !step.verdicts.empty() && !states_[step.verdicts.front()].keeps_item;
      return settle(id, {});
  }
}

void Lane::take_upload(StepId id) {
  const Step& step = plan_->steps[id];
  std::int64_t& uploads = tally_.modules[step.node].uploads;
  if (!setup_.graph.nodes[step.node].is_per_run) {
    ++uploads;
    return settle(id, step.cross(values_[step.inputs.front()].get()));
  }
  Tables::Copy copy = setup_.tables.on_this_gpu(plan_->values[step.inputs.front()], step.cross);
  if (copy.is_new) ++uploads;
  values_[step.outputs.front()] = std::move(copy.product);
  states_[id].end = copy.arrival;
  states_[id].progress = Progress::done;
}

detail::outcome Lane::call(const Step& step) {
  const Node& node = setup_.graph.nodes[step.node];
  inputs_.clear();
  for (const ValueId input : step.inputs) {
    const Value& value = plan_->values[input];
    inputs_.push_back({values_[input].get(), &origins_[value.node][value.made_by]});
  }
  module_report& counts = tally_.modules[step.node];
  ++(step.which == version::cpu ? counts.cpu_runs : counts.gpu_runs);
  const trace_range range{node.name};
  return node.call(step.which, inputs_, &item_,
                   node.sum ? sums_.at(step.node, step.share, step.which) : nullptr);
}

void Lane::compare(const Step& step) {
  const Node& node = setup_.graph.nodes[step.node];
  comparison both{node.allowed};
  if (node.role == Role::filter) {
    both.check("keeps the item", states_[step.verdicts[0]].keeps_item,
               states_[step.verdicts[1]].keeps_item);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    node.outputs[i].compare(both, values_[step.inputs[2 * i]].get(),
                            values_[step.inputs[2 * i + 1]].get());
  }
  module_report& counts = tally_.modules[step.node];
  ++counts.validated_items;
  counts.compared_values += both.values();
  counts.differing_values += both.differences();
  if (std::optional<difference> found = both.first()) {
    ++counts.differing_items;
    found->item = item_.number;
    found->module = node.name;
    add_difference(counts, *found);
  }
}

/// The step's track is attached.
void Lane::settle(StepId id, detail::outcome result) {
  const Step& step = plan_->steps[id];
  StepState& state = states_[id];
  state.rest = std::move(result.rest);
  state.keeps_item = result.keeps_item;
  for (std::size_t i = 0; i < result.products.size(); ++i) {
    values_[step.outputs[i]] = std::move(result.products[i]);
  }
  if (state.rest || step.action == Action::download) {
    state.ticket = {this, id};
    state.progress = Progress::waiting;
    return wait_for(event::record(), state.ticket);
  }
  if (step.is_followed) state.end = event::record();
  state.progress = Progress::done;
}

void Lane::wait_for(event end, Ticket& ticket) {
  const auto tell = [](void* context, apse_status status, const char* message) {
    const Ticket& told = *static_cast<const Ticket*>(context);
    told.lane->notify_({told.step, status, message});
  };
  check(apse_notify_when_done(end.raw(), tell, &ticket));
  ++waits_;
}

void Lane::receive(const Arrival& arrival) {
  --waits_;
  const StepId id = arrival.step;
  if (arrival.status != APSE_OK) fail(plan_->steps[id].node, {arrival.status, arrival.message});
  if (stage_ != Stage::stepping || has_failed_) return;
  if (!states_[id].rest) {
    states_[id].progress = Progress::done;
    return;
  }
  attempt(id, [&] {
    enter(id);
    const trace_range range{setup_.graph.nodes[plan_->steps[id].node].name};
    settle(id, std::exchange(states_[id].rest, nullptr)());
  });
}

// The work is done, so nothing is waited for. A task that had not heard of a halt would pass it on
// to the next item.
void Lane::collect_late_failures() {
  for (TrackId id = 0; id < tracks_.size(); ++id) {
    if (!tracks_[id].last_step) continue;
    attempt(*tracks_[id].last_step, [&] {
      attach(id);
      fence();
    });
  }
}

// The chains come first: their end mostly shows that the uploads are over too.
void Lane::wait_for_tracks() {
  const bool is_for_chains = stage_ == Stage::ending_chains;
  for (TrackId id = 0; id < tracks_.size(); ++id) {
    Track& track = tracks_[id];
    if (!track.last_step || is_chain(id) != is_for_chains) continue;
    track.ticket = {this, *track.last_step};
    attempt(*track.last_step, [&] {
      attach(id);
      // Asking the driver about work that has only just been queued would be a wasted call.
      const event end = event::record();
      if (is_chain(id) || !end.done()) wait_for(end, track.ticket);
    });
  }
}

// Each block goes back to the task that made it, whose cache will want it for the next item.
void Lane::finish() {
  collect_late_failures();
  for (StepId id = states_.size(); id-- > 0;) {
    const Step& step = plan_->steps[id];
    if (step.track < tracks_.size() && tracks_[step.track].task)
      attempt(id, [&] { attach(step.track); });
    states_[id] = {};
    for (const ValueId output : step.outputs) values_[output].reset();
  }
  states_.clear();
  bool has_used_gpu = false;
  for (Track& track : tracks_) {
    has_used_gpu = has_used_gpu || (track.last_step && &track != &tracks_[kHostTrack]);
    track.last_step.reset();
  }
  if (has_used_gpu) ++items_on_gpu_;
  if (has_failed_) {
    ++tally_.failed;
  } else if (is_dropped_) {
    ++tally_.dropped;
  }
}

std::int64_t Lane::add_to(report& sum) const {
  add_counts(sum, tally_);
  sums_.add_to(sum);
  return items_on_gpu_;
}

}  // namespace apse::flow::engine
