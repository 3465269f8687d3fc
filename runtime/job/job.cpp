#include "runtime/job/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/machine_notes.hpp"
#include "base/scope_exit.hpp"
#include "comm/connect.hpp"
#include "runtime/config/settings.hpp"
#include "runtime/hooks/activity.hpp"
#include "runtime/job/services.hpp"
#include "runtime/topology/machine.hpp"

namespace apse::impl {
namespace {

std::unique_ptr<comm::World> join_world(const apse_config& config) {
  const apse_mpi mpi = read_mpi_setting(config);
  if (mpi == APSE_MPI_OFF) return nullptr;
  comm::MpiOptions options{mpi == APSE_MPI_ON, std::nullopt};
  if (config.mpi_comm != 0) options.communicator = config.mpi_comm - 1;
  std::unique_ptr<comm::Transport> ranks = comm::connect(options);
  return ranks && ranks->size() > 1 ? std::make_unique<comm::World>(std::move(ranks)) : nullptr;
}

struct LocaleFacts {
  int gpus;
  std::uint32_t hash_of_notes;
  apse_switch gpu_aware_mpi;
};

}  // namespace

Job::Job(const apse_config& config, std::unique_ptr<comm::Transport> transport)
    : mpi_comm_{config.mpi_comm},
      world_{transport ? std::make_unique<comm::World>(std::move(transport)) : join_world(config)},
      locale_{world_ ? world_->rank() : 0},
      deadlocks_{world_.get(), [this] { return role(); }} {
  if (!world_) return;
  world_->offer(service::kAbandon, [this](comm::ByteView /*request*/, comm::Conversation& caller) {
    failed_locale_ = caller.peer();
    return comm::Message{};
  });
  world_->offer(service::kFailCollective,
                [this](comm::ByteView request, comm::Conversation& /*caller*/) {
                  comm::Unpacker fields{request};
                  const auto number = fields.get<std::uint64_t>();
                  fail_agreement(number, fields.get_text());
                  return comm::Message{};
                });
}

int Job::gpu_count(int locale) const {
  if (locale < 0 || locale >= locale_count()) {
    fail(APSE_ERR_INVALID, "there is no locale {}: the job has {}", locale, locale_count());
  }
  return gpu_counts_[static_cast<std::size_t>(locale)];
}

void Job::expect_to_exist(apse_place place) const {
  const int gpus = gpu_count(place.locale);
  if (place.sublocale >= APSE_HOST && place.sublocale < gpus) return;
  fail(APSE_ERR_INVALID, "there is no sublocale {}: locale {} has the host (-1) and GPUs 0 to {}",
       place.sublocale, place.locale, gpus - 1);
}

int Job::gpu_of(apse_place place) const {
  if (sublocale_of(place) == APSE_HOST) fail(APSE_ERR_INVALID, "the place is a host, not a GPU");
  return place.sublocale;
}

void Job::refuse(apse_place place) const {
  expect_to_exist(place);
  fail(APSE_ERR_UNSUPPORTED,
       "the place is on locale {}, but this call works only within the caller's locale, {}",
       place.locale, locale_);
}

std::optional<comm::LocalJob> Job::local_job() const {
  if (world_) return world_->local_job();
  // Ranks outside a communicator may never start Apse, so they are not waited for.
  return mpi_comm_ != 0 ? std::nullopt : comm::find_local_job();
}

void Job::checkpoint() {
  if (!world_) return;
  all_know_of_failure_ = true;
  if (const std::optional<Failure> failure = world_->first_failure({})) throw Failure{*failure};
  all_know_of_failure_ = false;
}

void Job::share_failure() {
  if (!world_ || all_know_of_failure_) throw;
  throw Failure{*world_->first_failure(current_failure())};
}

void Job::introduce(int gpus, const CpuSet& permitted_cpus) {
  checkpoint();
  own_gpus_ = gpus;
  if (comm::launched_ranks() && is_one_core_of_several(permitted_cpus)) {
    note_about_machine(
        "the launcher has bound the process to a single core, which all of its threads must share; "
        "use mpirun --bind-to none, or srun --cpus-per-task");
  }
  const std::string notes = fmt::format("{}", fmt::join(machine_notes(), "\n"));
  const LocaleFacts own{gpus, static_cast<std::uint32_t>(std::hash<std::string>{}(notes)),
                        has_gpu_aware_mpi ? APSE_ON : APSE_OFF};
  const std::vector<LocaleFacts> all = world_ ? world_->all_gather(own) : std::vector{own};
  for (const LocaleFacts& facts : all) gpu_counts_.push_back(facts.gpus);
  all_have_gpu_aware_mpi_ = std::ranges::count(all, APSE_OFF, &LocaleFacts::gpu_aware_mpi) == 0;

  // The first of the locales that have found the same speaks for them all.
  const auto first = std::ranges::find(all, own.hash_of_notes, &LocaleFacts::hash_of_notes);
  release_machine_notes(/*has_said_it=*/first - all.begin() != locale_,
                        world_ ? fmt::format("on locale {}: ", locale_) : "");
}

void Job::barrier(const Yield& yield) {
  if (world_) collectively([&] { agree("the barrier", std::nullopt, yield); });
}

// MPI cannot cancel a collective, so the locales that will never come are made to, with a failure.
void Job::agree(std::string_view purpose, const std::optional<Failure>& own, const Yield& yield) {
  const std::uint64_t number = ++agreements_;
  const Blocked blocked{!yield};
  DeadlockDetector::Waiter waiter{deadlocks_};
  std::vector<comm::Call> calls;
  const auto break_deadlock = [&] {
    if (!calls.empty() || !waiter.is_due()) return;
    const std::string cause = waiter.check(DeadlockDetector::Wait::collective, yield);
    if (cause.empty()) return;
    const comm::Message request =
        comm::Packer{}
            .put(number)
            .put_text(fmt::format("no task can come to {}: {}", purpose, cause))
            .take();
    for (int rank = 0; rank < world_->size(); ++rank)
      calls.push_back(world_->open(rank, service::kFailCollective, request, yield));
  };
  comm::Backoff backoff{yield};
  world_->agree(purpose, own, [&] {
    backoff.pause();
    ignore_failure(break_deadlock);
  });
}

void Job::fail_agreement(std::uint64_t number, std::string_view cause) {
  if (agreements_ + 1 != number) return;
  ignore_failure([&] {
    collectively([&] {
      if (agreements_ + 1 != number) return;
      ++agreements_;
      world_->agree({}, Failure{APSE_ERR_STATE, std::string{cause}});
    });
  });
}

DeadlockDetector::Role Job::role() const {
  using enum DeadlockDetector::Role;
  if (is_serving_) return serving;
  return is_ending_ ? finalizing : is_in_collective_ ? in_collective : independent;
}

void Job::collectively(const std::function<void()>& steps) {
  if (is_in_collective_.exchange(true)) {
    if (is_ending_)
      fail(APSE_ERR_STATE, "locale {} is finalizing, and joins no collective", locale_);
    fail(APSE_ERR_STATE, "another task of locale {} is in a barrier or a collective already",
         locale_);
  }
  const ScopeExit leave{[&] { is_in_collective_ = false; }};
  steps();
}

void Job::end_collectives() {
  is_ending_ = true;
  poll_for(Clock::duration::max(), [this] { return !is_in_collective_.exchange(true); });
}

bool Job::serve() {
  if (locale_ == 0 || is_ending_ || is_serving_.exchange(true)) return false;
  const Blocked blocked{true};
  world_->wait_for_first_to_close();
  return true;
}

void Job::announce_failure() {
  for (int rank = 0; rank < world_->size(); ++rank) world_->call(rank, service::kAbandon, {});
}

void Job::expect_no_failure() const {
  if (const int failed = failed_locale_; failed >= 0) {
    fail(APSE_ERR_COMM, "locale {} has abandoned the job after a failure", failed);
  }
}

const char* Job::keep(std::string_view text) {
  const std::lock_guard lock{texts_mutex_};
  return texts_.emplace(text).first->c_str();
}

}  // namespace apse::impl
