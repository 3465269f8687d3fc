// One locale's side of a group, which chooses the route of each call.
#pragma once

#include <atomic>
#include <memory>

#include "runtime/collective/absence_watch.hpp"
#include "runtime/collective/mapped_route.hpp"
#include "runtime/collective/meeting.hpp"
#include "runtime/collective/message_route.hpp"
#include "runtime/collective/outcomes.hpp"

namespace apse::impl::collective {

/// What all groups use.
struct Resources {
  Job& job;
  StreamPool& streams;
  const Mappings& mappings;
  const StepKernels& kernels;
  /// Those of groups with several locales, from before their meeting until they are queued.
  mutable std::atomic<int> calls_under_way{0};
};

/// It has members on this locale. A second task that calls it meanwhile gets APSE_ERR_STATE.
class Group {
 public:
  /// `transport` and `link` are null if it has one locale. Nothing else uses the transport during
  /// its calls.
  Group(const Resources& resources, Members members, std::shared_ptr<comm::Transport> transport,
        std::shared_ptr<Link> link);

  [[nodiscard]] Link* link() const { return link_.get(); }
  [[nodiscard]] bool is_abandoned() const { return link_ && link_->is_abandoned(); }
  [[nodiscard]] const std::shared_ptr<comm::Transport>& transport() const { return transport_; }

  /// As <apse/group.h> has it. With a `failure` it stands in for a call.
  void queue(Task& task, const Arguments& arguments, std::optional<Failure> failure = {});
  /// As <apse/collective.h> has it, for the group of all locales.
  void run(Task& task, const Arguments& arguments, std::optional<Failure> failure = {});
  /// Waits until no locale needs what this one has of the group, and gives that back.
  void finish(Task& task);

 private:
  enum class Route : std::uint8_t { none, short_step, mapped, messages };
  /// A call on its way to being queued.
  struct Pending {
    Signature signature;
    std::optional<Failure> failure;
    Waiter waiter = Waiter::stream;
    std::optional<Call> call{};
    Route route = Route::none;
    std::vector<Launch> launches{};
    std::shared_ptr<const Rounds> rounds{};

    template <class Step>
    void attempt(Step step) {
      if (failure) return;
      try {
        step();
      } catch (...) {
        failure = current_failure();
      }
    }
  };

  [[nodiscard]] Route route_for(const Call& call) const;
  void prepare(Task& task, const Arguments& arguments, Pending& pending);
  void meet(Task& task, Pending& pending, bool is_crowded);
  void map_buffers(Task& task, Pending& pending);
  void submit(Task& task, const Pending& pending, const StatusList& earlier);

  const Resources& resources_;
  const Members members_;
  const std::shared_ptr<comm::Transport> transport_;
  const std::shared_ptr<Link> link_;
  Meeting meeting_;
  MessageRoute messages_;
  Outcomes outcomes_;
  bool may_map_ = false;
  bool has_short_steps_ = false;

  std::atomic<bool> is_in_use_{false};
  std::uint64_t number_ = 0;           ///< Of the latest call.
  std::uint64_t number_on_flags_ = 0;  ///< Of the latest that the locales' progress shows.
  std::size_t short_steps_ = 0;
  StampSet last_work_;
  std::optional<AbsenceWatch> watch_;
};

}  // namespace apse::impl::collective
