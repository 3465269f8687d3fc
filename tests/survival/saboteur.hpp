// Fails the n-th call of a run.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "tests/support/probe.hpp"

namespace apse::test {

/// In the message of every failure that is planted here.
inline constexpr const char* kPlanted = "a planted failure";

enum class Fault : std::uint8_t {
  once,       ///< One call fails, and queued work goes on.
  for_good,   ///< The device is lost: its work ends, and every later call fails.
  no_memory,  ///< One call that takes memory finds none.
  no_code     ///< One call that loads a kernel finds that it is for another architecture.
};

/// Thread-safe.
class Saboteur {
 public:
  /// On the CPU back end it also makes each operation late, as a GPU's are.
  Saboteur(Probe& probe, Fault fault, bool is_on_cpu);

  /// Calls count from 1, and from now.
  void arm(std::uint64_t nth);
  /// No further fault begins.
  void disarm() { calls_left_ = 0; }
  [[nodiscard]] bool has_struck() const { return has_struck_; }

 private:
  void on_call(Call call);
  void on_work(impl::gpu::Stream stream);
  [[nodiscard]] bool counts(Call call) const;

  const Fault fault_;
  std::atomic<std::int64_t> calls_left_{0};
  std::atomic<bool> has_struck_{false};
  std::mutex mutex_;
  std::set<void*> queues_;
};

}  // namespace apse::test
