#include <apse/info.h>

#include <set>
#include <utility>

#include "tests/chapel/program.hpp"

namespace apse::test {
namespace {

using Device = ChapelTest;

apse_gpu_info first_gpu() {
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  EXPECT_EQ(apse_get_gpu_info({0, 0}, &info), APSE_OK);
  return info;
}

bool is_cpu() { return apse_active_backend() == APSE_BACKEND_CPU; }

TEST_F(Device, AnswersForEveryAttribute) {
#define EXPECT_ANSWER(NAME, cuda, hip) \
  EXPECT_GE(chpl_gpu_query_attribute(0, CHPL_GPU_ATTRIBUTE__##NAME), 0);
  APSE_CHAPEL_ATTRIBUTES(EXPECT_ANSWER)
  EXPECT_EQ(chpl_gpu_query_attribute(0, CHPL_GPU_ATTRIBUTE__MAX_THREADS_PER_BLOCK), 1024);
  EXPECT_EQ(chpl_gpu_query_attribute(0, CHPL_GPU_ATTRIBUTE__MULTIPROCESSOR_COUNT),
            first_gpu().compute_units);
  EXPECT_EQ(chpl_gpu_query_attribute(0, CHPL_GPU_ATTRIBUTE__WARP_SIZE) >= 32, !is_cpu());
  EXPECT_EQ(chpl_gpu_device_clock_rate(0) > 100'000, !is_cpu());
}

TEST_F(Device, EachVendorHasItsOwnNumberForEveryAttribute) {
#define LIST(NAME, cuda, hip) cuda,
  const std::set<int> listed{APSE_GPU_ATTRIBUTES(LIST)};
#undef LIST
  for (const apse_backend vendor : {APSE_BACKEND_CUDA, APSE_BACKEND_HIP}) {
    std::set<int> numbers;
    for (const int each : listed) numbers.insert(apse_attribute_number(vendor, each));
    const bool is_built = apse_backend_built(vendor) == 1;
    EXPECT_EQ(numbers.size(), is_built ? listed.size() : 1);
    EXPECT_EQ(numbers.contains(-1), !is_built);
    EXPECT_EQ(numbers == listed, is_built && vendor == APSE_BACKEND_CUDA);
    EXPECT_EQ(apse_attribute_number(vendor, 15), -1);
  }
  EXPECT_EQ(apse_attribute_number(APSE_BACKEND_CPU, 1), -1);
}

TEST_F(Device, HasAName) {
  char* name = nullptr;
  chpl_gpu_name(0, &name);
  EXPECT_STREQ(name, first_gpu().name);
  chpl_mem_free(name, kLine, kFile);
}

TEST_F(Device, IsNotItsOwnPeer) {
  EXPECT_FALSE(chpl_gpu_can_access_peer(0, 0));
  EXPECT_TRUE(is_fatal([] { chpl_gpu_set_peer_access(0, 0, true); }, "cannot have peer access"));
  const bool are_peers = apse_peer_access({0, 0}, {0, 1}) == 1;
  EXPECT_EQ(chpl_gpu_can_access_peer(0, 1), are_peers);
  EXPECT_NO_THROW(chpl_gpu_set_peer_access(0, 1, are_peers));
  EXPECT_NO_THROW(chpl_gpu_set_peer_access(0, 1, false));
}

TEST_F(Device, CountCanBeCappedButNotRaised) {
  const int all = chpl_gpu_num_devices;
  hooks.gpus_per_locale = "1";
  restart();
  EXPECT_EQ(chpl_gpu_num_devices, 1);
  chpl_task_setSubloc(1);
  EXPECT_TRUE(is_fatal([] { GpuArray<>{1}; }, "there is no GPU 1: this node has 1"));

  // Even the CPU back end cannot grow, as the tests keep Apse running.
  hooks.gpus_per_locale = std::to_string(all + 1);
  restart();
  EXPECT_EQ(chpl_gpu_num_devices, all);
  EXPECT_EQ(std::exchange(hooks.warnings, {}).size(), 1U);
}

TEST_F(Device, CardsAreThoseThatChapelSelects) {
  if (is_cpu()) GTEST_SKIP() << "it has no cards";
  const int bus = chpl_gpu_query_attribute(0, CHPL_GPU_ATTRIBUTE__PCI_BUS_ID);
  hooks.cards_to_keep = [&](const chpl_topo_pci_addr_t* all, int /*count*/) {
    EXPECT_EQ(all[0].bus, bus);
    return 0;
  };
  restart();
  EXPECT_EQ(chpl_gpu_num_devices, 0);
}

}  // namespace
}  // namespace apse::test
