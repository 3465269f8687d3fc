#include "runtime/collective/collectives.hpp"

#include <apse/group.h>

#include <algorithm>
#include <bitset>
#include <utility>

#include "base/scope_exit.hpp"
#include "runtime/job/services.hpp"
#include "runtime/task/task.hpp"

namespace apse::impl {
namespace {

using collective::Introduction;
using collective::Members;
using collective::Role;

static_assert(collective::Slots::kCount == APSE_MAX_GROUPS + 1, "all locales are a group too");

/// MPI may yet write to the buffers of a wait that was abandoned, so their group stays for good.
void keep_for_good(std::shared_ptr<collective::Group> group) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::shared_ptr<collective::Group>>;
  group->transport()->close();
  const std::lock_guard lock{mutex};
  kept->push_back(std::move(group));
}

std::string purpose_of(std::span<const apse_place> places) {
  const std::string_view bytes{reinterpret_cast<const char*>(places.data()), places.size_bytes()};
  return fmt::format("the making of a group of {} places, whose list has the hash {:x}",
                     places.size(), std::hash<std::string_view>{}(bytes));
}

}  // namespace

void barrier(Job& job, Task& task) {
  const auto meet = [&] { job.barrier(task.timeline.yield); };
  try {
    task.scopes.fence();
  } catch (...) {
    ignore_failure(meet);  // The others are waiting all the same.
    throw;
  }
  meet();
}

Collectives::Collectives(Job& job, gpu::Backend& backend, std::span<const GpuSite> sites,
                         StreamPool& streams, NodeFlags& flags, const Mappings& mappings,
                         bool takes_turns)
    : sites_{sites},
      takes_turns_{takes_turns},
      kernels_{backend, static_cast<int>(sites.size())},
      resources_{job, streams, mappings, kernels_},
      slots_{flags} {
  Members members = Members::all_locales(job);
  comm::World* const world = job.world();
  if (world == nullptr) {
    of_all_locales_ = std::make_shared<Group>(resources_, std::move(members), nullptr, nullptr);
    return;
  }
  offer_services(*world);
  const Introduction own = introduction(members);
  job.checkpoint();
  // The world owns that transport.
  of_all_locales_ = connect(std::move(members), own,
                            {std::shared_ptr<void>{}, &world->transport_of_collectives()});
}

Collectives::~Collectives() {
  for (std::shared_ptr<Group>& group : groups_) {
    if (group != of_all_locales_ && group->is_abandoned())
      ignore_failure([&] { keep_for_good(std::move(group)); });
  }
}

void Collectives::offer_services(comm::World& world) {
  world.offer(service::kGroupFailure, [this](comm::ByteView request, comm::Conversation& caller) {
    comm::Unpacker fields{request};
    const std::lock_guard lock{mutex_};
    if (const auto found = links_.find(fields.get<std::uint64_t>()); found != links_.end())
      found->second->receive(fields, caller.peer());
    return comm::Message{};
  });
  world.offer(service::kHasLeftGroup, [this](comm::ByteView request, comm::Conversation& /*from*/) {
    comm::Unpacker fields{request};
    const auto id = fields.get<std::uint64_t>();
    const auto call = fields.get<std::uint64_t>();
    const std::lock_guard lock{mutex_};
    if (const auto found = links_.find(id); found != links_.end())
      return comm::pack(has_left_all_ && found->second->latest_call < call);
    return comm::pack(left_.contains(id) && left_.at(id).latest_call < call);
  });
}

Introduction Collectives::introduction(const Members& members) {
  Introduction own;
  if (members.own.empty()) return own;
  const NodeFlags& flags = slots_.flags;
  const bool has_flags = flags.reaches(members.locale);
  std::bitset<collective::Slots::kCount> is_taken;
  {
    const std::lock_guard lock{mutex_};
    for (const auto& [id, link] : links_)
      is_taken.set(static_cast<std::size_t>(link->introductions()[link->position()].slot));
  }
  const auto flag = [&](Role role) { return Flag{members.locale, slots_.flag(own.slot, role)}; };
  const auto is_spent = [&](Role role) { return has_flags && flags.is_released(flag(role)); };
  while (is_taken[static_cast<std::size_t>(own.slot)] || is_spent(Role::progress) ||
         is_spent(Role::fetched)) {
    if (++own.slot == collective::Slots::kCount)
      fail(APSE_ERR_LIMIT, "it is in {} groups of several locales already", APSE_MAX_GROUPS);
  }
  if (has_flags) own.progress = flags.load(flag(Role::progress));
  const int gpu = std::max(members.places[members.own.front()].sublocale, 0);
  own.card = std::hash<std::string>{}(sites_[static_cast<std::size_t>(gpu)].card.id());
  own.reaches_all = kernels_.are_loaded() && std::ranges::all_of(members.locales, [&](int locale) {
                      return flags.reaches(locale);
                    });
  own.takes_turns = takes_turns_;
  return own;
}

std::shared_ptr<Collectives::Group> Collectives::connect(
    Members members, const Introduction& own, std::shared_ptr<comm::Transport> transport) {
  const std::uint64_t id = groups_connected_++;
  const std::vector<Introduction> all = resources_.job.world()->all_gather(own);
  if (members.own.empty()) return nullptr;
  std::vector<Introduction> by_position;
  for (const int locale : members.locales)
    by_position.push_back(all[static_cast<std::size_t>(locale)]);
  const auto link = std::make_shared<collective::Link>(resources_.job, slots_, id, members,
                                                       std::move(by_position));
  const std::lock_guard lock{mutex_};
  links_.emplace(id, link);
  left_.clear();
  return groups_.emplace_back(
      std::make_shared<Group>(resources_, std::move(members), std::move(transport), link));
}

std::shared_ptr<Collectives::Group> Collectives::create(Task& task,
                                                        std::span<const apse_place> places,
                                                        std::optional<Failure> failure) {
  Job& job = resources_.job;
  if (job.world() == nullptr || std::ranges::adjacent_find(places, std::not_equal_to{},
                                                           &apse_place::locale) == places.end()) {
    if (failure) throw Failure{*failure};
    Members members{job, places};
    if (members.own.empty()) return nullptr;
    auto group = std::make_shared<Group>(resources_, std::move(members), nullptr, nullptr);
    const std::lock_guard lock{mutex_};
    return groups_.emplace_back(std::move(group));
  }
  std::shared_ptr<Group> group;
  job.collectively([&] {
    std::optional<Members> members;
    Introduction own;
    try {
      own = introduction(members.emplace(job, places));
    } catch (...) {
      if (!failure) failure = current_failure();
    }
    task.timeline.flush_batches();
    job.agree(purpose_of(places), failure, task.timeline.yield);
    group = connect(std::move(*members), own, job.world()->transport_of_collectives().duplicate());
  });
  return group;
}

void Collectives::destroy(Task& task, const std::shared_ptr<Group>& group) {
  const ScopeExit forget{[&] {
    const std::lock_guard lock{mutex_};
    if (group->is_abandoned()) return;
    std::erase(groups_, group);
    if (const collective::Link* const link = group->link()) {
      ignore_failure([&] {
        left_.emplace(link->id(), Left{link->latest_call, group->transport()});
      });
      links_.erase(link->id());
    }
  }};
  group->finish(task);
}

}  // namespace apse::impl
