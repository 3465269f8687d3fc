// How many threads a loop on the CPU gets.
#include "runtime/topology/cpu_quota.hpp"

#include <sched.h>
#include <unistd.h>

#include <fstream>

#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

namespace fs = std::filesystem;

class CpuQuota : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  void write(const fs::path& file, const std::string& text) const {
    fs::create_directories((root_ / file).parent_path());
    std::ofstream{root_ / file} << text;
  }
  [[nodiscard]] int threads_on_64_cores() const {
    return impl::threads_for(64, impl::cpu_quota(root_));
  }

 private:
  const fs::path root_ = fs::path{::testing::TempDir()} / ("apse-root-" + std::to_string(getpid()));
};

TEST_F(CpuQuota, Version2TakesTheTightestOfAGroupAndItsAncestors) {
  EXPECT_EQ(threads_on_64_cores(), 64);
  write("proc/self/cgroup", "0::/jobs/ours\n");
  write("sys/fs/cgroup/jobs/ours/cpu.max", "max 100000\n");
  EXPECT_EQ(threads_on_64_cores(), 64);
  write("sys/fs/cgroup/jobs/cpu.max", "200000 100000\n");
  EXPECT_EQ(threads_on_64_cores(), 2);
  write("sys/fs/cgroup/jobs/ours/cpu.max", "50000 100000\n");
  EXPECT_EQ(threads_on_64_cores(), 1);
}

TEST_F(CpuQuota, Version1InAContainerThatSeesItsGroupAsTheRoot) {
  write("proc/self/cgroup", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(threads_on_64_cores(), 64);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "250000\n");
  EXPECT_EQ(threads_on_64_cores(), 2);
}

TEST_F(CpuQuota, AGenerousQuotaDoesNotWidenTheMask) { EXPECT_EQ(impl::threads_for(4, 100.0), 4); }

[[noreturn]] void exit_with_threads_on_one_core(std::int32_t setting) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof(one), &one);
  apse_config config = APSE_CONFIG_INIT;
  config.host_threads = setting;
  run(config, [&] { check(apse_get_config(&config)); });
  _exit(config.host_threads);
}

TEST(AffinityDeathTest, AMaskOfOneCoreGivesOneThreadUnlessASettingSaysOtherwise) {
  EXPECT_EXIT(exit_with_threads_on_one_core(0), ::testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_threads_on_one_core(5), ::testing::ExitedWithCode(5), "");
}

}  // namespace
}  // namespace apse::test
