/* What restarts and trajectories share of the AMBER NetCDF convention, version 1.0. */
#ifndef BW_IO_NETCDF_AMBER_H
#define BW_IO_NETCDF_AMBER_H

#include "io/netcdf_file.h"
#include "io/trajectory.h"

typedef enum AmberFileKind {
    AMBER_OTHER,
    AMBER_RESTART,
    AMBER_TRAJECTORY
} AmberFileKind;

/* Defines the attributes, dimensions and variables; more may follow until amber_end_definitions. */
void amber_define(Netcdf *file, AmberFileKind kind, const TrajectoryLayout *layout);
void amber_end_definitions(Netcdf *file, unsigned content);
void amber_put_frame(Netcdf *file, unsigned content, size_t index, const Frame *frame);

AmberFileKind amber_kind(Netcdf *file);

/* The number of atoms with coordinates, which must be `expected` unless that is 0. */
bw_status amber_atom_count(Netcdf *file, int expected, int *count, Error *error);

/* Fails unless the file is a trajectory that amber_define could have made for this layout. */
bw_status amber_check_layout(Netcdf *file, const TrajectoryLayout *layout, Error *error);

/* Reads a variable of the convention in the library's units. Every value is finite and has been written. */
bw_status amber_get(Netcdf *file, const char *name, size_t index, size_t count, double *values, Error *error);

/* Leaves *time alone if the file has none, and on failure. */
bw_status amber_get_time(Netcdf *file, size_t index, double *time, Error *error);

/* Leaves the lengths 0 if the file has no cell, and on failure. */
bw_status amber_get_cell(Netcdf *file, size_t index, double length[3], double angle[3], Error *error);

#endif
