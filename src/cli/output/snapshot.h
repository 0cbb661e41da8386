/* All that the output files take from one step, copied out of the context so that the run can go on. */
#ifndef BW_CLI_OUTPUT_SNAPSHOT_H
#define BW_CLI_OUTPUT_SNAPSHOT_H

#include "cli/setup/setup.h"
#include "io/decomposition_table.h"
#include "io/mdout.h"

/* Bits of Snapshot.wanted. */
enum {
    WRITE_MDOUT = 1 << 0,
    WRITE_SAMPLE = 1 << 1,   /* counts in the averages */
    WRITE_AVERAGES = 1 << 2, /* of the last ntave steps */
    WRITE_MDEN = 1 << 3,
    WRITE_MDCRD = 1 << 4,
    WRITE_MDVEL = 1 << 5,
    WRITE_MDFRC = 1 << 6,
    WRITE_RESTART = 1 << 7,
    WRITE_NUMBERED_RESTART = 1 << 8,
    WRITE_MINIMUM = 1 << 9,  /* the final results of a minimisation */
    WRITE_DUMPAVE = 1 << 10, /* the rows since the last */
    WRITE_BOOST_LOG = 1 << 11,
    WRITE_BORN_RADII = 1 << 12, /* they count in their statistics */
    WRITE_DVDL = 1 << 13        /* logdvdl */
};

typedef struct Snapshot {
    unsigned wanted;
    EnergyRecord record; /* its step and time always; the rest if energies were needed */
    double mbar_energy[MAX_LAMBDA_STATES];
    double seconds;  /* since the first step began */
    long long frame; /* of imin=5, from 1; otherwise 0 */
    int converged;   /* with WRITE_MINIMUM: the minimiser stopped before maxcyc */
    double cell_length[3], cell_angle[3];
    double length_before[3]; /* of the cell before the step; only with snapshot_has_tension */
    DVec *position, *velocity, *force, *reference; /* allocated when first needed, and kept */
    double *born_radius;
    int nmr_row_count;
    double *nmr_rows;
    DecompositionTable decomposition; /* its scheme is 0 unless it is to be printed */
    Continuation continuation;
    GamdNumbers gamd;
    char news[BW_MESSAGE_SIZE]; /* whole lines for mdout, before the record */
} Snapshot;

/* Whether records have a surface tension. */
int snapshot_has_tension(const Mdin *mdin);
int snapshot_needs_forces(const Mdin *mdin, unsigned wanted);
/* Whether the step must be taken with BW_WANT_ENERGY. */
int snapshot_needs_report(const Mdin *mdin, unsigned wanted);

/* Fills in what `wanted` needs; the caller has set that, and the record's step and time. */
bw_status snapshot_take(Snapshot *snapshot, const Setup *setup, bw_context *context, Error *error);
void snapshot_free(Snapshot *snapshot);

#endif
