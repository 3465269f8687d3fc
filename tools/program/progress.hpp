// A line on the terminal that tells how far a long run has come.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace program {

/// Silent unless stderr is a terminal, and for the first half second. The destructor erases the
/// line, so let it end before printing results.
class Progress {
 public:
  /// `label` names what is counted. `total` is 0 if it is not known.
  template <std::integral Count = int>
  explicit Progress(std::string label, Count total = 0)
      : label_{std::move(label)}, total_{static_cast<std::uint64_t>(total)} {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Thread-safe, and cheap enough for every round of a loop: it draws ten times a second at most.
  template <std::integral Count>
  void update(Count done) {
    if (is_shown_) draw(static_cast<std::uint64_t>(done));
  }

 private:
  using Clock = std::chrono::steady_clock;

  static bool has_terminal();
  void draw(std::uint64_t done);

  std::string label_;
  std::uint64_t total_;
  bool is_shown_ = has_terminal();
  Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  Clock::time_point next_draw_ = start_ + std::chrono::milliseconds{500};
  bool has_drawn_ = false;
};

}  // namespace program
