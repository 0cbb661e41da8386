/* The LCPO surface term on the CPU; gb/lcpo.h has the formula. */
#include "gb/gb_cpu.h"
#include "gb/gb_math.h"

typedef struct Neighbour {
    int atom;
    Vec place; /* from the central atom */
    double radius;
    Sloped overlap; /* of the central atom with this one */
    double weight;  /* dE / dT of this neighbour */
} Neighbour;

/* Returns their number, or -1 if there are too many. */
static int find_neighbours(const GbCpu *gb, int i, Neighbour *neighbour)
{
    const LcpoAtom *own = &gb->lcpo[i];
    int count = 0;
    for (int tile = 0; tile < gb->tile_count; tile++) {
        if (!tiles_within(gb, i / CPU_TILE, tile, own->radius + LCPO_MAX_RADIUS))
            continue;
        for (int j = tile * CPU_TILE; j < tile_end(gb, tile); j++) {
            const Vec place = vec_between(gb->position[j], gb->position[i]);
            const double radius = gb->lcpo[j].radius, r2 = vec_dot(place, place);
            if (j == i || radius == 0 || !(r2 < (own->radius + radius) * (own->radius + radius)))
                continue;
            if (count == LCPO_MAX_NEIGHBOURS)
                return -1;
            const Sloped overlap = lcpo_overlap(r2, own->radius, radius);
            neighbour[count++] =
                (Neighbour){j, place, radius, overlap, own->triple + own->product * overlap.value};
        }
    }
    return count;
}

/* Returns the energy of atom i's surface, and adds the forces that it causes. */
static double add_surface_of(const LcpoAtom *own, int i, const Neighbour *neighbour, int count,
                             ForceAccumulator *accumulator)
{
    double energy = own->alone;
    Vec own_force = vec(0, 0, 0);
    for (const Neighbour *j = neighbour; j < neighbour + count; j++) {
        double shared = 0;
        Vec force = vec(0, 0, 0);
        for (const Neighbour *k = neighbour; k < neighbour + count; k++) {
            const Vec between = vec_sub(j->place, k->place);
            const double r2 = vec_dot(between, between);
            if (k == j || !(r2 < (j->radius + k->radius) * (j->radius + k->radius)))
                continue;
            const Sloped jk = lcpo_overlap(r2, j->radius, k->radius),
                         kj = lcpo_overlap(r2, k->radius, j->radius);
            shared += jk.value;
            force = vec_add_scaled(force, between, -(j->weight * jk.slope + k->weight * kj.slope));
        }
        energy += own->pair * j->overlap.value + j->weight * shared;
        const Vec pull = vec_scale(j->place, (own->pair + own->product * shared) * j->overlap.slope);
        own_force = vec_add(own_force, pull);
        accumulate_force(accumulator, j->atom, vec_sub(force, pull));
    }
    accumulate_force(accumulator, i, own_force);
    return energy;
}

void gb_surface_pass(GbCpu *gb, int tile, ForceAccumulator *accumulator)
{

    Neighbour neighbour[LCPO_MAX_NEIGHBOURS];
    for (int i = tile * CPU_TILE; i < tile_end(gb, tile); i++) {
        const int count = gb->lcpo[i].radius > 0 ? find_neighbours(gb, i, neighbour) : 0;
        if (count > 0)
            sum_add(&accumulator->energy[ENERGY_SURFACE],
                    add_surface_of(&gb->lcpo[i], i, neighbour, count, accumulator));
        else if (count < 0 && i < accumulator->clipped_atom)
            accumulator->clipped_atom = i;
    }
}
