/* The tree of boxes that a list build searches, and the decision that a build is due. */
#include "pme/direct/pairlist_cuda.cuh"

DEVICE_INLINE Vec across_faces(const Geometry &geometry, Vec fraction)
{
    return vec(fraction.x * geometry.width[0], fraction.y * geometry.width[1],
               fraction.z * geometry.width[2]);
}

DEVICE_INLINE float lanes_max(float value, int lanes)
{
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

/* The box around the boxes of each run of `lanes` lanes. */
DEVICE_INLINE Box enclose(const Geometry &geometry, uint4 centre, Vec half, int lanes)
{
    const uint4 origin =
        make_uint4(__shfl_sync(ALL_LANES, centre.x, 0, lanes), __shfl_sync(ALL_LANES, centre.y, 0, lanes),
                   __shfl_sync(ALL_LANES, centre.z, 0, lanes), 0);
    const Vec r = across_faces(geometry, fractional_offset(centre, origin));
    const Vec high =
        vec(lanes_max(r.x + half.x, lanes), lanes_max(r.y + half.y, lanes), lanes_max(r.z + half.z, lanes));
    const Vec low = vec(-lanes_max(half.x - r.x, lanes), -lanes_max(half.y - r.y, lanes),
                        -lanes_max(half.z - r.z, lanes));
    const Vec middle = vec_scale(vec_add(high, low), 0.5f / FRACTIONAL_UNIT), side = vec_sub(high, low);
    return Box{make_uint4(origin.x + (unsigned)__float2ll_rn(middle.x / geometry.width[0]),
                          origin.y + (unsigned)__float2ll_rn(middle.y / geometry.width[1]),
                          origin.z + (unsigned)__float2ll_rn(middle.z / geometry.width[2]), 0),
               make_float4(0.5f * side.x, 0.5f * side.y, 0.5f * side.z, 0)};
}

/* A block takes a supercluster at a time, and a thread a sorted index. An empty sorted index stands in for
 * the last atom. */
static __global__ void __launch_bounds__(SUPERCLUSTER)
    draw_boxes(SortedAtoms sorted, ClusterList list, const Status *status)
{
    __shared__ Box boxes[WARP];
    grid_dependency_wait();
    Geometry &geometry = *sorted.geometry;
    const bool stale = (geometry.moved2 > geometry.slack2) & !positions_are_late(*status);
    if (thread_index() == 0) {
        geometry.rebuilding = stale;
        *list.turns_taken = 0;
    }
    BW_KEEP_LOOP
    for (int supercluster = (int)blockIdx.x; stale && supercluster < list.superclusters;
         supercluster += (int)gridDim.x) {
        const int sorted_index = supercluster * SUPERCLUSTER + (int)threadIdx.x;
        const uint4 fractional = sorted.fractional[min(sorted_index, sorted.count - 1)];
        sorted.list_reference[sorted_index] = fractional;
        Box box = enclose(geometry, fractional, vec(0, 0, 0), CLUSTER);
        box.centre.w = __float_as_uint(
            sqrtf(lanes_max(length2_of(separation(geometry.edges, fractional, box.centre)), CLUSTER)));
        if (sorted_index % CLUSTER == 0) {
            list.cluster_box[sorted_index / CLUSTER] = box;
            boxes[threadIdx.x / CLUSTER] = box;
        }
        __syncthreads();
        if (threadIdx.x < WARP) {
            box = enclose(geometry, boxes[threadIdx.x].centre, half_of(boxes[threadIdx.x]), WARP);
            if (threadIdx.x == 0)
                list.supercluster_box[supercluster] = box;
        }
        __syncthreads();
    }
}

/* A warp owns a group of superclusters. */
static __global__ void __launch_bounds__(WARP) draw_group_boxes(SortedAtoms sorted, ClusterList list)
{
    grid_dependency_wait();
    if (!sorted.geometry->rebuilding)
        return;
    const Box supercluster =
        list.supercluster_box[min((int)(blockIdx.x * WARP + threadIdx.x), list.superclusters - 1)];
    const Box box = enclose(*sorted.geometry, supercluster.centre, half_of(supercluster), WARP);
    if (threadIdx.x == 0)
        list.group_box[blockIdx.x] = box;
}

void cluster_list_enqueue_boxes(const ClusterList &list, const DeviceSystem &system,
                                const SortedAtoms &sorted, Queue *queue)
{
    queue_stage(queue, "pair list");
    launch(queue, draw_boxes, shape(min(list.superclusters, list.most_blocks), SUPERCLUSTER), sorted, list,
           system.status);
    if (list.groups)
        launch(queue, draw_group_boxes, shape(list.groups, WARP), sorted, list);
}
