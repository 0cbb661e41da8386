/* What every coordinate file must satisfy, in either format and either direction. */
#ifndef BW_IO_FRAME_CHECK_H
#define BW_IO_FRAME_CHECK_H

#include "io/trajectory.h"

typedef struct Title {
    char text[TITLE_SIZE];
} Title;

/* One line of UTF-8, with a blank for each control character or stray byte; never empty. Takes NULL. */
Title title_line(const char *title);

/* 0 for what is no temperature, as some programs leave the field empty. */
double replica_temperature(double stored);

/* The host's locale may have made printf write commas. */
void restore_decimal_points(char *numbers);

/* `expected` is the topology's count, or 0 for any. */
bw_status check_atom_count(double count, int expected, Error *error);

/* Some programs write a cell of zeros for none. */
int cell_is_given(const double length[3]);
bw_status check_cell(const double length[3], const double angle[3], Error *error);

/* Refuses a frame that could not be read back once written: BW_ERROR_UNSTABLE for what is not finite. */
bw_status check_frame(const TrajectoryLayout *layout, const Frame *frame, Error *error);

#endif
