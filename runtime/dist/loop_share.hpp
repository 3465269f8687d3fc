// What one locale does of a distributed loop.
#pragma once

#include <apse/dist_loop.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/dist/loop_plan.hpp"
#include "runtime/dist/region_copier.hpp"
#include "runtime/dist/request_proxy.hpp"
#include "runtime/stream/parallel_section.hpp"

namespace apse::impl::distributed {

/// The loop's arrays then last until the task's operations so far have finished.
void note_in_arrays(const Task& task, const Loop& loop);

class LoopShare : public apse_loop_share {
 public:
  /// Nothing is queued yet.
  LoopShare(Task& task, const Loop& loop, std::shared_ptr<const LoopPlan> plan,
            Transfers& transfers, ProxyResources& proxies);
  LoopShare(const LoopShare&) = delete;
  LoopShare& operator=(const LoopShare&) = delete;
  ~LoopShare();

  /// Calls the loop's function, and returns once its work is queued, or with requests, is done.
  void run(void* callers_context);
  /// See apse_dist_enter().
  void enter(Task& task, std::int64_t box);

  /// After run(), one of these. The first does not wait, and the second makes a reply.
  /// That of a loop which returns no results is not empty if it sends requests.
  apse_loop_results take_results();
  comm::Message read_results();

 private:
  using Part = LoopPlan::Part;
  using Box = LoopPlan::Box;

  void write_args(const Part& part, std::byte* args, ProxyResources& proxies);
  void wait_for_copies_on_host();
  void start_halos(std::size_t lane);
  [[nodiscard]] std::optional<int> list_gpu() const;
  void queue_boxes(std::optional<int> gather_on);
  void call_function();
  void end_batch();
  void note_uses();
  /// Whether the caller wants a box's result. Such boxes come first.
  [[nodiscard]] bool counts(const Box& box) const;

  Task& task_;
  const Loop& loop_;
  Transfers& transfers_;
  std::optional<RequestProxy> proxy_;  ///< If the kernels may send requests.
  const std::shared_ptr<const LoopPlan> plan_;
  const std::vector<Part>& parts_ = plan_->parts;
  FewOf<Box> boxes_{plan_->boxes.begin(), plan_->boxes.end()};
  std::unique_ptr<std::byte[]> args_;  ///< A copy for each part. NOLINT(*-c-arrays)
  std::vector<StampSet> arrivals_;     ///< Of each part's halos, if they come as branches.
  FewOf<const apse_loop_box*> in_order_;
  Block* results_ = nullptr;
  std::optional<ParallelSection> section_;
  std::optional<std::int64_t> batched_part_;
};

}  // namespace apse::impl::distributed
