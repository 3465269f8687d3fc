// The fixture of every test that runs Apse, on the back end that APSE_BACKEND names.
#pragma once

#include <gtest/gtest.h>

#include <apse/apse.hpp>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "tests/support/gate.hpp"
#include "tests/support/probe.hpp"

namespace apse::impl {
struct TestBed;
}

#define ASSERT_OK(call) ASSERT_EQ(call, APSE_OK) << apse_last_error()
#define EXPECT_OK(call) EXPECT_EQ(call, APSE_OK) << apse_last_error()

/// compute-sanitizer runs one kernel at a time, so behind a held stream everything stops.
#define SKIP_UNLESS_STREAMS_OVERLAP() \
  if (::apse::test::is_under_compute_sanitizer()) GTEST_SKIP() << "kernels run one at a time"

namespace apse::test {

using impl::GiB;
using impl::KiB;
using impl::MiB;
using Bytes = std::vector<std::uint8_t>;
using Numbers = std::vector<std::int64_t>;

/// Starts Apse behind a Probe before each test, and stops it afterwards.
class RuntimeTest : public ::testing::Test {
 protected:
  void SetUp() override { restart(); }
  void TearDown() override { stop(); }

  /// Fields left zero come from the environment, as ever.
  void restart(const std::function<void(apse_config&)>& configure = {},
               const std::function<void(impl::TestBed&)>& prepare = {});
  void restart_with_limits(std::uint64_t bytes);
  /// Opens all gates, and fails the test if one had timed out or if queued work failed.
  void stop();

  /// Closed. It is opened at the end of the test at the latest.
  Gate new_gate();

  [[nodiscard]] bool maps_slabs() const {
    return probe.inner().granule({impl::gpu::Space::Kind::device, 0}) > 0;
  }

  Probe probe;

 private:
  bool is_running_ = false;
  GateWords* gates_ = nullptr;
  std::size_t gates_used_ = 0;
};

inline constexpr place host{0, APSE_HOST};

/// Counts round, so that a test of several GPUs also runs where there are fewer.
place gpu(int index = 0);
apse_gpu_info info_of(place gpu);

[[nodiscard]] bool runs_on_cpu();

[[nodiscard]] bool is_under_compute_sanitizer();
/// Under any sanitizer, where tests of gigabytes or billions would take minutes.
[[nodiscard]] bool is_slow_run();
/// Whether the runtime has its own kernels for the GPUs. HIP on NVIDIA has none.
[[nodiscard]] bool library_has_kernels();

// These throw apse::error.
apse_ptr allocate(place where, std::size_t bytes);
apse_ptr allocate_filled(place where, std::size_t bytes, std::uint8_t value);
Bytes read_bytes(apse_ptr from, std::size_t bytes);
Numbers read_numbers(const array<std::int64_t>& from);
array<std::int64_t> array_on(place where, std::int64_t size, std::int64_t value);

inline apse_ptr operator+(apse_ptr at, std::size_t bytes) { return {at.place, at.addr + bytes}; }
inline apse_ptr ordinary(const void* memory) { return {host, impl::address_of(memory)}; }
inline std::uint8_t* bytes_at(apse_ptr at) { return reinterpret_cast<std::uint8_t*>(at.addr); }

/// Bytes that differ from their neighbours, and from those of another seed.
Bytes pattern(std::size_t bytes, unsigned seed = 0);

/// Runs `body` to its end as another task, which does not follow the caller's operations.
void as_another_task(const std::function<void()>& body);

/// Runs `body`, which must block until `gate` opens, and opens the gate once it has had ample time
/// to return too early.
void expect_to_wait_for(Gate gate, const std::function<void()>& body);

/// Whether `status` is `expected`, and this thread's last error has all of `words`.
::testing::AssertionResult failed(apse_status status, apse_status expected,
                                  std::initializer_list<std::string_view> words);
/// Likewise for the apse::error that `body` must throw.
::testing::AssertionResult throws(const std::function<void()>& body, apse_status expected,
                                  std::initializer_list<std::string_view> words);

/// Sets, or with null removes, an environment variable for a scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

}  // namespace apse::test
