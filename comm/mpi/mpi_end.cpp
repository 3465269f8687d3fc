#include "comm/mpi/mpi_end.hpp"

#include <mpi.h>

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "base/failure.hpp"

namespace apse::impl::comm {
namespace {

struct Ending {
  std::mutex mutex;
  std::vector<std::pair<const void*, std::function<void()>>> actions;
  std::once_flag hooked;
  std::atomic<bool> has_come{false};
};

// Never destroyed, as MPI may end while the process exits.
Ending& ending() {
  static auto* const one = new Ending;
  return *one;
}

int run_actions(MPI_Comm /*self*/, int /*key*/, void* /*attribute*/, void* /*extra*/) {
  Ending& end = ending();
  for (std::unique_lock lock{end.mutex}; !end.actions.empty(); lock.lock()) {
    const std::function<void()> action = std::move(end.actions.back().second);
    end.actions.pop_back();
    lock.unlock();
    ignore_failure(action);
  }
  end.has_come = true;
  return MPI_SUCCESS;
}

}  // namespace

void at_mpi_end(const void* owner, std::function<void()> action) {
  // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
  std::call_once(ending().hooked, [] {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run_actions, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    MPI_Comm_free_keyval(&key);
  });
  const std::lock_guard lock{ending().mutex};
  ending().actions.emplace_back(owner, std::move(action));
}

void withdraw_from_mpi_end(const void* owner) {
  const std::lock_guard lock{ending().mutex};
  std::erase_if(ending().actions, [&](const auto& entry) { return entry.first == owner; });
}

std::size_t actions_at_mpi_end() {
  const std::lock_guard lock{ending().mutex};
  return ending().actions.size();
}

bool has_mpi_ended() {
  if (ending().has_come) return true;
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  return is_finalized != 0;
}

}  // namespace apse::impl::comm
