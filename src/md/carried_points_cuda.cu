#include "md/carried_points_cuda.cuh"

#include <stdlib.h>

/* `place_of` has 1 + 3 w + k for atom k of water w, and else 0. Returns the water that is the point's frame,
 * or -1. */
static int water_under(const ExtraPoint &point, const int *place_of)
{
    const int parent = place_of[point.parent] - 1, first = place_of[point.frame[0]] - 1,
              second = place_of[point.frame[1]] - 1;
    const bool are_distinct = parent != first && parent != second && first != second;
    return min(parent, min(first, second)) >= 0 && are_distinct && first / 3 == parent / 3 &&
                   second / 3 == parent / 3
               ? parent / 3
               : -1;
}

/* Returns the greatest count, or 0 if a point cannot be carried. */
static int count_points(const Topology *topology, const int *place_of, int *count_of)
{
    int most = 0;
    for (int e = 0; e < topology->extra_point_count; e++) {
        const int water = water_under(topology->extra_point[e], place_of);
        if (water < 0)
            return 0;
        most = max(most, ++count_of[water]);
    }
    return most <= MOST_WATER_POINTS ? most : 0;
}

/* It uses up the counts. */
static bw_status upload_points(Integrator *integrator, const Topology *topology, const int *place_of,
                               int *count_of, Arena *arena, Error *error)
{
    const int per_block = integrator->points_per_water * BLOCK_WATERS;
    const size_t entries = (size_t)ceil_div(integrator->groups.water_count, BLOCK_WATERS) * per_block;
    ExtraPoint *table = (ExtraPoint *)allocate(entries, sizeof *table, error);
    if (!table)
        return BW_ERROR_MEMORY;
    for (size_t entry = 0; entry < entries; entry++) {
        const int oxygen = 3 * (int)(entry % BLOCK_WATERS);
        table[entry] = ExtraPoint{-1, oxygen, {oxygen + 1, oxygen + 2}, 0, 0};
    }
    const auto member_of = [&](int atom) { return (place_of[atom] - 1) % UPDATE_THREADS; };
    for (int e = 0; e < topology->extra_point_count; e++) {
        ExtraPoint point = topology->extra_point[e];
        const int water = water_under(point, place_of);
        point.parent = member_of(point.parent);
        for (int &atom : point.frame)
            atom = member_of(atom);
        table[water / BLOCK_WATERS * per_block + --count_of[water] * BLOCK_WATERS + water % BLOCK_WATERS] =
            point;
    }
    const bw_status status = arena_upload(arena, &integrator->carried_point, table, entries, error);
    free(table);
    return status;
}

bw_status carry_extra_points(Integrator *integrator, const Topology *topology, const ConstraintGroups &groups,
                             Arena *arena, Error *error)
{
    if (topology->extra_point_count == 0)
        return BW_OK;
    int *place_of =
        (int *)allocate((size_t)topology->atom_count + groups.water_count, sizeof *place_of, error);
    if (!place_of)
        return BW_ERROR_MEMORY;
    int *const count_of = place_of + topology->atom_count;
    for (int place = 0; place < 3 * groups.water_count; place++)
        place_of[groups.water[place / 3].atom[place % 3]] = 1 + place;
    integrator->points_per_water = count_points(topology, place_of, count_of);
    const bw_status status = integrator->points_per_water
                                 ? upload_points(integrator, topology, place_of, count_of, arena, error)
                                 : BW_OK;
    free(place_of);
    return status;
}
