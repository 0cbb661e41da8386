#include "gb/engulfed.h"

#include <stdlib.h>

#include "core/buckets.h"
#include "gb/model.h"

/* Space is cut into cubes, which are hashed into as many buckets as there are atoms. */
typedef struct Search {
    const DVec *position;
    GbAtom *atom;
    int count;
    double edge; /* of a cube: no atom engulfs one that is further away */
    int *start, *member;
} Search;

/* Counts round at 2^21, so that any finite coordinate has a cube, and neighbours stay neighbours. */
static unsigned cube_along(const Search *search, double coordinate, int offset)
{
    const unsigned period = 1U << 21;
    return (unsigned)((int)fmod(floor(coordinate / search->edge), period) + offset) % period;
}

static int bucket_near(const Search *search, DVec r, int neighbour)
{
    const unsigned hash = cube_along(search, r.x, neighbour % 3 - 1) * 73856093U +
                          cube_along(search, r.y, neighbour / 3 % 3 - 1) * 19349663U +
                          cube_along(search, r.z, neighbour / 9 - 1) * 83492791U;
    return (int)(hash % (unsigned)search->count);
}

enum {
    OWN_CUBE = 13,
    NEIGHBOURING_CUBES = 27
};

static int first_engulfer(const Search *search, int i)
{
    int first = -1;
    for (int neighbour = 0; neighbour < NEIGHBOURING_CUBES; neighbour++) {
        const int bucket = bucket_near(search, search->position[i], neighbour);
        for (int m = search->start[bucket]; m < search->start[bucket + 1]; m++) {
            const int j = search->member[m];
            const DVec between = dvec_sub(search->position[i], search->position[j]);
            const double room = search->atom[j].screen - search->atom[i].core;
            if (j != i && room > 0 && dvec_dot(between, between) < room * room && (first < 0 || j < first))
                first = j;
        }
    }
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
    search->edge = fmax(largest_screen - least_core, 1);
    for (int i = 0; i < search->count; i++)
        engulfer[i] = bucket_near(search, search->position[i], OWN_CUBE);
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
