/* Kernels over molecules: a thread owns a small molecule, and a block a large one. */
#ifndef BW_FORCE_MOLECULES_CUH
#define BW_FORCE_MOLECULES_CUH

#include "device/runtime.cuh"
#include "device/system.cuh"

constexpr int MOLECULE_THREADS = 256;
constexpr int SMALL_MOLECULE = 12; /* atoms */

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
    return shape(molecules.large_count + ceil_div(molecules.count - molecules.large_count, MOLECULE_THREADS),
                 MOLECULE_THREADS);
}

DEVICE_INLINE MoleculeShare molecule_share(const Molecules &molecules)
{
    if ((int)blockIdx.x < molecules.large_count) {
        const int2 range = molecules.range[blockIdx.x];
        return MoleculeShare{range.x + (int)threadIdx.x, range.y, MOLECULE_THREADS};
    }
    const int molecule = molecules.large_count * (1 - MOLECULE_THREADS) + thread_index();
    const int2 range = molecule < molecules.count ? molecules.range[molecule] : make_int2(0, 0);
    return MoleculeShare{range.x, range.y, 1};
}

DEVICE_INLINE DVec molecule_total(const MoleculeShare &share, DVec v)
{
    return share.stride == 1 ? v : dvec(block_sum(v.x), block_sum(v.y), block_sum(v.z));
}

/* The sum of mass times vector over the molecule. The inverse mass is 0 for a thread without a molecule. */
DEVICE_INLINE DVec molecule_moment(const Molecules &molecules, const MoleculeShare &share, const double *mass,
                                   const DVec *vectors, double *inverse_mass)
{
    DVec moment = dvec(0, 0, 0);
    double total = 0;
#pragma unroll 4
    for (int k = share.first; k < share.last; k += share.stride) {
        const int atom = molecules.atom[k];
        moment = dvec_add_scaled(moment, vectors[atom], mass[atom]);
        total += mass[atom];
    }
    total = share.stride == 1 ? total : block_sum(total);
    *inverse_mass = total > 0 ? 1 / total : 0;
    return molecule_total(share, moment);
}

#endif
