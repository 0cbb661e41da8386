#include "force/results.cuh"

struct alignas(16) ForceRecord {
    long long atom;
    Fixed force[3];
};

struct Results {
    ResultsHead *head;
    unsigned *force; /* [axis * sorted indices + sorted index], over the region's sorted indices */
    ForceRecord *record;
};

size_t results_bytes(const Region &region, int records)
{
    return sizeof(ResultsHead) + 3 * (size_t)region.supercluster_count * SUPERCLUSTER * sizeof(unsigned) +
           (size_t)records * sizeof(ForceRecord);
}

static Results results_at(const Region &region, char *results)
{
    return Results{(ResultsHead *)results, (unsigned *)(results + sizeof(ResultsHead)),
                   (ForceRecord *)(results + results_bytes(region, 0))};
}

/* A thread owns a sorted index of the region, an atom and a word of the sums. */
static __global__ void __launch_bounds__(SUPERCLUSTER)
    take_results(DeviceSystem system, SortedAtoms sorted, Region region, Results results)
{
    grid_dependency_wait();
    const int index = thread_index(), padded_count = region.supercluster_count * SUPERCLUSTER;
    for (int axis = 0; axis < 3 && index < padded_count; axis++) {
        unsigned &word = sorted.force[axis * sorted.padded_count +
                                      region.supercluster[blockIdx.x] * SUPERCLUSTER + (int)threadIdx.x];
        results.force[axis * padded_count + index] = word;
        word = 0;
    }
    if (index < system.atom_count) {
        Fixed *force = system.force + index;
        const ForceRecord record = {index, {force[0], force[system.stride], force[2 * system.stride]}};
        if (record.force[0] | record.force[1] | record.force[2]) {
            results.record[atomicAdd(&results.head->records, 1)] = record;
            force[0] = force[system.stride] = force[2 * system.stride] = 0;
        }
    }
    take_findings(system, results.head->findings, index);
}

/* A thread owns a sorted index of the region, a record and a word of the sums. */
static __global__ void __launch_bounds__(SUPERCLUSTER)
    add_results(DeviceSystem system, SortedAtoms sorted, Region region, int records, Results results)
{
    grid_dependency_wait();
    const int index = thread_index(), padded_count = region.supercluster_count * SUPERCLUSTER;
    for (int axis = 0; axis < 3 && index < padded_count; axis++)
        atomicAdd(&sorted.force[axis * sorted.padded_count + region.supercluster[blockIdx.x] * SUPERCLUSTER +
                                (int)threadIdx.x],
                  results.force[axis * padded_count + index]);
    for (int axis = 0; axis < 3 && index < records; axis++)
        atomicAdd(&system.force[axis * system.stride + results.record[index].atom],
                  results.record[index].force[axis]);
    add_findings(system, results.head->findings, index);
}

static Shape results_shape(const Region &region, int items)
{
    static_assert(SUM_WORDS <= SUPERCLUSTER, "one block has the sums");
    return shape_for(max(region.supercluster_count * SUPERCLUSTER, items), SUPERCLUSTER);
}

void results_enqueue_take(const Whole &whole, const Region &region, char *results, Queue *queue)
{
    queue_note(queue, cudaMemsetAsync(results, 0, sizeof(ResultsHead), queue->stream));
    launch(queue, take_results, results_shape(region, whole.system.atom_count), whole.system, whole.sorted,
           region, results_at(region, results));
}

void results_enqueue_add(const Whole &whole, const Region &region, int records, char *results, Queue *queue)
{
    launch(queue, add_results, results_shape(region, records), whole.system, whole.sorted, region, records,
           results_at(region, results));
}
