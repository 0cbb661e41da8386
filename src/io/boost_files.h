/* The log of a boost, and GaMD's statistics between runs. docs/sampling.md has both formats. */
#ifndef BW_IO_BOOST_FILES_H
#define BW_IO_BOOST_FILES_H

#include "io/mdout.h"

enum {
    GAMD_NUMBERS = BW_STATE_COUNT - BW_STATE_GAMD_STEPS,
    GAMD_TIME = GAMD_NUMBERS
};

/* The entries of a context's state from BW_STATE_GAMD_STEPS on, and then the time of their restart. */
typedef struct GamdNumbers {
    double number[GAMD_NUMBERS + 1];
} GamdNumbers;

/* The caller checks the stream for errors. */
void boost_log_header(FILE *file, int is_gaussian);
void boost_log_row(FILE *file, long long interval, const EnergyRecord *record);

/* Replaces the file atomically. Messages of both begin with the path. */
bw_status gamd_restart_write(const char *path, const Mdin *mdin, const GamdNumbers *gamd, Error *error);
/* Statistics that are finished come with no steps and no time, and set *is_finished. */
bw_status gamd_restart_read(const char *path, const Mdin *mdin, GamdNumbers *gamd, int *is_finished,
                            Error *error);

#endif
