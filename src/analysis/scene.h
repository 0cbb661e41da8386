/* What an analysis looks at.
 *
 * Analyses are in double precision on either back end. On the host an atom adds up its own terms with all its
 * neighbours, in an order that the positions fix, so the bits do not depend on the number of threads. With a
 * GPU, the kernels of analysis/kernels.h take the sums that cost time. */
#ifndef BW_ANALYSIS_SCENE_H
#define BW_ANALYSIS_SCENE_H

#include "analysis/pair_math.h"
#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"

typedef struct Scene {
    const Topology *topology; /* prepared, as are the settings */
    const Settings *settings;
    const DVec *position;  /* with molecules joined and extra points placed */
    const Cell *cell;      /* NULL unless SOLVENT_PME */
    const DVec *reference; /* one per restraint */
    long long step;        /* finished in this run */
    int threads;
    struct AnalysisKernels *kernels; /* NULL: the host does all */
} Scene;

/* Beyond 1e9 A from the origin, a double no longer places a point in its cell. */
static inline int scene_can_place(DVec r)
{
    return dvec_dot(r, r) < 1e18;
}

BW_BEGIN_C

/* Refuses positions and cells that no evaluation takes. */
bw_status scene_check(const Scene *scene, Error *error);

/* Reports that a result of this atom is not finite. */
bw_status scene_blame(const Scene *scene, int atom, Error *error);

/* The cell in which bonded terms and excluded pairs take nearest images; NULL if they need none. */
const Cell *scene_cell_of_terms(const Scene *scene);

/* With the topology's arrays, and no Born radii yet. */
PairModel scene_pair_model(const Scene *scene);

/* Sorts the atoms into new columns of `cell`. After a failure too, these are to be freed. */
struct Columns;
bw_status scene_sort(const Scene *scene, const Cell *cell, double reach, struct Columns *columns,
                     Error *error);

/* Lists the atoms of a periodic scene so that those that follow each other are close. */
bw_status scene_spatial_order(const Scene *scene, int *order, Error *error);

BW_END_C

/* From atom j to atom i; `cell` may be NULL. */
static inline DVec scene_between(const Scene *scene, const Cell *cell, int i, int j)
{
    const DVec apart = dvec_sub(scene->position[i], scene->position[j]);
    return cell ? cell_nearest_image(cell, apart) : apart;
}

#endif
