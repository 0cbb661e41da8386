#include "comm/courier.cuh"

static size_t with_room(size_t bytes)
{
    return bytes + bytes / 4;
}

bw_status buffer_reserve(Buffer *buffer, size_t bytes, Arena *arena, Error *error)
{
    if (bytes <= buffer->bytes)
        return BW_OK;
    char *const old = buffer->data;
    *buffer = Buffer{};
    TRY(arena_release(arena, old, error));
    TRY(arena_allocate(arena, &buffer->data, with_room(bytes), FILL_WORK, error));
    buffer->bytes = with_room(bytes);
    return BW_OK;
}

bw_status pinned_reserve(Buffer *buffer, size_t bytes, Error *error)
{
    if (bytes <= buffer->bytes)
        return BW_OK;
    pinned_release(buffer);
    void *pinned = NULL;
    CUDA_TRY(cudaMallocHost(&pinned, with_room(bytes)));
    *buffer = Buffer{(char *)pinned, with_room(bytes)};
    return BW_OK;
}

void pinned_release(Buffer *buffer)
{
    if (buffer->data)
        (void)cudaFreeHost(buffer->data);
    *buffer = Buffer{};
}

void courier_destroy(Courier *courier)
{
    pinned_release(&courier->pinned);
}

static void add_message(Courier *courier, Message message)
{
    if (message.bytes > 0)
        courier->message[courier->count++] = message;
}

void courier_send(Courier *courier, int peer, const void *data, size_t bytes)
{
    add_message(courier, Message{(void *)data, bytes, peer, 1});
}

void courier_receive(Courier *courier, int peer, void *data, size_t bytes)
{
    add_message(courier, Message{data, bytes, peer, 0});
}

static bool stages(const Courier *courier)
{
    return !courier->team->comm->takes_device_memory;
}

static bw_status make_room(Courier *courier, Queue *queue, Error *error)
{
    size_t bytes = 0;
    for (int k = 0; k < courier->count; k++) {
        courier->offset[k] = bytes;
        bytes += courier->message[k].bytes;
    }
    if (bytes > courier->pinned.bytes)
        queue_note(queue, cudaStreamSynchronize(queue->stream));
    return pinned_reserve(&courier->pinned, bytes, error);
}

void courier_stage(Courier *courier, Queue *queue)
{
    Error error;
    if (stages(courier))
        team_break(courier->team, make_room(courier, queue, &error), &error);
    if (courier->team->is_broken)
        courier->count = 0;
    for (int k = 0; k < courier->count && stages(courier); k++) {
        const Message &message = courier->message[k];
        if (message.is_send)
            queue_note(queue, cudaMemcpyAsync(courier->pinned.data + courier->offset[k], message.data,
                                              message.bytes, cudaMemcpyDeviceToHost, queue->stream));
    }
}

void courier_post(Courier *courier, Queue *queue)
{
    queue_note(queue, cudaStreamSynchronize(queue->stream));
    for (int k = 0; k < courier->count; k++) {
        const Message &message = courier->message[k];
        void *data = stages(courier) ? courier->pinned.data + courier->offset[k] : message.data;
        if (message.is_send)
            team_send(courier->team, message.peer, data, message.bytes);
        else
            team_receive(courier->team, message.peer, data, message.bytes);
    }
}

void courier_finish(Courier *courier, Queue *queue)
{
    team_wait(courier->team);
    for (int k = 0; k < courier->count && stages(courier); k++) {
        const Message &message = courier->message[k];
        if (!message.is_send)
            queue_note(queue, cudaMemcpyAsync(message.data, courier->pinned.data + courier->offset[k],
                                              message.bytes, cudaMemcpyHostToDevice, queue->stream));
    }
    courier->count = 0;
}
