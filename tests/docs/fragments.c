/* What the manual's fragments of C take for granted. */
#include <apse/apse.h>
#include <stdlib.h>
#if APSE_TEST_HAS_MPI
#include <apse/interop/mpi.h>
#endif

void algorithms(apse_ptr sorted, apse_ptr data, size_t n) {
#include "blocks/algorithms/reduce-scan-and-sort.c"
}

void strided(apse_ptr column, apse_ptr matrix, int64_t rows, int64_t columns) {
#include "blocks/c/strided-copies.c"
}

#include "blocks/compilers/on-the-cpu.c"
const apse_host_entry kEntry = divide;

void launching(apse_kernel* divide, apse_ptr a, int64_t n, int64_t by, apse_status status) {
#include "blocks/compilers/launching.c"
}

void running_code(apse_function function, int args, apse_bytes result) {
#include "blocks/locales/running-code.c"
}

void moving_data(const void* data, size_t bytes) {
#include "blocks/locales/moving-data.c"
}

#if APSE_TEST_HAS_MPI
void inside_an_application(MPI_Comm team) {
#include "blocks/locales/inside-an-mpi-application.c"
}
#endif
