// Runs each target on its own inputs, and on seeded mutations of them.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "tests/fuzz/target.hpp"

namespace apse::fuzz {
namespace {

class Mutator {
 public:
  explicit Mutator(const Target& target) : seeds_{target.sound} {
    seeds_.insert(seeds_.end(), target.flawed.begin(), target.flawed.end());
  }

  std::string next() {
    std::string input = any_seed();
    for (std::size_t changes = 1 + below(3); changes > 0; --changes) change(input);
    return input;
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  const std::string& any_seed() { return seeds_[below(seeds_.size())]; }

  void change(std::string& input) {
    static const std::array<std::string, 10> extremes{raw(kForgedLength),
                                                      raw(std::int64_t{-1}),
                                                      raw(0),
                                                      raw(INT16_MIN + 0),
                                                      "-1",
                                                      "1e999",
                                                      "99999999999999999999",
                                                      "\xff",
                                                      "\n",
                                                      "\""};
    const std::size_t at = below(input.size() + 1);
    const std::string& extreme = extremes[below(extremes.size())];
    const std::string& other = any_seed();
    switch (below(7)) {
      case 0: input.replace(at, 1, 1, static_cast<char>(random_())); break;
      case 1: input.replace(at, 1, 1, static_cast<char>(input[at] ^ 1 << below(8))); break;
      case 2: input.erase(at, 1 + below(8)); break;
      case 3: input.resize(at); break;
      case 4: input.insert(at, extreme); break;
      case 5: input.replace(at, extreme.size(), extreme); break;
      default: input.insert(at, other, below(other.size() + 1), 1 + below(32));
    }
  }

  Inputs seeds_;
  std::mt19937_64 random_{1};
};

std::string shown(const std::string& input) {
  return ::testing::PrintToString(input.substr(0, 2000));
}

class Fuzz : public ::testing::TestWithParam<Target> {
 protected:
  void TearDown() override { GetParam().finish(); }

  static bool accepts(const std::string& input) {
    // A copy with nothing to spare, so that a sanitizer sees a read past its end.
    const std::vector<char> exact(input.begin(), input.end());
    try {
      return GetParam().run({exact.data(), exact.size()});
    } catch (const std::exception& broken) {
      ADD_FAILURE() << broken.what() << ", for " << shown(input);
      return false;
    }
  }
};

TEST_P(Fuzz, JudgesItsOwnInputs) {
  for (const std::string& input : GetParam().sound) EXPECT_TRUE(accepts(input)) << shown(input);
  for (const std::string& input : GetParam().flawed) EXPECT_FALSE(accepts(input)) << shown(input);
}

TEST_P(Fuzz, SurvivesMutations) {
  Mutator mutator{GetParam()};
  int accepted = 0;
  for (int round = 0; round < GetParam().rounds && !HasFailure(); ++round) {
    accepted += accepts(mutator.next()) ? 1 : 0;
  }
  EXPECT_GT(accepted, 0) << "no mutation has got past the first checks";
}

INSTANTIATE_TEST_SUITE_P(All, Fuzz, ::testing::ValuesIn(all_targets()),
                         [](const auto& each) { return std::string{each.param.name}; });

}  // namespace
}  // namespace apse::fuzz
