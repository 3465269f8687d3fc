#include "comm/connect.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>
#include <thread>

#include "comm/blocking.hpp"
#include "comm/fatal_wire.hpp"
#include "comm/local_job.hpp"
#include "comm/mpi/mpi_end.hpp"
#include "comm/mpi/mpi_wire.hpp"

namespace apse::impl::comm {
namespace {

/// MPI that Apse has started. It cannot start twice, so it lives until the process exits.
class OwnMpi {
 public:
  OwnMpi() {
    std::promise<int> started;
    std::future<int> code = started.get_future();
    keeper_ = std::thread{&OwnMpi::keep, this, std::move(started)};
    if (code.get() != MPI_SUCCESS) {
      keeper_.join();
      fail(APSE_ERR_COMM, "MPI_Init_thread failed");
    }
    roll_ = with_fatal_failures(make_wire(MPI_COMM_WORLD));
  }

  /// Without this, a rank that starts Apse again would wait for ever for one that is exiting.
  void call_the_roll() {
    if (const std::optional<int> leaving = meet_to_go_on(*roll_, {}).leaving) {
      fail(APSE_ERR_COMM, "locale {} is exiting, so the job cannot start Apse again", *leaving);
    }
  }

  void end() {
    if (getpid() != process_ || has_mpi_ended()) return;
    const bool is_in_use = actions_at_mpi_end() > 1;  // The roll has one.
    if (is_in_use && roll_->size() > 1) {
      static_cast<void>(std::fflush(nullptr));
      roll_->abort("it exits without apse_finalize");
    }
    meet_to_leave(*roll_);
    may_end_.set_value();
    keeper_.join();
  }

 private:
  // MPI must end on the thread that started it, and the program's threads come and go.
  void keep(std::promise<int> started) {
    int level = MPI_THREAD_SINGLE;
    const int code = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    started.set_value(code);
    if (code != MPI_SUCCESS) return;
    may_end_.get_future().wait();
    MPI_Finalize();
  }

  const pid_t process_ = getpid();
  std::promise<void> may_end_;
  std::thread keeper_;
  std::unique_ptr<Wire> roll_;
};

OwnMpi* own_mpi = nullptr;

void start_mpi() {
  own_mpi = new OwnMpi;
  if (std::atexit([] { ignore_failure([] { own_mpi->end(); }); }) != 0) throw std::bad_alloc{};
}

int size_of(MPI_Comm communicator) {
  int size = 0;
  check_mpi(MPI_Comm_size(communicator, &size), "MPI_Comm_size");
  return size;
}

void expect_launcher_to_agree(std::optional<int> launched) {
  const int ranks = size_of(MPI_COMM_WORLD);
  if (launched.value_or(ranks) == ranks) return;
  fail(
      APSE_ERR_COMM,
      "the launcher started {} ranks, but MPI counts {}; use the launcher of the MPI that Apse was "
      "built with (for srun, try --mpi=pmix), or APSE_MPI=off to run each as a job of its own",
      *launched, ranks);
}

void expect_thread_support() {
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level >= MPI_THREAD_MULTIPLE) return;
  fail(APSE_ERR_UNSUPPORTED,
       "MPI runs at thread level {}, but Apse needs MPI_THREAD_MULTIPLE ({}): ask MPI_Init_thread "
       "for it, or set APSE_MPI=off to run each rank as a job of its own",
       level, int{MPI_THREAD_MULTIPLE});
}

MPI_Comm adopt(int handle) {
  MPI_Comm communicator = MPI_Comm_f2c(handle);
  // Open MPI turns an unknown handle into a null pointer.
  if (communicator == MPI_COMM_NULL || communicator == MPI_Comm{}) {
    fail(APSE_ERR_CONFIG, "apse_config.mpi_comm names no communicator");
  }
  int joins_two_groups = 0;
  check_mpi(MPI_Comm_test_inter(communicator, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) fail(APSE_ERR_CONFIG, "apse_config.mpi_comm is an intercommunicator");
  return communicator;
}

}  // namespace

std::unique_ptr<Wire> connect(const MpiWish& wish) {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  const std::optional<int> launched = launched_ranks();
  const bool is_needed = wish.is_forced || wish.communicator || launched.value_or(1) > 1;
  if (has_mpi_ended()) {
    if (!is_needed) return nullptr;
    fail(APSE_ERR_STATE, "MPI has been finalized, and cannot start again");
  }
  int is_started = 0;
  MPI_Initialized(&is_started);
  if (is_started == 0) {
    if (!is_needed) return nullptr;
    if (wish.communicator) fail(APSE_ERR_CONFIG, "apse_config.mpi_comm is set before MPI_Init");
    start_mpi();
  }
  if (!wish.communicator) expect_launcher_to_agree(launched);
  MPI_Comm communicator = wish.communicator ? adopt(*wish.communicator) : MPI_COMM_WORLD;
  if (size_of(communicator) == 1 && !wish.is_forced) return nullptr;
  expect_thread_support();
  if (own_mpi != nullptr && !wish.communicator) own_mpi->call_the_roll();
  return make_wire(communicator);
}

}  // namespace apse::impl::comm
