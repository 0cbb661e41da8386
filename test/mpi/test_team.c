/* Every method gives one rank's bits under any division of the work. The ranks are threads that take turns
 * (comm/turns.h), so this needs no MPI, and messages can go straight from GPU memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bridge/handles.h"
#include "cli/bench/replicate.h"
#include "cli/setup/setup.h"
#include "comm/turns.h"
#include "force/server.h"
#include "support/backends.h"
#include "support/systems.h"

#define OK(call) assert_ok(call, &error)
#define PME "cut=6, "
#define GB "igb=8, saltcon=0.1, "

static Error error;

typedef struct Trial {
    Setup setup;
    Turns *turns; /* NULL for one rank */
    bw_context *context;
    int atoms;
    double *vectors;
    uint64_t digest; /* of every result so far */
    unsigned random;
} Trial;

typedef struct Case {
    const char *system, *cntrl;
    void (*act)(Trial *);
    int copies; /* along x; 0 is one */
} Case;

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
    if (test->copies == 0)
        return;
    const Tiling tiling = {{test->copies, 1, 1}};
    DVec step[3];
    bw_system *one = setup->system;
    OK(tile_steps(&setup->start, setup->mdin.ntb > 0, step, &error));
    OK(bw_system_replicate(one, test->copies, &setup->system, &error));
    OK(tile_restart(&setup->start, tiling, step, &error));
    bw_system_destroy(one);
}

/* With an odd number of ranks, messages go through pinned memory. */
static void begin(Trial *trial, const Case *test, int device, int ranks, ServerFactory *make_server)
{
    *trial = (Trial){.random = (unsigned)ranks};
    read_case(test, &trial->setup);
    bw_options *options = trial->setup.options;
    options->settings.poison_buffers = 1;
    if (ranks > 1) {
        OK(turns_start(ranks, device, (Wire){1e11, 1e-6, ranks % 2 == 0}, make_server, &trial->turns,
                       &error));
        options->team = turns_team(trial->turns);
    }
    OK(setup_create_context(&trial->setup, device, &trial->context, &error));
    trial->atoms = trial->setup.start.atom_count;
    trial->vectors = calloc(3 * (size_t)trial->atoms, sizeof(double));
    assert_non_null(trial->vectors);
}

static uint64_t end(Trial *trial)
{
    bw_context_destroy(trial->context);
    turns_stop(trial->turns);
    setup_free(&trial->setup);
    free(trial->vectors);
    return trial->digest;
}

static void note(Trial *trial, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        trial->digest = (trial->digest ^ ((const unsigned char *)data)[k]) * 1099511628211U + 1;
}

static void note_vectors(Trial *trial, bw_status (*get)(bw_context *, int, double *, int, bw_error *))
{
    OK(get(trial->context, trial->atoms, trial->vectors, 0, &error));
    note(trial, trial->vectors, 3 * (size_t)trial->atoms * sizeof(double));
}

static void note_state(Trial *trial)
{
    note_vectors(trial, bw_context_get_positions);
    note_vectors(trial, bw_context_get_velocities);
}

static void note_energies(Trial *trial)
{
    note(trial, &trial->context->results.step.energies, sizeof(Energies));
}

/* Some ranks get nothing. */
static void divide_at_random(Trial *trial)
{
    if (!trial->turns)
        return;
    Balance *balance = &turns_team(trial->turns)->balance;
    double total = 0;
    for (int rank = 0; rank < balance->ranks; rank++)
        total += balance->share[rank] = rand_r(&trial->random) % 4 + (rank == 1);
    for (int rank = 0; rank < balance->ranks; rank++)
        balance->share[rank] /= total;
}

static void take_steps(Trial *trial)
{
    for (int round = 0; round < 2; round++) {
        divide_at_random(trial);
        OK(bw_context_advance(trial->context, 3, BW_WANT_ENERGY, &error));
        note_energies(trial);
        note_vectors(trial, bw_context_get_forces);
        OK(bw_context_checkpoint(trial->context, &error));
    }
    note_state(trial);
}

static void evaluate(Trial *trial)
{
    divide_at_random(trial);
    OK(bw_context_evaluate(trial->context, BW_WANT_ENERGY, &error));
    note_energies(trial);
    note_vectors(trial, bw_context_get_forces);
    if (trial->setup.mdin.ntb > 0)
        return;
    OK(bw_context_get_born_radii(trial->context, trial->atoms, trial->vectors, &error));
    note(trial, trial->vectors, (size_t)trial->atoms * sizeof(double));
}

static void evaluate_twice(Trial *trial)
{
    evaluate(trial);
    evaluate(trial);
}

static void change_charges(Trial *trial)
{
    evaluate(trial);
    OK(bw_system_get_atom_reals(trial->setup.system, BW_ATOM_CHARGE, trial->atoms, trial->vectors, &error));
    for (int atom = 0; atom < trial->atoms; atom++)
        trial->vectors[atom] *= 0.5;
    OK(bw_context_set_atom_reals(trial->context, BW_ATOM_CHARGE, trial->atoms, trial->vectors, &error));
    evaluate(trial);
}

/* All atoms move a few A a call, so lists are built again between sorts, and regions change. */
static void drift(Trial *trial)
{
    for (int call = 0; call < 3; call++) {
        OK(bw_context_get_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
        for (int atom = 0; atom < trial->atoms; atom++)
            trial->vectors[3 * (size_t)atom] += call == 1 ? 0.5 : 2.5;
        OK(bw_context_set_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
        evaluate(trial);
    }
}

/* Lists overflow, and forces exceed both 32 bits and the limit. */
static void minimise_a_crush(Trial *trial)
{
    OK(bw_context_get_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
    for (int k = 0; k < 3 * trial->atoms; k++)
        trial->vectors[k] *= 0.55;
    OK(bw_context_set_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
    const int64_t before = (int64_t)trial->context->engine->ops->device_bytes(trial->context->engine);
    OK(bw_context_minimise(trial->context, 3, &error));
    assert_true(before == 0 ||
                (int64_t)trial->context->engine->ops->device_bytes(trial->context->engine) > before);
    note_energies(trial);
    note_vectors(trial, bw_context_get_positions);
}

static void compare(const Case *test, int device, int ranks)
{
    uint64_t digest[2] = {0};
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        Trial trial;
        begin(&trial, test, device, is_shared ? ranks : 1, server_create);
        test->act(&trial);
        assert_true(!is_shared || turns_team(trial.turns)->totals[1].bytes_sent > 0);
        digest[is_shared] = end(&trial);
    }
    if (digest[0] != digest[1])
        fail_msg("%s with %s differs on %d ranks", test->system, test->cntrl, ranks);
}

static void periodic_methods(int device)
{
    compare(&(Case){"peptide_water", PME "ntp=1, barostat=2, mcbarint=2, ntt=11, nscm=2", take_steps, 0},
            device, 4);
    compare(&(Case){"peptide_opc", PME "ntp=1, ntt=1, ntr=1, restraint_wt=1, restraintmask=':1-2'",
                    take_steps, 0},
            device, 3);
    compare(&(Case){"peptide_water", PME, change_charges, 0}, device, 2);
    compare(&(Case){"peptide_water", "cut=8, ntc=1, ntf=1", minimise_a_crush, 0}, device, 3);
}

static void regions_of_a_long_cell(int device)
{
    compare(&(Case){"peptide_water", PME, drift, 5}, device, 6);
    if (!device_is_emulated(device) && device != TEST_CPU)
        compare(&(Case){"jac", "cut=8, ntt=3, gamma_ln=1", take_steps, 4}, device, 8);
}

static void a_rank_is_sent_only_its_region(int device)
{
    Trial trial;
    begin(&trial, &(Case){"water", PME, NULL, 5}, device, 8, server_create);
    for (int call = 0; call < 2; call++)
        OK(bw_context_evaluate(trial.context, 0, &error));
    const Team *team = turns_team(trial.turns);
    assert_int_equal(team->evaluations, 1);
    for (int rank = 1; rank < team->size; rank++)
        assert_in_range(team->totals[rank].bytes_sent, 12 * trial.atoms / 8, 12 * trial.atoms * 2 / 3);
    end(&trial);
}

static void gb_families(int device)
{
    compare(&(Case){"peptide_gb", GB "gbsa=1", take_steps, 0}, device, 5);
    compare(&(Case){"peptide_gb", GB, change_charges, 0}, device, 2);
    compare(&(Case){"peptide_gb", GB "cut=8, rgbmax=8", evaluate, 43}, device, 9);
    compare(&(Case){"peptide_gb", GB "cut=9, rgbmax=8, gbsa=1", evaluate, 8}, device, 3);
    compare(&(Case){"peptide_gb", GB, evaluate_twice, 8}, device, 10);
    compare(&(Case){"peptide_gb", "ntb=0, igb=0, cut=99", take_steps, 0}, device, 2);
}

static void (*sound_evaluate)(Server *);
static Team *failing_team;
static int evaluations_left;

static void evaluate_and_fail(Server *server)
{
    const Error trouble = {BW_ERROR_DEVICE, "the GPU fell off the bus"};
    if (evaluations_left-- == 0)
        team_note(failing_team, trouble.status, &trouble);
    sound_evaluate(server);
}

static bw_status create_failing_server(Team *team, const TeamSystem *system, int device, Server **server,
                                       Error *trouble)
{
    TRY(server_create(team, system, device, server, trouble));
    if (team->rank == 2) {
        failing_team = team;
        sound_evaluate = (*server)->evaluate;
        (*server)->evaluate = evaluate_and_fail;
    }
    return BW_OK;
}

static void a_failed_rank_leaves_a_good_state(int device)
{
    const Case cases[] = {{"peptide_water", PME, NULL, 0}, {"peptide_gb", GB "cut=8, rgbmax=8", NULL, 8}};
    for (const Case *test = cases; test < cases + 2; test++) {
        Trial shared, alone;
        double state[BW_STATE_COUNT] = {0};
        evaluations_left = 2;
        begin(&shared, test, device, 3, create_failing_server);
        assert_int_equal(bw_context_advance(shared.context, 1000000, 0, &error), BW_ERROR_COMMUNICATION);
        assert_string_equal(error.message, "rank 2: the GPU fell off the bus");
        assert_int_equal(bw_context_advance(shared.context, 1, 0, &error), BW_ERROR_COMMUNICATION);
        OK(bw_context_get_state(shared.context, BW_STATE_COUNT, state, &error));
        assert_in_range(state[BW_STATE_STEP], 2, 3);

        begin(&alone, test, device, 1, NULL);
        OK(bw_context_advance(alone.context, (int64_t)state[BW_STATE_STEP], 0, &error));
        note_state(&shared);
        note_state(&alone);
        assert_int_equal(end(&shared), end(&alone));
    }
}

/* Rank r takes fixed[r] + share * cost[r]. */
static Balance settled(const double fixed[4], const double cost[4])
{
    Balance balance;
    balance_init(&balance, 4, 1);
    for (int evaluation = 0; evaluation < 600; evaluation++) {
        double seconds[4];
        for (int rank = 0; rank < 4; rank++)
            seconds[rank] = fixed[rank] + balance.share[rank] * cost[rank];
        balance_record(&balance, seconds);
        balance_revise(&balance);
    }
    return balance;
}

static void shares_even_out_the_times(void **state)
{
    (void)state;
    Balance balance = settled((double[]){0, 0, 0, 0}, (double[]){1, 1, 1, 3});
    assert_close(balance.share[0], 0.3, 1e-3);
    assert_close(balance.share[3], 0.1, 1e-3);
    balance = settled((double[]){0.2, 0, 0, 0}, (double[]){1, 1, 1, 1});
    assert_close(balance.share[0], 0.1, 1e-3);
    balance = settled((double[]){0.5, 0, 0, 0}, (double[]){1, 1, 1, 1});
    assert_close(balance.share[0], 0, 1e-3);
    assert_close(balance.share[1], 1.0 / 3, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(periodic_methods),
                                       ON_EVERY_BACKEND(regions_of_a_long_cell),
                                       ON_GPUS(a_rank_is_sent_only_its_region),
                                       ON_EVERY_BACKEND(gb_families),
                                       ON_EVERY_BACKEND(a_failed_rank_leaves_a_good_state),
                                       cmocka_unit_test(shares_even_out_the_times)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
