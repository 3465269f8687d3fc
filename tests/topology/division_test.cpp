// How a node's cards are divided among processes.
#include <algorithm>
#include <random>

#include "runtime/topology/card_division.hpp"
#include "runtime/topology/even_assignment.hpp"
#include "runtime/topology/machine.hpp"
#include "tests/support/runtime_test.hpp"
#include "tests/topology/played_machine.hpp"

namespace apse::test {
namespace {

using impl::CpuSet;
using impl::LocalProcess;
using Shares = std::vector<std::vector<int>>;

const CpuSet kUnbound{0, 1, 2, 3, 4, 5, 6, 7};

LocalProcess process_on(const char* machine, const Buses& buses, const CpuSet& cpus) {
  const ScopedVariable description{"HWLOC_XMLFILE", machine_file(machine).c_str()};
  const impl::Machine found = impl::survey_machine(machine_with(buses).cards, cpus);
  LocalProcess process{cpus, {}};
  for (std::size_t card = 0; card < buses.size(); ++card) {
    process.cards.push_back({pci_id_on(buses[card]), found.of_card[card].cpus});
  }
  return process;
}

/// Among processes with these masks, which all see every card.
Shares divide(const char* machine, const Buses& buses, const std::vector<CpuSet>& masks) {
  std::vector<LocalProcess> processes;
  processes.reserve(masks.size());
  for (const CpuSet& mask : masks) processes.push_back(process_on(machine, buses, mask));
  return impl::divide_cards(processes);
}

/// Among unbound processes on two sockets, which each see these cards.
Shares divide_seen(const std::vector<Buses>& views) {
  std::vector<LocalProcess> processes;
  processes.reserve(views.size());
  for (const Buses& view : views) processes.push_back(process_on("two_sockets", view, kUnbound));
  return impl::divide_cards(processes);
}

TEST(Division, BoundProcessesGetTheCardsNextToThem) {
  EXPECT_EQ(divide("two_sockets", kFourCards, {{2, 6}, {0, 4}}), (Shares{{2, 3}, {0, 1}}));
  EXPECT_EQ(divide("two_sockets", kFourCards, {{2}, kUnbound}), (Shares{{2, 3}, {0, 1}}));
  EXPECT_EQ(divide("two_sockets", kFourCards, {{0}, {2}, {1}, {3}}), (Shares{{0}, {2}, {1}, {3}}));
  EXPECT_EQ(divide("four_nodes_crossed", kEightCards, {{0, 1}, {2, 3}, {4, 5}, {6, 7}}),
            (Shares{{2, 3}, {0, 1}, {6, 7}, {4, 5}}));
}

TEST(Division, UnboundProcessesGetCardsThatAreNextToEachOther) {
  EXPECT_EQ(divide("two_sockets", {"1a", "8a", "3b", "b2"}, {kUnbound, kUnbound}),
            (Shares{{0, 2}, {1, 3}}));
  EXPECT_EQ(divide("four_nodes_crossed", kEightCards, {kUnbound, kUnbound, kUnbound}),
            (Shares{{0, 2, 3}, {1, 6}, {4, 5, 7}}));
}

TEST(Division, NoCardIsLeftIdleForBeingFar) {
  EXPECT_EQ(divide("two_sockets", kFourCards, {{0}, {1}}), (Shares{{0, 1}, {2, 3}}));
  EXPECT_EQ(divide("two_sockets", kFourCards, {{0}, {1}, {4}, {5}}), (Shares{{0}, {1}, {2}, {3}}));
}

TEST(Division, MoreProcessesThanCardsShareNearOnesEvenly) {
  EXPECT_EQ(divide("two_sockets", kFourCards, {{0}, {2}, {1}, {3}, {4}, {6}, {5}, {7}}),
            (Shares{{0}, {2}, {0}, {2}, {1}, {3}, {1}, {3}}));
  EXPECT_EQ(divide("two_sockets", {"8a"}, {{0}, {2}, {3}}), (Shares{{0}, {0}, {0}}));
}

TEST(Division, WithoutPciOnlyTheOrderCounts) {
  EXPECT_EQ(divide("no_pci", kFourCards, {{2}, {0}}), (Shares{{0, 1}, {2, 3}}));
  const LocalProcess without_ids{{0}, {{}, {}}};
  EXPECT_EQ(impl::divide_cards(std::vector{without_ids, without_ids}), (Shares{{0}, {1}}));
}

TEST(Division, ALaunchersOwnDivisionStands) {
  EXPECT_EQ(divide_seen({{"b2", "1a", "3b"}, {"8a"}}), (Shares{{0, 1, 2}, {0}}));
  EXPECT_EQ(divide_seen({{"8a", "b2"}, {"1a", "3b"}, {"8a", "b2"}, {"1a", "3b"}}),
            (Shares{{0}, {0}, {1}, {1}}));
}

TEST(Division, CardsAreMatchedByIdWhateverEachProcessSees) {
  EXPECT_EQ(divide_seen({kFourCards, {"b2", "8a", "3b", "1a"}}), (Shares{{0, 1}, {0, 1}}));
  EXPECT_EQ(divide_seen({kFourCards, {"1a"}}), (Shares{{1, 2, 3}, {0}}));
  EXPECT_EQ(divide_seen({{"1a"}, kFourCards, {"1a"}}), (Shares{{0}, {1, 2, 3}, {0}}));
}

TEST(EvenAssignment, MatchesAnExhaustiveSearch) {
  constexpr std::size_t kItems = 5;
  constexpr std::size_t kBins = 3;
  std::mt19937 random{1};  // NOLINT(cert-msc*): repeatable on purpose
  for (int round = 0; round < 200; ++round) {
    impl::CostTable costs(kItems, impl::CostTable::value_type(kBins));
    for (auto& of_item : costs) {
      for (int tries = 0; tries < 3; ++tries) of_item[random() % kBins] = random() % 10;
    }
    // Unevenness first, and cost second.
    const auto score = [&](const std::vector<std::size_t>& bins) {
      std::int64_t total = 0;
      for (std::size_t item = 0; item < kItems; ++item) {
        total +=
            100 * std::ranges::count(bins, bins[item]) + costs[item][bins[item]].value_or(9999);
      }
      return total;
    };
    std::int64_t best = INT64_MAX;
    for (std::size_t code = 0; code < kBins * kBins * kBins * kBins * kBins; ++code) {
      std::vector<std::size_t> bins;
      for (std::size_t rest = code; bins.size() < kItems; rest /= kBins)
        bins.push_back(rest % kBins);
      best = std::min(best, score(bins));
    }
    ASSERT_EQ(score(impl::assign_evenly(costs)), best) << "round " << round;
  }
}

}  // namespace
}  // namespace apse::test
