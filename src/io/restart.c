#include "io/restart.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "io/file.h"
#include "io/frame_check.h"
#include "io/netcdf_file.h"
#include "io/restart_formats.h"

void restart_free(Restart *restart)
{
    free(restart->position);
    free(restart->velocity);
    free(restart->continuation.reference);
    free(restart->continuation.unwrapped);
    memset(restart, 0, sizeof *restart);
}

bw_status restart_parse(const void *bytes, size_t size, RestartExpectation expected, Restart *restart,
                        Error *error)
{
    const Span content = {bytes, size};
    memset(restart, 0, sizeof *restart);
    restart->format = netcdf_recognise(content) ? FORMAT_NETCDF : FORMAT_ASCII;
    const bw_status status = restart->format == FORMAT_NETCDF
                                 ? restart_parse_netcdf(content, expected, restart, error)
                                 : restart_parse_ascii(content, expected, restart, error);
    if (status != BW_OK)
        restart_free(restart);
    return status;
}

bw_status restart_read(const char *path, RestartExpectation expected, Restart *restart, Error *error)
{
    memset(restart, 0, sizeof *restart);
    FileView view;
    bw_status status = file_view_open(path, &view, error);
    if (status == BW_OK)
        status = restart_parse(view.content.text, view.content.size, expected, restart, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}

TrajectoryLayout restart_layout(const Restart *restart)
{
    const unsigned content = TRAJECTORY_POSITIONS | (restart->velocity ? TRAJECTORY_VELOCITIES : 0U) |
                             (restart->has_cell ? TRAJECTORY_CELL : 0U) |
                             (restart->temperature > 0 ? TRAJECTORY_REPLICA : 0U);
    return (TrajectoryLayout){restart->format, content, restart->atom_count, restart->title};
}

Frame restart_frame(const Restart *restart)
{
    Frame frame = {.time = restart->time, .position = restart->position, .velocity = restart->velocity};
    frame.replica.temperature = restart->temperature;
    memcpy(frame.cell_length, restart->cell_length, sizeof frame.cell_length);
    memcpy(frame.cell_angle, restart->cell_angle, sizeof frame.cell_angle);
    return frame;
}

static bw_status write_checked(const char *path, FileFormat format, const Restart *restart, Error *error)
{
    const TrajectoryLayout layout = restart_layout(restart);
    const Frame frame = restart_frame(restart);
    TRY(check_atom_count(restart->atom_count, 0, error));
    TRY(check_frame(&layout, &frame, error));
    return format == FORMAT_NETCDF ? restart_write_netcdf(path, restart, error)
                                   : restart_write_ascii(path, restart, error);
}

bw_status restart_write(const char *path, FileFormat format, const Restart *restart, Error *error)
{
    return file_blame(path, write_checked(path, format, restart, error), error);
}

/* Each value's bits pass through the mixing function of SplitMix64 (Steele, Lea and Flood, 2014). */
unsigned long long restart_checksum(unsigned long long sum, const double *values, size_t count)
{
    for (size_t n = 0; n < count; n++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[n], sizeof bits);
        sum = (sum ^ bits) + 0x9E3779B97F4A7C15ULL;
        sum = (sum ^ (sum >> 30)) * 0xBF58476D1CE4E5B9ULL;
        sum = (sum ^ (sum >> 27)) * 0x94D049BB133111EBULL;
        sum ^= sum >> 31;
    }
    return sum;
}
