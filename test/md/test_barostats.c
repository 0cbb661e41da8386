/* Both barostats, in every scaling. */
#include "fixture.h"
#include "md/barostat_math.h"
#include "statistics.h"

enum {
    SAMPLES = 20000
};

static double series[SAMPLES];
static Snapshot plain, scaled;

static DVec centre_of(const Topology *topology, const DVec *position, int first, int end)
{
    DVec moment = dvec(0, 0, 0);
    double mass = 0;
    for (int i = first; i < end; i++) {
        moment = dvec_add_scaled(moment, position[i], topology->mass[i]);
        mass += topology->mass[i];
    }
    return dvec_scale(moment, 1 / mass);
}

/* The atoms first to end have moved as one, and their centre has kept its fractional coordinates. */
static void assert_moved_with_cell(const Topology *topology, const DVec *from, const DVec *to, int first,
                                   int end)
{
    const DVec centre = centre_of(topology, from, first, end);
    const DVec shift =
        dvec_sub(cell_to_cartesian(&scaled.cell, cell_to_fractional(&plain.cell, centre)), centre);
    for (int i = first; i < end; i++)
        assert_close(distance(to[i], dvec_add(from[i], shift)), 0, 1e-6);
}

static void check_berendsen(int device, CellScaling scaling)
{
    System *system = system_mixture();
    assert_true(cell_init(&system->start.cell, (double[]){13.2, 14, 15}, (double[]){90, 100, 90}));
    system_restrain(system, 0, 3);
    simulate(system, device, 1, &plain);
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->barostat = BAROSTAT_BERENDSEN;
    dynamics->scaling = scaling;
    dynamics->pressure = 500;
    dynamics->pressure_time = 0.02;
    dynamics->interface_normal = 1;
    dynamics->surface_tension = scaling == SCALING_ISOTROPIC ? 0 : 70;
    const StepReport report = simulate(system, device, 1, &scaled);

    double pressure[3] = {0};
    for (int d = 0; d < 3; d++)
        pressure[d] = 2 * 69472.579 * (report.molecular_kinetic[d] - report.energies.molecular_virial[d]) /
                      report.volume;
    const double mean = (pressure[0] + pressure[1] + pressure[2]) / 3;
    assert_close(pressure_of(&report), mean, 1e-3);
    if (scaling == SCALING_ISOTROPIC)
        pressure[0] = pressure[1] = pressure[2] = mean;
    if (scaling == SCALING_SEMI_ISOTROPIC)
        pressure[0] = pressure[2] = (pressure[0] + pressure[2]) / 2;
    for (int d = 0; d < 3; d += 2)
        pressure[d] += 2 * dynamics->surface_tension * 100 / 14.0;
    for (int d = 0; d < 3; d++)
        assert_close(pow(scaled.cell.length[d] / plain.cell.length[d], 3),
                     1 - 44.6e-6 * 0.05 * (500 - pressure[d]), 1e-8);

    const Topology *topology = &system->given;
    for (int m = 0; m < topology->residue_count; m++)
        assert_moved_with_cell(topology, plain.position, scaled.position, topology->residue_start[m],
                               topology->residue_start[m + 1]);
    assert_moved_with_cell(topology, plain.reference, scaled.reference, 0, 3);
    assert_close(greatest_distance(plain.velocity, scaled.velocity, MAX_ATOMS), 0, 1e-6);
    system_destroy(system);
}

static void berendsen_scales_cell_molecules_and_references(int device)
{
    check_berendsen(device, SCALING_ISOTROPIC);
    check_berendsen(device, SCALING_ANISOTROPIC);
    check_berendsen(device, SCALING_SEMI_ISOTROPIC);
}

static void references_follow_the_centre_of_the_whole_molecule(void **state)
{
    (void)state;
    System *system = system_mixture();
    system_restrain(system, 1, 1);
    Run *run = run_begin(system, TEST_CPU);
    const DVec *position = system->start.position;
    assert_ok(restraints_anchor(&run->topology, position, &run->error), &run->error);
    const DVec moved = scaled_reference(&system->start.cell, dvec(1.1, 1.1, 1.1), position[1],
                                        run->topology.restraint[0].from_centre);
    assert_close(
        distance(moved, dvec_add_scaled(position[1], centre_of(&run->topology, position, 0, 3), 0.1)), 0,
        1e-12);
    run_end(run);
    system_destroy(system);
}

static void monte_carlo_moves_the_edges_of_its_scaling(int device)
{
    for (int scaling = SCALING_ISOTROPIC; scaling <= SCALING_SEMI_ISOTROPIC; scaling++) {
        System *system = system_mixture();
        DynamicsSettings *dynamics = &system->settings.dynamics;
        dynamics->barostat = BAROSTAT_MONTE_CARLO;
        dynamics->scaling = (CellScaling)scaling;
        dynamics->interface_normal = 0;
        dynamics->volume_interval = 1;
        dynamics->pressure = 20000;
        simulate(system, device, 10, &scaled);
        const double *length = scaled.cell.length;
        const int *trials = scaled.state.volume_trials;
        assert_int_equal(trials[0] + trials[1] + trials[2], 9);
        assert_true(scaled.cell.volume < system->start.cell.volume);
        assert_int_equal(length[0] == length[1], scaling == SCALING_ISOTROPIC);
        assert_int_equal(length[1] == length[2], scaling != SCALING_ANISOTROPIC);
        system_destroy(system);
    }
}

static void rejected_trials_leave_no_trace(int device)
{
    System *system = system_mixture();
    system_restrain(system, 0, 3);
    DynamicsSettings *dynamics = &system->settings.dynamics;
    system->start.state.step = 100;
    simulate(system, device, 2, &plain);
    const PressureControl control = pressure_control_init(dynamics);
    dynamics->pressure =
        copysign(1e9, volume_trial_propose(&control, &system->start.state, dynamics->seed).log_ratio);
    dynamics->barostat = BAROSTAT_MONTE_CARLO;
    simulate(system, device, 2, &scaled);
    assert_int_equal(scaled.state.volume_trials[0], 1);
    assert_int_equal(scaled.state.volume_accepts[0], 0);
    assert_close(scaled.cell.volume, plain.cell.volume, 0);
    assert_close(greatest_distance(plain.reference, scaled.reference, 3), 0, 0);
    assert_close(greatest_distance(plain.position, scaled.position, MAX_ATOMS), 0, 1e-6);
    system_destroy(system);
}

/* The volume of N free molecules is gamma-distributed, with shape N + 1 and scale kT / P. */
static void ideal_gas_has_its_volume(int device)
{
    System *system = system_create((Layout){"wa", 27, 10, SOLVENT_PME});
    const double scale = 1000;
    system->settings.terms = 0;
    DynamicsSettings *dynamics = &system->settings.dynamics;
    dynamics->barostat = BAROSTAT_MONTE_CARLO;
    dynamics->volume_interval = 1;
    dynamics->pressure = BAR_PER_PRESSURE_UNIT * BOLTZMANN * 300 / scale;
    system->start.state.volume_step[0] = MAX_VOLUME_STEP;
    const int count = device_is_emulated(device) ? 100 : 5000;
    Run *run = run_begin(system, device);
    for (int k = 0; k < count; k++)
        series[k] = run_advance(run, 4).volume;
    assert_moments(series, count, 28 * scale, 28 * scale * scale, 0.5 / sqrt(count));
    run_end(run);
    system_destroy(system);
}

/* Samples a cell of 9 molecules whose energy is linear in its lengths. */
static void sample_cell(const PressureControl *control, DVec pull, double (*observe)(const Cell *))
{
    Cell cell = {0};
    assert_true(cell_init(&cell, (double[]){10, 10, 10}, (double[]){90, 90, 90}));
    DynamicsState state = {.volume_step = {0.5, 0.5, 0.5}};
    for (state.step = 0; state.step < 10LL * SAMPLES; state.step++) {
        const VolumeTrial trial = volume_trial_propose(control, &state, 5);
        Cell tried = cell;
        assert_true(cell_scale(&tried, trial.scale, 0));
        const double change =
            dvec_dot(pull, dvec(tried.length[0] - cell.length[0], tried.length[1] - cell.length[1],
                                tried.length[2] - cell.length[2]));
        if (volume_trial_accepted(control, &trial, &cell, change, 9, 1 / BOLTZMANN))
            cell = tried;
        series[state.step / 10] = observe(&cell);
    }
}

static double length_of_b(const Cell *cell)
{
    return cell->length[1];
}

static double area_across_b(const Cell *cell)
{
    return cell->length[0] * cell->length[2];
}

/* Without pressure, the edges and the area are independent and gamma-distributed with shape 10. */
static void edges_and_area_have_their_distributions(void **state)
{
    (void)state;
    DynamicsSettings dynamics = {
        .scaling = SCALING_ANISOTROPIC, .interface_normal = 1, .interface_count = 2, .pressure_time = 1};
    PressureControl control = pressure_control_init(&dynamics);
    sample_cell(&control, dvec(1, 0.5, 1), length_of_b);
    assert_moments(series, SAMPLES, 20, 40, 0.01);

    dynamics.surface_tension = -0.1 * 694.72579 / 2; /* 0.1 kcal/mol/A^2 over both interfaces */
    for (int scaling = SCALING_ANISOTROPIC; scaling <= SCALING_SEMI_ISOTROPIC; scaling++) {
        dynamics.scaling = (CellScaling)scaling;
        control = pressure_control_init(&dynamics);
        sample_cell(&control, dvec(0, 0.5, 0), length_of_b);
        assert_moments(series, SAMPLES, 20, 40, 0.01);
        sample_cell(&control, dvec(0, 0.5, 0), area_across_b);
        assert_moments(series, SAMPLES, 100, 1000, 0.01);
    }
}

static void volume_step_adapts_to_the_acceptance(void **state)
{
    (void)state;
    DynamicsState counts = {0};
    for (int trial = 0; trial < 20; trial++) {
        volume_trial_record(&counts, 0, 1);
        volume_trial_record(&counts, 1, 0);
        volume_trial_record(&counts, 2, trial % 2);
    }
    assert_close(volume_step(&counts, 0), 0.02 * 1.21, 1e-15);
    assert_close(volume_step(&counts, 1), 0.02 / 1.21, 1e-15);
    assert_close(volume_step(&counts, 2), 0.02, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(berendsen_scales_cell_molecules_and_references),
                                       cmocka_unit_test(references_follow_the_centre_of_the_whole_molecule),
                                       ON_EVERY_BACKEND(monte_carlo_moves_the_edges_of_its_scaling),
                                       ON_EVERY_BACKEND(rejected_trials_leave_no_trace),
                                       ON_EVERY_BACKEND(ideal_gas_has_its_volume),
                                       cmocka_unit_test(edges_and_area_have_their_distributions),
                                       cmocka_unit_test(volume_step_adapts_to_the_acceptance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
