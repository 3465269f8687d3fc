// Finding the job's other processes.
#pragma once

#include <memory>
#include <optional>

#include "comm/wire.hpp"

namespace apse::impl::comm {

struct MpiWish {
  /// Also without a launcher, and for a single rank.
  bool is_forced = false;
  /// The application's communicator, as MPI_Comm_c2f gives it.
  std::optional<int> communicator;
};

/// Collective. Null if this process is alone and MPI is not forced. Uses the application's MPI if
/// that has been started. Otherwise it starts MPI, which then lives until the process exits; to
/// exit with a wire still open ends the whole job.
std::unique_ptr<Wire> connect(const MpiWish& wish);

}  // namespace apse::impl::comm
