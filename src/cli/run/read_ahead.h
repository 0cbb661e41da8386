/* The frames of imin=5. A GPU scores a frame in less time than its text takes to parse, so another thread
 * reads the next one meanwhile. */
#ifndef BW_CLI_RUN_READ_AHEAD_H
#define BW_CLI_RUN_READ_AHEAD_H

#include <pthread.h>

#include "io/trajectory.h"

/* Zero at first, but for the reader. It must not move. */
typedef struct ReadAhead {
    TrajectoryReader *reader;
    int is_reading;
    pthread_t thread;
    Frame frame;
    unsigned content;
    bw_status status;
    Error error;
} ReadAhead;

/* Frees the reader too. */
void read_ahead_close(ReadAhead *frames);

/* As trajectory_next. */
bw_status read_ahead_next(ReadAhead *frames, Frame *frame, unsigned *content, Error *error);

/* Says that the last frame's positions are needed no more. `blank` is the frame that the next call of
 * read_ahead_next will be given. */
void read_ahead_begin(ReadAhead *frames, Frame blank);

#endif
