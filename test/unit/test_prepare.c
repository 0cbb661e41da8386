/* From what a user gave to what is computed. */
#include <string.h>

#include "force/prepare.h"
#include "pme/ewald.h"
#include "support/backends.h"
#include "support/synthetic.h"

static void expect_refusal(bw_status status, const Error *error, const char *words)
{
    assert_int_not_equal(status, BW_OK);
    if (!strstr(error->message, words))
        fail_msg("\"%s\" is not in: %s", words, error->message);
}

static Cell box(double a, double b, double c)
{
    Cell cell;
    assert_true(cell_init(&cell, (double[]){a, b, c}, (double[]){90, 90, 90}));
    return cell;
}

static void defaults_are_sanders(void **state)
{
    (void)state;
    assert_close(ewald_coefficient_for(9, 1e-5), 0.3076763856, 1e-10);
    assert_close(ewald_coefficient_for(12, 1e-5), 0.2266351565, 1e-10);

    Error error;
    Settings settings;
    settings_default(&settings);
    const Cell cell = box(28.167, 28.113, 27.591), larger = box(40, 40, 40);
    for (int again = 0; again < 2; again++) {
        assert_ok(settings_prepare(&settings, again ? &larger : &cell, &error), &error);
        assert_close(settings.cutoff, 8, 0);
        assert_close(settings.pme.ewald_coefficient, 0.3486390059, 1e-10);
        assert_memory_equal(settings.pme.grid, ((int[]){30, 30, 27}), sizeof settings.pme.grid);
    }
    assert_true(settings.pme.tail_correction);
    settings.force_switch = 6;
    assert_ok(settings_prepare(&settings, &cell, &error), &error);
    assert_false(settings.pme.tail_correction);

    settings_default(&settings);
    settings.solvent = SOLVENT_VACUUM;
    assert_ok(settings_prepare(&settings, NULL, &error), &error);
    assert_true(isinf(settings.cutoff));
}

static void impossible_settings_are_refused(void **state)
{
    (void)state;
    Error error;
    Settings settings;
    settings_default(&settings);
    const Cell narrow = box(30, 16, 30), vast = box(1e5, 1e12, 1e5), good = box(30, 30, 30);
    expect_refusal(settings_prepare(&settings, NULL, &error), &error, "cell");
    expect_refusal(settings_prepare(&settings, &narrow, &error), &error, "twice the cutoff");
    expect_refusal(settings_prepare(&settings, &vast, &error), &error, "grid");
    assert_int_equal(settings.pme.grid[0], 0);
    settings.force_switch = 8;
    expect_refusal(settings_prepare(&settings, &good, &error), &error, "switch");
    settings.force_switch = 0;
    settings.pme.grid[1] = 3;
    expect_refusal(settings_prepare(&settings, &good, &error), &error, "grid");
    settings.pme.grid[1] = 0;
    settings.pme.direct_tolerance = 0.5;
    expect_refusal(settings_prepare(&settings, &good, &error), &error, "tolerance");
}

static Synthetic chain_ion_and_waters(int points)
{
    return synthetic_build((Recipe){.length = {20, 20, 20},
                                    .chains = 1,
                                    .ions = 1,
                                    .waters = 2,
                                    .water_points = points,
                                    .restraints = 3});
}

static void molecules_follow_bonds_in_any_order(void **state)
{
    (void)state;
    Synthetic system = chain_ion_and_waters(0);
    system.given.bond[system.given.bond_count++] = (Bond){{13, 2}, 0, 0, 2};
    synthetic_prepare(&system);
    const int molecule_of[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 0, 0, 0}, start[] = {0, 11, 12, 15};
    const int atom[] = {0, 1, 2, 3, 4, 5, 6, 7, 12, 13, 14, 8, 9, 10, 11};
    assert_int_equal(system.topology.molecule_count, 3);
    assert_memory_equal(system.topology.molecule_of, molecule_of, sizeof molecule_of);
    assert_memory_equal(system.topology.molecule_start, start, sizeof start);
    assert_memory_equal(system.topology.molecule_atom, atom, sizeof atom);
    synthetic_free(&system);
}

static void constraints_and_omitted_bonds_are_independent(void **state)
{
    (void)state;
    static const int in_set[] = {[BONDS_NONE] = 0, [BONDS_WITH_HYDROGEN] = 2 + 6, [BONDS_ALL] = 7 + 6};
    Synthetic system = chain_ion_and_waters(1);
    for (int constrained = BONDS_NONE; constrained <= BONDS_ALL; constrained++)
        for (int omitted = BONDS_NONE; omitted <= constrained; omitted++) {
            system.settings.dynamics.constrained = constrained;
            system.settings.omitted = omitted;
            synthetic_prepare(&system);
            assert_int_equal(system.topology.constraint_count, in_set[constrained]);
            assert_int_equal(system.topology.bond_count, in_set[BONDS_ALL] - in_set[omitted]);
            assert_int_equal(system.topology.molecule_count, 4);
        }
    system.settings.solvent = SOLVENT_GB;
    system.settings.gb.surface = 1;
    synthetic_prepare(&system);
    assert_int_equal(system.topology.bond_count, in_set[BONDS_ALL]);
    assert_close(system.topology.bond[0].k, 0, 0);
    synthetic_free(&system);
}

static void terms_that_are_not_asked_for_are_gone(void **state)
{
    (void)state;
    Synthetic system =
        synthetic_build((Recipe){.length = {20, 20, 20}, .chains = 1, .restraints = 3, .r4_term = 1});
    system.settings.terms = TERM_ANGLE | TERM_LJ;
    system.settings.use_r4_term = 0;
    system.given.angle[2].k = 0;
    synthetic_prepare(&system);
    const Topology *t = &system.topology;
    assert_int_equal(t->angle_count, 5);
    assert_int_equal(t->bond_count + t->urey_bradley_count + t->torsion_count + t->improper_count +
                         t->cmap_count + t->pair14_count + t->restraint_count,
                     0);
    assert_null(t->lj_c);
    synthetic_free(&system);
}

static int exclusion_count(const Topology *topology)
{
    return topology->exclusion_start[topology->atom_count];
}

static void a_prmtops_exclusions_are_rebuilt_except_under_gb(void **state)
{
    (void)state;
    Error error;
    Synthetic system = chain_ion_and_waters(2), whole = chain_ion_and_waters(2);
    Topology *given = &system.given;
    assert_ok(topology_set_exclusions(given, (const int[][2]){{0, 8}}, 1, &error), &error);
    given->pair14[0] = (Pair14){{4, 1}, 0.25, 0.25}; /* repeats the next; 0 and 3 still end a torsion */
    for (int variant = 0; variant < 8; variant++) {
        const int from_prmtop = variant & 1, rebuild = variant >> 1 & 1, gb = variant >> 2;
        given->from_prmtop = from_prmtop;
        system.settings.gb.model = 6; /* the only one that takes a prmtop's extra points */
        system.settings.rebuild_exclusions = rebuild;
        system.settings.solvent = gb ? SOLVENT_GB : SOLVENT_PME;
        synthetic_prepare(&system);
        const Topology *expected = from_prmtop && rebuild && !gb ? &whole.given : given;
        assert_int_equal(exclusion_count(&system.topology), exclusion_count(expected));
        assert_memory_equal(system.topology.exclusion, expected->exclusion,
                            exclusion_count(expected) * sizeof(int));
        assert_int_equal(system.topology.pair14_count, from_prmtop && !gb ? 4 : 5);
        assert_close(system.topology.pair14[0].lj_scale, 0.25, 0);
    }
    synthetic_free(&system);
    synthetic_free(&whole);
}

static void extra_points_get_waters_frame(void **state)
{
    (void)state;
    for (int points = 1; points <= 2; points++)
        for (int named = 0; named < 2; named++) {
            Synthetic system = chain_ion_and_waters(points);
            if (!named)
                memset(system.given.atom_type_name, 0, system.given.atom_count * sizeof(Label));
            synthetic_prepare(&system);
            assert_int_equal(system.topology.extra_point_count, 2 * points);
            const ExtraPoint *point = system.topology.extra_point;
            assert_true(point->atom == 12 && point->parent == 9 && point->frame[0] == 10 &&
                        point->frame[1] == 11);
            assert_close(point[0].along, points == 1 ? 0.15 : -0.40415, 1e-5);
            assert_close(point[0].across, points == 1 ? 0 : 0.57154, 1e-5);
            assert_close(point[1].across, -point[0].across, 0);
            synthetic_free(&system);
        }
}

static void a_restraint_on_an_extra_point_has_no_weight(void **state)
{
    (void)state;
    Synthetic system =
        synthetic_build((Recipe){.length = {20, 20, 20}, .waters = 1, .water_points = 1, .restraints = 4});
    synthetic_prepare(&system);
    assert_int_equal(system.topology.restraint_count, 4);
    for (int r = 0; r < 4; r++)
        assert_close(system.topology.restraint[r].weight, r < 3 ? system.given.restraint[r].weight : 0, 0);
    synthetic_free(&system);
}

static void other_extra_points_are_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        int atom;
        double mass;
        const char *words;
    } faults[] = {{0, 0, "water's frame"}, {8, 0, "no bond"}, {12, 1, "mass must be 0"}};
    for (int f = 0; f < 3; f++) {
        Error error;
        Synthetic system = chain_ion_and_waters(1);
        system.given.atom_type_name[faults[f].atom] = (Label){"EP"};
        system.given.mass[faults[f].atom] = faults[f].mass;
        expect_refusal(topology_prepare(&system.given, &system.settings, &system.topology, &error), &error,
                       faults[f].words);
        synthetic_free(&system);
    }
}

static void only_a_small_net_charge_is_removed(void **state)
{
    (void)state;
    double charge[2];
    Topology prepared = {.atom_count = 2, .charge = charge};
    Settings settings;
    settings_default(&settings);
    settings.dielectric = 4;
    topology_prepare_charges((double[]){10.18, -10}, &settings, &prepared);
    assert_close(charge[0], 10.09 / 2, 1e-14);
    topology_prepare_charges((double[]){10.19, -10}, &settings, &prepared);
    assert_close(charge[0], 10.19 / 2, 1e-14);
    settings.spread_net_charge = 0;
    topology_prepare_charges((double[]){10.18, -10}, &settings, &prepared);
    assert_close(charge[0], 10.18 / 2, 1e-14);
    settings.spread_net_charge = 1;
    settings.solvent = SOLVENT_GB;
    topology_prepare_charges((double[]){10.18, -10}, &settings, &prepared);
    assert_close(charge[0], 10.18, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_sanders),
        cmocka_unit_test(impossible_settings_are_refused),
        cmocka_unit_test(molecules_follow_bonds_in_any_order),
        cmocka_unit_test(constraints_and_omitted_bonds_are_independent),
        cmocka_unit_test(terms_that_are_not_asked_for_are_gone),
        cmocka_unit_test(a_prmtops_exclusions_are_rebuilt_except_under_gb),
        cmocka_unit_test(extra_points_get_waters_frame),
        cmocka_unit_test(a_restraint_on_an_extra_point_has_no_weight),
        cmocka_unit_test(other_extra_points_are_refused_by_name),
        cmocka_unit_test(only_a_small_net_charge_is_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
