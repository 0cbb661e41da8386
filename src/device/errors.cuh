/* Checked CUDA calls. */
#ifndef BW_DEVICE_ERRORS_CUH
#define BW_DEVICE_ERRORS_CUH

#include <cuda_runtime.h>

#include "core/status.h"

bw_status cuda_status(cudaError_t result, const char *call, Error *error);

/* Returns from the calling function, which has an `Error *error`, if a CUDA call fails. */
#define CUDA_TRY(call) TRY(cuda_status((call), #call, error))

#endif
