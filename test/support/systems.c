#include "support/systems.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/backends.h"

extern char **environ;

enum {
    PATH_SIZE = 4096,
    MAX_FILES = 32
};

typedef struct KnownFile {
    char source[PATH_SIZE];
    char unpacked[PATH_SIZE]; /* empty if the source is plain */
} KnownFile;

static KnownFile known[MAX_FILES];
static int known_count;
static pid_t owner; /* a forked child must leave the files alone */

static void remove_unpacked(void)
{
    for (int i = 0; i < known_count && getpid() == owner; i++)
        if (known[i].unpacked[0])
            unlink(known[i].unpacked);
}

static void unpack(KnownFile *file)
{
    char packed[PATH_SIZE + 3], program[] = "xz", flags[] = "-dc";
    const char *folder = getenv("TMPDIR");
    assert_true(snprintf(packed, sizeof packed, "%s.xz", file->source) > 0);
    assert_in_range(snprintf(file->unpacked, PATH_SIZE, "%s/bornwald-XXXXXX", folder ? folder : "/tmp"), 0,
                    PATH_SIZE - 1);
    const int output = mkstemp(file->unpacked);
    assert_true(output >= 0);

    char *const arguments[] = {program, flags, packed, NULL};
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int status = -1;
    assert_int_equal(posix_spawn_file_actions_init(&actions), 0);
    assert_int_equal(posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO), 0);
    assert_int_equal(posix_spawnp(&child, program, &actions, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    close(output);
    assert_int_equal(status, 0);
}

const char *system_path(const char *name, const char *file)
{
    char relative[PATH_SIZE], source[PATH_SIZE] = "";
    assert_in_range(snprintf(relative, PATH_SIZE, "dat/%s/%s", name, file), 0, PATH_SIZE - 1);
    assert_in_range(snprintf(source, PATH_SIZE, "%s", source_path(relative)), 0, PATH_SIZE - 1);
    int i = 0;
    while (i < known_count && strcmp(known[i].source, source) != 0)
        i++;
    if (i == known_count) {
        assert_true(known_count < MAX_FILES);
        if (known_count++ == 0) {
            owner = getpid();
            assert_int_equal(atexit(remove_unpacked), 0);
        }
        memcpy(known[i].source, source, PATH_SIZE);
        if (access(source, R_OK) != 0)
            unpack(&known[i]);
    }
    return known[i].unpacked[0] ? known[i].unpacked : known[i].source;
}
