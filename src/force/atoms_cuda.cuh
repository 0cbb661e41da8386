/* The two ends of a force evaluation, for kernels that move atoms: taking an atom's force from the
 * accumulators, and publishing its new position to the pair kernels. */
#ifndef BW_FORCE_ATOMS_CUDA_CUH
#define BW_FORCE_ATOMS_CUDA_CUH

#include "device/fractional.cuh"

struct Atoms {
    DeviceSystem system;
    Sites sites;      /* site is NULL without periodicity */
    double net_share; /* of the net force that each atom gives up; 0 if it is kept */
    const double *mass;
};

DEVICE_INLINE int slot_of(const Atoms &atoms, int atom)
{
    return atoms.sites.site ? atoms.sites.slot_of[atom] : 0;
}

struct FixedForce {
    Fixed x, y, z;
};

DEVICE_INLINE FixedForce read_force(const Atoms &atoms, int atom, int slot)
{
    const Fixed *wide = atoms.system.force + atom;
    const int stride = atoms.system.stride, slots = atoms.sites.slots;
    FixedForce force = {wide[0], wide[stride], wide[2 * stride]};
    if (atoms.sites.site) {
        const unsigned *word = atoms.sites.force + slot;
        force.x += site_force_to_fixed(word[0]);
        force.y += site_force_to_fixed(word[slots]);
        force.z += site_force_to_fixed(word[2 * slots]);
    }
    return force;
}

DEVICE_INLINE void write_force(const Atoms &atoms, int atom, int slot, FixedForce force)
{
    Fixed *wide = atoms.system.force + atom;
    wide[0] = force.x;
    wide[atoms.system.stride] = force.y;
    wide[2 * atoms.system.stride] = force.z;
    if (atoms.sites.site) {
        unsigned *word = atoms.sites.force + slot;
        word[0] = word[atoms.sites.slots] = word[2 * atoms.sites.slots] = 0;
    }
}

DEVICE_INLINE DVec force_value(FixedForce force)
{
    return dvec(force_from_fixed(force.x), force_from_fixed(force.y), force_from_fixed(force.z));
}

/* To be taken from the force on every atom but the extra points. */
DEVICE_INLINE DVec mean_force(const Atoms &atoms)
{
    if (atoms.net_share == 0)
        return dvec(0, 0, 0);
    const Fixed *net = atoms.sites.geometry->net_force;
    const DVec total = force_value(FixedForce{net[0], net[1], net[2]});
    return dvec(__dmul_rn(total.x, atoms.net_share), __dmul_rn(total.y, atoms.net_share),
                __dmul_rn(total.z, atoms.net_share));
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
    if (!atoms.sites.site)
        return Frame{{status.origin}, {}, 0};
    const DVec *reciprocal = status.cell.reciprocal;
    return Frame{{reciprocal[0], reciprocal[1], reciprocal[2]},
                 atoms.sites.geometry->edges,
                 atoms.sites.geometry->moved2};
}

DEVICE_INLINE uint4 load_anchor(const Atoms &atoms, int slot)
{
    return atoms.sites.site ? atoms.sites.anchor[slot] : make_uint4(0, 0, 0, 0);
}

/* Returns the squared displacement since the pair list was built, for publish_displacement. */
DEVICE_INLINE float publish_position(const Atoms &atoms, const Frame &frame, int atom, int slot, uint4 anchor,
                                     DVec position)
{
    if (!atoms.sites.site) {
        const Vec local = vec_between(position, frame.reciprocal[0]);
        atoms.system.local_position[atom] = make_float4(local.x, local.y, local.z, 0);
        return 0;
    }
    const uint4 site = site_at(frame.reciprocal, position, anchor.w);
    atoms.sites.site[slot] = site;
    return length2_of(site_offset(frame.edges, site, anchor));
}

/* A whole warp calls this. Floats that are not negative are ordered as their bits are. */
DEVICE_INLINE void publish_displacement(const Atoms &atoms, const Frame &frame, float moved2)
{
    const int greatest = warp_max(__float_as_int(moved2));
    if (threadIdx.x % WARP == 0 && greatest > __float_as_int(frame.moved2))
        atomicMax((int *)&atoms.sites.geometry->moved2, greatest);
}

#endif
