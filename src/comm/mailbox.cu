#include "comm/mailbox.cuh"

#include <stdlib.h>

#include "core/clock.h"

constexpr double ALERT_SECONDS = 1e-3;

bool mailbox_reserve(Mailbox *mailbox, size_t bytes, Arena *arena, Team *team)
{
    Error error;
    const bool is_on_gpu = team->comm->takes_device_memory;
    Buffer *const buffer = is_on_gpu ? &mailbox->on_gpu : &mailbox->pinned;
    const bool has_room = bytes <= buffer->bytes;
    const bw_status status =
        is_on_gpu ? buffer_reserve(buffer, bytes, arena, &error) : pinned_reserve(buffer, bytes, &error);
    mailbox->data = buffer->data;
    if (status == BW_OK)
        return has_room;
    team_note(team, status, &error);
    free(mailbox->stand_in);
    mailbox->data = mailbox->stand_in = (char *)allocate(bytes, 1, &error);
    team_break(team, mailbox->data ? BW_OK : BW_ERROR_MEMORY, &error);
    return false;
}

void mailbox_destroy(Mailbox *mailbox)
{
    pinned_release(&mailbox->pinned);
    free(mailbox->stand_in);
}

template <typename IsOver> static void poll(IsOver is_over)
{
    const timespec nap = {0, 20000};
    const double start = monotonic_seconds();
    while (!is_over())
        if (monotonic_seconds() - start > ALERT_SECONDS)
            (void)nanosleep(&nap, NULL);
}

static bool has_ended(cudaError_t answer, Queue *queue)
{
    if (answer == cudaErrorNotReady)
        return false;
    queue_note(queue, answer);
    return true;
}

static bool is_idle(Queue *queue)
{
    return has_ended(cudaStreamQuery(queue->stream), queue);
}

void await_event(Team *team, cudaEvent_t event, Queue *queue)
{
    poll([&] {
        team_progress(team);
        return has_ended(cudaEventQuery(event), queue);
    });
}

void await_queue(Team *team, Queue *queue)
{
    poll([&] {
        team_progress(team);
        return is_idle(queue);
    });
}

void await_batch(Team *team, Batch batch, Queue *queue)
{
    if (batch.first == batch.end)
        return;
    poll([&] { return team_progress(team) || is_idle(queue); });
    team_wait_for(team, batch);
    queue->follows_kernel = 0; /* the next kernel reads what came, so it must not start early */
}
