/* Coordinate and restart files (inpcrd, rst7, ncrst), ASCII or NetCDF. */
#ifndef BW_IO_RESTART_H
#define BW_IO_RESTART_H

#include "core/status.h"
#include "core/vector.h"

enum {
    TITLE_SIZE = 81
};

typedef enum FileFormat {
    FORMAT_NETCDF,
    FORMAT_ASCII
} FileFormat;

/* Where a frame stands in replica exchange; all zero outside it. */
typedef struct ReplicaLabel {
    int number;         /* the replica's, from 1 */
    long long exchange; /* attempts so far */
    double temperature; /* its temp0 now, K */
} ReplicaLabel;

/* What exact continuation needs beyond AMBER's variables. Only a NetCDF restart holds it. */
typedef struct Continuation {
    long long step; /* since the first run of a chain */
    double previous_kinetic;
    double volume_step[3];
    int volume_trials[3], volume_accepts[3];
    int pme_grid[3]; /* which would otherwise follow the cell a leg starts from; as BW_STATE_PME_GRID */
    /* For the writer's own use: a run that prints time_origin + (step - step_origin) dt gets the same bits in
     * two legs as in one if it keeps these while dt stays the same. */
    double time_origin, time_step; /* ps */
    long long step_origin;
    /* The restraints' reference positions as a barostat has moved them, in the order of the restraints, and
     * a writer's label of what they came from (restart_checksum of the atoms and the first references). */
    int reference_count;
    DVec *reference;
    unsigned long long reference_source;
    DVec *unwrapped; /* the engine's positions if `position` holds wrapped ones; otherwise NULL */
} Continuation;

/* A reader allocates the arrays and restart_free frees them; a writer only borrows them. */
typedef struct Restart {
    char title[TITLE_SIZE];
    int atom_count;
    double time;        /* ps; 0 if the file has none */
    double temperature; /* a replica's temp0, K; 0 if the file has none */
    DVec *position;
    DVec *velocity; /* internal units; NULL if the file has none */
    int has_cell;
    double cell_length[3], cell_angle[3]; /* A and degrees, as written; a valid cell if has_cell */
    int has_continuation;
    Continuation continuation;

    /* Set by the reader, ignored by the writer. */
    FileFormat format;
    int cell_angles_assumed; /* the box line had lengths only, and the angles are 90: wrong for IFBOX > 1 */
    int continuation_stale;  /* extra state was dropped, as another program has changed the file */
} Restart;

/* Bits of RestartExpectation.unused. */
enum {
    UNUSED_VELOCITIES = 1, /* and the continuation state */
    UNUSED_CELL = 2,
    UNUSED_TIME = 4,
    UNUSED_ALL_BUT_POSITIONS = 7
};

/* What the caller knows of the system. */
typedef struct RestartExpectation {
    int atom_count; /* another count is an error; 0: any */
    int periodic; /* with one or two atoms, takes the third line of an ASCII file as a box, not velocities */
    unsigned unused; /* such a part is read if it is sound, and otherwise left out instead of refused */
} RestartExpectation;

BW_BEGIN_C

/* Tells the format from the content. Every number is finite. On failure `restart` is left zeroed, and the
 * message begins with the path. */
bw_status restart_read(const char *path, RestartExpectation expected, Restart *restart, Error *error);

/* The same from bytes in memory. Messages name no file. */
bw_status restart_parse(const void *bytes, size_t size, RestartExpectation expected, Restart *restart,
                        Error *error);

void restart_free(Restart *restart);

/* Replaces the file atomically, through any symbolic link; a device or a pipe is written in place. On failure
 * an earlier file stays as it was. A value that is not finite, or too wide for ASCII, is a failure.
 * Any thread may call this. */
bw_status restart_write(const char *path, FileFormat format, const Restart *restart, Error *error);

/* Extends a checksum, which starts from 0, by these values. The same on every machine and in every release.
 */
unsigned long long restart_checksum(unsigned long long sum, const double *values, size_t count);

BW_END_C

#endif
