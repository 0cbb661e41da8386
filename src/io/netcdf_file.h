/* The only way into netcdf-c. That library is not thread-safe, so every call here takes one process-wide
 * lock. The first failure sticks and later calls do nothing, so a sequence needs one check, by netcdf_status.
 */
#ifndef BW_IO_NETCDF_FILE_H
#define BW_IO_NETCDF_FILE_H

#include "io/text.h"

enum {
    NETCDF_MAX_RANK = 3
};

typedef struct Netcdf {
    int id, is_open;
    int code;     /* netcdf-c's first error; 0 if none */
    void *padded; /* the copy from which a small file is read */
} Netcdf;

typedef enum NetcdfType {
    NETCDF_CHAR,
    NETCDF_FLOAT,
    NETCDF_DOUBLE
} NetcdfType;

/* Dimensions by name; those past the rank are NULL. */
typedef struct NetcdfVariable {
    const char *name;
    const char *units; /* may be NULL */
    const char *dimension[NETCDF_MAX_RANK];
} NetcdfVariable;

/* Whether the bytes begin as a NetCDF file does, classic or HDF5. */
int netcdf_recognise(Span content);

/* Call netcdf_close after each of these, whatever the result. The content must outlive the handle. */
bw_status netcdf_open_memory(Span content, Netcdf *file, Error *error);
/* `head` is the beginning of the file, with all of its header. */
bw_status netcdf_open_path(const char *path, Span head, size_t file_size, Netcdf *file, Error *error);
Netcdf netcdf_open_to_append(const char *path, size_t least_frame_size);
Netcdf netcdf_create_in_memory(void);

bw_status netcdf_status(const Netcdf *file, bw_status kind, Error *error);
/* Clears a failure to read a part that the caller can do without. Returns `status` if `is_needed`. */
bw_status netcdf_excuse(Netcdf *file, bw_status status, int is_needed);
void netcdf_close(Netcdf *file);
/* Closes a file made in memory and puts it at `path` with file_replace. */
bw_status netcdf_save(Netcdf *file, const char *path, Error *error);
/* Hands what has been written to the operating system. */
void netcdf_flush(Netcdf *file);

/* `owner` is a variable's name, or NULL for the file. A length of 0 makes the unlimited dimension. */
void netcdf_define_dimension(Netcdf *file, const char *name, size_t length);
void netcdf_define_variable(Netcdf *file, const NetcdfVariable *variable, NetcdfType type);
void netcdf_set_text(Netcdf *file, const char *owner, const char *name, const char *text);
void netcdf_set_number(Netcdf *file, const char *owner, const char *name, double value);
void netcdf_end_definitions(Netcdf *file);

/* A variable's values: all of them, or one frame's if its first dimension is "frame". */
void netcdf_put_text(Netcdf *file, const char *name, const char *text);
void netcdf_put(Netcdf *file, const char *name, size_t frame, const double *values);
/* Both fail unless there are exactly `count` values. */
void netcdf_check_count(Netcdf *file, const char *name, size_t count);
void netcdf_get(Netcdf *file, const char *name, size_t frame, size_t count, double *values);

/* These give 0, "" or `absent` for what the file lacks, which is no failure. */
size_t netcdf_dimension(Netcdf *file, const char *name);
int netcdf_has_variable(Netcdf *file, const char *name);
void netcdf_get_text(Netcdf *file, const char *owner, const char *name, char *text, size_t capacity);
double netcdf_get_number(Netcdf *file, const char *owner, const char *name, double absent);

#endif
