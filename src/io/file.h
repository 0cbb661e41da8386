/* Reading files. Messages give the cause, and leave the path to the caller. */
#ifndef BW_IO_FILE_H
#define BW_IO_FILE_H

#include "io/text.h"

/* A file's content, unpacked if it is xz. It is a copy, since a mapped file that another program shortens
 * ends the process with SIGBUS. Only a file over MAX_STREAM_BYTES is mapped, so that a trajectory named by
 * mistake does not fill the memory. */
typedef struct FileView {
    Span content;
    void *memory;
    int mapped;
} FileView;

bw_status file_view_open(const char *path, FileView *view, Error *error);
void file_view_close(FileView *view);

/* A moving part of a regular file, for one that is read over a long time. A pipe or an xz file is held whole.
 */
typedef struct FileWindow {
    Span content;
    int is_whole;     /* nothing follows the content */
    size_t file_size; /* when it was opened; what is added later is not read */
    int is_regular, descriptor;
    size_t end; /* of the content in the file */
    FileView view;
} FileWindow;

/* Reads the first `size` bytes. Call file_window_close whatever the outcome; it takes a zeroed window too. */
bw_status file_window_open(const char *path, size_t size, FileWindow *window, Error *error);
/* Keeps the last `kept` bytes of the content, and reads on until it has `size`. */
bw_status file_window_move(FileWindow *window, size_t kept, size_t size, Error *error);
/* Fails if the file is now shorter than it was. */
bw_status file_window_check(const FileWindow *window, Error *error);
void file_window_close(FileWindow *window);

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
