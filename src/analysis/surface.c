#include "analysis/surface.h"

#include <stdlib.h>

#include "analysis/caps.h"
#include "analysis/near.h"
#include "analysis/surface_math.h"

#define PROBE_RADIUS 1.4

typedef struct Surface {
    const Scene *scene;
    const Ledger *ledger;
    NearSearch search;
    LcpoAtom *atom;
    SpherePoints points;
} Surface;

bw_status surface_check_exact(const Topology *topology, Error *error)
{
    if (!topology->atomic_number || !topology->gb_radius)
        return FAIL(error, BW_ERROR_INPUT,
                    "the system has no %s, from which the accessible areas (gbsa=2) take their radii",
                    topology->gb_radius ? "atomic numbers" : "GB radii");
    return BW_OK;
}

/* As measured from sander's areas, which has no iodine: that is Bondi's (1964). */
static double radius_of(const Topology *topology, int atom)
{
    static const double RADIUS[] = {
        [1] = 1.2,  [6] = 1.7,  [7] = 1.55, [8] = 1.5,   [9] = 1.5,  [11] = 1.87, [12] = 1.18,
        [15] = 1.8, [16] = 1.8, [17] = 1.7, [20] = 1.32, [30] = 1.1, [35] = 1.85, [53] = 1.98};
    const size_t element = (size_t)topology->atomic_number[atom];
    const double radius = element < sizeof RADIUS / sizeof *RADIUS ? RADIUS[element] : 0;
    return PROBE_RADIUS + (radius > 0 ? radius : topology->gb_radius[atom]);
}

bw_status surface_assign(const Scene *scene, LcpoAtom *atom, double *reach, Error *error)
{
    const int is_exact = scene->settings->gb.surface == SURFACE_EXACT;
    if (!is_exact)
        TRY(lcpo_assign(scene->topology, scene->settings, atom, error));
    *reach = 2 * PROBE_RADIUS;
    for (int i = 0; i < scene->topology->atom_count; i++) {
        if (is_exact)
            atom[i].radius = radius_of(scene->topology, i);
        *reach = fmax(*reach, 2 * atom[i].radius);
    }
    return BW_OK;
}

/* Keeps the neighbours whose spheres meet that of atom i. */
static NearAtoms overlapping(const Surface *surface, int i)
{
    NearAtoms near = near_atom(&surface->search, i);
    int kept = 0;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++)
        if (spheres_meet(surface->atom, i, j))
            near.item[kept++] = *j;
    near.count = kept;
    return near;
}

static void book_lcpo(const Surface *surface, int i, NearAtoms near)
{
    const Ledger *ledger = surface->ledger;
    ledger_entry(ledger, i, i)[ENERGY_SURFACE] += near.count > 0 ? surface->atom[i].alone : 0;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++)
        ledger_entry(ledger, i, j->atom)[ENERGY_SURFACE] +=
            lcpo_share(surface->atom, i, j, near.item, near.count);
}

static void book_exact(const Surface *surface, int i, NearAtoms near)
{
    const Ledger *ledger = surface->ledger;
    const double radius = surface->atom[i].radius;
    const double weight = surface->scene->settings->gb.surface_tension * radius * radius;
    Cap cap[MAX_CAPS];
    int count = 0, has_one_entry = 1;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++) {
        cap[count] = cap_of(surface->atom, i, j);
        count += cap[count].cosine < 1;
        has_one_entry &= ledger_entry(ledger, i, j->atom) == ledger_entry(ledger, i, i);
    }
    const double exposed = caps_exposed_area(cap, count);
    ledger_entry(ledger, i, i)[ENERGY_SURFACE] += weight * (has_one_entry ? exposed : 4 * PI);
    if (has_one_entry)
        return;
    double share[MAX_CAPS];
    caps_shares(&surface->points, cap, count, share);
    for (int k = 0; k < count; k++)
        ledger_entry(ledger, i, cap[k].owner)[ENERGY_SURFACE] -= weight * (4 * PI - exposed) * share[k];
}

static bw_status book_all(Surface *surface, Error *error)
{
    const Scene *scene = surface->scene;
    const Ledger *ledger = surface->ledger;
    const int atoms = scene->topology->atom_count, is_exact = scene->settings->gb.surface == SURFACE_EXACT;
    double reach = 0;
    TRY(surface_assign(scene, surface->atom, &reach, error));
    TRY(near_init(&surface->search, scene, reach, error));
    sphere_points_init(&surface->points);
    int crowded = atoms;
#pragma omp parallel for schedule(dynamic) num_threads(scene->threads) reduction(min : crowded)
    for (int row = 0; row < ledger->row_count; row++)
        for (int m = ledger->row_start[row]; m < ledger->row_start[row + 1]; m++) {
            const int i = ledger->member[m];
            if (!(surface->atom[i].radius > 0))
                continue;
            const NearAtoms near = overlapping(surface, i);
            if (near.count > MAX_CAPS)
                crowded = i < crowded ? i : crowded;
            else
                (is_exact ? book_exact : book_lcpo)(surface, i, near);
        }
    if (crowded < atoms)
        return FAIL(error, BW_ERROR_UNSTABLE,
                    "the surface of %s meets those of more than %d atoms. The structure has collapsed.",
                    topology_describe_atom(scene->topology, crowded).text, MAX_CAPS);
    return BW_OK;
}

bw_status surface_book(const Scene *scene, const Ledger *ledger, Error *error)
{
    if (!gb_model(scene->settings).has_surface)
        return BW_OK;
    Surface surface = {.scene = scene, .ledger = ledger};
    surface.atom = allocate((size_t)scene->topology->atom_count, sizeof *surface.atom, error);
    const bw_status status = surface.atom ? book_all(&surface, error) : BW_ERROR_MEMORY;
    near_free(&surface.search);
    free(surface.atom);
    return status;
}
