#include "runtime/dist/operation.hpp"

#include <apse/dist.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/dispatcher.hpp"
#include "base/first_failure.hpp"
#include "base/scope_exit.hpp"
#include "runtime/dist/fan_out.hpp"
#include "runtime/job/services.hpp"
#include "runtime/task/coforall.hpp"

namespace apse::impl::distributed {
namespace {

bool has_others(const Task& task, std::span<const int> locales) {
  return std::ranges::count(locales, task.job.locale()) < std::ssize(locales);
}

}  // namespace

bool need_a_tree(const Job& job, std::span<const int> locales) {
  return std::ssize(locales) > job.fan_out + 1;
}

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
  job.world()->offer(service, [&job, service, answer](comm::ByteView received,
                                                      comm::Conversation& /*from*/) {
    FanOut others = FanOut::pass_on(*job.world(), service, received);
    FirstFailure failure;
    comm::Message reply;
    failure.attempt([&] {
      reply = naming_locale(job.locale(), [&] { return answer(comm::Unpacker{others.request()}); });
    });
    reply = others.reply_with(std::move(reply), failure);
    failure.rethrow();
    return reply;
  });
}

std::vector<comm::Message> send_to_locales(Task& task, std::span<const int> locales,
                                           const Share& share) {
  const int own = task.job.locale();
  std::optional<FanOut> calls;
  if (has_others(task, locales)) {
    const int hops = task.timeline.whole_nesting().hops + 1;
    if (hops > APSE_MAX_NESTING)
      fail(APSE_ERR_LIMIT, "calls are nested {} deep between locales", APSE_MAX_NESTING);
    comm::Packer out;
    share.pack(out.put(hops));
    std::vector others(locales.begin(), locales.end());
    std::erase(others, own);
    calls.emplace(*task.job.world(), share.service, others, task.job.fan_out, out.take(),
                  task.timeline.yield);
  }
  FirstFailure failure;
  const auto here = std::ranges::find(locales, own);
  comm::Message own_reply;
  if (here != locales.end()) failure.attempt([&] { own_reply = share.run_here(); });
  std::vector<comm::Message> replies;
  if (calls) {
    task.timeline.flush_batches();
    const Blocked blocked{!task.timeline.yield};
    replies = calls->finish(failure);
  }
  failure.rethrow();
  if (here != locales.end())
    replies.insert(replies.begin() + (here - locales.begin()), std::move(own_reply));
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

void Operation::step(const std::function<void()>& work) {
  if (!is_shared_) return work();
  std::optional<Failure> failure;
  try {
    work();
    wait_for_task();
  } catch (...) {
    failure = failure_after_waiting();
  }
  agree(failure);
}

void Operation::wait_for_task() const {
  task_.timeline.synchronize();
  task_.report_late_errors();
}

Failure Operation::failure_after_waiting() const {
  Failure failure = current_failure();
  ignore_failure([&] { task_.timeline.synchronize(); });
  return failure;
}

void Operation::agree(const std::optional<Failure>& failure) const {
  job_.collectively([&] { job_.agree(purpose_, failure, task_.timeline.yield); });
}

void Operation::step_without_waiting(StreamBarrier& barrier, const std::function<bool()>& work) {
  if (!is_shared_ || !barrier.is_possible()) return step(work);
  std::optional<Failure> failure;
  try {
    if (!barrier.announce(task_, work())) wait_for_task();
  } catch (...) {
    failure = failure_after_waiting();
  }
  const ScopeExit forget{[&] {
    if (barrier_ == nullptr) barrier.forget_halts(task_);
  }};
  agree(failure);
  switch (barrier.who_is_ready()) {
    case StreamBarrier::Ready::none: return;
    case StreamBarrier::Ready::some: return step([] {});
    case StreamBarrier::Ready::all: barrier_ = &barrier;
  }
}

void Operation::queue_between_barriers(const Share& share) {
  FirstFailure failure;
  bool is_queued = false;
  failure.attempt([&] {
    barrier_->enter(task_);
    share.run_here();
    is_queued = true;
  });
  bool have_all = false;
  failure.attempt([&] { have_all = barrier_->leave(task_, !is_queued); });
  if (!have_all) step([&] { failure.rethrow(); });
}

std::vector<comm::Message> Operation::run(std::span<const int> locales, const Share& share) {
  if (!is_shared_) return run_on_locales(task_, locales, share);
  std::vector<comm::Message> own(1);
  barrier_ != nullptr ? queue_between_barriers(share)
                      : step([&] { own.front() = share.run_here(); });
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
  if (is_shared_) return barrier_ == nullptr;
  if ((flags & APSE_DIST_WAIT) == 0 || task_.timeline.may_defer()) return false;
  wait_for_task();
  return true;
}

}  // namespace apse::impl::distributed
