/* A grid whose blocks all run at once and wait for each other: a thread-block cluster from sm_90 on, and
 * before that a single block. */
#ifndef BW_DEVICE_CLUSTER_CUH
#define BW_DEVICE_CLUSTER_CUH

#include "device/system.cuh"

constexpr int CLUSTER_MOST_BLOCKS = 8;

/* Every thread calls these two in turn, and may do other work between them. After the wait it sees what any
 * thread wrote before it arrived. */
DEVICE_INLINE void cluster_arrive()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
}

DEVICE_INLINE void cluster_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#else
    __syncthreads();
#endif
}

/* Consecutive warps lie in different blocks. */
DEVICE_INLINE int cluster_warp()
{
    return __shfl_sync(ALL_LANES, (int)(threadIdx.x / WARP * gridDim.x + blockIdx.x), 0);
}

DEVICE_INLINE int cluster_warp_count()
{
    return (int)(blockDim.x / WARP * gridDim.x);
}

#endif
