/* An equal part of a GPU's multiprocessors, as a green context with one stream. */
#ifndef BW_DEVICE_SLICE_CUH
#define BW_DEVICE_SLICE_CUH

#include "device/errors.cuh"

struct Slice {
    void *context;
    cudaStream_t stream;
};

/* Part `index` of `count` of the current GPU. `slice` starts zeroed, and needs slice_destroy in any case. */
bw_status slice_create(Slice *slice, int index, int count, Error *error);
void slice_destroy(Slice *slice);

#endif
