/* The two formats behind io/restart.h. A reader may leave arrays to be freed after a failure. */
#ifndef BW_IO_RESTART_FORMATS_H
#define BW_IO_RESTART_FORMATS_H

#include "io/text.h"
#include "io/trajectory.h"

/* Whether the line after the title holds an atom count, as no trajectory's does. */
int restart_is_ascii(Lines lines);

bw_status restart_parse_ascii(Span content, RestartExpectation expected, Restart *restart, Error *error);
bw_status restart_parse_netcdf(Span content, RestartExpectation expected, Restart *restart, Error *error);

bw_status restart_write_ascii(const char *path, const Restart *restart, Error *error);
bw_status restart_write_netcdf(const char *path, const Restart *restart, Error *error);

/* A restart as the one frame of a trajectory. */
TrajectoryLayout restart_layout(const Restart *restart);
Frame restart_frame(const Restart *restart);

#endif
