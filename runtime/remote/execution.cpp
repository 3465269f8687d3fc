#include "runtime/remote/execution.hpp"

#include <apse/task.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/scope_exit.hpp"
#include "runtime/job/services.hpp"
#include "runtime/remote/functions.hpp"
#include "runtime/task/background.hpp"
#include "runtime/task/coforall.hpp"

namespace apse::impl {
namespace {

comm::Message request_for(const Task& task, const RemoteCall& call) {
  const std::int64_t hops =
      task.timeline.whole_nesting().hops + (task.job.is_remote(call.where) ? 1 : 0);
  if (hops > APSE_MAX_NESTING) {
    fail(APSE_ERR_LIMIT, "`on` is nested {} deep between locales, which is the limit",
         APSE_MAX_NESTING);
  }
  const RemoteCallHeader header{call.where, call.function, hops};
  comm::Message request(sizeof header + call.args.size());
  std::ranges::copy(call.args, std::ranges::copy(comm::bytes_of(header), request.begin()).out);
  return request;
}

RemoteCall unpack_call(comm::ByteView request) {
  comm::Unpacker fields{request};
  const auto header = fields.get<RemoteCallHeader>();
  return {header.where, header.function, fields.rest()};
}

comm::Message reply_for(const Outcome& outcome) {
  const LastError& error = outcome.error;
  comm::Packer reply;
  if (reply.put(error.status); error.status == APSE_OK) {
    return reply
        .put_bytes({static_cast<const std::byte*>(outcome.result.get()), outcome.result_bytes})
        .take();
  }
  reply.put_text(error.message).put(error.halt.has_value());
  if (error.halt) reply.put(*error.halt);
  reply.put(error.of_tasks.size());
  for (const TaskError& each : error.of_tasks) {
    reply.put(each.index).put(each.status).put_text(each.message);
  }
  return reply.take();
}

Outcome outcome_in(comm::ByteView reply) {
  comm::Unpacker fields{reply};
  Outcome outcome{{fields.get<apse_status>(), {}, {}}};
  if (outcome.error.status != APSE_OK) {
    outcome.error.message = fields.get_text();
    if (fields.get<bool>()) outcome.error.halt = fields.get<HaltSite>();
    for (auto left = fields.get<std::size_t>(); left > 0; --left) {
      outcome.error.of_tasks.push_back(
          {fields.get<std::int64_t>(), fields.get<apse_status>(), std::string{fields.get_text()}});
    }
  } else if (const comm::ByteView result = fields.get_bytes(); !result.empty()) {
    outcome.result.reset(std::malloc(result.size()));  // NOLINT(*-no-malloc): the caller frees it
    if (!outcome.result) throw std::bad_alloc{};
    std::memcpy(outcome.result.get(), result.data(), result.size());
    outcome.result_bytes = result.size();
  }
  return outcome;
}

/// The first failure is the one that is reported.
template <class Step>
void attempt(Outcome& outcome, Step step) {
  try {
    step();
  } catch (...) {
    if (outcome.error.status == APSE_OK) outcome.error = current_error();
  }
}

/// `request` is from request_for(), so the arguments in it are aligned.
Outcome run_here(Task& task, comm::ByteView request) {
  const RemoteCall call = unpack_call(request);
  Outcome outcome;
  attempt(outcome, [&] {
    const apse_body body = find_function(call.function);
    const std::size_t depth = task.scopes.depth();
    task.scopes.enter(task.arrive_at(call.where));
    attempt(outcome, [&] {
      apse_bytes result{};
      LastError earlier = std::exchange(last_error(), {});
      const ScopeExit restore{[&] { last_error() = std::move(earlier); }};
      const apse_status status = body(call.args.data(), call.args.size(), &result);
      outcome.result.reset(result.data);
      outcome.result_bytes = result.data != nullptr ? result.bytes : 0;
      outcome.error = error_behind(status);
    });
    if (task.scopes.depth() != depth + 1) {
      attempt(outcome, [] { fail(APSE_ERR_STATE, "the function left an `on` or a branch open"); });
    }
    task.begin_call();
    task.scopes.return_to(depth);
    task.report_late_errors();
  });
  return outcome;
}

/// On a thread of Apse's own, whose task ends with the call.
Outcome run_as_own_task(comm::ByteView request) {
  Outcome outcome;
  const auto run = [&](Task& task) {
    const TraceScope scope{task.timeline.counters.listener(), "body of an on", nullptr};
    const std::int64_t hops = comm::unpack<RemoteCallHeader>(request).hops;
    task.timeline.nesting.hops =
        static_cast<int>(std::clamp<std::int64_t>(hops, 0, APSE_MAX_NESTING));
    outcome = run_here(task, request);
  };
  run_as_new_task(run, [&](const auto& step) { attempt(outcome, step); });
  return outcome;
}

Outcome send(Task& task, int locale, comm::ByteView request) {
  task.timeline.synchronize();
  const Blocked blocked{!task.timeline.yield};
  Outcome outcome =
      outcome_in(task.job.world()->call(locale, service::kExecution, request, task.timeline.yield));
  if (outcome.error.status != APSE_OK) {
    outcome.error.message = fmt::format("on locale {}: {}", locale, outcome.error.message);
  }
  return outcome;
}

}  // namespace

Outcome run_call(Task& task, const RemoteCall& call) {
  if (!task.job.is_remote(call.where)) return run_here(task, request_for(task, call));
  task.timeline.synchronize();
  task.report_late_errors();
  return send(task, call.where.locale, request_for(task, call));
}

void start_call(Task& task, const RemoteCall& call, Loans& loans) {
  task.job.expect_to_exist(call.where);
  // The body may wait for other branches, so it must not queue behind any.
  task.timeline.scope().streams[APSE_HOST] =
      &task.timeline.streams.take_for_branch(APSE_HOST, APSE_MAX_TASKS);
  const Loans::Branch branch = loans.open(task, call.lent);
  ScopeExit take_back{[&] { ignore_failure([&] { loans.close(task, branch); }); }};
  // Any thread may carry out a background operation, and its own task must stay out of it. So even
  // a local call gets a new one.
  auto work = [&loans, branch, where = call.where,
               request = request_for(task, call)](Task& helper) {
    Outcome outcome;
    attempt(outcome, [&] {
      if (helper.job.is_remote(where)) {
        outcome = send(helper, where.locale, request);
      } else {
        const Blocked blocked{true};
        helper.pool.threads.run(
            1, [&](std::int64_t /*index*/) { outcome = run_as_own_task(request); }, {});
      }
    });
    attempt(outcome, [&] { loans.close(helper, branch); });
    if (outcome.error.status != APSE_OK) throw Failure{outcome.error.status, outcome.error.message};
  };
  const Stamp end = run_in_background(task, "a non-blocking operation", {}, std::move(work));
  take_back.dismiss();
  loans.set_end(task, branch, end);
}

void offer_execution(comm::World& world) {
  world.offer(service::kExecution, [](comm::ByteView request, comm::Conversation& /*caller*/) {
    // The body may block until another request is served.
    if (!step_aside()) {
      return reply_for(
          {{APSE_ERR_LIMIT, "the system starts no more threads, and an `on` needs one", {}}});
    }
    return reply_for(run_as_own_task(request));
  });
}

}  // namespace apse::impl
