/* What two atoms add to an analysis. Kernels include this with BW_DOUBLE_KERNELS, so PMEFloat is double. */
#ifndef BW_ANALYSIS_PAIR_MATH_H
#define BW_ANALYSIS_PAIR_MATH_H

#include "core/vector.h"
#include "gb/alpb_math.h"
#include "gb/model.h"
#include "pme/splitting.h"

/* A point closer to a charge than this, in A, lies on it. */
#define ON_ATOM 1e-6

typedef struct NearAtom {
    DVec apart; /* from the atom to the point */
    double r2;
    int atom;
    int is_excluded; /* by the atom whose neighbour it is */
} NearAtom;

/* Its arrays are in the memory of whoever computes. */
typedef struct PairModel {
    GbModel gb;
    Alpb alpb;
    double scale;        /* 1 over GB's solute dielectric, with the factor of alpb */
    Splitting splitting; /* in a cell */
    int is_periodic, is_switched;
    ForceSwitch force_switch;
    int lj_type_count;
    const int *lj_type;
    const double *charge, *lj_a, *lj_b, *lj_c;
    const double *born; /* if the model has Born radii */
} PairModel;

/* A pair at exactly the cutoff counts without a cell and not in one, as in the force terms. */
BW_INLINE int is_in_reach(double r2, double reach, int is_periodic)
{
    return is_periodic ? r2 < reach * reach : r2 <= reach * reach;
}

/* The pair's GB term at fixed Born radii, divided by the charge of i. With j = i and r2 = 0, it has twice the
 * self energy. Every analysis takes the GB energy from here. */
BW_INLINE PairTerm solvation_term(const PairModel *model, int i, int j, double r2)
{
    if (!model->gb.has_born_radii)
        return pair_term(0, 0);
    const double charge = model->charge[j] * model->scale, product = model->born[i] * model->born[j];
    const double kappa = model->gb.kappa, ratio = model->gb.dielectric_ratio;
    return model->alpb.shift > 0 ? alpb_pair(r2, charge, product, kappa, ratio, model->alpb.shift).term
                                 : gb_pair(r2, charge, product, kappa, ratio).term;
}

/* ---- Energies */

typedef struct PairShares {
    double lj, coulomb, gb;
} PairShares;

BW_INLINE double self_share(const PairModel *model, int i)
{
    return model->charge[i] / 2 * solvation_term(model, i, i, 0).energy;
}

BW_INLINE double lj_energy(const PairModel *model, int i, int j, double inverse_r)
{
    const size_t types = (size_t)model->lj_type[i] * model->lj_type_count + model->lj_type[j];
    const double a = model->lj_a[types], b = model->lj_b[types];
    const double c = model->lj_c ? model->lj_c[types] : 0, inverse_r2 = inverse_r * inverse_r;
    if (a == 0 && b == 0 && c == 0) /* such atoms may coincide */
        return 0;
    const PairTerm term = model->is_switched ? lj_switched_term(inverse_r, a, b, model->force_switch)
                                             : lj_term(inverse_r2, a, b);
    return term.energy + lj_r4_term(inverse_r2, c).energy;
}

/* Atom i's half of each term, without the Coulomb energy in a cell. */
BW_INLINE PairShares pair_shares(const PairModel *model, int i, const NearAtom *j)
{
    const double half_charge = model->charge[i] / 2;
    PairShares shares = {0, 0, half_charge * solvation_term(model, i, j->atom, j->r2).energy};
    if (j->is_excluded)
        return shares;
    const double inverse_r = real_rsqrt(j->r2), product = half_charge * model->charge[j->atom] * model->scale;
    if (model->gb.has_coulomb && !model->is_periodic && product != 0)
        shares.coulomb = product * inverse_r;
    if (model->gb.has_lj)
        shares.lj = lj_energy(model, i, j->atom, inverse_r) / 2;
    return shares;
}

/* ---- Potentials */

typedef struct Potential {
    double value;
    DVec field;
} Potential;

/* `term` is that of a pair in which the charge at the point is 1. */
BW_INLINE void potential_add(Potential *sum, PairTerm term, DVec apart)
{
    sum->value += term.energy;
    sum->field = dvec_add_scaled(sum->field, apart, term.scale);
}

BW_INLINE PairTerm coulomb_term(double r2, double charge)
{
    const double energy = charge * real_rsqrt(r2);
    return pair_term(energy, energy / r2);
}

/* Coulomb's law or Ewald's direct term, and the solvent's reaction. `own` is the atom at the point, which may
 * be -1 in a model without Born radii. */
BW_INLINE void potential_add_near(Potential *sum, const PairModel *model, int own, const NearAtom *j)
{
    const double charge = model->charge[j->atom] * model->scale;
    PairTerm term = solvation_term(model, own, j->atom, j->r2);
    if (model->gb.has_coulomb && !j->is_excluded && charge != 0)
        term =
            pair_term_add(term, model->is_periodic ? splitting_direct_term(&model->splitting, j->r2, charge)
                                                   : coulomb_term(j->r2, charge));
    potential_add(sum, term, j->apart);
}

BW_INLINE int is_on_charge(const PairModel *model, const NearAtom *j)
{
    return j->r2 < ON_ATOM * ON_ATOM && model->charge[j->atom] != 0;
}

#endif
