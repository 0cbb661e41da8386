#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bridge/handles.h"
#include "support/systems.h"

Error error;

static void read_case(const Case *test, Setup *setup)
{
    char mdin[] = "/tmp/bornwald-team-XXXXXX";
    const int file = mkstemp(mdin);
    assert_true(file >= 0);
    assert_true(
        dprintf(file, "t\n &cntrl irest=1, ntx=5, ntc=2, ntf=2, dt=0.002, ig=3, %s /\n", test->cntrl) > 0);
    assert_int_equal(close(file), 0);
    Job job;
    Problems problems = {0};
    job_default(&job);
    job.threads = 1;
    OK(job_set_path(&job, FILE_MDIN, mdin, &error));
    OK(job_set_path(&job, FILE_PRMTOP, system_path(test->system, "prmtop"), &error));
    OK(job_set_path(&job, FILE_INPCRD, system_path(test->system, "inpcrd"), &error));
    OK(job_set_path(&job, FILE_REFC, system_path(test->system, "inpcrd"), &error));
    const int is_good = setup_read(&job, setup, &problems);
    assert_int_equal(unlink(mdin), 0);
    if (!is_good)
        fail_msg("%s", problems.item[0].message);
    problems_free(&problems);
    Tiling tiling = test->tiling;
    for (int axis = 0; axis < 3; axis++) {
        tiling.count[axis] += tiling.count[axis] == 0;
        setup->start.cell_length[axis] *= test->stretch > 0 ? test->stretch : 1;
    }
    if (tiling_copies(tiling) == 1)
        return;
    DVec step[3];
    bw_system *one = setup->system;
    OK(tile_steps(&setup->start, setup->mdin.ntb > 0, step, &error));
    OK(bw_system_replicate(one, tiling_copies(tiling), &setup->system, &error));
    OK(tile_restart(&setup->start, tiling, step, &error));
    bw_system_destroy(one);
}

void trial_begin(Trial *trial, const Case *test, int device, int ranks)
{
    *trial = (Trial){.random = (unsigned)ranks};
    read_case(test, &trial->setup);
    trial->setup.options->settings.poison_buffers = 1;
    if (ranks > 1)
        OK(bw_team_create_local(ranks, device, ranks % 2 == 0 && ranks <= 8, &trial->team, &error));
    OK(bw_options_set_team(trial->setup.options, trial->team, &error));
    OK(setup_create_context(&trial->setup, device, &trial->context, &error));
    trial->atoms = trial->setup.start.atom_count;
    trial->vectors = calloc(3 * (size_t)trial->atoms, sizeof(double));
    assert_non_null(trial->vectors);
}

uint64_t trial_end(Trial *trial)
{
    bw_context_destroy(trial->context);
    bw_team_destroy(trial->team);
    setup_free(&trial->setup);
    free(trial->vectors);
    return trial->digest;
}

void note(Trial *trial, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        trial->digest = (trial->digest ^ ((const unsigned char *)data)[k]) * 1099511628211U + 1;
}

void note_vectors(Trial *trial, bw_status (*get)(bw_context *, int, double *, int, bw_error *))
{
    OK(get(trial->context, trial->atoms, trial->vectors, 0, &error));
    note(trial, trial->vectors, 3 * (size_t)trial->atoms * sizeof(double));
}

void note_state(Trial *trial)
{
    note_vectors(trial, bw_context_get_positions);
    note_vectors(trial, bw_context_get_velocities);
}

void note_energies(Trial *trial)
{
    note(trial, &trial->context->results.step.energies, sizeof(Energies));
    note(trial, &trial->context->results.alchemy, sizeof(AlchemyReport));
}

double team_figure(const Trial *trial, bw_team_real key, int rank)
{
    double value = 0;
    OK(bw_team_get_real(trial->team, key, rank, &value, &error));
    return value;
}
