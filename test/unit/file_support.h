/* Scratch files, edited fixtures and expected failures, for the tests of src/io. */
#ifndef BW_TEST_FILE_SUPPORT_H
#define BW_TEST_FILE_SUPPORT_H

#include "io/restart.h"
#include "io/text.h"
#include "support/backends.h"

typedef struct Path {
    char text[512];
} Path;

/* A cmocka group's set-up and tear-down: a new directory, removed with the files in it. */
int make_scratch(void **state);
int remove_scratch(void **state);
Path scratch(const char *name);
int scratch_file_count(void);

/* Both results last until the next call of either. `edited` replaces every `from`, which must occur. */
Span file_content(const char *path);
Span edited(Span text, const char *from, const char *to);
void save(const char *path, Span content);

/* Makes writes past `size` bytes fail, as on a full disk, until it is called with 0. */
void limit_file_size(size_t size);

void check_refused(bw_status status, const Error *error, const char *words, const char *file, int line);
/* The call must fail with a message that holds these words. */
#define assert_refused(call, error, words) check_refused((call), (error), (words), __FILE__, __LINE__)

#endif
