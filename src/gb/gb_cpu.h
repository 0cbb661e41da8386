/* Non-bonded forces without a periodic cell on the CPU: Coulomb, Lennard-Jones, GB and the surface term.
 * 1-4 pairs are not among them. For SOLVENT_GB and SOLVENT_VACUUM.
 *
 * Atoms are cut into tiles in the topology's order, and one tile is one unit of work in every pass. A unit
 * sums in a fixed order and hands over its totals in fixed point, so the bits do not depend on how units are
 * shared among threads or ranks.
 *
 * The tiles form a ring, and a unit meets the others in that order, from itself onwards. Place p on the ring
 * is tile p % tile_count. */
#ifndef BW_GB_GB_CPU_H
#define BW_GB_GB_CPU_H

#include "core/accumulator_cpu.h"
#include "core/fault.h"
#include "gb/alpb_math.h"
#include "gb/lcpo.h"
#include "gb/model.h"

enum {
    CPU_TILE = 16
};

typedef struct Box {
    DVec low, high;
} Box;

#define EMPTY_BOX ((Box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

/* The running sums of a unit. */
typedef struct TileSums {
    Vec force[CPU_TILE];
    double born_force[CPU_TILE];
    double coulomb, lj, solvation;
} TileSums;

typedef struct GbCpu {
    const Topology *topology;
    const Settings *settings;
    GbModel model;
    Alpb alpb; /* {1, 0} without that term */
    int tile_count;
    GbAtom *atom;
    double radius_reach; /* no atom descreens another from further away */
    LcpoAtom *lcpo;

    const DVec *position;
    double pair_cutoff; /* in this evaluation */
    double slow_weight; /* of the forces of pairs beyond SLOW_DISTANCE, and of those through the Born radii */
    Box *box;           /* per tile */
    double *born;       /* per atom; 0 if the model has no Born radii */
    double *born_slope; /* dB / d(descreening sum); it follows `born` in memory */
    double *chain_factor; /* dE / d(descreening sum) */
} GbCpu;

/* The topology and settings have been through force/prepare.h, and outlive the result. Refuses what
 * gb_check_radii refuses. */
bw_status gb_cpu_create(const Topology *topology, const Settings *settings, GbCpu **gb, Error *error);
/* Takes NULL too. */
void gb_cpu_destroy(GbCpu *gb);

/* After a change of charges, radii or screening factors in the topology. A refusal changes nothing. */
bw_status gb_cpu_reload(GbCpu *gb, Error *error);

/* Starts an evaluation. */
void gb_cpu_begin(GbCpu *gb, const DVec *position);

/* One unit. */
typedef void GbPass(GbCpu *gb, int tile, ForceAccumulator *accumulator);
/* Writes born and born_slope of the tile's atoms. */
GbPass gb_radii_pass;
/* Coulomb, Lennard-Jones and GB at fixed Born radii, and the Born force on those radii. */
GbPass gb_energy_pass;
/* Forces through the Born radii, from chain_factor. */
GbPass gb_chain_pass;

GbPass gb_surface_pass;

/* Between the energy pass and the chain pass, from the whole Born force on every atom. */
void gb_cpu_set_chain_factors(GbCpu *gb, const Fixed *born_force);
/* FAULT_NONE, or FAULT_BORN_RADIUS with step 0. */
Fault gb_cpu_check_born_radii(const GbCpu *gb);

static inline int gb_has_pairs(const GbCpu *gb)
{
    return gb->model.has_born_radii || gb->model.has_coulomb || gb->model.has_lj;
}

/* qq is divided by the solute's dielectric, and includes alpb.charge_factor. */
static inline GbPair gb_cpu_pair(const GbCpu *gb, double r2, double qq, double born_product)
{
    const GbModel *model = &gb->model;
    return gb->alpb.shift > 0
               ? alpb_pair(r2, qq, born_product, model->kappa, model->dielectric_ratio, gb->alpb.shift)
               : gb_pair(r2, qq, born_product, model->kappa, model->dielectric_ratio);
}

static inline int tile_end(const GbCpu *gb, int tile)
{
    const int end = (tile + 1) * CPU_TILE;
    return end < gb->topology->atom_count ? end : gb->topology->atom_count;
}

static inline void box_include(Box *box, Box part)
{
    box->low = dvec(fmin(box->low.x, part.low.x), fmin(box->low.y, part.low.y), fmin(box->low.z, part.low.z));
    box->high =
        dvec(fmax(box->high.x, part.high.x), fmax(box->high.y, part.high.y), fmax(box->high.z, part.high.z));
}

static inline double gap_along(double up, double down)
{
    const double gap = up > down ? up : down;
    return gap > 0 ? gap : 0;
}

static inline double box_gap_squared(const Box *a, const Box *b)
{
    const DVec up = dvec_sub(a->low, b->high), down = dvec_sub(b->low, a->high);
    const DVec gap = dvec(gap_along(up.x, down.x), gap_along(up.y, down.y), gap_along(up.z, down.z));
    return dvec_dot(gap, gap);
}

static inline int tiles_within(const GbCpu *gb, int a, int b, double distance)
{
    return !(box_gap_squared(&gb->box[a], &gb->box[b]) > distance * distance);
}

static inline int tile_at(const GbCpu *gb, int place)
{
    return place < gb->tile_count ? place : place - gb->tile_count;
}

/* The pairs between a tile and the places from itself to before this one are its work: half of the ring. */
static inline int half_ring_end(const GbCpu *gb, int tile)
{
    return tile + gb->tile_count / 2 + (gb->tile_count % 2 || tile < gb->tile_count / 2);
}

#endif
