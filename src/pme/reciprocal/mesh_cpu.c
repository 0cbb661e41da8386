#include "pme/reciprocal/mesh_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "core/buckets.h"
#include "pme/ewald.h"
#include "pme/pme_math.h"

/* Calls a function whose last argument is the spline order with that order as a constant. */
#define WITH_CONSTANT_ORDER(order, function, ...)                                                            \
    ((order) == 4   ? function(__VA_ARGS__, 4)                                                               \
     : (order) == 5 ? function(__VA_ARGS__, 5)                                                               \
                    : function(__VA_ARGS__, 6))
#define SPECIALISED static inline __attribute__((always_inline))
#define FLATTENED __attribute__((flatten))

static size_t modes_per_row(const Mesh *mesh)
{
    return mesh->grid.row_stride / 2;
}

bw_status mesh_init(Mesh *mesh, const Topology *topology, const Settings *settings, Error *error)
{
    const int *size = settings->pme.grid;
    const size_t atoms = topology->atom_count;
    *mesh = (Mesh){.topology = topology, .order = settings->pme.order, .splitting = splitting_of(settings)};
    TRY(fft_grid_init(&mesh->grid, size, error));
    for (int axis = 0; axis < 3; axis++) {
        mesh->moduli[axis] = allocate(size[axis], sizeof(double), error);
        if (!mesh->moduli[axis])
            return BW_ERROR_MEMORY;
        pme_moduli(&settings->pme, axis, mesh->moduli[axis]);
    }
    mesh->influence = allocate(modes_per_row(mesh) * size[0] * size[1], sizeof *mesh->influence, error);
    mesh->solved_for = allocate(size[1], sizeof *mesh->solved_for, error);
    mesh->place = allocate(atoms, sizeof *mesh->place, error);
    mesh->weight = allocate(atoms * 3 * mesh->order, sizeof *mesh->weight, error);
    mesh->plane_of = allocate(atoms, sizeof *mesh->plane_of, error);
    mesh->plane_start = allocate((size_t)size[0] + 1, sizeof *mesh->plane_start, error);
    mesh->atom = allocate(atoms, sizeof *mesh->atom, error);
    return mesh->influence && mesh->solved_for && mesh->place && mesh->weight && mesh->plane_of &&
                   mesh->plane_start && mesh->atom
               ? BW_OK
               : BW_ERROR_MEMORY;
}

void mesh_free(Mesh *mesh)
{
    fft_grid_free(&mesh->grid);
    for (int axis = 0; axis < 3; axis++)
        free(mesh->moduli[axis]);
    free(mesh->influence);
    free(mesh->solved_for);
    free(mesh->place);
    free(mesh->weight);
    free(mesh->plane_of);
    free(mesh->plane_start);
    free(mesh->atom);
    *mesh = (Mesh){0};
}

void mesh_poison(Mesh *mesh)
{
    const size_t atoms = mesh->topology->atom_count;
    memset(mesh->grid.value, 0xff, mesh->grid.plane_stride * mesh->grid.size[0] * sizeof *mesh->grid.value);
    memset(mesh->place, 0xff, atoms * sizeof *mesh->place);
    memset(mesh->weight, 0xff, atoms * 3 * mesh->order * sizeof *mesh->weight);
}

void mesh_begin(Mesh *mesh, const Cell *cell)
{
    mesh->cell = *cell;
}

/* For an index below twice the size, which is at least the order. */
static inline int wrap_node(int index, int size)
{
    return index < size ? index : index - size;
}

/* Returns the first node that the spline reaches. */
static inline int place_along(const Mesh *mesh, int axis, DVec position, double *fraction)
{
    const int size = mesh->grid.size[axis];
    const double s = dvec_dot(mesh->cell.reciprocal[axis], position) + 0.5;
    const double u = (s - floor(s)) * size;
    const int node = (int)u; /* rounding can make it `size` */
    *fraction = u - node;
    return wrap_node(node - (mesh->order - 1) + size, size);
}

void mesh_place(Mesh *mesh, int atom, DVec position)
{
    double fraction = 0;
    mesh->plane_of[atom] = place_along(mesh, 0, position, &fraction);
}

void mesh_sort(Mesh *mesh, const int *atom, int count)
{
    sort_some_into_buckets(mesh->plane_of, atom, count, mesh->grid.size[0], mesh->plane_start, mesh->atom);
}

SPECIALISED void weigh_plane(Mesh *mesh, int x, const DVec *position, int order)
{
    for (int sorted_index = mesh->plane_start[x]; sorted_index < mesh->plane_start[x + 1]; sorted_index++) {
        const int atom = mesh->atom[sorted_index];
        MeshPlace *place = &mesh->place[sorted_index];
        double *weight = mesh->weight + (size_t)sorted_index * 3 * order;
        for (int axis = 0; axis < 3; axis++) {
            place->first_node[axis] = place_along(mesh, axis, position[atom], &place->fraction[axis]);
            const Spline spline = spline_at(place->fraction[axis], order);
            for (int j = 0; j < order; j++)
                weight[axis * order + j] = spline.weight[j] * (axis == 0 ? mesh->topology->charge[atom] : 1);
        }
    }
}

FLATTENED void mesh_weigh(Mesh *mesh, int x, const DVec *position)
{
    WITH_CONSTANT_ORDER(mesh->order, weigh_plane, mesh, x, position);
}

/* Adds an atom's share to the plane that is number `layer` of those that it reaches. */
SPECIALISED void spread_atom(const Mesh *mesh, double *restrict plane, int sorted_index, int layer, int order)
{
    const int *size = mesh->grid.size, *first = mesh->place[sorted_index].first_node;
    const double *restrict weight = mesh->weight + (size_t)sorted_index * 3 * order;
    const double *restrict along_z = weight + 2 * (size_t)order;
    for (int j = 0; j < order; j++) {
        double *row = plane + wrap_node(first[1] + j, size[1]) * mesh->grid.row_stride;
        const double share = weight[layer] * weight[order + j];
        if (first[2] + order <= size[2])
            for (int k = 0; k < order; k++)
                (row + first[2])[k] += share * along_z[k];
        else
            for (int k = 0; k < order; k++)
                row[wrap_node(first[2] + k, size[2])] += share * along_z[k];
    }
}

SPECIALISED void spread_plane(Mesh *mesh, int x, int order)
{
    double *plane = mesh->grid.value + x * mesh->grid.plane_stride;
    memset(plane, 0, mesh->grid.plane_stride * sizeof *plane);
    for (int layer = 0; layer < order; layer++) {
        const int source = wrap_node(x - layer + mesh->grid.size[0], mesh->grid.size[0]);
        for (int sorted_index = mesh->plane_start[source]; sorted_index < mesh->plane_start[source + 1];
             sorted_index++)
            spread_atom(mesh, plane, sorted_index, layer, order);
    }
}

void mesh_spread(Mesh *mesh, int x)
{
    WITH_CONSTANT_ORDER(mesh->order, spread_plane, mesh, x);
}

static DVec wave_vector(const Mesh *mesh, int x, int y, int z)
{
    const DVec *reciprocal = mesh->cell.reciprocal;
    const DVec along_x = dvec_scale(reciprocal[0], pme_frequency(x, mesh->grid.size[0]));
    return dvec_add_scaled(dvec_add_scaled(along_x, reciprocal[1], pme_frequency(y, mesh->grid.size[1])),
                           reciprocal[2], z);
}

static double *influence_row(const Mesh *mesh, int x, int y)
{
    return mesh->influence + ((size_t)y * mesh->grid.size[0] + x) * modes_per_row(mesh);
}

static double *mode_row(const Mesh *mesh, int x, int y)
{
    return mesh->grid.value + x * mesh->grid.plane_stride + y * mesh->grid.row_stride;
}

static void update_influence(Mesh *mesh, int y)
{
    const Cell *cell = &mesh->cell;
    double *known = mesh->solved_for[y];
    int changed = 0;
    for (int d = 0; d < 3; d++) {
        changed |= known[d] != cell->length[d] || known[3 + d] != cell->angle[d];
        known[d] = cell->length[d];
        known[3 + d] = cell->angle[d];
    }
    for (int x = 0; changed && x < mesh->grid.size[0]; x++) {
        double *influence = influence_row(mesh, x, y);
        for (int z = 0; z < (int)modes_per_row(mesh); z++) {
            const DVec m = wave_vector(mesh, x, y, z);
            const double moduli = mesh->moduli[0][x] * mesh->moduli[1][y] * mesh->moduli[2][z];
            influence[z] = splitting_influence(&mesh->splitting, dvec_dot(m, m), moduli, cell->volume);
        }
    }
}

static void add_energy_and_virial(const Mesh *mesh, int y, unsigned wanted, ForceAccumulator *accumulator)
{
    double total = 0, virial[TENSOR_SIZE] = {0};
    for (int x = 0; x < mesh->grid.size[0]; x++) {
        const double *influence = influence_row(mesh, x, y), *mode = mode_row(mesh, x, y);
        for (int z = 0; z < (int)modes_per_row(mesh); z++, mode += 2) {
            /* The other modes stand for their conjugates too. */
            const double share = z == 0 || 2 * z == mesh->grid.size[2] ? 0.5 : 1;
            const double energy = share * influence[z] * (mode[0] * mode[0] + mode[1] * mode[1]);
            total += energy;
            if (wanted & WANT_VIRIAL) {
                const DVec m = wave_vector(mesh, x, y, z);
                const double factor = -2 * energy * splitting_virial_factor(&mesh->splitting, dvec_dot(m, m));
                virial_add(virial, vec(m.x, m.y, m.z), vec(factor * m.x, factor * m.y, factor * m.z));
            }
        }
    }
    for (int d = XX; d <= ZZ; d++)
        virial[d] -= 0.5 * total;
    sum_add(&accumulator->energy[ENERGY_COULOMB], total);
    accumulate_virial(accumulator, virial);
}

void mesh_solve(Mesh *mesh, int y, unsigned wanted, ForceAccumulator *accumulator)
{
    update_influence(mesh, y);
    fft_slice(&mesh->grid, y, FFT_FORWARD);
    if (wanted)
        add_energy_and_virial(mesh, y, wanted, accumulator);
    for (int x = 0; x < mesh->grid.size[0]; x++) {
        const double *influence = influence_row(mesh, x, y);
        double *mode = mode_row(mesh, x, y);
        for (size_t z = 0; z < modes_per_row(mesh); z++) {
            mode[2 * z] *= influence[z];
            mode[2 * z + 1] *= influence[z];
        }
    }
    fft_slice(&mesh->grid, y, FFT_BACKWARD);
}

/* The potential's derivatives with respect to the atom's three grid coordinates. */
SPECIALISED DVec potential_slope(const Mesh *mesh, const MeshPlace *place, int order)
{
    const int *size = mesh->grid.size, *first = place->first_node;
    const Spline x = spline_at(place->fraction[0], order), y = spline_at(place->fraction[1], order);
    const Spline z = spline_at(place->fraction[2], order);
    /* Per node along z: sums over x and y with their weights, or with the slopes of one of them. */
    double value[PME_MAX_ORDER] = {0}, by_x[PME_MAX_ORDER] = {0}, by_y[PME_MAX_ORDER] = {0};
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++) {
            const double *row =
                mode_row(mesh, wrap_node(first[0] + i, size[0]), wrap_node(first[1] + j, size[1]));
            double wrapped[PME_MAX_ORDER];
            const double *potential = row + first[2];
            if (first[2] + order > size[2]) {
                for (int k = 0; k < order; k++)
                    wrapped[k] = row[wrap_node(first[2] + k, size[2])];
                potential = wrapped;
            }
#pragma omp simd
            for (int k = 0; k < order; k++) {
                value[k] += x.weight[i] * y.weight[j] * potential[k];
                by_x[k] += x.slope[i] * y.weight[j] * potential[k];
                by_y[k] += x.weight[i] * y.slope[j] * potential[k];
            }
        }
    DVec slope = {0, 0, 0};
    for (int k = 0; k < order; k++)
        slope = dvec_add(slope, dvec(z.weight[k] * by_x[k], z.weight[k] * by_y[k], z.slope[k] * value[k]));
    return slope;
}

SPECIALISED DVec field_at(const Mesh *mesh, const MeshPlace *place, int order)
{
    const int *size = mesh->grid.size;
    const DVec *reciprocal = mesh->cell.reciprocal;
    const DVec slope = potential_slope(mesh, place, order);
    DVec field = dvec_scale(reciprocal[0], -size[0] * slope.x);
    field = dvec_add_scaled(field, reciprocal[1], -size[1] * slope.y);
    return dvec_add_scaled(field, reciprocal[2], -size[2] * slope.z);
}

SPECIALISED void gather_plane(const Mesh *mesh, int x, ForceAccumulator *accumulator, int order)
{
    for (int sorted_index = mesh->plane_start[x]; sorted_index < mesh->plane_start[x + 1]; sorted_index++) {
        const int atom = mesh->atom[sorted_index];
        const DVec field = field_at(mesh, &mesh->place[sorted_index], order);
        accumulate_force(accumulator, atom,
                         vec_scale(vec(field.x, field.y, field.z), mesh->topology->charge[atom]));
    }
}

FLATTENED void mesh_gather(const Mesh *mesh, int x, ForceAccumulator *accumulator)
{
    WITH_CONSTANT_ORDER(mesh->order, gather_plane, mesh, x, accumulator);
}

double mesh_potential_at(const Mesh *mesh, DVec point, DVec *field)
{
    const int *size = mesh->grid.size, order = mesh->order;
    MeshPlace place;
    Spline spline[3];
    for (int axis = 0; axis < 3; axis++) {
        place.first_node[axis] = place_along(mesh, axis, point, &place.fraction[axis]);
        spline[axis] = spline_at(place.fraction[axis], order);
    }
    *field = WITH_CONSTANT_ORDER(order, field_at, mesh, &place);
    const int *first = place.first_node;
    double potential = 0;
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++) {
            const double *row =
                mode_row(mesh, wrap_node(first[0] + i, size[0]), wrap_node(first[1] + j, size[1]));
            for (int k = 0; k < order; k++)
                potential += spline[0].weight[i] * spline[1].weight[j] * spline[2].weight[k] *
                             row[wrap_node(first[2] + k, size[2])];
        }
    return potential;
}
