/* How the running back end came to be, for programs that record what made their results. */
#ifndef APSE_BACKEND_H
#define APSE_BACKEND_H

#include <apse/base.h>

/** 1 if `auto` found no GPU and started the CPU back end instead, 0 if not, -1 on error. */
APSE_API int32_t apse_backend_fell_back(void);

/**
 * The version of the running back end's driver, in its vendor's encoding: 13000 is CUDA 13.0. It is
 * 0 on the CPU back end and where the driver does not tell, and -1 on error.
 */
APSE_API int32_t apse_driver_version(void);

#endif
