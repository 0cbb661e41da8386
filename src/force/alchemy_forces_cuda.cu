/* The perturbed terms of an evaluation on the GPU. They are few, so one launch has them all. */
#include "force/alchemy_difference_cuda.cuh"
#include "force/alchemy_pairs_cuda.cuh"
#include "force/alchemy_terms_cuda.cuh"

/* A small system has more slices than it needs, so that no thread meets many candidates. */
constexpr int SHORT_SLICE_ATOMS = 128, MOST_SHORT_SLICES = 8;

/* One thread. */
DEVICE_INLINE void add_constants(const AlchemyWork &work)
{
    Energies constant = {};
    ewald_constants_add(&work.tables.weights->constants, work.system.status->cell.volume, &constant);
    ForceSums *sums = work.system.sums;
    atomic_sum_add(&sums->energy[ENERGY_LJ], constant.term[ENERGY_LJ]);
    atomic_sum_add(&sums->energy[ENERGY_COULOMB], constant.term[ENERGY_COULOMB]);
    BW_UNROLL
    for (int d = XX; d <= ZZ; d++)
        atomic_sum_add(&sums->virial[d], constant.virial[d]);
}

/* A block has one task. */
template <bool SUMS>
static __global__ void __launch_bounds__(ALCHEMY_THREADS, SUMS ? 4 : 5)
    add_perturbed_terms(const __grid_constant__ AlchemyWork work)
{
    grid_dependency_wait();
    if (SUMS && work.adds_constants && thread_index() == 0)
        add_constants(work);
    const int block = (int)blockIdx.x;
    const auto thread_in = [&](AlchemyTask task) {
        return thread_index() - work.end[task - 1] * ALCHEMY_THREADS;
    };
    if (block < work.end[TASK_SEARCH])
        search_pairs<SUMS>(work, block);
    else if (block < work.end[TASK_DIFFERENCE_PAIRS])
        add_difference_pair<SUMS>(work, thread_in(TASK_DIFFERENCE_PAIRS));
    else if (block < work.end[TASK_LISTED_TERMS])
        add_listed_term<SUMS>(work, thread_in(TASK_LISTED_TERMS));
    else if (block < work.end[TASK_LISTED_PAIRS])
        add_listed_pair<SUMS>(work, thread_in(TASK_LISTED_PAIRS));
    else if (block < work.end[TASK_RESTRAINTS])
        add_restraint<SUMS>(work, thread_in(TASK_RESTRAINTS));
}

/* It has no tasks yet. */
static AlchemyWork work_for(const ForceCuda *forces, unsigned wanted)
{
    AlchemyWork work = {};
    work.tables = forces->alchemy->tables;
    work.system = forces->atoms.system;
    work.sorted = forces->atoms.sorted;
    if (forces->gb && forces->alchemy->is_first_rank)
        work.sorted.own = Range{0, work.system.atom_count};
    work.table = forces->alchemy->grid.mesh;
    work.reference = forces->bonded.reference;
    work.with_energy = wanted & WANT_ENERGY;
    work.with_virial = !forces->gb && wanted & WANT_VIRIAL;
    work.takes_images = forces->images.images_terms;
    work.care = forces->pme.care;
    return work;
}

static void enqueue_tasks(AlchemyWork work, const long long (&threads)[ALCHEMY_TASKS], Queue *queue)
{
    int blocks = 0;
    for (int task = 0; task < ALCHEMY_TASKS; task++)
        work.end[task] = blocks += ceil_div(threads[task], ALCHEMY_THREADS);
    queue_stage(queue, "perturbed atoms");
    if (blocks > 0 || work.adds_constants)
        launch(queue,
               work.with_energy || work.with_virial ? add_perturbed_terms<true> : add_perturbed_terms<false>,
               shape(max(blocks, 1), ALCHEMY_THREADS), work);
}

void alchemy_cuda_fork(const ForceCuda *forces, unsigned wanted, Queue *queue)
{
    AlchemyCuda *alchemy = forces->alchemy;
    if (!alchemy)
        return;
    const AlchemyTables &tables = alchemy->tables;
    AlchemyWork work = work_for(forces, wanted);
    const int searched = work.sorted.own.end - work.sorted.own.first, charges = tables.differences.count;
    work.slices =
        max(ceil_div(searched, SLICE_ATOMS), min(ceil_div(searched, SHORT_SLICE_ATOMS), MOST_SHORT_SLICES));
    work.adds_constants = alchemy->is_first_rank && !forces->gb && wanted;
    long long threads[ALCHEMY_TASKS] = {};
    threads[TASK_SEARCH] =
        (long long)ceil_div(tables.atoms.count, SEARCH_GROUP) * work.slices * ALCHEMY_THREADS;
    if (alchemy->grid.is_table)
        threads[TASK_DIFFERENCE_PAIRS] = charges * partners_in_ring(charges) * PAIR_LANES;
    if (alchemy->is_first_rank) {
        for (const Bonded &set : tables.set)
            threads[TASK_LISTED_TERMS] += entries_in(set);
        threads[TASK_LISTED_PAIRS] = tables.pairs.count;
    }
    if (!work.with_virial && (alchemy->is_first_rank || forces->domain))
        threads[TASK_RESTRAINTS] = tables.restraints.count;

    /* Its blocks must not wait for the plain pairs to leave a place. */
    Queue *const side = branch_fork(&alchemy->branch, queue);
    const int priority = side->priority;
    side->priority = side->urgent_priority;
    enqueue_tasks(work, threads, side);
    side->overlap_launches = queue->overlap_launches;
    difference_grid_enqueue(forces, wanted, side);
    side->overlap_launches &= side == queue;
    side->priority = priority;
}

void alchemy_cuda_join(const ForceCuda *forces, Queue *queue)
{
    if (forces->alchemy)
        branch_join(&forces->alchemy->branch, queue);
}

void alchemy_cuda_finish(const ForceCuda *forces, unsigned wanted, Queue *queue)
{
    if (!forces->alchemy || !wanted)
        return;
    const AlchemyWork work = work_for(forces, wanted);
    long long threads[ALCHEMY_TASKS] = {};
    threads[TASK_RESTRAINTS] = work.tables.restraints.count;
    if (work.with_virial)
        enqueue_tasks(work, threads, queue);
    if (!work.with_energy)
        return;
    enqueue_mixed_potential(forces, queue);
    enqueue_alchemy_totals(forces, queue);
}
