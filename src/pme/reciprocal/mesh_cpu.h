/* PME's reciprocal sum on the CPU, as work units that write to no common memory. An evaluation is: begin;
 * place for each atom; sort; weigh for each x; spread and fft_plane forward for each x; solve for each y;
 * fft_plane backward for each x; gather for each x. A plane takes its charges in a fixed order, so its bits
 * do not depend on who works on it. */
#ifndef BW_PME_RECIPROCAL_MESH_CPU_H
#define BW_PME_RECIPROCAL_MESH_CPU_H

#include "core/accumulator_cpu.h"
#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"
#include "pme/reciprocal/fft_cpu.h"
#include "pme/splitting.h"

/* An atom on the grid, per axis. */
typedef struct MeshPlace {
    int first_node[3]; /* that its spline reaches */
    double fraction[3];
} MeshPlace;

typedef struct Mesh {
    const Topology *topology;
    int order;
    Splitting splitting;
    Cell cell;
    FftGrid grid;
    double *moduli[3];
    double *influence;       /* [y][x][z] */
    double (*solved_for)[6]; /* per y: the lengths and angles for which `influence` holds */

    /* Atoms are sorted by the first plane that their splines reach; a sorted index is a place in that order.
     */
    int *plane_of;    /* per atom */
    int *plane_start; /* its first sorted index */
    int *atom;        /* per sorted index */
    MeshPlace *place; /* per sorted index */
    double *weight;   /* [sorted index][axis][order]; those along x carry the charge */
} Mesh;

/* The topology and settings are prepared, and the topology outlives the mesh. After a failure too, the mesh
 * is to be freed. */
bw_status mesh_init(Mesh *mesh, const Topology *topology, const Settings *settings, Error *error);
void mesh_free(Mesh *mesh);
void mesh_poison(Mesh *mesh);

void mesh_begin(Mesh *mesh, const Cell *cell);
/* The position is finite. */
void mesh_place(Mesh *mesh, int atom, DVec position);
/* Of the atoms listed, ascending, or of all if `atom` is NULL. */
void mesh_sort(Mesh *mesh, const int *atom, int count);
/* Spline weights of the atoms whose splines begin at plane x. */
void mesh_weigh(Mesh *mesh, int x, const DVec *position);
void mesh_spread(Mesh *mesh, int x);
/* Transforms along x, multiplies by the influence function, and transforms back. */
void mesh_solve(Mesh *mesh, int y, unsigned wanted, ForceAccumulator *accumulator);
/* Forces on the atoms whose splines begin at plane x. */
void mesh_gather(const Mesh *mesh, int x, ForceAccumulator *accumulator);
/* In place of the gather: the potential at any finite point, and the field there. */
double mesh_potential_at(const Mesh *mesh, DVec point, DVec *field);

#endif
