// How several processes divide a node's cards.
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <list>
#include <map>
#include <random>

#include "base/failure.hpp"
#include "comm/local_meeting.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/topology/card_division.hpp"
#include "runtime/topology/even_assignment.hpp"
#include "runtime/topology/machine.hpp"
#include "tests/support/runtime_test.hpp"
#include "tests/topology/played_machine.hpp"

namespace apse::test {
namespace {

using namespace std::chrono_literals;
using impl::CpuSet;
using impl::LocalProcess;
using impl::comm::LocalJob;
using Shares = std::vector<std::vector<int>>;
using Lines = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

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

/// Also hides whichever launcher started the tests.
std::list<ScopedVariable> launched_with(const Variables& variables) {
  std::list<ScopedVariable> set;
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_STEP_ID",
                           "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
    if (!variables.contains(name)) set.emplace_back(name, nullptr);
  }
  for (const auto& [name, value] : variables) set.emplace_back(name, value.c_str());
  return set;
}

std::optional<LocalJob> job_under(const Variables& variables) {
  const auto set = launched_with(variables);
  return impl::comm::find_local_job();
}

std::string role_under(const Variables& variables) {
  const std::optional<LocalJob> job = job_under(variables);
  return job ? fmt::format("{} of {}", job->rank, job->size) : "alone";
}

/// Made from this process's id, so that runs of these tests side by side keep apart.
std::string job_name(const std::string& which = "") {
  return fmt::format("{}-{}{}", getpid(),
                     ::testing::UnitTest::GetInstance()->current_test_info()->name(), which);
}

Variables mpirun(int rank, int size, const std::string& job = job_name()) {
  return {{"OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(rank)},
          {"OMPI_COMM_WORLD_LOCAL_SIZE", std::to_string(size)},
          {"PMIX_NAMESPACE", job}};
}

Variables hydra(int rank, int size) {
  return {{"MPI_LOCALRANKID", std::to_string(rank)}, {"MPI_LOCALNRANKS", std::to_string(size)}};
}

Variables srun(int rank, const std::string& layout, int node = 0, const std::string& step = "0") {
  return {{"SLURM_JOB_ID", job_name()},
          {"SLURM_STEP_ID", step},
          {"SLURM_NODEID", std::to_string(node)},
          {"SLURM_LOCALID", std::to_string(rank)},
          {"SLURM_STEP_TASKS_PER_NODE", layout}};
}

Variables with(Variables first, Variables second) {
  first.merge(second);
  return first;
}

TEST(Launcher, EachTellsTheLocalRankAndCount) {
  EXPECT_EQ(role_under({}), "alone");
  EXPECT_EQ(role_under(mpirun(1, 4)), "1 of 4");
  EXPECT_EQ(role_under(hydra(2, 3)), "2 of 3");
  EXPECT_EQ(role_under(srun(3, "4(x2),3,12(x10)", 1)), "3 of 4");
  EXPECT_EQ(role_under(srun(0, "4(x2),3,12(x10)", 2)), "0 of 3");
  EXPECT_EQ(role_under(srun(11, "4(x2),3,12(x10)", 12)), "11 of 12");
  EXPECT_EQ(role_under(with(mpirun(1, 4), srun(0, "1(x8)"))), "1 of 4");
}

TEST(Launcher, AShellInAnAllocationIsNone) {
  EXPECT_EQ(role_under({{"SLURM_JOB_ID", "7"},
                        {"SLURM_NODEID", "0"},
                        {"SLURM_LOCALID", "0"},
                        {"SLURM_NTASKS", "8"},
                        {"SLURM_TASKS_PER_NODE", "4(x2)"}}),
            "alone");
  EXPECT_EQ(role_under(srun(0, "4", 0, "4294967290")), "alone");
}

TEST(Launcher, NonsenseIsNone) {
  for (const Variables& nonsense :
       {mpirun(4, 4), mpirun(-1, 4), mpirun(0, 2'000'000'000), hydra(0, 0), srun(0, "4(x2)", 2),
        srun(0, "4(x"), srun(0, "4(x)"), srun(0, "four"), srun(0, "")}) {
    EXPECT_EQ(role_under(nonsense), "alone");
  }
}

TEST(Launcher, AJobsRanksShareAnIdThatOtherJobsLack) {
  const auto id = [](const Variables& variables) { return job_under(variables).value().id; };
  EXPECT_EQ(id(mpirun(0, 2)), id(mpirun(1, 2)));
  EXPECT_NE(id(mpirun(0, 2)), id(mpirun(0, 2, "another")));
  EXPECT_EQ(id(srun(0, "2")), id(srun(1, "2")));
  EXPECT_NE(id(srun(0, "2")), id(srun(0, "2", 0, "1")));

  std::array<int, 2> link{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, link.data()), 0);
  EXPECT_EQ(id(with(hydra(0, 2), {{"PMI_FD", std::to_string(link[0])}})),
            fmt::format("hydra {}", getpid()));
  for (const int end : link) close(end);
}

/// What each of `ranks` hears in a meeting of `size`: all the notes, or why it failed.
std::vector<Lines> meet_as(const std::vector<int>& ranks, int size,
                           std::chrono::milliseconds patience) {
  std::vector<std::future<Lines>> meetings;
  meetings.reserve(ranks.size());
  for (const int rank : ranks) {
    meetings.push_back(std::async(std::launch::async, [=, id = job_name()]() -> Lines {
      try {
        return impl::comm::meet({id, rank, size}, std::string(static_cast<std::size_t>(rank), '\n'),
                                patience);
      } catch (const impl::Failure& failure) {
        return {failure.what()};
      }
    }));
  }
  std::vector<Lines> heard;
  heard.reserve(ranks.size());
  for (auto& meeting : meetings) heard.push_back(meeting.get());
  return heard;
}

TEST(Meeting, EveryoneHearsEveryNoteByRank) {
  EXPECT_EQ(meet_as({2, 0, 1}, 3, 60s), std::vector(3, Lines{"", "\n", "\n\n"}));
}

TEST(Meeting, RoundsDoNotMix) {
  const auto attend = [id = job_name()](int rank) {
    for (int round = 0; round < 20; ++round) {
      const std::string note = std::to_string(round);
      EXPECT_EQ(impl::comm::meet({id, rank, 3}, note, 60s), Lines(3, note));
    }
  };
  const std::array others{std::jthread{attend, 1}, std::jthread{attend, 2}};
  attend(0);
}

TEST(Meeting, FailsForAllIfOneIsMissing) {
  for (const std::vector<int>& present : {std::vector{0, 1}, {1, 2}}) {
    for (const Lines& heard : meet_as(present, 3, 50ms)) EXPECT_EQ(heard.size(), 1U);
  }
}

TEST(Meeting, RefusesARankThatIsClaimedTwice) {
  EXPECT_EQ(meet_as({0, 1, 1}, 3, 60s).front(), Lines{"two processes claim local rank 1"});
}

struct Rank {
  Variables variables;
  Buses buses = kFourCards;  ///< None for the CPU back end's own cards.
  const char* machine = "two_sockets";
  int starts = 1;
  std::chrono::milliseconds patience = 60s;
};

/// Prints, as "2 3;", the cards that each start of Apse gave.
void run_rank(const Rank& rank) {
  const auto set =
      launched_with(with(rank.variables, {{"HWLOC_XMLFILE", machine_file(rank.machine)}}));
  apse_config config = APSE_CONFIG_INIT;
  config.backend = APSE_BACKEND_CPU;
  impl::TestBed bed;
  bed.adjust_settings = [&](impl::Settings& settings) {
    settings.patience_for_peers = rank.patience;
    settings.sublocales = rank.buses.empty() ? std::optional{2} : std::nullopt;
  };
  if (!rank.buses.empty()) bed.cpu_machine = machine_with(rank.buses);
  for (int start = 0; start < rank.starts; ++start) {
    impl::start_runtime(config, bed);
    for (const place each : all_gpus()) {
      apse_gpu_info info = APSE_GPU_INFO_INIT;
      check(apse_get_gpu_info(each, &info));
      fmt::print(stderr, "{}{}", info.card, each == all_gpus().back() ? ';' : ' ');
    }
    impl::stop_runtime();
  }
}

/// Runs each rank as a process, all at once, and returns what they printed.
Lines run_job(const std::vector<Rank>& ranks) {
  std::vector<std::pair<pid_t, int>> children;
  for (const Rank& rank : ranks) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::runtime_error{"no pipe"};
    const pid_t child = fork();
    if (child == 0) {
      dup2(ends[1], STDERR_FILENO);
      [&]() noexcept { run_rank(rank); }();  // NOLINT(*-exception-escape): ends the child
      _exit(0);
    }
    close(ends[1]);
    children.emplace_back(child, ends[0]);
  }
  Lines printed;
  for (const auto& [child, output] : children) {
    std::string& text = printed.emplace_back();
    for (char letter = 0; read(output, &letter, 1) == 1;) text += letter;
    close(output);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0) << text;
  }
  return printed;
}

TEST(Job, IsDividedByClosenessUnderEveryLauncher) {
  // The restricted machine holds rank 0 to the second socket.
  for (const auto& [first, second] : {std::pair{mpirun(0, 2), mpirun(1, 2)},
                                      {hydra(0, 2), hydra(1, 2)},
                                      {srun(0, "2"), srun(1, "2")}}) {
    EXPECT_EQ(run_job({{first, kFourCards, "restricted"}, {second}}), (Lines{"2 3;", "0 1;"}));
  }
}

TEST(Job, KeepsTheCardsThatItsLauncherGaveOut) {
  EXPECT_EQ(run_job({{srun(0, "2"), {"1a", "3b"}}, {srun(1, "2"), {"8a", "b2"}}}),
            (Lines{"0 1;", "0 1;"}));
}

TEST(Job, SharesCardsWhenThereAreTooFew) {
  std::vector<Rank> ranks;
  for (const int rank : {0, 1, 2, 3}) ranks.push_back({mpirun(rank, 4), {"1a", "8a"}});
  EXPECT_EQ(run_job(ranks), (Lines{"0;", "0;", "1;", "1;"}));
}

TEST(Job, DoesNotMixWithAnother) {
  EXPECT_EQ(run_job({{mpirun(0, 2, job_name("a")), kFourCards, "restricted"},
                     {mpirun(1, 2, job_name("b"))},
                     {mpirun(0, 2, job_name("b"))},
                     {mpirun(1, 2, job_name("a"))}}),
            (Lines{"2 3;", "2 3;", "0 1;", "0 1;"}));
}

TEST(Job, OneRankCanStartAgainWithoutTheOthers) {
  EXPECT_EQ(run_job({{mpirun(0, 2), kFourCards, "restricted", 3}, {mpirun(1, 2)}}),
            (Lines{"2 3;2 3;2 3;", "0 1;"}));
}

TEST(Job, FallsBackToLocalRanksWithOneWarning) {
  EXPECT_EQ(run_job({{mpirun(1, 2), kFourCards, "two_sockets", 2, 20ms}}),
            Lines{"apse: local rank 1 of 2 could not meet the others (a process did not turn up "
                  "in time), so GPUs are divided by local rank\n2 3;2 3;"});
}

TEST(Job, KeepsCardsThatWerePickedForItIfItCannotMeet) {
  const Variables picked = with(mpirun(1, 2), {{"CUDA_VISIBLE_DEVICES", "4,5,6,7"}});
  EXPECT_EQ(run_job({{picked, kFourCards, "two_sockets", 1, 20ms}}),
            Lines{"apse: local rank 1 of 2 could not meet the others (a process did not turn up "
                  "in time), so it keeps the GPUs that it sees\n0 1 2 3;"});
}

TEST(Job, DoesNotMeetWhenThereIsNothingToDivide) {
  EXPECT_EQ(run_job({{mpirun(0, 1)}, {mpirun(1, 2), {}}}), (Lines{"0 1 2 3;", "0 1;"}));
}

}  // namespace
}  // namespace apse::test
