/* --check. */
#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/common/paths.h"
#include "cli/run/run.h"

/* Without a cell the first energy costs atoms^2 on the CPU; past this size a check goes without it. */
enum {
    MAX_ATOMS_WITHOUT_CELL = 5000
};

static void check_context(const Job *job, Setup *setup, Problems *problems)
{
    const int periodic = setup->mdin.ntb > 0, atoms = setup->start.atom_count;
    if (!setup->system || !setup->options || (periodic && !setup->start.has_cell))
        return;
    const int computes =
        problems->error_count == 0 && atoms > 0 && (periodic || atoms <= MAX_ATOMS_WITHOUT_CELL);
    bw_context_destroy(
        run_try_context(job, setup, computes ? BW_DEVICE_CPU : BW_DEVICE_NONE, NULL, problems));
}

static void check_frames(const Job *job, const Setup *setup, Problems *problems)
{
    Error error = {BW_OK, ""};
    TrajectoryReader *reader = NULL;
    if (setup->mdin.imin == 5 && job->named[FILE_INPTRAJ] && setup->start.atom_count > 0)
        problems_note(problems,
                      trajectory_open(job->path[FILE_INPTRAJ], setup->start.atom_count, setup->mdin.ntb > 0,
                                      &reader, &error),
                      &error);
    trajectory_reader_free(reader);
}

int check_job(const Job *job)
{
    Setup setup;
    Problems problems = {0};
    setup_read(job, &setup, &problems);
    check_context(job, &setup, &problems);
    check_frames(job, &setup, &problems);
    int names_outputs = 0;
    for (int file = FILE_MDOUT; file < JOB_FILES; file++)
        names_outputs |= job->named[file];
    Job with_paths = *job;
    paths_follow_mdin(&with_paths, &setup.mdin);
    Error error = {BW_OK, ""};
    if (setup.mdin.plumed && setup.system)
        problems_note(&problems, plumed_check(&with_paths, &error), &error);
    if (names_outputs && setup.mdin.has_cntrl)
        paths_check(&with_paths, &setup.mdin, &problems);

    console_problems(&problems, 1);
    const int is_good = problems.error_count == 0;
    if (is_good)
        (void)puts(problems.warning_count ? "No errors found; see the warnings." : "No problems found.");
    setup_free(&setup);
    problems_free(&problems);
    return is_good ? EXIT_SUCCESS : EXIT_REFUSED;
}
