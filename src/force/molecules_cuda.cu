#include "force/molecules_cuda.cuh"

#include <stdlib.h>

constexpr int MOLECULE_THREADS = 512;
constexpr int MOLECULES_PER_BLOCK = 64; /* small ones; few, to spread their scattered loads over the GPU */
constexpr int SMALL_MOLECULE = 12;      /* atoms */
constexpr int VIRIAL_THREADS = 256;

/* A thread's share of a molecule: every `stride`-th of the atoms from `first` to before `last`. */
struct MoleculeShare {
    int molecule, first, last, stride;
};

DEVICE_INLINE MoleculeShare molecule_share(const Molecules &molecules)
{
    const int block = (int)blockIdx.x, thread = (int)threadIdx.x;
    if (block < molecules.large_count) {
        const int2 range = molecules.range[block];
        return MoleculeShare{block, range.x + thread, range.y, MOLECULE_THREADS};
    }
    const int molecule =
        molecules.large_count + (block - molecules.large_count) * MOLECULES_PER_BLOCK + thread;
    const int2 range = molecule < molecules.count ? molecules.range[molecule] : make_int2(0, 0);
    return MoleculeShare{molecule, range.x, range.y, 1};
}

/* Gives thread 0 the sums over the block. */
template <int N> DEVICE_INLINE void total_over_block(double (&sum)[N])
{
    __shared__ double partial[N][MOLECULE_THREADS / WARP];
    BW_UNROLL
    for (int k = 0; k < N; k++) {
        const double of_warp = warp_sum(sum[k]);
        if (threadIdx.x % WARP == 0)
            partial[k][threadIdx.x / WARP] = of_warp;
    }
    __syncthreads();
    BW_UNROLL
    for (int k = 0; k < N && threadIdx.x < WARP; k++)
        sum[k] = warp_sum(threadIdx.x < MOLECULE_THREADS / WARP ? partial[k][threadIdx.x] : 0);
}

DEVICE_INLINE void add_three(double *sum, DVec v)
{
    sum[0] += v.x;
    sum[1] += v.y;
    sum[2] += v.z;
}

/* A thread owns a small molecule, and a block a large one. */
template <bool with_kinetic>
static __global__ void __launch_bounds__(MOLECULE_THREADS, 2)
    find_centres(Atoms atoms, Molecules molecules, Velocities velocities)
{
    enum {
        MASS,
        MOMENT,
        MOMENTUM = MOMENT + 3
    };
    if ((int)blockIdx.x >= molecules.large_count && threadIdx.x >= MOLECULES_PER_BLOCK)
        return;
    const MoleculeShare share = molecule_share(molecules);
    grid_dependency_wait();
    double sum[MOMENTUM + 3 * with_kinetic] = {};
    constexpr int BATCH = with_kinetic ? 1 : 5; /* atoms in flight, where a step waits for this kernel */
    BW_KEEP_LOOP
    for (int first = share.first; first < share.last; first += BATCH * share.stride) {
        BW_UNROLL
        for (int b = 0; b < BATCH; b++) {
            const int k = first + b * share.stride, atom = molecules.atom[k < share.last ? k : first];
            const double mass = k < share.last ? atoms.mass[atom] : 0;
            sum[MASS] += mass;
            add_three(sum + MOMENT, dvec_scale(atoms.system.position[atom], mass));
            if constexpr (with_kinetic)
                add_three(sum + MOMENTUM,
                          dvec_scale(scaled_velocity(velocities.value[atom], *velocities.scale), mass));
        }
    }
    if (share.stride > 1)
        total_over_block(sum);
    if (share.stride > 1 && threadIdx.x >= WARP)
        return;
    const bool has_total = share.stride == 1 ? share.molecule < molecules.count : threadIdx.x == 0;
    const double inverse_mass = has_total && sum[MASS] > 0 ? 1 / sum[MASS] : 0;
    if (has_total)
        molecules.centre[share.molecule] =
            dvec_scale(dvec(sum[MOMENT], sum[MOMENT + 1], sum[MOMENT + 2]), inverse_mass);
    if constexpr (with_kinetic) {
        BW_UNROLL
        for (int axis = 0; axis < 3; axis++)
            warp_sum_add(&block_sums(atoms.system)->molecular_kinetic[axis],
                         0.5 * inverse_mass * sum[MOMENTUM + axis] * sum[MOMENTUM + axis]);
    }
}

/* A thread owns an atom. */
static __global__ void __launch_bounds__(VIRIAL_THREADS) sum_internal_virial(Atoms atoms, Molecules molecules)
{
    const int atom = min(thread_index(), atoms.system.atom_count - 1), molecule = molecules.of_atom[atom];
    const bool has_mass = atoms.mass[atom] > 0;
    acquire_finished_work(); /* the last sort is older than the kernel before this one */
    const int sorted_index = sorted_index_of(atoms, atom);
    grid_dependency_wait();
    const DVec arm = dvec_scale(dvec_sub(atoms.system.position[atom], molecules.centre[molecule]),
                                atom == thread_index() ? 0.5 : 0);
    const DVec force = dvec_add_scaled(force_value(read_force(atoms, atom, sorted_index)), mean_force(atoms),
                                       has_mass ? -1 : 0);
    const double x = warp_sum(arm.x * force.x), y = warp_sum(arm.y * force.y), z = warp_sum(arm.z * force.z);
    const unsigned lane = threadIdx.x % WARP;
    if (lane < 3)
        atomic_sum_add(&block_sums(atoms.system)->internal_virial[lane], lane == 0 ? x : lane == 1 ? y : z);
}

static bw_status upload_tables(Molecules *molecules, const Topology *topology, int2 *range, int *of_atom,
                               Arena *arena, Error *error)
{
    const int *start = topology->molecule_start;
    for (int large = 1; large >= 0; large--) {
        molecules->large_count = molecules->count;
        for (int m = 0; m < topology->molecule_count; m++) {
            if ((start[m + 1] - start[m] > SMALL_MOLECULE) != large)
                continue;
            for (int k = start[m]; k < start[m + 1]; k++)
                of_atom[topology->molecule_atom[k]] = molecules->count;
            range[molecules->count++] = make_int2(start[m], start[m + 1]);
        }
    }
    const size_t atoms = (size_t)topology->atom_count;
    TRY(arena_upload(arena, &molecules->range, range, (size_t)molecules->count, error));
    TRY(arena_upload(arena, &molecules->of_atom, of_atom, atoms, error));
    return arena_upload(arena, &molecules->atom, topology->molecule_atom, atoms, error);
}

bw_status molecules_create(Molecules *molecules, const Topology *topology, Arena *arena, Error *error)
{
    const size_t count = (size_t)topology->molecule_count;
    int2 *range = (int2 *)allocate(count + (size_t)ceil_div(topology->atom_count, 2), sizeof *range, error);
    if (!range)
        return BW_ERROR_MEMORY;
    const bw_status status = upload_tables(molecules, topology, range, (int *)(range + count), arena, error);
    free(range);
    TRY(status);
    return arena_allocate(arena, &molecules->centre, count, FILL_WORK, error);
}

void molecules_enqueue_centres(const Molecules &molecules, const Atoms &atoms, Velocities velocities,
                               Queue *queue)
{
    const int blocks =
        molecules.large_count + ceil_div(molecules.count - molecules.large_count, MOLECULES_PER_BLOCK);
    launch(queue, velocities.value ? find_centres<true> : find_centres<false>,
           shape(blocks, MOLECULE_THREADS), atoms, molecules, velocities);
}

void molecules_enqueue_virial(const Molecules &molecules, const Atoms &atoms, Queue *queue)
{
    launch(queue, sum_internal_virial, shape_for(atoms.system.atom_count, VIRIAL_THREADS), atoms, molecules);
}
