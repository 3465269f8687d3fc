#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace program {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

Progress::~Progress() {
  if (has_drawn_) std::fputs(kEraseLine, stderr);
}

bool Progress::has_terminal() { return isatty(STDERR_FILENO) == 1; }

void Progress::draw(std::uint64_t done) {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  const Clock::time_point now = Clock::now();
  if (!lock || now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds{100};
  has_drawn_ = true;

  const std::string share =
      total_ == 0 ? ""
                  : fmt::format(" of {} ({:.0f}%)", total_,
                                100.0 * static_cast<double>(done) / static_cast<double>(total_));
  const std::chrono::duration<double> elapsed = now - start_;
  fmt::print(stderr, "{}{}: {}{}, {:.0f} s", kEraseLine, label_, done, share, elapsed.count());
}

}  // namespace program
