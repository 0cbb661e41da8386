#include <stdlib.h>
#include <string.h>

#include "io/file.h"
#include "io/frame_check.h"
#include "io/netcdf_amber.h"
#include "io/restart_formats.h"
#include "io/rows.h"

enum {
    HEAD_SIZE = 1 << 20,       /* holds any NetCDF header, or an ASCII title */
    MOST_BYTES_PER_NUMBER = 32 /* of ASCII; AMBER's take 8 */
};

struct TrajectoryReader {
    char *path; /* NULL for bytes in memory */
    FileWindow window;
    int atom_count, periodic;
    size_t frames_read;
    DVec *position;
    /* The source is the restart if it has positions, the NetCDF file if it is open, and otherwise the lines.
     */
    Restart restart;
    Netcdf netcdf;
    Lines lines;
    int has_box_lines;
};

static bw_status open_source(TrajectoryReader *reader, Error *error)
{
    FileWindow *window = &reader->window;
    const Span content = window->content;
    TRY(check_atom_count(reader->atom_count, 0, error));
    int is_restart = 0;
    if (netcdf_recognise(content)) {
        TRY(window->is_whole
                ? netcdf_open_memory(content, &reader->netcdf, error)
                : netcdf_open_path(reader->path, content, window->file_size, &reader->netcdf, error));
        const AmberFileKind kind = amber_kind(&reader->netcdf);
        if (kind == AMBER_OTHER)
            return FAIL(error, BW_ERROR_INPUT,
                        "this NetCDF file is no AMBER trajectory: its Conventions are not AMBER");
        TRY(amber_atom_count(&reader->netcdf, reader->atom_count, &reader->atom_count, error));
        is_restart = kind == AMBER_RESTART;
    } else {
        Span title = {NULL, 0};
        TRY(lines_begin(content, &reader->lines, error));
        is_restart = restart_is_ascii(reader->lines);
        (void)lines_next(&reader->lines, &title);
    }
    const unsigned unused = UNUSED_VELOCITIES | UNUSED_TIME | (reader->periodic ? 0U : UNUSED_CELL);
    if (is_restart) {
        TRY(file_window_move(window, content.size, window->file_size, error));
        return restart_parse(window->content.text, window->content.size,
                             (RestartExpectation){reader->atom_count, 1, unused}, &reader->restart, error);
    }
    reader->position = allocate((size_t)reader->atom_count, sizeof *reader->position, error);
    return reader->position ? BW_OK : BW_ERROR_MEMORY;
}

/* `path` is NULL if the file is `bytes`. */
static bw_status create_reader(const char *path, Span bytes, int atom_count, int periodic,
                               TrajectoryReader **made, Error *error)
{
    TrajectoryReader *reader = *made = allocate(1, sizeof *reader, error);
    if (!reader)
        return BW_ERROR_MEMORY;
    *reader = (TrajectoryReader){
        .window = {.content = bytes, .is_whole = 1}, .atom_count = atom_count, .periodic = periodic};
    bw_status status = BW_OK;
    if (path) {
        reader->path = duplicate(path, strlen(path) + 1, 1, error);
        status = reader->path ? file_window_open(path, HEAD_SIZE, &reader->window, error) : BW_ERROR_MEMORY;
    }
    if (status == BW_OK)
        status = open_source(reader, error);
    if (status != BW_OK) {
        trajectory_reader_free(reader);
        *made = NULL;
    }
    return status;
}

bw_status trajectory_parse(const void *bytes, size_t size, int atom_count, int periodic,
                           TrajectoryReader **reader, Error *error)
{
    return create_reader(NULL, (Span){bytes, size}, atom_count, periodic, reader, error);
}

bw_status trajectory_open(const char *path, int atom_count, int periodic, TrajectoryReader **reader,
                          Error *error)
{
    return file_blame(path, create_reader(path, span_of(""), atom_count, periodic, reader, error), error);
}

static void next_of_restart(const TrajectoryReader *reader, Frame *frame, unsigned *content)
{
    const Restart *restart = &reader->restart;
    if (reader->frames_read > 0)
        return;
    frame->time = restart->time;
    frame->position = restart->position;
    *content = TRAJECTORY_POSITIONS | (restart->has_cell ? TRAJECTORY_CELL : 0U);
    if (restart->has_cell)
        memcpy(frame->cell_length, restart->cell_length, sizeof frame->cell_length);
    if (restart->has_cell && !restart->cell_angles_assumed)
        memcpy(frame->cell_angle, restart->cell_angle, sizeof frame->cell_angle);
}

static bw_status next_of_netcdf(TrajectoryReader *reader, Frame *frame, unsigned *content, Error *error)
{
    Netcdf *file = &reader->netcdf;
    const size_t index = reader->frames_read;
    if (index >= netcdf_dimension(file, "frame"))
        return netcdf_status(file, BW_ERROR_INPUT, error);
    double length[3] = {0};
    TRY(amber_get(file, "coordinates", index, 3 * (size_t)reader->atom_count, (double *)reader->position,
                  error));
    TRY(netcdf_excuse(file, amber_get_time(file, index, &frame->time, error), 0));
    TRY(netcdf_excuse(file, amber_get_cell(file, index, length, frame->cell_angle, error), reader->periodic));
    frame->position = reader->position;
    *content = TRAJECTORY_POSITIONS | (cell_is_given(length) ? TRAJECTORY_CELL : 0U);
    if (cell_is_given(length))
        memcpy(frame->cell_length, length, sizeof length);
    return BW_OK;
}

/* A box line has three numbers, or six from cpptraj. With one or two atoms a frame has as many numbers, and
 * such a line is read as a frame. */
static bw_status read_box_line(TrajectoryReader *reader, Frame *frame, unsigned *content, Error *error)
{
    Lines ahead = reader->lines;
    Span line = {NULL, 0};
    double row[MAX_ROW_VALUES] = {0};
    int count = 0;
    if (lines_next(&ahead, &line) && row_parse(&ahead, line, TRAJECTORY_ROWS, row, &count, error) != BW_OK)
        count = 0; /* if it begins the next frame, it is reported there */
    const int is_box = (count == 3 || count == 6) && count != 3 * reader->atom_count;
    if (reader->frames_read == 0)
        reader->has_box_lines = is_box;
    if (!reader->has_box_lines)
        return BW_OK;
    if (!is_box)
        return FAIL(error, BW_ERROR_INPUT,
                    "line %lld should hold the box, as in the first frame; the file is truncated or damaged",
                    reader->lines.number + 1);
    reader->lines = ahead;
    if (!cell_is_given(row))
        return BW_OK;
    if (check_cell(row, count == 6 ? row + 3 : (const double[]){90, 90, 90}, error) != BW_OK)
        return reader->periodic ? BW_ERROR_INPUT : BW_OK;
    memcpy(frame->cell_length, row, sizeof frame->cell_length);
    if (count == 6)
        memcpy(frame->cell_angle, row + 3, sizeof frame->cell_angle);
    *content |= TRAJECTORY_CELL;
    return BW_OK;
}

/* Moves the window until it holds the next frame, however many blank lines end the file. */
static bw_status read_ahead(TrajectoryReader *reader, Error *error)
{
    const size_t frame_size = 3 * (size_t)reader->atom_count * MOST_BYTES_PER_NUMBER + HEAD_SIZE / 16;
    Span *rest = &reader->lines.rest;
    while (!reader->window.is_whole && (rest->size < frame_size || span_trim(*rest).size == 0)) {
        const bw_status status =
            file_window_move(&reader->window, rest->size, rest->size + 2 * frame_size, error);
        *rest = reader->window.content;
        TRY(status);
    }
    return BW_OK;
}

static bw_status next_of_ascii(TrajectoryReader *reader, Frame *frame, unsigned *content, Error *error)
{
    TRY(read_ahead(reader, error));
    if (span_trim(reader->lines.rest).size == 0)
        return BW_OK;
    Span replica = {NULL, 0};
    if (span_starts_with(reader->lines.rest, "REMD"))
        (void)lines_next(&reader->lines, &replica);
    TRY(rows_read(&reader->lines, TRAJECTORY_ROWS, "coordinates", 3 * (size_t)reader->atom_count,
                  (double *)reader->position, error));
    frame->position = reader->position;
    *content = TRAJECTORY_POSITIONS;
    return read_box_line(reader, frame, content, error);
}

bw_status trajectory_next(TrajectoryReader *reader, Frame *frame, unsigned *content, Error *error)
{
    bw_status status = BW_OK;
    *content = 0;
    if (reader->restart.position)
        next_of_restart(reader, frame, content);
    else if (reader->netcdf.is_open)
        status = next_of_netcdf(reader, frame, content, error);
    else
        status = next_of_ascii(reader, frame, content, error);
    /* netcdf-c reads zeros where a file has been cut off. */
    if (!reader->window.is_whole && file_window_check(&reader->window, error) != BW_OK)
        status = error->status;
    if (status != BW_OK) {
        *content = 0;
        error_prefix(error, "frame %zu", reader->frames_read + 1);
    }
    reader->frames_read += *content != 0;
    return reader->path ? file_blame(reader->path, status, error) : status;
}

void trajectory_reader_free(TrajectoryReader *reader)
{
    if (!reader)
        return;
    netcdf_close(&reader->netcdf);
    restart_free(&reader->restart);
    file_window_close(&reader->window);
    free(reader->position);
    free(reader->path);
    free(reader);
}
