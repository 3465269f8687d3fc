#include "runtime/stream/parallel_section.hpp"

#include <utility>

#include "base/failure.hpp"
#include "base/first_failure.hpp"

namespace apse::impl {

ParallelSection::ParallelSection(Timeline& timeline, ScopeStack& scopes, std::size_t sequences,
                                 std::optional<int> list_gpu)
    : timeline_{timeline}, scopes_{scopes} {
  if (is_recorded_) {
    list_gpu = scope_.recorder->gpu();
  } else if (const Listener* const listener = timeline.counters.listener();
             listener != nullptr && listener->times_work()) {
    list_gpu.reset();  // A trace shows each kernel on its own GPU.
  }
  if (!list_gpu && sequences > 1) {
    // Through one event, n streams follow n others with 2n waits instead of n².
    scope_.frontier.forget_passed();
    if (scope_.frontier.all().size() > 2) timeline.record_event();
    timeline.publish();
    frontiers_.assign(sequences, scope_.frontier);
  }
  if (!is_recorded_) scopes.enter(origin_);
  depth_ = scopes.depth();
  const bool continues = std::exchange(scope_.last_step, LastStep::closed) == LastStep::open;
  scope_.gathering = list_gpu
                         ? std::optional{Gathering{*list_gpu, APSE_HOST, continues, sequences == 1}}
                         : std::nullopt;
}

ParallelSection::~ParallelSection() {
  ignore_failure([&] { join(); });
}

void ParallelSection::enter(std::size_t sequence, int sublocale) {
  if (scopes_.depth() != depth_) fail(APSE_ERR_STATE, "an `on` or a branch is still open");
  if (scope_.gathering) scope_.gathering->sequence_gpu = sublocale;
  if (is_recorded_) return timeline_.switch_to(scope_, sublocale);
  scopes_.follow_branches();
  scopes_.move(sublocale);
  if (frontiers_.empty() || sequence == current_) return;
  std::swap(scope_.frontier, frontiers_[std::exchange(current_, sequence)]);
  std::swap(scope_.frontier, frontiers_[sequence]);
}

void ParallelSection::set_branches_aside() {
  if (is_recorded_) return;
  aside_.add(scopes_.branches().all());
  scopes_.branches().clear();
}

void ParallelSection::join(Flush flush) {
  if (!std::exchange(is_open_, false)) return;
  FirstFailure failure;
  failure.attempt([&] { scopes_.return_to(depth_); });
  failure.attempt([&] { end_gathering(flush); });
  if (is_recorded_) return timeline_.switch_to(scope_, origin_);
  for (std::size_t sequence = 0; sequence < frontiers_.size(); ++sequence) {
    if (sequence != current_) scope_.frontier.add(frontiers_[sequence].all());
  }
  scope_.has_work = true;
  scopes_.branches().add(aside_.all());
  failure.attempt([&] { scopes_.follow_branches(); });
  scopes_.leave_without_waiting();
  failure.rethrow();
}

void ParallelSection::end_gathering(Flush flush) {
  const std::optional<Gathering> own = std::exchange(scope_.gathering, outer_);
  if (outer_) scope_.gathering->may_join_step = false;
  if (!own) return;
  if (is_recorded_ && !outer_ && own->may_join_step) scope_.last_step = LastStep::on_own_gpus;
  Stream* const list = scope_.streams[own->list_gpu];
  if (list == nullptr || timeline_.may_defer()) return;
  flush == Flush::now ? list->flush() : timeline_.end_loop(*list);
}

}  // namespace apse::impl
