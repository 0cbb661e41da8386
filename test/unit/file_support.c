#include "unit/file_support.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 1 << 18
};

static char directory[200];
static char buffer[LARGEST_FILE];

int make_scratch(void **state)
{
    (void)state;
    const char *base = getenv("TMPDIR");
    (void)snprintf(directory, sizeof directory, "%s/bornwald-files-XXXXXX", base ? base : "/tmp");
    return mkdtemp(directory) ? 0 : -1;
}

static int visit_scratch(int remove_files)
{
    int count = 0;
    DIR *listing = opendir(directory);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            count += !remove_files || unlink(scratch(entry->d_name).text) == 0;
    return listing && closedir(listing) == 0 ? count : -1;
}

int remove_scratch(void **state)
{
    (void)state;
    (void)visit_scratch(1);
    return rmdir(directory);
}

int scratch_file_count(void)
{
    return visit_scratch(0);
}

Path scratch(const char *name)
{
    Path path = {""};
    (void)snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

Span file_content(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t size = fread(buffer, 1, sizeof buffer, file);
    assert_true(size < sizeof buffer && fclose(file) == 0);
    return (Span){buffer, size};
}

Span edited(Span text, const char *from, const char *to)
{
    static char result[LARGEST_FILE];
    size_t size = 0;
    int found = 0;
    for (size_t at = 0; at < text.size;) {
        const int here = text.size - at >= strlen(from) && memcmp(text.text + at, from, strlen(from)) == 0;
        const Span piece = here ? span_of(to) : span_slice(text, at, 1);
        assert_true(size + piece.size < sizeof result);
        memcpy(result + size, piece.text, piece.size);
        size += piece.size;
        at += here ? strlen(from) : 1;
        found |= here;
    }
    if (!found)
        fail_msg("the fixture has no \"%s\"", from);
    return (Span){memcpy(buffer, result, size), size};
}

void save(const char *path, Span content)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_true(fwrite(content.text, 1, content.size, file) == content.size && fclose(file) == 0);
}

void limit_file_size(size_t size)
{
    struct rlimit limit;
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = size ? size : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

void check_refused(bw_status status, const Error *error, const char *words, const char *file, int line)
{
    if (status == BW_OK || status != error->status || !strstr(error->message, words)) {
        print_error("wanted a failure with \"%s\", got: %s\n", words,
                    status == BW_OK ? "success" : error->message);
        _fail(file, line);
    }
}
