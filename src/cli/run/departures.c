#include "cli/run/departures.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/console.h"

#define SANDER_VELOCITY_LIMIT 20.0

/* Returns whether it warned. */
static int warn_of_speed(const Job *job, const Setup *setup, const DVec *velocity, Problems *problems)
{
    const Mdin *mdin = &setup->mdin;
    if (!velocity || mdin->imin || mdin->nstlim == 0 || mdin_line(mdin, &mdin->vlimit))
        return 0;
    for (int atom = 0; atom < setup->start.atom_count; atom++) {
        const DVec v = velocity[atom];
        const double speed = fmax(fabs(v.x), fmax(fabs(v.y), fabs(v.z)));
        if (speed > SANDER_VELOCITY_LIMIT) {
            problems_warning(
                problems, job->path[FILE_MDIN], 0,
                "atom %d has a velocity of %.3g, which sander would clip to its default vlimit of "
                "%g. Here nothing is clipped unless vlimit is given.",
                atom + 1, speed, SANDER_VELOCITY_LIMIT);
            return 1;
        }
    }
    return 0;
}

static const DVec *first_velocities(const Setup *setup)
{
    return setup->mdin.ntx >= 4 ? setup->start.velocity : NULL;
}

/* sander keeps the residues of this name rigid, whatever noshakemask says. */
static bw_status warn_of_free_water(const Job *job, const Setup *setup, Problems *problems, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    const int atoms = setup->start.atom_count;
    if (!mdin->noshakemask || atoms == 0)
        return BW_OK;
    int *is_free = allocate(2 * (size_t)atoms, sizeof *is_free, error);
    if (!is_free)
        return BW_ERROR_MEMORY;
    int *residue = is_free + atoms;
    char name[BW_TEXT_SIZE] = "";
    bw_status status =
        bw_system_get_atom_ints(setup->system, BW_ATOM_IS_UNCONSTRAINED, atoms, is_free, error);
    if (status == BW_OK)
        status = bw_system_get_atom_ints(setup->system, BW_ATOM_RESIDUE, atoms, residue, error);
    for (int i = 0; status == BW_OK && i < atoms && strcmp(name, "WAT") != 0; i++)
        if (is_free[i])
            status = bw_system_get_name(setup->system, BW_NAME_RESIDUE, residue[i], name, error);
    free(is_free);
    if (strcmp(name, "WAT") == 0)
        problems_warning(problems, job->path[FILE_MDIN], mdin_line(mdin, (const void *)&mdin->noshakemask),
                         "noshakemask frees water, which sander would keep rigid");
    return status;
}

static void warn_of_methods(const Job *job, const Mdin *mdin, Problems *problems)
{
    const char *file = job->path[FILE_MDIN];
    if (mdin->imin == 0 && mdin->nstlim > 0 && mdin->ntt == 11)
        problems_warning(problems, file, mdin_line(mdin, &mdin->ntt),
                         "ntt=11 relaxes the kinetic energy at every step, with time constant tautp. sander "
                         "draws a new one once in tautp, so its temperature follows another course.");
    if (mdin->ibelly && (mdin->ntb > 0 || (mdin->igb > 0 && mdin->igb != 6)))
        problems_warning(
            problems, file, mdin_line(mdin, &mdin->ibelly), "unlike sander's, %s",
            mdin->ntb > 0
                ? "EELEC is the whole Ewald sum less that of the frozen atoms"
                : "EGB is that of all atoms, and the forces follow the frozen atoms' Born radii too");
    if (mdin->imin && mdin->ntc > 1)
        problems_warning(
            problems, file, mdin_line(mdin, &mdin->ntc),
            "a minimisation with ntc=%lld leaves the forces along constrained bonds out of RMS and "
            "GMAX, so these differ from sander's",
            mdin->ntc);
}

bw_status departures_at_start(const Job *job, const Setup *setup, bw_context *context, Problems *problems,
                              Error *error)
{
    const Restart *start = &setup->start;
    if (start->position)
        TRY(bw_context_find_departures(context, start->atom_count, &start->position->x, NULL, error));
    for (int i = 0; bw_context_warning(context, i); i++)
        problems_warning(problems, job->path[FILE_PRMTOP], 0, "%s", bw_context_warning(context, i));
    warn_of_methods(job, &setup->mdin, problems);
    TRY(warn_of_free_water(job, setup, problems, error));
    warn_of_speed(job, setup, first_velocities(setup), problems);
    return BW_OK;
}

static bw_status get_grid(const bw_context *context, int grid[3], Error *error)
{
    for (int d = 0; d < 3; d++) {
        int64_t points = 0;
        TRY(bw_options_get_int(bw_context_options(context), (bw_int_option)(BW_OPTION_PME_GRID_X + d),
                               &points, error));
        grid[d] = (int)points;
    }
    return BW_OK;
}

void departures_note_start(Run *run)
{
    Problems told = {0};
    run->told.velocity_limit = warn_of_speed(&run->job, &run->setup, first_velocities(&run->setup), &told);
    problems_free(&told);
    while (bw_context_warning(run->context, run->told.warnings))
        run->told.warnings++;
}

bw_status departures_note_grid(Run *run, Error *error)
{
    return get_grid(run->context, run->told.grid, error);
}

static bw_status tell_of_grid(Run *run, Snapshot *snapshot, Error *error)
{
    int grid[3] = {0};
    double force_error = 0;
    TRY(get_grid(run->context, grid, error));
    if (memcmp(grid, run->told.grid, sizeof grid) == 0)
        return BW_OK;
    memcpy(run->told.grid, grid, sizeof grid);
    TRY(bw_context_get_pme_error(run->context, &force_error, error));
    (void)snprintf(
        snapshot->news, sizeof snapshot->news,
        "| The cell has a new PME grid, %d x %d x %d. Estimated rms force error: %.2E kcal/mol/A\n", grid[0],
        grid[1], grid[2], force_error);
    return BW_OK;
}

static bw_status look_for_engulfed_atoms(Run *run, Error *error)
{
    const int atoms = run->setup.start.atom_count;
    double *position = allocate(3 * (size_t)atoms, sizeof *position, error);
    bw_status status =
        position ? bw_context_get_positions(run->context, atoms, position, 0, error) : BW_ERROR_MEMORY;
    if (status == BW_OK)
        status = bw_context_find_departures(run->context, atoms, position, NULL, error);
    free(position);
    return status;
}

bw_status departures_on_the_way(Run *run, Snapshot *snapshot, Error *error)
{
    TRY(tell_of_grid(run, snapshot, error));
    if (run->setup.mdin.igb > 0 && (snapshot->wanted & (WRITE_RESTART | WRITE_MINIMUM)))
        TRY(look_for_engulfed_atoms(run, error));
    Problems problems = {0};
    for (const char *text = NULL; (text = bw_context_warning(run->context, run->told.warnings));
         run->told.warnings++)
        problems_warning(&problems, run->job.path[FILE_MDOUT], 0, "%s", text);
    if ((snapshot->wanted & WRITE_RESTART) && !run->told.velocity_limit)
        run->told.velocity_limit = warn_of_speed(&run->job, &run->setup, snapshot->velocity, &problems);
    for (int i = 0; i < problems.kept; i++) {
        const size_t used = strlen(snapshot->news);
        (void)snprintf(snapshot->news + used, sizeof snapshot->news - used, "| Warning: %s\n",
                       problems.item[i].message);
    }
    console_problems(&problems, !run->job.silent);
    problems_free(&problems);
    return BW_OK;
}
