#include "runtime/atomic/local_atomics.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>

#include "runtime/process/task.hpp"
#include "runtime/remote/accessible.hpp"
#include "runtime/transfer/pipeline.hpp"

namespace apse::impl {
namespace {

constexpr std::size_t kMostUpdatesInAStep = kLargestChunk / sizeof(Update);

Allocator::Buffer staging_for(Task& task, int gpu, std::size_t bytes) {
  return task.allocator.buffer(task.runtime.pools().staging_near(gpu), std::bit_ceil(bytes));
}

void expect_accessible_word(const Atomic& atomic, Range word) {
  expect_accessible(Box::contiguous(word.begin, word.begin, word.bytes()),
                    atomic.code == Atomic::Code::load ? End::src : End::dst, word);
}

/// A step, and the page-locked list that its kernel reads.
struct StagedStep {
  /// Takes updates from the front of `rest`.
  StagedStep(Task& task, const Atomic& atomic, int gpu, std::span<const Update>& rest)
      : step{atomic, std::min(rest.size(), kMostUpdatesInAStep), rest.front()} {
    if (step.count > 1) {
      list = staging_for(task, gpu, step.count * sizeof(Update));
      step.all = list->address();
      std::memcpy(pointer_to(step.all), rest.data(), step.count * sizeof(Update));
    }
    rest = rest.subspan(step.count);
  }

  AtomicStep step;
  Allocator::Buffer list;
};

}  // namespace

/// Steps on an urgent stream, one at a time. No timeline knows of them, so it outlives them.
class Share::Flight {
 public:
  explicit Flight(const Share& share)
      : share_{share},
        kernel_{share.task_.runtime.atomic_kernel()},
        stream_{kernel_.borrow_stream(share.sublocale_)} {}
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
    ignore_failure([&] { land(); });
  }

  /// The last step may still be running on return.
  void take_off(Address old = 0) {
    share_.wait_for_earlier_users();
    for (std::span rest = share_.updates_; !rest.empty();) {
      land();
      StagedStep staged{share_.task_, share_.atomic_, share_.sublocale_, rest};
      staged.step.old = old;
      kernel_.launch(stream_, staged.step);
      list_ = std::move(staged.list);
      is_running_ = true;
    }
  }

  void land() {
    if (std::exchange(is_running_, false)) kernel_.wait(stream_, share_.task_.timeline.yield());
    list_.reset();
  }

 private:
  const Share& share_;
  AtomicKernel& kernel_;
  AtomicKernel::UrgentStream stream_;
  Allocator::Buffer list_;
  bool is_running_ = false;
};

Share::Share(Task& task, const Atomic& atomic, int sublocale, std::span<const Update> updates,
             Asker asker)
    : task_{task}, atomic_{atomic}, sublocale_{sublocale}, updates_{updates} {
  const Pools& pools = task.runtime.pools();
  Range last_block;
  for (const Update& update : updates) {
    const Range range = checked_range("word", update.word, atomic.word_bytes);
    if (!last_block.contains(range)) {
      const Located word = pools.locate("word", sublocale, update.word, atomic.word_bytes);
      if (word.block == nullptr) {
        if (asker == Asker::other_locale) expect_accessible_word(atomic, range);
        continue;
      }
      hulls_.push_back(word);
      last_block = word.block->range();
    }
    Range& hull = hulls_.back().range;
    hull = {std::min(hull.begin, range.begin), std::max(hull.end, range.end)};
  }
  if (!is_on_host()) task.runtime.atomic_kernel().expect_to_run_on(sublocale);
}

Share Share::of_mapped(Task& task, const Atomic& atomic, int gpu, std::span<const Update> updates) {
  Share share{task, atomic, gpu, {}};
  share.updates_ = updates;
  return share;
}

// The CPU never races a copy. A kernel may, but its allocator may have taken a device block early,
// counting on the order of its own stream.
void Share::wait_for_earlier_users() const {
  const Access access = atomic_.code == Atomic::Code::load ? Access::read : Access::write;
  for (const Located& hull : hulls_) {
    if (is_on_host()) {
      task_.copier.wait_for_host_access(hull, access);
    } else if (hull.block->uses.may_include(Access::former)) {
      StampSet former;
      hull.block->uses.collect(hull.range, Access::former, former);
      for (const Stamp stamp : former.all()) task_.timeline.wait(stamp);
    }
  }
}

void Share::apply_by_cpu() const {
  wait_for_earlier_users();
  for (const Update& update : updates_) apply_on_host(atomic_, update);
}

// As a copy it would stamp the words' blocks, and other tasks' puts and gets would wait for it.
void Share::submit() const {
  if (is_on_host()) {
    task_.timeline.wait_for_line();
    return apply_by_cpu();
  }
  for (const Located& hull : hulls_) task_.copier.follow_uses(hull, Access::former);
  for (std::span rest = updates_; !rest.empty();) {
    const StagedStep staged{task_, atomic_, sublocale_, rest};
    // No batch may hold it, as other tasks watch for it without waiting for this one.
    const Stamp stamp = task_.timeline.submit_now(
        sublocale_, Work::kernel,
        [&](gpu::Stream stream) { task_.runtime.atomic_kernel().launch(stream, staged.step); });
    if (staged.list) staged.list->uses.add(stamp, staged.list->range(), Access::read);
  }
}

std::uint64_t Share::fetch_now() const {
  if (is_on_host()) {
    wait_for_earlier_users();
    return apply_on_host(atomic_, updates_.front());
  }
  const Allocator::Buffer old = staging_for(task_, sublocale_, sizeof(std::uint64_t));
  Flight flight{*this};
  flight.take_off(old->address());
  flight.land();
  return *reinterpret_cast<const std::uint64_t*>(old->address());
}

void Share::apply_now(std::span<const Share> shares) {
  std::list<Flight> flights;
  for (const Share& share : shares) {
    if (!share.is_on_host()) flights.emplace_back(share).take_off();
  }
  for (const Share& share : shares) {
    if (share.is_on_host()) share.apply_by_cpu();
  }
  for (Flight& flight : flights) flight.land();
}

}  // namespace apse::impl
