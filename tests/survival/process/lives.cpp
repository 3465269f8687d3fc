// Ways for a process to use Apse and end. The argument names one.
#include <sys/wait.h>
#include <unistd.h>

#include <apse/apse.hpp>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "expect.h"

// NOLINTBEGIN(concurrency-mt-unsafe)
namespace {

using Values = apse::array<std::int64_t>;
constexpr apse::place kGpu{0, 0};

// They are older than the driver, so they are destroyed after it has shut down.
std::optional<apse::runtime> lasting_runtime;
std::optional<Values> lasting_values;
std::optional<apse::graph> lasting_graph;
std::optional<apse::timestamp> lasting_timestamp;
apse::future<Values> lasting_future;

thread_local std::optional<Values> threads_values;

/// With a fill still queued.
Values fresh_values() {
  apse::check(apse_move(kGpu));
  Values values(1000, 0);
  return values;
}

void use_the_gpu() {
  const Values on_gpu = apse::on(kGpu, [] { return Values(1000, 7); });
  EXPECT(Values{on_gpu}[999] == 7);
}

void return_with_buffers() {
  apse::check(apse_init(nullptr));
  lasting_values = fresh_values();
  threads_values = fresh_values();
  std::thread{[] { threads_values = fresh_values(); }}.join();
  std::promise<void> has_values;
  std::future<void> told = has_values.get_future();
  std::thread{[has_values = std::move(has_values)]() mutable {
    threads_values = fresh_values();
    has_values.set_value();
    while (true) pause();
  }}.detach();
  told.wait();
}

void return_with_everything() {
  lasting_runtime.emplace();
  lasting_values = fresh_values();
  lasting_graph.emplace([] { lasting_values->fill(0); }).replay();
  lasting_timestamp = apse::timestamp::record();
  lasting_future = apse::async(kGpu, [] { return Values(1000, 0); });
}

/// The child ends as a program does, with its static objects.
void in_a_child(void (*body)()) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    std::exit(0);
  }
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void expect_to_be_refused() {
  const auto blames_fork = [](apse_status status) {
    return status == APSE_ERR_STATE &&
           std::string{apse_last_error()}.find("fork") != std::string::npos;
  };
  apse_ptr block{};
  EXPECT(blames_fork(apse_alloc(kGpu, 8, &block)));
  EXPECT(blames_fork(apse_init(nullptr)));
  EXPECT(blames_fork(apse_finalize()));
}

void fork_while_running() {
  return_with_everything();
  in_a_child(expect_to_be_refused);
  apse::check(apse_move(kGpu.host()));
  EXPECT(Values{*lasting_values}[999] == 0);
  use_the_gpu();
}

void fork_before_starting() {
  EXPECT(apse_backend_built(APSE_BACKEND_CPU) == 1);
  in_a_child([] { apse::run(use_the_gpu); });
  apse::run(use_the_gpu);
}

std::ptrdiff_t entries_of(const char* folder) {
  return std::distance(std::filesystem::directory_iterator{folder}, {});
}

/// A joined thread may be listed for a moment longer.
bool comes_down_to(std::ptrdiff_t count, const char* folder) {
  for (int naps = 0; naps < 5000 && entries_of(folder) > count; ++naps) usleep(1000);
  return entries_of(folder) <= count;
}

void restart() {
  const auto run_once = [] {
    apse::run([] {
      apse::coforall(2, [](std::int64_t /*index*/) { use_the_gpu(); });
      apse::async(kGpu, [] { return Values(10, 0); }).then([](const Values& /*unused*/) {}).get();
    });
  };
  run_once();  // A driver keeps threads and files of its own from then on.
  const std::ptrdiff_t threads = entries_of("/proc/self/task");
  const std::ptrdiff_t files = entries_of("/proc/self/fd");
  for (int round = 0; round < 3; ++round) run_once();
  EXPECT(comes_down_to(threads, "/proc/self/task") && comes_down_to(files, "/proc/self/fd"));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> cases{{"return", return_with_buffers},
                                                {"return-with-everything", return_with_everything},
                                                {"fork", fork_while_running},
                                                {"fork-first", fork_before_starting},
                                                {"restart", restart}};
  cases.at(argc == 2 ? argv[1] : "")();
} catch (const std::exception& failure) {
  static_cast<void>(fprintf(stderr, "%s\n", failure.what()));
  return 1;
}
// NOLINTEND(concurrency-mt-unsafe)
