// The module behind <apse/collective.h> and <apse/group.h>.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/collective/group.hpp"

namespace apse::impl {

/// Fences the task first.
void barrier(Job& job, Task& task);

/// This locale's groups. Thread-safe.
class Collectives {
 public:
  using Group = collective::Group;

  /// Collective. `takes_turns` says that processes do so where they share a card.
  Collectives(Job& job, gpu::Backend& backend, std::span<const GpuSite> sites, StreamPool& streams,
              NodeFlags& flags, const Mappings& mappings, bool takes_turns);
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  ~Collectives();

  [[nodiscard]] Group& of_all_locales() const { return *of_all_locales_; }
  /// As apse_group_create(). Null if this locale has no member. It lasts until destroy(), or as
  /// long as the runtime. With a `failure` it stands in for a call that is collective.
  std::shared_ptr<Group> create(Task& task, std::span<const apse_place> places,
                                std::optional<Failure> failure);
  /// Not for one that is abandoned, which stays.
  void destroy(Task& task, const std::shared_ptr<Group>& group);
  /// Comes when this locale begins to finalize.
  void leave_all() { has_left_all_ = true; }

 private:
  struct Left {
    std::uint64_t latest_call;
    /// Another locale may yet send on it, and Open MPI can crash on a message for a communicator
    /// that is being freed.
    std::shared_ptr<comm::Transport> transport;
  };

  void offer_services(comm::World& world);
  /// Throws APSE_ERR_LIMIT if no slot is free.
  collective::Introduction introduction(const collective::Members& members);
  /// Collective.
  std::shared_ptr<Group> connect(collective::Members members, const collective::Introduction& own,
                                 std::shared_ptr<comm::Transport> transport);

  const std::span<const GpuSite> sites_;
  const bool takes_turns_;
  const collective::StepKernels kernels_;
  const collective::Resources resources_;
  const collective::Slots slots_;
  std::uint64_t groups_connected_ = 0;  ///< The same on all locales, so it gives their ids.

  std::mutex mutex_;
  std::vector<std::shared_ptr<Group>> groups_;
  std::map<std::uint64_t, std::shared_ptr<collective::Link>> links_;  ///< By id.
  std::map<std::uint64_t, Left> left_;  ///< Those destroyed since one was last made, by id.
  std::atomic<bool> has_left_all_{false};
  std::shared_ptr<Group> of_all_locales_;
};

}  // namespace apse::impl
