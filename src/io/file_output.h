/* Writing to files, devices and pipes. Messages give the cause, and leave the path to the caller. */
#ifndef BW_IO_FILE_OUTPUT_H
#define BW_IO_FILE_OUTPUT_H

#include <stdio.h>

#include "io/file.h"

/* A file that is open for writing, with its content still untouched. All zero is none. */
typedef struct OpenFile {
    int is_open, descriptor;
    int is_regular; /* and opened by name: one that was inherited, as /dev/stdout, is never emptied or cut */
    int is_new;
} OpenFile;

/* Creates the file if there is none. Waits for a FIFO to have a reader, unless `waits` is 0. */
bw_status file_open(const char *path, int waits, OpenFile *file, Error *error);
/* Closes a file that was never written, and removes it if file_open made it. */
void file_abandon(const char *path, OpenFile *file);
/* Whether it is a regular file that is not empty. */
int file_has_content(const OpenFile *file);
/* Empties a regular file, or goes to its end. */
bw_status file_begin(const OpenFile *file, int appends, Error *error);
/* file_begin, and a stream that takes over the descriptor and writes with file_write. */
bw_status file_begin_stream(OpenFile *file, int appends, FILE **stream, Error *error);

/* Writes all the bytes at the descriptor's position. */
bw_status file_write(int descriptor, Span bytes, Error *error);

/* Syncs and closes. Returns `status` if that is a failure already. */
bw_status file_close_written(int descriptor, bw_status status, Error *error);

/* At every moment the path holds its old content or all of the new. A symbolic link stays, and its target is
 * replaced; permissions are kept. A device, a pipe or an inherited descriptor is written in place. */
bw_status file_replace(const char *path, Span bytes, Error *error);

/* Tries whether the path could be opened or, if `replaces`, replaced. Changes no file. */
bw_status file_try(const char *path, int replaces, Error *error);

/* From now on, in the whole process, a pipe that has no reader or takes nothing for a second is a failure
 * with errno EAGAIN. Safe in a signal handler. */
void file_limit_waiting(void);
/* Whether such a failure has happened. */
int file_has_timed_out(void);

#endif
