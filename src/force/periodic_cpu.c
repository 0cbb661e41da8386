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

static int has_direct(const ForceCpu *forces)
{
    return !(forces->skipped & SKIP_DIRECT);
}

static int has_mesh(const ForceCpu *forces)
{
    return forces->with_mesh && needs_slow_terms(forces) && !(forces->skipped & SKIP_RECIPROCAL);
}

static void begin(ForceCpu *forces)
{
    columns_begin(&forces->direct.columns, forces->input.cell);
    mesh_begin(&forces->mesh, forces->input.cell);
    if (forces->settings->poison_buffers) {
        columns_poison(&forces->direct.columns);
        if (has_mesh(forces))
            mesh_poison(&forces->mesh);
    }
}

static void sort_atoms(ForceCpu *forces)
{
    const DomainCpu *domain = forces->domain;
    Columns *columns = &forces->direct.columns;
    const int *held = domain ? domain->held : NULL, count = domain ? domain->held_count : columns->atom_count;
    const DVec *position = forces->input.position;
    int paired_count = forces->paired ? forces->paired_count : count;
    const int *paired = forces->paired ? forces->paired : held;
    if (forces->alchemy)
        paired = alchemy_cpu_common_atoms(forces->alchemy, paired, &paired_count);
#pragma omp parallel num_threads(forces->threads.count)
    {
#pragma omp for schedule(static)
        for (int atom = 0; atom < (domain ? 0 : count); atom++) {
            if (has_direct(forces))
                columns_place(columns, atom, position[atom]);
            if (has_mesh(forces))
                mesh_place(&forces->mesh, atom, position[atom]);
        }
#pragma omp single nowait
        if (has_direct(forces))
            columns_sort(columns, paired, paired_count,
                         shares_own(forces->shares, columns->bins[0] * columns->bins[1]));
#pragma omp single nowait
        if (has_mesh(forces))
            mesh_sort(&forces->mesh, held, count);
    }
    end_stage(forces, FORCE_STAGE_PAIR_LIST);
}

static void add_group(void *context, int unit, Thread *thread)
{
    const ForceCpu *forces = context;
    const int first = forces->domain ? forces->domain->home[unit] : unit;
    const ForceInput *input = &forces->input;
    const int end = first + forces->group_size[first];
    if (end == first)
        return;
    const Cell *cell = takes_images(forces) ? input->cell : NULL;
    if (has_direct(forces))
        bonded_cpu_run(forces->bonded, first, end, input->position, cell, input->wanted,
                       &thread->accumulator);
    if (!(forces->skipped & SKIP_RECIPROCAL))
        direct_correct_exclusions(&forces->direct, first, end, input->position, cell, input->wanted,
                                  &thread->accumulator);
}

static void add_pairs(void *context, int unit, Thread *thread)
{
    const ForceCpu *forces = context;
    direct_run(&forces->direct, unit, forces->input.wanted, thread->scratch, &thread->accumulator);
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
    mesh_solve(&forces->mesh, y, forces->input.wanted, &threads_own(&forces->threads)->accumulator);
}

static void transform_back(ForceCpu *forces, int x)
{
    fft_plane(&forces->mesh.grid, x, FFT_BACKWARD);
}

static void gather(ForceCpu *forces, int x)
{
    mesh_gather(&forces->mesh, x, &threads_own(&forces->threads)->accumulator);
    if (forces->alchemy)
        alchemy_cpu_read_mixed_grid(forces->alchemy, &forces->mesh, x);
}

/* Every thread calls this. A static schedule keeps a plane in one thread's cache. The planes may wrap. */
static void for_each_plane(ForceCpu *forces, int axis, Range planes, void (*step)(ForceCpu *, int),
                           ForceStage stage)
{
    const int size = forces->mesh.grid.size[axis];
#pragma omp for schedule(static)
    for (int plane = planes.first; plane < planes.end; plane++)
        step(forces, plane % size);
#pragma omp master
    end_stage(forces, stage);
}

/* Every thread calls this, and the one that may use MPI does it. */
static void transpose(ForceCpu *forces, FftDirection direction, bw_status *status, Error *error)
{
    if (!forces->domain)
        return;
#pragma omp master
    {
        if (*status == BW_OK)
            *status = grid_cpu_transpose(forces->domain, direction, error);
        end_stage(forces, FORCE_STAGE_MESSAGES);
    }
#pragma omp barrier
}

static bw_status add_reciprocal(ForceCpu *forces, Error *error)
{
    const int *size = forces->mesh.grid.size;
    const Range own = shares_own(forces->shares, size[0]);
    const Range read =
        forces->domain ? grid_cpu_read_planes(forces->domain, forces->shares->comm->rank) : own;
    bw_status status = BW_OK;
#pragma omp parallel num_threads(forces->threads.count)
    {
        /* As many planes below its own reach them as it reads above. */
        const int first_reaching = own.first - (read.end - own.end) + size[0];
        for_each_plane(forces, 0, (Range){first_reaching, own.end + size[0]}, weigh, FORCE_STAGE_SPREAD);
        for_each_plane(forces, 0, own, spread, FORCE_STAGE_SPREAD);
        for_each_plane(forces, 0, own, transform, FORCE_STAGE_SOLVE);
        transpose(forces, FFT_FORWARD, &status, error);
        for_each_plane(forces, 1, shares_own(forces->shares, size[1]), solve, FORCE_STAGE_SOLVE);
        transpose(forces, FFT_BACKWARD, &status, error);
        for_each_plane(forces, 0, read, transform_back, FORCE_STAGE_SOLVE);
        for_each_plane(forces, 0, own, gather, FORCE_STAGE_GATHER);
    }
    return status;
}

/* The pairs come last, so that what is uneven adds up before one wait and not before several. */
bw_status periodic_add_all(ForceCpu *forces, Error *error)
{
    DomainCpu *domain = forces->domain;
    begin(forces);
    if (domain) {
        TRY(halo_cpu_forward(domain, forces->input.position, !forces->input.home_only, error));
        end_stage(forces, FORCE_STAGE_MESSAGES);
    }
    sort_atoms(forces);
    if (has_mesh(forces)) {
        TRY(add_reciprocal(forces, error));
        threads_multiply_forces(&forces->threads, slow_weight(forces));
    }
    threads_run(&forces->threads, (Range){0, domain ? domain->home_count : forces->topology->atom_count},
                BONDED_CHUNK, add_group, forces);
    end_stage(forces, FORCE_STAGE_BONDED);
    if (has_direct(forces))
        threads_run(&forces->threads, (Range){0, forces->direct.columns.cluster_count}, PAIR_CHUNK, add_pairs,
                    forces);
    end_stage(forces, FORCE_STAGE_PAIRS);
    return BW_OK;
}
