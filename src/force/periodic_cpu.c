/* The steps of an evaluation under PME on the CPU, on threads. */
#include "force/terms_cpu.h"

enum {
    GROUP_LIMIT = 12,   /* atoms */
    BONDED_CHUNK = 256, /* atoms */
    PAIR_CHUNK = 8      /* clusters */
};

bw_status periodic_make_groups(ForceCpu *forces, Error *error)
{
    const Topology *topology = forces->topology;
    unsigned char *size = forces->group_size = allocate(topology->atom_count, 1, error);
    if (!size)
        return BW_ERROR_MEMORY;
    for (int atom = 0, first = 0; atom < topology->atom_count; atom++) {
        if (size[first] == GROUP_LIMIT || topology->molecule_of[atom] != topology->molecule_of[first])
            first = atom;
        size[first]++;
    }
    return BW_OK;
}

void periodic_begin(ForceCpu *forces)
{
    columns_begin(&forces->direct.columns, forces->input.cell);
    mesh_begin(&forces->mesh, forces->input.cell);
    if (forces->settings->poison_buffers) {
        columns_poison(&forces->direct.columns);
        if (forces->with_mesh)
            mesh_poison(&forces->mesh);
    }
}

void periodic_sort(ForceCpu *forces, unsigned sorts)
{
    const int with_columns = (sorts & SORT_COLUMNS) != 0,
              with_mesh = forces->with_mesh && (sorts & SORT_MESH);
    const DVec *position = forces->input.position;
#pragma omp parallel num_threads(forces->workers.count)
    {
#pragma omp for schedule(static)
        for (int atom = 0; atom < forces->topology->atom_count; atom++) {
            if (with_columns)
                columns_place(&forces->direct.columns, atom, position[atom]);
            if (with_mesh)
                mesh_place(&forces->mesh, atom, position[atom]);
        }
#pragma omp single nowait
        if (with_columns)
            columns_sort(&forces->direct.columns);
#pragma omp single nowait
        if (with_mesh)
            mesh_sort(&forces->mesh);
    }
    end_stage(forces, FORCE_STAGE_PAIR_LIST);
}

static void add_group_of_atom(void *context, int first, Thread *worker)
{
    const ForceCpu *forces = context;
    const ForceInput *input = &forces->input;
    const int end = first + forces->group_size[first];
    if (end == first)
        return;
    bonded_cpu_run(forces->bonded, first, end, input->position, input->wanted, &worker->accumulator);
    direct_correct_exclusions(&forces->direct, first, end, input->position, input->wanted,
                              &worker->accumulator);
}

static void add_group_of_index(void *context, int sorted_index, Thread *worker)
{
    add_group_of_atom(context, ((const ForceCpu *)context)->direct.columns.atom[sorted_index], worker);
}

/* All groups are quicker to take in the topology's order. */
void periodic_add_bonded(ForceCpu *forces, Range sorted_indices)
{
    const int is_all = sorted_indices.end - sorted_indices.first == forces->topology->atom_count;
    threads_run(&forces->workers, sorted_indices, BONDED_CHUNK,
                is_all ? add_group_of_atom : add_group_of_index, forces);
    end_stage(forces, FORCE_STAGE_BONDED);
}

static void add_pairs(void *context, int unit, Thread *worker)
{
    const ForceCpu *forces = context;
    direct_run(&forces->direct, unit, forces->input.wanted, worker->scratch, &worker->accumulator);
}

void periodic_add_pairs(ForceCpu *forces, Range clusters)
{
    threads_run(&forces->workers, clusters, PAIR_CHUNK, add_pairs, forces);
    end_stage(forces, FORCE_STAGE_PAIRS);
}

static void weigh(ForceCpu *forces, int x)
{
    mesh_weigh(&forces->mesh, x, forces->input.position);
}

static void spread(ForceCpu *forces, int x)
{
    mesh_spread(&forces->mesh, x);
}

static void transform(ForceCpu *forces, int x)
{
    fft_plane(&forces->mesh.grid, x, FFT_FORWARD);
}

static void solve(ForceCpu *forces, int y)
{
    mesh_solve(&forces->mesh, y, forces->input.wanted, &threads_own(&forces->workers)->accumulator);
}

static void transform_back(ForceCpu *forces, int x)
{
    fft_plane(&forces->mesh.grid, x, FFT_BACKWARD);
}

static void gather(ForceCpu *forces, int x)
{
    mesh_gather(&forces->mesh, x, &threads_own(&forces->workers)->accumulator);
}

/* Every thread calls this. A static schedule keeps a plane in one thread's cache. */
static void for_each_plane(ForceCpu *forces, int axis, void (*step)(ForceCpu *, int), ForceStage stage)
{
#pragma omp for schedule(static)
    for (int plane = 0; plane < forces->mesh.grid.size[axis]; plane++) {
        step(forces, plane);
        threads_poll(&forces->workers);
    }
#pragma omp master
    end_stage(forces, stage);
}

void periodic_add_reciprocal(ForceCpu *forces)
{
    if (!forces->with_mesh)
        return;
#pragma omp parallel num_threads(forces->workers.count)
    {
        for_each_plane(forces, 0, weigh, FORCE_STAGE_SPREAD);
        for_each_plane(forces, 0, spread, FORCE_STAGE_SPREAD);
        for_each_plane(forces, 0, transform, FORCE_STAGE_SOLVE);
        for_each_plane(forces, 1, solve, FORCE_STAGE_SOLVE);
        for_each_plane(forces, 0, transform_back, FORCE_STAGE_SOLVE);
        for_each_plane(forces, 0, gather, FORCE_STAGE_GATHER);
    }
}

void periodic_add_all(ForceCpu *forces)
{
    periodic_begin(forces);
    periodic_sort(forces, SORT_COLUMNS | SORT_MESH);
    periodic_add_bonded(forces, (Range){0, forces->topology->atom_count});
    periodic_add_pairs(forces, (Range){0, forces->direct.columns.cluster_count});
    periodic_add_reciprocal(forces);
}
