#include "flow/scheduler.hpp"

#include <apse/memory.h>

#include <algorithm>
#include <apse/coforall.hpp>
#include <chrono>
#include <utility>

namespace apse::flow::engine {
namespace {

/// About what it costs to put a thread to sleep and wake it.
constexpr std::chrono::microseconds kSpinFor{100};

constexpr std::int64_t kItemsOfALaneBetweenSweeps = 2;

/// Items differ in size, so each lane's tasks would go on caching blocks of one size after another,
/// and the pools would grow for thousands of items. This hands them back to the pools, not to the
/// driver. A fault is left for the lanes to find.
void sweep_caches(place host, std::size_t gpus) {
  for (int sublocale = APSE_HOST; sublocale < static_cast<int>(gpus); ++sublocale) {
    static_cast<void>(apse_pool_trim({host.locale(), sublocale}, SIZE_MAX));
  }
}

}  // namespace

Scheduler::Scheduler(Setup& setup)
    : setup_{setup},
      host_{here().host()},
      may_spin_{apse_active_backend() != APSE_BACKEND_CPU},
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
    } else if (started_ >= next_sweep_) {
      next_sweep_ = started_ + kItemsOfALaneBetweenSweeps * setup_.settings.in_flight;
      offer_work();
      lock.unlock();
      sweep_caches(host_, gpus_.size());
      lock.lock();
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
  lock.lock();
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
  if (gpu.vacant.empty()) {
    Seat& added = *gpu.seats.emplace_back(std::make_unique<Seat>());
    added.gpu = static_cast<std::size_t>(&gpu - gpus_.data());
    added.index = static_cast<int>(gpu.seats.size() - 1);
    gpu.vacant.push_back(&added);
  }
  Seat& seat = *gpu.vacant.back();
  gpu.vacant.pop_back();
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
    lock.lock();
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
  const Lock lock{mutex_};
  seat.arrivals.push_back(std::move(arrival));
  if (std::exchange(seat.is_claimed, true)) return;
  ready_.push_back(&seat);
  offer_work();
}

/// Rouses one thread, which does the same in turn if it leaves work behind.
void Scheduler::offer_work() {
  if (!has_work()) return;
  if (has_spinner_) {
    is_spinner_wanted_.store(true, std::memory_order_relaxed);
  } else {
    wake_.notify_one();
  }
}

// One idle thread stays awake for a moment, unless it would take a core from the CPU back end.
void Scheduler::idle(Lock& lock) {
  if (may_spin_ && !has_spinner_) {
    has_spinner_ = true;
    is_spinner_wanted_.store(false, std::memory_order_relaxed);
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + kSpinFor;
    while (!is_spinner_wanted_.load(std::memory_order_relaxed) &&
           std::chrono::steady_clock::now() < deadline) {
    }
    lock.lock();
    has_spinner_ = false;
    if (has_work() || is_over() || is_spinner_wanted_.load(std::memory_order_relaxed)) return;
  }
  wake_.wait(lock);
}

}  // namespace apse::flow::engine
