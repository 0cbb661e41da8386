/* The extra points of four- and five-site water, within the update: it hands their forces over, places them
 * and publishes them, which saves a step three kernels. It gives the bits of those kernels, since it calls
 * the same functions and all are compiled without contraction.
 *
 * In a block of waters the first warp solves the constraints. A lane of the second warp carries the first
 * point of a water, and a lane of the third its second point. Integrator.carried_point has an entry for each
 * such lane; `parent` and `frame` count the block's members, and `atom` is -1 if the water lacks that point.
 */
#ifndef BW_MD_CARRIED_POINTS_CUDA_CUH
#define BW_MD_CARRIED_POINTS_CUDA_CUH

#include "force/extra_point_math.h"
#include "md/engine_cuda.cuh"

constexpr int MOST_WATER_POINTS = UPDATE_THREADS / BLOCK_WATERS - 1;

/* Sets carried_point and points_per_water if every extra point stands on a rigid water. Otherwise a step has
 * the three kernels anyway, and they take all points. */
bw_status carry_extra_points(Integrator *integrator, const Topology *topology, const ConstraintGroups &groups,
                             Arena *arena, Error *error);

/* The update calls these in this order, with its whole block. */
struct NoPoints {
    DEVICE_INLINE void load(const Integrator &, int, int)
    {
    }

    DEVICE_INLINE void fetch(const Atoms &)
    {
    }

    DEVICE_INLINE void hand_over(const Integrator &, const DVec *, int, FixedForce &)
    {
    }

    DEVICE_INLINE void reload(const Integrator &)
    {
    }

    DEVICE_INLINE float place(const Atoms &, const Frame &, const DVec *, const DVec *, bool)
    {
        return 0;
    }

    DEVICE_INLINE void release_exchange()
    {
    }
};

/* What each member gets from its water's points. */
struct HandedForces {
    Vec from_point[MOST_WATER_POINTS][UPDATE_THREADS];
};

struct CarriedPoints {
    HandedForces &handed;
    int entry = -1; /* of carried_point, if this lane has one */
    bool has_waters = false;
    ExtraPoint point = {-1, 0, {0, 0}, 0, 0};
    int sorted_index = 0;
    ForceWords words = {};
    uint4 list_reference = {};

    /* Ahead of the forces. */
    __device__ __forceinline__ void load(const Integrator &integrator, int block, int member)
    {
        const int first_water = (block - integrator.shake_cluster_blocks) * BLOCK_WATERS,
                  lane = member - BLOCK_WATERS;
        has_waters = first_water >= 0 && first_water < integrator.groups.water_count;
        if (!has_waters || lane < 0 || lane >= integrator.points_per_water * BLOCK_WATERS)
            return;
        entry = first_water * integrator.points_per_water + lane;
        point = integrator.carried_point[entry];
        if (point.atom >= 0)
            sorted_index = sorted_index_of(integrator.atoms, point.atom);
    }

    /* Only loads, so that those of the thread's own atom go out with them. */
    __device__ __forceinline__ void fetch(const Atoms &atoms)
    {
        if (point.atom >= 0)
            words = load_force_words(atoms, point.atom, sorted_index);
    }

    __device__ __forceinline__ void hand_over(const Integrator &integrator, const DVec *position, int member,
                                              FixedForce &own)
    {
        if (!has_waters)
            return;
        if (entry >= 0) {
            Vec on_point = vec(0, 0, 0);
            if (point.atom >= 0)
                on_point = single_force(take_force_words(integrator.atoms, point.atom, sorted_index, words));
            const DVec parent = position[point.parent];
            const FrameForces frame = extra_point_hand_over(
                vec_between(position[point.frame[0]], parent), vec_between(position[point.frame[1]], parent),
                (float)point.along, (float)point.across, on_point);
            Vec *const to = handed.from_point[member / BLOCK_WATERS - 1];
            to[point.frame[0]] = frame.first;
            to[point.frame[1]] = frame.second;
            to[point.parent] = vec_sub(on_point, vec_add(frame.first, frame.second));
        }
        __syncthreads();
        BW_KEEP_LOOP
        for (int p = 0; p < integrator.points_per_water; p++) {
            const Vec share = handed.from_point[p][member];
            own.x += force_to_fixed(share.x);
            own.y += force_to_fixed(share.y);
            own.z += force_to_fixed(share.z);
        }
    }

    /* While the first warp solves. */
    __device__ __forceinline__ void reload(const Integrator &integrator)
    {
        point = entry >= 0 ? integrator.carried_point[entry] : ExtraPoint{-1, 0, {0, 0}, 0, 0};
        if (point.atom >= 0)
            list_reference = load_list_reference(integrator.atoms, sorted_index);
    }

    /* Returns what publish_position does. */
    __device__ __forceinline__ float place(const Atoms &atoms, const Frame &frame, const DVec *position,
                                           const DVec *move, bool is_frozen) const
    {
        if (point.atom < 0 || is_frozen)
            return 0;
        const auto moved = [&](int member) { return dvec_add(position[member], move[member]); };
        const DVec parent = moved(point.parent);
        const DVec placed = dvec_add(parent, extra_point_offset(dvec_sub(moved(point.frame[0]), parent),
                                                                dvec_sub(moved(point.frame[1]), parent),
                                                                point.along, point.across));
        atoms.system.position[point.atom] = placed;
        return publish_position(atoms, frame, point.atom, sorted_index, list_reference, placed);
    }

    /* Before anyone overwrites what `place` reads. */
    DEVICE_INLINE void release_exchange()
    {
        __syncthreads();
    }
};

#endif
