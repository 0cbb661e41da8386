#include "analysis/near.h"

#include <omp.h>
#include <stdlib.h>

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
    return scene_sort(scene, scene->cell ? scene->cell : &box, reach, &search->columns, error);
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

static inline void consider(Query *query, int atom, DVec apart)
{
    const double r2 = dvec_dot(apart, apart);
    if (atom != query->own && is_in_reach(r2, query->search->reach, query->search->scene->cell != NULL))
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
    return (size_t)omp_get_thread_num() * search->scene->topology->atom_count;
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
