// Feeds items to lanes, and lends a few threads to whichever lanes can go on.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "flow/lane.hpp"
#include "flow/setup.hpp"

namespace apse::flow::engine {

class Scheduler {
 public:
  explicit Scheduler(Setup& setup);

  /// Returns when every item is over. If the source threw or a GPU faulted, it then throws that.
  void run();

  /// `sum.gpus` lists this locale's.
  void add_to(report& sum) const;

 private:
  /// A lane, and what the mutex guards of it.
  struct Seat {
    std::size_t gpu = 0;
    int index = 0;  ///< Among those of its GPU.
    std::optional<Lane> lane;
    std::vector<Lane::Arrival> arrivals;
    bool is_claimed = false;  ///< In the ready queue, or in a thread's hands.
  };
  struct Gpu {
    std::vector<std::unique_ptr<Seat>> seats;
    std::deque<Seat*> vacant;
    std::int64_t items = 0;

    [[nodiscard]] std::size_t load() const { return seats.size() - vacant.size(); }
  };
  using Lock = std::unique_lock<std::mutex>;

  void work();
  [[nodiscard]] bool can_start() const;
  [[nodiscard]] bool has_work() const { return !ready_.empty() || can_start(); }
  [[nodiscard]] bool is_over() const { return has_stopped_ && in_flight_ == 0; }
  void start_item(Lock& lock);
  Seat& take_seat();
  void drive(Seat& seat, Lock& lock);
  void vacate(Seat& seat);
  void stop(std::exception_ptr cause);
  void deliver(Seat& seat, Lane::Arrival arrival);
  void offer_work();
  void idle(Lock& lock);

  Setup& setup_;
  const place host_;
  const std::int64_t most_spinners_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Gpu> gpus_;
  std::deque<Seat*> ready_;
  std::int64_t started_ = 0;
  std::int64_t in_flight_ = 0;
  bool is_source_busy_ = false;
  bool has_stopped_ = false;
  std::vector<std::atomic<bool>*> spinners_;  ///< Idle threads that stay awake for a moment.
  std::exception_ptr failure_;
};

}  // namespace apse::flow::engine
