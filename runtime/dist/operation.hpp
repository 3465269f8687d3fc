// Gives each locale its share of an operation on distributed arrays.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/packing.hpp"
#include "runtime/dist/stream_barrier.hpp"
#include "runtime/task/task.hpp"

namespace apse::impl::distributed {

/// What is asked of the locales. The caller's own is not sent a message.
struct Share {
  comm::Service service;
  std::function<void(comm::Packer&)> pack;
  std::function<comm::Message()> run_here;
};

/// Whether they are so many that a request reaches some through others.
bool need_a_tree(const Job& job, std::span<const int> locales);

/// Registers the other end of a Share. It runs as a task of its own, and its work has finished
/// when it answers. Does nothing in a job of one locale.
void offer_share(const Job& job, comm::Service service,
                 std::function<comm::Message(Task&, comm::Unpacker)> serve);

/// Runs a share on some locales at once, and returns their replies in the same order. Only the
/// caller's own share may still be queued then.
std::vector<comm::Message> send_to_locales(Task& task, std::span<const int> locales,
                                           const Share& share);
/// Likewise, behind the task's earlier operations, whose failure it reports instead.
std::vector<comm::Message> run_on_locales(Task& task, std::span<const int> locales,
                                          const Share& share);

/// One call of the C ABI. If it is collective, every locale makes it, and a failure of any step is
/// that of all locales. Otherwise the caller sends the others their shares.
class Operation {
 public:
  /// `purpose` tells it from other collective ones, as in "an assignment to ...".
  Operation(Job& job, Task& task, bool is_collective, const std::function<std::string()>& purpose);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  /// Whether other locales make the same call.
  [[nodiscard]] bool is_shared() const { return is_shared_; }

  /// Runs a step of the caller's own. If it is shared, returns once all locales have finished it.
  /// The task's late errors fail it then.
  void step(const std::function<void()>& work);
  /// Likewise for the only step. If `work` says on every locale that its share can be queued, none
  /// waits for its GPUs, here or in run().
  void step_without_waiting(StreamBarrier& barrier, const std::function<bool()>& work);
  /// If it is shared: returns once all locales have come, and throws any one's failure.
  void agree(const std::optional<Failure>& failure) const;
  /// As run_on_locales(). If it is shared, only the caller's own reply is there.
  std::vector<comm::Message> run(std::span<const int> locales, const Share& share);
  /// What run() gave, completed with the replies of the other locales.
  std::vector<comm::Message> gather(std::vector<comm::Message> replies);
  /// Does what APSE_DIST_WAIT asks for, and returns whether the task has waited.
  bool finish(std::uint64_t flags);

 private:
  void wait_for_task() const;
  /// Call from a handler.
  [[nodiscard]] Failure failure_after_waiting() const;
  void queue_between_barriers(const Share& share);

  Job& job_;
  Task& task_;
  const bool is_shared_;
  const std::string purpose_;
  StreamBarrier* barrier_ = nullptr;  ///< If the shares are only queued.
};

}  // namespace apse::impl::distributed
