#include "cli/output/writer_thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SLOTS = 16,
    ATOMS_IN_FLIGHT = 2000000 /* over all slots, but never fewer than two slots */
};

/* Snapshots numbered from `written` up to `submitted` wait to be written; number n is in slot n % slot_count.
 */
struct Writer {
    Output *output;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    long long submitted, written;
    int stopping;
    Error failure;
    int slot_count;
    Snapshot slot[MAX_SLOTS];
};

static void *write_all(void *argument)
{
    Writer *writer = argument;
    Error error = {BW_OK, ""};
    bw_status status = BW_OK;
    pthread_mutex_lock(&writer->lock);
    while (status == BW_OK && (writer->written < writer->submitted || !writer->stopping)) {
        if (writer->written == writer->submitted) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        const Snapshot *snapshot = &writer->slot[writer->written % writer->slot_count];
        pthread_mutex_unlock(&writer->lock);
        status = output_write(writer->output, snapshot, &error);
        pthread_mutex_lock(&writer->lock);
        writer->written++;
        if (status != BW_OK)
            writer->failure = error;
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

bw_status writer_start(Output *output, int atom_count, Writer **writer, Error *error)
{
    Writer *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->output = output;
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    made->slot_count = 2;
    while (made->slot_count < MAX_SLOTS && atom_count < ATOMS_IN_FLIGHT / (made->slot_count + 1))
        made->slot_count++;
    const int code = pthread_create(&made->thread, NULL, write_all, made);
    if (code != 0) {
        free(made);
        return FAIL(error, BW_ERROR_MEMORY, "cannot start the thread that writes files: %s", strerror(code));
    }
    *writer = made;
    return BW_OK;
}

bw_status writer_status(Writer *writer, Error *error)
{
    pthread_mutex_lock(&writer->lock);
    const bw_status status = writer->failure.status;
    if (status != BW_OK)
        *error = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    return status;
}

bw_status writer_acquire(Writer *writer, Snapshot **snapshot, Error *error)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->failure.status == BW_OK && writer->submitted - writer->written == writer->slot_count)
        pthread_cond_wait(&writer->changed, &writer->lock);
    *snapshot = &writer->slot[writer->submitted % writer->slot_count];
    pthread_mutex_unlock(&writer->lock);
    return writer_status(writer, error);
}

void writer_submit(Writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->submitted++;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

bw_status writer_stop(Writer *writer, Error *error)
{
    if (!writer)
        return BW_OK;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = 1;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);

    const bw_status status = writer_status(writer, error);
    for (int i = 0; i < writer->slot_count; i++)
        snapshot_free(&writer->slot[i]);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
    return status;
}
