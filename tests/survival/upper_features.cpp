#include <apse/dist.hpp>
#include <numeric>

#include "tests/flow/flow_test.hpp"
#include "tests/survival/features.hpp"

namespace apse::test {
namespace {

Values with_one_more(const Values& given) {
  Values values = given;
  add_to_each(values.view(), 1);
  return values;
}

void chain_futures() {
  future<Values> made = async(gpu(0), [] { return with_one_more(Values(10, 0)); });
  future<Values> further = made.then(gpu(1), with_one_more);
  const auto [first, second] =
      when_all(made.then([](const Values& values) { return read_numbers(values); }),
               std::move(further).then([](const Values& values) { return read_numbers(values); }))
          .get();
  EXPECT_EQ(first, Numbers(10, 1));
  EXPECT_EQ(second, Numbers(10, 2));
}

/// The first GPU of the job, and the last.
std::vector<place> outer_gpus() { return {all_gpus().front(), all_gpus().back()}; }

void distribute_arrays() {
  const dist::domain<1> points = dist::block(8, outer_gpus());
  dist::array<std::int64_t> spread(points, -1, dist::halo{1}.periodic());
  Values whole = values_on(host, counting(8));
  spread = whole;
  for_each_part(points, views(spread), [](domain<1> box, slice<std::int64_t> part) {
    add_to_each({part[box].view().data(), box.size()}, 1);
  });
  spread.exchange_halos();
  const Values first = spread.part(0);
  EXPECT_HOLDS(first, (Numbers{8, 1, 2, 3, 4, 5}));
  EXPECT_EQ(reduce(op::sum, spread), 36);
}

// On the hosts, since this file's loops have no code for a GPU.
void loop_on_global_views() {
  const dist::domain<1> points = dist::block_cyclic(8, 3, {host, host});
  dist::array<std::int64_t> spread(points, 1);
  dist::array<std::int64_t> bins(dist::replicated(2, {host, host}));
  dist::scalar<sum<std::int64_t>> total{points};
  forall(points, into(total), [in = std::as_const(spread).global(), out = bins.global()] {
    return [=](std::int64_t i, sum<std::int64_t>& own) {
      out.atomic(i % 2).add(in[7 - i]);
      own += 1;
    };
  });
  bins.combine(op::sum);
  dist::array<std::int64_t> copy = spread;
  copy[range{1, 3}] += total * bins + copy[range{2}];
  EXPECT_EQ(reduce(op::sum, copy - 1), 2 * (8 * 8 + 1));
}

/// A loop that recurs becomes a graph of several GPUs, or is queued at other locales.
void repeat_steps(std::vector<place> places, bool is_collective) {
  if (apse_active_backend() != APSE_BACKEND_CPU) {
    for (place& where : places) where = where.host();  // As above.
  }
  const dist::domain<1> cut = dist::block_by({3, 1}, places);
  const dist::domain<1> points = is_collective ? dist::collective(cut) : cut;
  dist::array<std::int64_t> counts(points);
  dist::scalar<sum<std::int64_t>> total{points};
  for (int step = 0; step < (locale_count() == 1 ? 5 : 2); ++step)
    forall(points, [v = counts.global()] { return [=](std::int64_t i) { v[i] += 1; }; });
  reduce(counts, into(total));
  EXPECT_EQ(total.value(), locale_count() == 1 ? 20 : 8);
}

void use_own_memory() {
  Values own(4, 1);
  auto whole = dist::array<std::int64_t>::over(dist::block(4, {host}), {own[all]});
  whole += 1;
  EXPECT_HOLDS(own, Numbers(4, 2));
}

// The CPU cannot map a GPU's part.
void ask_owners(place owner) {
  dist::array<std::int64_t> far(dist::block(2, {owner}), 1);
  forall(dist::block(2, {host}), [v = far.global()] { return [=](std::int64_t i) { v[i] += i; }; });
  EXPECT_EQ(reduce(op::sum, far), 3);
}

void add_across_locales(const dist::domain<1>& points) {
  dist::array<std::int64_t> spread(points, 1);
  spread[range{1, 4}] += spread[range{3}];
  EXPECT_EQ(reduce(op::sum, spread * 2), 14);
}

// A host cannot map a GPU's part, so with both the indices go to their owners.
void sort_and_gather() {
  const dist::domain<1> points = dist::block(4, {host, gpu(0)});
  dist::array<std::int64_t> index(points, 1);
  exclusive_scan(op::sum, index, index);
  sort(index, order::descending);
  dist::array<std::int64_t> table(points, 1);
  scatter(op::sum, table, index, index);
  gather(index, table, index);
  EXPECT_EQ(reduce(op::sum, index), 10);
}

void exchange_between_locales() {
  const array<std::int64_t> items{1, 0, 1};
  EXPECT_EQ(reduce(op::sum, exchange(dist::block(2, all_hosts()), items, items)), 2);
}

void append_on_hosts() {
  const dist::domain<1> points = dist::block(1, {host});
  dist::array<std::int64_t> visits(points);
  dist::vector<std::int64_t> items{dist::block(2, {host, gpu(0)})};
  forall(points, append_to(items), views(visits),
         [](dist::appender<std::int64_t> out, view<std::int64_t> v) {
           return [=](std::int64_t i) {
             ++v[i];
             for (const std::int64_t k : range{1100}) out.push(k % 2, v[i]);
           };
         });
  EXPECT_EQ(reduce(op::sum, items.items()), 1100);
}

// Lists of launches and copies for several GPUs.
void record_an_assignment() {
  dist::array<std::int64_t> from(dist::block(8, {gpu(0), gpu(1)}), 2, dist::halo{1});
  dist::array<std::int64_t> to(dist::cyclic(8, {gpu(1), gpu(0)}));
  graph work{[&] {
    from.exchange_halos();
    to = from;
  }};
  work.replay();
  EXPECT_EQ(reduce(op::sum, to), 16);
}

// The numbers from 1 to 7, as a binary tree.
void search_a_tree() {
  dist::work_pool<std::int64_t> pool{outer_gpus()};
  pool.push(1);
  const Numbers sums = pool.run([](dist::worker<std::int64_t>& self) {
    std::int64_t sum = 0;
    while (const auto batch = self.take(4)) {
      for (const std::int64_t node : read_numbers(*batch)) {
        sum += node;
        if (node < 4) self.push(Numbers{2 * node, 2 * node + 1});
      }
    }
    return sum;
  });
  EXPECT_EQ(std::reduce(sums.begin(), sums.end()), 28);
}

void run_a_flow() {
  flow::job job = chain_of(2, {.in_flight = 2});
  job.set("device=gpu");
  const flow::report report = job.run();
  if (report.failed > 0) throw error{report.failures.at(0).status, report.failures.at(0).message};
  EXPECT_EQ(firsts_in(report), firsts_of(2, 110));
}

}  // namespace

std::vector<Feature> upper_features() {
  return {{"Futures", chain_futures},
          {"DistributedArrays", distribute_arrays},
          {"GlobalViews", loop_on_global_views},
          {"QueuedSteps",
           [] {
             repeat_steps({gpu(0), gpu(1)}, false);
           }},
          {"RemoteQueuedSteps", [] { repeat_steps(outer_gpus(), false); }, Cast::global_view},
          {"CollectiveSteps", [] { repeat_steps(outer_gpus(), true); }, Cast::spmd},
          {"BorrowedParts", use_own_memory},
          {"Requests", [] { ask_owners(gpu(0)); }},
          {"RemoteRequests", [] { ask_owners(all_gpus().back()); }, Cast::global_view},
          {"DistributedGraphs", record_an_assignment},
          {"RemoteDistributedArrays", distribute_arrays, Cast::global_view},
          {"RemoteExpressions", [] { add_across_locales(dist::block(4, all_hosts())); },
           Cast::global_view},
          {"CollectiveArrays",
           [] { add_across_locales(dist::collective(dist::block(4, all_hosts()))); }, Cast::spmd},
          {"DistributedAlgorithms", sort_and_gather},
          {"RemoteExchange", exchange_between_locales, Cast::global_view},
          {"DistributedVectors", append_on_hosts},
          {"WorkPool", search_a_tree},
          {"RemoteWorkPool", search_a_tree, Cast::global_view},
          {"Flow", run_a_flow},
          {"RemoteFlow", run_a_flow, Cast::spmd}};
}

}  // namespace apse::test
