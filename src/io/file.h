/* Whole files in and out. Messages give the cause, and leave the path to the caller. */
#ifndef BW_IO_FILE_H
#define BW_IO_FILE_H

#include <limits.h>

#include "io/text.h"

/* A file's content, unpacked if it is xz. A regular file is mapped, so a huge one costs only what is read of
 * it. */
typedef struct FileView {
    Span content;
    void *memory;
    int mapped;
} FileView;

bw_status file_view_open(const char *path, FileView *view, Error *error);
void file_view_close(FileView *view);

/* Writes all the bytes at the descriptor's position. */
bw_status file_write(int descriptor, Span bytes, Error *error);

/* Syncs and closes. Returns `status` if that is a failure already. */
bw_status file_close_written(int descriptor, bw_status status, Error *error);

/* Unlike realpath, also takes a link whose target does not exist yet. */
bw_status file_follow_links(const char *path, char target[PATH_MAX], Error *error);

/* At every moment the path holds its old content or all of the new. A symbolic link stays, and its target is
 * replaced; permissions are kept. A device or a pipe is written in place. */
bw_status file_replace(const char *path, Span bytes, Error *error);

/* Sets "cannot <action>: <errno's text>", and returns BW_ERROR_IO. */
bw_status file_error(const char *action, Error *error);

/* Puts the path before the message of a failure, and returns the status. */
static inline bw_status file_blame(const char *path, bw_status status, Error *error)
{
    if (status != BW_OK)
        error_prefix(error, "%s", path);
    return status;
}

#endif
