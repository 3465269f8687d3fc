#include "runtime/launch/team.hpp"

#include <apse/launch.h>
#include <sys/mman.h>

#include <utility>
#include <vector>

#include "base/failure.hpp"
#include "runtime/launch/fiber.hpp"

namespace apse::impl {

/// Stacks are as large as a GPU thread's can be, and take memory only as they are touched. Guard
/// pages would use up a process's mappings on a machine with many cores.
class TeamFibers {
 public:
  explicit TeamFibers(std::uint32_t count) : fibers_(count) {
    stacks_ = mmap(nullptr, count * kStackBytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks_ == MAP_FAILED)
      fail(APSE_ERR_NO_MEMORY, "no room for the stacks of a block of {} threads", count);
    madvise(stacks_, count * kStackBytes, MADV_NOHUGEPAGE);
  }
  TeamFibers(const TeamFibers&) = delete;
  TeamFibers& operator=(const TeamFibers&) = delete;
  ~TeamFibers() { munmap(stacks_, size() * kStackBytes); }

  [[nodiscard]] std::size_t size() const { return fibers_.size(); }
  Fiber& operator[](std::uint32_t index) { return fibers_[index]; }
  [[nodiscard]] Range stack(std::uint32_t index) const {
    return Range::of(address_of(stacks_) + index * kStackBytes, kStackBytes);
  }

 private:
  /// The odd amount spreads the stacks' tops over the sets of the caches.
  static constexpr std::size_t kStackBytes = 516 * KiB + 320;

  std::vector<Fiber> fibers_;
  void* stacks_ = nullptr;
};

namespace {

thread_local std::unique_ptr<TeamFibers> spare_fibers;

}  // namespace
}  // namespace apse::impl

apse_team::apse_team(std::uint32_t threads, apse_team_thread body, void* context)
    : threads_{threads}, body_{body}, context_{context} {
  if (threads == 0 || threads > APSE_MAX_BLOCK_THREADS) {
    apse::impl::fail(APSE_ERR_INVALID, "a block of {} threads is illegal: it must have 1 to {}",
                     threads, APSE_MAX_BLOCK_THREADS);
  }
}

apse_team::~apse_team() {
  if (fibers_) apse::impl::spare_fibers = std::move(fibers_);
}

void apse_team::run() {
  run_current_thread();
  if (failure_) std::rethrow_exception(failure_);
  if (fibers_) return give_turns();
  for (current_ = 1; current_ < threads_; ++current_) run_current_thread();
}

void apse_team::run_current_thread() {
  body_(context_, current_, this);
  is_broken_ = true;
}

std::int32_t apse_team::barrier(bool vote) noexcept {
  if (is_broken_) return -1;
  votes_ += vote ? 1 : 0;
  if (current_ > 0) {
    (*fibers_)[current_].suspend();
    return result_;
  }
  try {
    if (!fibers_) start_fibers();
  } catch (...) {
    failure_ = std::current_exception();
    is_broken_ = true;
    return -1;
  }
  give_turns();
  result_ = is_broken_ ? -1 : votes_;
  votes_ = 0;
  return result_;
}

void apse_team::start_fibers() {
  auto fibers = std::move(apse::impl::spare_fibers);
  if (!fibers || fibers->size() < threads_)
    fibers = std::make_unique<apse::impl::TeamFibers>(threads_);
  const auto run_thread = [](void* team) { static_cast<apse_team*>(team)->run_current_thread(); };
  for (std::uint32_t thread = 1; thread < threads_; ++thread)
    (*fibers)[thread].start(fibers->stack(thread), run_thread, this);
  fibers_ = std::move(fibers);
}

void apse_team::give_turns() {
  for (current_ = 1; current_ < threads_; ++current_) {
    apse::impl::Fiber& fiber = (*fibers_)[current_];
    if (!fiber.has_ended()) fiber.resume();
  }
  current_ = 0;
}
