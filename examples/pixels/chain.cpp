#include "chain.hpp"

#include <algorithm>
#include <apse/flow.hpp>
#include <apse/forall.hpp>
#include <vector>

#include "kernels.hpp"

namespace pixels {
namespace {

namespace flow = apse::flow;
using apse::array;
using apse::forall;
using apse::uninitialized;

template <class Array>
auto* data(Array& elements) {
  return elements.view().data();
}

Kept threshold(const Digis& digis, int min_adc) {
  Kept kept{{digis.all.size(), uninitialized}};
  forall(digis.all.size(), ApplyThreshold{data(digis.all), data(kept.pixels), min_adc});
  return kept;
}

Clusters clusters_on_gpu(const Digis& digis, const Kept& kept) {
  const std::int64_t count = digis.all.size();
  Clusters clusters{{count, uninitialized}};
  const Forest forest{data(clusters.seeds)};
  forall(count, PlantSeeds{data(kept.pixels), forest});
  forall(count,
         JoinNeighbours{data(digis.all), data(digis.first_of_module), data(kept.pixels), forest});
  forall(count, PointAtSeeds{forest});
  return clusters;
}

/// Looks neighbours up in a map of the module, with a margin, of each pixel's latest digi.
Clusters clusters_on_cpu(const Digis& digis, const Kept& kept) {
  Clusters clusters{{digis.all.size(), uninitialized}};
  const Forest forest{data(clusters.seeds)};
  const auto pixels = kept.pixels.view();
  std::vector<std::array<std::int32_t, kColumns + 2>> latest(kRows + 2);  // From 1.
  for (std::int32_t i = 0; i < pixels.size(); ++i) {
    PlantSeeds{pixels.data(), forest}(i);
    if (pixels[i].x == kNowhere) continue;
    const std::int32_t first = digis.first_of_module[digis.all[i].module];
    const auto x = static_cast<std::size_t>(pixels[i].x);
    const auto y = static_cast<std::size_t>(pixels[i].y);
    for (std::size_t around = 0; around < 9; ++around) {
      const std::int32_t neighbour = latest[y + around / 3][x + around % 3] - 1;
      if (neighbour >= first) forest.join(i, neighbour);
    }
    latest[y + 1][x + 1] = i + 1;
  }
  for (std::int32_t i = 0; i < pixels.size(); ++i) PointAtSeeds{forest}(i);
  return clusters;
}

flow::later<Hits> find_hits(const Digis& digis, const Clusters& clusters,
                            std::uint32_t min_charge) {
  array<Moments> moments(digis.all.size());
  array<std::int32_t> selected(digis.all.size(), uninitialized);
  array<std::int32_t> count(1);
  forall(moments.size(), SumMoments{data(digis.all), data(clusters.seeds), data(moments)});
  forall(moments.size(), SelectClusters{data(moments), data(selected), data(count), min_charge});
  return flow::then(count, [&digis, sums = std::move(moments),
                            seeds = std::move(selected)](const array<std::int32_t>& on_host) {
    Hits hits{{on_host[0], uninitialized}};
    forall(hits.all.size(), PlaceHits{data(digis.all), data(sums), data(seeds), data(hits.all)});
    return hits;
  });
}

void histogram(Totals* totals, const Hits& hits, const Clusters& clusters) {
  forall(AddToTotals::kThreads, AddToTotals{data(clusters.seeds), clusters.seeds.size(),
                                            data(hits.all), hits.all.size(), totals});
}

void compare_hits(flow::comparison& both, const Hits& cpu, const Hits& gpu) {
  std::vector<Hit> ours(cpu.all.begin(), cpu.all.end());
  std::vector<Hit> theirs(gpu.all.begin(), gpu.all.end());
  std::sort(ours.begin(), ours.end());
  std::sort(theirs.begin(), theirs.end());
  both.check("module", ours, theirs, &Hit::module);
  both.check("x", ours, theirs, &Hit::x);
  both.check("y", ours, theirs, &Hit::y);
  both.check("charge", ours, theirs, &Hit::charge);
}

}  // namespace

void add_stages(flow::job& job) {
  job.add("nonempty").cpu([](const Digis& digis) { return !digis.all.empty(); });
  job.add("threshold").both(threshold).parameter("min_adc", kMinAdc).compare(&Kept::pixels);
  job.add("clusters").cpu(clusters_on_cpu).gpu(clusters_on_gpu).compare(&Clusters::seeds);
  job.add("hits").both(find_hits).parameter("min_charge", kMinCharge).compare(compare_hits);
  job.add("histogram").both(histogram);
}

}  // namespace pixels
