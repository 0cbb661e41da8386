#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/input_limits.h"
#include "io/xz.h"

enum {
    MAX_LINKS = 40,
    MAX_TEMPORARY_NAMES = 1000
};

bw_status file_error(const char *action, Error *error)
{
    char cause[256] = "";
    const int code = errno;
    if (strerror_r(code, cause, sizeof cause) != 0)
        (void)snprintf(cause, sizeof cause, "error %d", code);
    return FAIL(error, BW_ERROR_IO, "cannot %s: %s", action, cause);
}

static bw_status read_stream(int descriptor, FileView *view, Error *error)
{
    size_t size = 0, capacity = 0;
    for (;;) {
        if (size == capacity) {
            if (capacity >= MAX_STREAM_BYTES)
                return FAIL(error, BW_ERROR_INPUT, "a pipe may supply under %d MiB; use a regular file",
                            MAX_STREAM_BYTES >> 20);
            capacity = capacity ? 2 * capacity : 1 << 16;
            void *larger = realloc(view->memory, capacity);
            if (!larger)
                return FAIL(error, BW_ERROR_MEMORY, "out of memory for %zu bytes of input", capacity);
            view->memory = larger;
        }
        const ssize_t got = read(descriptor, (char *)view->memory + size, capacity - size);
        if (got < 0 && errno != EINTR)
            return file_error("read", error);
        size += got > 0 ? (size_t)got : 0;
        view->content = (Span){view->memory, size};
        /* No format begins with a NUL, and a stream of them may never end. */
        if (got == 0 || (size && view->content.text[0] == '\0'))
            return BW_OK;
    }
}

static bw_status unpack_view(FileView *view, Error *error)
{
    FileView packed = *view;
    char *plain = NULL;
    const bw_status status = xz_unpack(packed.content, &plain, &view->content.size, error);
    view->content.text = view->memory = plain;
    view->mapped = 0;
    file_view_close(&packed);
    return status;
}

bw_status file_view_open(const char *path, FileView *view, Error *error)
{
    *view = (FileView){{"", 0}, NULL, 0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_error("open", error);
    struct stat info;
    if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0) {
        void *memory = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (memory != MAP_FAILED)
            *view = (FileView){{memory, (size_t)info.st_size}, memory, 1};
    }
    bw_status status = view->mapped ? BW_OK : read_stream(descriptor, view, error);
    (void)close(descriptor);
    if (status == BW_OK && xz_recognise(view->content))
        status = unpack_view(view, error);
    if (status != BW_OK)
        file_view_close(view);
    return status;
}

void file_view_close(FileView *view)
{
    if (view->mapped)
        (void)munmap(view->memory, view->content.size);
    else
        free(view->memory);
    *view = (FileView){{"", 0}, NULL, 0};
}

bw_status file_write(int descriptor, Span bytes, Error *error)
{
    while (bytes.size) {
        const ssize_t written = write(descriptor, bytes.text, bytes.size);
        if (written < 0 && errno != EINTR)
            return file_error("write", error);
        bytes = span_slice(bytes, written > 0 ? (size_t)written : 0, bytes.size);
    }
    return BW_OK;
}

/* A network file system may report a failed write only here. Pipes and devices refuse fsync with EINVAL. */
bw_status file_close_written(int descriptor, bw_status status, Error *error)
{
    if (status == BW_OK && fsync(descriptor) != 0 && errno != EINVAL)
        status = file_error("write", error);
    return close(descriptor) != 0 && status == BW_OK ? file_error("write", error) : status;
}

/* The length of the path's directory part, with its slash. */
static size_t directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

bw_status file_follow_links(const char *path, char target[PATH_MAX], Error *error)
{
    span_copy(span_of(path), target, PATH_MAX);
    int too_long = strlen(path) >= PATH_MAX;
    for (int hop = 0; hop < MAX_LINKS && !too_long; hop++) {
        char link[PATH_MAX];
        const ssize_t size = readlink(target, link, sizeof link);
        if (size <= 0)
            return BW_OK;
        const size_t kept = link[0] == '/' ? 0 : directory_length(target);
        too_long = kept + (size_t)size >= PATH_MAX;
        span_copy((Span){link, (size_t)size}, target + kept, PATH_MAX - kept);
    }
    errno = too_long ? ENAMETOOLONG : ELOOP;
    return file_error("write", error);
}

/* Makes a rename outlast a power cut. The file is already in place, and some file systems refuse this, so a
 * failure is no error. */
static void sync_directory(const char *path)
{
    char directory[PATH_MAX] = ".";
    if (directory_length(path))
        span_copy((Span){path, directory_length(path)}, directory, sizeof directory);
    const int descriptor = open(directory, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
}

/* `old` describes the file being replaced, or is NULL. */
static bw_status replace_regular(const char *target, const struct stat *old, Span bytes, Error *error)
{
    char temporary[PATH_MAX + 64];
    const int directory = (int)directory_length(target);
    int descriptor = -1;
    for (int attempt = 0; descriptor < 0; attempt++) {
        (void)snprintf(temporary, sizeof temporary, "%.*s.%.200s.%ld-%d.tmp", directory, target,
                       target + directory, (long)getpid(), attempt);
        descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && (errno != EEXIST || attempt == MAX_TEMPORARY_NAMES))
            return file_error("create a file in its directory", error);
    }
    if (old)
        (void)fchmod(descriptor, old->st_mode & 0777); /* not every file system has permissions */
    bw_status status = file_close_written(descriptor, file_write(descriptor, bytes, error), error);
    if (status == BW_OK && rename(temporary, target) != 0)
        status = file_error("replace the file", error);
    if (status == BW_OK)
        sync_directory(target);
    else
        (void)unlink(temporary);
    return status;
}

bw_status file_replace(const char *path, Span bytes, Error *error)
{
    struct stat old;
    const int exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        if (descriptor < 0)
            return file_error("write", error);
        return file_close_written(descriptor, file_write(descriptor, bytes, error), error);
    }
    if (exists && access(path, W_OK) != 0) /* a rename would pass over the protection */
        return file_error("write", error);
    char target[PATH_MAX];
    TRY(file_follow_links(path, target, error));
    return replace_regular(target, exists ? &old : NULL, bytes, error);
}
