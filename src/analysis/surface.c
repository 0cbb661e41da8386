#include "analysis/surface.h"

#include <stdlib.h>

#include "analysis/caps.h"
#include "gb/gb_math.h"
#include "gb/lcpo.h"
#include "gb/model.h"

#define PROBE_RADIUS 1.4

typedef struct Surface {
    const Scene *scene;
    const Ledger *ledger;
    NearSearch search;
    LcpoAtom *atom; /* of the exact areas, only the radius */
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

/* Keeps the neighbours whose spheres meet that of atom i. */
static NearAtoms overlapping(const Surface *surface, int i)
{
    NearAtoms near = near_atom(&surface->search, i);
    int kept = 0;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++) {
        const double radius = surface->atom[j->atom].radius, contact = surface->atom[i].radius + radius;
        if (radius > 0 && j->r2 < contact * contact)
            near.item[kept++] = *j;
    }
    near.count = kept;
    return near;
}

/* gb/lcpo.h has the formula. */
static void book_lcpo(const Surface *surface, int i, NearAtoms near)
{
    const Ledger *ledger = surface->ledger;
    const LcpoAtom *own = &surface->atom[i];
    ledger_entry(ledger, i, i)[ENERGY_SURFACE] += near.count > 0 ? own->alone : 0;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++) {
        const double radius = surface->atom[j->atom].radius;
        double shared = 0;
        for (const NearAtom *k = near.item; k < near.item + near.count; k++) {
            const DVec between = dvec_sub(j->apart, k->apart);
            const double r2 = dvec_dot(between, between), other = surface->atom[k->atom].radius;
            if (k != j && r2 < (radius + other) * (radius + other))
                shared += lcpo_overlap(r2, radius, other).value;
        }
        const double overlap = lcpo_overlap(j->r2, own->radius, radius).value;
        ledger_entry(ledger, i, j->atom)[ENERGY_SURFACE] +=
            own->pair * overlap + (own->triple + own->product * overlap) * shared;
    }
}

/* Of two equal spheres in one place, the first keeps the area. */
static Cap cap_of(const Surface *surface, int i, const NearAtom *j)
{
    const double own = surface->atom[i].radius, other = surface->atom[j->atom].radius, r = sqrt(j->r2);
    if (r == 0)
        return (Cap){{0, 0, 1}, other > own || (other == own && j->atom < i) ? -1 : 1, 0, j->atom};
    const double cosine = fmax(-1, fmin(((own - other) * (own + other) + j->r2) / (2 * own * r), 1));
    return (Cap){dvec_scale(j->apart, -1 / r), cosine, sqrt(1 - cosine * cosine), j->atom};
}

static void book_exact(const Surface *surface, int i, NearAtoms near)
{
    const Ledger *ledger = surface->ledger;
    const double radius = surface->atom[i].radius;
    const double weight = surface->scene->settings->gb.surface_tension * radius * radius;
    Cap cap[MAX_CAPS];
    int count = 0, has_one_entry = 1;
    for (const NearAtom *j = near.item; j < near.item + near.count; j++) {
        cap[count] = cap_of(surface, i, j);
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
    if (!is_exact)
        TRY(lcpo_assign(scene->topology, scene->settings, surface->atom, error));
    double largest = PROBE_RADIUS;
    for (int i = 0; i < atoms; i++) {
        if (is_exact)
            surface->atom[i].radius = radius_of(scene->topology, i);
        largest = fmax(largest, surface->atom[i].radius);
    }
    TRY(near_init(&surface->search, scene, 2 * largest, error));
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
