#include "device/graph.cuh"

bw_status graph_begin(Queue *queue, Error *error)
{
    TRY(queue_check(queue, error));
    queue->follows_kernel = 0;
    CUDA_TRY(cudaStreamBeginCapture(queue->stream, cudaStreamCaptureModeRelaxed));
    return BW_OK;
}

bw_status graph_end(Queue *queue, cudaGraphExec_t *graph, Error *error)
{
    cudaGraph_t captured = NULL;
    queue_note(queue, cudaStreamEndCapture(queue->stream, &captured));
    if (queue->result == cudaSuccess)
        queue_note(queue,
                   cudaGraphInstantiateWithFlags(graph, captured, cudaGraphInstantiateFlagUseNodePriority));
    if (queue->result == cudaSuccess)
        queue_note(queue, cudaGraphUpload(*graph, queue->stream));
    if (captured)
        queue_note(queue, cudaGraphDestroy(captured));
    return queue_check(queue, error);
}

/* Code from before sm_90 runs on later GPUs too, as PTX, but grid_dependency_wait is empty in it. */
static constexpr bool kernels_can_await()
{
#ifdef __CUDA_ARCH_LIST__
    constexpr int ascending[] = {__CUDA_ARCH_LIST__};
    return ascending[sizeof ascending / sizeof *ascending - 1] >= 900;
#else
    return true;
#endif
}

bw_status launches_can_overlap(bool *can, Error *error)
{
    int device = 0, major = 0;
    CUDA_TRY(cudaGetDevice(&device));
    CUDA_TRY(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    *can = major >= 9 && kernels_can_await();
    return BW_OK;
}

bw_status queue_create(Queue *queue, bool urgent, Error *error)
{
    int least = 0, greatest = 0;
    bool can_overlap = false;
    TRY(launches_can_overlap(&can_overlap, error));
    CUDA_TRY(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    queue->priority = urgent ? greatest : least;
    queue->urgent_priority = greatest;
    /* On a side stream, the large kernels that start early would hold places that the urgent ones need. */
    queue->overlap_launches = can_overlap && urgent;
    CUDA_TRY(cudaStreamCreateWithPriority(&queue->stream, cudaStreamNonBlocking, queue->priority));
    return BW_OK;
}

void queue_destroy(Queue *queue)
{
    if (queue->stream && !queue->is_borrowed)
        (void)cudaStreamDestroy(queue->stream);
}

bw_status queue_check(Queue *queue, Error *error)
{
    const cudaError_t result = queue->result;
    queue->result = cudaSuccess;
    return cuda_status(result, "a kernel launch", error);
}

bw_status branch_create(Branch *branch, Error *error)
{
    TRY(queue_create(&branch->queue, false, error));
    CUDA_TRY(cudaEventCreateWithFlags(&branch->mark, cudaEventDisableTiming));
    return BW_OK;
}

void branch_destroy(Branch *branch)
{
    queue_destroy(&branch->queue);
    if (branch->mark)
        (void)cudaEventDestroy(branch->mark);
}

/* In a graph an event is only an edge, so the kernels on its two sides may still overlap their launches. */
Queue *branch_fork(Branch *branch, Queue *main)
{
    if (main->timer || !branch->mark)
        return main;
    const int follows_kernel = main->follows_kernel;
    queue_note(main, cudaEventRecord(branch->mark, main->stream));
    queue_note(&branch->queue, cudaStreamWaitEvent(branch->queue.stream, branch->mark, 0));
    main->follows_kernel = follows_kernel;
    return &branch->queue;
}

void branch_join(Branch *branch, Queue *main)
{
    if (main->timer || !branch->mark)
        return;
    const int follows_kernel = main->follows_kernel && branch->queue.follows_kernel;
    queue_note(&branch->queue, cudaEventRecord(branch->mark, branch->queue.stream));
    queue_note(main, branch->queue.result);
    queue_note(main, cudaStreamWaitEvent(main->stream, branch->mark, 0));
    branch->queue.result = cudaSuccess;
    main->follows_kernel = follows_kernel;
}
