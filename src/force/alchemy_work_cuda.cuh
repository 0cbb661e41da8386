/* What one launch of the perturbed terms does. Each pair's and each term's part of a sum is rounded on its
 * own, so no bit depends on which of them meet in a warp, or on a rank. */
#ifndef BW_FORCE_ALCHEMY_WORK_CUDA_CUH
#define BW_FORCE_ALCHEMY_WORK_CUDA_CUH

#include "force/alchemy_tables_cuda.cuh"

/* Each has a run of the launch's blocks. The slowest come first. */
enum AlchemyTask {
    TASK_SEARCH,
    TASK_DIFFERENCE_PAIRS,
    TASK_LISTED_TERMS,
    TASK_LISTED_PAIRS,
    TASK_RESTRAINTS,
    ALCHEMY_TASKS
};

struct AlchemyWork {
    AlchemyTables tables;
    DeviceSystem system;
    SortedAtoms sorted; /* without a cell only `own` is set, and counts atoms */
    Mesh table;         /* see DifferenceGrid */
    const DVec *reference;
    int end[ALCHEMY_TASKS]; /* of each task's blocks */
    int slices;             /* of the search */
    bool with_energy, with_virial, adds_constants, takes_images;
    SumCare care;
};

/* One particle less another: with `takes_image`, the shortest image of that, however long. */
DEVICE_INLINE Vec vector_between(const AlchemyWork &work, int particle, int other, bool takes_image)
{
    const DeviceSystem &system = work.system;
    if (!takes_image)
        return vec_between(system.position[particle], system.position[other]);
    const Geometry &geometry = *work.sorted.geometry;
    const Edges &e = geometry.edges;
    const Vec wrapped_vector = separation(e, fractional_of(system, particle), fractional_of(system, other));
    const float half_width = 0.5f * fminf(geometry.width[0], fminf(geometry.width[1], geometry.width[2]));
    Vec best = wrapped_vector;
    BW_KEEP_LOOP
    for (int k = 0; k < 27 && length2_of(best) > half_width * half_width; k++) {
        const Vec steps = vec_scale(vec((float)(k % 3 - 1), (float)(k / 3 % 3 - 1), (float)(k / 9 - 1)),
                                    1 / FRACTIONAL_UNIT);
        const Vec image = vec_add(wrapped_vector, vec(e.ax * steps.x + e.bx * steps.y + e.cx * steps.z,
                                                      e.by * steps.y + e.cy * steps.z, e.cz * steps.z));
        best = length2_of(image) < length2_of(best) ? image : best;
    }
    return best;
}

#endif
