/* From alchemy's sums on the GPU to its report. */
#include "force/alchemy_tables_cuda.cuh"

constexpr int REPORT_THREADS = 256;
constexpr int SUM_WORDS = sizeof(AlchemySums) / sizeof(Fixed),
              TOTAL_WORDS = sizeof(AlchemyTotals) / sizeof(Fixed);

/* One block; a thread owns some restraints, and then some words. Every rank has evaluated all NMR restraints,
 * so they come after the sum over ranks. */
static __global__ void take_sums(AlchemySums *sums, AlchemyResults *results, const Status *status,
                                 DeviceList<PerturbedNmr> perturbed, const NmrRestraint *restraint,
                                 const double *whole_energy)
{
    grid_dependency_wait();
    for (int k = (int)threadIdx.x; k < perturbed.count; k += REPORT_THREADS) {
        const PerturbedNmr own = perturbed.item[k];
        note_term(sums, own.touched, ENERGY_RESTRAINT, whole_energy[own.number]);
        if (own.touched.soft_atoms)
            atomic_sum_add(
                &sums->unmixed_nmr[own.touched.region - 1][nmr_energy_slot(restraint[own.number].kind)],
                whole_energy[own.number]);
    }
    __syncthreads();
    Fixed *const latest = (Fixed *)&results->latest.sums, *const previous = (Fixed *)&results->previous.sums;
    for (int word = (int)threadIdx.x; word < SUM_WORDS; word += REPORT_THREADS) {
        previous[word] = latest[word];
        latest[word] = atomicExch((Fixed *)sums + word, Fixed{});
    }
    if (threadIdx.x == 0) {
        results->previous.volume = results->latest.volume;
        results->latest.volume = status->cell.volume;
    }
}

void enqueue_alchemy_totals(const ForceCuda *forces, Queue *queue)
{
    const AlchemyCuda *alchemy = forces->alchemy;
    if (forces->ranks)
        ranks_enqueue_sum(forces->ranks, alchemy->tables.sums, sizeof(AlchemySums), queue);
    queue_stage(queue, "energy and virial");
    launch(queue, take_sums, shape(1, REPORT_THREADS), alchemy->tables.sums, alchemy->results,
           forces->atoms.system.status, alchemy->nmr, forces->nmr.terms.restraint, forces->nmr.whole_energy);
}

/* A thread owns a word. */
static __global__ void undo_rejected_sums(AlchemyResults *results, const int *is_decided,
                                          const int *is_accepted)
{
    grid_dependency_wait();
    if (thread_index() < TOTAL_WORDS && !(*is_decided && *is_accepted))
        ((Fixed *)&results->latest)[thread_index()] = ((const Fixed *)&results->previous)[thread_index()];
}

void alchemy_cuda_judge_trial(const ForceCuda *forces, const int *is_decided, const int *is_accepted,
                              Queue *queue)
{
    if (forces->alchemy)
        launch(queue, undo_rejected_sums, shape_for(TOTAL_WORDS, REPORT_THREADS), forces->alchemy->results,
               is_decided, is_accepted);
}

/* A thread owns a perturbed atom. */
static __global__ void note_velocities(DeviceList<PerturbedAtom> atoms, Velocities velocities,
                                       DVec *old_velocity, AlchemyResults *results)
{
    grid_dependency_wait();
    const int index = thread_index();
    if (index < REGIONS)
        results->soft_kinetic[index] = Sum{};
    if (index < atoms.count)
        old_velocity[index] =
            scaled_velocity(velocities.value[atoms.item[index].particle], *velocities.scale);
}

/* A thread owns a perturbed atom. */
static __global__ void sum_soft_kinetic(const __grid_constant__ AlchemyTables tables, Atoms atoms,
                                        const DVec *old_velocity, const DVec *velocity, double factor,
                                        AlchemyResults *results)
{
    grid_dependency_wait();
    if (thread_index() >= tables.atoms.count)
        return;
    const PerturbedAtom atom = tables.atoms.item[thread_index()];
    if (tables.occupant[REGIONS * atom.particle + atom.side].presence != PRESENCE_SOFT ||
        !is_home(atoms.system.home, atom.particle))
        return;
    const DVec both = dvec_add(old_velocity[thread_index()], velocity[atom.particle]);
    atomic_sum_add(&results->soft_kinetic[atom.side],
                   factor * 0.5 * atoms.mass[atom.particle] * dvec_dot(both, both));
}

void alchemy_cuda_note_velocities(const ForceCuda *forces, Velocities velocities, Queue *queue)
{
    if (const AlchemyCuda *alchemy = forces->alchemy)
        launch(queue, note_velocities, shape_for(alchemy->tables.atoms.count, REPORT_THREADS),
               alchemy->tables.atoms, velocities, alchemy->old_velocity, alchemy->results);
}

void alchemy_cuda_sum_kinetic(const ForceCuda *forces, const DVec *velocity, double factor, Queue *queue)
{
    const AlchemyCuda *alchemy = forces->alchemy;
    if (!alchemy)
        return;
    launch(queue, sum_soft_kinetic, shape_for(alchemy->tables.atoms.count, REPORT_THREADS), alchemy->tables,
           forces->atoms, alchemy->old_velocity, velocity, factor, alchemy->results);
    if (forces->domain)
        ranks_enqueue_sum(forces->ranks, alchemy->results->soft_kinetic, sizeof(Sum[REGIONS]), queue);
}

bw_status alchemy_cuda_get_report(const ForceCuda *forces, AlchemyReport *report, Error *error)
{
    AlchemyResults results = {};
    TRY(arena_copy(forces->arena, &results, forces->alchemy->results, sizeof results, error));
    *report = AlchemyReport{};
    alchemy_write_report(&forces->alchemy->parts, &results.latest.sums, results.latest.volume, report);
    for (int side = 0; side < REGIONS; side++)
        report->soft_kinetic[side] = sum_value(results.soft_kinetic[side]);
    return BW_OK;
}
