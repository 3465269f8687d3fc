// FROZEN: never edit this file. It stands for programs written against Apse 0.1, so if it stops
// building or running, mend Apse. New interfaces get a new file.
#include <apse/dist.hpp>
#include <apse/flow.hpp>

#include <optional>

#include "expect.h"

namespace dist = apse::dist;
namespace flow = apse::flow;
using Index = std::int64_t;

void distributed_arrays() {
  const auto ring = dist::block(12);
  dist::array<Index> now(ring, dist::halo{1}.periodic());
  dist::array<Index> next(ring);
  now.put({0}, 5);
  forall(ring, views(with_halo(now), next), [](apse::view<const Index> u, apse::view<Index> v) {
    return [=] APSE_KERNEL(Index i) { v[i] = u[i - 1] + u[i + 1]; };
  });
  dist::array<Index> dealt(dist::cyclic(12));
  dealt[apse::all] = next[apse::all];
  const apse::array<Index> gathered = dealt;
  EXPECT(gathered[1] == 5 && next.get({11}) == 5 && reduce(apse::op::sum, next) == 10);
}

void tree_search() {
  dist::work_pool<int> pool{apse::all_gpus()};
  const dist::shared_minimum<int> least{100};
  pool.push(4);
  const std::vector<int> nodes = pool.run(
      [](dist::worker<int>& self, const dist::shared_minimum<int>& best) {
        int seen = 0;
        while (const auto batch = self.take(1)) {
          const int depth = apse::global_ptr_to(*batch).get();
          ++seen;
          best.offer(depth);
          for (int child = 0; depth > 0 && child < 2; ++child) self.push(depth - 1);
        }
        return seen;
      },
      least);
  EXPECT(nodes.at(0) + nodes.at(1) == 31 && least.value() == 0 && pool.statistics().size() == 2);
}

struct Samples {
  apse::array<float> all;
};
struct Energies {
  apse::array<float> all;
};
struct Total {
  double energy = 0;
  void operator+=(const Total& other) { energy += other.energy; }
};

Energies calibrate(const Samples& samples, float gain) {
  Energies energies{samples.all};
  const auto all = energies.all.view();
  apse::forall(all.size(), [=] APSE_KERNEL(Index i) { all[i] *= gain; });
  return energies;
}

void flows() {
  flow::job job{flow::options{}};
  job.source("samples", [](Index item) -> std::optional<Samples> {
    if (item >= 10) return std::nullopt;
    return Samples{apse::array<float>(4, 1.0F)};
  });
  job.add("even").cpu([](flow::item item) { return item.number % 2 == 0; });
  job.add("calibrate")
      .both(calibrate)
      .parameter("gain", 1.0)
      .within({.relative = 1e-6})
      .compare(&Energies::all);
  job.add("total").cpu([](Total& total, flow::made<Energies> energies) {
    EXPECT(energies.origin().module == "calibrate");
    for (const float each : energies->all) total.energy += each;
  });
  job.set("calibrate.gain=2.5");
  job.set("validate_every=4");
  const flow::report report = job.run();
  report.expect_success();
  EXPECT(report.items == 10 && report.dropped == 5 && report.total<Total>("total").energy == 50);
  EXPECT(report["calibrate"].validated_items == 3 && !report.first_difference());
  EXPECT(report.summary.find("format_version") != std::string::npos);
}

int main() {
  apse_config config{};
  config.sublocales = 2;
  const apse::runtime runtime{config};
  distributed_arrays();
  tree_search();
  flows();
}
