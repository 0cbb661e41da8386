/* The host's search for the atoms around a point. */
#ifndef BW_ANALYSIS_NEAR_H
#define BW_ANALYSIS_NEAR_H

#include "analysis/scene.h"
#include "pme/direct/pairsearch_cpu.h"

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

#endif
