/* The stages of an evaluation on the CPU. Atoms are cut into tiles in the topology's order, and one tile is
 * one unit of work in every stage. A unit sums in a fixed order and hands over its totals in fixed point, so
 * the bits do not depend on how units are shared among threads or ranks. */
#ifndef BW_GB_STAGES_CPU_H
#define BW_GB_STAGES_CPU_H

#include "core/tally.h"
#include "gb/gb_cpu.h"
#include "gb/lcpo.h"
#include "gb/model.h"

enum {
    CPU_TILE = 16
};

typedef struct Box {
    DVec low, high;
} Box;

/* What one thread has added up. */
typedef struct GbTally {
    Tally tally;
    Fixed *stress; /* 2 B dE/dB per atom, on the scale of forces */
} GbTally;

struct GbCpu {
    const Topology *topology;
    const Settings *settings;
    GbModel model;
    int tile_count;
    GbAtom *atom;
    double radius_reach; /* no atom descreens another from further away */
    LcpoAtom *lcpo;

    Team *team; /* or NULL */
    const DVec *position;
    Box *box;             /* per tile */
    double *born;         /* per atom */
    double *born_slope;   /* dB / d(descreening sum) */
    double *chain_factor; /* dE / d(descreening sum) */

    int thread_count;
    GbTally *thread;
};

static inline int tile_end(const GbCpu *gb, int tile)
{
    const int end = (tile + 1) * CPU_TILE;
    return end < gb->topology->atom_count ? end : gb->topology->atom_count;
}

static inline int tiles_within(const GbCpu *gb, int a, int b, double distance)
{
    const DVec up = dvec_sub(gb->box[a].low, gb->box[b].high),
               down = dvec_sub(gb->box[b].low, gb->box[a].high);
    const DVec gap =
        dvec(fmax(0, fmax(up.x, down.x)), fmax(0, fmax(up.y, down.y)), fmax(0, fmax(up.z, down.z)));
    return !(dvec_dot(gap, gap) > distance * distance);
}

/* Whether the pairs between two tiles are the first one's work. Each tile gets half of the others. */
static inline int tile_owns(int tile, int other)
{
    return (tile + other) % 2 == (other > tile);
}

/* Writes born and born_slope of the tile's atoms. */
void gb_radii_stage(GbCpu *gb, int tile);
/* Coulomb, Lennard-Jones and GB at fixed Born radii, and the stress on those radii. */
void gb_energy_stage(const GbCpu *gb, int tile, GbTally *sums);
/* Forces through the Born radii, from chain_factor. */
void gb_chain_stage(const GbCpu *gb, int tile, GbTally *sums);
void gb_surface_stage(const GbCpu *gb, int tile, GbTally *sums);

#endif
