/* Whole force evaluations in a periodic cell, on every back end: against sums over all pairs, against the
 * CPU, and against themselves. */
#include <stdlib.h>
#include <string.h>

#include "core/fixed.h"
#include "force/force_cpu.h"
#include "support/backends.h"
#include "support/synthetic.h"

#define OCTAHEDRON 109.4712190

typedef struct Case {
    const char *name;
    Recipe recipe;
    int order, grid[3];
    double force_switch, tolerance; /* 0: the defaults */
    int plain;                      /* no lambda, no tail and no removal of the net force */
    int prolate;
} Case;

// clang-format off
static const Case cases[] = {
    {"water", .recipe = {1, {26, 26, 26}, .waters = 300}},
    {"every term", .recipe = {2, {24, 22, 27}, .chains = 12, .ions = 7, .waters = 120, .own_lj14_table = 1, .restraints = 20}},
    {"octahedron", .recipe = {3, {26, 26, 26}, {OCTAHEDRON, OCTAHEDRON, OCTAHEDRON}, 9, .chains = 3, .waters = 180}},
    {"dodecahedron", .recipe = {4, {25, 25, 25}, {60, 60, 90}, .ions = 4, .waters = 150}, .order = 5},
    {"barely wide enough", .recipe = {5, {16.01, 16.01, 16.01}, .chains = 1, .ions = 2, .waters = 55}},
    {"skewed and barely wide enough", .recipe = {6, {19.66, 19.66, 19.66}, {OCTAHEDRON, OCTAHEDRON, OCTAHEDRON}, .waters = 90}},
    {"very skewed", .recipe = {7, {17, 48, 30}, {70, 100, 130}, 5, .chains = 4, .waters = 150}, .order = 6},
    {"needle", .recipe = {8, {12.2, 12.2, 90}, .cutoff = 6, .ions = 6, .waters = 180}},
    {"slab", .recipe = {9, {45, 38, 10.1}, .cutoff = 5, .waters = 200}, .plain = 1},
    {"sparse", .recipe = {10, {60, 70, 55}, {80, 95, 105}, .chains = 2, .ions = 9, .waters = 10}, .grid = {24, 30, 20}},
    {"clumped", .recipe = {11, {64, 64, 64}, .chains = 3, .waters = 240, .clump = 0.38}, .grid = {32, 32, 32}},
    {"far outside the cell", .recipe = {12, {22, 23, 24}, {85, 100, 75}, .chains = 4, .ions = 3, .waters = 100, .restraints = 9, .scatter = 400}},
    {"odd grid", .recipe = {13, {21, 21, 21}, .ions = 5, .waters = 100}, .order = 5, .grid = {21, 25, 27}},
    {"prime grid", .recipe = {14, {20, 21, 22}, {90, 90, 120}, 7, .waters = 90}, .order = 6, .grid = {23, 19, 29}},
    {"least grid", .recipe = {15, {17, 17, 17}, .waters = 40}, .order = 6, .grid = {6, 7, 6}, .tolerance = 1e-2},
    {"12-6-4", .recipe = {16, {22, 22, 22}, .chains = 2, .ions = 15, .waters = 110, .r4_term = 1}},
    {"force switch", .recipe = {17, {25, 25, 25}, .cutoff = 12, .chains = 8, .ions = 4, .waters = 150}, .force_switch = 10},
    {"force switch and 12-6-4", .recipe = {18, {20, 20, 20}, .ions = 8, .waters = 80, .r4_term = 1}, .force_switch = 4},
    {"four-point water", .recipe = {19, {22, 22, 22}, .chains = 2, .ions = 1, .waters = 120, .water_points = 1}},
    {"five-point water", .recipe = {20, {23, 23, 23}, {95, 80, 100}, .waters = 110, .water_points = 2, .scatter = 3}},
    {"tight tolerance", .recipe = {21, {19, 19, 19}, .ions = 2, .waters = 80}, .order = 6, .grid = {32, 32, 32}, .tolerance = 1e-10},
    {"two ions", .recipe = {22, {17, 18, 19}, .ions = 2, .clump = 0.3}},
    {"one chain", .recipe = {23, {30, 30, 30}, .chains = 1}},
    {"prolate", .recipe = {24, {22, 23, 24}, {85, 100, 75}, .chains = 4, .ions = 3, .waters = 100}, .tolerance = 1e-6, .prolate = 1},
    {"prolate, switch and 12-6-4", .recipe = {25, {20, 20, 20}, .ions = 8, .waters = 80, .r4_term = 1}, .grid = {14, 17, 16}, .force_switch = 4, .prolate = 1},
};
// clang-format on

enum {
    CASE_COUNT = sizeof cases / sizeof *cases
};

static Synthetic build_case(const Case *c)
{
    Synthetic system = synthetic_build(c->recipe);
    PmeSettings *pme = &system.settings.pme;
    pme->order = c->order ? c->order : 4;
    memcpy(pme->grid, c->grid, sizeof c->grid);
    pme->direct_tolerance = c->tolerance > 0 ? c->tolerance : 1e-5;
    pme->optimise_influence = pme->tail_correction = pme->remove_net_force = !c->plain;
    pme->prolate = c->prolate;
    system.settings.force_switch = c->force_switch;
    synthetic_prepare(&system);
    return system;
}

static void expect_within(const char *name, const char *what, double miss, double limit)
{
    if (!(fabs(miss) <= limit))
        fail_msg("%s: %s is off by %.3g; the limit is %.3g", name, what, miss, limit);
}

/* Float arithmetic rounds each pair term by about 1e-7 of its size. The Ewald sum's parts are each near
 * 10 kcal/mol per atom and cancel, so the limits on sums have a part that grows with the number of atoms. */
static void expect_agreement(const char *name, const Synthetic *system, Evaluation got, Evaluation expected)
{
    const int atoms = system->topology.atom_count;
    const double slack = 1e-4 + 2e-5 * atoms;
    expect_within(name, "the force", relative_rms(got.force, expected.force, atoms), 5e-5);
    for (int term = 0; term < ENERGY_TERMS; term++)
        expect_within(name, "an energy", got.energies.term[term] - expected.energies.term[term],
                      slack + 1e-5 * fabs(expected.energies.term[term]));
    for (int c = 0; c < TENSOR_SIZE; c++)
        expect_within(name, "the virial", got.energies.virial[c] - expected.energies.virial[c],
                      10 * slack + 1e-5 * fabs(expected.energies.virial[c]));
    for (int d = 0; d < 3; d++)
        expect_within(name, "the molecular virial",
                      got.energies.molecular_virial[d] - expected.energies.molecular_virial[d],
                      10 * slack + 1e-5 * fabs(expected.energies.molecular_virial[d]));
    free(got.force);
    free(expected.force);
}

static void expect_identity(Evaluation got, Evaluation expected, int atoms)
{
    assert_memory_equal(got.force, expected.force, atoms * sizeof(DVec));
    assert_memory_equal(&got.energies, &expected.energies, sizeof(Energies));
    free(got.force);
}

static void agrees_with_the_cpu(int device)
{
    for (int c = 0; c < CASE_COUNT; c++) {
        Synthetic system = build_case(&cases[c]);
        expect_agreement(cases[c].name, &system, synthetic_evaluate(&system, device),
                         synthetic_evaluate(&system, TEST_CPU));
        synthetic_free(&system);
    }
}

static void each_term_alone_agrees_with_the_cpu(int device)
{
    static const unsigned terms[] = {TERM_BOND,   TERM_ANGLE, TERM_TORSION, TERM_CMAP,
                                     TERM_PAIR14, TERM_LJ,    TERM_COULOMB, TERM_RESTRAINT};
    Synthetic system = build_case(&cases[1]);
    system.settings.dielectric = 1.5;
    for (size_t t = 0; t < sizeof terms / sizeof *terms; t++) {
        system.settings.terms = terms[t];
        synthetic_prepare(&system);
        expect_agreement("one term", &system, synthetic_evaluate(&system, device),
                         synthetic_evaluate(&system, TEST_CPU));
    }
    synthetic_free(&system);
}

static int is_excluded(const Topology *topology, int i, int j)
{
    for (int e = topology->exclusion_start[i]; e < topology->exclusion_start[i + 1]; e++)
        if (topology->exclusion[e] == j)
            return 1;
    return 0;
}

/* A pair energy of strength / r^power, the same for all atoms. It falls so slowly that even a pair at the
 * cutoff pulls far harder than rounding. */
typedef struct Probe {
    int power;
    double strength;
} Probe;

static const Probe COULOMB_PROBE = {1, 100}; /* runs the GPU's plain pair kernel, as the benchmarks do */
static const Probe R4_PROBE = {4, -1000};    /* runs its general one */

/* Over all pairs. An image within the cutoff is less than half a cell away along each edge. */
static DVec *probe_forces(const Synthetic *system, Probe probe)
{
    const int atoms = system->topology.atom_count;
    DVec *force = calloc(atoms, sizeof *force);
    assert_non_null(force);
    for (int i = 0; i < atoms; i++)
        for (int j = 0; j < i; j++) {
            const DVec d = synthetic_separation(system, i, j);
            const double r2 = dvec_dot(d, d);
            if (r2 < pow(system->settings.cutoff, 2) && !is_excluded(&system->topology, i, j)) {
                const double scale = probe.power * probe.strength / pow(r2, 0.5 * probe.power + 1);
                force[i] = dvec_add_scaled(force[i], d, scale);
                force[j] = dvec_add_scaled(force[j], d, -scale);
            }
        }
    return force;
}

static Synthetic build_probe(Recipe recipe, Probe probe)
{
    recipe.r4_term = probe.power == 4;
    recipe.water_points = 0;
    Synthetic system = synthetic_build(recipe);
    if (recipe.r4_term) {
        for (int pair = 0; pair < system.given.lj_type_count * system.given.lj_type_count; pair++) {
            system.given.lj_a[pair] = system.given.lj_b[pair] = 0;
            system.given.lj_c[pair] = -probe.strength;
        }
        system.settings.terms = TERM_LJ;
    } else {
        for (int atom = 0; atom < system.given.atom_count; atom++)
            system.given.charge[atom] = sqrt(probe.strength);
        system.settings.terms = TERM_COULOMB;
        system.settings.pme.ewald_coefficient =
            1e-4; /* the direct sum is Coulomb's law, and the mesh is idle */
    }
    system.settings.pme.remove_net_force = 0;
    system.settings.pme.grid[0] = system.settings.pme.grid[1] = system.settings.pme.grid[2] = 12;
    synthetic_prepare(&system);
    return system;
}

static void expect_every_pair_once(const char *name, Recipe recipe, Probe probe, int device)
{
    Synthetic system = build_probe(recipe, probe);
    const Evaluation got = synthetic_evaluate(&system, device);
    DVec *expected = probe_forces(&system, probe);
    const double weakest_pair =
        probe.power * fabs(probe.strength) / pow(system.settings.cutoff, probe.power + 1);
    for (int atom = 0; atom < system.topology.atom_count; atom++) {
        const DVec d = dvec_sub(got.force[atom], expected[atom]);
        expect_within(name, "an atom's force", sqrt(dvec_dot(d, d)),
                      device == TEST_CPU ? 1e-6 : 0.8 * weakest_pair);
    }
    free(got.force);
    free(expected);
    synthetic_free(&system);
}

static void finds_every_pair_in_special_cells(int device)
{
    for (int c = 0; c < CASE_COUNT; c++) {
        expect_every_pair_once(cases[c].name, cases[c].recipe, COULOMB_PROBE, device);
        expect_every_pair_once(cases[c].name, cases[c].recipe, R4_PROBE, device);
    }
}

static void finds_every_pair_in_random_cells(int device)
{
    unsigned long long random = 7;
    for (int found = 0; found < 40;) {
        Recipe recipe = {.seed = found, .scatter = found % 3};
        for (int d = 0; d < 3; d++) {
            recipe.length[d] = 14 + 30 * synthetic_uniform(&random);
            recipe.angle[d] = 45 + 90 * synthetic_uniform(&random);
        }
        Cell cell;
        if (!cell_init(&cell, recipe.length, recipe.angle) || cell_least_width(&cell) < 9)
            continue;
        recipe.cutoff = fmin(10, cell_least_width(&cell) * (found % 2 ? 0.4995 : 0.35));
        recipe.waters = (int)fmin(200, cell.volume / 80);
        recipe.ions = found % 5;
        expect_every_pair_once("a random cell", recipe, COULOMB_PROBE, device);
        expect_every_pair_once("a random cell", recipe, R4_PROBE, device);
        found++;
    }
}

/* Moves each molecule by up to `step` along each axis. */
static void shake_molecules(Synthetic *system, double step, unsigned long long *random)
{
    const Topology *topology = &system->topology;
    for (int molecule = 0; molecule < topology->molecule_count; molecule++) {
        double shift[3];
        for (int d = 0; d < 3; d++)
            shift[d] = step * (2 * synthetic_uniform(random) - 1);
        for (int m = topology->molecule_start[molecule]; m < topology->molecule_start[molecule + 1]; m++) {
            DVec *r = &system->position[topology->molecule_atom[m]];
            *r = dvec_add(*r, dvec(shift[0], shift[1], shift[2]));
        }
    }
}

/* Stretches and shears the cell, and takes each molecule along as a whole. */
static void deform(Synthetic *system, double stretch, double shear)
{
    const Topology *topology = &system->topology;
    const Cell old = system->cell;
    const double length[3] = {old.length[0] * stretch, old.length[1] * stretch * stretch,
                              old.length[2] * stretch};
    const double angle[3] = {old.angle[0] + shear, old.angle[1], old.angle[2] - shear};
    assert_true(cell_init(&system->cell, length, angle));
    for (int molecule = 0; molecule < topology->molecule_count; molecule++) {
        const int first = topology->molecule_start[molecule];
        const DVec anchor = system->position[topology->molecule_atom[first]];
        const DVec shift =
            dvec_sub(cell_to_cartesian(&system->cell, cell_to_fractional(&old, anchor)), anchor);
        for (int m = first; m < topology->molecule_start[molecule + 1]; m++)
            system->position[topology->molecule_atom[m]] =
                dvec_add(system->position[topology->molecule_atom[m]], shift);
    }
}

static void follows_changes_of_positions_and_cell(int device)
{
    static const struct {
        double step, stretch, shear;
    } change[] = {{0.01, 1, 0}, {0.2, 1, 0}, {0, 1.002, 0}, {0, 1.3, 0}, {1, 1, 0}, {0, 1, 9}, {0, 0.85, -4}};
    Synthetic system = synthetic_build((Recipe){31, {22, 21, 23}, {90, 100, 90}, .ions = 6, .waters = 80});
    system.settings.force_switch = 6; /* these moves may bring a pair to the cutoff */
    system.settings.pme.direct_tolerance = 1e-6;
    synthetic_prepare(&system);
    const int atoms = system.topology.atom_count;
    Engine *engine = synthetic_engine(&system, device);
    free(evaluate_engine(engine, atoms).force);
    unsigned long long random = 1;
    for (size_t c = 0; c < sizeof change / sizeof *change; c++) {
        Error error;
        shake_molecules(&system, change[c].step, &random);
        if (change[c].step == 0) {
            deform(&system, change[c].stretch, change[c].shear);
            assert_ok(engine->ops->set_cell(engine, &system.cell, &error), &error);
        }
        assert_ok(engine->ops->set_positions(engine, system.position, MEMORY_HOST, &error), &error);
        const Evaluation used = evaluate_engine(engine, atoms), fresh = synthetic_evaluate(&system, TEST_CPU);
        if (device == TEST_CPU) {
            expect_identity(used, fresh, atoms);
            free(fresh.force);
        } else {
            expect_agreement("after a change", &system, used, fresh);
        }
    }
    engine->ops->destroy(engine);
    synthetic_free(&system);
}

static void follows_a_change_of_charges(int device)
{
    Error error;
    Synthetic system = build_case(&cases[4]);
    const int atoms = system.topology.atom_count;
    Engine *engine = synthetic_engine(&system, device);
    free(evaluate_engine(engine, atoms).force);
    for (int atom = 0; atom < atoms; atom += 3)
        system.topology.charge[atom] *= 0.9;
    assert_ok(engine->ops->reload_parameters(engine, &error), &error);
    expect_agreement("new charges", &system, evaluate_engine(engine, atoms),
                     synthetic_evaluate(&system, TEST_CPU));
    engine->ops->destroy(engine);
    synthetic_free(&system);
}

static void repeats_bit_for_bit_with_poisoned_buffers(int device)
{
    Synthetic system = build_case(&cases[18]);
    const int atoms = system.topology.atom_count;
    const Evaluation first = synthetic_evaluate(&system, device);
    system.settings.poison_buffers = 1;
    Engine *engine = synthetic_engine(&system, device);
    expect_identity(evaluate_engine(engine, atoms), first, atoms);
    expect_identity(evaluate_engine(engine, atoms), first, atoms);
    engine->ops->destroy(engine);
    free(first.force);
    synthetic_free(&system);
}

static void forces_do_not_depend_on_what_is_wanted(int device)
{
    Error error;
    Synthetic system = build_case(&cases[1]);
    const int atoms = system.topology.atom_count;
    Engine *engine = synthetic_engine(&system, device);
    const Evaluation full = evaluate_engine(engine, atoms);
    Evaluation part = evaluate_engine(engine, atoms);
    for (unsigned wanted = 0; wanted <= WANT_VIRIAL; wanted++) {
        assert_ok(engine->ops->evaluate(engine, wanted, &part.energies, &error), &error);
        assert_ok(engine->ops->get_forces(engine, part.force, MEMORY_HOST, (Delivery){0}, &error), &error);
        assert_memory_equal(part.force, full.force, atoms * sizeof(DVec));
    }
    engine->ops->destroy(engine);
    free(full.force);
    free(part.force);
    synthetic_free(&system);
}

static void net_force_is_removed_from_real_atoms_only(int device)
{
    Synthetic system = build_case(&cases[18]);
    const Evaluation result = synthetic_evaluate(&system, device);
    DVec net = {0, 0, 0};
    for (int atom = 0; atom < system.topology.atom_count; atom++) {
        net = dvec_add(net, result.force[atom]);
        if (system.topology.mass[atom] == 0)
            assert_close(dvec_dot(result.force[atom], result.force[atom]), 0, 0);
    }
    assert_close(sqrt(dvec_dot(net, net)), 0, device == TEST_CPU ? 1e-6 : 2e-3); /* else about 0.1 */
    free(result.force);
    synthetic_free(&system);
}

static void a_clash_is_reported_with_its_atoms(int device)
{
    static const double gaps[] = {0.3, 1e-3, 0};
    Synthetic system = synthetic_build((Recipe){41, {20, 20, 20}, .ions = 10, .waters = 30});
    synthetic_prepare(&system);
    for (size_t g = 0; g < sizeof gaps / sizeof *gaps; g++) {
        Error error;
        system.position[7] = dvec_add(system.position[4], dvec(gaps[g], 0, 0));
        Engine *engine = synthetic_engine(&system, device);
        assert_int_equal(engine->ops->evaluate(engine, 0, NULL, &error), BW_ERROR_UNSTABLE);
        assert_non_null(strstr(error.message, "atom 5"));
        assert_non_null(strstr(error.message, "atom 8"));
        assert_non_null(strstr(error.message, "overlap"));
        engine->ops->destroy(engine);
    }
    synthetic_free(&system);
}

static void any_number_of_threads_gives_the_same_bits(void **state)
{
    (void)state;
    static const int chosen[] = {1, 10, 19};
    for (size_t c = 0; c < sizeof chosen / sizeof *chosen; c++) {
        Synthetic system = build_case(&cases[chosen[c]]);
        const Evaluation alone = synthetic_evaluate(&system, TEST_CPU);
        for (int threads = 2; threads <= 7; threads += threads - 1) {
            system.settings.threads = threads;
            expect_identity(synthetic_evaluate(&system, TEST_CPU), alone, system.topology.atom_count);
        }
        free(alone.force);
        synthetic_free(&system);
    }
}

static Fault evaluate_on_cpu(const Synthetic *system, DVec *force, Energies *energies)
{
    Error error;
    ForceCpu *forces = NULL;
    Fault fault = {FAULT_NONE, -1, 0};
    const ForceInput input = {.position = system->position, .cell = &system->cell, .wanted = WANT_ENERGY};
    assert_ok(force_cpu_create(&system->topology, &system->settings, &forces, &error), &error);
    assert_ok(force_cpu_evaluate(forces, &input, force, energies, &fault, &error), &error);
    force_cpu_destroy(forces);
    return fault;
}

static void clipped_forces_and_energies_still_guide_a_minimiser(void **state)
{
    (void)state;
    static const double gaps[] = {0.4, 0.3, 0.1, 0};
    Synthetic system = synthetic_build((Recipe){42, {20, 20, 20}, .ions = 4});
    synthetic_prepare(&system);
    double previous = 0;
    for (size_t g = 0; g < sizeof gaps / sizeof *gaps; g++) {
        DVec force[4];
        Energies energies;
        system.position[3] = dvec_add(system.position[1], dvec(gaps[g], 0, 0));
        const Fault fault = evaluate_on_cpu(&system, force, &energies);
        assert_int_equal(fault.kind, FAULT_FORCE);
        assert_int_equal(fault.atom, 1);
        assert_true(total_energy(&energies) > previous && isfinite(total_energy(&energies)));
        assert_close(force[3].x, gaps[g] > 0 ? FORCE_LIMIT : 0, 1e-3 * FORCE_LIMIT);
        previous = total_energy(&energies);
    }
    synthetic_free(&system);
}

static void wild_positions_and_narrow_cells_are_faults(void **state)
{
    (void)state;
    static const double wild[] = {NAN, INFINITY, -1e300, 1e12};
    Synthetic system = synthetic_build((Recipe){43, {20, 20, 20}, .ions = 4});
    synthetic_prepare(&system);
    DVec force[4];
    for (size_t w = 0; w < sizeof wild / sizeof *wild; w++) {
        system.position[2].y = wild[w];
        const Fault fault = evaluate_on_cpu(&system, force, NULL);
        assert_int_equal(fault.kind, FAULT_MOTION);
        assert_int_equal(fault.atom, 2);
    }
    system.position[2].y = 0;
    cell_set_lengths(&system.cell, 20, 16, 20);
    assert_int_equal(evaluate_on_cpu(&system, force, NULL).kind, FAULT_CELL);
    synthetic_free(&system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_GPUS(each_term_alone_agrees_with_the_cpu),
        ON_GPUS(agrees_with_the_cpu),
        ON_EVERY_BACKEND(finds_every_pair_in_special_cells),
        ON_EVERY_BACKEND(finds_every_pair_in_random_cells),
        ON_EVERY_BACKEND(follows_changes_of_positions_and_cell),
        ON_EVERY_BACKEND(follows_a_change_of_charges),
        ON_EVERY_BACKEND(repeats_bit_for_bit_with_poisoned_buffers),
        ON_EVERY_BACKEND(forces_do_not_depend_on_what_is_wanted),
        ON_EVERY_BACKEND(net_force_is_removed_from_real_atoms_only),
        ON_EVERY_BACKEND(a_clash_is_reported_with_its_atoms),
        cmocka_unit_test(any_number_of_threads_gives_the_same_bits),
        cmocka_unit_test(clipped_forces_and_energies_still_guide_a_minimiser),
        cmocka_unit_test(wild_positions_and_narrow_cells_are_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
