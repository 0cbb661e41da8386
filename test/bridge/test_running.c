/* The two ways to run, and what a host may change between calls. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/host.h"

static const char *const systems[] = {PME_SYSTEM, GB_SYSTEM};

static void a_context_without_a_device_answers_queries(void **state)
{
    (void)state;
    Host *host = host_load(PME_SYSTEM);
    OK(bw_options_set_int, host->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
    OK(bw_context_create, host->system, host->options, host->cell, BW_DEVICE_NONE, &host->context);
    double coefficient = 0;
    int64_t grid = 0;
    OK(bw_options_get_real, bw_context_options(host->context), BW_OPTION_PME_EWALD_COEFFICIENT, &coefficient);
    OK(bw_options_get_int, bw_context_options(host->context), BW_OPTION_PME_GRID_Y, &grid);
    assert_close(coefficient, 0.3486390059, 1e-9); /* sander's */
    assert_int_equal(grid, 24);
    assert_true(host_count(host, BW_CONTEXT_CONSTRAINTS) > host->atoms / 2);
    assert_int_equal(host_count(host, BW_CONTEXT_DEGREES_OF_FREEDOM),
                     3 * (int64_t)host->atoms - host_count(host, BW_CONTEXT_CONSTRAINTS) - 3);
    int *molecule = (int *)host->scratch;
    OK(bw_context_get_molecules, host->context, host->atoms, molecule);
    assert_int_equal(molecule[host->atoms - 1], host_count(host, BW_CONTEXT_MOLECULES) - 1);
    assert_int_equal(molecule[host->atoms - 4], molecule[host->atoms - 3] - 1);
    OK(bw_context_check_dynamics, host->context);
    REFUSED(ORDER, "BW_DEVICE_NONE", bw_context_set_positions, host->context, host->atoms, host->positions,
            0);
    host_close(host);
}

static void the_options_in_force_make_another_context(void **state)
{
    (void)state;
    for (int s = 0; s < 2; s++) {
        Host *host = host_open(systems[s], BW_DEVICE_CPU);
        const double energy = host_compute(host);
        bw_context *first = host->context;
        OK(bw_context_create, host->system, bw_context_options(first), host->cell, BW_DEVICE_CPU,
           &host->context);
        bw_context_destroy(first);
        assert_close(host_compute(host), energy, 0);
        host_close(host);
    }
}

static void picked_terms_add_up(int device)
{
    const int parts[] = {BW_TERM_LJ | BW_TERM_COULOMB, BW_TERM_GB,
                         BW_TERM_ALL - BW_TERM_LJ - BW_TERM_COULOMB - BW_TERM_GB};
    for (int s = 0; s < 2; s++) {
        Host *host = host_open(systems[s], device);
        const double whole = host_compute(host), gb = host_energy(host, BW_ENERGY_GB);
        double sum = 0;
        for (int part = 0; part < 3; part++) {
            OK(bw_options_set_int, host->options, BW_OPTION_TERMS, parts[part]);
            host_connect(host, device);
            OK(bw_context_compute, host->context, host->atoms, host->positions, host->scratch,
               BW_ADD_FORCES | BW_WANT_ENERGY);
            const double energy = host_result(host, BW_RESULT_POTENTIAL_ENERGY);
            if (parts[part] == BW_TERM_GB)
                assert_close(energy, gb, rounding_of(device) * (1 + fabs(gb)));
            sum += energy;
        }
        assert_close(sum, whole, 1000 * rounding_of(device));
        assert_close(relative_difference(host->scratch, host->forces, host->atoms), 0, rounding_of(device));
        host_close(host);
    }
}

static void assert_like_a_new_context(Host *host, int device)
{
    Host fresh = *host;
    fresh.context = NULL;
    fresh.forces = host->scratch;
    host_connect(&fresh, device);
    assert_close(host_compute(host), host_compute(&fresh), 1000 * rounding_of(device));
    assert_close(relative_difference(host->forces, fresh.forces, host->atoms), 0, rounding_of(device));
    bw_context_destroy(fresh.context);
}

static void the_pair_list_follows_the_host(int device)
{
    Host *host = host_load(PME_SYSTEM);
    for (int key = BW_OPTION_PME_GRID_X; key <= BW_OPTION_PME_GRID_Z; key++)
        OK(bw_options_set_int, host->options, (bw_int_option)key, 24);
    host_connect(host, device);
    (void)host_compute(host);

    /* Two far waters change places, and one of them goes to a far image. */
    double *last = host->positions + 3 * (size_t)(host->atoms - 3), *other = last - 9 * (ptrdiff_t)150;
    for (int i = 0; i < 9; i++) {
        const double kept = last[i];
        last[i] = other[i] + 7 * host->cell[i % 3];
        other[i] = kept;
    }
    assert_like_a_new_context(host, device);

    /* The cell changes under atoms that stay. */
    for (int i = 0; i < 9; i++)
        last[i] -= 7 * host->cell[i % 3];
    (void)host_compute(host);
    const double cell[] = {26, 27, 40, 90, 88, 90};
    double read[6] = {0};
    memcpy(host->cell, cell, sizeof cell);
    OK(bw_context_set_cell, host->context, cell);
    OK(bw_context_get_cell, host->context, read);
    assert_memory_equal(read, cell, sizeof cell);
    assert_like_a_new_context(host, device);
    assert_close(host_result(host, BW_RESULT_VOLUME), 26 * 27 * 40 * 0.9993908270190958, 1e-8);
    host_close(host);
}

/* A GPU's steps leave out the forces within rigid water, which move nothing. */
static void a_step_reports_the_forces_within_rigid_water(int device)
{
    for (int integrator = BW_INTEGRATOR_LEAPFROG; integrator <= BW_INTEGRATOR_MIDDLE; integrator++) {
        Host *host = host_load(PME_SYSTEM);
        OK(bw_options_set_int, host->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
        OK(bw_options_set_int, host->options, BW_OPTION_INTEGRATOR, integrator);
        host_connect(host, device);
        OK(bw_context_advance, host->context, 2, BW_WANT_ENERGY);
        OK(bw_context_get_positions, host->context, host->atoms, host->positions, 0);
        OK(bw_context_advance, host->context, 1, BW_WANT_ENERGY);
        OK(bw_context_get_forces, host->context, host->atoms, host->scratch, 0);
        (void)host_compute(host);
        assert_close(relative_difference(host->scratch, host->forces, host->atoms), 0, rounding_of(device));
        host_close(host);
    }
}

/* Several blocks of a GPU share a set of so many atoms. */
static void a_protein_with_all_bonds_constrained_moves_as_on_the_cpu(int device)
{
    Host *host[2] = {host_load("jac"), host_load("jac")};
    for (int k = 0; k < 2; k++) {
        OK(bw_options_set_int, host[k]->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_ALL);
        OK(bw_options_set_real, host[k]->options, BW_OPTION_CONSTRAINT_TOLERANCE, 1e-7);
        OK(bw_options_set_real, host[k]->options, BW_OPTION_CUTOFF, 5);
        host_connect(host[k], k ? device : TEST_CPU);
        OK(bw_context_advance, host[k]->context, 2, BW_WANT_ENERGY);
        OK(bw_context_get_positions, host[k]->context, host[k]->atoms, host[k]->scratch, 0);
    }
    for (int i = 0; i < 3 * host[0]->atoms; i++)
        assert_close(host[1]->scratch[i], host[0]->scratch[i], 1e-5);
    assert_close(host_result(host[1], BW_RESULT_KINETIC_ENERGY),
                 host_result(host[0], BW_RESULT_KINETIC_ENERGY), 0.05);
    host_close(host[0]);
    host_close(host[1]);
}

static void change(Host *host, bw_atom_real key, double factor)
{
    OK(bw_system_get_atom_reals, host->system, key, host->atoms, host->scratch);
    for (int i = 0; i < 20; i++)
        host->scratch[i] *= factor;
    OK(bw_system_set_atom_reals, host->system, key, host->atoms, host->scratch);
    OK(bw_context_set_atom_reals, host->context, key, host->atoms, host->scratch);
    /* A live context takes charges as given, and so must the new one. */
    OK(bw_options_set_int, host->options, BW_OPTION_SPREAD_NET_CHARGE, 0);
}

static void charges_and_radii_can_change(int device)
{
    const bw_atom_real keys[] = {BW_ATOM_CHARGE, BW_ATOM_GB_RADIUS, BW_ATOM_GB_SCREEN};
    for (int s = 0; s < 2; s++) {
        Host *host = host_open(systems[s], device);
        for (int k = 0; k < (host->cell ? 1 : 3); k++) {
            const double before = host_compute(host);
            change(host, keys[k], 1.2);
            assert_like_a_new_context(host, device);
            assert_true(fabs(host_result(host, BW_RESULT_POTENTIAL_ENERGY) - before) > 0.1);
        }
        host_close(host);
    }
}

static void set_langevin(Host *host)
{
    OK(bw_options_set_int, host->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
    OK(bw_options_set_int, host->options, BW_OPTION_THERMOSTAT, BW_THERMOSTAT_LANGEVIN);
    OK(bw_options_set_real, host->options, BW_OPTION_FRICTION, 5);
}

static void a_new_context_continues_exactly(int device)
{
    Host *host = host_load(PME_SYSTEM);
    const int n = host->atoms;
    set_langevin(host);
    OK(bw_options_set_int, host->options, BW_OPTION_BAROSTAT, BW_BAROSTAT_MONTE_CARLO);
    OK(bw_options_set_int, host->options, BW_OPTION_VOLUME_INTERVAL, 2);
    host_connect(host, device);
    double state[BW_STATE_COUNT] = {0};
    OK(bw_context_advance, host->context, 3, 0);
    OK(bw_context_checkpoint, host->context);
    OK(bw_context_get_positions, host->context, n, host->positions, 0);
    OK(bw_context_get_velocities, host->context, n, host->velocities, 0);
    OK(bw_context_get_cell, host->context, host->cell);
    OK(bw_context_get_state, host->context, BW_STATE_COUNT, state);
    assert_close(state[BW_STATE_STEP], 3, 0);
    assert_close(state[BW_STATE_VOLUME_TRIALS], 1, 0);
    OK(bw_context_advance, host->context, 3, 0);
    OK(bw_context_get_positions, host->context, n, host->scratch, 0);

    host_connect(host, device);
    OK(bw_context_set_state, host->context, BW_STATE_COUNT, state);
    OK(bw_context_advance, host->context, 1, BW_WANT_ENERGY);
    OK(bw_context_advance, host->context, 2, 0);
    OK(bw_context_get_positions, host->context, n, host->positions, 0);
    assert_memory_equal(host->positions, host->scratch, host->bytes);
    host_close(host);
}

static void a_step_reports_what_sander_prints(int device)
{
    Host *host = host_load(PME_SYSTEM);
    OK(bw_options_set_int, host->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
    OK(bw_options_set_int, host->options, BW_OPTION_BAROSTAT, BW_BAROSTAT_BERENDSEN);
    host_connect(host, device);
    OK(bw_context_advance, host->context, 1, BW_WANT_ENERGY);
    /* sander 26 on the same files, with irest=1, ntx=5, ntc=2, ntp=1 and nstlim=1. */
    assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), -3764.3746, 0.05);
    assert_close(host_result(host, BW_RESULT_KINETIC_ENERGY), 702.8797, 0.01);
    assert_close(host_result(host, BW_RESULT_TEMPERATURE), 297.48, 0.01);
    assert_close(host_result(host, BW_RESULT_PRESSURE), 674.8, 0.5);
    assert_close(host_result(host, BW_RESULT_DENSITY), 1.0208, 1e-4);
    double sum = 0;
    for (int key = BW_RESULT_PRESSURE_X; key <= BW_RESULT_PRESSURE_Z; key++)
        sum += host_result(host, (bw_result)key);
    assert_close(sum / 3, host_result(host, BW_RESULT_PRESSURE), 1e-8);

    /* An evaluation has the volume that the barostat left. */
    OK(bw_context_get_cell, host->context, host->cell);
    OK(bw_context_evaluate, host->context, BW_WANT_ENERGY);
    assert_close(host_result(host, BW_RESULT_VOLUME), host->cell[0] * host->cell[1] * host->cell[2], 1e-8);
    host_close(host);
}

static void a_protocol_runs(int device)
{
    Host *host = host_load(GB_SYSTEM);
    OK(bw_options_set_int, host->options, BW_OPTION_THERMOSTAT, BW_THERMOSTAT_BUSSI);
    host_connect(host, device);
    const double first = host_compute(host);
    OK(bw_context_minimise, host->context, 8);
    const double least = host_result(host, BW_RESULT_POTENTIAL_ENERGY);
    assert_true(least < first - 10);
    assert_close(host_result(host, BW_RESULT_CYCLES), 8, 0);
    assert_close(host_result(host, BW_RESULT_FINISHED), 0, 0);
    assert_true(host_result(host, BW_RESULT_MAX_GRADIENT) > host_result(host, BW_RESULT_RMS_GRADIENT));

    OK(bw_context_draw_velocities, host->context, 100);
    OK(bw_context_set_temperature, host->context, 150);
    OK(bw_context_start, host->context);
    assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), least, 1000 * rounding_of(device));
    assert_close(host_result(host, BW_RESULT_TEMPERATURE), 100, 30); /* four standard deviations */
    OK(bw_context_advance, host->context, 2, BW_WANT_ENERGY);
    assert_close(host_result(host, BW_RESULT_TARGET_TEMPERATURE), 150, 0);

    char name[BW_TEXT_SIZE] = "";
    double microseconds = -1;
    OK(bw_context_time_stages, host->context, 2);
    OK(bw_context_get_stage, host->context, (int)host_count(host, BW_CONTEXT_STAGES) - 1, name,
       &microseconds);
    assert_true(name[0] && microseconds >= 0);
    assert_int_equal(host_count(host, BW_CONTEXT_DEVICE_BYTES) > 0, device != TEST_CPU);
    host_close(host);
}

typedef struct Job {
    const Host *host; /* shared between threads */
    int device;
    double *positions;
    bw_status status;
    Error error;
} Job;

static bw_status run_steps(Job *job, bw_context **context)
{
    const Host *host = job->host;
    Error *error = &job->error;
    TRY(bw_context_create(host->system, host->options, host->cell, job->device, context, error));
    TRY(bw_context_compute(*context, host->atoms, host->positions, job->positions, 0, error));
    TRY(bw_context_advance(*context, 3, 0, error));
    return bw_context_get_positions(*context, host->atoms, job->positions, 0, error);
}

static void *run_job(void *argument)
{
    Job *job = argument;
    bw_context *context = NULL;
    job->status = run_steps(job, &context);
    bw_context_destroy(context);
    return NULL;
}

static void contexts_work_at_once_in_threads(int device)
{
    enum {
        THREADS = 4
    };
    Host *hosts[] = {host_load(PME_SYSTEM), host_load(GB_SYSTEM)};
    for (int s = 0; s < 2; s++) {
        set_langevin(hosts[s]);
        Job alone = {.host = hosts[s], .device = device, .positions = hosts[s]->scratch};
        (void)run_job(&alone);
        assert_ok(alone.status, &alone.error);
    }
    Job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) {
        jobs[t] = (Job){.host = hosts[t % 2], .device = device, .positions = malloc(hosts[t % 2]->bytes)};
        assert_int_equal(pthread_create(&threads[t], NULL, run_job, &jobs[t]), 0);
    }
    for (int t = 0; t < THREADS; t++)
        assert_int_equal(pthread_join(threads[t], NULL), 0);
    for (int t = 0; t < THREADS; t++) {
        assert_ok(jobs[t].status, &jobs[t].error);
        assert_memory_equal(jobs[t].positions, jobs[t].host->scratch, jobs[t].host->bytes);
        free(jobs[t].positions);
    }
    host_close(hosts[0]);
    host_close(hosts[1]);
}

static void a_force_call_has_two_halves(int device)
{
    for (int s = 0; s < 2; s++) {
        Host *host = host_open(systems[s], device);
        const int count = 3 * host->atoms;
        float *single = calloc((size_t)count, sizeof *single);
        assert_non_null(single);
        for (int k = 0; k < count; k++)
            host->positions[k] = single[k] = (float)host->positions[k];
        const double energy = host_compute(host);
        REFUSED(ORDER, "begin_forces first", bw_context_finish_forces, host->context, host->atoms,
                host->scratch, 0);

        memcpy(host->scratch, host->positions, host->bytes);
        OK(bw_context_begin_forces, host->context, host->atoms, host->scratch, BW_WANT_ENERGY);
        memset(host->scratch, 0xff, host->bytes);
        REFUSED(ORDER, "finish_forces first", bw_context_advance, host->context, 1, 0);
        REFUSED(ORDER, "finish_forces first", bw_context_begin_forces, host->context, host->atoms,
                host->positions, 0);
        REFUSED(ARGUMENT, "NULL", bw_context_finish_forces, host->context, host->atoms, NULL, 0);
        OK(bw_context_finish_forces, host->context, host->atoms, host->scratch, 0);
        assert_memory_equal(host->scratch, host->forces, host->bytes);
        assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), energy, 0);

        OK(bw_context_begin_forces_single, host->context, host->atoms, single, 0);
        OK(bw_context_finish_forces_single, host->context, host->atoms, single, BW_ADD_FORCES);
        for (int k = 0; k < count; k++)
            assert_close(single[k], (float)host->positions[k] + (float)host->forces[k], 0);
        OK(bw_context_await_forces, host->context);
        single[4] = NAN;
        REFUSED(ARGUMENT, "atom 2", bw_context_begin_forces_single, host->context, host->atoms, single, 0);
        OK(bw_context_begin_forces, host->context, host->atoms, host->positions, 0);
        free(single);
        host_close(host);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_context_without_a_device_answers_queries),
                                       cmocka_unit_test(the_options_in_force_make_another_context),
                                       ON_EVERY_BACKEND(picked_terms_add_up),
                                       ON_EVERY_BACKEND(the_pair_list_follows_the_host),
                                       ON_EVERY_BACKEND(charges_and_radii_can_change),
                                       ON_EVERY_BACKEND(a_new_context_continues_exactly),
                                       ON_EVERY_BACKEND(a_step_reports_what_sander_prints),
                                       ON_EVERY_BACKEND(a_step_reports_the_forces_within_rigid_water),
                                       ON_GPUS(a_protein_with_all_bonds_constrained_moves_as_on_the_cpu),
                                       ON_EVERY_BACKEND(a_protocol_runs),
                                       ON_EVERY_BACKEND(a_force_call_has_two_halves),
                                       ON_EVERY_BACKEND(contexts_work_at_once_in_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
