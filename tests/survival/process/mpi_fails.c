/* On locale 1, the function of MPI that the argument names begins to fail once Apse has started. */
#include <apse/apse.h>
#include <mpi.h>
#include <string.h>

#include "expect.h"

static _Atomic(const char*) failing = "";

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm group,
              MPI_Request* request) {
  if (strcmp(failing, __func__) == 0) return MPI_ERR_INTERN;
  return PMPI_Isend(buffer, count, type, to, tag, group, request);
}

int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm group, MPI_Request* request) {
  if (strcmp(failing, __func__) == 0) return MPI_ERR_INTERN;
  return PMPI_Iallreduce(from, to, count, type, op, group, request);
}

int main(int argc, char** argv) {
  EXPECT(argc == 2 && apse_init(NULL) == APSE_OK);
  apse_ptr block;
  if (apse_here().locale == 1) {
    failing = argv[1];
    apse_alloc((apse_place){0, 0}, 8, &block);
  }
  apse_barrier();
  return apse_finalize();
}
