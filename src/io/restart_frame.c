/* What the two restart formats share: a restart seen as a frame, and the checksum. */
#include <stdint.h>
#include <string.h>

#include "io/restart_formats.h"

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
