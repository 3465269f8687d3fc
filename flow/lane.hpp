// Carries one item after another through the steps of its plan.
#pragma once

#include <apse/scheduler.h>

#include <apse/event.hpp>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flow/monitors.hpp"
#include "flow/setup.hpp"

namespace apse::flow::engine {

/// A lane keeps its tasks, and so its streams and cached blocks, from item to item. It is for one
/// thread at a time, and never waits: where it cannot go on, it asks to be told and returns.
class Lane {
 public:
  /// Work that the lane was waiting for is done, or has failed.
  struct Arrival {
    StepId step = 0;
    apse_status status = APSE_OK;
    std::string message{};
  };
  /// Called on any thread. Someone must then pass the arrival to advance().
  using Notify = std::function<void(Arrival)>;

  Lane(Setup& setup, place gpu, int index, Notify notify);

  /// Takes an item from the source, and lets what that throws through. False at the source's end.
  bool start(item next);
  /// Does all that can be done now. Returns whether the item is over and its memory freed.
  bool advance(const std::vector<Arrival>& arrivals);

  /// A failure that is the GPU's and not the item's.
  [[nodiscard]] const std::optional<error>& fault() const { return fault_; }

  /// When no item is under way. Returns how many have used the GPU.
  std::int64_t add_to(report& sum) const;

 private:
  enum class Progress : std::uint8_t { pending, waiting, done };

  enum class Stage : std::uint8_t { stepping, ending_chains, ending_copies };

  /// The context of a wait.
  struct Ticket {
    Lane* lane = nullptr;
    StepId step = 0;
  };

  struct StepState {
    Ticket ticket;
    Progress progress = Progress::pending;
    bool keeps_item = true;
    event end{};
    std::function<detail::outcome()> rest{};
  };

  struct EndTask {
    void operator()(apse_task* task) const { static_cast<void>(apse_task_destroy(task)); }
  };
  struct Track {
    std::unique_ptr<apse_task, EndTask> task;
    std::optional<StepId> last_step;  ///< Of this item.
    Ticket ticket;
    bool has_batch = false;
  };

  void attach(TrackId id);
  void enter(StepId id);
  void send_batches();
  [[nodiscard]] bool is_ready(StepId id) const;
  void take_steps();
  void take(StepId id);
  void take_upload(StepId id);
  detail::outcome call(const Step& step);
  void compare(const Step& step);
  void settle(StepId id, detail::outcome result);
  void wait_for(event end, Ticket& ticket);
  void receive(const Arrival& arrival);
  void collect_late_failures();
  void wait_for_tracks();
  void finish();

  /// Runs `body`, and makes what it throws the item's failure.
  template <class Body>
  void attempt(StepId id, Body body);
  void fail(NodeId node, const error& cause);

  Setup& setup_;
  const place gpu_;
  const int index_;
  const Notify notify_;
  std::vector<ByVersion<provenance>> origins_;  ///< By node.
  std::vector<Track> tracks_;
  Sums sums_;
  report tally_;
  std::int64_t items_on_gpu_ = 0;
  std::optional<error> fault_;

  item item_{};
  const Plan* plan_ = nullptr;  ///< Null if the item failed before it had one.
  std::vector<StepState> states_;
  std::vector<detail::product> values_;
  std::vector<detail::argument> inputs_;
  Stage stage_ = Stage::stepping;
  int waits_ = 0;
  bool is_dropped_ = false;
  bool has_failed_ = false;
};

}  // namespace apse::flow::engine
