#include "force/molecules_cuda.cuh"

#include <stdlib.h>

constexpr int MOLECULE_THREADS = 512;
constexpr int MOLECULES_PER_BLOCK = 64; /* small ones; few, to spread their scattered loads over the GPU */
constexpr int VIRIAL_THREADS = 256;

constexpr double LARGE_SCALE = 4294967296.0; /* counts per A, or per unit of velocity */

/* Gives thread 0 the sums over the block. */
template <int N> DEVICE_INLINE void total_over_block(Fixed (&sum)[N])
{
    __shared__ Fixed partial[N][MOLECULE_THREADS / WARP];
    BW_UNROLL
    for (int k = 0; k < N; k++) {
        const Fixed of_warp = warp_sum(sum[k]);
        if (threadIdx.x % WARP == 0)
            partial[k][threadIdx.x / WARP] = of_warp;
    }
    __syncthreads();
    BW_UNROLL
    for (int k = 0; k < N && threadIdx.x < WARP; k++)
        sum[k] = warp_sum(threadIdx.x < MOLECULE_THREADS / WARP ? partial[k][threadIdx.x] : 0);
}

DEVICE_INLINE void add_counts(Fixed *sum, DVec v, double scale)
{
    sum[0] += (Fixed)__double2ll_rn(__dmul_rn(v.x, scale));
    sum[1] += (Fixed)__double2ll_rn(__dmul_rn(v.y, scale));
    sum[2] += (Fixed)__double2ll_rn(__dmul_rn(v.z, scale));
}

DEVICE_INLINE DVec from_counts(const Fixed *sum)
{
    return dvec_scale(dvec((double)(long long)sum[0], (double)(long long)sum[1], (double)(long long)sum[2]),
                      1 / LARGE_SCALE);
}

/* One thread. The home of the molecule's first atom counts its kinetic energy. */
template <int N>
DEVICE_INLINE void finish_large(const Atoms &atoms, const Molecules &molecules, int molecule,
                                const Fixed (&sum)[N], bool with_kinetic)
{
    molecules.centre[molecule] = from_counts(sum);
    if (!with_kinetic || !is_home(atoms.system.home, molecules.atom[molecules.range[molecule].x]))
        return;
    const DVec velocity = from_counts(sum + N - 3);
    const double half_mass = 0.5 * molecules.mass[molecule],
                 component[3] = {velocity.x, velocity.y, velocity.z};
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        atomic_sum_add(&block_sums(atoms.system)->molecular_kinetic[axis],
                       __dmul_rn(__dmul_rn(half_mass, component[axis]), component[axis]));
}

/* The whole block calls it. */
template <bool with_kinetic>
DEVICE_INLINE void sum_large(const Atoms &atoms, const Molecules &molecules, Velocities velocities)
{
    constexpr int BATCH = with_kinetic ? 1 : 5; /* atoms in flight, where a step waits for this kernel */
    const int molecule = (int)blockIdx.x;
    const int2 range = molecules.range[molecule];
    const double per_mass = molecules.mass[molecule] > 0 ? LARGE_SCALE / molecules.mass[molecule] : 0;
    grid_dependency_wait();
    Fixed sum[with_kinetic ? 6 : 3] = {};
    BW_KEEP_LOOP
    for (int first = range.x + (int)threadIdx.x; first < range.y; first += BATCH * MOLECULE_THREADS) {
        BW_UNROLL
        for (int b = 0; b < BATCH; b++) {
            const int k = first + b * MOLECULE_THREADS, atom = molecules.atom[k < range.y ? k : first];
            if (k >= range.y || !is_home(atoms.system.home, atom))
                continue;
            const double scale = __dmul_rn(atoms.mass[atom], per_mass);
            add_counts(sum, atoms.system.position[atom], scale);
            if constexpr (with_kinetic)
                add_counts(sum + 3, scaled_velocity(velocities.value[atom], *velocities.scale), scale);
        }
    }
    total_over_block(sum);
    if (threadIdx.x > 0)
        return;
    if (!molecules.partial)
        finish_large(atoms, molecules, molecule, sum, with_kinetic);
    BW_UNROLL
    for (int k = 0; k < 6 && molecules.partial; k++)
        molecules.partial[molecule].word[k] = k < 3 || with_kinetic ? sum[with_kinetic ? k : k % 3] : 0;
}

/* A whole warp calls it. */
template <bool with_kinetic>
DEVICE_INLINE void sum_small(const Atoms &atoms, const Molecules &molecules, Velocities velocities)
{
    constexpr int BATCH = with_kinetic ? 1 : 4;
    const int molecule = molecules.large_count +
                         ((int)blockIdx.x - molecules.large_count) * MOLECULES_PER_BLOCK + (int)threadIdx.x;
    int2 range = molecule < molecules.count ? molecules.range[molecule] : make_int2(0, 0);
    if (range.x < range.y && atoms.system.home.owner && !is_home(atoms.system.home, molecules.atom[range.x]))
        range.y = range.x;
    grid_dependency_wait();
    double total = 0;
    DVec moment = dvec(0, 0, 0), momentum = dvec(0, 0, 0);
    BW_KEEP_LOOP
    for (int first = range.x; first < range.y; first += BATCH) {
        BW_UNROLL
        for (int b = 0; b < BATCH; b++) {
            const int atom = molecules.atom[first + b < range.y ? first + b : first];
            const double mass = first + b < range.y ? atoms.mass[atom] : 0;
            total += mass;
            moment = dvec_add_scaled(moment, atoms.system.position[atom], mass);
            if constexpr (with_kinetic)
                momentum = dvec_add_scaled(momentum,
                                           scaled_velocity(velocities.value[atom], *velocities.scale), mass);
        }
    }
    const double inverse_mass = total > 0 ? 1 / total : 0, half = 0.5 * inverse_mass;
    if (range.x < range.y)
        molecules.centre[molecule] = dvec_scale(moment, inverse_mass);
    const double kinetic[3] = {half * momentum.x * momentum.x, half * momentum.y * momentum.y,
                               half * momentum.z * momentum.z};
    if constexpr (with_kinetic)
        add_each(block_sums(atoms.system)->molecular_kinetic, kinetic);
}

/* A block owns a large molecule, and a thread a small one. */
template <bool with_kinetic>
static __global__ void __launch_bounds__(MOLECULE_THREADS, 2)
    find_centres(Atoms atoms, Molecules molecules, Velocities velocities)
{
    if ((int)blockIdx.x < molecules.large_count)
        sum_large<with_kinetic>(atoms, molecules, velocities);
    else if (threadIdx.x < MOLECULES_PER_BLOCK)
        sum_small<with_kinetic>(atoms, molecules, velocities);
}

/* A thread owns a large molecule. */
static __global__ void find_large_centres(Atoms atoms, Molecules molecules, bool with_kinetic)
{
    grid_dependency_wait();
    if (thread_index() >= molecules.large_count)
        return;
    const LargeSums sums = molecules.partial[thread_index()];
    finish_large(atoms, molecules, thread_index(), sums.word, with_kinetic);
}

/* A thread owns an atom. */
static __global__ void __launch_bounds__(VIRIAL_THREADS) sum_internal_virial(Atoms atoms, Molecules molecules)
{
    const int own = thread_home_atom(atoms.system), atom = max(own, 0), molecule = molecules.of_atom[atom];
    const bool has_mass = atoms.mass[atom] > 0;
    acquire_finished_work(); /* the last sort is older than the kernel before this one */
    const int sorted_index = sorted_index_of(atoms, atom);
    grid_dependency_wait();
    double term[3] = {};
    if (own >= 0) {
        const DVec arm = dvec_scale(dvec_sub(atoms.system.position[atom], molecules.centre[molecule]), 0.5);
        const DVec force = dvec_add_scaled(force_value(read_force(atoms, atom, sorted_index)),
                                           mean_force(atoms), has_mass ? -1 : 0);
        term[0] = arm.x * force.x;
        term[1] = arm.y * force.y;
        term[2] = arm.z * force.z;
    }
    add_each(block_sums(atoms.system)->internal_virial, term);
}

static bw_status upload_tables(Molecules *molecules, const Topology *topology, double *mass, int2 *range,
                               int *of_atom, Arena *arena, Error *error)
{
    const int *start = topology->molecule_start;
    for (int large = 1; large >= 0; large--) {
        molecules->large_count = molecules->count;
        for (int m = 0; m < topology->molecule_count; m++) {
            if ((start[m + 1] - start[m] > SMALL_MOLECULE) != large)
                continue;
            for (int k = start[m]; k < start[m + 1]; k++) {
                of_atom[topology->molecule_atom[k]] = molecules->count;
                mass[molecules->count] += topology->mass[topology->molecule_atom[k]];
            }
            range[molecules->count++] = make_int2(start[m], start[m + 1]);
        }
    }
    const size_t atoms = (size_t)topology->atom_count;
    TRY(arena_upload(arena, &molecules->range, range, (size_t)molecules->count, error));
    TRY(arena_upload(arena, &molecules->mass, mass, (size_t)molecules->large_count, error));
    TRY(arena_upload(arena, &molecules->of_atom, of_atom, atoms, error));
    return arena_upload(arena, &molecules->atom, topology->molecule_atom, atoms, error);
}

bw_status molecules_create(Molecules *molecules, const Topology *topology, bool is_divided, Arena *arena,
                           Error *error)
{
    const size_t count = (size_t)topology->molecule_count;
    double *mass =
        (double *)allocate(2 * count + (size_t)ceil_div(topology->atom_count, 2), sizeof *mass, error);
    if (!mass)
        return BW_ERROR_MEMORY;
    *molecules = Molecules{};
    const bw_status status = upload_tables(molecules, topology, mass, (int2 *)(mass + count),
                                           (int *)(mass + 2 * count), arena, error);
    free(mass);
    TRY(status);
    if (is_divided && molecules->large_count > 0)
        TRY(arena_allocate(arena, &molecules->partial, (size_t)molecules->large_count, FILL_WORK, error));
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

void molecules_enqueue_large_centres(const Molecules &molecules, const Atoms &atoms, bool with_kinetic,
                                     Queue *queue)
{
    launch(queue, find_large_centres, shape_for(molecules.large_count, WARP), atoms, molecules, with_kinetic);
}

void molecules_enqueue_virial(const Molecules &molecules, const Atoms &atoms, Queue *queue)
{
    launch(queue, sum_internal_virial, shape_for(atoms.system.home_count, VIRIAL_THREADS), atoms, molecules);
}
