#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/input_limits.h"
#include "io/xz.h"

bw_status file_error(const char *action, Error *error)
{
    char cause[256] = "";
    const int code = errno;
    if (strerror_r(code, cause, sizeof cause) != 0)
        (void)snprintf(cause, sizeof cause, "error %d", code);
    error_set(error, BW_ERROR_IO, "cannot %s: %s", action, cause);
    errno = code;
    return BW_ERROR_IO;
}

/* `expected` is the size of a regular file, or 0. */
static bw_status read_stream(int descriptor, size_t expected, FileView *view, Error *error)
{
    size_t size = 0, capacity = 0;
    for (;;) {
        if (size == capacity) {
            if (capacity >= MAX_STREAM_BYTES)
                return FAIL(error, BW_ERROR_INPUT, "a pipe may supply under %d MiB; use a regular file",
                            MAX_STREAM_BYTES >> 20);
            capacity = capacity ? 2 * capacity : expected + (1 << 16);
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
    const size_t size = fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
    if (size >= MAX_STREAM_BYTES) {
        void *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (memory != MAP_FAILED)
            *view = (FileView){{memory, size}, memory, 1};
    }
    bw_status status = view->mapped ? BW_OK : read_stream(descriptor, size, view, error);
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

static bw_status hold_whole(const char *path, FileWindow *window, Error *error)
{
    file_window_close(window);
    TRY(file_view_open(path, &window->view, error));
    window->content = window->view.content;
    window->file_size = window->end = window->content.size;
    window->is_whole = 1;
    return BW_OK;
}

bw_status file_window_open(const char *path, size_t size, FileWindow *window, Error *error)
{
    struct stat info;
    *window = (FileWindow){.content = {"", 0}, .is_whole = 1};
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return hold_whole(path, window, error);
    window->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (window->descriptor < 0)
        return file_error("open", error);
    window->is_regular = 1;
    window->is_whole = 0;
    window->file_size = (size_t)info.st_size;
    TRY(file_window_move(window, 0, size, error));
    return xz_recognise(window->content) ? hold_whole(path, window, error) : BW_OK;
}

static bw_status refuse_shrunk(Error *error)
{
    return FAIL(error, BW_ERROR_INPUT,
                "the file has shrunk since it was opened; is another program rewriting it?");
}

bw_status file_window_move(FileWindow *window, size_t kept, size_t size, Error *error)
{
    if (window->is_whole || size <= kept)
        return BW_OK;
    const size_t left = window->file_size - window->end;
    size = size - kept < left ? size : kept + left;
    char *memory = allocate(size, 1, error);
    if (!memory)
        return BW_ERROR_MEMORY;
    memcpy(memory, window->content.text + window->content.size - kept, kept);
    free(window->view.memory);
    window->view.memory = memory;
    window->content = (Span){memory, kept};
    while (window->content.size < size) {
        const ssize_t got =
            read(window->descriptor, memory + window->content.size, size - window->content.size);
        if (got == 0)
            return refuse_shrunk(error);
        if (got < 0 && errno != EINTR)
            return file_error("read", error);
        window->content.size += got > 0 ? (size_t)got : 0;
    }
    window->end += size - kept;
    window->is_whole = window->end == window->file_size;
    return BW_OK;
}

bw_status file_window_check(const FileWindow *window, Error *error)
{
    struct stat info;
    if (!window->is_regular)
        return BW_OK;
    if (fstat(window->descriptor, &info) != 0)
        return file_error("read", error);
    return (size_t)info.st_size < window->file_size ? refuse_shrunk(error) : BW_OK;
}

void file_window_close(FileWindow *window)
{
    if (window->is_regular)
        (void)close(window->descriptor);
    file_view_close(&window->view);
    *window = (FileWindow){0};
}
