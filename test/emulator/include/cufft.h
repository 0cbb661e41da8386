/* cuFFT's three-dimensional real transforms in single precision. */
#ifndef BW_EMULATOR_CUFFT_H
#define BW_EMULATOR_CUFFT_H

#include "cuda_runtime.h"

typedef int cufftHandle;
typedef float cufftReal;
typedef float2 cufftComplex;

enum cufftResult {
    CUFFT_SUCCESS = 0,
    CUFFT_INVALID_PLAN = 1,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_INTERNAL_ERROR = 5,
    CUFFT_EXEC_FAILED = 6,
    CUFFT_INVALID_SIZE = 8
};

enum cufftType {
    CUFFT_R2C = 0x2a,
    CUFFT_C2R = 0x2c
};

cufftResult cufftCreate(cufftHandle *plan);
cufftResult cufftSetAutoAllocation(cufftHandle plan, int automatic);
cufftResult cufftMakePlan3d(cufftHandle plan, int nx, int ny, int nz, cufftType type, size_t *work_bytes);
cufftResult cufftPlan3d(cufftHandle *plan, int nx, int ny, int nz, cufftType type);
cufftResult cufftSetWorkArea(cufftHandle plan, void *area);
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftExecR2C(cufftHandle plan, cufftReal *input, cufftComplex *output);
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex *input, cufftReal *output);
cufftResult cufftDestroy(cufftHandle plan);

#endif
