/* The two ends of a force evaluation, for kernels that move atoms: taking an atom's force from the
 * accumulators, and publishing its new position to the pair kernels. */
#ifndef BW_FORCE_ATOMS_CUDA_CUH
#define BW_FORCE_ATOMS_CUDA_CUH

#include "device/fractional.cuh"
#include "force/extra_point_math.h"

struct Atoms {
    DeviceSystem system;
    SortedAtoms sorted; /* fractional position is NULL without periodicity */
    double net_share;   /* of the net force that each atom gives up; 0 if it is kept */
    const double *mass;
};

DEVICE_INLINE int sorted_index_of(const Atoms &atoms, int atom)
{
    return atoms.sorted.fractional ? atoms.sorted.sorted_index_of[atom] : 0;
}

struct FixedForce {
    Fixed x, y, z;
};

/* An atom's two kinds of accumulator. */
struct ForceWords {
    FixedForce wide;
    unsigned x, y, z;
};

DEVICE_INLINE ForceWords load_force_words(const Atoms &atoms, int atom, int sorted_index)
{
    const Fixed *wide = atoms.system.force + atom;
    const int stride = atoms.system.stride, padded_count = atoms.sorted.padded_count;
    ForceWords words = {{wide[0], wide[stride], wide[2 * stride]}, 0, 0, 0};
    if (atoms.sorted.fractional) {
        const unsigned *word = atoms.sorted.force + sorted_index;
        words.x = word[0];
        words.y = word[padded_count];
        words.z = word[2 * padded_count];
    }
    return words;
}

/* After an audit the sums are right, and need no check. */
template <bool CHECKS> DEVICE_INLINE FixedForce total_of(const Atoms &atoms, const ForceWords &words)
{
    if (CHECKS)
        check_short_sums(atoms.system.status, words.x, words.y, words.z);
    return FixedForce{words.wide.x + short_force_to_fixed(words.x),
                      words.wide.y + short_force_to_fixed(words.y),
                      words.wide.z + short_force_to_fixed(words.z)};
}

template <bool CHECKS = true>
DEVICE_INLINE FixedForce read_force(const Atoms &atoms, int atom, int sorted_index)
{
    return total_of<CHECKS>(atoms, load_force_words(atoms, atom, sorted_index));
}

/* Gives their total, and clears the accumulators unless they are zero already. */
template <bool CHECKS = true>
DEVICE_INLINE FixedForce take_force_words(const Atoms &atoms, int atom, int sorted_index,
                                          const ForceWords &words)
{
    if (words.wide.x | words.wide.y | words.wide.z) {
        Fixed *wide = atoms.system.force + atom;
        wide[0] = wide[atoms.system.stride] = wide[2 * atoms.system.stride] = 0;
    }
    if (words.x | words.y | words.z) {
        unsigned *word = atoms.sorted.force + sorted_index;
        word[0] = word[atoms.sorted.padded_count] = word[2 * atoms.sorted.padded_count] = 0;
    }
    return total_of<CHECKS>(atoms, words);
}

template <bool CHECKS = true>
DEVICE_INLINE FixedForce take_fixed_force(const Atoms &atoms, int atom, int sorted_index)
{
    return take_force_words<CHECKS>(atoms, atom, sorted_index, load_force_words(atoms, atom, sorted_index));
}

DEVICE_INLINE void write_force(const Atoms &atoms, int atom, int sorted_index, FixedForce force)
{
    Fixed *wide = atoms.system.force + atom;
    wide[0] = force.x;
    wide[atoms.system.stride] = force.y;
    wide[2 * atoms.system.stride] = force.z;
    if (atoms.sorted.fractional) {
        unsigned *word = atoms.sorted.force + sorted_index;
        word[0] = word[atoms.sorted.padded_count] = word[2 * atoms.sorted.padded_count] = 0;
    }
}

DEVICE_INLINE DVec force_value(FixedForce force)
{
    return dvec(force_from_fixed(force.x), force_from_fixed(force.y), force_from_fixed(force.z));
}

DEVICE_INLINE Vec single_force(FixedForce force)
{
    return vec_scale(
        vec((PMEFloat)(long long)force.x, (PMEFloat)(long long)force.y, (PMEFloat)(long long)force.z),
        REAL(1 / FORCE_SCALE));
}

/* To be taken from the force on every atom but the extra points. */
DEVICE_INLINE DVec mean_force(const Atoms &atoms)
{
    if (atoms.net_share == 0)
        return dvec(0, 0, 0);
    const Fixed *net = atoms.sorted.geometry->net_force;
    const DVec total = force_value(FixedForce{net[0], net[1], net[2]});
    return dvec(__dmul_rn(total.x, atoms.net_share), __dmul_rn(total.y, atoms.net_share),
                __dmul_rn(total.z, atoms.net_share));
}

/* The same bits for a whole warp, with a third of the arithmetic: each lane loads one axis of the net force,
 * and later the lanes share their parts of the mean. */
DEVICE_INLINE Fixed load_net_force_axis(const Atoms &atoms)
{
    return atoms.sorted.fractional ? atoms.sorted.geometry->net_force[min((int)threadIdx.x % WARP, 2)] : 0;
}

DEVICE_INLINE DVec warp_mean_force(const Atoms &atoms, Fixed net_force_axis)
{
    const double part = __dmul_rn(force_from_fixed(net_force_axis), atoms.net_share);
    return dvec(__shfl_sync(ALL_LANES, part, 0), __shfl_sync(ALL_LANES, part, 1),
                __shfl_sync(ALL_LANES, part, 2));
}

/* Scaling the counts is exact, so fusing it with the subtraction changes no bit. */
DEVICE_INLINE DVec force_less_mean(FixedForce force, DVec mean)
{
    const DVec counts =
        dvec((double)(long long)force.x, (double)(long long)force.y, (double)(long long)force.z);
    return dvec_add_scaled(dvec(-mean.x, -mean.y, -mean.z), counts, 1 / FORCE_SCALE);
}

/* An atom's force as a host gets it. Clears its accumulators. */
template <bool CHECKS>
DEVICE_INLINE DVec take_total_force(const Atoms &atoms, const bool *is_extra_point, int atom)
{
    const int sorted_index = sorted_index_of(atoms, atom);
    const bool has_none = is_extra_point[atom];
    const DVec mean = mean_force(atoms);
    const DVec total = force_less_mean(take_fixed_force<CHECKS>(atoms, atom, sorted_index), mean);
    return has_none ? dvec(0, 0, 0) : total;
}

/* All that publishing reads, so that a kernel can load it early. */
struct Frame {
    DVec reciprocal[3]; /* without periodicity, the first is the origin */
    Edges edges;
    float moved2;
};

DEVICE_INLINE Frame load_frame(const Atoms &atoms)
{
    const Status &status = *atoms.system.status;
    if (!atoms.sorted.fractional)
        return Frame{{status.origin}, {}, 0};
    const DVec *reciprocal = status.cell.reciprocal;
    return Frame{{reciprocal[0], reciprocal[1], reciprocal[2]},
                 atoms.sorted.geometry->edges,
                 atoms.sorted.geometry->moved2};
}

DEVICE_INLINE uint4 load_list_reference(const Atoms &atoms, int sorted_index)
{
    return atoms.sorted.fractional ? atoms.sorted.list_reference[sorted_index] : make_uint4(0, 0, 0, 0);
}

/* Returns the squared displacement since the pair list was built, for publish_displacement. */
DEVICE_INLINE float publish_position(const Atoms &atoms, const Frame &frame, int atom, int sorted_index,
                                     uint4 list_reference, DVec position)
{
    if (!atoms.sorted.fractional) {
        const Vec local = vec_between(position, frame.reciprocal[0]);
        atoms.system.local_position[atom] = make_float4(local.x, local.y, local.z, 0);
        return 0;
    }
    const uint4 fractional = fractional_at(frame.reciprocal, position, list_reference.w);
    atoms.sorted.fractional[sorted_index] = fractional;
    return length2_of(separation(frame.edges, fractional, list_reference));
}

/* A whole warp calls this. Floats that are not negative are ordered as their bits are. */
DEVICE_INLINE void publish_displacement(const Atoms &atoms, const Frame &frame, float moved2)
{
    const int greatest = warp_max(__float_as_int(moved2));
    if (threadIdx.x % WARP == 0 && greatest > __float_as_int(frame.moved2))
        atomicMax((int *)&atoms.sorted.geometry->moved2, greatest);
}

/* For a force on an extra point that comes after the points have handed theirs over. */
DEVICE_INLINE void add_force_through_frame(const DeviceSystem &system, const ExtraPoint point, Vec force)
{
    const DVec parent = system.position[point.parent];
    const FrameForces frame = extra_point_hand_over(vec_between(system.position[point.frame[0]], parent),
                                                    vec_between(system.position[point.frame[1]], parent),
                                                    (float)point.along, (float)point.across, force);
    add_force(system, point.frame[0], frame.first);
    add_force(system, point.frame[1], frame.second);
    add_force(system, point.parent, vec_sub(force, vec_add(frame.first, frame.second)));
}

/* An atom this far from where the pair list saw it calls for a new sort. */
DEVICE_INLINE void refuse_jump(const Atoms &atoms, float moved2)
{
    constexpr float JUMP = 4; /* A */
    if (moved2 > JUMP * JUMP)
        raise_fault(atoms.system.status, FAULT_JUMP, -1);
}

#endif
