/* A team's messages between GPUs. They go straight from GPU memory if the MPI library takes it, and otherwise
 * through pinned memory. A failure of CUDA stays in the queue, and the messages go all the same. */
#ifndef BW_COMM_COURIER_CUH
#define BW_COMM_COURIER_CUH

#include "comm/team.h"
#include "device/launch.cuh"
#include "device/memory.cuh"

constexpr int COURIER_MESSAGES = MAX_RANKS;

/* Memory that grows as needed. */
struct Buffer {
    char *data;
    size_t bytes;
};

struct Courier {
    Team *team;
    Buffer pinned;
    int count;
    Message message[COURIER_MESSAGES]; /* in GPU memory */
    size_t offset[COURIER_MESSAGES];   /* in `pinned` */
};

/* On the GPU, and in pinned memory. If it must grow it loses its contents. */
bw_status buffer_reserve(Buffer *buffer, size_t bytes, Arena *arena, Error *error);
bw_status pinned_reserve(Buffer *buffer, size_t bytes, Error *error);
void pinned_release(Buffer *buffer);

void courier_destroy(Courier *courier);

/* A round is: any sends and receives; courier_stage; courier_post; courier_finish. */
void courier_send(Courier *courier, int peer, const void *data, size_t bytes);
void courier_receive(Courier *courier, int peer, void *data, size_t bytes);
/* Queues the copies out of GPU memory, if any are needed. */
void courier_stage(Courier *courier, Queue *queue);
/* Waits for the queue, and starts the messages. */
void courier_post(Courier *courier, Queue *queue);
/* Waits for all the team's messages. What came is there for the queue's next kernel. */
void courier_finish(Courier *courier, Queue *queue);

static inline void courier_exchange(Courier *courier, Queue *queue)
{
    courier_stage(courier, queue);
    courier_post(courier, queue);
    courier_finish(courier, queue);
}

#endif
