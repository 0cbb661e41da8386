#include "cli/setup/setup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "cli/setup/bond_check.h"
#include "cli/setup/restart_state.h"
#include "io/mdin_options.h"

static int is_wanted(const Job *job, JobFile file)
{
    const int any_named = job->named[FILE_MDIN] || job->named[FILE_PRMTOP] || job->named[FILE_INPCRD];
    return !job->check || job->named[file] || !any_named;
}

/* Without an mdin file, --check judges every part. */
static unsigned unused_parts(const Mdin *mdin)
{
    if (!mdin->has_cntrl)
        return 0;
    return (mdin->imin || mdin->ntx < 4 ? UNUSED_VELOCITIES : 0U) | (mdin->ntb == 0 ? UNUSED_CELL : 0U) |
           (mdin->imin || !mdin->irest ? UNUSED_TIME : 0U);
}

/* Returns whether there are coordinates. */
static int read_start(const Job *job, Setup *setup, Problems *problems)
{
    Error error = {BW_OK, ""};
    RestartExpectation expected = {0, setup->mdin.ntb > 0, unused_parts(&setup->mdin)};
    if (setup->system &&
        !problems_note(problems,
                       bw_system_get_int(setup->system, BW_SYSTEM_ATOMS, &expected.atom_count, &error),
                       &error))
        return 0;
    Restart *start = &setup->start;
    if (!problems_note(problems, restart_read(job->path[FILE_INPCRD], expected, start, &error), &error))
        return 0;
    start->has_continuation = start->has_continuation && setup->mdin.irest && setup->mdin.imin == 0;
    Continuation *past = &start->continuation;
    if (start->has_continuation && setup->mdin.iwrap && past->unwrapped)
        memcpy(start->position, past->unwrapped, (size_t)start->atom_count * sizeof(DVec));
    return 1;
}

static int system_count(const Setup *setup, bw_system_int key, Problems *problems)
{
    Error error = {BW_OK, ""};
    int value = 0;
    if (setup->system)
        problems_note(problems, bw_system_get_int(setup->system, key, &value, &error), &error);
    return value;
}

static void check_start(const Job *job, const Setup *setup, Problems *problems)
{
    const Mdin *mdin = &setup->mdin;
    const Restart *start = &setup->start;
    const char *file = job->path[FILE_INPCRD];
    if (mdin->imin == 0 && mdin->ntx >= 4 && !start->velocity)
        problems_error(problems, file, 0,
                       "has no velocities, but %s asks for them (ntx=%lld, irest=%lld). After tleap or a "
                       "minimisation, set ntx=1 and irest=0.",
                       job->path[FILE_MDIN], mdin->ntx, mdin->irest);
    if (mdin->ntb > 0 && !start->has_cell)
        problems_error(
            problems, file, 0,
            "has no periodic box, which ntb=%lld needs. For a system without solvent, set igb or ntb=0.",
            mdin->ntb);
    if (mdin->ntb > 0 && start->cell_angles_assumed && system_count(setup, BW_SYSTEM_BOX_KIND, problems) > 1)
        problems_error(
            problems, file, 0,
            "the box line has no angles, but %s is not for a rectangular cell. Add the three angles.",
            job->path[FILE_PRMTOP]);
    if (mdin->irest && start->continuation_stale)
        problems_warning(
            problems, file, 0,
            "another program has changed this restart, so the run goes on from its coordinates and "
            "velocities, not bit for bit");
}

static void check_bonds(const Job *job, const Setup *setup, Problems *problems)
{
    const Mdin *mdin = &setup->mdin;
    Cell cell;
    const int has_cell =
        setup->start.has_cell && cell_init(&cell, setup->start.cell_length, setup->start.cell_angle);
    bond_check(setup->system, setup->start.position, has_cell ? &cell : NULL, mdin,
               mdin->imin == 0 && mdin->nstlim > 0, job->path[FILE_INPCRD], problems);
}

static void check_system(const Job *job, const Setup *setup, Problems *problems)
{
    const Mdin *mdin = &setup->mdin;
    const char *file = job->path[FILE_MDIN], *prmtop = job->path[FILE_PRMTOP];
    const int atom_count = system_count(setup, BW_SYSTEM_ATOMS, problems);
    if (mdin->ntwprt > atom_count && (mdin->ntwx > 0 || mdin->ntwv > 0 || mdin->ntwf > 0))
        problems_error(problems, file, mdin_line(mdin, &mdin->ntwprt),
                       "ntwprt=%lld, but %s has only %d atoms", mdin->ntwprt, prmtop, atom_count);
    if (mdin->lj1264 == 1 && !system_count(setup, BW_SYSTEM_HAS_R4_TERM, problems))
        problems_error(problems, file, mdin_line(mdin, &mdin->lj1264),
                       "lj1264=1, but %s has no LENNARD_JONES_CCOEF. ParmEd's \"add12_6_4\" adds it.",
                       prmtop);
}

static void set_clock(Setup *setup)
{
    const Continuation *past = &setup->start.continuation;
    const int continues = setup->start.has_continuation;
    setup->first_step = continues ? past->step : 0;
    setup->clock =
        (Clock){setup->mdin.irest ? setup->start.time : setup->mdin.t, setup->mdin.dt, setup->first_step};
    const double expected = past->time_origin + (double)(past->step - past->step_origin) * past->time_step;
    if (continues && past->time_step == setup->mdin.dt && fabs(expected - setup->start.time) < 1e-6)
        setup->clock = (Clock){past->time_origin, past->time_step, past->step_origin};
}

static bw_status choose_seed(const Job *job, Setup *setup, Error *error)
{
    uint32_t bits = 0;
    setup->seed = setup->mdin.ig < 0 ? job->seed : setup->mdin.ig;
    if (setup->seed >= 0)
        return BW_OK;
    if (getrandom(&bits, sizeof bits, 0) != (ssize_t)sizeof bits)
        return FAIL(error, BW_ERROR_IO, "cannot draw a seed for ig=-1: %s", strerror(errno));
    setup->seed = (long long)(bits >> 1);
    return BW_OK;
}

/* The seed for the library. A run from a restart without our step count begins at step 0 again, so the
 * starting time is mixed in: otherwise a repeated ig would replay the same random numbers. */
static long long noise_key(const Setup *setup)
{
    if (setup->clock.origin == 0)
        return setup->seed;
    return (long long)(restart_checksum((unsigned long long)setup->seed, &setup->clock.origin, 1) >> 1);
}

static bw_status options_from_mdin(const Mdin *mdin, long long seed, bw_options *options, Error *error)
{
    TRY(mdin_set_options(mdin, options, error));
    TRY(bw_options_set_int(options, BW_OPTION_SEED, seed, error));
    for (const Ramp *ramp = mdin->ramp; ramp < mdin->ramp + mdin->ramp_count; ramp++)
        TRY(bw_options_add_ramp(options, (bw_ramp)ramp->quantity, ramp->first_step, ramp->last_step,
                                ramp->stride, ramp->from, ramp->to, ramp->is_geometric, error));
    return bw_options_check(options, error);
}

static bw_status make_options(const Job *job, Setup *setup, Error *error)
{
    TRY(choose_seed(job, setup, error));
    TRY(bw_options_create(&setup->options, error));
    TRY(bw_options_set_team(setup->options, job->team, error));
    TRY(bw_options_set_int(setup->options, BW_OPTION_THREADS, job->threads, error));
    TRY(bw_options_set_int(setup->options, BW_OPTION_CONCURRENT_CONTEXTS, job->concurrent_jobs, error));
    const bw_status status = options_from_mdin(&setup->mdin, noise_key(setup), setup->options, error);
    if (status != BW_OK) {
        error_prefix(error, "%s", job->path[FILE_MDIN]);
        bw_options_destroy(setup->options);
        setup->options = NULL;
    }
    return status;
}

/* Under replica exchange mdin's nstlim counts the steps between attempts. The run's is the total. */
static void count_exchange_steps(const Job *job, Mdin *mdin, Problems *problems)
{
    const char *file = job->path[FILE_MDIN];
    const int line = mdin_line(mdin, &mdin->numexchg);
    if (mdin->numexchg > 0 && !job->is_replica && !job->check)
        problems_error(problems, file, line,
                       "numexchg is for replica exchange, which needs -ng, -groupfile and -rem 1 or 3");
    else if ((double)mdin->numexchg * (double)mdin->nstlim > 1e15)
        problems_error(problems, file, line, "numexchg times nstlim may be at most 1e15 steps");
    else if (mdin->numexchg > 0)
        mdin->nstlim *= mdin->numexchg;
}

static void read_gamd(const Job *job, Setup *setup, int has_start, Problems *problems)
{
    Error error = {BW_OK, ""};
    const char *path = job->path[FILE_GAMD_RESTART];
    int is_finished = 0;
    setup->has_gamd = problems_note(
        problems, gamd_restart_read(path, &setup->mdin, &setup->gamd, &is_finished, &error), &error);
    if (!setup->has_gamd)
        return;
    Mdin *mdin = &setup->mdin;
    const double time = setup->gamd.number[GAMD_TIME], rounding = fmax(0.5 * mdin->dt, 1e-6 * fabs(time));
    if (is_finished && mdin_gathers_statistics(mdin)) {
        problems_warning(problems, path, 0,
                         "these statistics are finished, so ntcmd and nteb have no effect");
        mdin->ntcmd = mdin->nteb = 0;
    } else if (!is_finished && has_start && fabs(time - setup->start.time) > rounding) {
        problems_warning(problems, path, 0,
                         "these statistics are of %.4f ps, but %s is of %.4f ps, so this run does not go on "
                         "exactly as an unbroken one",
                         time, job->path[FILE_INPCRD], setup->start.time);
    }
}

int setup_read(const Job *job, Setup *setup, Problems *problems)
{
    Error error = {BW_OK, ""};
    const int errors_before = problems->error_count;
    memset(setup, 0, sizeof *setup);
    const Mdin *mdin = &setup->mdin;
    if (is_wanted(job, FILE_MDIN))
        mdin_read(job->path[FILE_MDIN], &setup->mdin, problems);
    count_exchange_steps(job, &setup->mdin, problems);
    if (mdin->has_cntrl && job->named[FILE_INPTRAJ] && mdin->imin != 5)
        problems_warning(problems, job->path[FILE_INPTRAJ], 0, "is not read, since only imin=5 takes -y");
    const int mdin_is_good = mdin->text && problems->error_count == errors_before;
    const int restrained = mdin->ntr && (mdin->restraintmask || (mdin->group_text && !mdin->idecomp)) &&
                           problems_note(problems, restraints_check_syntax(job, mdin, &error), &error);
    if (is_wanted(job, FILE_PRMTOP))
        problems_note(problems, bw_system_read_prmtop(job->path[FILE_PRMTOP], &setup->system, &error),
                      &error);
    const int has_start = is_wanted(job, FILE_INPCRD) && read_start(job, setup, problems);
    set_clock(setup);

    if (mdin_is_good && mdin->igamd && mdin->irest_gamd &&
        (setup->system || is_wanted(job, FILE_GAMD_RESTART)))
        read_gamd(job, setup, has_start, problems);
    if (mdin_is_good)
        problems_note(problems, make_options(job, setup, &error), &error);
    if (mdin->has_cntrl && has_start)
        check_start(job, setup, problems);
    if (mdin->has_cntrl && setup->system)
        check_system(job, setup, problems);
    if (setup->system && has_start)
        check_bonds(job, setup, problems);
    if (setup->system && restrained)
        problems_note(problems, restraints_read(job, setup, &error), &error);
    selections_read(job, setup, system_count(setup, BW_SYSTEM_ATOMS, problems), problems);
    if (setup->system && mdin_has_nmr_restraints(mdin) && (mdin->disang.path || mdin_is_good))
        nmr_restraints_read(job, setup, problems);
    if (mdin_is_good && mdin->idecomp)
        problems_note(problems, decomposition_read(job, setup, &error), &error);
    return problems->error_count == errors_before;
}

void setup_free(Setup *setup)
{
    mdin_free(&setup->mdin);
    bw_system_destroy(setup->system);
    bw_options_destroy(setup->options);
    restart_free(&setup->start);
    free(setup->restrained_atom);
    free(setup->reference);
    free(setup->nmr_column);
    free(setup->role);
    memset(setup, 0, sizeof *setup);
}

static bw_status load_state(Setup *setup, bw_context *context, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    const Restart *start = &setup->start;
    TRY(bw_context_set_positions(context, start->atom_count, (const double *)start->position, 0, error));
    TRY(restraints_place(setup, context, error));
    if (mdin->ifmbar)
        TRY(bw_context_set_lambda_states(context, mdin->lambda_count, mdin->lambda, error));
    if (mdin->imin)
        return BW_OK;
    if (mdin->ntx >= 4)
        TRY(bw_context_set_velocities(context, start->atom_count, (const double *)start->velocity, 0, error));
    else if (mdin->tempi > 0)
        TRY(bw_context_draw_velocities(context, mdin->tempi, error));
    if (start->has_continuation)
        TRY(state_set(context, &start->continuation, mdin->ntp > 0, error));
    return setup->has_gamd ? state_set_gamd(context, &setup->gamd, error) : BW_OK;
}

bw_status setup_create_context(Setup *setup, int device, bw_context **context, Error *error)
{
    double cell[6] = {0};
    memcpy(cell, setup->start.cell_length, sizeof setup->start.cell_length);
    memcpy(cell + 3, setup->start.cell_angle, sizeof setup->start.cell_angle);
    TRY(bw_context_create(setup->system, setup->options, setup->mdin.ntb > 0 ? cell : NULL, device, context,
                          error));
    const bw_status status = device == BW_DEVICE_NONE ? BW_OK : load_state(setup, *context, error);
    if (status != BW_OK) {
        bw_context_destroy(*context);
        *context = NULL;
    }
    return status;
}

bw_status setup_first_energy(const Setup *setup, bw_context *context, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    if (mdin->imin)
        return bw_context_minimise(context, 1, error);
    if (!mdin->irest || mdin->nstlim == 0)
        return bw_context_start(context, error);
    TRY(bw_context_evaluate(context, BW_WANT_ENERGY, error));
    return bw_context_checkpoint(context, error);
}
