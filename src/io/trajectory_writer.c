#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file_identity.h"
#include "io/file_output.h"
#include "io/frame_check.h"
#include "io/netcdf_amber.h"
#include "io/rows.h"
#include "io/trajectory_append_check.h"

enum {
    VECTORS = TRAJECTORY_POSITIONS | TRAJECTORY_VELOCITIES | TRAJECTORY_FORCES,
    USUAL_REPLICA_LINE_SIZE = 42,
    REPLICA_LINE_SIZE = 400 /* holds any double */
};

struct TrajectoryWriter {
    char *path;
    TrajectoryLayout layout;
    Title title;
    OpenFile file; /* ASCII is written through it; NetCDF is only synced and repaired */
    int continues; /* the file has content to append to */
    int has_begun;
    size_t frames;
    off_t finished_size; /* of the file with those frames */
    int failed;          /* a write has failed, and the file takes no more */
    Netcdf netcdf;       /* not open if the file is the null device */
    char *text;          /* one ASCII frame */
};

static int is_pipe_or_terminal(const char *path)
{
    struct stat null;
    const FileIdentity file = file_identify(path);
    if (file.descriptor < 0 && (!file.exists || S_ISREG(file.info.st_mode) || S_ISDIR(file.info.st_mode)))
        return 0;
    return !(S_ISCHR(file.info.st_mode) && stat("/dev/null", &null) == 0 &&
             file.info.st_rdev == null.st_rdev);
}

/* The header is made in memory: netcdf-c would remove the path, even a device's, if creating it failed. */
static bw_status begin_netcdf(TrajectoryWriter *writer, Error *error)
{
    if (!writer->file.is_regular)
        return BW_OK;
    if (!writer->continues) {
        Netcdf header = netcdf_create_in_memory();
        amber_define(&header, AMBER_TRAJECTORY, &writer->layout);
        amber_end_definitions(&header, writer->layout.content);
        file_abandon(writer->path, &writer->file);
        TRY(netcdf_save(&header, writer->path, error));
        TRY(file_open(writer->path, 1, &writer->file, error));
    }
    writer->netcdf =
        netcdf_open_to_append(writer->path, 3 * sizeof(float) * (size_t)writer->layout.atom_count);
    return netcdf_status(&writer->netcdf, BW_ERROR_IO, error);
}

static bw_status begin_ascii(TrajectoryWriter *writer, Error *error)
{
    char title[TITLE_SIZE + 1];
    (void)snprintf(title, sizeof title, "%-80s\n", writer->title.text);
    TRY(file_begin(&writer->file, writer->continues, error));
    return writer->continues ? BW_OK : file_write(writer->file.descriptor, span_of(title), error);
}

static size_t ascii_frame_size(const TrajectoryLayout *layout)
{
    size_t size = rows_size(TRAJECTORY_ROWS, 3 * (size_t)layout->atom_count);
    if (!(layout->content & TRAJECTORY_POSITIONS))
        return size;
    size += layout->content & TRAJECTORY_CELL ? rows_size(TRAJECTORY_ROWS, 3) : 0;
    return size + (layout->content & TRAJECTORY_REPLICA ? USUAL_REPLICA_LINE_SIZE : 0);
}

static bw_status mark_finished(TrajectoryWriter *writer, Error *error)
{
    struct stat info;
    if (fstat(writer->file.descriptor, &info) != 0)
        return file_error("write", error);
    writer->finished_size = info.st_size;
    return BW_OK;
}

static bw_status create(TrajectoryWriter *writer, const char *path, int appends, Error *error)
{
    const TrajectoryLayout *layout = &writer->layout;
    const unsigned kinds = layout->content & VECTORS;
    const int is_ascii = layout->format == FORMAT_ASCII;
    TRY(check_atom_count(layout->atom_count, 0, error));
    if (!kinds)
        return FAIL(error, BW_ERROR_ARGUMENT, "a trajectory needs coordinates, velocities or forces");
    if (is_ascii && (kinds & (kinds - 1)))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "an ASCII trajectory holds only one of coordinates, velocities and forces; use NetCDF "
                    "(ioutfm=1)");
    if (!is_ascii && is_pipe_or_terminal(path))
        return FAIL(error, BW_ERROR_IO, "cannot write NetCDF to a pipe or a device; name a regular file");
    writer->path = duplicate(path, strlen(path) + 1, 1, error);
    writer->text = allocate(is_ascii ? ascii_frame_size(layout) + REPLICA_LINE_SIZE : 0, 1, error);
    if (!writer->path || !writer->text)
        return BW_ERROR_MEMORY;
    TRY(file_open(path, 1, &writer->file, error));
    writer->continues = appends && file_has_content(&writer->file);
    return writer->continues
               ? trajectory_check_append(path, layout, ascii_frame_size(layout), &writer->frames, error)
               : BW_OK;
}

bw_status trajectory_create(const char *path, const TrajectoryLayout *layout, int appends,
                            TrajectoryWriter **writer, Error *error)
{
    *writer = allocate(1, sizeof **writer, error);
    if (!*writer)
        return file_blame(path, BW_ERROR_MEMORY, error);
    (*writer)->layout = *layout;
    (*writer)->title = title_line(layout->title);
    (*writer)->layout.title = (*writer)->title.text;
    const bw_status status = create(*writer, path, appends, error);
    if (status != BW_OK) {
        Error later;
        (void)trajectory_close(*writer, &later);
        *writer = NULL;
    }
    return file_blame(path, status, error);
}

bw_status trajectory_begin(TrajectoryWriter *writer, Error *error)
{
    if (!writer)
        return BW_OK;
    writer->has_begun = 1;
    const bw_status status =
        writer->layout.format == FORMAT_NETCDF ? begin_netcdf(writer, error) : begin_ascii(writer, error);
    writer->failed = status != BW_OK;
    return file_blame(writer->path, writer->failed ? status : mark_finished(writer, error), error);
}

/* Takes a frame that failed out of the file. In NetCDF, bytes 4 to 7 count the frames, and netcdf-c has no
 * way to lower that count. */
static void drop_unfinished_frame(TrajectoryWriter *writer)
{
    writer->failed = 1;
    netcdf_close(&writer->netcdf);
    if (!writer->file.is_regular)
        return;
    const uint32_t frames = (uint32_t)writer->frames;
    const uint8_t count[] = {(uint8_t)(frames >> 24), (uint8_t)(frames >> 16), (uint8_t)(frames >> 8),
                             (uint8_t)frames};
    /* The caller reports the first failure; if these fail too, nothing more can be done. */
    const int shortened = ftruncate(writer->file.descriptor, writer->finished_size);
    const ssize_t recounted =
        writer->layout.format == FORMAT_NETCDF ? pwrite(writer->file.descriptor, count, sizeof count, 4) : 0;
    (void)shortened;
    (void)recounted;
}

/* Readers take this line to have 42 characters, so its counts keep their last eight digits. */
static void format_replica(const Frame *frame, char **end)
{
    const int size =
        snprintf(*end, REPLICA_LINE_SIZE, "REMD  %8d %8lld %8lld %8.2f\n", frame->replica.number,
                 frame->replica.exchange % 100000000, frame->step % 100000000, frame->replica.temperature);
    restore_decimal_points(*end);
    *end += size;
}

static bw_status format_frame(const TrajectoryWriter *writer, const Frame *frame, char **end, Error *error)
{
    const unsigned content = writer->layout.content;
    const size_t count = 3 * (size_t)writer->layout.atom_count;
    if (content & TRAJECTORY_VELOCITIES)
        return rows_write(end, TRAJECTORY_ROWS, "velocity of atom", count, (const double *)frame->velocity,
                          error);
    if (content & TRAJECTORY_FORCES)
        return rows_write(end, TRAJECTORY_ROWS, "force on atom", count, (const double *)frame->force, error);
    if (content & TRAJECTORY_REPLICA)
        format_replica(frame, end);
    TRY(rows_write(end, TRAJECTORY_ROWS, "position of atom", count, (const double *)frame->position, error));
    return rows_write(end, TRAJECTORY_ROWS, "box's triple", content & TRAJECTORY_CELL ? 3 : 0,
                      frame->cell_length, error);
}

static bw_status append(TrajectoryWriter *writer, const Frame *frame, Error *error)
{
    if (writer->failed)
        return FAIL(error, BW_ERROR_IO, "cannot write, as an earlier frame failed");
    TRY(check_frame(&writer->layout, frame, error));
    bw_status status = BW_OK;
    if (writer->layout.format == FORMAT_ASCII) {
        char *end = writer->text;
        TRY(format_frame(writer, frame, &end, error));
        status =
            file_write(writer->file.descriptor, (Span){writer->text, (size_t)(end - writer->text)}, error);
    } else if (writer->file.is_regular) {
        /* The flush writes the count of frames after the frame itself. */
        amber_put_frame(&writer->netcdf, writer->layout.content, writer->frames, frame);
        netcdf_flush(&writer->netcdf);
        status = netcdf_status(&writer->netcdf, BW_ERROR_IO, error);
    }
    if (status != BW_OK) {
        drop_unfinished_frame(writer);
        return status;
    }
    writer->frames++;
    return mark_finished(writer, error);
}

bw_status trajectory_append(TrajectoryWriter *writer, const Frame *frame, Error *error)
{
    return file_blame(writer->path, append(writer, frame, error), error);
}

bw_status trajectory_close(TrajectoryWriter *writer, Error *error)
{
    if (!writer)
        return BW_OK;
    netcdf_close(&writer->netcdf);
    bw_status status = writer->failed ? BW_OK : netcdf_status(&writer->netcdf, BW_ERROR_IO, error);
    if (!writer->has_begun)
        file_abandon(writer->path, &writer->file);
    if (writer->file.is_open)
        status = file_close_written(writer->file.descriptor, status, error);
    if (writer->path)
        status = file_blame(writer->path, status, error);
    free(writer->path);
    free(writer->text);
    free(writer);
    return status;
}
