/* Atoms wrapped into the cell one by one, against whole molecules, formulas and a cell of twice the size. */
#include <stdlib.h>
#include <string.h>

#include "bornwald_team.h"
#include "bridge/host.h"
#include "core/cell.h"

enum {
    ALL = BW_WANT_ENERGY | BW_WANT_VIRIAL,
    UNIT = 12, /* atoms of a chain in one cell */
    MOST_ATOMS = 2 * UNIT
};

#define EDGE 16.0

/* Into the cell whose corner is at `corner`, in units of the edges. */
static void wrap(const double *numbers, double corner, int atoms, double *positions)
{
    Cell cell = {0};
    assert_true(cell_init(&cell, numbers, numbers + 3));
    for (DVec *r = (DVec *)positions; r < (DVec *)positions + atoms; r++) {
        const DVec s = cell_to_fractional(&cell, *r);
        *r = cell_shifted(&cell, *r, dvec(-floor(s.x - corner), -floor(s.y - corner), -floor(s.z - corner)));
    }
}

static void expect_results(const Host *host, const Host *whole, double tolerance)
{
    assert_close(relative_difference(host->forces, whole->forces, host->atoms), 0, tolerance);
    for (int key = BW_RESULT_POTENTIAL_ENERGY; key <= BW_RESULT_MOLECULAR_VIRIAL_Z; key++)
        assert_close(host_result(host, (bw_result)key), host_result(whole, (bw_result)key), 4000 * tolerance);
}

/* With extra points, constraints and a barostat. The second corner cuts through the peptide. */
static void wrapping_changes_nothing(int device)
{
    Host *host[2] = {host_load("peptide_opc"), host_load("peptide_opc")};
    for (int h = 0; h < 2; h++) {
        OK(bw_options_set_int, host[h]->options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN);
        OK(bw_options_set_int, host[h]->options, BW_OPTION_OMITTED_BONDS, BW_BONDS_WITH_HYDROGEN);
        OK(bw_options_set_int, host[h]->options, BW_OPTION_BAROSTAT, BW_BAROSTAT_BERENDSEN);
        host_connect(host[h], device);
    }
    const int atoms = host[0]->atoms;
    OK(bw_context_compute, host[0]->context, atoms, host[0]->positions, host[0]->forces, ALL);
    for (int cut = 0; cut < 2; cut++) {
        wrap(host[1]->cell, 0.5 * cut, atoms, host[1]->positions);
        OK(bw_context_compute, host[1]->context, atoms, host[1]->positions, host[1]->forces, ALL);
        expect_results(host[1], host[0], rounding_of(device));
    }
    for (int h = 0; h < 2; h++) {
        OK(bw_context_advance, host[h]->context, 3, 0);
        OK(bw_context_get_velocities, host[h]->context, atoms, host[h]->velocities, 0);
    }
    assert_close(relative_difference(host[1]->velocities, host[0]->velocities, atoms), 0, 1e-4);
    host_close(host[0]);
    host_close(host[1]);
}

/* Several ranks give one rank's bits. */
static void the_cell_may_come_after_the_positions(int device)
{
    Host *whole = host_load(PME_SYSTEM);
    double first[6];
    memcpy(first, whole->cell, sizeof first);
    for (int axis = 0; axis < 3; axis++)
        whole->cell[axis] *= 1.01;
    for (int ranks = 1; ranks <= 3; ranks += 2) {
        Host *host = host_load(PME_SYSTEM);
        bw_team *team = NULL;
        if (ranks > 1)
            OK(bw_team_create_local, ranks, device, 0, &team);
        OK(bw_options_set_team, host->options, team);
        wrap(whole->cell, 0.5, host->atoms, host->positions);
        host_connect(host, device);
        OK(bw_context_evaluate, host->context, 0);
        const double wide[6] = {2 * first[0], first[1], first[2], first[3], first[4], first[5]};
        OK(bw_context_set_cell, host->context, wide); /* which takes a new grid, and so a new engine */
        OK(bw_context_set_cell, host->context, first);
        OK(bw_context_set_cell, host->context, whole->cell);
        OK(bw_context_evaluate, host->context, ALL);
        OK(bw_context_get_forces, host->context, host->atoms, host->forces, 0);
        if (ranks == 1) {
            OK(bw_context_create, whole->system, whole->options, first, device, &whole->context);
            OK(bw_context_set_cell, whole->context, whole->cell);
            OK(bw_context_compute, whole->context, whole->atoms, whole->positions, whole->forces, ALL);
            expect_results(host, whole, rounding_of(device));
            memcpy(whole->scratch, host->forces, host->bytes);
        }
        assert_memory_equal(host->forces, whole->scratch, host->bytes);
        host_close(host);
        bw_team_destroy(team);
    }
    host_close(whole);
}

static void a_split_molecule_goes_to_its_references(int device)
{
    Host *host = host_load(PME_SYSTEM);
    const int atom[2] = {0, 1};
    const double weight[2] = {3, 3};
    OK(bw_system_set_restraints, host->system, 2, atom, weight, host->positions);
    host->positions[0] -= host->cell[0];
    host->positions[4] += 0.5;
    host_connect(host, device);
    host_compute(host);
    assert_close(host_energy(host, BW_ENERGY_RESTRAINT), 0.75, 1e-6);
    host_close(host);
}

/* sander takes it as it is given. */
static void a_long_bond_of_a_prmtop_keeps_its_length(int device)
{
    Host *host = host_load(PME_SYSTEM);
    OK(bw_options_set_int, host->options, BW_OPTION_TERMS, BW_TERM_BOND);
    host_connect(host, device);
    double *hydrogen = host->positions + 3 * (size_t)(host->atoms - 1), energy[3] = {0};
    hydrogen[0] += 0.5 * host->cell[0] - 3;
    for (int k = 0; k < 3; k++) {
        energy[k] = host_compute(host);
        hydrogen[0] += 3;
    }
    /* Two bonds of k = 553, pulled almost along their length. */
    assert_close((energy[2] - 2 * energy[1] + energy[0]) / (2 * 9), 2 * 553, 10);
    host_close(host);
}

typedef struct Small {
    int atoms;
    bw_system *system;
    bw_options *options;
    bw_team *team;
    bw_context *context;
    double cell[6], position[MOST_ATOMS][3], force[MOST_ATOMS][3], virial[9], energy;
} Small;

static Small small_create(int atoms, double length)
{
    Small small = {.atoms = atoms, .cell = {length, EDGE, EDGE, 90, 90, 90}};
    double charge[MOST_ATOMS], mass[MOST_ATOMS];
    for (int atom = 0; atom < atoms; atom++) {
        charge[atom] = atom % 2 ? -0.4 : 0.4;
        mass[atom] = 12;
    }
    OK(bw_system_create, atoms, &small.system);
    OK(bw_system_set_atom_reals, small.system, BW_ATOM_CHARGE, atoms, charge);
    OK(bw_system_set_atom_reals, small.system, BW_ATOM_MASS, atoms, mass);
    OK(bw_options_create, &small.options);
    OK(bw_options_set_real, small.options, BW_OPTION_CUTOFF, 6);
    OK(bw_options_set_int, small.options, BW_OPTION_MOMENTUM_INTERVAL, 0);
    OK(bw_options_set_int, small.options, BW_OPTION_PME_GRID_X, (int)length);
    return small;
}

static void small_connect(Small *small, int device, int ranks)
{
    if (ranks > 1)
        OK(bw_team_create_local, ranks, device, 0, &small->team);
    OK(bw_options_set_team, small->options, small->team);
    OK(bw_context_create, small->system, small->options, small->cell, device, &small->context);
    OK(bw_context_set_positions, small->context, small->atoms, *small->position, 0);
}

static void small_evaluate(Small *small)
{
    OK(bw_context_evaluate, small->context, ALL);
    OK(bw_context_get_forces, small->context, small->atoms, *small->force, 0);
    OK(bw_context_get_result, small->context, BW_RESULT_POTENTIAL_ENERGY, &small->energy);
    OK(bw_context_get_virial, small->context, small->virial);
}

static void small_free(Small *small)
{
    bw_context_destroy(small->context);
    bw_team_destroy(small->team);
    bw_options_destroy(small->options);
    bw_system_destroy(small->system);
}

/* An exclusion takes away the Coulomb energy of the nearest image, here in a skewed cell. */
static void an_excluded_pair_takes_the_nearest_image(int device)
{
    double energy[2] = {0};
    for (int count = 0; count < 2; count++) {
        Small small = small_create(2, 30);
        const int pair[2] = {0, 1};
        small.cell[5] = 70;
        small.position[1][0] = 27;
        OK(bw_system_set_exclusions, small.system, count, pair);
        OK(bw_system_set_atom_ints, small.system, BW_ATOM_MOLECULE, 2, pair);
        small_connect(&small, device, 1);
        small_evaluate(&small);
        energy[count] = small.energy;
        small_free(&small);
    }
    assert_close(energy[1] - energy[0], 0.16 * BW_CHARGE_FACTOR * BW_CHARGE_FACTOR / 3, 1e-4);
}

/* A helix along x that is bonded to its own image. */
static Small helix(int cells)
{
    const int atoms = cells * UNIT;
    Small small = small_create(atoms, cells * EDGE);
    int run[3][4 * MOST_ATOMS], excluded[2 * MOST_ATOMS][2], ones[MOST_ATOMS];
    double k[MOST_ATOMS], rest[MOST_ATOMS];
    for (int n = 0; n < atoms; n++) {
        const double turn = 2 * PI * n / 3, place[3] = {EDGE * n / UNIT, 0.5 * cos(turn), 0.5 * sin(turn)};
        memcpy(small.position[n], place, sizeof place);
        small.position[n][1] += 0.03 * (n % UNIT);
        for (int size = 2; size <= 4; size++)
            for (int a = 0; a < size; a++)
                run[size - 2][size * n + a] = (n + a) % atoms;
        for (int a = 0; a < 2; a++) {
            excluded[2 * n + a][0] = n;
            excluded[2 * n + a][1] = (n + a + 1) % atoms;
        }
        k[n] = 20;
        rest[n] = 1.5;
        ones[n] = 1;
    }
    OK(bw_system_set_bonds, small.system, atoms, run[0], k, rest, ones);
    OK(bw_system_set_angles, small.system, atoms, run[1], k, rest);
    OK(bw_system_set_torsions, small.system, atoms, run[2], k, ones, rest);
    OK(bw_system_set_exclusions, small.system, 2 * atoms, *excluded);
    wrap(small.cell, 0, atoms, *small.position);
    return small;
}

static void a_crystal_is_bonded_across_the_cell(int device)
{
    Small one = helix(1), two = helix(2), shared = helix(1);
    double bonds = 0, energy[BW_ENERGY_COUNT];
    for (int n = 0; n < UNIT; n++) {
        double r2 = 0;
        for (int axis = 0; axis < 3; axis++)
            r2 += pow(remainder(one.position[(n + 1) % UNIT][axis] - one.position[n][axis], EDGE), 2);
        bonds += 20 * pow(sqrt(r2) - 1.5, 2);
    }
    small_connect(&one, device, 1);
    small_connect(&two, device, 1);
    small_connect(&shared, device, 3);
    for (int round = 0; round < 2; round++) {
        small_evaluate(&one);
        small_evaluate(&two);
        OK(bw_context_get_energies, one.context, BW_ENERGY_COUNT, energy);
        assert_true(round > 0 || fabs(energy[BW_ENERGY_BOND] - bonds) < 1e-4);
        assert_close(two.energy, 2 * one.energy, 2e-3);
        assert_close(two.virial[0], 2 * one.virial[0], 1e-2);
        assert_close(relative_difference(two.force[UNIT], *one.force, UNIT), 0, 1e-4);
        small_evaluate(&shared);
        assert_memory_equal(shared.force, one.force, sizeof one.force);
        REFUSED(INPUT, "its own image", bw_context_get_result, one.context, BW_RESULT_MOLECULAR_VIRIAL_X,
                energy);
        OK(bw_context_advance, one.context, 4, 0);
        OK(bw_context_advance, two.context, 4, 0);
        OK(bw_context_advance, shared.context, 4, 0);
    }
    small_free(&one);
    small_free(&two);
    small_free(&shared);
}

static void a_crystal_has_no_barostat_and_is_not_rigid(int device)
{
    static const bw_int_option KEY[] = {BW_OPTION_BAROSTAT, BW_OPTION_CONSTRAINED_BONDS};
    for (int k = 0; k < 2; k++) {
        Small small = helix(1);
        OK(bw_options_set_int, small.options, KEY[k], 2);
        small_connect(&small, device, 1);
        REFUSED(UNSTABLE, "bonded to its own image", bw_context_advance, small.context, 2, 0);
        small_free(&small);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(wrapping_changes_nothing),
                                       ON_EVERY_BACKEND(the_cell_may_come_after_the_positions),
                                       ON_EVERY_BACKEND(a_split_molecule_goes_to_its_references),
                                       ON_EVERY_BACKEND(a_long_bond_of_a_prmtop_keeps_its_length),
                                       ON_EVERY_BACKEND(an_excluded_pair_takes_the_nearest_image),
                                       ON_EVERY_BACKEND(a_crystal_is_bonded_across_the_cell),
                                       ON_EVERY_BACKEND(a_crystal_has_no_barostat_and_is_not_rigid)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
