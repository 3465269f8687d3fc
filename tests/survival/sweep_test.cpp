// Fails the 1st, 2nd, ... n-th call to the back end, or to the transport, in turn.
#include "tests/survival/pair.hpp"
#include "tests/survival/trial.hpp"

namespace apse::test {
namespace {

std::vector<Feature> features(bool for_two_locales) {
  std::vector<Feature> all;
  for (const auto some : {memory_features, kernel_features, upper_features, remote_features}) {
    for (const Feature& feature : some()) {
      if ((feature.cast != Cast::alone) == for_two_locales) all.push_back(feature);
    }
  }
  return all;
}

Feature feature_named(std::string_view name) {
  const std::vector<Feature> all = features(false);
  return *std::ranges::find(all, name, &Feature::name);
}

/// A real GPU cannot be made to stop its work.
std::vector<Fault> general_faults() {
  if (is_cpu_chosen()) return {Fault::once, Fault::for_good, Fault::no_memory};
  return {Fault::once, Fault::no_memory};
}

/// A GPU or a sanitizer makes each run dear, and the more so in two processes.
std::uint64_t usual_step(bool has_two_locales) {
  if (!is_cpu_chosen()) return 9;
#ifdef __SANITIZE_THREAD__
  return has_two_locales ? 29 : 5;
#else
  if (!has_two_locales) return 1;
  return is_slow_run() ? 17 : 3;
#endif
}

void expect_some(std::uint64_t struck) {
  EXPECT_GT(struck, 0U) << "no call failed";
  fmt::print("{} runs had a failure\n", struck);
}

/// Returns how many runs had a failure.
std::uint64_t fail_back_end(Trial trial, const std::vector<Fault>& faults, std::uint64_t step) {
  std::uint64_t struck = 0;
  for (const Fault fault : faults) {
    trial.fault = fault;
    SCOPED_TRACE(fmt::format("fault {}, variant {}, victim {}", static_cast<int>(fault),
                             static_cast<int>(trial.variant), trial.victim));
    struck += sweep([&](std::uint64_t nth) { return trial.run(nth); },
                    step * usual_step(trial.link != nullptr));
  }
  return struck;
}

void sweep_back_end(const Trial& trial, const std::vector<Fault>& faults = general_faults(),
                    std::uint64_t step = 1) {
  expect_some(fail_back_end(trial, faults, step));
}

// On one route or the other, a locale's back end may have no part.
void sweep_both_back_ends(Trial trial) {
  const JobEnd end = run_pair([&](Link& link) {
    trial.link = &link;
    std::uint64_t struck = 0;
    for (const Variant route : {Variant::usual, Variant::messages}) {
      for (const int victim : {0, 1}) {
        trial.variant = route;
        trial.victim = victim;
        struck += fail_back_end(trial, general_faults(), 1);
      }
    }
    if (link.rank() == 0) expect_some(struck);
  });
  EXPECT_EQ(end.status, 0) << end.last_words;
}

/// Returns whether there was such a call. Only the launcher can tell a locale that another is out
/// of reach, so the failure must end the job, and say why.
bool fail_transport(const Trial& trial, std::uint64_t nth) {
  const auto run_locale = [&](Link& link) {
    std::atomic<std::int64_t> calls_left{0};
    const auto arm = [&] { calls_left = link.rank() == trial.victim ? std::int64_t(nth) : 0; };
    Probe probe;
    if (trial.spans_start_and_end) arm();
    start_for_trial(probe, trial.variant, &link, [&] {
      if (--calls_left == 0) throw impl::Failure{APSE_ERR_COMM, kPlanted};
    });
    if (!trial.spans_start_and_end) arm();
    if (link.rank() == 0 || trial.feature.cast == Cast::spmd) trial.feature.use();
    barrier();
    if (!trial.spans_start_and_end) {
      EXPECT_TRUE(calls_left.exchange(0) > 0 || link.rank() != trial.victim) << "it went unheard";
    }
    check(apse_finalize());
    if (trial.spans_start_and_end) {
      EXPECT_TRUE(calls_left > 0 || link.rank() != trial.victim) << "it went unheard";
    }
  };
  const JobEnd end = run_pair(run_locale, /*exits_in_full=*/false);
  if (end.status == 0) return false;
  EXPECT_EQ(end.status, Link::kAborted);
  EXPECT_NE(end.last_words.find(kPlanted), std::string::npos) << end.last_words;
  return true;
}

void sweep_transport(Trial trial) {
  for (const Variant route : {Variant::usual, Variant::messages}) {
    for (const int victim : {0, 1}) {
      trial.variant = route;
      trial.victim = victim;
      SCOPED_TRACE(fmt::format("variant {}, victim {}", static_cast<int>(route), victim));
      expect_some(
          sweep([&](std::uint64_t nth) { return fail_transport(trial, nth); }, usual_step(true)));
    }
  }
}

class OneLocale : public ::testing::TestWithParam<Feature> {};
class TwoLocales : public ::testing::TestWithParam<Feature> {};

TEST_P(OneLocale, BackEnd) { sweep_back_end({GetParam()}); }

TEST_P(TwoLocales, BackEnd) {
  SKIP_UNLESS_FORKS_CAN_RUN();
  sweep_both_back_ends({GetParam()});
}

TEST_P(TwoLocales, Transport) {
  SKIP_UNLESS_FORKS_CAN_RUN();
  sweep_transport({GetParam()});
}

const auto name_of_feature = [](const auto& each) { return each.param.name; };
INSTANTIATE_TEST_SUITE_P(Sweep, OneLocale, ::testing::ValuesIn(features(false)), name_of_feature);
INSTANTIATE_TEST_SUITE_P(Sweep, TwoLocales, ::testing::ValuesIn(features(true)), name_of_feature);

TEST(Sweep, PoolsOfPlainSlabs) { sweep_back_end({feature_named("Pools"), Variant::plain_slabs}); }

TEST(Sweep, PoolsUnderApseCheck) { sweep_back_end({feature_named("Pools"), Variant::checked}); }

TEST(Sweep, BoxesWithoutTheirKernel) {
  sweep_back_end({feature_named("Boxes"), Variant::no_kernels}, {Fault::once}, 29);
}

const Feature kAll{"All", [] {
                     for (const Feature& feature : features(false)) feature.use();
                   }};

TEST(Sweep, AllFeaturesInOneRun) {
  sweep_back_end({.feature = kAll, .spans_start_and_end = true}, general_faults(), 97);
}

TEST(Sweep, AllFeaturesUnderApseTrace) {
  sweep_back_end({.feature = kAll, .variant = Variant::traced, .spans_start_and_end = true},
                 general_faults(), 193);
}

TEST(Sweep, EventsUnderApseTrace) { sweep_back_end({feature_named("Events"), Variant::traced}); }

const Trial kStartAndEnd{.feature = {"Start", use_what_the_start_loads, Cast::global_view},
                         .spans_start_and_end = true};

TEST(Sweep, StartAndEnd) {
  sweep_back_end(kStartAndEnd);
  sweep_back_end(kStartAndEnd, {Fault::no_code});
}

TEST(Sweep, StartAndEndOfTwoLocales) {
  SKIP_UNLESS_FORKS_CAN_RUN();
  sweep_both_back_ends(kStartAndEnd);
  sweep_transport(kStartAndEnd);
}

}  // namespace
}  // namespace apse::test
