/* For applications that use MPI themselves. Opt-in: apse.h does not include it. */
#ifndef APSE_INTEROP_MPI_H
#define APSE_INTEROP_MPI_H

#include <mpi.h>

#include <apse/init.h>

/**
 * Makes the ranks of `comm` the job's locales, in their order. Only they call apse_init(), which
 * duplicates `comm`, so the application may go on using it or free it. MPI must be running with
 * MPI_THREAD_MULTIPLE.
 */
static inline void apse_config_set_mpi_comm(apse_config* config, MPI_Comm comm) {
  config->mpi_comm = MPI_Comm_c2f(comm) + 1;
}

#endif
