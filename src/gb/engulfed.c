#include "gb/engulfed.h"

#include <stdlib.h>

#include "core/buckets.h"
#include "gb/model.h"

/* Space is cut into cubes, which are hashed into as many buckets as there are atoms. */
typedef struct Search {
    const DVec *position;
    GbAtom *atom;
    int count;
    double largest_screen, inverse_edge;
    int *start, *member;
} Search;

/* Any finite coordinate has a cube, and a greater one never has a lower. */
static long long cube_along(const Search *search, double coordinate)
{
    const double limit = 1e15, place = coordinate * search->inverse_edge;
    return (long long)(limit + (place < -limit ? -limit : place > limit ? limit : place));
}

static int bucket_of(const Search *search, long long x, long long y, long long z)
{
    const unsigned hash = (unsigned)x * 73856093U + (unsigned)y * 19349663U + (unsigned)z * 83492791U;
    return (int)(hash % (unsigned)search->count);
}

static int first_in_bucket(const Search *search, int i, int bucket, int first)
{
    for (int m = search->start[bucket]; m < search->start[bucket + 1]; m++) {
        const int j = search->member[m];
        const DVec between = dvec_sub(search->position[i], search->position[j]);
        const double room = search->atom[j].screen - search->atom[i].core;
        if (j != i && room > 0 && dvec_dot(between, between) < room * room && (first < 0 || j < first))
            first = j;
    }
    return first;
}

static int first_engulfer(const Search *search, int i)
{
    const double reach = search->largest_screen - search->atom[i].core;
    const DVec r = search->position[i];
    int first = -1;
    for (long long x = cube_along(search, r.x - reach); reach > 0 && x <= cube_along(search, r.x + reach);
         x++)
        for (long long y = cube_along(search, r.y - reach); y <= cube_along(search, r.y + reach); y++)
            for (long long z = cube_along(search, r.z - reach); z <= cube_along(search, r.z + reach); z++)
                first = first_in_bucket(search, i, bucket_of(search, x, y, z), first);
    return first;
}

static void search_all(Search *search, const Topology *topology, const Settings *settings, int *engulfer)
{
    double largest_screen = 0, least_core = INFINITY;
    for (int i = 0; i < search->count; i++) {
        search->atom[i] = gb_atom(topology, settings, i);
        largest_screen = fmax(largest_screen, search->atom[i].screen);
        least_core = fmin(least_core, search->atom[i].core);
    }
    search->largest_screen = largest_screen;
    search->inverse_edge = 0.5 / fmax(largest_screen - least_core, 1); /* so an atom looks into few cubes */
    for (int i = 0; i < search->count; i++) {
        const DVec r = search->position[i];
        engulfer[i] =
            bucket_of(search, cube_along(search, r.x), cube_along(search, r.y), cube_along(search, r.z));
    }
    sort_into_buckets(engulfer, search->count, search->count, search->start, search->member);
    for (int i = 0; i < search->count; i++)
        engulfer[i] = first_engulfer(search, i);
}

bw_status gb_find_engulfed(const Topology *topology, const Settings *settings, const DVec *position,
                           int *engulfer, Error *error)
{
    const size_t count = (size_t)topology->atom_count;
    for (size_t i = 0; i < count; i++)
        engulfer[i] = -1;
    if (!gb_model(settings).has_born_radii)
        return BW_OK;
    Search search = {.position = position,
                     .atom = allocate(count, sizeof(GbAtom), error),
                     .count = topology->atom_count,
                     .start = allocate(count + 1, sizeof(int), error),
                     .member = allocate(count, sizeof(int), error)};
    const int has_memory = search.atom && search.start && search.member;
    if (has_memory)
        search_all(&search, topology, settings, engulfer);
    free(search.atom);
    free(search.start);
    free(search.member);
    return has_memory ? BW_OK : BW_ERROR_MEMORY;
}
