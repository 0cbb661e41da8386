#include "analysis/scene.h"

#include <omp.h>
#include <stdlib.h>

#include "core/fault.h"
#include "force/images.h"

int scene_thread(void)
{
    return omp_get_thread_num();
}

static bw_status report(const Scene *scene, FaultKind kind, int atom, Error *error)
{
    return fault_report((Fault){kind, atom, 0}, scene->topology, scene->position, scene->cell, error);
}

bw_status scene_check(const Scene *scene, Error *error)
{
    if (scene->cell && !(cell_least_width(scene->cell) > 2 * scene->settings->cutoff))
        return report(scene, FAULT_CELL, -1, error);
    for (int atom = 0; atom < scene->topology->atom_count; atom++)
        if (!scene_can_place(scene->position[atom]))
            return report(scene, FAULT_MOTION, atom, error);
    return BW_OK;
}

bw_status scene_blame(const Scene *scene, int atom, Error *error)
{
    return report(scene, FAULT_FORCE, atom, error);
}

const Cell *scene_cell_of_terms(const Scene *scene)
{
    const Topology *topology = scene->topology;
    const Cell *cell = scene->cell;
    return cell && (topology->has_remote_terms || find_endless_molecule(topology, cell, scene->position))
               ? cell
               : NULL;
}

/* Without a cell, one is made so wide that no point in the box meets an image. Returns 0 if a search would
 * find most atoms anyway. */
static int enclose(NearSearch *search, Cell *cell)
{
    const Scene *scene = search->scene;
    DVec low = scene->position[0], high = low;
    for (const DVec *r = scene->position; r < scene->position + scene->topology->atom_count; r++) {
        low = dvec(fmin(low.x, r->x), fmin(low.y, r->y), fmin(low.z, r->z));
        high = dvec(fmax(high.x, r->x), fmax(high.y, r->y), fmax(high.z, r->z));
    }
    const DVec margin = dvec(search->reach + 1, search->reach + 1, search->reach + 1);
    search->low = dvec_sub(low, margin);
    search->high = dvec_add(high, margin);
    const DVec extent = dvec_sub(high, low), size = dvec_sub(search->high, search->low);
    return fmax(extent.x, fmax(extent.y, extent.z)) > 2 * search->reach &&
           cell_init(cell, (double[]){size.x, size.y, size.z}, (double[]){90, 90, 90});
}

bw_status near_init(NearSearch *search, const Scene *scene, double reach, Error *error)
{
    const int atoms = scene->topology->atom_count;
    *search = (NearSearch){.scene = scene, .reach = reach};
    search->found = allocate((size_t)scene->threads * atoms, sizeof *search->found, error);
    search->excluded = allocate((size_t)scene->threads * atoms, sizeof *search->excluded, error);
    if (!search->found || !search->excluded)
        return BW_ERROR_MEMORY;
    Cell box = {0};
    if (!scene->cell && !enclose(search, &box))
        return BW_OK;
    Columns *columns = &search->columns;
    TRY(columns_init(columns, atoms, reach, error));
    columns_begin(columns, scene->cell ? scene->cell : &box);
    for (int atom = 0; atom < atoms; atom++)
        columns_place(columns, atom, scene->position[atom]);
    columns_sort(columns, NULL, atoms, (Range){0, 0});
    return BW_OK;
}

void near_free(NearSearch *search)
{
    columns_free(&search->columns);
    free(search->found);
    free(search->excluded);
}

typedef struct Query {
    const NearSearch *search;
    DVec point;
    int own; /* the atom at the point, or -1 */
    const unsigned char *excluded;
    NearAtoms near;
} Query;

/* A pair at exactly the cutoff counts without a cell and not in one, as in the force terms. */
static inline void consider(Query *query, int atom, DVec apart)
{
    const double r2 = dvec_dot(apart, apart), reach2 = query->search->reach * query->search->reach;
    if (atom != query->own && (query->search->scene->cell ? r2 < reach2 : r2 <= reach2))
        query->near.item[query->near.count++] = (NearAtom){apart, r2, atom, query->excluded[atom]};
}

static void consider_batch(Neighbours *batch, void *context)
{
    Query *query = context;
    const Scene *scene = query->search->scene;
    for (int k = 0; k < batch->count; k++) {
        const int atom = query->search->columns.atom[batch->sorted_index[k]];
        consider(query, atom,
                 scene->cell ? dvec(-batch->x[k], -batch->y[k], -batch->z[k])
                             : dvec_sub(query->point, scene->position[atom]));
    }
}

static int is_in_box(const NearSearch *search, DVec r)
{
    const DVec low = search->low, high = search->high;
    return r.x > low.x && r.y > low.y && r.z > low.z && r.x < high.x && r.y < high.y && r.z < high.z;
}

static size_t own_row(const NearSearch *search)
{
    return (size_t)scene_thread() * search->scene->topology->atom_count;
}

static NearAtoms find(const NearSearch *search, DVec point, int own)
{
    const Scene *scene = search->scene;
    Query query = {
        search, point, own, search->excluded + own_row(search), {search->found + own_row(search), 0}};
    if (search->columns.atom_count == 0) {
        for (int atom = 0; atom < scene->topology->atom_count; atom++)
            consider(&query, atom, dvec_sub(point, scene->position[atom]));
    } else if (scene->cell || is_in_box(search, point)) {
        Neighbours batch;
        columns_visit_point(&search->columns, point, &batch, consider_batch, &query);
    }
    return query.near;
}

NearAtoms near_point(const NearSearch *search, DVec point)
{
    return find(search, point, -1);
}

static void mark_excluded(const NearSearch *search, int atom, unsigned char mark)
{
    const Topology *topology = search->scene->topology;
    for (int e = topology->exclusion_start[atom]; e < topology->exclusion_start[atom + 1]; e++)
        search->excluded[own_row(search) + topology->exclusion[e]] = mark;
}

NearAtoms near_atom(const NearSearch *search, int atom)
{
    mark_excluded(search, atom, 1);
    const NearAtoms near = find(search, search->scene->position[atom], atom);
    mark_excluded(search, atom, 0);
    return near;
}
