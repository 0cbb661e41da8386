/* Messages that kernels pack and unpack in place, and a host's waits while they and other kernels run. */
#ifndef BW_COMM_MAILBOX_CUH
#define BW_COMM_MAILBOX_CUH

#include "comm/courier.cuh"

/* Memory that both kernels and messages reach: on the GPU if the MPI library takes that, else pinned. */
struct Mailbox {
    char *data;
    Buffer on_gpu, pinned;
    char *stand_in;
};

/* Returns whether it has kept its contents, which it loses if it must grow. A failure is noted in the team,
 * and `data` is then plain host memory: no kernel may touch it, but the rank can still pass what it owes.
 * Without even that, the team breaks. */
bool mailbox_reserve(Mailbox *mailbox, size_t bytes, Arena *arena, Team *team);
void mailbox_destroy(Mailbox *mailbox);

/* These keep the team's messages moving, and sleep once they have lasted a millisecond. A failure of CUDA
 * ends the wait, and stays in the queue. */
void await_event(Team *team, cudaEvent_t event, Queue *queue);
void await_queue(Team *team, Queue *queue);
/* Ends a batch of messages, while the queue may be at work. That time stays on the team's clock. */
void await_batch(Team *team, Batch batch, Queue *queue);

#endif
