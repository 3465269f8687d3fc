#include "runtime/dist/operation.hpp"

#include <apse/dist.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/dispatcher.hpp"
#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/job/services.hpp"
#include "runtime/task/coforall.hpp"

namespace apse::impl::distributed {
namespace {

bool has_others(const Task& task, std::span<const int> locales) {
  return std::ranges::count(locales, task.job.locale()) < std::ssize(locales);
}

}  // namespace

void offer_share(const Job& job, comm::Service service,
                 std::function<comm::Message(Task&, comm::Unpacker)> serve) {
  if (job.world() == nullptr) return;
  const auto answer = [serve = std::move(serve)](comm::Unpacker fields) {
    if (!step_aside()) fail(APSE_ERR_LIMIT, "the system starts no more threads");
    comm::Message reply;
    FirstFailure failure;
    const auto run = [&](Task& task) {
      task.timeline.nesting.hops = std::clamp(fields.get<int>(), 0, APSE_MAX_NESTING);
      reply = serve(task, fields);
    };
    run_as_new_task(run, [&](const auto& step) { failure.attempt(step); });
    failure.rethrow();
    return reply;
  };
  job.world()->offer(service, [&job, answer](comm::ByteView request, comm::Conversation& /*from*/) {
    return naming_locale(job.locale(), [&] { return answer(comm::Unpacker{request}); });
  });
}

std::vector<comm::Message> send_to_locales(Task& task, std::span<const int> locales,
                                           const Share& share) {
  const int own = task.job.locale();
  std::vector<comm::Message> replies(locales.size());
  std::vector<std::pair<comm::Message*, comm::Call>> calls;
  if (has_others(task, locales)) {
    const int hops = task.timeline.whole_nesting().hops + 1;
    if (hops > APSE_MAX_NESTING)
      fail(APSE_ERR_LIMIT, "calls are nested {} deep between locales", APSE_MAX_NESTING);
    comm::Packer out;
    share.pack(out.put(hops));
    const comm::Message request = out.take();
    for (std::size_t k = 0; k < locales.size(); ++k) {
      if (locales[k] == own) continue;
      calls.emplace_back(&replies[k], task.job.world()->open(locales[k], share.service, request,
                                                             task.timeline.yield));
    }
  }
  FirstFailure failure;
  if (const auto here = std::ranges::find(locales, own); here != locales.end()) {
    failure.attempt(
        [&] { replies[static_cast<std::size_t>(here - locales.begin())] = share.run_here(); });
  }
  if (!calls.empty()) {
    task.timeline.flush_batches();
    const Blocked blocked{!task.timeline.yield};
    for (auto& each : calls) failure.attempt([&] { *each.first = each.second.finish(); });
  }
  failure.rethrow();
  return replies;
}

std::vector<comm::Message> run_on_locales(Task& task, std::span<const int> locales,
                                          const Share& share) {
  if (!has_others(task, locales)) return send_to_locales(task, locales, share);
  task.timeline.expect_not_recording("work on another locale");
  const auto wait = [&] {
    task.timeline.synchronize();
    task.report_late_errors();
  };
  wait();
  // One operation fails once, even if it does so on several locales.
  ScopeExit drop_own_failure{[&] { ignore_failure(wait); }};
  std::vector<comm::Message> replies = send_to_locales(task, locales, share);
  drop_own_failure.dismiss();
  return replies;
}

Operation::Operation(Job& job, Task& task, bool is_collective,
                     const std::function<std::string()>& purpose)
    : job_{job},
      task_{task},
      is_shared_{is_collective && task.job.world() != nullptr},
      purpose_{is_shared_ ? purpose() : std::string{}} {}

// An operation with nothing to do must not pass a promise on to the next.
Operation::~Operation() {
  LastStep& last = task_.timeline.scope().last_step;
  if (last == LastStep::open) last = LastStep::closed;
}

void Operation::step(const std::function<void()>& work, bool leaves_late_errors) {
  if (!is_shared_) return work();
  std::optional<Failure> failure;
  try {
    work();
    task_.timeline.synchronize();
    if (!leaves_late_errors) task_.report_late_errors();
  } catch (...) {
    failure = current_failure();
    ignore_failure([&] { task_.timeline.synchronize(); });
  }
  job_.collectively([&] { job_.agree(purpose_, failure, task_.timeline.yield); });
}

std::vector<comm::Message> Operation::run(std::span<const int> locales, const Share& share) {
  if (!is_shared_) return run_on_locales(task_, locales, share);
  std::vector<comm::Message> own(1);
  step([&] { own.front() = share.run_here(); });
  return own;
}

std::vector<comm::Message> Operation::gather(std::vector<comm::Message> replies) {
  if (!is_shared_) return replies;
  comm::World& world = *job_.world();
  comm::Message own = std::move(replies.front());
  replies.clear();
  job_.collectively([&] {
    const std::vector<std::size_t> sizes = world.all_gather(own.size());
    own.resize(std::ranges::max(sizes));
    comm::Message all(own.size() * sizes.size());
    world.all_gather(own, all, task_.timeline.yield);
    for (const std::size_t size : sizes) {
      const comm::ByteView reply = comm::ByteView{all}.subspan(replies.size() * own.size(), size);
      replies.emplace_back(reply.begin(), reply.end());
    }
  });
  return replies;
}

bool Operation::finish(std::uint64_t flags) {
  if (is_shared_) return true;
  if ((flags & APSE_DIST_WAIT) == 0 || task_.timeline.may_defer()) return false;
  task_.timeline.synchronize();
  task_.report_late_errors();
  return true;
}

}  // namespace apse::impl::distributed
