/* The CPU's forces and virials against finite differences of its energies. The GPU is compared with the CPU
 * in test_periodic_forces.c. */
#include <stdlib.h>
#include <string.h>

#include "force/finish_cpu.h"
#include "force/force_cpu.h"
#include "support/backends.h"
#include "support/synthetic.h"

/* Energies are rounded to 1e-9 in each work unit, so a difference quotient is good to about 1e-8 / step. */
#define STEP 1e-4
#define STRAIN 2e-5

static const Recipe mixture = {.seed = 5,
                               .length = {15, 16, 17},
                               .angle = {80, 105, 95},
                               .cutoff = 6,
                               .chains = 3,
                               .ions = 3,
                               .waters = 14,
                               .own_lj14_table = 1,
                               .restraints = 10};

typedef struct Probe {
    Synthetic system;
    ForceCpu *forces;
    DVec *position, *force;
} Probe;

static Probe probe_of(Synthetic system)
{
    Error error;
    system.settings.pme.remove_net_force = 0;
    synthetic_prepare(&system);
    const size_t atoms = system.topology.atom_count;
    return (Probe){system, NULL, allocate(atoms, sizeof(DVec), &error),
                   allocate(atoms, sizeof(DVec), &error)};
}

static void probe_free(Probe *probe)
{
    force_cpu_destroy(probe->forces);
    free(probe->position);
    free(probe->force);
    synthetic_free(&probe->system);
}

static void reset(Probe *probe)
{
    memcpy(probe->position, probe->system.position, probe->system.topology.atom_count * sizeof(DVec));
}

static Energies evaluate(Probe *probe, const Cell *cell)
{
    Error error;
    if (!probe->forces)
        assert_ok(force_cpu_create(&probe->system.topology, &probe->system.settings, &probe->forces, &error),
                  &error);
    extra_points_place(&probe->system.topology, (Home){0}, probe->position);
    const ForceInput input = {.position = probe->position, .cell = cell, .wanted = WANT_ENERGY | WANT_VIRIAL};
    Energies energies;
    Fault fault;
    assert_ok(force_cpu_evaluate(probe->forces, &input, probe->force, &energies, &fault, &error), &error);
    assert_int_equal(fault.kind, FAULT_NONE);
    return energies;
}

static double energy_with_atom_moved(Probe *probe, int atom, DVec shift)
{
    reset(probe);
    probe->position[atom] = dvec_add(probe->position[atom], shift);
    const Energies energies = evaluate(probe, &probe->system.cell);
    return total_energy(&energies);
}

/* Moves each atom along a direction of its own. */
static void check_gradient(Synthetic system)
{
    Probe probe = probe_of(system);
    unsigned long long random = 3;
    double largest = 0;
    for (int atom = 0; atom < probe.system.topology.atom_count; atom++) {
        double u[3];
        for (int d = 0; d < 3; d++)
            u[d] = 2 * synthetic_uniform(&random) - 1;
        const DVec shift = dvec_scale(dvec(u[0], u[1], u[2]), STEP);
        const double slope = (energy_with_atom_moved(&probe, atom, shift) -
                              energy_with_atom_moved(&probe, atom, dvec_scale(shift, -1))) /
                             (2 * STEP);
        energy_with_atom_moved(&probe, atom, dvec(0, 0, 0));
        assert_close(dvec_dot(probe.force[atom], shift) / STEP, -slope, 1e-4 + 1e-6 * fabs(slope));
        largest = fmax(largest, fabs(slope));
    }
    assert_true(largest > 0.5);
    probe_free(&probe);
}

static void each_force_is_the_gradient_of_its_energy(void **state)
{
    (void)state;
    static const unsigned terms[] = {TERM_BOND,   TERM_ANGLE, TERM_TORSION, TERM_CMAP,
                                     TERM_PAIR14, TERM_LJ,    TERM_COULOMB, TERM_RESTRAINT};
    for (size_t t = 0; t < sizeof terms / sizeof *terms; t++) {
        Synthetic system = synthetic_build(mixture);
        system.settings.terms = terms[t];
        check_gradient(system);
    }
}

/* Orders 4 to 6 with zero to two extra points; then the switch, the r^-4 term and an odd grid; then the
 * prolate splitting. */
static Synthetic variant(int number)
{
    Recipe recipe = mixture;
    recipe.water_points = number % 3;
    recipe.r4_term = number == 3;
    Synthetic system = synthetic_build(recipe);
    system.settings.pme.order = 4 + number % 3;
    system.settings.pme.prolate = number == 4;
    if (number == 3) {
        system.settings.force_switch = 4;
        system.settings.pme.grid[0] = system.settings.pme.grid[1] = system.settings.pme.grid[2] = 11;
    }
    return system;
}

enum {
    VARIANTS = 5
};

static void the_whole_force_is_the_gradient_of_the_whole_energy(void **state)
{
    (void)state;
    for (int number = 0; number < VARIANTS; number++)
        check_gradient(variant(number));
}

/* Adds `amount` times coordinate `from` to coordinate `to`. With to <= from, a cell keeps its orientation. */
static DVec strained(DVec r, int to, int from, double amount)
{
    double x[3] = {r.x, r.y, r.z};
    x[to] += amount * x[from];
    return dvec(x[0], x[1], x[2]);
}

static Cell strained_cell(const Cell *cell, int to, int from, double amount)
{
    DVec edge[3];
    double length[3], angle[3];
    for (int d = 0; d < 3; d++) {
        edge[d] = strained(cell->edge[d], to, from, amount);
        length[d] = sqrt(dvec_dot(edge[d], edge[d]));
    }
    for (int d = 0; d < 3; d++) {
        const int i = (d + 1) % 3, j = (d + 2) % 3;
        angle[d] = acos(dvec_dot(edge[i], edge[j]) / (length[i] * length[j])) * 180 / PI;
    }
    Cell result;
    assert_true(cell_init(&result, length, angle));
    return result;
}

static DVec centre_of_molecule(const Synthetic *system, int molecule)
{
    const Topology *topology = &system->topology;
    DVec moment = {0, 0, 0};
    double mass = 0;
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (topology->molecule_of[atom] == molecule) {
            moment = dvec_add_scaled(moment, system->position[atom], topology->mass[atom]);
            mass += topology->mass[atom];
        }
    return dvec_scale(moment, 1 / mass);
}

/* Half the derivative of the energy without restraints. */
static double virial_by_strain(Probe *probe, int to, int from, int rigid)
{
    const Synthetic *system = &probe->system;
    double difference = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int atom = 0; atom < system->topology.atom_count; atom++) {
            const DVec r = system->position[atom];
            const DVec anchor = rigid ? centre_of_molecule(system, system->topology.molecule_of[atom]) : r;
            probe->position[atom] = dvec_add(r, dvec_sub(strained(anchor, to, from, sign * STRAIN), anchor));
        }
        const Cell cell = strained_cell(&system->cell, to, from, sign * STRAIN);
        const Energies energies = evaluate(probe, &cell);
        difference += sign * (total_energy(&energies) - energies.term[ENERGY_RESTRAINT]);
    }
    return 0.5 * difference / (2 * STRAIN);
}

static void virials_are_derivatives_with_respect_to_strain(void **state)
{
    (void)state;
    static const int axes[TENSOR_SIZE][2] = {
        [XX] = {0, 0}, [YY] = {1, 1}, [ZZ] = {2, 2}, [XY] = {0, 1}, [XZ] = {0, 2}, [YZ] = {1, 2}};
    for (int number = 0; number < VARIANTS; number++) {
        Synthetic system = variant(number);
        system.settings.pme.tail_correction = 0;
        Probe probe = probe_of(system);
        reset(&probe);
        const Energies energies = evaluate(&probe, &probe.system.cell);
        for (int c = 0; c < TENSOR_SIZE; c++)
            assert_close(energies.virial[c], virial_by_strain(&probe, axes[c][0], axes[c][1], 0), 3e-4);
        for (int d = 0; d < 3; d++)
            assert_close(energies.molecular_virial[d], virial_by_strain(&probe, d, d, 1), 3e-4);
        probe_free(&probe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_force_is_the_gradient_of_its_energy),
        cmocka_unit_test(the_whole_force_is_the_gradient_of_the_whole_energy),
        cmocka_unit_test(virials_are_derivatives_with_respect_to_strain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
