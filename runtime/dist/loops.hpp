// Checks a distributed loop, readies its arrays, and gives each locale its share.
#pragma once

#include <apse/dist_loop.h>

#include <list>

#include "runtime/dist/assignments.hpp"
#include "runtime/dist/loop_share.hpp"
#include "runtime/dist/remote_queues.hpp"

namespace apse::impl::distributed {

/// These throw APSE_ERR_INVALID for a list that cannot be.
std::span<const apse_operand> operands_of(const apse_loop_info& info);
std::span<const std::byte> args_of(const apse_loop_info& info);

/// Thread-safe.
class Loops {
 public:
  Loops(Job& job, Directory& directory, Coherence& coherence, Assignments& assignments,
        const ViewBinder& binder, Transfers& transfers, ProxyResources& proxies, NodeFlags& flags);

  /// See apse_dist_forall().
  apse_loop_results run(Task& task, const apse_loop_info& info, bool is_built_in = false);
  /// See apse_dist_results_layout(). Null if there is none.
  [[nodiscard]] LayoutPtr results_layout(const Layout& loop) const;

  RemoteQueues remote_queues;

 private:
  /// An exchange of all of an array's halos that a loop brings about.
  struct Exchange {
    ArrayPtr array;
    Coherence::Version version;
  };

  void look_up(Task& task, Loop& loop, std::span<const apse_operand> operands, ArrayId results);
  static void pack(const Loop& loop, int caller, comm::Packer& out);
  Loop unpack(Task& task, comm::Unpacker fields);

  using PlanPtr = std::shared_ptr<const LoopPlan>;

  /// Gives the plan, if there is one by now.
  PlanPtr check(Task& task, const Operation& operation, const Loop& loop);
  PlanPtr check_reach(Task& task, const Operation& operation, const Loop& loop);
  void bind_all(Task& task, const Loop& loop);
  void use_replicas(Task& task, const Operation& operation, const Loop& loop, std::uint64_t flags);
  std::vector<Exchange> ready_halos(Task& task, const Loop& loop, const LoopPlan& plan);
  void fetch(Task& task, Operation& operation, Loop& loop, std::list<OwnedArray>& temporaries);
  apse_loop_results run_shares(Task& task, Operation& operation, const Loop& loop,
                               const PlanPtr& plan, void* context);
  bool queue_shares(Task& task, const Loop& loop, const PlanPtr& plan, void* context);
  [[nodiscard]] Share share_of(Task& task, const Loop& loop, const PlanPtr& plan, void* context);
  comm::Message serve(Task& task, comm::Unpacker fields);
  void note_writes(Task& task, const Loop& loop);

  Job& job_;
  Directory& directory_;
  Coherence& coherence_;
  Assignments& assignments_;
  const ViewBinder& binder_;
  LoopPlans plans_{binder_};
  Transfers& transfers_;
  ProxyResources& proxies_;
  const NodeFlags& flags_;
  StreamBarrier barrier_;
};

}  // namespace apse::impl::distributed
