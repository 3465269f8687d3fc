#include "flow/scheduler.hpp"

#include <algorithm>
#include <apse/coforall.hpp>
#include <chrono>
#include <utility>

namespace apse::flow::engine {
namespace {

/// About what it costs to put a thread to sleep and wake it.
constexpr std::chrono::microseconds kSpinFor{100};

/// The lock is held for moments, and a thread that sleeps on it is away for longer than an item.
void retake(std::unique_lock<std::mutex>& lock) {
  constexpr int kTries = 200;
  for (int tries = 0; tries < kTries; ++tries) {
    if (lock.try_lock()) return;
  }
  lock.lock();
}

}  // namespace

Scheduler::Scheduler(Setup& setup)
    : setup_{setup},
      host_{here().host()},
      // Without a GPU, spinning would take cores from the work itself.
      most_spinners_{setup.has_gpu ? (setup.settings.threads + 1) / 2 : 0},
      gpus_(static_cast<std::size_t>(host_.gpu_count())) {}

void Scheduler::run() {
  coforall(setup_.settings.threads, [this](std::int64_t /*thread*/) { work(); });
  if (failure_) std::rethrow_exception(failure_);
}

void Scheduler::add_to(report& sum) const {
  for (const Gpu& gpu : gpus_) {
    for (const auto& seat : gpu.seats) {
      if (!seat->lane) continue;
      const std::int64_t items = seat->lane->add_to(sum);
      if (setup_.has_gpu) sum.gpus[seat->gpu].items += items;
    }
  }
}

// Items under way come first: finishing them frees memory.
void Scheduler::work() {
  Lock lock{mutex_};
  while (!is_over()) {
    if (!ready_.empty()) {
      Seat& seat = *ready_.front();
      ready_.pop_front();
      drive(seat, lock);
    } else if (can_start()) {
      start_item(lock);
    } else {
      idle(lock);
    }
  }
  wake_.notify_all();
}

bool Scheduler::can_start() const {
  return !has_stopped_ && !is_source_busy_ && in_flight_ < setup_.settings.in_flight;
}

void Scheduler::start_item(Lock& lock) {
  Seat& seat = take_seat();
  const item next{setup_.team.item_number(started_++)};
  is_source_busy_ = true;
  lock.unlock();
  bool has_item = false;
  std::exception_ptr thrown;
  try {
    if (!seat.lane) {
      seat.lane.emplace(
          setup_, host_.gpu(static_cast<std::int32_t>(seat.gpu)), seat.index,
          [this, &seat](Lane::Arrival arrival) { deliver(seat, std::move(arrival)); });
    }
    has_item = seat.lane->start(next);
  } catch (...) {
    thrown = std::current_exception();
  }
  retake(lock);
  is_source_busy_ = false;
  if (has_item) return drive(seat, lock);
  stop(thrown);
  vacate(seat);
}

/// On the GPU with the fewest items under way, and among those the one that has had fewest.
Scheduler::Seat& Scheduler::take_seat() {
  Gpu& gpu = *std::ranges::min_element(gpus_, {}, [](const Gpu& each) {
    return std::pair{each.load(), each.items};
  });
  // Lanes open before they are needed and take turns, so that memory reaches its level at the start
  // of the job, and not whenever a GPU first falls behind.
  if (gpu.vacant.empty() || std::ssize(gpu.seats) * std::ssize(gpus_) < setup_.usual_lanes) {
    Seat& added = *gpu.seats.emplace_back(std::make_unique<Seat>());
    added.gpu = static_cast<std::size_t>(&gpu - gpus_.data());
    added.index = static_cast<int>(gpu.seats.size() - 1);
    gpu.vacant.push_front(&added);
  }
  Seat& seat = *gpu.vacant.front();
  gpu.vacant.pop_front();
  ++gpu.items;
  ++in_flight_;
  seat.is_claimed = true;
  return seat;
}

void Scheduler::drive(Seat& seat, Lock& lock) {
  offer_work();
  std::vector<Lane::Arrival> arrivals;
  bool is_done = false;
  do {
    arrivals.clear();
    arrivals.swap(seat.arrivals);
    lock.unlock();
    is_done = seat.lane->advance(arrivals);
    retake(lock);
  } while (!seat.arrivals.empty());
  if (const auto& fault = seat.lane->fault()) stop(std::make_exception_ptr(*fault));
  seat.is_claimed = false;
  if (is_done) vacate(seat);
}

void Scheduler::vacate(Seat& seat) {
  gpus_[seat.gpu].vacant.push_back(&seat);
  --in_flight_;
}

void Scheduler::stop(std::exception_ptr cause) {
  has_stopped_ = true;
  if (!failure_) failure_ = std::move(cause);
}

// Under the lock to the end: once that is released, the run may be over and this object gone.
void Scheduler::deliver(Seat& seat, Lane::Arrival arrival) {
  Lock lock{mutex_, std::defer_lock};
  retake(lock);
  seat.arrivals.push_back(std::move(arrival));
  if (std::exchange(seat.is_claimed, true)) return;
  ready_.push_back(&seat);
  offer_work();
}

/// Rouses one thread, which does the same in turn if it leaves work behind.
void Scheduler::offer_work() {
  if (!has_work()) return;
  if (spinners_.empty()) return wake_.notify_one();
  // The latest, so that threads for which there is no work fall asleep.
  spinners_.back()->store(true, std::memory_order_relaxed);
  spinners_.pop_back();
}

void Scheduler::idle(Lock& lock) {
  if (std::ssize(spinners_) < most_spinners_) {
    std::atomic<bool> is_wanted{false};
    spinners_.push_back(&is_wanted);
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + kSpinFor;
    while (!is_wanted.load(std::memory_order_relaxed) &&
           std::chrono::steady_clock::now() < deadline) {
    }
    retake(lock);
    if (std::erase(spinners_, &is_wanted) == 0 || has_work() || is_over()) return;
  }
  wake_.wait(lock);
}

}  // namespace apse::flow::engine
