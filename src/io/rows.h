/* The rows of fixed-width reals that ASCII restarts and trajectories are made of. */
#ifndef BW_IO_ROWS_H
#define BW_IO_ROWS_H

#include "io/text.h"

typedef struct RowFormat {
    int per_line, width, decimals;
} RowFormat;

#define RESTART_ROWS ((RowFormat){6, 12, 7})
#define TRAJECTORY_ROWS ((RowFormat){10, 8, 3})

enum {
    MAX_ROW_VALUES = 10
};

/* Reads the line that `lines` last gave. Its numbers are finite, at most per_line, and either apart or in
 * their columns, where wide ones touch. */
bw_status row_parse(const Lines *lines, Span line, RowFormat format, double values[MAX_ROW_VALUES],
                    int *count, Error *error);

/* Reads `count` numbers from the next lines, all full but the last. `what` names them in messages. */
bw_status rows_read(Lines *lines, RowFormat format, const char *what, size_t count, double *values,
                    Error *error);

/* The bytes that rows_write takes. */
size_t rows_size(RowFormat format, size_t count);

/* Writes at *cursor and moves it. Fails if a number is too wide for its field. */
bw_status rows_write(char **cursor, RowFormat format, const char *what, size_t count, const double *values,
                     Error *error);

#endif
