/* Systems that a host builds from its own arrays, against answers known in closed form. */
#include <string.h>

#include "bridge/host.h"
#include "core/units.h"

#define COULOMB (BW_CHARGE_FACTOR * BW_CHARGE_FACTOR)

static bw_context *evaluated(bw_system *system, bw_options *options, const double *cell, int device,
                             const double *positions, int flags)
{
    bw_context *context = NULL;
    int atoms = 0;
    OK(bw_system_get_int, system, BW_SYSTEM_ATOMS, &atoms);
    OK(bw_context_create, system, options, cell, device, &context);
    bw_options_destroy(options);
    bw_system_destroy(system);
    OK(bw_context_set_positions, context, atoms, positions, 0);
    OK(bw_context_evaluate, context, BW_WANT_ENERGY | flags);
    return context;
}

static bw_options *options_for(int solvent)
{
    bw_options *options = NULL;
    OK(bw_options_create, &options);
    OK(bw_options_set_int, options, BW_OPTION_SOLVENT, solvent);
    OK(bw_options_set_int, options, BW_OPTION_THREADS, 1);
    return options;
}

static void charges_alone_give_the_madelung_energy(int device)
{
    enum {
        SIDE = 4,
        IONS = SIDE * SIDE * SIDE
    };
    const double spacing = 5, cell[] = {20, 20, 20, 90, 90, 90};
    double charges[IONS] = {0}, positions[IONS][3] = {{0}};
    for (int i = 0; i < IONS; i++) {
        const int site[] = {i % SIDE, i / SIDE % SIDE, i / (SIDE * SIDE)};
        charges[i] = (site[0] + site[1] + site[2]) % 2 ? 1 : -1;
        for (int d = 0; d < 3; d++)
            positions[i][d] = spacing * site[d];
    }
    bw_system *system = NULL;
    OK(bw_system_create, IONS, &system);
    OK(bw_system_set_atom_reals, system, BW_ATOM_CHARGE, IONS, charges);
    bw_options *options = options_for(BW_SOLVENT_PME);
    OK(bw_options_set_int, options, BW_OPTION_PME_ORDER, 6);
    OK(bw_options_set_real, options, BW_OPTION_CUTOFF, 9.5);
    OK(bw_options_set_real, options, BW_OPTION_PME_DIRECT_TOLERANCE, 1e-7);
    bw_context *context = evaluated(system, options, cell, device, positions[0], BW_WANT_VIRIAL);

    const double madelung = -1.747564594633 * COULOMB / spacing * IONS / 2;
    double energy = 0, virial[9] = {0};
    OK(bw_context_get_result, context, BW_RESULT_POTENTIAL_ENERGY, &energy);
    assert_close(energy, madelung, 1e-4 * fabs(madelung));
    /* For a 1/r potential, sum r . f is the energy. */
    OK(bw_context_get_virial, context, virial);
    for (int i = 0; i < 9; i++)
        assert_close(virial[i], i % 4 == 0 ? -madelung / 6 : 0, 1e-4 * fabs(madelung));
    REFUSED(ORDER, "no masses", bw_context_advance, context, 1, 0);
    REFUSED(ORDER, "no masses", bw_context_get_result, context, BW_RESULT_DENSITY, &energy);
    bw_context_destroy(context);
}

static void one_ion_gives_the_born_energy(int device)
{
    const double charge = 2, screen = 0.8, position[] = {1, 2, 3};
    double radius = 2.09, born_radius = 0, energy = 0;
    bw_system *system = NULL;
    OK(bw_system_create, 1, &system);
    OK(bw_system_set_atom_reals, system, BW_ATOM_CHARGE, 1, &charge);
    OK(bw_system_set_atom_reals, system, BW_ATOM_GB_RADIUS, 1, &radius);
    OK(bw_system_set_atom_reals, system, BW_ATOM_GB_SCREEN, 1, &screen);
    bw_options *options = options_for(BW_SOLVENT_GB);
    OK(bw_options_set_int, options, BW_OPTION_GB_MODEL, 1);
    bw_context *context = evaluated(system, options, NULL, device, position, 0);
    for (int expected = 2; expected <= 4; expected += 2) {
        radius = expected + 0.09;
        OK(bw_context_set_atom_reals, context, BW_ATOM_GB_RADIUS, 1, &radius);
        OK(bw_context_evaluate, context, BW_WANT_ENERGY);
        OK(bw_context_get_born_radii, context, 1, &born_radius);
        OK(bw_context_get_result, context, BW_RESULT_POTENTIAL_ENERGY, &energy);
        assert_close(born_radius, expected, rounding_of(device));
        assert_close(energy / (-0.5 * COULOMB * 4 * (1 - 1 / 78.5) / expected), 1, rounding_of(device));
        int suspect = -1;
        OK(bw_context_get_suspects, context, 1, &suspect);
        assert_int_equal(suspect, expected == 4 ? BW_SUSPECT_LARGE_RADIUS : 0);
        assert_int_equal(bw_context_warning(context, 0) != NULL, expected == 4);
    }
    bw_context_destroy(context);
}

/* Five atoms along the edges of cubes of side 2: right angles, phi = 90 and psi = -90 degrees. */
static const double chain[5][3] = {{2, 0, 0}, {0, 0, 0}, {0, 0, 2}, {0, 2, 2}, {2, 2, 2}};

static bw_system *chain_with_one_term_of_each_kind(void)
{
    const int atoms[] = {0, 1, 2, 3, 4}, ends[] = {0, 2}, pair_14[] = {0, 3}, types[] = {0, 0, 0, 1, 1};
    const int excluded[] = {0, 1, 0, 2, 3, 0, 1, 2, 1, 3, 1, 4, 2, 3, 2, 4, 3, 4}; /* all but 0-4 */
    const int zero = 0, one = 1, four = 4;
    const double k[] = {3, 5, 7, 11, 13, 17}, half = 0.5, quarter = 0.25, origin[] = {0, 0, 0};
    const double charges[] = {1, 0, 0, 2, 3};
    const double a[] = {0, 9e3, 9e3, 0}, b[] = {0, 50, 50, 0}, c[] = {0, 20, 20, 0};
    const double a_14[] = {0, 6e4, 6e4, 0}, b_14[] = {0, 70, 70, 0};
    double map[4][4] = {{0}};
    map[3][1] = 19;
    bw_system *system = NULL;
    OK(bw_system_create, 5, &system);
    OK(bw_system_set_atom_reals, system, BW_ATOM_AMBER_CHARGE, 5, charges);
    OK(bw_system_set_atom_ints, system, BW_ATOM_LJ_TYPE, 5, types);
    OK(bw_system_set_lj, system, 2, a, b);
    OK(bw_system_set_lj_14, system, 2, a_14, b_14);
    OK(bw_system_set_lj_r4, system, 2, c);
    OK(bw_system_set_exclusions, system, 9, excluded);
    OK(bw_system_set_pairs_14, system, 1, pair_14, &half, &quarter);
    OK(bw_system_set_bonds, system, 1, atoms, &k[0], &half, &zero);
    OK(bw_system_set_angles, system, 1, atoms, &k[1], &half);
    OK(bw_system_set_torsions, system, 1, atoms, &k[2], &one, &half);
    OK(bw_system_set_urey_bradleys, system, 1, ends, &k[3], &half);
    OK(bw_system_set_impropers, system, 1, atoms, &k[4], &half);
    OK(bw_system_set_cmaps, system, 1, atoms, &zero, 1, &four, map[0]);
    OK(bw_system_set_restraints, system, 1, &four, &k[5], origin);
    return system;
}

static void each_kind_of_term_has_its_formula(int device)
{
    const double cell[] = {20, 20, 20, 90, 90, 90};
    bw_options *options = options_for(BW_SOLVENT_PME);
    OK(bw_options_set_int, options, BW_OPTION_TAIL_CORRECTION, 0);
    OK(bw_options_set_int, options, BW_OPTION_USE_R4_TERM, 1);
    OK(bw_options_set_int, options, BW_OPTION_TERMS, BW_TERM_ALL - BW_TERM_COULOMB);
    bw_context *context = evaluated(chain_with_one_term_of_each_kind(), options, cell, device, chain[0], 0);
    const double expected[BW_ENERGY_COUNT] = {[BW_ENERGY_BOND] = 3 * pow(2 - 0.5, 2),
                                              [BW_ENERGY_ANGLE] = 5 * pow(PI / 2 - 0.5, 2),
                                              [BW_ENERGY_TORSION] = 7 * (1 + cos(PI / 2 - 0.5)),
                                              [BW_ENERGY_UREY_BRADLEY] = 11 * pow(sqrt(8) - 0.5, 2),
                                              [BW_ENERGY_IMPROPER] = 13 * pow(PI / 2 - 0.5, 2),
                                              [BW_ENERGY_CMAP] = 19,
                                              [BW_ENERGY_LJ_14] = 0.25 * (6e4 / pow(12, 6) - 70 / pow(12, 3)),
                                              [BW_ENERGY_COULOMB_14] = 0.5 * 2 / sqrt(12),
                                              [BW_ENERGY_LJ] = 9e3 / pow(8, 6) - 50 / pow(8, 3) - 20.0 / 64,
                                              [BW_ENERGY_RESTRAINT] = 17 * 12};
    double energies[BW_ENERGY_COUNT] = {0}, reference[3] = {0};
    OK(bw_context_get_energies, context, BW_ENERGY_COUNT, energies);
    for (int term = 0; term < BW_ENERGY_COUNT; term++)
        assert_close(energies[term], expected[term], rounding_of(device) * (1 + fabs(expected[term])));

    OK(bw_context_set_references, context, 1, chain[3]);
    OK(bw_context_get_references, context, 1, reference);
    assert_memory_equal(reference, chain[3], sizeof reference);
    OK(bw_context_evaluate, context, BW_WANT_ENERGY);
    OK(bw_context_get_energies, context, BW_ENERGY_COUNT, energies);
    assert_close(energies[BW_ENERGY_RESTRAINT], 17 * 4, 100 * rounding_of(device));
    bw_context_destroy(context);
}

static void names_serve_masks_and_messages(void **state)
{
    (void)state;
    bw_system *system = chain_with_one_term_of_each_kind(), *doubled = NULL;
    const int residues[] = {0, 0, 1, 1, 1}, second_carbon[] = {0, 0, 0, 1, 0};
    int out[5] = {0};
    char text[BW_TEXT_SIZE] = "";
    OK(bw_system_set_atom_ints, system, BW_ATOM_RESIDUE, 5, residues);
    OK(bw_system_set_names, system, BW_NAME_RESIDUE, 2, 4, "GLY ALA ");
    OK(bw_system_set_names, system, BW_NAME_ATOM, 5, 3, "N  CA N\0\0 CAO  ");
    OK(bw_system_get_atom_ints, system, BW_ATOM_RESIDUE, 5, out);
    assert_memory_equal(out, residues, sizeof out);
    OK(bw_system_select, system, ":ALA@CA", 5, NULL, out);
    assert_memory_equal(out, second_carbon, sizeof out);
    assert_int_not_equal(bw_system_select(system, ":ALA &", 5, NULL, out, NULL), BW_OK);
    OK(bw_system_replicate, system, 2, &doubled);
    OK(bw_system_get_name, doubled, BW_NAME_ATOM_IN_FULL, 8, text);
    assert_string_equal(text, "atom 9 (CA of ALA 4)");
    bw_system_destroy(doubled);
    bw_system_destroy(system);
}

/* No two keys share a field. */
static void every_option_keeps_its_own_value(void **state)
{
    (void)state;
    bw_options *options = options_for(BW_SOLVENT_PME);
    for (int set = 0; set <= BW_OPTION_POISON_BUFFERS; set++) {
        for (int key = 0; key <= BW_OPTION_POISON_BUFFERS; key++)
            OK(bw_options_set_int, options, (bw_int_option)key, key == set);
        for (int key = BW_OPTION_CUTOFF; key <= BW_OPTION_GRADIENT_TOLERANCE; key++)
            OK(bw_options_set_real, options, (bw_real_option)key, key + 0.1);
        for (int key = 0; key <= BW_OPTION_POISON_BUFFERS; key++) {
            int64_t value = -1;
            OK(bw_options_get_int, options, (bw_int_option)key, &value);
            assert_int_equal(value, key == set);
        }
    }
    for (int key = BW_OPTION_CUTOFF; key <= BW_OPTION_GRADIENT_TOLERANCE; key++) {
        double value = 0;
        OK(bw_options_get_real, options, (bw_real_option)key, &value);
        assert_close(value, key + 0.1, 0);
    }
    bw_options_destroy(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(charges_alone_give_the_madelung_energy),
        ON_EVERY_BACKEND(one_ion_gives_the_born_energy), ON_EVERY_BACKEND(each_kind_of_term_has_its_formula),
        cmocka_unit_test(names_serve_masks_and_messages), cmocka_unit_test(every_option_keeps_its_own_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
