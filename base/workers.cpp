#include "base/workers.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "base/failure.hpp"
#include "base/spin.hpp"

namespace apse::impl {

using namespace std::chrono_literals;

/// With more loops at once than this, a further one gets no help.
constexpr int kLoopsForAThread = 4;

/// Each thread begins with a share of its own, so that it meets no other at a counter, and finds in
/// its cache what it used in the last loop. Then it helps with the shares of the others.
struct Workers::Loop {
  struct alignas(64) Share {
    std::atomic<std::uint64_t> next;
    std::uint64_t end = 0;
  };

  Loop(const Body& body, std::uint64_t count, std::uint64_t threads, std::uint64_t pieces)
      : body_{body},
        grain_{std::max<std::uint64_t>(1, count / pieces)},
        shares_(std::min(count, threads)) {
    std::uint64_t first = 0;
    for (std::uint64_t left = shares_.size(); Share & share : shares_) {
      share.next.store(first, std::memory_order_relaxed);
      share.end = first += (count - first) / left--;
    }
  }

  [[nodiscard]] bool has_work() const { return has_work_.load(std::memory_order_relaxed); }

  void work(std::size_t thread) {
    try {
      for (std::size_t k = 0; k < shares_.size() && has_work(); ++k)
        work_on(shares_[(thread + k) % shares_.size()]);
    } catch (...) {
      if (!failed_.exchange(true)) thrown = std::current_exception();
    }
    if (has_work()) has_work_ = false;
  }

  std::exception_ptr thrown;

 private:
  void work_on(Share& share) {
    while (share.next.load(std::memory_order_relaxed) < share.end && has_work()) {
      const std::uint64_t first = share.next.fetch_add(grain_);
      if (first < share.end) body_(first, std::min(first + grain_, share.end));
    }
  }

  const Body& body_;
  const std::uint64_t grain_;
  std::vector<Share> shares_;
  std::atomic<bool> has_work_{true};
  std::atomic<bool> failed_{false};
};

Workers::Workers(int threads, std::function<void()> on_start)
    : threads_{threads},
      on_start_{std::move(on_start)},
      posted_(static_cast<std::size_t>(kLoopsForAThread * threads)),
      in_use_(static_cast<std::size_t>(threads)) {}

Workers::~Workers() {
  const std::lock_guard lock{mutex_};
  stopping_ = true;
  wake_.notify_all();
}

void Workers::run(std::uint64_t count, const Body& body) {
  if (count == 0) return;
  if (count == 1 || threads_ == 1) return body(0, count);

  Loop loop{body, count, static_cast<std::uint64_t>(threads_), pieces()};
  std::atomic<Loop*>* const slot = post(loop);
  loop.work(0);
  if (slot != nullptr) {
    *slot = nullptr;
    const auto is_left = [&] {
      return std::ranges::count(in_use_, &loop, [](const InUse& by) { return by.loop.load(); }) ==
             0;
    };
    poll_for(Clock::duration::max(), is_left);
  }
  if (loop.thrown) std::rethrow_exception(loop.thrown);
}

std::atomic<Workers::Loop*>* Workers::post(Loop& loop) {
  const std::lock_guard lock{mutex_};
  // Helpers only save time, so the loop does without those that the system refuses.
  while (std::ssize(helpers_) < threads_ - 1) {
    Thread& helper = helpers_.emplace_back();
    ignore_failure([&] { helper.start("apse-worker", [this, k = helpers_.size()] { help(k); }); });
  }
  const auto slot = std::ranges::find_if(posted_, [](Loop* other) { return other == nullptr; });
  if (slot == posted_.end()) return nullptr;
  *slot = &loop;
  ++loops_posted_;
  wake_.notify_all();
  return &*slot;
}

void Workers::help(std::size_t thread) {
  if (on_start_) on_start_();
  for (;;) {
    const std::uint64_t seen = loops_posted_.load();
    help_with_all(thread);
    // Loops tend to come in runs, and waking a sleeping thread takes longer than a short loop. So
    // even a helper that came too late for this one stays awake for the next.
    const auto has_news = [&] { return loops_posted_.load() != seen; };
    if (poll_for(100us, has_news)) continue;
    std::unique_lock lock{mutex_};
    wake_.wait(lock, [&] { return stopping_ || has_news(); });
    if (stopping_) return;
  }
}

// The helpers begin with different loops, so that all get some.
void Workers::help_with_all(std::size_t thread) {
  const auto is_posted = [](Loop* loop) { return loop != nullptr; };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(posted_, is_posted));
  if (count == 0) return;
  std::size_t first = 0;
  for (std::size_t skipped = 0; first < posted_.size(); ++first) {
    if (is_posted(posted_[first]) && skipped++ == thread % count) break;
  }
  std::atomic<Loop*>& in_use = in_use_[thread].loop;
  for (std::size_t k = 0; k < posted_.size(); ++k) {
    const std::atomic<Loop*>& slot = posted_[(first + k) % posted_.size()];
    Loop* const loop = slot;
    if (loop == nullptr) continue;
    in_use = loop;
    // Either its caller sees that, or this sees that it has been taken down.
    if (slot == loop) loop->work(thread);
    in_use = nullptr;
  }
}

}  // namespace apse::impl
