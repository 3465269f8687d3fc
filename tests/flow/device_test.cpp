// Where items run, what is copied, and what a product says of its making.
#include <apse/counters.hpp>
#include <nlohmann/json.hpp>

#include "tests/flow/flow_test.hpp"

namespace apse::test {
namespace {

constexpr std::uint64_t kProductBytes = kLength * sizeof(std::int64_t);

std::uint64_t copied_bytes() {
  std::uint64_t bytes = counters(host).copied_bytes;
  for (const place each : all_gpus()) bytes += counters(each).copied_bytes;
  return bytes;
}

TEST_F(Flow, AProductThatNobodyOnTheOtherSideReadsIsNeverCopied) {
  flow::job job = job_of(6);
  job.add("made").gpu([] {
    return std::tuple{First{array<std::int64_t>(kLength)}, Second{array<std::int64_t>(kLength)}};
  });
  job.add("use").gpu([](const First& /*first*/) { do_nothing(); });
  EXPECT_EQ(job.run()["use"].gpu_runs, 6);
  EXPECT_EQ(copied_bytes(), 0);
  job.add("sum").cpu(sum_up<Second>);
  job.run().expect_success();
  EXPECT_EQ(copied_bytes(), 6 * kProductBytes);
}

TEST_F(Flow, EveryMixOfSidesCopiesOnlyWhereTheSideChanges) {
  for (const bool first_on_gpu : {false, true}) {
    for (const bool second_on_gpu : {false, true}) {
      flow::job job = chain_of(9);
      job.add("again").cpu(sum_up<Second>);
      job.set(first_on_gpu ? "first.device=gpu" : "first.device=cpu");
      job.set(second_on_gpu ? "second.device=gpu" : "second.device=cpu");
      const std::uint64_t before = copied_bytes();
      const flow::report report = job.run();
      EXPECT_EQ(firsts_in(report), firsts_of(9, 110));
      EXPECT_EQ(report["raw"].uploads, first_on_gpu ? 9 : 0);
      EXPECT_EQ(report["first"].uploads, !first_on_gpu && second_on_gpu ? 9 : 0);
      EXPECT_EQ(report["first"].downloads, first_on_gpu && !second_on_gpu ? 9 : 0);
      EXPECT_EQ(report["second"].downloads, second_on_gpu ? 9 : 0);
      EXPECT_EQ(copied_bytes() - before, first_on_gpu || second_on_gpu ? kProductBytes * 9 * 2 : 0);
    }
  }
}

TEST_F(Flow, AConsumerCanAskForEachVersionByName) {
  flow::job job = job_of(7, {.device = device::cpu});
  job.add("first").both(shift<First, Raw>).parameter("amount", 1).parameter("amount@gpu", 4);
  job.add("sum")
      .reads({"first@gpu", "@CPU"})
      .cpu([](Sum& sum, flow::made<First> a, flow::made<First> b) {
        EXPECT_EQ(a.origin().version, version::gpu);
        EXPECT_EQ(b.origin().version, version::cpu);
        sum += {1, a->values[0] - b->values[0]};
      });
  const flow::report report = job.run();
  EXPECT_EQ(firsts_in(report), 7 * 3);
  EXPECT_EQ(std::pair(report["first"].cpu_runs, report["first"].gpu_runs), std::pair(7L, 7L));
}

TEST_F(Flow, ItemsAreSpreadOverAllGpusUpToTheCap) {
  SKIP_UNLESS_STREAMS_OVERLAP();
  const std::int64_t cap = 2L * here().gpu_count();
  const Gate gate = new_gate();
  std::atomic<std::int64_t> started{0};
  std::array<std::atomic<int>, APSE_MAX_SUBLOCALES> held{};
  flow::job job = job_of(3 * cap, {.in_flight = cap, .threads = 3});
  job.add("hold").gpu([&](const Raw& /*raw*/) {
    if (!gate.is_open()) ++held[static_cast<std::size_t>(here().sublocale())];
    gate.hold_by_kernel();
    ++started;
  });
  const std::jthread opener{[&] {
    EXPECT_TRUE(comes_true([&] { return started >= cap; }));
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    EXPECT_EQ(started, cap);
    gate.open();
  }};
  const flow::report report = job.run();
  ASSERT_EQ(std::ssize(report.gpus), here().gpu_count());
  std::int64_t items = 0;
  for (const flow::gpu_report& each : report.gpus) {
    EXPECT_EQ(held[static_cast<std::size_t>(each.where.sublocale())], 2);
    items += each.items;
  }
  EXPECT_EQ(items, 3 * cap);
}

TEST_F(Flow, ByDefaultItemsThatWaitForAGpuLeaveNoThreadIdle) {
  const auto in_flight_of = [](const flow::options& settings) -> std::int64_t {
    flow::job job = job_of(0, settings);
    job.add("use").both([](const Raw& /*raw*/) {});
    return nlohmann::json::parse(job.run().summary)["configuration"]["in_flight"];
  };
  EXPECT_EQ(in_flight_of({.threads = 3}), 3 + 16 * here().gpu_count());
  EXPECT_EQ(in_flight_of({.device = flow::device::cpu, .threads = 3}), 3);
}

/// One configuration, whose GPU version is wrong at element 17.
flow::job job_that_tells(flow::provenance& told) {
  flow::job job = job_of(1);
  job.add("first")
      .cpu(shift<First, Raw>)
      .parameter("amount", 10)
      .gpu([](const Raw& raw, std::int64_t amount) {
        auto first = shift<First>(raw, amount);
        add_to_each({first.values.view().data() + 17, 1}, 5);
        return first;
      });
  job.add("tell").cpu([&told](flow::made<First> first) { told = first.origin(); });
  return job;
}

TEST_F(Flow, OneConfigurationRecordsWhatMadeItsResultsWithAGpuAndWithout) {
  flow::provenance told;
  flow::job job = job_that_tells(told);
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  ASSERT_OK(apse_get_gpu_info(gpu(), &info));
  const auto with = nlohmann::json::parse(job.run().summary);
  EXPECT_EQ(std::tie(told.module, told.version, told.backend, told.device, told.card),
            std::tuple("first", version::gpu, apse_active_backend(), gpu(), info.name));
  EXPECT_EQ(with["format_version"], 1);
  EXPECT_EQ(with["gpus"][0]["backend"], apse_backend_name(apse_active_backend()));
  EXPECT_EQ(with["gpus"][0]["card"], info.name);
  EXPECT_EQ(with["gpus"][0]["driver"].get<std::string>().empty(), runs_on_cpu());
  EXPECT_EQ(with["configuration"]["modules"]["first"]["amount"], 10);

  if (!fall_back()) return;
  const auto without = nlohmann::json::parse(job.run().summary);
  EXPECT_EQ(std::tie(told.version, told.backend, told.device, told.card),
            std::tuple(version::cpu, APSE_BACKEND_CPU, host, ""));
  EXPECT_TRUE(without["gpus"].empty());
}

TEST_F(Flow, ValidationFindsADifferencePlantedAtElement17) {
  flow::provenance told;
  flow::job job = job_that_tells(told);
  job.set("validate_every=1");
  const flow::report report = job.run();
  EXPECT_TRUE(throws([&] { report.expect_success(); }, APSE_ERR_USER,
                     {"1 of 32 values", "item 0, module 'first', value[17]: cpu 10, gpu 15"}));
  EXPECT_EQ(nlohmann::json::parse(report.summary)["modules"][1]["first_difference"]["index"], 17);
}

TEST_F(Flow, AfterAFallBackThereIsNoGpu) {
  if (!fall_back()) GTEST_SKIP() << "this machine has a GPU";
  const auto refuses = [](const char* setting, std::string_view words) {
    flow::job job = chain_of(1);
    job.set(setting);
    return is_refused(job, {words, "no GPU"});
  };
  EXPECT_TRUE(refuses("device=gpu", "the job"));
  EXPECT_TRUE(refuses("second.device=gpu", "'second'"));
  EXPECT_TRUE(refuses("validate_every=5", "validation"));

  flow::job job = chain_of(4);
  job.choose([](const Raw& raw) { return raw.values[0] == 2 ? device::gpu : device::automatic; });
  const flow::report report = job.run();
  EXPECT_EQ(report["second"].cpu_runs, 3);
  ASSERT_EQ(report.failures.size(), 1);
  EXPECT_EQ(report.failures[0].item, 2);
}

TEST_F(Flow, TheJobsDeviceOutranksTheRule) {
  flow::job job = chain_of(4);
  job.choose([](const Raw& /*raw*/) { return device::gpu; });
  job.set("device=cpu");
  EXPECT_EQ(job.run()["first"].cpu_runs, 4);
}

}  // namespace
}  // namespace apse::test
