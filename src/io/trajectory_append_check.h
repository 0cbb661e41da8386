/* Whether an existing trajectory can take more frames. */
#ifndef BW_IO_TRAJECTORY_APPEND_CHECK_H
#define BW_IO_TRAJECTORY_APPEND_CHECK_H

#include "io/trajectory.h"

/* Refuses a file of another format, system or content, or one that ends inside a frame. `frame_size` is that
 * of an ASCII frame in bytes. For NetCDF, *frames gets the number of frames. Changes nothing. */
bw_status trajectory_check_append(const char *path, const TrajectoryLayout *layout, size_t frame_size,
                                  size_t *frames, Error *error);

#endif
