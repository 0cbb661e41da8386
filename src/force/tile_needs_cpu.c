#include "force/tile_needs_cpu.h"

#include <string.h>

/* On a squared distance, so that rounding never loses a tile. */
#define REACH_MARGIN (1 + 1e-9)

static int is_within(double gap2, double distance)
{
    return !(gap2 > distance * distance * REACH_MARGIN);
}

/* Of a unit that lies this far from another tile, which is at `place` on its ring. All forces are early here,
 * but those of the last pass. */
static unsigned needs_at(const GbCpu *gb, int tile, int place, double gap2)
{
    const GbModel *model = &gb->model;
    const int has_pairs = gb_has_pairs(gb) && place < half_ring_end(gb, tile);
    unsigned need = 0;
    if (model->has_surface && is_within(gap2, 2 * LCPO_MAX_RADIUS))
        need |= TAKES_POSITION | GIVES_EARLY_FORCE;
    if (has_pairs && is_within(gap2, gb->settings->cutoff))
        need |=
            TAKES_POSITION | (model->has_born_radii ? TAKES_BORN_RADIUS | GIVES_BORN_FORCE | GIVES_EARLY_FORCE
                                                    : GIVES_LATE_FORCE);
    if (model->has_born_radii && is_within(gap2, gb->radius_reach))
        need |= TAKES_POSITION | (has_pairs ? TAKES_CHAIN_FACTOR | GIVES_LATE_FORCE : 0);
    return need;
}

/* The box around all own tiles bounds what they can need, which ends most searches at once. */
static unsigned needs_of_pairs(const GbCpu *gb, Range own, const Box *hull, int place)
{
    const Box *box = &gb->box[tile_at(gb, place)];
    const unsigned most = needs_at(gb, own.end - 1, place, box_gap_squared(hull, box));
    unsigned need = 0;
    for (int tile = own.end - 1; tile >= own.first && need != most; tile--)
        need |= needs_at(gb, tile, place, box_gap_squared(&gb->box[tile], box));
    return need;
}

static void add_bonded_partners(const ForceCpu *forces, Range own, unsigned char *need)
{
    const Range atoms = tile_atoms(forces->gb, own);
    const int *partner = NULL;
    const size_t count = bonded_cpu_partners(forces->bonded, atoms.first, atoms.end, &partner);
    for (size_t k = 0; k < count; k++)
        need[partner[k] / CPU_TILE] |= TAKES_POSITION | GIVES_EARLY_FORCE;
}

/* The first half of the tiles that the last pass meets become early. */
static void divide_forces(const GbCpu *gb, Range others, unsigned char *need)
{
    int late = 0;
    for (int place = others.first; place < others.end; place++)
        late += (need[tile_at(gb, place)] & GIVES_LATE_FORCE) != 0;
    for (int place = others.first, to_move = late / 2; place < others.end; place++) {
        unsigned char *bits = &need[tile_at(gb, place)];
        if (!(*bits & GIVES_LATE_FORCE))
            continue;
        *bits &= ~(GIVES_EARLY_FORCE | GIVES_LATE_FORCE);
        *bits |= to_move-- > 0 ? GIVES_EARLY_FORCE : GIVES_LATE_FORCE;
    }
}

void tile_needs_find(const ForceCpu *forces, int rank, Range own, unsigned char *need)
{
    const GbCpu *gb = forces->gb;
    const Range others = {own.end, own.first + gb->tile_count};
    Box hull = EMPTY_BOX;
    for (int tile = own.first; tile < own.end; tile++)
        box_include(&hull, gb->box[tile]);
    /* Rank 0 checks all Born radii, and keeps them for its host. */
    memset(need, rank == 0 ? TAKES_BORN_RADIUS : 0, (size_t)gb->tile_count);
    for (int place = others.first; own.first < own.end && place < others.end; place++)
        need[tile_at(gb, place)] |= needs_of_pairs(gb, own, &hull, place);
    add_bonded_partners(forces, own, need);
    divide_forces(gb, others, need);
    memset(need + own.first, GIVES_LATE_FORCE, (size_t)(own.end - own.first));
}

int tile_needs_pause(const GbCpu *gb, Range own, const unsigned char *need)
{
    int place = own.end;
    while (place < own.first + gb->tile_count && !(need[tile_at(gb, place)] & GIVES_LATE_FORCE))
        place++;
    return place;
}
