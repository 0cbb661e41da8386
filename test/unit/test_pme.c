/* PME against outside truth: the Madelung constant, the classical Ewald sum, and each stage's definition. */
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "pme/direct/direct_cpu.h"
#include "pme/ewald.h"
#include "pme/pme_math.h"
#include "pme/reciprocal/mesh_cpu.h"
#include "support/backends.h"
#include "support/synthetic.h"

#define MADELUNG_ROCK_SALT 1.747564594633182
#define MADELUNG_CUBIC_PLASMA 2.837297479480620 /* one charge in a uniform background */

static void converge(Synthetic *system, int grid)
{
    system->settings.terms = TERM_COULOMB;
    system->settings.pme.order = 6;
    system->settings.pme.direct_tolerance = system->settings.pme.prolate ? 1e-6 : 1e-8;
    system->settings.pme.remove_net_force = 0;
    for (int d = 0; d < 3; d++)
        system->settings.pme.grid[d] = grid;
    synthetic_prepare(system);
}

/* Also, since a Coulomb energy goes as 1 / length, the virial's trace is minus half of it. */
static void expect_lattice_energy(Synthetic *system, int device, double expected)
{
    converge(system, 40);
    const Evaluation result = synthetic_evaluate(system, device);
    const double *virial = result.energies.virial;
    assert_close(result.energies.term[ENERGY_COULOMB], expected,
                 (device == TEST_CPU ? 1e-6 : 1e-5) * -expected);
    assert_close(virial[XX] + virial[YY] + virial[ZZ], -0.5 * expected, 2e-5 * -expected);
    free(result.force);

    /* The prolate splitting stops at a tolerance of 1e-6. The waves beyond its band hold about 2e-5 of the
     * self term, and each pair near the cutoff may add its force there to the virial, 2e-4 of Coulomb's. */
    system->settings.pme.prolate = 1;
    system->settings.pme.ewald_coefficient = 0;
    converge(system, 24);
    const Evaluation prolate = synthetic_evaluate(system, device);
    virial = prolate.energies.virial;
    assert_close(prolate.energies.term[ENERGY_COULOMB], expected, 1e-4 * -expected);
    assert_close(virial[XX] + virial[YY] + virial[ZZ], -0.5 * expected, 5e-4 * -expected);
    free(prolate.force);
    synthetic_free(system);
}

static void rock_salt_has_its_madelung_constant(int device)
{
    const double spacing = 4;
    Synthetic system = synthetic_build((Recipe){.length = {16, 16, 16}, .cutoff = 7.5, .ions = 64});
    for (int ion = 0; ion < 64; ion++) {
        const int x = ion / 16, y = ion / 4 % 4, z = (ion + x + y) % 4;
        system.position[ion] = dvec_add_scaled(dvec(0.13, 0.57, 0.91), dvec(x, y, z), spacing);
    }
    expect_lattice_energy(&system, device,
                          -32 * MADELUNG_ROCK_SALT * CHARGE_FACTOR * CHARGE_FACTOR / spacing);
}

static void a_lone_charge_meets_a_neutralising_background(int device)
{
    Synthetic system = synthetic_build((Recipe){.length = {16, 16, 16}, .cutoff = 7.5, .ions = 1});
    expect_lattice_energy(&system, device, -0.5 * MADELUNG_CUBIC_PLASMA * CHARGE_FACTOR * CHARGE_FACTOR / 16);
}

/* The classical sum over wave vectors; adds the forces and returns the energy. */
static double add_ewald_waves(const Synthetic *system, double beta, DVec *force)
{
    enum {
        REACH = 13,
        SIDE = 2 * REACH + 1
    };
    const int atoms = system->topology.atom_count;
    const double *q = system->topology.charge;
    const DVec *reciprocal = system->cell.reciprocal;
    double energy = 0;
    for (int mode = SIDE * SIDE * SIDE / 2 + 1; mode < SIDE * SIDE * SIDE; mode++) {
        const int index[3] = {mode / (SIDE * SIDE) - REACH, mode / SIDE % SIDE - REACH, mode % SIDE - REACH};
        DVec m = {0, 0, 0};
        for (int d = 0; d < 3; d++)
            m = dvec_add_scaled(m, reciprocal[d], index[d]);
        const double m2 = dvec_dot(m, m);
        const double weight = exp(-PI * PI * m2 / (beta * beta)) / (PI * system->cell.volume * m2);
        double complex structure = 0;
        for (int i = 0; i < atoms; i++)
            structure += q[i] * cexp(2 * PI * I * dvec_dot(m, system->position[i]));
        energy += weight * creal(structure * conj(structure));
        for (int i = 0; i < atoms; i++) {
            const double complex wave = q[i] * cexp(2 * PI * I * dvec_dot(m, system->position[i]));
            force[i] = dvec_add_scaled(force[i], m, 4 * PI * weight * cimag(wave * conj(structure)));
        }
    }
    return energy;
}

/* The rest of the Ewald sum, for molecules in which all pairs are excluded. */
static double add_ewald_pairs(const Synthetic *system, double beta, DVec *force)
{
    const Topology *topology = &system->topology;
    const double *q = topology->charge;
    double energy = 0, net = 0;
    for (int i = 0; i < topology->atom_count; i++) {
        net += q[i];
        energy -= beta / sqrt(PI) * q[i] * q[i];
        for (int j = 0; j < i; j++) {
            const DVec d = synthetic_separation(system, i, j);
            const double r = sqrt(dvec_dot(d, d));
            const double screen = erfc(beta * r) - (topology->molecule_of[i] == topology->molecule_of[j]);
            const double scale =
                q[i] * q[j] * (screen / r + 2 * beta / sqrt(PI) * exp(-beta * beta * r * r)) / (r * r);
            energy += q[i] * q[j] * screen / r;
            force[i] = dvec_add_scaled(force[i], d, scale);
            force[j] = dvec_add_scaled(force[j], d, -scale);
        }
    }
    return energy - PI * net * net / (2 * beta * beta * system->cell.volume);
}

static void converges_to_the_ewald_sum(int device)
{
    Synthetic system =
        synthetic_build((Recipe){3, {17, 18, 19}, {80, 100, 110}, 7.5, .ions = 5, .waters = 12});
    converge(&system, 48);
    DVec force[41] = {{0, 0, 0}};
    const double beta = 0.55; /* not PME's: the sum does not depend on it */
    const double energy = add_ewald_waves(&system, beta, force) + add_ewald_pairs(&system, beta, force);
    const Evaluation result = synthetic_evaluate(&system, device);
    assert_close(result.energies.term[ENERGY_COULOMB], energy, device == TEST_CPU ? 2e-4 : 2e-3);
    assert_close(relative_rms(result.force, force, 41), 0, 2e-5);
    free(result.force);

    /* A few hydrogens go beyond the cutoff from the atoms that they exclude. */
    const int *molecule = system.topology.molecule_of;
    int stretched = 0;
    for (int atom = 2; atom < 41; atom++)
        if (molecule[atom] == molecule[atom - 2] && molecule[atom] % 3 == 0) {
            system.position[atom] = dvec_add(system.position[atom - 2], dvec(6.5, 0, 0));
            stretched++;
        }
    assert_int_equal(stretched, 4);
    system.settings.pme.prolate = 1;
    system.settings.pme.ewald_coefficient = 0;
    system.settings.cutoff = 6;
    converge(&system, 32);
    memset(force, 0, sizeof force);
    const double moved = add_ewald_waves(&system, beta, force) + add_ewald_pairs(&system, beta, force);
    const Evaluation prolate = synthetic_evaluate(&system, device);
    EwaldConstants constants;
    Error error;
    assert_ok(ewald_constants(&system.topology, &system.settings, &constants, &error), &error);
    assert_close(prolate.energies.term[ENERGY_COULOMB], moved, 3e-5 * -constants.self);
    assert_close(relative_rms(prolate.force, force, 41), 0, 2e-4);
    free(prolate.force);
    synthetic_free(&system);
}

static void the_tail_is_the_integral_beyond_the_cutoff(int device)
{
    Synthetic system = synthetic_build((Recipe){4, {20, 21, 22}, .waters = 50});
    Energies with[2];
    for (int tail = 0; tail < 2; tail++) {
        system.settings.pme.tail_correction = tail;
        synthetic_prepare(&system);
        const Evaluation result = synthetic_evaluate(&system, device);
        with[tail] = result.energies;
        free(result.force);
    }
    const double expected =
        -0.5 * 50 * 50 / system.cell.volume * 4 * PI * system.given.lj_b[0] / (3 * 8 * 8 * 8);
    assert_close(with[1].term[ENERGY_LJ] - with[0].term[ENERGY_LJ], expected, 1e-8);
    assert_close(with[1].molecular_virial[1] - with[0].molecular_virial[1], -expected, 1e-8);
    synthetic_free(&system);
}

/* The cardinal B-spline on [0, order], as a sum of truncated powers. */
static double cardinal_spline(int order, double u)
{
    double sum = 0, binomial = 1;
    for (int k = 0; k < u && u < order; k++) {
        sum += binomial * pow(u - k, order - 1);
        binomial *= -(double)(order - k) / (k + 1);
    }
    return sum / tgamma(order);
}

static void splines_follow_their_definition(void **state)
{
    (void)state;
    for (int order = 4; order <= PME_MAX_ORDER; order++)
        for (int step = 0; step <= 10; step++) {
            const Spline spline = spline_at(0.1 * step, order);
            for (int j = 0; j < order; j++) {
                const double u = 0.1 * step + order - 1 - j;
                assert_close(spline.weight[j], cardinal_spline(order, u), 1e-12);
                assert_close(spline.slope[j],
                             cardinal_spline(order - 1, u) - cardinal_spline(order - 1, u - 1), 1e-12);
            }
        }
}

static void moduli_have_known_values(void **state)
{
    (void)state;
    PmeSettings settings = {.order = 4, .grid = {12, 12, 9}};
    double w[12];
    pme_moduli(&settings, 1, w);
    for (int m = 0; m < 12; m++)
        assert_close(w[m], pow(3 / (2 + cos(2 * PI * m / 12)), 2), 1e-12);
    pme_moduli(&settings, 0, w);
    assert_close(w[6], 2 * 9, 1e-12);

    settings.optimise_influence = 1;
    pme_moduli(&settings, 1, w);
    assert_close(w[6], 9 * pow((pow(PI, 4) / 96) / (17 * pow(PI, 8) / 161280), 2), 1e-4);
    for (settings.order = 4; settings.order <= PME_MAX_ORDER; settings.order++)
        for (int axis = 1; axis < 3; axis++) {
            pme_moduli(&settings, axis, w);
            for (int m = 1; m < settings.grid[axis]; m++)
                assert_close(w[m], w[settings.grid[axis] - m], 1e-9);
        }
}

static double *node_of(const Mesh *mesh, int x, int y, int z)
{
    return mesh->grid.value + x * mesh->grid.plane_stride + y * mesh->grid.row_stride + z;
}

/* A charge's share of a node, through all periodic images. */
static double share_of_node(const Mesh *mesh, DVec position, const int node[3])
{
    double share = 1;
    for (int d = 0; d < 3; d++) {
        const int size = mesh->grid.size[d];
        const double u = size * (dvec_dot(mesh->cell.reciprocal[d], position) + 0.5) - node[d];
        share *= cardinal_spline(mesh->order, u - size * floor(u / size));
    }
    return share;
}

enum {
    NX = 6,
    NY = 7,
    NZ = 8,
    NODES = NX * NY * NZ,
    IONS = 5
};

static void set_up_mesh(Synthetic *system, Mesh *mesh, int order)
{
    Error error;
    *system = synthetic_build((Recipe){order, {14, 15, 16}, {75, 95, 110}, 6, .ions = IONS, .scatter = 2});
    system->settings.pme = (PmeSettings){
        .ewald_coefficient = 0.3, .grid = {NX, NY, NZ}, .order = order, .direct_tolerance = 1e-5};
    synthetic_prepare(system);
    assert_ok(mesh_init(mesh, &system->topology, &system->settings, &error), &error);
    mesh_begin(mesh, &system->cell);
    for (int atom = 0; atom < IONS; atom++)
        mesh_place(mesh, atom, system->position[atom]);
    mesh_sort(mesh, NULL, IONS);
    for (int x = 0; x < NX; x++)
        mesh_weigh(mesh, x, system->position);
}

static void spreading_and_gathering_follow_their_definitions(void **state)
{
    (void)state;
    for (int order = 4; order <= PME_MAX_ORDER; order++) {
        Synthetic system;
        Mesh mesh;
        set_up_mesh(&system, &mesh, order);
        for (int x = 0; x < NX; x++)
            mesh_spread(&mesh, x);

        /* The spread charge then stands in for a potential. */
        const DVec shift = {1e-5, -2e-5, 3e-5};
        double work[IONS] = {0};
        for (int n = 0; n < NODES; n++) {
            const int node[3] = {n / (NY * NZ), n / NZ % NY, n % NZ};
            const double value = *node_of(&mesh, node[0], node[1], node[2]);
            double expected = 0;
            for (int atom = 0; atom < IONS; atom++) {
                const DVec r = system.position[atom];
                const double q = system.topology.charge[atom];
                expected += q * share_of_node(&mesh, r, node);
                work[atom] += 0.5 * q * value *
                              (share_of_node(&mesh, dvec_sub(r, shift), node) -
                               share_of_node(&mesh, dvec_add(r, shift), node));
            }
            assert_close(value, expected, 1e-10);
        }
        Fixed force[3 * IONS] = {0};
        ForceAccumulator accumulator = {.force = force};
        for (int x = 0; x < NX; x++)
            mesh_gather(&mesh, x, &accumulator);
        for (int atom = 0; atom < IONS; atom++)
            assert_close(vec_dot(accumulated_force(&accumulator, atom), vec(shift.x, shift.y, shift.z)),
                         work[atom], 1e-10);
        mesh_free(&mesh);
        synthetic_free(&system);
    }
}

static void solving_scales_a_plane_wave_by_the_influence_function(void **state)
{
    (void)state;
    Synthetic system;
    Mesh mesh;
    set_up_mesh(&system, &mesh, 4);
    double wave[NODES];
    for (int n = 0; n < NODES; n++) {
        const int x = n / (NY * NZ), y = n / NZ % NY, z = n % NZ;
        wave[n] = cos(0.4 + 2 * PI * (1.0 * x / NX - 2.0 * y / NY + 1.0 * z / NZ));
        *node_of(&mesh, x, y, z) = wave[n] + 3; /* the mean drops out */
    }
    ForceAccumulator accumulator = {0};
    for (int x = 0; x < NX; x++)
        fft_plane(&mesh.grid, x, FFT_FORWARD);
    for (int y = 0; y < NY; y++)
        mesh_solve(&mesh, y, WANT_ENERGY, &accumulator);
    for (int x = 0; x < NX; x++)
        fft_plane(&mesh.grid, x, FFT_BACKWARD);

    const DVec *reciprocal = system.cell.reciprocal;
    const DVec m = dvec_add_scaled(dvec_add(reciprocal[0], reciprocal[2]), reciprocal[1], -2);
    const double gain = NODES * exp(-PI * PI * dvec_dot(m, m) / 0.09) /
                        (PI * system.cell.volume * dvec_dot(m, m)) * mesh.moduli[0][1] * mesh.moduli[1][2] *
                        mesh.moduli[2][1];
    for (int n = 0; n < NODES; n++)
        assert_close(*node_of(&mesh, n / (NY * NZ), n / NZ % NY, n % NZ), gain * wave[n], 1e-12);
    assert_close(sum_value(accumulator.energy[ENERGY_COULOMB]), 0.25 * NODES * gain, 1e-8);
    mesh_free(&mesh);
    synthetic_free(&system);
}

static void the_fit_is_used_at_usual_tolerances_only(void **state)
{
    (void)state;
    for (int cutoff = 5; cutoff <= 14; cutoff++) {
        assert_true(ewald_fit(ewald_coefficient_for(cutoff, 1e-7), cutoff).usable);
        assert_false(ewald_fit(ewald_coefficient_for(cutoff, 1e-12), cutoff).usable);
    }
}

/* One pair at a time, at distances from a clash to the cutoff. */
static void check_pair_kernel(PairKernel *kernel, double tolerance)
{
    const double cutoff = 9, beta = ewald_coefficient_for(cutoff, tolerance);
    const PairConstants constants = {
        .cutoff2 = cutoff * cutoff, .beta = beta, .fit = ewald_fit(beta, cutoff)};
    static PairBatch batch;
    for (int step = 1; step < 1000; step++) {
        const double r = 0.00913 * step;
        const int lane = step % PAIR_PADDING;
        batch.count = PAIR_PADDING;
        for (int j = 0; j < PAIR_PADDING; j++) {
            batch.neighbours.y[j] = j == lane ? -r : 0;
            batch.skip[j] = j == lane ? 1 : 2;
            batch.charge[j] = 1;
            batch.force_y[j] = 0;
        }
        PairAtom atom = {.charge = 1, .bit = 2, .with_energy = 1};
        kernel(&constants, &atom, &batch);
        const double energy = r < cutoff ? erfc(beta * r) / r : 0;
        const double force = r < cutoff ? (energy + 2 * beta / sqrt(PI) * exp(-beta * beta * r * r)) / r : 0;
        assert_close(atom.coulomb, energy, EWALD_FIT_TOLERANCE / cutoff + 1e-15 * energy);
        assert_close(atom.force.y, force, EWALD_FIT_TOLERANCE / (cutoff * cutoff) + 1e-15 * force);
        assert_close(batch.force_y[lane], -atom.force.y, 0);
    }
}

static void every_pair_kernel_matches_erfc(void **state)
{
    (void)state;
    for (int set = INSTRUCTIONS_BASELINE; set <= (int)widest_instruction_set(); set++)
        for (int digits = 4; digits <= 11; digits++)
            check_pair_kernel(pair_kernel_for(set), pow(10, -digits));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(rock_salt_has_its_madelung_constant),
        ON_EVERY_BACKEND(a_lone_charge_meets_a_neutralising_background),
        ON_EVERY_BACKEND(converges_to_the_ewald_sum),
        ON_EVERY_BACKEND(the_tail_is_the_integral_beyond_the_cutoff),
        cmocka_unit_test(splines_follow_their_definition),
        cmocka_unit_test(moduli_have_known_values),
        cmocka_unit_test(spreading_and_gathering_follow_their_definitions),
        cmocka_unit_test(solving_scales_a_plane_wave_by_the_influence_function),
        cmocka_unit_test(the_fit_is_used_at_usual_tolerances_only),
        cmocka_unit_test(every_pair_kernel_matches_erfc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
