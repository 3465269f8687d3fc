// Jobs of any number of locales. tests/remote also runs these under a launcher.
#include <stdexcept>

#include "tests/flow/flow_test.hpp"

namespace apse::test {
namespace {

using FlowRanks = Flow;

bool is_last_locale() { return here().locale() == locale_count() - 1; }

TEST_F(FlowRanks, ItemsAreDealtByGpusAndEveryLocaleGetsTheMergedReport) {
  const auto gpus = std::ssize(all_gpus());
  const std::int64_t items = 5 * gpus;
  std::atomic<int> own{0};
  flow::job job = chain_of(items, {.validate_every = items - 1});
  job.set("second.amount@cpu=0");
  job.add("fragile").cpu([&](flow::item it) {
    ++own;
    if (it.number == items - 2) throw std::runtime_error{"torn"};
    return it.number != 0;
  });
  const flow::report report = job.run();
  EXPECT_EQ(own, 5 * here().gpu_count());
  EXPECT_EQ(std::tuple(report.items, report.dropped, report.failed), std::tuple(items, 1, 1));
  EXPECT_EQ(firsts_in(report), firsts_of(items, 110) - (items - 2) - 220);
  EXPECT_EQ(report.failures.at(0).message, "torn");
  EXPECT_EQ(report.first_difference().value().item, items - 1);
  EXPECT_EQ(report.validated<Sum>("sum", version::cpu).firsts, items - 1 + 10);
  EXPECT_EQ(std::ssize(report.gpus), gpus);
}

TEST_F(FlowRanks, AMistakeOnOneLocaleFailsAll) {
  flow::job job = chain_of(10);
  if (is_last_locale()) job.set("first.nothing=1");
  EXPECT_TRUE(is_refused(job, {"unknown parameter 'nothing'"}));

  flow::job cut_short;
  cut_short.source("raw", []() -> const Raw* {
    if (is_last_locale()) throw error{APSE_ERR_USER, "truncated"};
    return nullptr;
  });
  EXPECT_TRUE(throws([&] { static_cast<void>(cut_short.run()); }, APSE_ERR_USER, {"truncated"}));
}

TEST_F(FlowRanks, OneLocaleCanRunAJobAlone) {
  if (is_last_locale()) {
    EXPECT_EQ(firsts_in(chain_of(6).run_alone()), firsts_of(6, 110));
  }
}

}  // namespace
}  // namespace apse::test
