#define _GNU_SOURCE /* NOLINT: for RTLD_DEFAULT */
#include "io/netcdf_file.h"

#include <dlfcn.h>
#include <limits.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/file_output.h"
#include "io/netcdf_header.h"

enum {
    READ_AHEAD = 1 << 16, /* netcdf-c reads a header in blocks, and fails if one passes the end of memory */
    SMALLEST_BLOCK = 2048,
    LARGEST_BLOCK = 1 << 18,
    MAX_ATTRIBUTE_TEXT = 4096
};

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

/* Makes one netcdf-c call under the lock. A default mutex that is used in pairs cannot fail. */
#define LOCKED(call) ((void)pthread_mutex_lock(&library_lock), unlock_and_return(call))

static int unlock_and_return(int code)
{
    (void)pthread_mutex_unlock(&library_lock);
    return code;
}

#define CALL(file, call) ((file)->code = (file)->code ? (file)->code : LOCKED(call))

static int is_classic(Span content)
{
    return content.size >= 4 && memcmp(content.text, "CDF", 3) == 0 &&
           (content.text[3] == 1 || content.text[3] == 2 || content.text[3] == 5);
}

int netcdf_recognise(Span content)
{
    return is_classic(content) || span_starts_with(content, "\x89HDF\r\n");
}

bw_status netcdf_status(const Netcdf *file, bw_status kind, Error *error)
{
    if (file->code == NC_NOERR)
        return BW_OK;
    (void)pthread_mutex_lock(&library_lock);
    error_set(error, kind, "cannot %s: %s", kind == BW_ERROR_INPUT ? "read" : "write",
              nc_strerror(file->code));
    (void)pthread_mutex_unlock(&library_lock);
    return kind;
}

bw_status netcdf_excuse(Netcdf *file, bw_status status, int is_needed)
{
    if (is_needed || status != BW_ERROR_INPUT)
        return status;
    file->code = NC_NOERR;
    return BW_OK;
}

/* netcdf-c asks HDF5 for attributes that may be absent, and HDF5 prints each miss unless told not to.
 * netcdf-c tells it so once, but the setting is per thread. HDF5 is netcdf-c's dependency and may be absent.
 */
static void silence_hdf5_on_this_thread(void)
{
    const void *symbol = dlsym(RTLD_DEFAULT, "H5Eset_auto2");
    int (*set_printer)(int64_t stack, void *printer, void *data) = NULL;
    memcpy((void *)&set_printer, (const void *)&symbol, sizeof symbol);
    if (set_printer)
        (void)LOCKED(set_printer(0, NULL, NULL));
}

static bw_status prepare_to_open(Span head, size_t file_size, size_t *header_size, Error *error)
{
    if (is_classic(head))
        return netcdf_header_check(head, file_size, header_size, error);
    silence_hdf5_on_this_thread();
    return BW_OK;
}

bw_status netcdf_open_memory(Span content, Netcdf *file, Error *error)
{
    *file = (Netcdf){0};
    size_t header_size = content.size;
    TRY(prepare_to_open(content, content.size, &header_size, error));
    if (is_classic(content) && content.size < 2 * header_size + READ_AHEAD) {
        const size_t size = 2 * header_size + READ_AHEAD;
        file->padded = allocate(size, 1, error);
        if (!file->padded)
            return BW_ERROR_MEMORY;
        content = (Span){memcpy(file->padded, content.text, content.size), size};
    }
    /* netcdf-c does not write to the memory of a file opened so, although its parameter is not const. */
    const union {
        const void *given;
        void *passed;
    } memory = {content.text};
    CALL(file, nc_open_mem("memory", NC_NOWRITE, content.size, memory.passed, &file->id));
    file->is_open = file->code == NC_NOERR;
    return netcdf_status(file, BW_ERROR_INPUT, error);
}

static void open_path(const char *path, int mode, size_t block, Netcdf *file)
{
    /* netcdf-c takes some relative paths for URLs, and drops their leading blanks. */
    char plain[PATH_MAX + 2];
    (void)snprintf(plain, sizeof plain, "%s%s", path[0] == '/' ? "" : "./", path);
    CALL(file, nc__open(plain, mode, &block, &file->id));
    file->is_open = file->code == NC_NOERR;
}

bw_status netcdf_open_path(const char *path, Span head, size_t file_size, Netcdf *file, Error *error)
{
    *file = (Netcdf){0};
    size_t header_size = 0;
    TRY(prepare_to_open(head, file_size, &header_size, error));
    open_path(path, NC_NOWRITE, READ_AHEAD, file);
    return netcdf_status(file, BW_ERROR_INPUT, error);
}

Netcdf netcdf_open_to_append(const char *path, size_t least_frame_size)
{
    Netcdf file = {0};
    /* netcdf-c writes two blocks at a time, and a kill can cut a write between pages. So no write of more
     * than a page may hold both the header's count of frames and the end of a frame. */
    size_t block = SMALLEST_BLOCK;
    while (block < LARGEST_BLOCK && 4 * block < least_frame_size)
        block *= 2;
    open_path(path, NC_WRITE, block, &file);
    CALL(&file, nc_set_fill(file.id, NC_NOFILL, NULL));
    return file;
}

Netcdf netcdf_create_in_memory(void)
{
    Netcdf file = {0};
    CALL(&file, nc_create_mem("memory", NC_64BIT_OFFSET, 0, &file.id));
    file.is_open = file.code == NC_NOERR;
    return file;
}

void netcdf_close(Netcdf *file)
{
    if (file->is_open) {
        const int code = LOCKED(nc_close(file->id)); /* nc_abort leaks after a failed write */
        file->code = file->code ? file->code : code;
    }
    free(file->padded);
    file->padded = NULL;
    file->is_open = 0;
}

bw_status netcdf_save(Netcdf *file, const char *path, Error *error)
{
    NC_memio image = {0};
    if (file->code == NC_NOERR) {
        CALL(file, nc_close_memio(file->id, &image));
        file->is_open = 0;
    }
    netcdf_close(file);
    bw_status status = netcdf_status(file, BW_ERROR_IO, error);
    if (status == BW_OK)
        status = file_replace(path, (Span){image.memory, image.size}, error);
    free(image.memory);
    return status;
}

void netcdf_flush(Netcdf *file)
{
    CALL(file, nc_sync(file->id));
}

static int variable_id(Netcdf *file, const char *name)
{
    int id = NC_GLOBAL;
    if (name)
        CALL(file, nc_inq_varid(file->id, name, &id));
    return id;
}

void netcdf_define_dimension(Netcdf *file, const char *name, size_t length)
{
    int id = 0;
    CALL(file, nc_def_dim(file->id, name, length, &id));
}

void netcdf_define_variable(Netcdf *file, const NetcdfVariable *variable, NetcdfType type)
{
    static const nc_type stored[] = {NC_CHAR, NC_FLOAT, NC_DOUBLE};
    int dimension[NETCDF_MAX_RANK] = {0}, rank = 0, id = 0;
    for (; rank < NETCDF_MAX_RANK && variable->dimension[rank]; rank++)
        CALL(file, nc_inq_dimid(file->id, variable->dimension[rank], &dimension[rank]));
    CALL(file, nc_def_var(file->id, variable->name, stored[type], rank, dimension, &id));
    if (variable->units)
        netcdf_set_text(file, variable->name, "units", variable->units);
}

void netcdf_set_text(Netcdf *file, const char *owner, const char *name, const char *text)
{
    const int id = variable_id(file, owner);
    CALL(file, nc_put_att_text(file->id, id, name, strlen(text), text));
}

void netcdf_set_number(Netcdf *file, const char *owner, const char *name, double value)
{
    const int id = variable_id(file, owner);
    CALL(file, nc_put_att_double(file->id, id, name, NC_DOUBLE, 1, &value));
}

void netcdf_end_definitions(Netcdf *file)
{
    CALL(file, nc_enddef(file->id));
}

void netcdf_put_text(Netcdf *file, const char *name, const char *text)
{
    const int id = variable_id(file, name);
    CALL(file, nc_put_var_text(file->id, id, text));
}

typedef struct Slab {
    int id;
    size_t start[NETCDF_MAX_RANK], count[NETCDF_MAX_RANK];
    double size; /* the product of the counts; a double cannot wrap */
} Slab;

static Slab find_slab(Netcdf *file, const char *name, size_t frame)
{
    Slab slab = {variable_id(file, name), {0}, {0}, 1};
    int rank = 0, dimension[NETCDF_MAX_RANK] = {0};
    CALL(file, nc_inq_varndims(file->id, slab.id, &rank));
    if (file->code == NC_NOERR && rank > NETCDF_MAX_RANK)
        file->code = NC_EMAXDIMS;
    CALL(file, nc_inq_vardimid(file->id, slab.id, dimension));
    for (int d = 0; d < rank && file->code == NC_NOERR; d++) {
        char dimension_name[NC_MAX_NAME + 1] = "";
        CALL(file, nc_inq_dim(file->id, dimension[d], dimension_name, &slab.count[d]));
        if (d == 0 && strcmp(dimension_name, "frame") == 0) {
            slab.start[0] = frame;
            slab.count[0] = 1;
        }
        slab.size *= (double)slab.count[d];
    }
    return slab;
}

void netcdf_put(Netcdf *file, const char *name, size_t frame, const double *values)
{
    const Slab slab = find_slab(file, name, frame);
    CALL(file, nc_put_vara_double(file->id, slab.id, slab.start, slab.count, values));
}

void netcdf_check_count(Netcdf *file, const char *name, size_t count)
{
    if (find_slab(file, name, 0).size != (double)count && file->code == NC_NOERR)
        file->code = NC_EDIMSIZE;
}

void netcdf_get(Netcdf *file, const char *name, size_t frame, size_t count, double *values)
{
    netcdf_check_count(file, name, count);
    const Slab slab = find_slab(file, name, frame);
    CALL(file, nc_get_vara_double(file->id, slab.id, slab.start, slab.count, values));
}

size_t netcdf_dimension(Netcdf *file, const char *name)
{
    int id = 0;
    size_t length = 0;
    if (file->code == NC_NOERR && LOCKED(nc_inq_dimid(file->id, name, &id)) == NC_NOERR)
        CALL(file, nc_inq_dimlen(file->id, id, &length));
    return length;
}

int netcdf_has_variable(Netcdf *file, const char *name)
{
    int id = 0;
    return file->code == NC_NOERR && LOCKED(nc_inq_varid(file->id, name, &id)) == NC_NOERR;
}

/* 0 if there is no such attribute. */
static size_t attribute_length(const Netcdf *file, int owner, const char *name, nc_type *type)
{
    size_t length = 0;
    if (file->code != NC_NOERR || LOCKED(nc_inq_att(file->id, owner, name, type, &length)) != NC_NOERR)
        return 0;
    return length;
}

void netcdf_get_text(Netcdf *file, const char *owner, const char *name, char *text, size_t capacity)
{
    char whole[MAX_ATTRIBUTE_TEXT + 1] = "";
    nc_type type = NC_NAT;
    const int id = variable_id(file, owner);
    const size_t length = attribute_length(file, id, name, &type);
    if (type == NC_CHAR && length <= MAX_ATTRIBUTE_TEXT)
        CALL(file, nc_get_att_text(file->id, id, name, whole));
    char *string = NULL;
    if (type == NC_STRING && length == 1 &&
        CALL(file, nc_get_att_string(file->id, id, name, &string)) == NC_NOERR) {
        span_copy(span_of(string ? string : ""), whole, sizeof whole);
        CALL(file, nc_free_string(1, &string));
    }
    span_copy(span_trim(span_of(whole)), text, capacity);
}

double netcdf_get_number(Netcdf *file, const char *owner, const char *name, double absent)
{
    double value = absent;
    nc_type type = NC_NAT;
    const int id = variable_id(file, owner);
    if (attribute_length(file, id, name, &type) == 1)
        CALL(file, nc_get_att_double(file->id, id, name, &value));
    return value;
}
