/* One bonded term on the GPU. */
#ifndef BW_BONDED_TERMS_CUDA_CUH
#define BW_BONDED_TERMS_CUDA_CUH

#include <limits.h>

#include "bonded/bonded_cuda.cuh"
#include "bonded/bonded_math.h"
#include "device/fractional.cuh"

/* What BondedTerm.parameter holds:
 *   CMAP       the fifth atom, the map's first patch number, its resolution (all as the bits of an int)
 *   torsion    k, cos and sin of the phase, the periodicity
 *   improper, angle, bond    k, the angle or length at rest
 *   1-4 pair   the scaled charge product, a, b
 *   restraint  the weight; atom.y is the restraint's number */

/* Forces on up to five atoms, and the atoms' places about the first, for the virial. */
struct TermForces {
    PMEFloat energy, coulomb;
    Vec force[5], place[5];
};

DEVICE_INLINE void add_torque(TermForces &out, int first, const Dihedral &dihedral, PMEFloat torque)
{
    BW_UNROLL
    for (int k = 0; k < 4; k++)
        out.force[first + k] = vec_add_scaled(out.force[first + k], dihedral.gradient[k], torque);
}

DEVICE_INLINE void set_central_force(TermForces &out, PMEFloat scale)
{
    out.force[1] = vec_scale(out.place[1], scale);
    out.force[0] = vec_scale(out.place[1], -scale);
}

DEVICE_INLINE int bonded_kind_at(const Bonded &bonded, int index)
{
    int kind = 0;
    BW_UNROLL
    for (int k = 0; k < BONDED_KINDS - 1; k++)
        kind += index >= bonded.end[k];
    return kind;
}

/* The three forms that begin with the dihedral of the first four atoms share its code. */
DEVICE_INLINE void evaluate_dihedrals(TermForces &out, const Bonded &bonded, TermForm form, float4 p)
{
    const Vec *place = out.place;
    const Vec b2 = vec_sub(place[2], place[1]), b3 = vec_sub(place[3], place[2]);
    const Dihedral phi = dihedral_of(place[1], b2, b3);
    if (form == FORM_CMAP) {
        const Dihedral psi = dihedral_of(b2, b3, vec_sub(place[4], place[3]));
        const CmapTerm term =
            cmap_term(phi, psi, bonded.cmap_patches + __float_as_int(p.y), __float_as_int(p.z));
        out.energy = term.energy;
        add_torque(out, 0, phi, term.phi_torque);
        add_torque(out, 1, psi, term.psi_torque);
    } else {
        const TorsionTerm term =
            form == FORM_TORSION ? torsion_term(phi, (int)p.w, p.x, p.y, p.z) : improper_term(phi, p.x, p.y);
        out.energy = term.energy;
        add_torque(out, 0, phi, term.torque);
    }
}

DEVICE_INLINE void evaluate_term(TermForces &out, const Bonded &bonded, TermForm form, float4 p)
{
    const Vec *place = out.place;
    switch (form) {
    case FORM_CMAP:
    case FORM_TORSION:
    case FORM_IMPROPER:
        evaluate_dihedrals(out, bonded, form, p);
        break;
    case FORM_ANGLE: {
        const AngleTerm term = angle_term(vec_scale(place[1], -1), vec_sub(place[2], place[1]), p.x, p.y);
        out.energy = term.energy;
        out.force[0] = term.first;
        out.force[1] = vec_scale(vec_add(term.first, term.last), -1);
        out.force[2] = term.last;
        break;
    }
    case FORM_PAIR14: {
        const Pair14Term term = pair14_term(vec_dot(place[1], place[1]), p.x, p.y, p.z);
        out.energy = term.lj;
        out.coulomb = term.coulomb;
        set_central_force(out, term.scale);
        break;
    }
    case FORM_BOND:
    case FORM_RESTRAINT: {
        const PMEFloat r2 = vec_dot(place[1], place[1]);
        const PairTerm term = form == FORM_RESTRAINT ? restraint_term(r2, p.x) : bond_term(r2, p.x, p.y);
        out.energy = term.energy;
        set_central_force(out, term.scale);
        break;
    }
    }
}

/* A warp's terms share a few atoms with near numbers. It adds up their forces here, and so spares the GPU
 * nine in ten of its atomics. */
constexpr int WINDOW_ATOMS = 2 * WARP;

struct ForceWindow {
    int counts[3][WINDOW_ATOMS];
};

/* A whole warp calls this; atom[0] is -1 in a lane without a term. A small force is rounded as a pair's is,
 * whether or not its atom is in the window, so the sums do not depend on which terms share a warp. */
DEVICE_INLINE void add_through_window(const DeviceSystem &system, ForceWindow &window, const int (&atom)[5],
                                      int atoms, const Vec (&force)[5])
{
    const int lane = (int)threadIdx.x % WARP;
    const int first = -warp_max(atom[0] >= 0 ? -atom[0] : -INT_MAX / 2) - WINDOW_ATOMS / 4;
    BW_UNROLL
    for (int k = 0; k < 3 * WINDOW_ATOMS; k += WARP)
        (&window.counts[0][0])[k + lane] = 0;
    __syncwarp();
    BW_UNROLL
    for (int k = 0; k < 5; k++) {
        if (k >= atoms || atom[0] < 0)
            continue;
        const Vec scaled = vec_scale(force[k], SHORT_FORCE_SCALE);
        const bool is_small = fabsf(scaled.x) + fabsf(scaled.y) + fabsf(scaled.z) < SHORT_FORCE_LIMIT;
        const unsigned place = (unsigned)(atom[k] - first);
        if (is_small && place < WINDOW_ATOMS) {
            atomicAdd(&window.counts[0][place], __float2int_rn(scaled.x));
            atomicAdd(&window.counts[1][place], __float2int_rn(scaled.y));
            atomicAdd(&window.counts[2][place], __float2int_rn(scaled.z));
        } else {
            add_force(system, atom[k],
                      is_small ? vec_scale(vec(rintf(scaled.x), rintf(scaled.y), rintf(scaled.z)),
                                           1 / SHORT_FORCE_SCALE)
                               : force[k]);
        }
    }
    __syncwarp();
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        BW_UNROLL
        for (int place = lane; place < WINDOW_ATOMS; place += WARP)
            if (const int counts = window.counts[axis][place])
                add_blindly(system.force + axis * system.stride + first + place,
                            short_force_to_fixed((unsigned)counts));
    }
}

/* A whole warp calls this, for 32 terms in a row. With IMAGES, each atom is taken in the image nearest the
 * one before it. */
template <bool IMAGES = false>
DEVICE_INLINE void add_bonded_term(const Bonded &bonded, const DeviceSystem &system, int index,
                                   const BondedTerm &term, bool with_sums, ForceWindow *window = NULL)
{
    const int kind = bonded_kind_at(bonded, index);
    const int atoms = listed_atom_count(kind);
    const TermForm form = listed_form(kind);
    const int atom[5] = {term.atom.x, term.atom.y, term.atom.z, term.atom.w,
                         __float_as_int(term.parameter.x)};

    TermForces out = {};
    if (atom[0] >= 0) {
        const DVec first = system.position[atom[0]];
        DVec last = first;
        BW_UNROLL
        for (int k = 1; k < 5; k++) {
            if (k >= atoms)
                continue;
            const DVec position = system.position[atom[k]];
            last = IMAGES ? cell_image_near(&system.status->cell, position, last) : position;
            out.place[k] = vec_between(last, first);
        }
        if (kind == BONDED_RESTRAINT)
            out.place[1] = vec_between(bonded.reference[atom[1]], first);
        evaluate_term(out, bonded, form, term.parameter);
        BW_UNROLL
        for (int k = 0; k < 5; k++)
            if (k < atoms && !window)
                add_force(system, atom[k], out.force[k]);
    }
    if (window)
        add_through_window(system, *window, atom, atoms, out.force);
    if (!with_sums)
        return;
    ForceSums *sums = block_sums(system);
    add_each(&sums->energy[listed_energy(kind)], out.energy);
    if (form == FORM_PAIR14)
        add_each(&sums->energy[ENERGY_COULOMB_14], out.coulomb);
    if (system.skips_virial || system.local_position || kind == BONDED_RESTRAINT)
        return;
    float virial[TENSOR_SIZE] = {};
    BW_UNROLL
    for (int k = 1; k < 5; k++)
        add_outer_product(virial, out.place[k], out.force[k]);
    add_each_virial(sums, virial, -0.5f);
}

#endif
