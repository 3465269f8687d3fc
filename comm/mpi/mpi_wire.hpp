// The wire over MPI.
#pragma once

#include <mpi.h>

#include <memory>

#include "comm/wire.hpp"

namespace apse::impl::comm {

/// Throws APSE_ERR_COMM with MPI's own words, unless `code` is MPI_SUCCESS.
void check_mpi(int code, const char* call);

/// Collective: a wire over a duplicate of `communicator`.
std::unique_ptr<Wire> make_wire(MPI_Comm communicator);

}  // namespace apse::impl::comm
