#include "force/molecules_cuda.cuh"

#include <stdlib.h>

#include <initializer_list>

#include "bonded/bonded_math.h"
#include "force/extra_point_math.h"

constexpr int MOLECULE_THREADS = 512;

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

DEVICE_INLINE void add_counts(Fixed *sum, DVec v, double scale, bool counts)
{
    const Fixed mask = counts ? ~0ull : 0;
    sum[0] += (Fixed)__double2ll_rn(__dmul_rn(v.x, scale)) & mask;
    sum[1] += (Fixed)__double2ll_rn(__dmul_rn(v.y, scale)) & mask;
    sum[2] += (Fixed)__double2ll_rn(__dmul_rn(v.z, scale)) & mask;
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
    if (!with_kinetic)
        return;
    const DVec velocity = from_counts(sum + N - 3);
    if (!is_home(atoms.system.home, molecules.atom[molecules.range[molecule].x]))
        return;
    const double half_mass = 0.5 * molecules.mass[molecule],
                 component[3] = {velocity.x, velocity.y, velocity.z};
    BW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        atomic_sum_add(&block_sums(atoms.system)->molecular_kinetic[axis],
                       __dmul_rn(__dmul_rn(half_mass, component[axis]), component[axis]));
}

/* A block owns a large molecule. */
template <bool with_kinetic>
static __global__ void __launch_bounds__(MOLECULE_THREADS, 2)
    find_centres(Atoms atoms, Molecules molecules, Velocities velocities)
{
    constexpr int IN_FLIGHT = with_kinetic ? 1 : 5; /* atoms; more where a step waits for this kernel */
    const int molecule = (int)blockIdx.x;
    const int2 range = molecules.range[molecule];
    const double per_mass = molecules.mass[molecule] > 0 ? LARGE_SCALE / molecules.mass[molecule] : 0;
    Fixed sum[with_kinetic ? 6 : 3] = {};
    BW_KEEP_LOOP
    for (int first = range.x; first < range.y; first += IN_FLIGHT * MOLECULE_THREADS) {
        int atom[IN_FLIGHT] = {};
        BW_UNROLL
        for (int b = 0; b < IN_FLIGHT; b++) {
            const int k = first + b * MOLECULE_THREADS + (int)threadIdx.x;
            atom[b] = k < range.y ? molecules.atom[k] : -1;
        }
        grid_dependency_wait();
        BW_UNROLL
        for (int b = 0; b < IN_FLIGHT; b++) {
            /* Without a branch, so that all loads start together. */
            const int loaded = max(atom[b], 0);
            const bool counts = atom[b] >= 0 && is_home(atoms.system.home, loaded);
            const double scale = __dmul_rn(atoms.mass[loaded], per_mass);
            add_counts(sum, atoms.system.position[loaded], scale, counts);
            if constexpr (with_kinetic)
                add_counts(sum + 3, scaled_velocity(velocities.value[loaded], *velocities.scale), scale,
                           counts);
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

/* A thread owns a large molecule. */
static __global__ void find_large_centres(Atoms atoms, Molecules molecules, bool with_kinetic)
{
    grid_dependency_wait();
    if (thread_index() >= molecules.large_count)
        return;
    const LargeSums sums = molecules.partial[thread_index()];
    finish_large(atoms, molecules, thread_index(), sums.word, with_kinetic);
}

/* A whole warp adds its lanes' shares of the molecular virial less the atomic. */
DEVICE_INLINE void add_internal_virial(const Atoms &atoms, DVec arm, DVec force)
{
    const double term[3] = {0.5 * arm.x * force.x, 0.5 * arm.y * force.y, 0.5 * arm.z * force.z};
    add_each(block_sums(atoms.system)->internal_virial, term);
}

/* A batch's atoms, by member. */
struct BatchAtoms {
    DVec position[BATCH_ATOMS];
    DVec vector[BATCH_ATOMS]; /* the velocity, and then the force */
    double mass[BATCH_ATOMS];
    int atom[BATCH_ATOMS], sorted_index[BATCH_ATOMS];
};

/* A whole warp calls it. A hand-over moves virial between the atomic part and the internal. */
DEVICE_INLINE void hand_over_in_batch(const Atoms &atoms, const BatchShare &share, const BatchAtoms &batch)
{
    const DeviceSystem &system = atoms.system;
    float virial[TENSOR_SIZE] = {};
    if (share.has_point) {
        const BatchPoint &point = share.point;
        const Vec force = vec_between(batch.vector[point.member], dvec(0, 0, 0));
        const DVec parent = batch.position[point.parent];
        const Vec first = vec_between(batch.position[point.frame[0]], parent);
        const Vec second = vec_between(batch.position[point.frame[1]], parent);
        const FrameForces frame =
            extra_point_hand_over(first, second, (float)point.along, (float)point.across, force);
        write_force(atoms, batch.atom[point.member], batch.sorted_index[point.member], FixedForce{});
        add_force(system, batch.atom[point.frame[0]], frame.first);
        add_force(system, batch.atom[point.frame[1]], frame.second);
        add_force(system, batch.atom[point.parent], vec_sub(force, vec_add(frame.first, frame.second)));
        add_outer_product(virial, first, frame.first);
        add_outer_product(virial, second, frame.second);
        add_outer_product(virial, vec_between(parent, batch.position[point.member]), force);
    }
    const float internal[3] = {0.5f * virial[XX], 0.5f * virial[YY], 0.5f * virial[ZZ]};
    add_each(block_sums(system)->internal_virial, internal);
    add_each_virial(block_sums(system), virial, -0.5f);
}

/* A whole warp calls it. `members` may be empty. */
DEVICE_INLINE void add_small_kinetic(const Atoms &atoms, int2 members, const BatchAtoms &batch)
{
    const Moment momentum = moment_of(members, batch.mass, batch.vector);
    const DVec p = momentum.sum;
    const double half = 0.5 * momentum.inverse_mass,
                 kinetic[3] = {half * p.x * p.x, half * p.y * p.y, half * p.z * p.z};
    add_each(block_sums(atoms.system)->molecular_kinetic, kinetic);
}

/* The restraints that the forces have in them. */
struct RestraintTerms {
    const BondedTerm *term;
    const DVec *reference;
    int count;
};

/* A whole warp calls it. As in sander, restraints stay out of the virial. */
DEVICE_INLINE void cancel_restraint_virial(const Atoms &atoms, const Molecules &molecules,
                                           const RestraintTerms &restraints, int number)
{
    const BondedTerm term = restraints.term[min(number, restraints.count - 1)];
    const int atom = term.atom.x, molecule = molecules.of_atom[atom];
    const int2 range = molecules.range[molecule];
    grid_dependency_wait();
    DVec arm = dvec(0, 0, 0), force = arm;
    if (number < restraints.count && is_home(atoms.system.home, atom)) {
        const DVec *position = atoms.system.position;
        DVec centre = dvec(0, 0, 0);
        if (molecule < molecules.large_count) {
            centre = molecules.centre[molecule];
        } else {
            double total = 0;
            BW_KEEP_LOOP
            for (int k = range.x; k < range.y; k++) {
                total += atoms.mass[molecules.atom[k]];
                centre = dvec_add_scaled(centre, position[molecules.atom[k]], atoms.mass[molecules.atom[k]]);
            }
            centre = dvec_scale(centre, total > 0 ? 1 / total : 0);
        }
        const Vec stretch = vec_between(position[atom], restraints.reference[number]);
        const Vec pull = vec_scale(stretch, restraint_term(0, term.parameter.x).scale);
        arm = dvec_sub(centre, position[atom]);
        force = dvec(pull.x, pull.y, pull.z);
    }
    add_internal_virial(atoms, arm, force);
}

/* A block owns a batch; in the blocks after those, a thread owns a restraint. All that needs no force is done
 * while the last force kernels still run. */
static __global__ void __launch_bounds__(BATCH_ATOMS)
    sum_internal_virial(const __grid_constant__ Atoms atoms, const __grid_constant__ Molecules molecules,
                        Velocities velocities, RestraintTerms restraints)
{
    __shared__ BatchAtoms batch;
    __shared__ DVec centre[BATCH_ATOMS];
    launch_dependents(); /* an update that follows loads its state meanwhile */
    if ((int)blockIdx.x >= molecules.batch_count) {
        cancel_restraint_virial(atoms, molecules, restraints,
                                thread_index() - molecules.batch_count * BATCH_ATOMS);
        return;
    }
    const BatchShare share = load_batch_share(atoms, molecules);
    const int member = (int)threadIdx.x;
    if (share.atom >= 0) {
        batch.position[member] = atoms.system.position[share.atom];
        if (velocities.value)
            batch.vector[member] = scaled_velocity(velocities.value[share.atom], *velocities.scale);
        batch.mass[member] = share.mass;
        batch.atom[member] = share.atom;
        batch.sorted_index[member] = share.sorted_index;
    }
    __syncthreads();
    if (__any_sync(ALL_LANES, share.members.x < share.members.y)) {
        centre[member] = centre_of(share.members, batch.mass, batch.position);
        if (velocities.value)
            add_small_kinetic(atoms, share.members, batch);
    }
    const int atom_molecule = molecules.batch[blockIdx.x].first_molecule + share.atom_molecule;
    __syncthreads();
    grid_dependency_wait();

    DVec arm = dvec(0, 0, 0), force = arm;
    if (share.atom >= 0) {
        const DVec mean = mean_force(atoms);
        arm = dvec_sub(batch.position[member], atom_molecule < molecules.large_count
                                                   ? molecules.centre[atom_molecule]
                                                   : centre[share.atom_molecule]);
        force = batch.vector[member] = force_value(read_force(atoms, share.atom, share.sorted_index));
        force = dvec_add_scaled(force, mean, share.mass > 0 ? -1 : 0);
    }
    __syncthreads();
    if (share.has_points)
        hand_over_in_batch(atoms, share, batch);
    add_internal_virial(atoms, arm, force);
}

/* The tables of Molecules, on the host. */
struct HostTables {
    int2 *range;
    double *mass;
    int *atom, *of_atom, *place; /* an atom's place is its index in `atom` */
    unsigned char *of_member;
    MoleculeBatch *batch;
    int *batch_of; /* per atom */
    BatchPoint *point;
};

static void list_molecules(Molecules *molecules, const Topology *topology, const HostTables &host)
{
    const int *start = topology->molecule_start;
    for (int large = 1, listed = 0; large >= 0; large--) {
        molecules->large_count = molecules->count;
        for (int m = 0; m < topology->molecule_count; m++) {
            if ((start[m + 1] - start[m] > SMALL_MOLECULE) != large)
                continue;
            host.range[molecules->count] = make_int2(listed, listed + start[m + 1] - start[m]);
            for (int k = start[m]; k < start[m + 1]; k++) {
                const int atom = topology->molecule_atom[k];
                host.place[atom] = listed;
                host.atom[listed++] = atom;
                host.of_atom[atom] = molecules->count;
                host.mass[molecules->count] += topology->mass[atom];
            }
            molecules->count++;
        }
    }
}

/* A molecule that a batch can hold is never cut. */
static void cut_batches(Molecules *molecules, const HostTables &host)
{
    MoleculeBatch *batch = NULL;
    for (int m = 0; m < molecules->count; m++) {
        const int2 range = host.range[m];
        for (int k = range.x; k < range.y; k++) {
            const int wanted = k == range.x && range.y - k <= BATCH_ATOMS ? range.y - k : 1;
            if (!batch || batch->atom_count + wanted > BATCH_ATOMS ||
                m - batch->first_molecule >= BATCH_ATOMS) {
                batch = &host.batch[molecules->batch_count++];
                *batch = MoleculeBatch{k, 0, m, 0, 0, 0};
            }
            batch->atom_count++;
            batch->molecule_count = m - batch->first_molecule + 1;
            host.of_member[k] = (unsigned char)(m - batch->first_molecule);
            host.batch_of[host.atom[k]] = molecules->batch_count - 1;
        }
    }
}

static void list_points(Molecules *molecules, const Topology *topology, const HostTables &host)
{
    const ExtraPoint *const first = topology->extra_point, *const end = first + topology->extra_point_count;
    for (const ExtraPoint *point = first; point != end; point++)
        for (const int atom : {point->parent, point->frame[0], point->frame[1]})
            molecules->lacks_points |= host.batch_of[atom] != host.batch_of[point->atom];
    if (molecules->lacks_points)
        return;
    for (const ExtraPoint *point = first; point != end; point++)
        host.batch[host.batch_of[point->atom]].point_count++;
    for (int b = 0, listed = 0; b < molecules->batch_count; b++)
        host.batch[b].first_point = listed += host.batch[b].point_count;
    for (const ExtraPoint *point = first; point != end; point++) {
        MoleculeBatch &batch = host.batch[host.batch_of[point->atom]];
        const auto member = [&](int atom) { return (unsigned char)(host.place[atom] - batch.first_atom); };
        host.point[--batch.first_point] = BatchPoint{member(point->atom),
                                                     member(point->parent),
                                                     {member(point->frame[0]), member(point->frame[1])},
                                                     point->along,
                                                     point->across};
    }
}

static bw_status upload_tables(Molecules *molecules, const Topology *topology, const HostTables &host,
                               Arena *arena, Error *error)
{
    list_molecules(molecules, topology, host);
    cut_batches(molecules, host);
    list_points(molecules, topology, host);
    const size_t atoms = (size_t)topology->atom_count;
    TRY(arena_upload(arena, &molecules->range, host.range, (size_t)molecules->count, error));
    TRY(arena_upload(arena, &molecules->mass, host.mass, (size_t)molecules->large_count, error));
    TRY(arena_upload(arena, &molecules->of_atom, host.of_atom, topology->restraint_count ? atoms : 0, error));
    TRY(arena_upload(arena, &molecules->of_member, host.of_member, atoms, error));
    TRY(arena_upload(arena, &molecules->batch, host.batch, (size_t)molecules->batch_count, error));
    TRY(arena_upload(arena, &molecules->point, host.point, (size_t)topology->extra_point_count, error));
    return arena_upload(arena, &molecules->atom, host.atom, atoms, error);
}

template <typename T> static bool allocate_table(T **table, int count, Error *error)
{
    return (*table = (T *)allocate((size_t)count, sizeof(T), error)) != NULL;
}

bw_status molecules_create(Molecules *molecules, const Topology *topology, bool is_divided, Arena *arena,
                           Error *error)
{
    const int count = topology->molecule_count, atoms = topology->atom_count;
    HostTables host = {};
    const bool allocated =
        allocate_table(&host.range, count, error) && allocate_table(&host.mass, count, error) &&
        allocate_table(&host.atom, atoms, error) && allocate_table(&host.of_atom, atoms, error) &&
        allocate_table(&host.place, atoms, error) && allocate_table(&host.of_member, atoms, error) &&
        allocate_table(&host.batch, count + atoms / BATCH_ATOMS, error) &&
        allocate_table(&host.batch_of, atoms, error) &&
        allocate_table(&host.point, topology->extra_point_count, error);
    *molecules = Molecules{};
    const bw_status status =
        allocated ? upload_tables(molecules, topology, host, arena, error) : BW_ERROR_MEMORY;
    for (void *table :
         std::initializer_list<void *>{host.range, host.mass, host.atom, host.of_atom, host.place,
                                       host.of_member, host.batch, host.batch_of, host.point})
        free(table);
    TRY(status);
    const size_t large = (size_t)molecules->large_count;
    if (is_divided && large > 0)
        TRY(arena_allocate(arena, &molecules->partial, large, FILL_WORK, error));
    return arena_allocate(arena, &molecules->centre, large, FILL_WORK, error);
}

void molecules_enqueue_centres(const Molecules &molecules, const Atoms &atoms, Velocities velocities,
                               Queue *queue)
{
    if (molecules.large_count > 0)
        launch(queue, velocities.value ? find_centres<true> : find_centres<false>,
               shape(molecules.large_count, MOLECULE_THREADS), atoms, molecules, velocities);
}

void molecules_enqueue_large_centres(const Molecules &molecules, const Atoms &atoms, bool with_kinetic,
                                     Queue *queue)
{
    launch(queue, find_large_centres, shape_for(molecules.large_count, WARP), atoms, molecules, with_kinetic);
}

void molecules_enqueue_virial(const Molecules &molecules, const Atoms &atoms, Velocities velocities,
                              const Bonded &bonded, int restraints, Queue *queue)
{
    const RestraintTerms terms = {bonded.term + bonded.end[BONDED_RESTRAINT - 1], bonded.reference,
                                  restraints};
    launch(queue, sum_internal_virial,
           shape(molecules.batch_count + ceil_div(restraints, BATCH_ATOMS), BATCH_ATOMS), atoms, molecules,
           velocities, terms);
}
