/* Targeted dynamics on the GPU, in three stages. Each of the first two leaves sums over the home atoms, which
 * ranks that have domains add up before the next. */
#ifndef BW_BONDED_TARGET_CUDA_CUH
#define BW_BONDED_TARGET_CUDA_CUH

#include "bonded/superpose_math.h"
#include "core/settings.h"
#include "core/topology.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"

struct TargetMember {
    DVec place; /* in the target, from the centre of its fitted atoms */
    double mass;
    int atom;
};

struct TargetGroup {
    const TargetMember *member;
    int count;
    double mass;
};

constexpr int TARGET_MOMENTS = 12;

struct TargetWork {
    Sum moment[TARGET_MOMENTS]; /* of the fitted atoms: mass times position, and then a Covariance */
    Sum squares;
    DVec centre;
    Rotation rotation;
};

struct TargetTotals {
    double rmsd, energy;
};

struct TargetCuda {
    TargetGroup fitted, counted;
    double force_constant; /* of all counted atoms together */
    double rmsd;           /* outside all ramps */
    const Ramp *ramp;
    int ramp_count;
    TargetWork *work;
    TargetTotals *totals;
};

/* `target` starts zeroed, and `totals` is on the GPU. */
bw_status target_cuda_create(TargetCuda *target, const Topology *topology, const Settings *settings,
                             TargetTotals *totals, Arena *arena, Error *error);

/* The first is needed only if atoms are fitted. The last writes the totals. */
void target_cuda_enqueue_moments(const TargetCuda &target, const DeviceSystem &system, Queue *queue);
void target_cuda_enqueue_deviations(const TargetCuda &target, const DeviceSystem &system, Queue *queue);
void target_cuda_enqueue_forces(const TargetCuda &target, const DeviceSystem &system, bool adds_forces,
                                Queue *queue);

#endif
