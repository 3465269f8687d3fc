#include "runtime/task/background.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

namespace apse::impl {
namespace {

/// Work counts as running from when it is queued, perhaps behind a long kernel.
std::shared_ptr<void> count_as_running() {
  Activity::count_tasks(1);
  return {nullptr, [](void* /*none*/) { Activity::count_tasks(-1); }};
}

void work_in_background(TaskPool& pool, const Yield& yield,
                        const std::function<void(Task& helper)>& work) {
  run_as_helper(pool, yield, [&](Task& helper) {
    const TraceScope scope{helper.timeline.counters.listener(), "in the background", nullptr};
    work(helper);
  });
}

Stamp with_status(Task& task, std::shared_ptr<AsyncStatus> status, Stamp end) {
  status->add_work(end);
  task.timeline.statuses.add(std::move(status));
  return end;
}

}  // namespace

void run_as_helper(TaskPool& pool, const Yield& yield, const std::function<void(Task&)>& work) {
  Task& helper = pool.take();
  const ScopeExit give_back{[&] {
    ignore_failure([&] { helper.finish(); });
    pool.give_back(helper);
  }};
  helper.timeline.yield = yield;
  work(helper);
  helper.scopes.fence();
  helper.report_late_errors();
}

Stamp run_on_fiber(ProgressThread& thread, Task& task, const char* what,
                   std::span<const Stamp> also_after, std::function<void(Task& helper)> work) {
  auto status = std::make_shared<AsyncStatus>();
  auto start = [&thread, &pool = task.pool, what, status, running = count_as_running(),
                work = std::move(work)](Timeline::Detached rest) mutable {
    const auto name = [what] { return what; };
    try {
      thread.run([&pool, name, status, running = std::move(running), work = std::move(work),
                  rest = std::move(rest)](const Yield& yield) mutable {
        try {
          for (const Stamp earlier : rest.after) earlier.wait(/*is_submitter=*/false, yield);
          work_in_background(pool, yield, work);
        } catch (...) {
          status->fail_with_current_exception(name);
        }
        running.reset();
        rest.finish();
      });
      return true;
    } catch (...) {
      status->fail_with_current_exception(name);
      return false;
    }
  };
  return with_status(task, status, task.timeline.submit_detached(also_after, std::move(start)));
}

Stamp run_in_background(Task& task, const char* what, std::span<const Stamp> also_after,
                        std::function<void(Task& helper)> work) {
  auto status = std::make_shared<AsyncStatus>();
  auto run = [&task, what, status, queued = count_as_running(), work = std::move(work)]() mutable {
    const RunningTask running;
    queued.reset();
    try {
      work_in_background(task.pool, {}, work);
    } catch (...) {
      status->fail_with_current_exception([what] { return what; });
    }
  };
  return with_status(task, status, task.timeline.submit_to_host(also_after, std::move(run)));
}

void start_copy(Task& task, const Located& dst, const Located& src, const Box& box) {
  const std::array ends{std::pair{dst, Access::write}, std::pair{src, Access::read}};
  StampSet conflicts;
  for (const auto& [end, access] : ends) {
    if (end.block != nullptr)
      end.block->uses.collect(end.range, conflicting_with(access), conflicts);
  }
  if (!Copier::occupies_the_cpu(dst, src, box.bytes()) &&
      std::ranges::none_of(conflicts.all(), &Stamp::is_of_host)) {
    for (const Stamp conflict : conflicts.all()) task.timeline.follow(conflict);
    return task.copier.copy_box(dst, src, box);
  }
  const Stamp stamp =
      run_in_background(task, "a non-blocking operation", conflicts.all(), [=](Task& helper) {
        // The real blocks list this very copy as a use, which it must not wait for.
        Block to;
        Block from;
        helper.copier.copy_box({dst.range, dst.space, &to}, {src.range, src.space, &from}, box);
      });
  for (const auto& [end, access] : ends) {
    if (end.block != nullptr) end.block->uses.add(stamp, end.range, access);
  }
}

}  // namespace apse::impl
