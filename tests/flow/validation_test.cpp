// Running both versions, and comparing them.
#include <limits>

#include "tests/flow/flow_test.hpp"

namespace apse::test {
namespace {

TEST_F(Flow, EveryNthItemRunsBothVersionsAndOthersOne) {
  for (const device where : {device::gpu, device::cpu}) {
    const flow::report report = chain_of(10, {.device = where, .validate_every = 4}).run();
    report.expect_success();
    const flow::module_report& first = report["first"];
    EXPECT_EQ(std::pair(first.cpu_runs, first.gpu_runs),
              where == device::gpu ? std::pair(3L, 10L) : std::pair(10L, 3L));
    EXPECT_EQ(first.validated_items, 3);
    EXPECT_EQ(first.compared_values, 3 * kLength);
    EXPECT_EQ(firsts_in(report), firsts_of(10, 110));
  }
}

TEST_F(Flow, ADifferenceShowsInTheModuleThatCausesItAndVersionsAreKeptApart) {
  flow::job job = chain_of(10, {.validate_every = 5});
  job.set("second.amount@gpu=103");
  const flow::report report = job.run();
  EXPECT_EQ(report["first"].differing_items, 0);
  EXPECT_EQ(report["second"].differing_items, 2);
  EXPECT_EQ(report["second"].differing_values, 2 * kLength);
  EXPECT_EQ(to_string(report.first_difference().value()),
            "item 0, module 'second', value[0]: cpu 110, gpu 113");
  EXPECT_EQ(report.validated<Sum>("sum", version::cpu).firsts, 5 + 2 * 110);
  EXPECT_EQ(report.validated<Sum>("sum", version::gpu).firsts, 5 + 2 * 113);
  EXPECT_EQ(firsts_in(report), firsts_of(10, 113));

  for (const auto& [setting, agrees] : {std::pair{"second.tolerance=2.9", false},
                                        {"second.tolerance=3", true},
                                        {"second.tolerance=0", false},
                                        {"second.relative_tolerance=0.03", true}}) {
    job.set(setting);
    EXPECT_EQ(!job.run().first_difference(), agrees) << setting;
  }
}

struct Point {
  double x;
};
struct Points {
  std::vector<Point> all;
};

TEST_F(Flow, ATypeWithNoComparisonNeedsTheUsersOrToBeLeftOut) {
  flow::job job = chain_of(2, {.validate_every = 1});
  flow::module_builder points = job.add("points");
  points.cpu([] { return Points{{{1}, {2}, {3}}}; }).gpu([] { return Points{{{1.25}, {2}, {4}}}; });
  job.add("read").cpu([](const Points& /*points*/) {});
  EXPECT_TRUE(is_refused(job, {"'points' cannot be validated", "Points"}));

  points.within({.absolute = 0.5})
      .compare([](flow::comparison& both, const Points& cpu, const Points& gpu) {
        both.check("x", cpu.all, gpu.all, &Point::x);
      });
  EXPECT_EQ(to_string(job.run().first_difference().value()),
            "item 0, module 'points', x[2]: cpu 3, gpu 4");

  points.never_validate();
  EXPECT_EQ(job.run()["points"].cpu_runs, 0);
}

TEST_F(Flow, AFiltersVerdictsAreComparedAndTheUsualVersionsCounts) {
  flow::job job = chain_of(4, {.validate_every = 1});
  job.add("keep").cpu([] { return true; }).gpu([](flow::item it) { return it.number != 2; });
  const flow::report report = job.run();
  EXPECT_EQ(report.dropped, 1);
  EXPECT_EQ(to_string(report.first_difference().value()),
            "item 2, module 'keep', keeps the item: cpu true, gpu false");
}

TEST_F(Flow, ValidationWithNothingToCompareIsRefused) {
  flow::job job = job_of(1, {.validate_every = 1});
  job.add("sum").cpu(sum_up<Raw>);
  EXPECT_TRUE(is_refused(job, {"nothing to compare"}));
}

TEST(FlowComparison, HandlesSizesNestingNansInfinitiesAndLargeIntegers) {
  const auto first_in = [](const auto& cpu, const auto& gpu, flow::tolerance allowed = {}) {
    flow::comparison both{allowed};
    both.check("v", cpu, gpu);
    if (!both.first()) return std::string{};
    const std::string text = to_string(*both.first());
    return text.substr(text.find("'', ") + 4);
  };
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(first_in(Numbers{1, 2}, Numbers{1}, {9, 9}), "the size of v: cpu 2, gpu 1");
  EXPECT_EQ(first_in(std::vector<Numbers>{{1}, {2, 3}}, std::vector<Numbers>{{1}, {2, 4}}),
            "v[1][1]: cpu 3, gpu 4");
  EXPECT_EQ(first_in(kNan, kNan), "");
  EXPECT_EQ(first_in(kNan, 1.5, {9, 9}), "v: cpu nan, gpu 1.5");
  EXPECT_EQ(first_in(kInfinity, 1.5, {9, 9}), "v: cpu inf, gpu 1.5");
  EXPECT_NE(first_in(~std::uint64_t{0}, ~std::uint64_t{1}), "");
  EXPECT_EQ(first_in(std::pair{1, 2}, std::pair{1, 3}), "v: the versions differ");
}

}  // namespace
}  // namespace apse::test
