/* The CPU's neighbour search. It is cheap enough to repeat at every evaluation, so there is no list to go
 * stale and no skin, and the result depends on the positions alone.
 *
 * With a along x and b in the xy plane, the supercluster [0, a.x) x [0, b.y) x [0, c.z) tiles space for any
 * cell. Atoms are wrapped into it and sorted into columns along z; an atom's place in that order is its
 * sorted index. A cluster is a run of sorted indices in one column. Its neighbours are the images of later
 * sorted indices that lie within the cutoff of its bounding box. The cell is wider than twice the cutoff, so
 * at most one image of an atom is in range of another.
 *
 * The columns may also hold only some of the atoms, in the same order. A cluster whose neighbours are all
 * among them meets these in the same order and the same batches. */
#ifndef BW_PME_DIRECT_PAIRSEARCH_CPU_H
#define BW_PME_DIRECT_PAIRSEARCH_CPU_H

#include "core/cell.h"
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
    int *slot_of; /* atom_count for an atom that is not held */
    int slot_count;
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
void columns_sort(Columns *columns);

/* For a part of the atoms, given in their order, hold comes after begin, and adopt takes the place of sort.
 * It makes clusters of the sorted indices from `first` to before `end`, which bound clusters of the whole. */
void columns_hold(Columns *columns, const int *atom, int count);
void columns_adopt(Columns *columns, int first, int end);

/* Sets mark[sorted index] to 1 for the neighbours of the sorted indices from `first` to before `end`, and for
 * a few more. */
void columns_mark_neighbours(const Columns *columns, int first, int end, unsigned char *mark);

/* Fills `batch` and calls `visit`, as often as it takes. The cluster's own sorted indices after its first are
 * among the neighbours. */
void columns_visit(const Columns *columns, Cluster cluster, Neighbours *batch, NeighbourVisitor *visit,
                   void *context);

#endif
