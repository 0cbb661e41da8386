/* What an analysis looks at, and the search for the atoms around a point.
 *
 * Analyses run on the host in double precision, whichever back end holds the state, and keep nothing between
 * calls. An atom adds up its own terms with all its neighbours, in an order that the positions fix, so the
 * bits do not depend on the number of threads. */
#ifndef BW_ANALYSIS_SCENE_H
#define BW_ANALYSIS_SCENE_H

#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"
#include "pme/direct/pairsearch_cpu.h"

typedef struct Scene {
    const Topology *topology; /* prepared, as are the settings */
    const Settings *settings;
    const DVec *position;  /* with molecules joined and extra points placed */
    const Cell *cell;      /* NULL unless SOLVENT_PME */
    const DVec *reference; /* one per restraint */
    long long step;        /* finished in this run */
    int threads;
} Scene;

/* Beyond 1e9 A from the origin, a double no longer places a point in its cell. */
static inline int scene_can_place(DVec r)
{
    return dvec_dot(r, r) < 1e18;
}

/* Refuses positions and cells that no evaluation takes. */
bw_status scene_check(const Scene *scene, Error *error);

/* Reports that a result of this atom is not finite. */
bw_status scene_blame(const Scene *scene, int atom, Error *error);

/* The cell in which bonded terms and excluded pairs take nearest images; NULL if they need none. */
const Cell *scene_cell_of_terms(const Scene *scene);

/* From atom j to atom i; `cell` may be NULL. */
static inline DVec scene_between(const Scene *scene, const Cell *cell, int i, int j)
{
    const DVec apart = dvec_sub(scene->position[i], scene->position[j]);
    return cell ? cell_nearest_image(cell, apart) : apart;
}

typedef struct NearAtom {
    DVec apart; /* from the atom to the point */
    double r2;
    int atom;
    int is_excluded; /* by the atom whose neighbour it is */
} NearAtom;

/* A list that lasts until its thread's next search. */
typedef struct NearAtoms {
    NearAtom *item;
    int count;
} NearAtoms;

typedef struct NearSearch {
    const Scene *scene;
    double reach;
    DVec low, high;          /* without a cell: no point outside this box has an atom in reach */
    Columns columns;         /* of no atoms if the search takes them all in turn */
    NearAtom *found;         /* [thread][atom] */
    unsigned char *excluded; /* [thread][atom] */
} NearSearch;

/* In a cell, `reach` is at most the cutoff. After a failure too, the search is to be freed. */
bw_status near_init(NearSearch *search, const Scene *scene, double reach, Error *error);
void near_free(NearSearch *search);

/* Any of the scene's threads may call these at once. The second leaves out the atom itself. */
NearAtoms near_point(const NearSearch *search, DVec point);
NearAtoms near_atom(const NearSearch *search, int atom);

/* From 0, among the scene's threads. */
int scene_thread(void);

#endif
