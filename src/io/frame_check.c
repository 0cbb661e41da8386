#include "io/frame_check.h"

#include <string.h>

#include "core/cell.h"
#include "io/input_limits.h"
#include "io/text.h"

/* Fits a float, and cannot be taken for NetCDF's mark of an unwritten value. */
#define LARGEST_VALUE 1e36

Title title_line(const char *title)
{
    Title line = {"bornwald"};
    const Span given = span_trim(span_of(title ? title : ""));
    if (given.size)
        span_copy(given, line.text, sizeof line.text);
    for (char *c = line.text; *c; c++) {
        const size_t size = span_character_size(span_of(c));
        if (size > 1)
            c += size - 1;
        else if (*c < ' ' || *c > '~')
            *c = ' ';
    }
    return line;
}

bw_status check_atom_count(double count, int expected, Error *error)
{
    if (expected > 0 && count != expected)
        return FAIL(error, BW_ERROR_INPUT,
                    "the file has %.0f atoms and the topology has %d; they must describe the same system",
                    count, expected);
    if (count < 1 || count > MAX_FILE_ATOMS)
        return FAIL(error, BW_ERROR_INPUT, "the file has %.0f atoms; the limits are 1 and %d", count,
                    MAX_FILE_ATOMS);
    return BW_OK;
}

double replica_temperature(double stored)
{
    return stored > 0 && stored < LARGEST_VALUE ? stored : 0;
}

void restore_decimal_points(char *numbers)
{
    for (char *comma = strchr(numbers, ','); comma; comma = strchr(comma, ','))
        *comma = '.';
}

int cell_is_given(const double length[3])
{
    return length[0] != 0 || length[1] != 0 || length[2] != 0;
}

bw_status check_cell(const double length[3], const double angle[3], Error *error)
{
    Cell cell;
    if (!cell_init(&cell, length, angle) || !(fmax(length[0], fmax(length[1], length[2])) < LARGEST_VALUE))
        return FAIL(error, BW_ERROR_INPUT,
                    "the lengths %g %g %g and angles %g %g %g describe no periodic cell", length[0],
                    length[1], length[2], angle[0], angle[1], angle[2]);
    return BW_OK;
}

static bw_status check_vectors(const DVec *vector, int count, const char *name, Error *error)
{
    for (int i = 0; i < count; i++) {
        const DVec v = vector[i];
        if (!(fabs(v.x) < LARGEST_VALUE && fabs(v.y) < LARGEST_VALUE && fabs(v.z) < LARGEST_VALUE))
            return FAIL(error, BW_ERROR_UNSTABLE, "not written, as the %s of atom %d is (%g, %g, %g)", name,
                        i + 1, v.x, v.y, v.z);
    }
    return BW_OK;
}

bw_status check_frame(const TrajectoryLayout *layout, const Frame *frame, Error *error)
{
    if (!(fabs(frame->time) < LARGEST_VALUE))
        return FAIL(error, BW_ERROR_UNSTABLE, "not written, as the time is %g ps", frame->time);
    if (layout->content & TRAJECTORY_POSITIONS)
        TRY(check_vectors(frame->position, layout->atom_count, "position", error));
    if (layout->content & TRAJECTORY_VELOCITIES)
        TRY(check_vectors(frame->velocity, layout->atom_count, "velocity", error));
    if (layout->content & TRAJECTORY_FORCES)
        TRY(check_vectors(frame->force, layout->atom_count, "force", error));
    if (layout->content & TRAJECTORY_CELL)
        TRY(check_cell(frame->cell_length, frame->cell_angle, error));
    return BW_OK;
}
