// Each GPU takes the newest nodes of its pool, bounds their children, and pushes back those that
// may still beat the best order that any GPU of the job has found.
#include "search.hpp"

#include <apse/apse.hpp>

#include <numeric>
#include <vector>

namespace pfsp {
namespace {

using Worker = apse::dist::worker<Node>;
using Pairs = std::vector<MachinePair>;

Counts work(Worker& self, const Instance& instance, const Pairs& pairs, const Best& best) {
  const apse::array<Instance> instance_d{instance};
  apse::array<MachinePair> pairs_d(std::ssize(pairs), apse::uninitialized);
  apse::global_ptr_to(pairs_d).put(pairs);
  const Front empty = Front::of(instance);
  apse::array<Front> fronts(kBatch, apse::uninitialized);
  apse::array<Node> children(kBatch * instance.jobs, apse::uninitialized);

  Counts counts;
  while (const auto parents = self.take(kBatch)) {
    apse::array<Tally> tally_d{Tally{}};
    apse::forall(parents->size(),
                 FindFronts{instance_d.view().data(), empty, parents->view(), fronts.view()});
    apse::forall(parents->size() * instance.jobs,
                 Branch{instance_d.view().data(), pairs_d.view(), best.value(), parents->view(),
                        fronts.view(), children.view(), tally_d.view().data()});

    const Tally tally = apse::global_ptr_to(tally_d).get();
    counts = counts + Counts{tally.kept, tally.leaves};
    self.push(children[apse::range{tally.kept}]);
    if (tally.leaves > 0 && tally.best_makespan() < best.value()) {
      const Node leaf = (apse::global_ptr_to(*parents) + tally.best_parent()).get();
      best.offer(tally.best_makespan(),
                 Order(leaf.jobs.begin(), leaf.jobs.begin() + instance.jobs));
    }
  }
  return counts;
}

}  // namespace

Counts search(apse::dist::work_pool<Node>& pool, const Instance& instance, Bound bound,
              const Best& best) {
  const auto found = pool.run([](Worker& self, const auto&... args) { return work(self, args...); },
                              instance, machine_pairs(instance, bound), best);
  return std::accumulate(found.begin(), found.end(), Counts{});
}

}  // namespace pfsp
