#include "cli/run/read_ahead.h"

static void *read_frame(void *argument)
{
    ReadAhead *frames = argument;
    frames->status = trajectory_next(frames->reader, &frames->frame, &frames->content, &frames->error);
    return NULL;
}

/* If no thread starts, the frame is read when it is due. */
void read_ahead_begin(ReadAhead *frames, Frame blank)
{
    frames->frame = blank;
    frames->is_reading = pthread_create(&frames->thread, NULL, read_frame, frames) == 0;
}

bw_status read_ahead_next(ReadAhead *frames, Frame *frame, unsigned *content, Error *error)
{
    if (!frames->is_reading)
        return trajectory_next(frames->reader, frame, content, error);
    pthread_join(frames->thread, NULL);
    frames->is_reading = 0;
    *frame = frames->frame;
    *content = frames->content;
    if (frames->status != BW_OK)
        *error = frames->error;
    return frames->status;
}

void read_ahead_close(ReadAhead *frames)
{
    if (frames->is_reading)
        pthread_join(frames->thread, NULL);
    trajectory_reader_free(frames->reader);
}
