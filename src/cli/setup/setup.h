/* From mdin, prmtop and coordinates to a context, without touching any output file. */
#ifndef BW_CLI_SETUP_SETUP_H
#define BW_CLI_SETUP_SETUP_H

#include "cli/common/job.h"
#include "io/boost_files.h"
#include "io/dumpave.h"
#include "io/mdin.h"
#include "io/restart.h"

/* The time at a step of the chain of runs is origin + (step - step_origin) dt. */
typedef struct Clock {
    double origin, dt; /* ps */
    long long step_origin;
} Clock;

/* Between setup_read and setup_create_context a caller may change `system`, `options` and `start`. */
typedef struct Setup {
    Mdin mdin;
    long long seed; /* mdin's ig, or the one drawn for ig=-1 */
    bw_system *system;
    bw_options *options;
    Restart start; /* has_continuation is 0 unless the run goes on from that state */
    Clock clock;
    long long first_step; /* of this run, in the chain */

    int restraint_count;
    int *restrained_atom;
    DVec *reference;                     /* as read, before any imaging */
    unsigned long long reference_source; /* see Continuation */
    int references_imaged; /* molecules whose references setup_create_context moved by a cell vector */

    int nmr_count;
    NmrColumn *nmr_column; /* per NMR restraint */

    int residue_count, decomposition_rows; /* with idecomp */
    int *role;                             /* per residue */

    int has_gamd; /* from an earlier run */
    GamdNumbers gamd;
} Setup;

/* Reads and checks the job's input; under --check, only the files that it names. Returns whether `problems`
 * gained no error. Call setup_free whatever the outcome. */
int setup_read(const Job *job, Setup *setup, Problems *problems);
void setup_free(Setup *setup);

/* A context that holds the starting state, velocities drawn if mdin asks. Unless mdin.irest, dynamics begins
 * with bw_context_start. BW_DEVICE_NONE only checks. */
bw_status setup_create_context(Setup *setup, int device, bw_context **context, Error *error);

/* Computes the first energies as the run would: the start of dynamics or a minimiser's first cycle. Input
 * that has no finite energy fails here. */
bw_status setup_first_energy(const Setup *setup, bw_context *context, Error *error);

/* The parts of setup_read and setup_create_context that have files of their own. */
bw_status restraints_check_syntax(const Job *job, const Mdin *mdin, Error *error);
bw_status restraints_read(const Job *job, Setup *setup, Error *error);
bw_status restraints_place(Setup *setup, bw_context *context, Error *error);
/* In a cell, gives the context these references, each molecule's at the image nearest its `position`.
 * `molecules_imaged` may be NULL. */
bw_status restraints_follow(const Setup *setup, bw_context *context, const DVec *position,
                            const DVec *reference, int *molecules_imaged, Error *error);
/* The system may be NULL, with an atom count of 0. */
void selections_read(const Job *job, const Setup *setup, int atom_count, Problems *problems);
/* A mask that matches no atom is an error. */
bw_status select_by_mask(const Setup *setup, const char *mask, int atom_count, const DVec *position,
                         int *selected, Error *error);
/* The -ref file, for the key `user`. Under --check it reads nothing unless that file is named. */
bw_status reference_read(const Job *job, const Setup *setup, const char *user, Restart *reference,
                         Error *error);
void nmr_restraints_read(const Job *job, Setup *setup, Problems *problems);
bw_status decomposition_read(const Job *job, Setup *setup, Error *error);

#endif
