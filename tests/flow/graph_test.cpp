// Modules, products and how they are joined.
#include <set>
#include <tuple>

#include "tests/flow/flow_test.hpp"

namespace apse::test {
namespace {

TEST_F(Flow, TheGraphFollowsFromTypesInAnyOrderAndOnlyWhatIsNeededRuns) {
  flow::job job = job_of(20);
  job.add("sum").cpu(sum_up<Second>);
  job.add("unread").both(shift<Third, First>).parameter("amount", 1);
  job.add("second").gpu(shift<Second, First>).parameter("amount", 100);
  job.add("first").cpu(shift<First, Raw>).parameter("amount", 10);
  const flow::report report = job.run();
  EXPECT_EQ(report.items, 20);
  EXPECT_EQ(firsts_in(report), firsts_of(20, 110));
  EXPECT_EQ(report["first"].cpu_runs, 20);
  EXPECT_EQ(report["second"].gpu_runs, 20);
  EXPECT_EQ(report["unread"].cpu_runs + report["unread"].gpu_runs, 0);
}

TEST_F(Flow, LabelsTellProductsOfOneTypeApart) {
  flow::job job = job_of(5);
  job.add("small").both(shift<First, Raw>).parameter("amount", 1);
  job.add("large").both(shift<First, First>).reads({"small"}).parameter("amount", 1000);
  job.add("sum").reads({"large", "small"}).cpu([](Sum& sum, const First& a, const First& b) {
    sum += {1, a.values[0] - b.values[0]};
  });
  EXPECT_EQ(firsts_in(job.run()), 5000);
}

TEST_F(Flow, OfSeveralOutputsOnlyTheOneThatIsReadIsFetched) {
  flow::job job = job_of(6);
  job.add("pair").gpu([](const Raw& raw) {
    return std::tuple{shift<First>(raw, 1), shift<Second>(raw, 2)};
  });
  job.add("sum").cpu(sum_up<Second>);
  const flow::report report = job.run();
  EXPECT_EQ(firsts_in(report), firsts_of(6, 2));
  EXPECT_EQ(report["pair"].downloads, 6);
}

TEST_F(Flow, ASourceMayBeEmptyOrLendItsItems) {
  const flow::report nothing = chain_of(0).run();
  EXPECT_EQ(nothing.total<Sum>("sum").items, 0);

  const Raw lent{array<std::int64_t>(kLength, 7)};
  flow::job job;
  job.source("raw", [&lent, left = 3]() mutable { return left-- > 0 ? &lent : nullptr; });
  job.add("sum").cpu([&](Sum& sum, const Raw& raw) { sum += {1, &raw == &lent ? 1 : 0}; });
  EXPECT_EQ(firsts_in(job.run()), 3);
}

TEST_F(Flow, AnItemThatTheSourceSharesIsLeftAsItWas) {
  const auto kept = std::make_shared<Raw>(Raw{array<std::int64_t>(kLength, 5)});
  flow::job job;
  job.source("raw", [&](std::int64_t number) { return number < 3 ? kept : nullptr; });
  job.add("sum").cpu(sum_up<Raw>);
  EXPECT_EQ(firsts_in(job.run()), 3 * 5);
  EXPECT_EQ(kept->size(), kLength);
  EXPECT_EQ(kept.use_count(), 1);
}

TEST_F(Flow, AFilterOnEitherSideDropsAnItemBeforeAnythingElseRuns) {
  flow::job job = chain_of(12);
  job.add("even").cpu([](const Raw& raw) { return raw.values[0] % 2 == 0; });
  job.add("small").gpu([](const First& first) {
    return flow::then(first, [](const First& on_host) { return on_host.values[0] < 16; });
  });
  const flow::report report = job.run();
  EXPECT_EQ(report.dropped, 9);
  EXPECT_EQ(report["first"].gpu_runs, 6);
  EXPECT_EQ(report["second"].gpu_runs, 3);
  EXPECT_EQ(firsts_in(report), 0 + 2 + 4 + 3 * 110);
}

struct Track {
  std::int64_t x, y;
};
struct Tracks {
  std::vector<Track> all;
};
struct TrackColumns {
  using host_form = Tracks;

  static TrackColumns from_host(const Tracks& tracks) {
    const auto count = std::ssize(tracks.all);
    array<std::int64_t> xs(count, uninitialized);
    array<std::int64_t> ys(count, uninitialized);
    Numbers column;
    for (const Track& each : tracks.all) column.push_back(each.x);
    for (const Track& each : tracks.all) column.push_back(each.y);
    check(apse_put(xs.ptr(), column.data(), tracks.all.size() * 8));
    check(apse_put(ys.ptr(), column.data() + count, tracks.all.size() * 8));
    return {std::move(xs), std::move(ys), count};
  }
  [[nodiscard]] flow::later<Tracks> to_host() const {
    return flow::then(*this, [](const TrackColumns& columns) {
      Tracks tracks;
      for (std::int64_t i = 0; i < columns.count; ++i)
        tracks.all.push_back({columns.x[i], columns.y[i]});
      return tracks;
    });
  }

  array<std::int64_t> x, y;
  std::int64_t count;
};

TEST_F(Flow, AProductMayHaveAnotherFormOnTheGpuAndMayBeEmpty) {
  flow::job job = job_of(5);
  job.add("found").cpu([](flow::item it) {
    return Tracks{std::vector<Track>(static_cast<std::size_t>(it.number), {1, 20})};
  });
  job.add("moved").reads({"found"}).gpu([](const TrackColumns& found) {
    EXPECT_TRUE(found.count == 0 || found.x.where() == here());
    TrackColumns moved = found;
    add_to_each(moved.y.view(), 300);
    return moved;
  });
  job.add("sum").reads({"moved"}).cpu([](Sum& sum, const Tracks& tracks) {
    for (const Track& each : tracks.all) sum += {1, each.x + each.y};
  });
  const flow::report report = job.run();
  report.expect_success();
  EXPECT_EQ(firsts_in(report), (0 + 1 + 2 + 3 + 4) * 321);
}

TEST_F(Flow, APerRunProductIsMadeOnceAndCopiedOnceToEachGpuThatNeedsIt) {
  for (const device where : {device::gpu, device::cpu}) {
    flow::job job = job_of(40, {.device = where});
    job.add("base").per_run().parameter("gain", 5).cpu(
        [](std::int64_t gain) { return Third{array<std::int64_t>(kLength, gain)}; });
    job.add("table").per_run().cpu(shift<First, Third>).parameter("amount", 2);
    job.add("second").both(shift<Second, First>).parameter("amount", 100);
    job.add("sum").cpu(sum_up<Second>);
    const flow::report report = job.run();
    EXPECT_EQ(firsts_in(report), 40 * 107);
    EXPECT_EQ(report["table"].cpu_runs, 1);
    EXPECT_EQ(report["table"].uploads, where == device::gpu ? here().gpu_count() : 0);
    EXPECT_EQ(report["base"].uploads, 0);
  }
}

TEST_F(Flow, AModuleMaySplitAgainAndGoesOnWhereItWas) {
  flow::job job = job_of(8);
  job.add("first").both([](const Raw& raw) -> flow::later<First> {
    const place origin = here();
    return flow::then(
        shift<Third>(raw, 1), [&raw, origin](const Third& seen) -> flow::later<First> {
          EXPECT_EQ(here(), origin);
          if (seen.values[0] == 1) return shift<First>(raw, 1);
          return flow::then(
              [made = shift<First>(raw, seen.values[0])]() mutable { return std::move(made); });
        });
  });
  job.add("sum").cpu(sum_up<First>);
  for (const char* const setting : {"device=gpu", "device=cpu"}) {
    job.set(setting);
    EXPECT_EQ(firsts_in(job.run()), 2 * firsts_of(8, 0) + 8);
  }
}

struct Counter {
  std::int64_t items = 1'000'000;  ///< Shows how many sums were made from the default.
  void operator+=(const Counter& other) { items += other.items - Counter{}.items; }
};

TEST_F(Flow, AMonitorAccumulatesOnEitherSideAndKeepsVersionsApart) {
  flow::job job = chain_of(30);
  job.choose([](const Raw& raw) { return raw.values[0] < 10 ? device::cpu : device::gpu; });
  job.add("count").both([](Counter* count, const First& /*first*/) {
    add_to_each({&count->items, 1}, 1);
  });
  const flow::report report = job.run();
  EXPECT_EQ(report["count"].gpu_runs, 20);
  EXPECT_EQ(report.total<Counter>("count").items, 1'000'030);
  EXPECT_EQ(report.made_by<Counter>("count", version::gpu).items, 1'000'020);
  EXPECT_EQ(report.made_by<Sum>("sum", version::cpu).firsts, firsts_of(10, 110));
  EXPECT_EQ(report.made_by<Sum>("sum", version::gpu).items, 20);
  EXPECT_TRUE(throws([&] { static_cast<void>(report.total<Sum>("count")); }, APSE_ERR_INVALID,
                     {"Counter"}));
  EXPECT_TRUE(throws([&] { static_cast<void>(report["nobody"]); }, APSE_ERR_INVALID, {"nobody"}));
}

}  // namespace
}  // namespace apse::test
