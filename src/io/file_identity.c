#include "io/file_identity.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/text.h"

enum {
    MAX_LINKS = 40
};

int path_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

int file_place(const char *path, FileKey *place)
{
    char folder[PATH_MAX + 1];
    struct stat info;
    const int length = path_folder_length(path);
    (void)snprintf(folder, sizeof folder, "%.*s.", length, path);
    if (stat(folder, &info) != 0)
        return 0;
    *place = (FileKey){info.st_dev, info.st_ino, ""};
    span_copy(span_of(path + length), place->name, sizeof place->name);
    return 1;
}

int file_key_compare(const FileKey *first, const FileKey *second)
{
    if (first->device != second->device)
        return first->device < second->device ? -1 : 1;
    if (first->inode != second->inode)
        return first->inode < second->inode ? -1 : 1;
    return strcmp(first->name, second->name);
}

static int descriptor_named(const char *path)
{
    const int length = path_folder_length(path);
    const Span folder = {path, (size_t)length};
    int number = -1;
    if (!(span_is(folder, "/dev/fd/") || span_is(folder, "/proc/self/fd/")) ||
        !span_to_int(span_of(path + length), &number))
        return -1;
    return number;
}

/* Returns an errno, or 0. Unlike realpath, also takes a link whose target does not exist yet. */
static int follow_links(FileIdentity *file)
{
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        char link[PATH_MAX];
        file->descriptor = descriptor_named(file->target);
        const ssize_t size = file->descriptor < 0 ? readlink(file->target, link, sizeof link) : 0;
        if (size <= 0)
            return 0;
        const size_t kept = link[0] == '/' ? 0 : (size_t)path_folder_length(file->target);
        if (kept + (size_t)size >= PATH_MAX)
            return ENAMETOOLONG;
        span_copy((Span){link, (size_t)size}, file->target + kept, PATH_MAX - kept);
    }
    return ELOOP;
}

FileIdentity file_identify(const char *path)
{
    FileIdentity file = {.descriptor = -1};
    span_copy(span_of(path), file.target, sizeof file.target);
    file.exists = stat(path, &file.info) == 0;
    file.error = file.exists || errno == ENOENT ? follow_links(&file) : errno;
    if (!file.error && !file_place(file.target, &file.place))
        file.error = errno;
    file.key = file.exists ? (FileKey){file.info.st_dev, file.info.st_ino, ""} : file.place;
    return file;
}
