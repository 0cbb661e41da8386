/* NMR restraints through the C interface. */
#include <stdlib.h>
#include <string.h>

#include "bridge/host.h"
#include "core/units.h"

enum {
    ATOMS = 8,
    COLUMNS = 4
};

/* Atoms 0 to 3 have a right angle at 1 and a torsion of 90 degrees; 4 and 5 have their centre at (0, 0, 3).
 */
static const double PLACE[ATOMS][3] = {{2, 0, 0}, {0, 0, 0}, {0, 0, 4},      {0, 3, 4},
                                       {0, 0, 0}, {0, 0, 4}, {1.3, -2, 0.7}, {-1, 0.4, 2.2}};
static const double MASS[ATOMS] = {12, 12, 12, 12, 1, 3, 14, 16};
static const int SINGLES[] = {1, 1, 1, 1, 1, 1, 1, 1};

/* Atoms that feel nothing but restraints. */
static Host *free_atoms(void)
{
    Host *host = host_load(GB_SYSTEM);
    bw_system_destroy(host->system);
    host->atoms = ATOMS;
    host->bytes = sizeof PLACE;
    memcpy(host->positions, PLACE, sizeof PLACE);
    memset(host->velocities, 0, sizeof PLACE);
    OK(bw_system_create, ATOMS, &host->system);
    OK(bw_system_set_atom_reals, host->system, BW_ATOM_MASS, ATOMS, MASS);
    OK(bw_options_set_int, host->options, BW_OPTION_SOLVENT, BW_SOLVENT_VACUUM);
    OK(bw_options_set_int, host->options, BW_OPTION_TERMS, BW_TERM_RESTRAINT);
    OK(bw_options_set_int, host->options, BW_OPTION_MOMENTUM_INTERVAL, 0);
    OK(bw_options_set_int, host->options, BW_OPTION_POISON_BUFFERS, 1);
    return host;
}

typedef struct Example {
    bw_nmr_kind kind;
    int flags, size[4], atom[6];
    double well[6], value, energy;
} Example;

static void add_example(Host *host, const Example *example)
{
    int groups = 0, atoms = 0;
    while (groups < 4 && example->size[groups])
        atoms += example->size[groups++];
    OK(bw_system_add_nmr_restraint, host->system, example->kind, groups, example->size, atoms, example->atom,
       example->well, example->flags);
    if (example->kind == BW_NMR_DISTANCE_SUM)
        OK(bw_system_set_nmr_weights, host->system, 0, 2, (const double[]){2, -1});
}

static void each_form_has_its_value_and_energy(int device)
{
    const double r6 = pow((pow(2, -6) + pow(4, -6)) / 2, -1.0 / 6);
    const Example examples[] = {
        {BW_NMR_DISTANCE, 0, {1, 1}, {1, 3}, {7, 9, 10, 11, 3, 5}, 5, 3 * (2 * 2 + 2 * 2 * 2)},
        {BW_NMR_DISTANCE, 0, {1, 1}, {1, 3}, {4, 7, 10, 11, 3, 5}, 5, 3 * 2 * 2},
        {BW_NMR_DISTANCE, 0, {1, 1}, {1, 3}, {1, 4, 6, 11, 3, 5}, 5, 0},
        {BW_NMR_DISTANCE, 0, {1, 1}, {1, 3}, {1, 1, 2, 11, 3, 5}, 5, 5 * 3 * 3},
        {BW_NMR_DISTANCE, 0, {1, 1}, {1, 3}, {1, 1, 2, 3, 3, 5}, 5, 5 * (1 + 2 * 2)},
        {BW_NMR_DISTANCE, BW_NMR_LEVELS_OFF, {1, 1}, {1, 3}, {6, 7, 10, 11, 3, 5}, 5, 3 * 16},
        {BW_NMR_DISTANCE,
         BW_NMR_LEVELS_OFF,
         {1, 1},
         {1, 3},
         {1, 1, 1, 3, 3, 5},
         5,
         5 * (3 * 4 - 2 * 8 / 4.0)},
        {BW_NMR_DISTANCE, BW_NMR_WITHOUT_Z, {1, 1}, {1, 3}, {0, 1, 1, 9, 3, 5}, 3, 5 * 2 * 2},
        {BW_NMR_DISTANCE,
         BW_NMR_WITHOUT_X | BW_NMR_WITHOUT_Y,
         {1, 1},
         {1, 3},
         {-9, 0, 0, 9, 3, 5},
         -4,
         3 * 16},
        {BW_NMR_DISTANCE, 0, {1, 2}, {1, 4, 5}, {0, 1, 1, 9, 3, 5}, 3, 5 * 2 * 2},
        {BW_NMR_DISTANCE, 0, {1, 1}, {1, 4}, {0, 1, 1, 9, 3, 5}, 0, 3}, /* the two coincide */
        {BW_NMR_ANGLE, 0, {1, 1, 1}, {0, 1, 2}, {0, 1, 1, PI, 3, 5}, PI / 2, 5 * pow(PI / 2 - 1, 2)},
        {BW_NMR_TORSION, 0, {1, 1, 1, 1}, {0, 1, 2, 3}, {-2, 1, 1, 4, 3, 5}, PI / 2, 5 * pow(PI / 2 - 1, 2)},
        {BW_NMR_TORSION,
         0,
         {1, 1, 1, 1},
         {0, 1, 2, 3},
         {-6, -3, -3, 0, 3, 5},
         -1.5 * PI,
         3 * pow(1.5 * PI - 3, 2)},
        {BW_NMR_DISTANCE_SUM, 0, {1, 1, 1, 1}, {0, 1, 1, 3}, {-9, 1, 1, 9, 3, 5}, 2 * 2 - 5, 3 * 2 * 2},
        {BW_NMR_R6_DISTANCE, 0, {1, 2}, {1, 0, 2}, {0, 1, 1, 9, 3, 5}, r6, 5 * pow(r6 - 1, 2)}};
    for (const Example *example = examples; example < examples + sizeof examples / sizeof *examples;
         example++) {
        Host *host = free_atoms();
        double values[COLUMNS] = {0}, of_kind = 0;
        add_example(host, example);
        host_connect(host, device);
        assert_close(host_compute(host), example->energy, 10 * rounding_of(device));
        OK(bw_context_get_nmr_values, host->context, 1, values);
        assert_close(values[0], example->value, rounding_of(device));
        OK(bw_context_get_nmr_energy, host->context,
           example->kind == BW_NMR_R6_DISTANCE ? BW_NMR_DISTANCE : example->kind, &of_kind);
        assert_true(of_kind == host_energy(host, BW_ENERGY_RESTRAINT));
        host_close(host);
    }
}

static void forces_are_the_gradient(int device)
{
    static const Example examples[] = {
        {BW_NMR_DISTANCE, 0, {2, 3}, {0, 6, 3, 5, 7}, .well = {7, 9, 10, 11, 3, 5}},
        {BW_NMR_DISTANCE, 0, {2, 2}, {0, 6, 6, 7}, .well = {0, 0, 0, 0.5, 3, 5}},
        {BW_NMR_DISTANCE, BW_NMR_LEVELS_OFF, {1, 1}, {6, 7}, .well = {5, 6, 7, 8, 3, 5}},
        {BW_NMR_DISTANCE, BW_NMR_LEVELS_OFF | BW_NMR_WITHOUT_Y, {1, 1}, {6, 7}, .well = {0, 0, 1, 2, 3, 5}},
        {BW_NMR_DISTANCE,
         BW_NMR_WITHOUT_X | BW_NMR_WITHOUT_Z,
         {1, 2},
         {6, 7, 3},
         .well = {-9, 0, 0, 9, 3, 5}},
        {BW_NMR_ANGLE, 0, {2, 1, 2}, {0, 6, 7, 3, 5}, .well = {0, 0.3, 0.3, PI, 3, 5}},
        {BW_NMR_TORSION, 0, {1, 2, 1, 2}, {0, 6, 1, 7, 3, 5}, .well = {-3, 0, 0, 3, 3, 5}},
        {BW_NMR_TORSION, 0, {1, 1, 1, 1}, {0, 1, 2, 7}, .well = {0, 2, 2, 5, 3, 5}},
        {BW_NMR_DISTANCE_SUM, 0, {1, 2, 1, 1}, {0, 6, 7, 3, 6}, .well = {-9, 8, 8, 9, 3, 5}},
        {BW_NMR_R6_DISTANCE, 0, {2, 3}, {0, 6, 3, 5, 7}, .well = {0, 1, 1, 9, 3, 5}}};
    const double step = 1e-3;
    for (const Example *example = examples; example < examples + sizeof examples / sizeof *examples;
         example++) {
        Host *host = free_atoms();
        add_example(host, example);
        OK(bw_options_add_ramp, host->options, BW_RAMP_NMR_WEIGHT, 0, 0, 0, 0.7, 0, 0);
        host_connect(host, TEST_CPU);
        for (int k = 0; k < 3 * ATOMS; k++) {
            const double place = host->positions[k];
            host->positions[k] = place - step;
            host->scratch[k] = host_compute(host) / (2 * step);
            host->positions[k] = place + step;
            host->scratch[k] -= host_compute(host) / (2 * step);
            host->positions[k] = place;
        }
        host_connect(host, device);
        assert_true(host_compute(host) > 0.1);
        assert_close(relative_difference(host->forces, host->scratch, ATOMS), 0, 5e-6);
        host_close(host);
    }
}

/* Groups of half the system, and many small restraints, which take several blocks of a GPU. */
static void add_many(Host *host, int count)
{
    int *every = calloc((size_t)host->atoms, sizeof *every);
    assert_non_null(every);
    for (int atom = 0; atom < host->atoms; atom++)
        every[atom] = atom;
    OK(bw_system_add_nmr_restraint, host->system, BW_NMR_DISTANCE, 2, (const int[]){19, host->atoms - 19},
       host->atoms, every, (const double[]){0, 9, 9, 99, 50, 50}, 0);
    for (int r = 0; r < count; r++) {
        const int groups = 2 + r % 3, first = r * 7 % (host->atoms - 40);
        OK(bw_system_add_nmr_restraint, host->system, (bw_nmr_kind)(groups - 2), groups, SINGLES, groups,
           (const int[]){first, first + 9, first + 20, first + 31}, (const double[]){-9, 1, 1, 3, 0.01, 0.01},
           0);
    }
    free(every);
}

static void many_restraints_agree_with_the_cpu_and_stay_out_of_the_virial(int device)
{
    Host *host = host_open(PME_SYSTEM, device);
    const int flags = BW_WANT_ENERGY | BW_WANT_VIRIAL;
    OK(bw_context_compute, host->context, host->atoms, host->positions, host->forces, flags);
    const double virial = host_result(host, BW_RESULT_MOLECULAR_VIRIAL_X);
    add_many(host, device_is_emulated(device) ? 900 : 30000);
    host_connect(host, TEST_CPU);
    OK(bw_context_compute, host->context, host->atoms, host->positions, host->scratch, flags);
    const double energy = host_energy(host, BW_ENERGY_RESTRAINT);
    assert_true(energy > 100);
    host_connect(host, device);
    OK(bw_context_compute, host->context, host->atoms, host->positions, host->forces, flags);
    assert_true(host_result(host, BW_RESULT_MOLECULAR_VIRIAL_X) == virial);
    assert_close(host_energy(host, BW_ENERGY_RESTRAINT), energy, 1e-6 * energy);
    assert_close(relative_difference(host->forces, host->scratch, host->atoms), 0, 1e-4);
    host_compute(host);
    assert_close(relative_difference(host->forces, host->scratch, host->atoms), 0, 1e-4);
    host_close(host);
}

static double *take_log(Host *host, int rows)
{
    const int restraints = (int)host_count(host, BW_CONTEXT_NMR_RESTRAINTS);
    double *log = calloc((size_t)rows * (size_t)restraints, COLUMNS * sizeof *log);
    assert_int_equal(host_count(host, BW_CONTEXT_NMR_LOG_ROWS), rows);
    OK(bw_context_take_nmr_log, host->context, rows, restraints, log);
    assert_int_equal(host_count(host, BW_CONTEXT_NMR_LOG_ROWS), 0);
    return log;
}

static void steer(Host *host, const int atoms[2], double from, double to, int steps)
{
    OK(bw_system_add_nmr_restraint, host->system, BW_NMR_DISTANCE, 2, SINGLES, 2, atoms,
       (const double[]){-99, from, from, 99, 5, 5}, 0);
    OK(bw_system_schedule_nmr_restraint, host->system, 0, 0, steps, 1,
       (const double[]){-99, to, to, 99, 5, 5}, BW_NMR_STEERED);
    OK(bw_options_set_int, host->options, BW_OPTION_NMR_LOG_INTERVAL, 1);
}

/* The run has more rows than an engine's ring. */
static void the_work_of_steering_is_the_gain_in_energy(int device)
{
    enum {
        STEPS = 1100
    };
    Host *host = free_atoms();
    steer(host, (const int[]){1, 3}, 5, 25, STEPS);
    host_connect(host, device);
    OK(bw_context_advance, host->context, 7, 0);
    OK(bw_context_advance, host->context, STEPS - 7, BW_WANT_ENERGY);
    const double gain =
        host_result(host, BW_RESULT_POTENTIAL_ENERGY) + host_result(host, BW_RESULT_KINETIC_ENERGY);
    double *log = take_log(host, STEPS), work = 0;
    for (size_t step = 0; step < STEPS; step++) {
        const double *row = log + COLUMNS * step, target = 5 + 20.0 * (double)step / STEPS;
        work += step > 0 ? (row[2] + row[2 - COLUMNS]) / 2 * 20 / STEPS : 0;
        assert_close(row[1], target, 1e-12);
        assert_close(row[2], -2 * 5 * (row[0] - target), 1e-10);
        assert_close(row[3], work, 1e-9);
    }
    assert_true(gain > 1);
    assert_close(work, gain, 0.01 * gain);
    free(log);
    host_close(host);
}

/* Volume trials log nothing, and neither do evaluations between the steps. */
static void the_log_has_the_start_of_each_step(int device)
{
    enum {
        STEPS = 6
    };
    Host *host = host_load(PME_SYSTEM);
    steer(host, (const int[]){4, 300}, 9, 10, STEPS);
    OK(bw_options_set_int, host->options, BW_OPTION_BAROSTAT, BW_BAROSTAT_MONTE_CARLO);
    OK(bw_options_set_int, host->options, BW_OPTION_VOLUME_INTERVAL, 2);
    host_connect(host, device);
    OK(bw_context_advance, host->context, STEPS, 0);
    double *whole = take_log(host, STEPS);
    host_connect(host, device);
    for (size_t step = 0; step < STEPS; step++) {
        const DVec *position = (const DVec *)host->scratch;
        double shown[COLUMNS] = {0};
        OK(bw_context_get_positions, host->context, host->atoms, host->scratch, 0);
        OK(bw_context_advance, host->context, 1, BW_WANT_ENERGY);
        OK(bw_context_get_nmr_values, host->context, 1, shown);
        const DVec r = dvec_sub(position[4], position[300]);
        assert_close(shown[0], sqrt(dvec_dot(r, r)), 1e-9);
        assert_memory_equal(shown, whole + COLUMNS * step, sizeof shown);
    }
    OK(bw_context_evaluate, host->context, BW_WANT_ENERGY);
    double *cut = take_log(host, STEPS);
    assert_memory_equal(cut, whole, sizeof(double[STEPS][COLUMNS]));
    free(whole);
    free(cut);
    host_close(host);
}

static void schedules_and_ramps_follow_the_steps(int device)
{
    Host *host = free_atoms();
    OK(bw_system_add_nmr_restraint, host->system, BW_NMR_DISTANCE, 2, SINGLES, 2, (const int[]){1, 3},
       (const double[]){0, 4, 4, 9, 1, 1}, 0);
    OK(bw_system_schedule_nmr_restraint, host->system, 0, 1, 5, 2, (const double[]){0, 2, 2, 9, 4, 4},
       BW_NMR_GEOMETRIC);
    OK(bw_options_add_ramp, host->options, BW_RAMP_NMR_WEIGHT, 4, 5, 1, 2, 3, 0);
    OK(bw_options_add_ramp, host->options, BW_RAMP_TEMPERATURE, 1, 5, 2, 10, 1000, 1);
    OK(bw_options_set_real, host->options, BW_OPTION_TIME_STEP, 1e-9);
    host_connect(host, device);
    static const double energy[] = {0, 1, 1, 2 * 4, 2 * 2 * 4, 3 * 4 * 9, 0};
    static const double target[] = {300, 10, 10, 100, 100, 1000, 300};
    for (size_t step = 0; step < sizeof energy / sizeof *energy; step++) {
        OK(bw_context_advance, host->context, 1, BW_WANT_ENERGY);
        assert_close(host_energy(host, BW_ENERGY_RESTRAINT), energy[step], 1e-7);
        assert_close(host_result(host, BW_RESULT_TARGET_TEMPERATURE), target[step], 1e-9);
    }
    host_close(host);
}

static void a_minimiser_finds_the_well(int device)
{
    Host *host = free_atoms();
    double values[COLUMNS] = {0};
    add_example(host,
                &(Example){BW_NMR_TORSION, 0, {1, 1, 1, 1}, {0, 1, 2, 3}, .well = {-2, 1, 1, 4, 30, 30}});
    host_connect(host, device);
    OK(bw_context_minimise, host->context, 50);
    OK(bw_context_evaluate, host->context, BW_WANT_ENERGY);
    OK(bw_context_get_nmr_values, host->context, 1, values);
    assert_close(values[0], 1, 1e-3);
    host_close(host);
}

static void bad_restraints_are_refused(void **state)
{
    (void)state;
    Host *host = free_atoms();
    bw_system *system = host->system;
    const int pair[] = {0, 7};
    const double well[] = {0, 1, 2, 3, 0, 1}, other[] = {0, 1, 2, 3, 2, 1};
#define ADD(words, ...) REFUSED(ARGUMENT, words, bw_system_add_nmr_restraint, system, __VA_ARGS__)
    ADD("no key 5", (bw_nmr_kind)5, 2, SINGLES, 2, pair, well, 0);
    ADD("this kind takes 3", BW_NMR_ANGLE, 2, SINGLES, 2, pair, well, 0);
    ADD("an even number", BW_NMR_DISTANCE_SUM, 3, SINGLES, 3, pair, well, 0);
    ADD("the groups have 2", BW_NMR_DISTANCE, 2, SINGLES, 1, pair, well, 0);
    ADD("needs an atom", BW_NMR_DISTANCE, 2, (const int[]){2, 0}, 2, pair, well, 0);
    ADD("atoms[1] is 8", BW_NMR_DISTANCE, 2, SINGLES, 2, (const int[]){0, 8}, well, 0);
    ADD("may not decrease", BW_NMR_DISTANCE, 2, SINGLES, 2, pair, (const double[]){0, 2, 1, 3, 1, 1}, 0);
    ADD("finite", BW_NMR_DISTANCE, 2, SINGLES, 2, pair, (const double[]){0, 1, 1, 3, NAN, 1}, 0);
    ADD("needs an axis", BW_NMR_DISTANCE, 2, SINGLES, 2, pair, well, 7);
    REFUSED(ARGUMENT, "there are 0", bw_system_set_nmr_weights, system, 0, 1, well);
    OK(bw_system_add_nmr_restraint, system, BW_NMR_DISTANCE, 2, SINGLES, 2, pair, well, 0);
    REFUSED(ARGUMENT, "only a BW_NMR_DISTANCE_SUM", bw_system_set_nmr_weights, system, 0, 1, well);
    REFUSED(ARGUMENT, "go back", bw_system_schedule_nmr_restraint, system, 0, 5, 4, 0, well, 0);
    REFUSED(ARGUMENT, "above 0", bw_system_schedule_nmr_restraint, system, 0, 0, 4, 0, other,
            BW_NMR_GEOMETRIC);
    REFUSED(ARGUMENT, "r2 = r3", bw_system_schedule_nmr_restraint, system, 0, 0, 4, 0, well, BW_NMR_STEERED);
    REFUSED(ARGUMENT, "TAUTP", bw_options_add_ramp, host->options, BW_RAMP_TEMPERATURE_TIME, 0, 4, 0, 1, 0,
            0);
    host_connect(host, TEST_CPU);
    REFUSED(ORDER, "first", bw_context_get_nmr_values, host->context, 1, host->scratch);
    REFUSED(ARGUMENT, "row_count is 1", bw_context_take_nmr_log, host->context, 1, 1, host->scratch);
    host_close(host);

    bw_context *context = NULL;
    host = host_load("peptide_opc");
    OK(bw_system_add_nmr_restraint, host->system, BW_NMR_DISTANCE, 2, SINGLES, 2,
       (const int[]){0, host->atoms - 1}, well, 0);
    REFUSED(INPUT, "extra point", bw_context_create, host->system, host->options, host->cell, TEST_CPU,
            &context);
    host_close(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(each_form_has_its_value_and_energy),
        ON_EVERY_BACKEND(forces_are_the_gradient),
        ON_EVERY_BACKEND(many_restraints_agree_with_the_cpu_and_stay_out_of_the_virial),
        ON_EVERY_BACKEND(the_work_of_steering_is_the_gain_in_energy),
        ON_EVERY_BACKEND(the_log_has_the_start_of_each_step),
        ON_EVERY_BACKEND(schedules_and_ramps_follow_the_steps),
        ON_EVERY_BACKEND(a_minimiser_finds_the_well),
        cmocka_unit_test(bad_restraints_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
