#define _GNU_SOURCE /* NOLINT: for fopencookie */
#include "io/file_output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/file_identity.h"

enum {
    MAX_TEMPORARY_NAMES = 1000,
    TEMPORARY_PATH_SIZE = PATH_MAX + 64,
    POLL_MILLISECONDS = 20,
    POLLS_BEFORE_TIME_OUT = 50
};

static atomic_int waiting_is_limited, has_timed_out;

void file_limit_waiting(void)
{
    atomic_store(&waiting_is_limited, 1);
}

int file_has_timed_out(void)
{
    return atomic_load(&has_timed_out);
}

/* Counts one more poll in vain. Returns 0, with errno set, when it is time to give up. */
static int may_wait(int *polls)
{
    *polls += atomic_load(&waiting_is_limited);
    if (*polls < POLLS_BEFORE_TIME_OUT)
        return 1;
    atomic_store(&has_timed_out, 1);
    errno = EAGAIN;
    return 0;
}

/* A FIFO without a reader refuses a non-blocking open with ENXIO. */
static int open_by_name(const char *path, const FileIdentity *identity, int waits)
{
    const int is_fifo = identity->exists && S_ISFIFO(identity->info.st_mode);
    for (int polls = 0;;) {
        const int descriptor = open(path, O_WRONLY | O_CLOEXEC | (is_fifo ? O_NONBLOCK : O_CREAT), 0666);
        if (descriptor >= 0 || !is_fifo || errno != ENXIO || !waits || !may_wait(&polls))
            return descriptor;
        (void)poll(NULL, 0, POLL_MILLISECONDS);
    }
}

bw_status file_open(const char *path, int waits, OpenFile *file, Error *error)
{
    const FileIdentity identity = file_identify(path);
    const int is_inherited = identity.descriptor >= 0;
    const int descriptor =
        is_inherited ? fcntl(identity.descriptor, F_DUPFD_CLOEXEC, 0) : open_by_name(path, &identity, waits);
    *file = (OpenFile){0};
    if (descriptor < 0)
        return file_error("write", error);
    *file = (OpenFile){.is_open = 1,
                       .descriptor = descriptor,
                       .is_regular = !is_inherited && file_holds_data(&identity),
                       .is_new = !identity.exists};
    return BW_OK;
}

void file_abandon(const char *path, OpenFile *file)
{
    if (file->is_open)
        (void)close(file->descriptor);
    if (file->is_open && file->is_new) {
        const FileIdentity identity = file_identify(path);
        (void)unlink(identity.target);
    }
    *file = (OpenFile){0};
}

int file_has_content(const OpenFile *file)
{
    struct stat info;
    return file->is_regular && fstat(file->descriptor, &info) == 0 && info.st_size > 0;
}

bw_status file_begin(const OpenFile *file, int appends, Error *error)
{
    if (file->is_regular &&
        (appends ? lseek(file->descriptor, 0, SEEK_END) : ftruncate(file->descriptor, 0)) < 0)
        return file_error("write", error);
    return BW_OK;
}

/* A pipe that poll calls ready takes PIPE_BUF bytes without blocking, so the wait is ours to end. */
bw_status file_write(int descriptor, Span bytes, Error *error)
{
    struct stat info;
    const int may_block = fstat(descriptor, &info) == 0 && !S_ISREG(info.st_mode);
    for (int polls = 0; bytes.size;) {
        struct pollfd ready = {.fd = descriptor, .events = POLLOUT};
        if (may_block && poll(&ready, 1, POLL_MILLISECONDS) <= 0) {
            if (!may_wait(&polls))
                return file_error("write", error);
            continue;
        }
        polls = 0;
        const ssize_t written =
            write(descriptor, bytes.text, may_block && bytes.size > PIPE_BUF ? PIPE_BUF : bytes.size);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return file_error("write", error);
        bytes = span_slice(bytes, written > 0 ? (size_t)written : 0, bytes.size);
    }
    return BW_OK;
}

typedef struct Stream {
    int descriptor;
    int failure; /* the errno of a write that failed, after which none is tried */
} Stream;

static ssize_t write_stream(void *cookie, const char *bytes, size_t size)
{
    Stream *stream = cookie;
    Error ignored;
    if (!stream->failure && file_write(stream->descriptor, (Span){bytes, size}, &ignored) != BW_OK)
        stream->failure = errno;
    errno = stream->failure ? stream->failure : errno;
    return stream->failure ? 0 : (ssize_t)size;
}

static int close_stream(void *cookie)
{
    const int descriptor = ((Stream *)cookie)->descriptor;
    free(cookie);
    return close(descriptor);
}

bw_status file_begin_stream(OpenFile *file, int appends, FILE **stream, Error *error)
{
    TRY(file_begin(file, appends, error));
    Stream *cookie = duplicate(&(Stream){file->descriptor, 0}, 1, sizeof *cookie, error);
    if (!cookie)
        return BW_ERROR_MEMORY;
    *stream = fopencookie(cookie, "w", (cookie_io_functions_t){.write = write_stream, .close = close_stream});
    if (!*stream) {
        free(cookie);
        return file_error("write", error);
    }
    *file = (OpenFile){0};
    return BW_OK;
}

/* A network file system may report a failed write only here. Pipes and devices refuse fsync with EINVAL. */
bw_status file_close_written(int descriptor, bw_status status, Error *error)
{
    if (status == BW_OK && fsync(descriptor) != 0 && errno != EINVAL)
        status = file_error("write", error);
    return close(descriptor) != 0 && status == BW_OK ? file_error("write", error) : status;
}

/* Makes a rename outlast a power cut. The file is already in place, and some file systems refuse this, so a
 * failure is no error. */
static void sync_folder(const char *path)
{
    char folder[PATH_MAX + 1];
    (void)snprintf(folder, sizeof folder, "%.*s.", path_folder_length(path), path);
    const int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
}

/* Makes a hidden file beside the target. Returns its descriptor, or -1 with errno set. */
static int create_temporary(const FileIdentity *file, char path[TEMPORARY_PATH_SIZE])
{
    const int folder = path_folder_length(file->target);
    for (int attempt = 0; !file->error; attempt++) {
        (void)snprintf(path, TEMPORARY_PATH_SIZE, "%.*s.%.200s.%ld-%d.tmp", folder, file->target,
                       file->target + folder, (long)getpid(), attempt);
        const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST || attempt == MAX_TEMPORARY_NAMES)
            return descriptor;
    }
    errno = file->error;
    return -1;
}

static bw_status replace_regular(const FileIdentity *file, Span bytes, Error *error)
{
    char temporary[TEMPORARY_PATH_SIZE];
    if (file->exists && access(file->target, W_OK) != 0) /* a rename would pass over the protection */
        return file_error("write", error);
    const int descriptor = create_temporary(file, temporary);
    if (descriptor < 0)
        return file_error("create a file in its directory", error);
    if (file->exists)
        (void)fchmod(descriptor, file->info.st_mode & 0777); /* not every file system has permissions */
    bw_status status = file_close_written(descriptor, file_write(descriptor, bytes, error), error);
    if (status == BW_OK && rename(temporary, file->target) != 0)
        status = file_error("replace the file", error);
    if (status == BW_OK)
        sync_folder(file->target);
    else
        (void)unlink(temporary);
    return status;
}

static int is_written_in_place(const FileIdentity *file)
{
    return file->descriptor >= 0 || (file->exists && !S_ISREG(file->info.st_mode));
}

bw_status file_replace(const char *path, Span bytes, Error *error)
{
    const FileIdentity identity = file_identify(path);
    if (!is_written_in_place(&identity))
        return replace_regular(&identity, bytes, error);
    OpenFile file;
    TRY(file_open(path, 1, &file, error));
    return file_close_written(file.descriptor, file_write(file.descriptor, bytes, error), error);
}

/* A FIFO is not opened, since closing it again would tell its reader that the stream has ended. */
bw_status file_try(const char *path, int replaces, Error *error)
{
    const FileIdentity file = file_identify(path);
    if (file.descriptor >= 0) {
        const int flags = fcntl(file.descriptor, F_GETFL);
        errno = EBADF;
        return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY ? BW_OK : file_error("be written", error);
    }
    if (file.exists && access(path, W_OK) != 0)
        return file_error("be written", error);
    if (is_written_in_place(&file) || (file.exists && !replaces))
        return BW_OK;
    char temporary[TEMPORARY_PATH_SIZE];
    const int descriptor = create_temporary(&file, temporary);
    if (descriptor < 0)
        return file_error("be written", error);
    (void)close(descriptor);
    (void)unlink(temporary);
    return BW_OK;
}
