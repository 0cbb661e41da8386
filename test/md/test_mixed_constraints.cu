/* The GPU's solvers for waters and SHAKE clusters, which work mostly in float, against those in double. */
#include <initializer_list>

#include "device/launch.cuh"
#include "md/constraint_mixed_cuda.cuh"

#include "core/random.h"
#include "support/backends.h"

constexpr int GROUP_ATOMS = 1 + SHAKE_CLUSTER_PARTNERS;
constexpr int CASES = 20000;

struct Group {
    WaterShape water;
    ShakeClusterShape shake_cluster;
    double mass[GROUP_ATOMS]; /* 0 for an absent atom */
    DVec position[GROUP_ATOMS], move[GROUP_ATOMS];
    bool is_water, is_solved;
};

static Group given[CASES], solved[CASES];

static __global__ void solve_groups(Group *groups, float tolerance)
{
    if (thread_index() >= CASES)
        return;
    Group &group = groups[thread_index()];
    group.is_solved =
        group.is_water
            ? solve_water(group.water.lengths, &group.water, group.position, group.move)
            : shake_cluster_solve_mixed(group.shake_cluster, tolerance, group.position, group.move);
}

static void solve_on_gpu(int device, float tolerance)
{
    Group *groups = NULL;
    assert_int_equal(cudaSetDevice(device), cudaSuccess);
    assert_int_equal(cudaMalloc(&groups, sizeof given), cudaSuccess);
    assert_int_equal(cudaMemcpy(groups, given, sizeof given, cudaMemcpyHostToDevice), cudaSuccess);
    Queue queue = {};
    launch(&queue, solve_groups, shape_for(CASES, 128), groups, tolerance);
    assert_int_equal(queue.result, cudaSuccess);
    assert_int_equal(cudaMemcpy(solved, groups, sizeof solved, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_int_equal(cudaFree(groups), cudaSuccess);
}

static void solve_in_double(Group *group)
{
    const DVec *position = group->position;
    DVec *move = group->move;
    const auto bond_to = [&](int k) { return dvec_sub(position[group->mass[k] > 0 ? k : 0], position[0]); };
    const ShakeClusterVectors bond = {bond_to(1), bond_to(2), bond_to(3)};
    if (group->is_water) {
        group->is_solved = settle(&group->water, bond.a, bond.b, move, move + 1, move + 2);
        return;
    }
    ShakeClusterVectors moved = {move[1], move[2], move[3]};
    group->is_solved = shake_cluster_solve(&group->shake_cluster, &bond, 0, move, &moved);
    move[1] = moved.a;
    move[2] = moved.b;
    move[3] = moved.c;
}

static DVec drawn(int index, int draw, double size)
{
    const Vec normal = random_normal_vec(random_key(17, RANDOM_VELOCITY, draw), index);
    return dvec_scale(dvec(normal.x, normal.y, normal.z), size);
}

static double length_of(DVec v)
{
    return sqrt(dvec_dot(v, v));
}

static DVec reflected(DVec r, DVec normal)
{
    return dvec_add_scaled(r, normal, -2 * dvec_dot(r, normal) / dvec_dot(normal, normal));
}

/* Turned at random and far from the origin; every other one has repartitioned masses. Along each axis an atom
 * of mass 1 moves by `spread`, rms. */
static Group group_at(int index, bool is_water, double spread)
{
    const DVec corner[SHAKE_CLUSTER_PARTNERS] = {{0.63, 0.63, 0.63}, {0.6, -0.6, -0.6}, {-0.56, 0.56, -0.56}},
               leg[2] = {{0.7568, 0.586, 0}, {-0.7568, 0.586, 0}};
    const int partners = is_water ? 2 : 1 + index % SHAKE_CLUSTER_PARTNERS;
    const double light = index % 2 ? 3.024 : 1.008;
    Group group = {};
    group.is_water = is_water;
    group.mass[0] = (is_water ? 16 : 12.01) - partners * (light - 1.008);
    group.position[0] = drawn(index, 0, 300);
    double weight[SHAKE_CLUSTER_PARTNERS] = {}, length2[SHAKE_CLUSTER_PARTNERS] = {};
    for (int k = 0; k < partners; k++) {
        const DVec bond = is_water ? leg[k] : corner[k];
        group.mass[k + 1] = light;
        group.position[k + 1] =
            dvec_add(group.position[0], reflected(reflected(bond, drawn(index, 1, 1)), drawn(index, 2, 1)));
        weight[k] = 1 / light;
        length2[k] = dvec_dot(bond, bond);
    }
    for (int k = 0; k <= partners; k++)
        group.move[k] = drawn(index, 3 + k, spread / sqrt(group.mass[k]));
    group.water = water_shape(group.mass[0], light, length_of(leg[0]), 2 * leg[0].x);
    group.shake_cluster = ShakeClusterShape{1 / group.mass[0], dvec(weight[0], weight[1], weight[2]),
                                            dvec(length2[0], length2[1], length2[2])};
    return group;
}

/* The greatest relative change of a squared length that is constrained. */
static double length_error(const Group &group)
{
    const auto error_of = [&](int i, int j, double length2) {
        const DVec bond =
            dvec_add(dvec_sub(group.position[j], group.position[i]), dvec_sub(group.move[j], group.move[i]));
        return length2 > 0 ? fabs(dvec_dot(bond, bond) / length2 - 1) : 0;
    };
    const DVec length2 = group.shake_cluster.length2;
    return fmax(fmax(error_of(0, 1, length2.x), error_of(0, 2, length2.y)),
                group.is_water ? error_of(1, 2, 4 * group.water.half_base * group.water.half_base)
                               : error_of(0, 3, length2.z));
}

/* The greatest over all groups, but for the bias. */
struct Errors {
    double move, length, momentum, angular_momentum; /* A, a share, amu A and amu A^2 */
    double energy_bias;                              /* a share of the kinetic energy */
    int unsolved;
};

static Errors errors_of(int device, bool is_water, double spread, float tolerance)
{
    for (int index = 0; index < CASES; index++)
        given[index] = group_at(index, is_water, spread);
    solve_on_gpu(device, tolerance);
    Errors errors = {};
    double energy = 0;
    for (int index = 0; index < CASES; index++) {
        Group exact = given[index];
        solve_in_double(&exact);
        const Group &group = solved[index];
        assert_int_equal(group.is_solved, exact.is_solved);
        errors.unsolved += !exact.is_solved;
        DVec momentum = {}, angular_momentum = {};
        for (int k = 0; k < GROUP_ATOMS && exact.is_solved; k++) {
            const DVec miss = dvec_sub(group.move[k], exact.move[k]);
            const DVec impulse = dvec_scale(dvec_sub(group.move[k], given[index].move[k]), group.mass[k]);
            momentum = dvec_add(momentum, impulse);
            angular_momentum = dvec_add(angular_momentum,
                                        dvec_cross(dvec_sub(group.position[k], group.position[0]), impulse));
            errors.move = fmax(errors.move, length_of(miss));
            errors.energy_bias += group.mass[k] * dvec_dot(miss, dvec_add(group.move[k], exact.move[k]));
            energy += group.mass[k] * dvec_dot(exact.move[k], exact.move[k]);
        }
        errors.length = fmax(errors.length, exact.is_solved ? length_error(group) : 0);
        errors.momentum = fmax(errors.momentum, length_of(momentum));
        errors.angular_momentum = fmax(errors.angular_momentum, length_of(angular_momentum));
    }
    errors.energy_bias /= energy;
    print_message("%s, spread %.3f A: move %.1e, length %.1e, momentum %.1e, angular %.1e, energy bias %.1e, "
                  "%d unsolved\n",
                  is_water ? "waters" : "SHAKE clusters", spread, errors.move, errors.length, errors.momentum,
                  errors.angular_momentum, errors.energy_bias, errors.unsolved);
    return errors;
}

/* At 300 K, steps of 1 and 4 fs have spreads of 0.016 and 0.063 A. A bias of 1e-12 in each step of 4 fs would
 * be a drift of 1e-7 kT/ns for each degree of freedom. */
static void thermal_moves_are_those_of_double(int device)
{
    for (const bool is_water : {true, false})
        for (const double spread : {0.016, 0.063}) {
            const Errors errors = errors_of(device, is_water, spread, 1e-5f);
            assert_int_equal(errors.unsolved, 0);
            assert_close(errors.move, 0, 1e-12);
            assert_close(errors.length, 0, 1e-12);
            assert_close(errors.momentum, 0, 1e-13);
            assert_close(errors.angular_momentum, 0, 1e-13);
            assert_close(errors.energy_bias, 0, 1e-12);
        }
}

static void a_tight_tolerance_gets_another_round(int device)
{
    assert_close(errors_of(device, false, 0.063, 1e-12f).length, 0, 2 * CONSTRAINT_TOLERANCE_FLOOR);
}

static void violent_moves_of_water_end_as_in_settle(int device)
{
    const Errors errors = errors_of(device, true, 0.4, 1e-5f);
    assert_in_range(errors.unsolved, CASES / 100, CASES / 2);
    assert_close(errors.move, 0, 1e-9);
    assert_close(errors_of(device, true, 0.22, 1e-5f).move, 0, 1e-9); /* about the edge of the gentle moves */
}

static void a_shake_cluster_without_a_solution_fails(int device)
{
    for (int index = 0; index < CASES; index++) {
        Group &group = given[index] = group_at(index, false, 0);
        const DVec across = dvec_cross(dvec_sub(group.position[1], group.position[0]), drawn(index, 9, 1));
        group.move[1] = index % 2 ? dvec_scale(across, 3 / length_of(across)) : dvec(NAN, 0, 0);
        if (index % SHAKE_CLUSTER_PARTNERS) /* the other partners could pull the centre after it */
            group = given[index - 1];
    }
    solve_on_gpu(device, 1e-5f);
    for (const Group &group : solved)
        assert_false(group.is_solved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_GPUS(thermal_moves_are_those_of_double), ON_GPUS(a_tight_tolerance_gets_another_round),
        ON_GPUS(violent_moves_of_water_end_as_in_settle), ON_GPUS(a_shake_cluster_without_a_solution_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
