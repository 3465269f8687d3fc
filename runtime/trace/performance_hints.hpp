// The usual mistakes, by the source line that makes them.
#pragma once

#include <apse/counters.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/trace/source_lines.hpp"

namespace apse::impl {

/// One task's, or their sum. A line may be null. Thread-safe.
class PerformanceHints {
 public:
  void note_call(const SourceLine* line);
  void note_copy(const SourceLine* line, apse_route route, std::uint64_t bytes);
  void note_launch_on_gpu();
  void note_wait_for_gpu(const SourceLine* line);
  void note_pool_miss(const SourceLine* line, std::uint64_t bytes);
  void note_requests(const SourceLine* line, std::uint64_t waited, std::uint64_t posted);

  void add(const PerformanceHints& other);
  /// A sentence or two for each line that keeps making one: the worst few of each kind.
  [[nodiscard]] std::vector<std::string> advice() const;

 private:
  enum Mistake : std::uint8_t {
    kTinyCopy,
    kPageableCopy,
    kLockstep,
    kLateGrowth,
    kReplies,
    kPosts,
    kMistakes
  };
  struct OfLine {
    std::uint64_t calls = 0;
    std::array<std::uint64_t, kMistakes> times{};
    std::array<std::uint64_t, kMistakes> bytes{};
  };

  void note(const SourceLine* line, Mistake mistake, std::uint64_t bytes);

  mutable std::mutex mutex_;
  std::unordered_map<const SourceLine*, OfLine> by_line_;
  std::uint64_t launches_since_wait_ = 0;
  bool was_in_lockstep_ = false;
  bool has_launched_since_download_ = false;
};

}  // namespace apse::impl
