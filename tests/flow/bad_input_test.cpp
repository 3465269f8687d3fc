// Mistakes in the graph, each reported by name before the first item.
#include <memory>

#include "tests/flow/flow_test.hpp"

namespace apse::test {
namespace {

::testing::AssertionResult is_refused_with(const std::function<void(flow::job&)>& describe,
                                           std::initializer_list<std::string_view> words) {
  flow::job job;
  job.source("raw", []() -> const Raw* {
    ADD_FAILURE() << "the source was asked for an item";
    return nullptr;
  });
  describe(job);
  return is_refused(job, words);
}

First make_first() { return {}; }

TEST_F(Flow, ACycleIsRefused) {
  EXPECT_TRUE(is_refused_with(
      [](flow::job& job) {
        job.add("a").cpu(shift<First, Third>);
        job.add("b").cpu(shift<Second, First>);
        job.add("c").cpu(shift<Third, Second>);
      },
      {"cycle: 'a' reads 'c' reads 'b' reads 'a'"}));
}

TEST_F(Flow, AMissingOrAmbiguousProducerIsRefused) {
  EXPECT_TRUE(is_refused_with([](flow::job& job) { job.add("sum").cpu(sum_up<First>); },
                              {"'sum' reads 'apse::test::Stage<1>', which has no producer"}));
  EXPECT_TRUE(
      is_refused_with([](flow::job& job) { job.add("sum").cpu(sum_up<Raw>).reads({"row"}); },
                      {"'sum'", "no module 'row'"}));
  EXPECT_TRUE(
      is_refused_with([](flow::job& job) { job.add("sum").cpu(sum_up<Raw>).reads({"raw@gpu"}); },
                      {"'raw' has no such version"}));
  EXPECT_TRUE(is_refused_with(
      [](flow::job& job) {
        job.add("a").cpu(make_first);
        job.add("b").cpu(make_first);
        job.add("sum").cpu(sum_up<First>);
      },
      {"'a' and 'b' make"}));
  flow::job sourceless;
  EXPECT_TRUE(is_refused(sourceless, {"one source"}));
}

struct FirstOnGpu {
  using host_form = First;
};

TEST_F(Flow, ATypeMismatchIsRefused) {
  EXPECT_TRUE(
      is_refused_with([](flow::job& job) { job.add("sum").cpu(sum_up<First>).reads({"raw"}); },
                      {"type mismatch", "'sum'", "Stage<1>", "'raw'", "Stage<0>"}));
  EXPECT_TRUE(is_refused_with(
      [](flow::job& job) { job.add("a").cpu(shift<First, Raw>).gpu(shift<Second, Raw>); },
      {"versions of 'a' differ", "Stage<1>", "Stage<2>"}));
  EXPECT_TRUE(is_refused_with(
      [](flow::job& job) { job.choose([](const First& /*first*/) { return device::cpu; }); },
      {"type mismatch", "the rule"}));
  EXPECT_TRUE(is_refused_with(
      [](flow::job& job) {
        job.add("a").gpu(make_first);
        job.add("b").gpu([](const FirstOnGpu& /*first*/) {});
      },
      {"type mismatch", "FirstOnGpu"}));
}

TEST_F(Flow, AProductThatCannotCrossIsRefusedOnlyIfItHasTo) {
  struct Unique {
    std::unique_ptr<int> held;
  };
  flow::job job = job_of(2);
  job.add("make").both([] { return Unique{}; });
  job.add("use").both([](const Unique& /*unique*/) {});
  EXPECT_EQ(job.run()["use"].gpu_runs, 2);
  job.set("use.device=cpu");
  EXPECT_TRUE(is_refused(job, {"Unique", "cannot be copied"}));
}

TEST_F(Flow, AModuleThatContradictsItselfIsRefused) {
  EXPECT_TRUE(is_refused_with([](flow::job& job) { job.add("idle"); }, {"'idle' has neither"}));
  EXPECT_TRUE(
      is_refused_with([](flow::job& job) { job.add("Raw").cpu(make_first); }, {"two modules"}));
  EXPECT_TRUE(is_refused_with([](flow::job& job) { job.add("a.b").cpu(make_first); },
                              {"'a.b' cannot name"}));
  EXPECT_TRUE(is_refused_with([](flow::job& job) { job.add("a").cpu(shift<First, Raw>); },
                              {"'a' takes more parameters"}));
  EXPECT_TRUE(
      is_refused_with([](flow::job& job) { job.add("a").cpu(make_first).parameter("cut", 1); },
                      {"no version of 'a' takes the parameter 'cut'"}));
  EXPECT_TRUE(is_refused_with([](flow::job& job) { job.add("a").cpu(shift<First, Raw>).per_run(); },
                              {"'a' is per run, but reads 'raw'"}));
  EXPECT_TRUE(is_refused_with(
      [](flow::job& job) {
        job.add("a").gpu([] {});
        job.set("device=cpu");
      },
      {"'a' has only a GPU version"}));
}

}  // namespace
}  // namespace apse::test
