#include "bonded/nmr_cuda.cuh"

#include <stdlib.h>

constexpr int NMR_THREADS = 256;
/* A batch ends with the restraint that takes it past so many members. */
constexpr int BATCH_MEMBERS = 2 * NMR_THREADS;
constexpr int MEMBERS_IN_FLIGHT = 4; /* of a thread, since a large group waits on memory alone */

DEVICE_INLINE void add_to_point(NmrPoint *point, NmrPoint moment)
{
    atomicAdd(&point->x, moment.x);
    atomicAdd(&point->y, moment.y);
    atomicAdd(&point->z, moment.z);
}

/* A whole warp calls this, with -1 for no point. The lanes of the first lane's point add as one. */
DEVICE_INLINE void add_moments(NmrPoint *points, int point, NmrPoint moment)
{
    const int common = __shfl_sync(ALL_LANES, point, 0);
    if (common < 0)
        return;
    const NmrPoint own = point == common ? moment : NmrPoint{};
    const NmrPoint total = {warp_sum(own.x), warp_sum(own.y), warp_sum(own.z)};
    if (threadIdx.x % WARP == 0)
        add_to_point(points + common, total);
    else if (point >= 0 && point != common)
        add_to_point(points + point, moment);
}

/* A thread keeps its sum for as long as the whole warp stays with its points. */
DEVICE_INLINE void sum_points(const NmrTerms &terms, const DeviceSystem &system, int first, int end)
{
    int point = -1;
    NmrPoint sum = {};
    for (int base = first; base < end; base += MEMBERS_IN_FLIGHT * NMR_THREADS) {
        int next_point[MEMBERS_IN_FLIGHT] = {};
        NmrPoint moment[MEMBERS_IN_FLIGHT] = {};
        BW_UNROLL
        for (int k = 0; k < MEMBERS_IN_FLIGHT; k++) {
            const int index = base + k * NMR_THREADS + (int)threadIdx.x;
            const NmrMember member = terms.member[min(index, end - 1)];
            const NmrPoint any = nmr_member_moment(system.position[member.atom], member.share);
            next_point[k] = index < end ? member.point : -1;
            moment[k] = is_home(system.home, member.atom) ? any : NmrPoint{};
        }
        BW_UNROLL
        for (int k = 0; k < MEMBERS_IN_FLIGHT; k++) {
            if (__any_sync(ALL_LANES, next_point[k] != point)) {
                add_moments(terms.point, point, sum);
                sum = NmrPoint{};
            }
            point = next_point[k];
            sum = NmrPoint{sum.x + moment[k].x, sum.y + moment[k].y, sum.z + moment[k].z};
        }
    }
    add_moments(terms.point, point, sum);
}

DEVICE_INLINE void add_member_forces(const NmrTerms &terms, const DeviceSystem &system, int first, int end)
{
    for (int base = first + (int)threadIdx.x; base < end; base += MEMBERS_IN_FLIGHT * NMR_THREADS) {
        int atom[MEMBERS_IN_FLIGHT] = {};
        Vec force[MEMBERS_IN_FLIGHT] = {};
        BW_UNROLL
        for (int k = 0; k < MEMBERS_IN_FLIGHT; k++) {
            const NmrMember member = terms.member[min(base + k * NMR_THREADS, end - 1)];
            atom[k] = base + k * NMR_THREADS < end && is_home(system.home, member.atom) ? member.atom : -1;
            force[k] = nmr_member_force(&terms, member);
        }
        BW_UNROLL
        for (int k = 0; k < MEMBERS_IN_FLIGHT; k++)
            if (atom[k] >= 0)
                add_force(system, atom[k], force[k]);
    }
}

/* Scales the forces that nmr_evaluate has left, and returns the energy scaled alike. */
DEVICE_INLINE double weigh(const NmrCuda &nmr, int index, double energy)
{
    const NmrRestraint &restraint = nmr.terms.restraint[index];
    for (int p = restraint.first_point; p < restraint.first_point + restraint.point_count; p++)
        nmr.terms.force[p] = dvec_scale(nmr.terms.force[p], nmr.weight[index]);
    nmr.whole_energy[index] = energy;
    return nmr.weight[index] * energy;
}

/* A block owns a batch of restraints, with their points and members, so its barriers are enough to part the
 * phases. A thread owns a restraint in the second, and members in the others. */
static __global__ void __launch_bounds__(NMR_THREADS, 2)
    add_nmr_restraints(const __grid_constant__ NmrCuda nmr, const __grid_constant__ DeviceSystem system,
                       NmrWork work)
{
    const NmrBatch first = nmr.batch[blockIdx.x], end = nmr.batch[blockIdx.x + 1];
    grid_dependency_wait();
    if (work.sums_points)
        sum_points(nmr.terms, system, first.first_member, end.first_member);
    __syncthreads();
    const int index = first.first_restraint + (int)threadIdx.x;
    if (work.evaluates && index < end.first_restraint) {
        const double whole = nmr_evaluate(&nmr.terms, index, system.status->step, work.recording);
        const double energy = nmr.weight ? weigh(nmr, index, whole) : whole;
        if (work.with_energy && energy != 0)
            atomic_sum_add(nmr.energy + nmr_energy_slot(nmr.terms.restraint[index].kind), energy);
    }
    __syncthreads();
    if (work.adds_forces)
        add_member_forces(nmr.terms, system, first.first_member, end.first_member);
}

static __global__ void total_nmr_energies(Sum *sums, Energies *energies)
{
    grid_dependency_wait();
    for (int kind = 0; kind < NMR_ENERGIES; kind++) {
        energies->nmr[kind] = sum_value(sums[kind]);
        energies->term[ENERGY_RESTRAINT] += energies->nmr[kind];
        sums[kind] = Sum{};
    }
}

static bw_status upload_batches(NmrCuda *nmr, const Topology *topology, Arena *arena, Error *error)
{
    NmrBatch *batch = (NmrBatch *)allocate((size_t)topology->nmr_count + 1, sizeof *batch, error);
    if (!batch)
        return BW_ERROR_MEMORY;
    int last = 0;
    for (int r = 0; r < topology->nmr_count; r++)
        if (r - batch[last].first_restraint == NMR_THREADS ||
            topology->nmr[r].first_member - batch[last].first_member >= BATCH_MEMBERS)
            batch[++last] = NmrBatch{r, topology->nmr[r].first_member};
    nmr->batch_count = last + 1;
    batch[last + 1] = NmrBatch{topology->nmr_count, topology->nmr_member_count};
    const bw_status status = arena_upload(arena, &nmr->batch, batch, (size_t)last + 2, error);
    free(batch);
    return status;
}

bw_status nmr_cuda_create(NmrCuda *nmr, const Topology *topology, const Settings *settings, Arena *arena,
                          Error *error)
{
    const DynamicsSettings &dynamics = settings->dynamics;
    const size_t count = (size_t)topology->nmr_count, points = (size_t)topology->nmr_point_count;
    if (count == 0)
        return BW_OK;
    NmrTerms &terms = nmr->terms;
    terms.count = topology->nmr_count;
    terms.ramp_count =
        is_ramped(dynamics.ramp, dynamics.ramp_count, RAMP_NMR_WEIGHT) ? dynamics.ramp_count : 0;
    terms.log_interval = dynamics.nmr_log_interval;
    terms.log_capacity = nmr_log_capacity(terms.count, terms.log_interval);
    TRY(arena_upload(arena, &terms.restraint, topology->nmr, count, error));
    TRY(arena_upload(arena, &terms.member, topology->nmr_member, (size_t)topology->nmr_member_count, error));
    TRY(arena_upload(arena, &terms.ramp, dynamics.ramp, (size_t)terms.ramp_count, error));
    TRY(arena_allocate(arena, &terms.point, points, FILL_ZERO, error));
    TRY(arena_allocate(arena, &terms.force, points, FILL_WORK, error));
    TRY(arena_allocate(arena, &terms.log, (size_t)(terms.log_capacity + 1) * count * NMR_COLUMNS, FILL_WORK,
                       error));
    TRY(arena_allocate(arena, &nmr->energy, NMR_ENERGIES, FILL_ZERO, error));
    return upload_batches(nmr, topology, arena, error);
}

void nmr_cuda_enqueue(const NmrCuda &nmr, const DeviceSystem &system, const NmrWork &work, Queue *queue)
{
    /* Its few blocks take long, so they must not wait for the pairs to leave a place. */
    const int priority = queue->priority;
    queue->priority = queue->urgent_priority;
    queue_stage(queue, "NMR restraints");
    launch(queue, add_nmr_restraints, shape(nmr.batch_count, NMR_THREADS), nmr, system, work);
    queue->priority = priority;
}

void nmr_cuda_enqueue_total(const NmrCuda &nmr, Energies *energies, Queue *queue)
{
    launch(queue, total_nmr_energies, shape(1, 1), nmr.energy, energies);
}
