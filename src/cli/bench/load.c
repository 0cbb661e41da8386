#include "cli/bench/load.h"

#include "cli/common/console.h"
#include "cli/setup/setup.h"

static bw_status read_input(const BenchFiles *files, Setup *setup, Error *error)
{
    static const JobFile KINDS[BENCH_FILES] = {FILE_MDIN, FILE_PRMTOP, FILE_INPCRD, FILE_REFC};
    Job job = {0};
    Problems problems = {0};
    job_default(&job);
    for (int which = 0; which < BENCH_FILES; which++)
        if (files->path[which][0])
            TRY(job_set_path(&job, KINDS[which], files->path[which], error));
    const int is_good = setup_read(&job, setup, &problems);
    console_problems(&problems, 1);
    problems_free(&problems);
    if (setup->mdin.imin != 0)
        return FAIL(error, BW_ERROR_INPUT, "%s has imin=%lld; only dynamics (imin=0) can be timed",
                    job.path[FILE_MDIN], setup->mdin.imin);
    if (setup->mdin.plumed)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "%s has plumed=1, and PLUMED writes files; time it as a run",
                    job.path[FILE_MDIN]);
    return is_good ? BW_OK : FAIL(error, BW_ERROR_INPUT, "the input was refused");
}

/* A grid that mdin fixes grows with the cell; 0 stays the default. */
static bw_status tile_grid(bw_options *options, Tiling tiling, Error *error)
{
    static const bw_int_option AXES[3] = {BW_OPTION_PME_GRID_X, BW_OPTION_PME_GRID_Y, BW_OPTION_PME_GRID_Z};
    for (int d = 0; d < 3; d++) {
        int64_t points = 0;
        TRY(bw_options_get_int(options, AXES[d], &points, error));
        TRY(bw_options_set_int(options, AXES[d], points * tiling.count[d], error));
    }
    return BW_OK;
}

static bw_status tile(Setup *setup, Tiling tiling, Error *error)
{
    DVec step[3] = {0};
    bw_system *tiled = NULL;
    if (setup->mdin.ntr)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "--replicate cannot tile restraints; set ntr=0");
    TRY(tile_steps(&setup->start, setup->mdin.ntb > 0, step, error));
    TRY(bw_system_replicate(setup->system, tiling_copies(tiling), &tiled, error));
    bw_system_destroy(setup->system);
    setup->system = tiled;
    TRY(tile_grid(setup->options, tiling, error));
    return tile_restart(&setup->start, tiling, step, error);
}

static bw_status load(const BenchFiles *files, Tiling tiling, int device, bw_team *team, Setup *setup,
                      bw_context **context, Error *error)
{
    TRY(read_input(files, setup, error));
    if (tiling_copies(tiling) > 1)
        TRY(tile(setup, tiling, error));
    TRY(bw_options_set_team(setup->options, team, error));
    TRY(setup_create_context(setup, device, context, error));
    return setup_first_energy(setup, *context, error);
}

bw_status bench_load(const BenchFiles *files, Tiling tiling, int device, bw_team *team, bw_context **context,
                     long long *report_interval, Error *error)
{
    Setup setup = {0};
    *context = NULL;
    const bw_status status = load(files, tiling, device, team, &setup, context, error);
    *report_interval = setup.mdin.ntpr;
    setup_free(&setup);
    return status;
}
