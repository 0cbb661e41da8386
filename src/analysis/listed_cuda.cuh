/* The atoms' shares of the bonded terms and 1-4 pairs, from the topology's own structs. */
#ifndef BW_ANALYSIS_LISTED_CUDA_CUH
#define BW_ANALYSIS_LISTED_CUDA_CUH

#include "analysis/near_cuda.cuh"
#include "analysis/sums_cuda.cuh"
#include "bonded/bonded_math.h"

struct ListedKind {
    const char *terms;
    size_t size; /* of one */
    int count;
};

struct CmapPatches {
    const double *patches;
    int resolution;
};

struct ListedInput {
    const ListedKind *kind; /* all but the restraints */
    const CmapPatches *map;
    const double *lj14_a, *lj14_b;
    bool takes_images;
};

/* From a term's atom k to the next. */
DEVICE_INLINE Vec listed_arm(const AtomTiles &tiles, const ListedInput &input, const int *atom, int k)
{
    const DVec arm = dvec_sub(tiles.position[atom[k + 1]], tiles.position[atom[k]]);
    return vec_between(input.takes_images ? cell_nearest_image(&tiles.cell, arm) : arm, dvec(0, 0, 0));
}

struct ListedEnergies {
    double own, coulomb_14;
};

DEVICE_INLINE ListedEnergies listed_energies(const AtomTiles &tiles, const PairModel &model,
                                             const ListedInput &input, int kind, const void *term)
{
    const int *atom = (const int *)term;
    const auto arm = [&](int k) { return listed_arm(tiles, input, atom, k); };
    const Vec first = arm(0);
    switch (listed_form(kind)) {
    case FORM_BOND: {
        const Bond *bond = (const Bond *)term;
        return {bond_term(vec_dot(first, first), bond->k, bond->length).energy, 0};
    }
    case FORM_ANGLE: {
        const Angle *angle = (const Angle *)term;
        return {angle_term(vec_scale(first, -1), arm(1), angle->k, angle->angle).energy, 0};
    }
    case FORM_TORSION: {
        const Torsion *torsion = (const Torsion *)term;
        const Dihedral dihedral = dihedral_of(first, arm(1), arm(2));
        return {
            torsion_term(dihedral, torsion->periodicity, torsion->k, cos(torsion->phase), sin(torsion->phase))
                .energy,
            0};
    }
    case FORM_IMPROPER: {
        const Improper *improper = (const Improper *)term;
        return {improper_term(dihedral_of(first, arm(1), arm(2)), improper->k, improper->angle).energy, 0};
    }
    case FORM_CMAP: {
        const CmapPatches map = input.map[((const Cmap *)term)->map];
        const Vec second = arm(1), third = arm(2);
        const Dihedral phi = dihedral_of(first, second, third), psi = dihedral_of(second, third, arm(3));
        return {cmap_term(phi, psi, map.patches, map.resolution).energy, 0};
    }
    case FORM_PAIR14: {
        const Pair14 *pair = (const Pair14 *)term;
        const size_t types = (size_t)model.lj_type[atom[0]] * model.lj_type_count + model.lj_type[atom[1]];
        const double scale = pair->coulomb_scale * model.gb.charge_scale * model.gb.charge_scale;
        const Pair14Term energies =
            pair14_term(vec_dot(first, first), model.charge[atom[0]] * model.charge[atom[1]] * scale,
                        input.lj14_a[types] * pair->lj_scale, input.lj14_b[types] * pair->lj_scale);
        return {energies.lj, energies.coulomb};
    }
    case FORM_RESTRAINT: /* the host books these */
        break;
    }
    return {0, 0};
}

/* A thread owns a term of kind blockIdx.y. */
static __global__ void __launch_bounds__(TILE_THREADS, TILE_BLOCKS)
    book_listed_terms(AtomTiles tiles, PairModel model, ListedInput input, Ledger ledger, FineSums sums)
{
    grid_dependency_wait();
    const int kind = (int)blockIdx.y, count = listed_atom_count(kind);
    const ListedKind list = input.kind[kind];
    if (thread_index() >= list.count)
        return;
    const int *atom = (const int *)(list.terms + thread_index() * list.size);
    const ListedEnergies energies = listed_energies(tiles, model, input, kind, atom);
    for (int k = 0; k < count; k++) {
        const size_t entry = ledger_index(&ledger, atom[k], ledger_partner(&ledger, atom, count, atom[k]));
        book_share(sums, entry, listed_energy(kind), energies.own / count);
        book_share(sums, entry, ENERGY_COULOMB_14, energies.coulomb_14 / count);
    }
}

#endif
