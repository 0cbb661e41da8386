/* Tables and weights that change on a live context, and the two parts of PME. */
#include <string.h>

#include "bornwald_team.h"
#include "bridge/host.h"

enum {
    ALL = BW_WANT_ENERGY | BW_WANT_VIRIAL,
    ATOMS = 4
};

/* Atoms 0 and 1 are a plain pair 3 A apart, and out of their reach 2 and 3 are a 1-4 pair 4 A apart. All
 * start without Lennard-Jones terms or weight. */
static void expect_new_tables(int solvent, int device, int ranks)
{
    const double position[ATOMS][3] = {{0, 0, 0}, {3, 0, 0}, {0, 10, 10}, {4, 10, 10}};
    const double cell[6] = {20, 20, 20, 90, 90, 90}, zero[3] = {0}, half = 0.5, weight = 2;
    const double a = 3e6, b = 2e3, a14 = 5e7, b14 = 4e3, c = 90, bad = (double)NAN;
    const int pair[2] = {2, 3}, restrained = 1;
    bw_system *system = NULL;
    bw_options *options = NULL;
    bw_team *team = NULL;
    bw_context *context = NULL;
    OK(bw_system_create, ATOMS, &system);
    OK(bw_system_set_lj_14, system, 1, zero, zero);
    OK(bw_system_set_lj_r4, system, 1, zero);
    OK(bw_system_set_exclusions, system, 1, pair);
    OK(bw_system_set_pairs_14, system, 1, pair, &half, &half);
    OK(bw_system_set_restraints, system, 1, &restrained, zero, zero);
    OK(bw_options_create, &options);
    OK(bw_options_set_int, options, BW_OPTION_SOLVENT, solvent);
    OK(bw_options_set_int, options, BW_OPTION_USE_R4_TERM, 1);
    OK(bw_options_set_real, options, BW_OPTION_CUTOFF, 8);
    if (ranks > 1)
        OK(bw_team_create_local, ranks, device, 0, &team);
    OK(bw_options_set_team, options, team);
    OK(bw_context_create, system, options, solvent == BW_SOLVENT_PME ? cell : NULL, device, &context);
    double force[ATOMS][3], energy[BW_ENERGY_COUNT];
    OK(bw_context_compute, context, ATOMS, *position, *force, BW_WANT_ENERGY);
    assert_close(force[1][0], 0, 0);

    OK(bw_context_set_lj, context, 1, &a, &b);
    OK(bw_context_set_lj_14, context, 1, &a14, &b14);
    OK(bw_context_set_lj_r4, context, 1, &c);
    OK(bw_context_set_restraint_weights, context, 1, &weight);
    REFUSED(ARGUMENT, "finite", bw_context_set_lj, context, 1, zero, &bad);
    REFUSED(ARGUMENT, "finite", bw_context_set_restraint_weights, context, 1, &bad);
    REFUSED(ARGUMENT, "type_count is 2", bw_context_set_lj_r4, context, 2, zero);
    REFUSED(ORDER, "not computed", bw_context_get_energies, context, BW_ENERGY_COUNT, energy);
    OK(bw_context_evaluate, context, BW_WANT_ENERGY);
    OK(bw_context_get_forces, context, ATOMS, *force, 0);
    OK(bw_context_get_energies, context, BW_ENERGY_COUNT, energy);
    const double tail =
        solvent == BW_SOLVENT_PME ? -2 * acos(-1) * ATOMS * ATOMS * b / (3 * 8000 * 512.0) : 0;
    assert_close(energy[BW_ENERGY_LJ], a / pow(3, 12) - b / pow(3, 6) - c / 81 + tail, 2e-5);
    assert_close(energy[BW_ENERGY_LJ_14], half * (a14 / pow(4, 12) - b14 / pow(4, 6)), 1e-5);
    assert_close(energy[BW_ENERGY_RESTRAINT], 18, 1e-5);
    assert_close(force[1][0], 12 * a / pow(3, 13) - 6 * b / pow(3, 7) - 4 * c / 243 - 12, 1e-4);
    bw_context_destroy(context);
    bw_team_destroy(team);
    bw_options_destroy(options);
    bw_system_destroy(system);
}

static void tables_and_weights_change(int device)
{
    expect_new_tables(BW_SOLVENT_PME, device, 1);
    expect_new_tables(BW_SOLVENT_PME, device, 3);
    expect_new_tables(BW_SOLVENT_VACUUM, device, 1);
}

static void what_a_context_lacks_does_not_change(int device)
{
    Host *host = host_load("peptide_opc");
    const int point = host->atoms - 1;
    const double weight = 5, table[64 * 64] = {0};
    int types = 0;
    OK(bw_system_get_int, host->system, BW_SYSTEM_LJ_TYPES, &types);
    OK(bw_system_set_restraints, host->system, 1, &point, &weight, table);
    host_connect(host, device);
    REFUSED(ARGUMENT, "bw_system_set_lj_14", bw_context_set_lj_14, host->context, types, table, table);
    REFUSED(ARGUMENT, "no r^-4 term", bw_context_set_lj_r4, host->context, types, table);
    OK(bw_context_set_restraint_weights, host->context, 1, &weight);
    OK(bw_context_set_lj, host->context, types, table, table);
    host_compute(host);
    assert_close(host_energy(host, BW_ENERGY_RESTRAINT), 0, 0);
    assert_close(host_energy(host, BW_ENERGY_LJ), 0, 0);
    assert_close(host_energy(host, BW_ENERGY_LJ_14), 0, 0);
    host_close(host);
}

/* The energies, the virial and the molecular virial. */
typedef struct Totals {
    double value[BW_ENERGY_COUNT + 12];
} Totals;

static Totals compute_part(const Host *host, double *forces, int flags)
{
    Totals totals = {{0}};
    OK(bw_context_compute, host->context, host->atoms, host->positions, forces, ALL | flags);
    OK(bw_context_get_energies, host->context, BW_ENERGY_COUNT, totals.value);
    OK(bw_context_get_virial, host->context, totals.value + BW_ENERGY_COUNT);
    for (int axis = 0; axis < 3; axis++)
        totals.value[BW_ENERGY_COUNT + 9 + axis] =
            host_result(host, (bw_result)(BW_RESULT_MOLECULAR_VIRIAL_X + axis));
    return totals;
}

static void the_parts_add_up_to_the_whole(int device)
{
    Totals alone = {{0}};
    for (int ranks = 1; ranks <= 3; ranks += 2) {
        Host *host = host_load("peptide_opc");
        bw_team *team = NULL;
        const int atom = 0;
        const double weight = 0.01, reference[3] = {0};
        if (ranks > 1)
            OK(bw_team_create_local, ranks, device, 0, &team);
        OK(bw_options_set_team, host->options, team);
        OK(bw_system_set_restraints, host->system, 1, &atom, &weight, reference);
        host_connect(host, device);
        const Totals reciprocal = compute_part(host, host->scratch, BW_ONLY_RECIPROCAL);
        const Totals direct = compute_part(host, host->scratch, BW_ONLY_DIRECT | BW_ADD_FORCES);
        const Totals whole = compute_part(host, host->forces, 0);
        assert_close(relative_difference(host->scratch, host->forces, host->atoms), 0, 1e-6);
        for (int k = 0; k < BW_ENERGY_COUNT + 12; k++) {
            assert_close(direct.value[k] + reciprocal.value[k], whole.value[k], 1e-3);
            assert_true(k >= BW_ENERGY_COUNT || k == BW_ENERGY_COULOMB || reciprocal.value[k] == 0);
        }
        alone = ranks == 1 ? reciprocal : alone;
        assert_memory_equal(&alone, &reciprocal, sizeof alone);
        REFUSED(ARGUMENT, "give neither", bw_context_evaluate, host->context,
                BW_ONLY_DIRECT | BW_ONLY_RECIPROCAL);
        host_close(host);
        bw_team_destroy(team);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(tables_and_weights_change),
                                       ON_EVERY_BACKEND(what_a_context_lacks_does_not_change),
                                       ON_EVERY_BACKEND(the_parts_add_up_to_the_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
