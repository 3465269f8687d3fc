#include "runtime/dist/loops.hpp"

#include <algorithm>
#include <boost/unordered_map.hpp>
#include <cstring>

#include "base/growable_struct.hpp"
#include "base/scope_exit.hpp"
#include "runtime/dist/loop_operands.hpp"
#include "runtime/dist/loop_queueing.hpp"
#include "runtime/dist/part_results.hpp"
#include "runtime/job/services.hpp"
#include "runtime/task/allocation.hpp"

namespace apse::impl::distributed {
namespace {

constexpr std::size_t kKeptPurposes = 64;

template <class T>
std::span<const T> listed(const T* first, std::int64_t count, const char* name) {
  if (count < 0 || count > std::int64_t{1} << 40)
    fail(APSE_ERR_INVALID, "`{}` cannot have a size of {}", name, count);
  return {count == 0 ? first : &required(first, name), static_cast<std::size_t>(count)};
}

/// Keys among a built-in loop's other arguments could look like a view.
FewOf<FoundView> views_in(const Loop& loop) {
  return find_views(loop.is_built_in
                        ? loop.args.first(std::min(loop.args.size(), sizeof(apse_global_view)))
                        : loop.args);
}

/// Formatting it takes as long as a launch, so each thread keeps those of its latest loops.
std::string purpose_of_loop(const Loop& loop, std::span<const apse_operand> operands) {
  struct Use {
    apse_dist_slice slice;
    std::uint64_t is_write;
  };
  std::vector<Use> uses;
  // Any other array is each locale's own.
  const auto add = [&](const apse_dist_slice& slice, apse_access access) {
    if (ArrayId{slice.array}.is_collective()) uses.push_back({slice, access & APSE_WRITE});
  };
  for (const apse_operand& operand : operands) add(operand.slice, operand.access);
  for (const FoundView& view : views_in(loop)) add(view.slice, view.access);

  static thread_local boost::unordered_map<comm::Message, std::string> known;
  if (known.size() == kKeptPurposes) known.clear();
  std::string& text = known[comm::Packer{}
                                .put(loop.function)
                                .put(loop.layout->key())
                                .put_list(std::span{std::as_const(uses)})
                                .take()];
  if (!text.empty()) return text;
  std::string made =
      fmt::format("a loop with body {:x} over {}", loop.function.id, loop.layout->exact_text());
  for (const auto& [slice, is_write] : uses)
    made.append(is_write != 0 ? ", writing " : ", reading ").append(slice_text(slice));
  return text = std::move(made);
}

}  // namespace

std::span<const apse_operand> operands_of(const apse_loop_info& info) {
  return listed(info.operands, info.operand_count, "operands");
}

std::span<const std::byte> args_of(const apse_loop_info& info) {
  return listed(static_cast<const std::byte*>(info.args),
                static_cast<std::int64_t>(info.args_bytes), "args");
}

Loops::Loops(Job& job, Directory& directory, Coherence& coherence, Assignments& assignments,
             const ViewBinder& binder, Transfers& transfers, ProxyResources& proxies,
             NodeFlags& flags)
    : remote_queues{job, flags, std::bind_front(&Loops::serve, this)},
      job_{job},
      directory_{directory},
      coherence_{coherence},
      assignments_{assignments},
      binder_{binder},
      transfers_{transfers},
      proxies_{proxies},
      flags_{flags},
      barrier_{job, flags} {
  offer_share(job, service::kBindViews, [this](Task& task, comm::Unpacker fields) {
    bind_all(task, unpack(task, fields));
    return comm::Message{};
  });
  offer_share(job, service::kRunLoop, std::bind_front(&Loops::serve, this));
}

comm::Message Loops::serve(Task& task, comm::Unpacker fields) {
  const Loop loop = unpack(task, fields);
  return share_of(task, loop, plans_.find_or_make(task, loop), nullptr).run_here();
}

apse_loop_results Loops::run(Task& task, const apse_loop_info& info, bool is_built_in) {
  if ((info.flags &
       ~std::uint64_t{APSE_DIST_WAIT | APSE_DIST_EACH_REPLICA | APSE_DIST_COMPARE_REPLICAS |
                      APSE_DIST_OTHER_WORK | APSE_DIST_CHECKED}) != 0)
    fail(APSE_ERR_INVALID, "the flags {:#x} are unknown", info.flags);
  if (info.result_bytes > MiB) fail(APSE_ERR_LIMIT, "a result has {} bytes", info.result_bytes);
  const std::span operands = operands_of(info);
  Loop loop{required(info.layout, "layout").shared,
            info.function,
            args_of(info),
            info.result_bytes,
            (info.flags & APSE_DIST_EACH_REPLICA) != 0,
            is_built_in,
            !is_built_in && (info.flags & APSE_DIST_OTHER_WORK) == 0,
            (info.flags & APSE_DIST_CHECKED) != 0};
  Operation operation{job_, task, loop.layout->is_collective(),
                      [&] { return purpose_of_loop(loop, operands); }};
  if (!loop.runs_only_on(task.job.locale()))
    loop.layout = directory_.publish(task, loop.layout, loop.locales());
  PlanPtr plan;
  const auto prepare = [&] {
    look_up(task, loop, operands, ArrayId{info.results});
    plan = check(task, operation, loop);
    use_replicas(task, operation, loop, info.flags);
    if (!operation.is_shared() || !plan || plan->sends_requests ||
        !may_be_queued(task, loop, info.flags))
      return false;
    remote_queues.catch_up(task.timeline.yield);
    return true;
  };
  operation.step_without_waiting(barrier_, std::cref(prepare));

  std::list<OwnedArray> temporaries;
  if (!plan) {
    fetch(task, operation, loop, temporaries);
    plan = plans_.find_or_make(task, loop);
  }
  const std::vector<Exchange> exchanges = ready_halos(task, loop, *plan);
  const ScopeExit note{[&] { ignore_failure([&] { note_writes(task, loop); }); }};
  const bool will_wait = (info.flags & APSE_DIST_WAIT) != 0 && !task.timeline.may_defer();
  // Whoever catches the failure of a loop that waits may free what its kernels use.
  ScopeExit wait_anyway{[&] {
    if (will_wait) ignore_failure([&] { task.timeline.synchronize(); });
  }};
  const bool is_queued = plan->shares != LoopPlan::Shares::unknown &&
                         may_be_queued(task, loop, info.flags) &&
                         queue_shares(task, loop, plan, info.context);
  const apse_loop_results results =
      is_queued ? apse_loop_results{} : run_shares(task, operation, loop, plan, info.context);
  if (is_queued || operation.is_shared()) note_in_arrays(task, loop);
  wait_anyway.dismiss();
  ScopeExit drop_results{[&] {
    if (results.block.addr != 0)
      ignore_failure([&] { task.allocator.free(block_at(task, results.block)); });
  }};
  if (operation.finish(info.flags)) {
    for (const auto& [array, version] : exchanges)
      coherence_.note_exchange(task, *array, version, loop.corners());
  }
  drop_results.dismiss();
  return results;
}

void Loops::look_up(Task& task, Loop& loop, std::span<const apse_operand> operands,
                    ArrayId results) {
  if (results != ArrayId{}) loop.results = directory_.find(task, results, APSE_WRITE);
  for (const apse_operand& operand : operands) {
    const apse_access access = (operand.access & APSE_WRITE) != 0 ? APSE_WRITE : APSE_READ;
    loop.operands.push_back({directory_.find(task, operand.slice, access), operand.use, access});
  }
  // A halo cannot travel beside a loop that writes the array.
  for (Loop::Operand& read : loop.operands) {
    const auto writes_it = [&](const Loop::Operand& other) {
      return other.access == APSE_WRITE && other.section.array == read.section.array;
    };
    if (read.use == APSE_USE_PART_WITH_HALO && std::ranges::any_of(loop.operands, writes_it))
      read.use = APSE_USE_PART;
  }
  for (const auto& [offset, slice, access, flags] : views_in(loop)) {
    const auto find = [&, &slice = slice, access = access] {
      return directory_.find(task, slice, access);
    };
    loop.views.push_back({naming_failure("a global view", find), access, flags, offset});
  }
  // A thread's accesses to an element keep their order only if they all take the same route.
  FewOf<ArrayId> updated;
  for (const Loop::View& view : loop.views) {
    if (view.access == APSE_WRITE && (view.flags & APSE_VIEW_USES_ATOMICS) != 0)
      updated.push_back(view.section.array->id);
  }
  for (Loop::View& view : loop.views) {
    view.flags &= APSE_VIEW_SENDS_REQUESTS;
    if (std::ranges::count(updated, view.section.array->id) > 0)
      view.flags |= APSE_VIEW_USES_ATOMICS;
  }
}

void Loops::pack(const Loop& loop, int caller, comm::Packer& out) {
  std::vector<apse_operand> operands;
  for (const auto& [section, use, access] : loop.operands)
    operands.push_back({section.for_caller(), use, access});
  out.put(loop.layout->key()).put(caller).put(loop.function).put_bytes(loop.args);
  out.put(loop.result_bytes)
      .put(loop.runs_each_replica)
      .put(loop.is_built_in)
      .put(loop.has_only_kernels)
      .put(loop.is_checked)
      .put(loop.results ? loop.results->id : ArrayId{})
      .put_list(std::span{std::as_const(operands)});
}

Loop Loops::unpack(Task& task, comm::Unpacker fields) {
  const auto key = fields.get<Layout::Key>();
  Loop loop{directory_.find(task, key, fields.get<int>()),
            fields.get<apse_function>(),
            fields.get_bytes(),
            fields.get<std::size_t>(),
            fields.get<bool>(),
            fields.get<bool>(),
            fields.get<bool>(),
            fields.get<bool>()};
  const auto results = fields.get<ArrayId>();
  look_up(task, loop, fields.get_list<apse_operand>(), results);
  return loop;
}

Loops::PlanPtr Loops::check(Task& task, const Operation& operation, const Loop& loop) {
  const PlanPtr known = plans_.find(task, loop);
  if (!known) {
    for (const Loop::Operand& operand : loop.operands) check_operand(loop, operand);
  }
  if (loop.results) check_results(loop);
  return known ? known : check_reach(task, operation, loop);
}

// No locale may begin while another may still refuse. One locale alone binds before it launches.
Loops::PlanPtr Loops::check_reach(Task& task, const Operation& operation, const Loop& loop) {
  if (operation.is_shared()) {
    if (std::ranges::none_of(loop.operands, std::bind_front(must_be_fetched, std::cref(loop))))
      return plans_.find_or_make(task, loop);
    bind_all(task, loop);
    return nullptr;
  }
  const std::span locales = loop.locales();
  if (locales.size() <= 1) return nullptr;
  const auto entry_for = [&](const Loop::View& view) {
    return Array::Reach{loop.layout->key(), loop.runs_each_replica,
                        loop.is_built_in,   view.section.layout->key(),
                        view.access,        view.flags};
  };
  const auto is_known = [&](const Loop::View& view) {
    const std::lock_guard lock{view.section.array->cache.mutex};
    return view.section.array->cache.reached.contains(entry_for(view));
  };
  if (std::ranges::all_of(loop.views, is_known)) return nullptr;
  const auto run_here = [&] {
    bind_all(task, loop);
    return comm::Message{};
  };
  run_on_locales(task, locales,
                 {service::kBindViews,
                  [&](comm::Packer& out) { pack(loop, task.job.locale(), out); }, run_here});
  for (const Loop::View& view : loop.views) {
    const std::lock_guard lock{view.section.array->cache.mutex};
    view.section.array->cache.reached.insert(entry_for(view));
  }
  return nullptr;
}

void Loops::bind_all(Task& task, const Loop& loop) {
  for (const std::size_t part : loop.parts_on(task.job.locale())) {
    for (const Loop::View& view : loop.views) loop.bind(task, binder_, view, part);
  }
}

void Loops::use_replicas(Task& task, const Operation& operation, const Loop& loop,
                         std::uint64_t flags) {
  using enum Coherence::Use;
  if (loop.layout->indices().empty()) return;
  const auto is_own_job = [&](const Section& section) {
    return !operation.is_shared() || !Coherence::can_be_left_to_home(task, *section.array);
  };
  for (const Loop::View& view : loop.views) {
    if (is_own_job(view.section)) coherence_.read_as_one(task, view.section);
  }
  for (const auto& [section, use, access] : loop.operands) {
    if (use == APSE_USE_BY_POSITION && access == APSE_READ && is_own_job(section))
      coherence_.read_as_one(task, section);
  }
  const bool all_run_the_same = loop.layout->is_replicated() && loop.runs_each_replica;
  for (const auto& [section, use, access] : loop.operands) {
    if (access == APSE_READ || !is_own_job(section)) continue;
    use == APSE_USE_BY_POSITION
        ? assignments_.prepare_write(task, section, flags)
        : coherence_.use_replicas(task, *section.array,
                                  all_run_the_same ? write_each : write_apart);
  }
}

std::vector<Loops::Exchange> Loops::ready_halos(Task& task, const Loop& loop,
                                                const LoopPlan& plan) {
  std::vector<Exchange> exchanges;
  for (std::size_t k = 0; k < loop.operands.size(); ++k) {
    const Loop::Operand& operand = loop.operands[k];
    if (operand.use == APSE_USE_BY_POSITION) continue;
    const ArrayPtr& array = operand.section.array;
    const std::optional version = coherence_.stale_halos(task, *array, loop.corners());
    if (!version) continue;
    if (operand.use != APSE_USE_PART_WITH_HALO) {
      assignments_.exchange_halos(task, array->id, APSE_DIST_WAIT, loop.layout->is_collective(),
                                  loop.corners());
    } else if (plan.fills_all_halos[k]) {
      exchanges.push_back({array, *version});
    }
  }
  return exchanges;
}

void Loops::fetch(Task& task, Operation& operation, Loop& loop,
                  std::list<OwnedArray>& temporaries) {
  for (Loop::Operand& operand : loop.operands) {
    if (!must_be_fetched(loop, operand)) continue;
    const ArrayForm& form = operand.section.array->form;
    const OwnedArray& temporary = temporaries.emplace_back(
        directory_, task,
        directory_.create(task, {loop.layout, form.element_bytes, form.alignment}));
    assignments_.copy(task, operation, temporary.section, operand.section);
    operand.section = temporary.section;
  }
}

Share Loops::share_of(Task& task, const Loop& loop, const PlanPtr& plan, void* context) {
  return {service::kRunLoop, [&](comm::Packer& out) { pack(loop, task.job.locale(), out); },
          [&, context] {
            LoopShare share{task, loop, plan, transfers_, proxies_};
            share.run(context);
            return share.read_results();
          }};
}

bool Loops::queue_shares(Task& task, const Loop& loop, const PlanPtr& plan, void* context) {
  if (points_into_a_block(task, loop.args)) return false;
  const std::span locales = loop.locales();
  if (plan->shares == LoopPlan::Shares::are_kernels &&
      remote_queues.queue(task, locales, share_of(task, loop, plan, context), loop.layout))
    return true;
  // The wait before the task's next launch would not yield, and a native stream would miss it.
  if (task.timeline.yield || task.timeline.has_native_streams) return false;
  queue_on_host_stream(
      // NOLINTNEXTLINE(bugprone-exception-escape): as for Loop
      task, [this, plan, own = loop,
             args = comm::Message(loop.args.begin(), loop.args.end())](Task& helper) mutable {
        own.args = args;
        run_on_locales(helper, own.locales(), share_of(helper, own, plan, nullptr));
      });
  return true;
}

LayoutPtr Loops::results_layout(const Layout& loop) const {
  const std::vector<int>& locales = loop.locales();
  const bool is_on_own_node =
      loop.is_collective()
          ? barrier_.is_possible()
          : locales != std::vector{job_.locale()} &&
                std::ranges::all_of(locales, [&](int each) { return flags_.reaches(each); });
  if (!is_on_own_node || locales.empty() || loop.has_host() || loop.is_replicated()) return nullptr;
  return one_for_each_part(loop);
}

apse_loop_results Loops::run_shares(Task& task, Operation& operation, const Loop& loop,
                                    const PlanPtr& plan, void* context) {
  const int own = task.job.locale();
  const std::span locales = loop.locales();
  if (!operation.is_shared() && loop.runs_only_on(own)) {
    LoopShare share{task, loop, plan, transfers_, proxies_};
    share.run(context);
    return share.take_results();
  }
  std::vector<comm::Message> replies = operation.run(locales, share_of(task, loop, plan, context));
  if (!loop.returns_results()) {
    using enum LoopPlan::Shares;
    if (!operation.is_shared() && !locales.empty())
      plan->shares =
          std::ranges::all_of(replies, &comm::Message::empty) ? are_kernels : send_requests;
    return {};
  }

  const comm::Message all = results_in_order(operation.gather(std::move(replies)));
  if (all.empty()) return {};
  const Block& block =
      task.allocator.allocate(task.pools.staging_near(task.near_gpu()), {all.size()});
  std::ranges::copy(all, pointer_to(block.address()));
  return {{{own, APSE_HOST}, block.address()},
          static_cast<std::int64_t>(all.size() / loop.result_bytes)};
}

void Loops::note_writes(Task& task, const Loop& loop) {
  for (const Loop::Operand& operand : loop.operands) {
    if (operand.access == APSE_WRITE) coherence_.note_write(task, *operand.section.array);
  }
  for (const Loop::View& view : loop.views) {
    if (view.access == APSE_WRITE) coherence_.note_write(task, *view.section.array);
  }
}

}  // namespace apse::impl::distributed
