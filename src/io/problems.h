/* A list of errors and warnings, for readers that go on after a mistake so as to name them all. */
#ifndef BW_IO_PROBLEMS_H
#define BW_IO_PROBLEMS_H

#include "core/status.h"

enum {
    MAX_PROBLEMS = 50 /* later ones are counted, not kept */
};

typedef struct Problem {
    int is_error;
    char *message;
} Problem;

/* All zero is an empty list. */
typedef struct Problems {
    int error_count, warning_count;
    int kept;
    Problem item[MAX_PROBLEMS];
} Problems;

/* The message begins with "file: " unless `file` is NULL, then "line N: " if `line` is positive. */
void problems_error(Problems *problems, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void problems_warning(Problems *problems, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Adds the error's message if `status` is a failure. Returns whether it is a success. */
int problems_note(Problems *problems, bw_status status, const Error *error);

void problems_free(Problems *problems);

#endif
