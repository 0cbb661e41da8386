/* Kernels over molecules: a thread owns a small molecule, and a block a large one. */
#ifndef BW_FORCE_MOLECULES_CUH
#define BW_FORCE_MOLECULES_CUH

#include "device/runtime.cuh"
#include "device/system.cuh"

constexpr int MOLECULE_THREADS = 512;
constexpr int MOLECULES_PER_BLOCK = 64; /* small ones; few, to spread their scattered loads over the GPU */
constexpr int SMALL_MOLECULE = 12;      /* atoms */

struct Molecules {
    int count, large_count;
    const int2 *range; /* in `atom`; the large molecules come first */
    const int *atom;
};

/* A thread's share of a molecule: every `stride`-th of the atoms from `first` to before `last`. */
struct MoleculeShare {
    int first, last, stride;
};

static inline Shape molecules_shape(const Molecules &molecules)
{
    return shape(molecules.large_count +
                     ceil_div(molecules.count - molecules.large_count, MOLECULES_PER_BLOCK),
                 MOLECULE_THREADS);
}

DEVICE_INLINE MoleculeShare molecule_share(const Molecules &molecules)
{
    if ((int)blockIdx.x < molecules.large_count) {
        const int2 range = molecules.range[blockIdx.x];
        return MoleculeShare{range.x + (int)threadIdx.x, range.y, MOLECULE_THREADS};
    }
    const int molecule = molecules.large_count +
                         ((int)blockIdx.x - molecules.large_count) * MOLECULES_PER_BLOCK + (int)threadIdx.x;
    const int2 range = threadIdx.x < MOLECULES_PER_BLOCK && molecule < molecules.count
                           ? molecules.range[molecule]
                           : make_int2(0, 0);
    return MoleculeShare{range.x, range.y, 1};
}

/* Whether the whole warp has nothing to do. */
DEVICE_INLINE bool is_spare_warp(const MoleculeShare &share)
{
    return share.stride == 1 && threadIdx.x >= MOLECULES_PER_BLOCK;
}

/* Turns each thread's sums over its share into those over the molecule. Once per kernel. */
template <int N> DEVICE_INLINE void total_over_molecule(const MoleculeShare &share, double (&sum)[N])
{
    __shared__ double partial[MOLECULE_THREADS / WARP][N], total[N];
    if (share.stride == 1)
        return;
    BW_UNROLL
    for (int k = 0; k < N; k++) {
        const double of_warp = warp_sum(sum[k]);
        if (threadIdx.x % WARP == 0)
            partial[threadIdx.x / WARP][k] = of_warp;
    }
    __syncthreads();
    if (threadIdx.x < N) {
        double of_block = 0;
        for (const double(&of_warp)[N] : partial)
            of_block += of_warp[threadIdx.x];
        total[threadIdx.x] = of_block;
    }
    __syncthreads();
    BW_UNROLL
    for (int k = 0; k < N; k++)
        sum[k] = total[k];
}

DEVICE_INLINE void add_three(double *sum, DVec v)
{
    sum[0] += v.x;
    sum[1] += v.y;
    sum[2] += v.z;
}

#endif
