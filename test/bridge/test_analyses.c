/* The analyses of a context without a cell, through the public interface. */
#include <math.h>
#include <stdlib.h>

#include "bornwald_team.h"
#include "bridge/host.h"

enum {
    MOST_ATOMS = 128,
    RESIDUES = 8
};

typedef struct Method {
    int solvent, model, surface;
    double cutoff, dielectric;
} Method;

static const Method METHODS[] = {{BW_SOLVENT_GB, 5, 1, 0, 1},
                                 {BW_SOLVENT_GB, 8, 2, 7, 2},
                                 {BW_SOLVENT_GB, 6, 0, 0, 2},
                                 {BW_SOLVENT_VACUUM, 1, 0, 7, 3}};

static Host *open_with(Method method, int device)
{
    Host *host = host_load(GB_SYSTEM);
    assert_true(host->atoms <= MOST_ATOMS);
    OK(bw_options_set_int, host->options, BW_OPTION_SOLVENT, method.solvent);
    OK(bw_options_set_int, host->options, BW_OPTION_GB_MODEL, method.model);
    OK(bw_options_set_int, host->options, BW_OPTION_GB_SURFACE, method.surface);
    OK(bw_options_set_int, host->options, BW_OPTION_SPREAD_NET_CHARGE, 0);
    OK(bw_options_set_real, host->options, BW_OPTION_CUTOFF, method.cutoff);
    OK(bw_options_set_real, host->options, BW_OPTION_GB_SALT, 0.2);
    OK(bw_options_set_real, host->options,
       method.solvent == BW_SOLVENT_GB ? BW_OPTION_GB_SOLUTE_DIELECTRIC : BW_OPTION_DIELECTRIC,
       method.dielectric);
    OK(bw_system_add_nmr_restraint, host->system, BW_NMR_DISTANCE, 2, (int[]){2, 1}, 3, (int[]){0, 1, 100},
       (double[]){0, 1, 2, 99, 1, 1}, 0);
    host_connect(host, device);
    return host;
}

static void shares_add_up_to_the_terms(int device)
{
    for (size_t m = 0; m < sizeof METHODS / sizeof *METHODS; m++) {
        Host *host = open_with(METHODS[m], device);
        double share[MOST_ATOMS][BW_ENERGY_COUNT];
        host_compute(host);
        OK(bw_context_compute_atom_energies, host->context, host->atoms, BW_ENERGY_COUNT, *share);
        for (int term = 0; term < BW_ENERGY_COUNT; term++) {
            double sum = 0;
            for (int i = 0; i < host->atoms; i++)
                sum += share[i][term];
            assert_close(sum, host_energy(host, term), device == TEST_CPU ? 1e-6 : 2e-3);
        }
        assert_true((host_energy(host, BW_ENERGY_SURFACE) > 1) == (METHODS[m].surface > 0));
        assert_close(share[100][BW_ENERGY_RESTRAINT], host_energy(host, BW_ENERGY_RESTRAINT) / 2, 2e-3);
        host_close(host);
    }
}

/* The energy is quadratic in a charge, so a wide central difference is exact. */
static void the_potential_is_the_slope_in_a_charge(int device)
{
    for (size_t m = 0; m < sizeof METHODS / sizeof *METHODS; m++) {
        Host *host = open_with(METHODS[m], device);
        double potential[MOST_ATOMS], charge[MOST_ATOMS];
        OK(bw_context_compute_atom_potentials, host->context, host->atoms, potential, host->scratch);
        OK(bw_system_get_atom_reals, host->system, BW_ATOM_CHARGE, host->atoms, charge);
        const int atom = 20 + 17 * (int)m;
        double energy[2];
        for (int side = 0; side < 2; side++) {
            charge[atom] += side ? -1 : 0.5;
            OK(bw_context_set_atom_reals, host->context, BW_ATOM_CHARGE, host->atoms, charge);
            energy[side] = host_compute(host);
        }
        assert_close(potential[atom], energy[0] - energy[1], device == TEST_CPU ? 1e-6 : 5e-3);
        host_close(host);
    }
}

static void pairs_add_up_to_residues_and_residues_to_the_terms(int device)
{
    Host *host = open_with(METHODS[1], device);
    int role[RESIDUES];
    for (int r = 0; r < RESIDUES; r++)
        role[r] = BW_ROLE_LISTED | (r < 4 ? BW_ROLE_RECEPTOR : r < 7 ? BW_ROLE_LIGAND : 0);
    double residue[RESIDUES][2][BW_DECOMPOSED_COUNT], pair[RESIDUES][RESIDUES][2][BW_DECOMPOSED_COUNT];
    double sum[BW_SUM_COUNT][BW_DECOMPOSED_COUNT];
    OK(bw_context_decompose, host->context, 4, RESIDUES, role, RESIDUES * RESIDUES, ***pair, *sum);
    OK(bw_context_decompose, host->context, 2, RESIDUES, role, RESIDUES, **residue, *sum);
    host_compute(host);
    const double expected[BW_DECOMPOSED_COUNT] = {
        host_energy(host, BW_ENERGY_BOND) + host_energy(host, BW_ENERGY_ANGLE) +
            host_energy(host, BW_ENERGY_TORSION),
        host_energy(host, BW_ENERGY_LJ) + host_energy(host, BW_ENERGY_LJ_14),
        host_energy(host, BW_ENERGY_COULOMB) + host_energy(host, BW_ENERGY_COULOMB_14),
        host_energy(host, BW_ENERGY_GB), host_energy(host, BW_ENERGY_SURFACE) / 0.005};
    for (int c = 0; c < BW_DECOMPOSED_COUNT; c++) {
        double total = 0, direct = 0;
        for (int i = 0; i < RESIDUES; i++)
            for (int part = 0; part < 2; part++) {
                double row = 0;
                for (int j = 0; j < RESIDUES; j++) {
                    row += pair[i][j][part][c];
                    direct += (role[i] | role[j]) == 7 ? pair[i][j][part][c] : 0;
                }
                assert_close(row, c == BW_DECOMPOSED_INTERNAL ? 0 : residue[i][part][c], 1e-9);
                total += residue[i][part][c];
            }
        assert_close(total, expected[c], device == TEST_CPU ? 1e-6 : 2e-3);
        assert_close(sum[0][c] + sum[1][c] + sum[2][c] + sum[3][c], total, 1e-9);
        assert_close(sum[BW_SUM_DIRECT][c], direct, 1e-9);
        assert_close(sum[BW_SUM_REST][c], residue[7][0][c] + residue[7][1][c], 1e-9);
    }
    host_close(host);
}

static void exact_areas_score_but_move_nothing(int device)
{
    Host *host = open_with(METHODS[1], device);
    const double energy = host_compute(host);
    for (int frame = 0; frame < 2; frame++) {
        OK(bw_context_set_positions, host->context, host->atoms, host->positions, 0);
        OK(bw_context_minimise, host->context, 1);
        assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), energy, 1e-3);
    }
    REFUSED(UNSUPPORTED, "gbsa=2", bw_context_minimise, host->context, 1);
    REFUSED(UNSUPPORTED, "gbsa=2", bw_context_advance, host->context, 1, 0);
    REFUSED(UNSUPPORTED, "gbsa=2", bw_context_time_stages, host->context, 1);
    REFUSED(UNSUPPORTED, "gbsa=2", bw_context_check_dynamics, host->context);
    OK(bw_context_start, host->context);
    assert_close(host_result(host, BW_RESULT_POTENTIAL_ENERGY), energy, 1e-3);
    host_close(host);
}

static void a_team_is_analysed_where_its_steps_have_left_it(int device)
{
    Host *host = host_load(PME_SYSTEM);
    bw_team *team = NULL;
    OK(bw_team_create_local, 2, device, 0, &team);
    OK(bw_options_set_team, host->options, team);
    host_connect(host, device);
    OK(bw_context_advance, host->context, 2, 0);
    double *share = calloc((size_t)host->atoms * BW_ENERGY_COUNT, sizeof *share), sum = 0;
    assert_non_null(share);
    OK(bw_context_compute_atom_energies, host->context, host->atoms, BW_ENERGY_COUNT, share);
    for (int k = 0; k < host->atoms * BW_ENERGY_COUNT; k++)
        sum += share[k];
    OK(bw_context_evaluate, host->context, BW_WANT_ENERGY);
    assert_close(sum, host_result(host, BW_RESULT_POTENTIAL_ENERGY), 1e-5);
    free(share);
    host_close(host);
    bw_team_destroy(team);
}

static void bad_calls_are_refused_and_write_nothing(int device)
{
    Host *host = open_with(METHODS[0], device);
    bw_context *context = host->context;
    double out[MOST_ATOMS * BW_ENERGY_COUNT] = {7}, *more = host->scratch;
    int role[RESIDUES] = {BW_ROLE_LISTED, BW_ROLE_LISTED};
    REFUSED(ARGUMENT, "atom_count", bw_context_compute_atom_energies, context, 1, BW_ENERGY_COUNT, out);
    REFUSED(ARGUMENT, "BW_ENERGY_COUNT", bw_context_compute_atom_energies, context, host->atoms, 5, out);
    REFUSED(ARGUMENT, "fields", bw_context_compute_atom_potentials, context, host->atoms, out, NULL);
    REFUSED(UNSUPPORTED, "Born radius", bw_context_compute_point_potentials, context, 1, host->positions, out,
            more);
    REFUSED(ARGUMENT, "scheme", bw_context_decompose, context, 5, RESIDUES, role, 2, out, more);
    REFUSED(ARGUMENT, "there are 4", bw_context_decompose, context, 3, RESIDUES, role, 2, out, more);
    role[2] = BW_ROLE_RECEPTOR | BW_ROLE_LIGAND;
    REFUSED(ARGUMENT, "role[2]", bw_context_decompose, context, 1, RESIDUES, role, 2, out, more);
    host_close(host);

    host = open_with(METHODS[3], device);
    context = host->context;
    more = host->scratch;
    REFUSED(ARGUMENT, "lies on atom 1 ", bw_context_compute_point_potentials, context, 1, host->positions,
            out, more);
    REFUSED(ARGUMENT, "finite", bw_context_compute_point_potentials, context, 1, (double[]){0, NAN, 0}, out,
            more);
    REFUSED(ARGUMENT, "too far", bw_context_compute_point_potentials, context, 1, (double[]){0, 1e30, 0}, out,
            more);
    for (int axis = 0; axis < 3; axis++)
        host->positions[axis] = host->positions[300 + axis];
    OK(bw_context_set_positions, context, host->atoms, host->positions, 0);
    REFUSED(UNSTABLE, "overlap", bw_context_compute_atom_energies, context, host->atoms, BW_ENERGY_COUNT,
            out);
    REFUSED(UNSTABLE, "overlap", bw_context_compute_atom_potentials, context, host->atoms, out, more);
    assert_close(out[0], 7, 0);
    host_close(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(shares_add_up_to_the_terms),
                                       ON_EVERY_BACKEND(the_potential_is_the_slope_in_a_charge),
                                       ON_EVERY_BACKEND(pairs_add_up_to_residues_and_residues_to_the_terms),
                                       ON_EVERY_BACKEND(exact_areas_score_but_move_nothing),
                                       ON_CPU(a_team_is_analysed_where_its_steps_have_left_it),
                                       ON_EVERY_BACKEND(bad_calls_are_refused_and_write_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
