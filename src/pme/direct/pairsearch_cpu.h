/* The CPU's neighbour search. It is cheap enough to repeat at every evaluation, so there is no list to go
 * stale and no skin, and the result depends on the positions alone.
 *
 * With a along x and b in the xy plane, the brick [0, a.x) x [0, b.y) x [0, c.z) tiles space for any
 * cell. Atoms are wrapped into it and sorted into columns along z; an atom's place in that order is its
 * sorted index. A cluster is a run of sorted indices in one column. Its neighbours are the images of later
 * sorted indices that lie within the cutoff of its bounding box. The cell is wider than twice the cutoff, so
 * at most one image of an atom is in range of another.
 *
 * The columns may also hold only some of the atoms, in the same order. A cluster whose neighbours are all
 * among them meets these in the same order and the same batches. */
#ifndef BW_PME_DIRECT_PAIRSEARCH_CPU_H
#define BW_PME_DIRECT_PAIRSEARCH_CPU_H

#include <stdint.h>

#include "core/cell.h"
#include "core/range.h"
#include "core/status.h"

enum {
    CLUSTER_SIZE = 8,
    NEIGHBOUR_CAPACITY = 384
};

typedef struct Cluster {
    int first, count; /* sorted indices */
} Cluster;

typedef struct Columns {
    int atom_count;
    double cutoff;
    Cell cell;
    int bins[3];           /* columns along x and y, and slices of a column */
    double bin_density[3]; /* per A */
    int *bin_start;        /* first sorted index of bin (x * bins[1] + y) * bins[2] + z */

    DVec *wrapped; /* per atom */
    int *bin_of;
    int *sorted_index_of; /* atom_count for an atom that is not held */
    int held_count;
    int *atom;      /* per sorted index */
    DVec *position; /* per sorted index */

    int cluster_count;
    Cluster *cluster;
} Columns;

/* A batch of one cluster's neighbours. Coordinates are relative to `centre`. */
typedef struct Neighbours {
    _Alignas(64) double x[NEIGHBOUR_CAPACITY], y[NEIGHBOUR_CAPACITY], z[NEIGHBOUR_CAPACITY];
    int sorted_index[NEIGHBOUR_CAPACITY];
    int count;
    DVec centre;
} Neighbours;

typedef void NeighbourVisitor(Neighbours *batch, void *context);

/* After a failure too, the columns are to be freed. */
bw_status columns_init(Columns *columns, int atom_count, double cutoff, Error *error);
void columns_free(Columns *columns);
void columns_poison(Columns *columns);

/* A search is: begin; place for each atom, at a finite position; sort; then any number of visits. */
void columns_begin(Columns *columns, const Cell *cell);
void columns_place(Columns *columns, int atom, DVec position);
/* Of the atoms listed, ascending, or of all if `atom` is NULL. It makes clusters of the columns in `own`. */
void columns_sort(Columns *columns, const int *atom, int count, Range own);

/* Of a placed atom. Columns are numbered x * bins[1] + y, and those of one x form a row. */
int columns_column_of(const Columns *columns, int atom);
/* The union of the marks of the rows whose clusters may have this placed atom as a member or a neighbour. */
uint64_t columns_marks_near(const Columns *columns, int atom, const uint64_t *row_mark);

/* Fills `batch` and calls `visit`, as often as it takes. The cluster's own sorted indices after its first are
 * among the neighbours. */
void columns_visit(const Columns *columns, Cluster cluster, Neighbours *batch, NeighbourVisitor *visit,
                   void *context);
/* The same for all atoms around any finite point. */
void columns_visit_point(const Columns *columns, DVec point, Neighbours *batch, NeighbourVisitor *visit,
                         void *context);

#endif
