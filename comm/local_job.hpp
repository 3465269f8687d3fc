// What a launcher says about the processes that it started on this node.
#pragma once

#include <optional>
#include <string>

namespace apse::impl::comm {

struct LocalJob {
  std::string id;  ///< The same in all of the job's processes on the node, and in no other job's.
  int rank = 0;    ///< Among those processes.
  int size = 1;
};

/// From the variables of Open MPI's mpirun, MPICH's Hydra or srun. Empty without a launcher, in a
/// bare batch shell, or if the variables make no sense.
std::optional<LocalJob> find_local_job();

/// How many processes the same launchers started on all nodes together.
std::optional<int> launched_ranks();

}  // namespace apse::impl::comm
