#include "tests/support/runtime_test.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include "runtime/process/lifecycle.hpp"
#include "tests/support/hidden_launch.hpp"

namespace apse::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostGates = 64;
constexpr impl::gpu::Space kGateSpace{impl::gpu::Space::Kind::pinned, impl::gpu::Space::kAnyNode};

const Probe* running_probe = nullptr;

void launch_unseen(impl::gpu::Stream stream, apse_kernel& kernel, std::span<const apse_arg> args) {
  impl::gpu::Backend& backend = running_probe->inner();
  backend.launch(stream,
                 {kernel.code_for(backend, stream.gpu).function, {{1, 1, 1}, {1, 1, 1}, 0}, args});
}

::testing::AssertionResult matches(apse_status status, std::string_view message,
                                   apse_status expected,
                                   std::initializer_list<std::string_view> words) {
  if (status != expected) {
    return ::testing::AssertionFailure() << apse_status_name(status) << " instead of "
                                         << apse_status_name(expected) << ": " << message;
  }
  for (const std::string_view word : words) {
    if (message.find(word) == std::string_view::npos) {
      return ::testing::AssertionFailure() << "no \"" << word << "\" in: " << message;
    }
  }
  return ::testing::AssertionSuccess();
}

// NOLINTBEGIN(concurrency-mt-unsafe): only a test's own thread touches the environment
void set_variable(const std::string& name, const char* value) {
  value != nullptr ? setenv(name.c_str(), value, 1) : unsetenv(name.c_str());
}
std::optional<std::string> variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

void RuntimeTest::restart(const std::function<void(apse_config&)>& configure,
                          const std::function<void(impl::TestBed&)>& prepare) {
  stop();
  apse_config config = APSE_CONFIG_INIT;
  if (configure) configure(config);
  impl::TestBed bed;
  bed.wrap_backend = [this](auto inner) { return probe.wrap(std::move(inner)); };
  // Counts of calls must not depend on how long a test takes.
  bed.adjust_settings = [](impl::Settings& settings) {
    settings.flush_period = std::chrono::hours{1};
  };
  if (prepare) prepare(bed);
  impl::start_runtime(config, bed);
  is_running_ = true;
  running_probe = &probe;
  // Apart from the pools, so that gates do not show in their figures.
  gates_ = reinterpret_cast<GateWords*>(
      probe.inner().allocate(kGateSpace, kMostGates * sizeof(GateWords)));
  std::fill_n(gates_, kMostGates, GateWords{});
  probe.reset_counts();
}

void RuntimeTest::restart_with_limits(std::uint64_t bytes) {
  restart([&](apse_config& config) { config.device_limit = config.pinned_limit = bytes; });
}

void RuntimeTest::stop() {
  if (!std::exchange(is_running_, false)) return;
  const std::span used{gates_, std::exchange(gates_used_, 0)};
  for (GateWords& words : used) Gate{words}.open();
  EXPECT_NO_THROW(impl::runtime().streams.drain());
  for (const GateWords& words : used) EXPECT_EQ(words.has_timed_out, 0U) << "a gate timed out";
  probe.inner().free(kGateSpace,
                     impl::Range::of(impl::address_of(gates_), kMostGates * sizeof(GateWords)));
  EXPECT_OK(apse_finalize());
}

Gate RuntimeTest::new_gate() {
  if (gates_used_ == kMostGates) throw std::length_error{"too many gates"};
  return Gate{gates_[gates_used_++]};
}

void launch_as_a_copy(int gpu, apse_kernel& kernel, std::span<const apse_arg> args) {
  impl::current_task().timeline.submit(gpu, impl::Work::copy, [&](impl::gpu::Stream stream) {
    launch_unseen(stream, kernel, args);
  });
}

void launch_natively(void* stream, apse_kernel& kernel, std::span<const apse_arg> args) {
  launch_unseen({0, stream}, kernel, args);
}

place gpu(int index) { return host.gpu(index % host.gpu_count()); }

apse_gpu_info info_of(place gpu) {
  apse_gpu_info info = APSE_GPU_INFO_INIT;
  check(apse_get_gpu_info(gpu, &info));
  return info;
}

bool runs_on_cpu() { return apse_active_backend() == APSE_BACKEND_CPU; }

bool is_under_compute_sanitizer() {
  return variable("NV_SANITIZER_INJECTION_PORT_BASE").has_value();
}

bool library_has_kernels() { return impl::runtime().algorithm_kernels.run_on(0); }

bool is_slow_run() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return true;
#else
  return is_under_compute_sanitizer();
#endif
}

apse_ptr allocate(place where, std::size_t bytes) {
  apse_ptr block{};
  check(apse_alloc(where, bytes, &block));
  return block;
}

apse_ptr allocate_filled(place where, std::size_t bytes, std::uint8_t value) {
  const apse_ptr block = allocate(where, bytes);
  check(apse_fill(block, &value, 1, bytes));
  fence();
  return block;
}

Bytes read_bytes(apse_ptr from, std::size_t bytes) {
  Bytes data(bytes);
  check(apse_get(data.data(), from, bytes));
  return data;
}

Numbers read_numbers(const array<std::int64_t>& from) {
  Numbers data(static_cast<std::size_t>(from.size()));
  check(apse_get(data.data(), from.ptr(), data.size() * sizeof(std::int64_t)));
  return data;
}

array<std::int64_t> array_on(place where, std::int64_t size, std::int64_t value) {
  return on(where, [&] { return array<std::int64_t>(size, value); });
}

Bytes pattern(std::size_t bytes, unsigned seed) {
  // A prime period, so that a shift by any power of two shows.
  Bytes data(std::min<std::size_t>(bytes, 251));
  for (std::size_t i = 0; i < data.size(); ++i)
    data[i] = static_cast<std::uint8_t>(i + std::size_t{17} * seed);
  std::size_t filled = data.size();
  data.resize(bytes);
  for (; filled < bytes; filled *= 2)
    std::copy_n(data.data(), std::min(filled, bytes - filled), &data[filled]);
  return data;
}

void as_another_task(const std::function<void()>& body) {
  std::async(std::launch::async, body).get();
}

void expect_to_wait_for(Gate gate, const std::function<void()>& body) {
  const std::jthread opener{[gate] {
    std::this_thread::sleep_for(30ms);
    gate.open();
  }};
  body();
  EXPECT_TRUE(gate.is_open()) << "it returned while the gate was closed";
}

::testing::AssertionResult failed(apse_status status, apse_status expected,
                                  std::initializer_list<std::string_view> words) {
  return matches(status, apse_last_error(), expected, words);
}

::testing::AssertionResult throws(const std::function<void()>& body, apse_status expected,
                                  std::initializer_list<std::string_view> words) {
  try {
    body();
  } catch (const error& thrown) {
    return matches(thrown.status(), thrown.what(), expected, words);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

ScopedVariable::ScopedVariable(std::string name, const char* value)
    : name_{std::move(name)}, before_{variable(name_)} {
  set_variable(name_, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, before_ ? before_->c_str() : nullptr); }

}  // namespace apse::test
