/* Which file a path leads to, through any links, whether or not that file exists yet. */
#ifndef BW_IO_FILE_IDENTITY_H
#define BW_IO_FILE_IDENTITY_H

#include <limits.h>
#include <sys/stat.h>

/* A file that exists is known by its inode, and one that does not by its folder's inode and its name. */
typedef struct FileKey {
    dev_t device;
    ino_t inode;
    char name[NAME_MAX + 1];
} FileKey;

typedef struct FileIdentity {
    int error;      /* an errno if no file can have this path, as in a missing folder; otherwise 0 */
    int descriptor; /* N for /dev/fd/N, 1 for /dev/stdout and so on; -1 for any other path */
    int exists;
    struct stat info;      /* if it exists */
    char target[PATH_MAX]; /* the path, with links followed until its last part is none */
    FileKey key;
    FileKey place; /* the target's folder and name, also if it exists */
} FileIdentity;

FileIdentity file_identify(const char *path);

/* The folder and the name as the path gives them, without following a link of that name. Returns 0, with
 * errno set, if there is no such folder. */
int file_place(const char *path, FileKey *place);

/* An order for qsort; 0 for one file. */
int file_key_compare(const FileKey *first, const FileKey *second);

/* Whether it is a regular file, or will be one once written. Only then can writing lose anything. */
static inline int file_holds_data(const FileIdentity *file)
{
    return !file->error && (!file->exists || S_ISREG(file->info.st_mode));
}

/* The length of the path's folder, with its slash; 0 if it has none. */
int path_folder_length(const char *path);

#endif
