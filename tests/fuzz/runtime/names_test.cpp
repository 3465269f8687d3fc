// Whatever a user calls a thing, it stays one string in the JSON that the library writes.
#include <apse/flow.hpp>

#include "tests/observing/traced.hpp"
#include "tests/support/runtime_test.hpp"

namespace apse::test {
namespace {

using Names = RuntimeTest;

const std::string kTyped = "\"}],{\\\n\x1b[2J</script>{}%n é|\xff\xed\xa0\x80";
const std::string kWritten = "\"}],{\\\n\x1b[2J</script>{}%n é|\uFFFD\uFFFD\uFFFD\uFFFD";

TEST_F(Names, OfKernelsStreamsRangesAndFilesStayTextInATrace) {
  const Traced file;
  restart([&](apse_config& config) { config.trace = file.path.c_str(); });
  const std::string kernel_name = "kernel " + kTyped;
  apse_kernel_info info = APSE_KERNEL_INFO_INIT;
  info.name = kernel_name.c_str();
  info.host_entry = [](const apse_block* /*block*/, void* const* /*args*/) {};
  apse_kernel* kernel = nullptr;
  ASSERT_OK(apse_kernel_create(&info, &kernel));
  const apse_shape one_thread{{1, 1, 1}, {1, 1, 1}, 0};
  ASSERT_OK(apse_name_stream(gpu(), ("stream " + kTyped).c_str()));
  ASSERT_OK(apse_range_begin(("range " + kTyped).c_str(), ("file " + kTyped).c_str(), 7));
  on(gpu(), [&] { EXPECT_OK(apse_launch(kernel, &one_thread, nullptr, 0)); });
  ASSERT_OK(apse_range_end());
  ASSERT_OK(apse_kernel_destroy(kernel));
  stop();

  EXPECT_EQ(file.named("kernel " + kWritten).size(), 1U);
  const std::vector<Json> ranges = file.named("range " + kWritten);
  ASSERT_EQ(ranges.size(), 1U);
  EXPECT_EQ(ranges[0]["args"]["line"], "file " + kWritten + ":7");
  EXPECT_TRUE(std::ranges::any_of(file.named("thread_name"), [](const Json& track) {
    return track["args"]["name"].get<std::string>().ends_with(": stream " + kWritten);
  }));
}

TEST_F(Names, OfModulesParametersAndFailuresStayTextInAFlowsSummary) {
  struct Hit {};
  flow::job job;
  job.source("hits",
             [](std::int64_t number) { return number == 0 ? std::optional{Hit{}} : std::nullopt; });
  job.add(kTyped)
      .cpu([](const Hit& /*hit*/, const std::string& tag) { throw std::runtime_error{tag}; })
      .parameter(kTyped, kTyped);
  const Json summary = Json::parse(job.run().summary);
  EXPECT_EQ(summary["configuration"]["modules"].at(kWritten).at(kWritten), kWritten);
  EXPECT_EQ(summary["failures"].at(0)["module"], kWritten);
  EXPECT_EQ(summary["failures"].at(0)["message"], kWritten);
}

}  // namespace
}  // namespace apse::test
