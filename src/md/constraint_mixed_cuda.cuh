/* The constraints of a water or a SHAKE cluster with few operations in double, which most cards do at 1/64 of
 * the rate. They give the moves of the solvers in md/constraint_math.h, to about 1e-13 A.
 *
 * Both kinds of group have three constraints. Constraint j gives its two atoms opposite impulses along its
 * old bond b_j, of a size m_j, so the moved bonds are a_k + sum_j W_kj m_j b_j, where W holds inverse masses.
 * Only the three sizes are found in float, by Newton's method. The impulses are applied in double, so
 * momentum and angular momentum are kept whatever the sizes' rounding. That rounding leaves the lengths wrong
 * by 1e-7; this is measured in double, and a second round in float takes it down by the same factor again. */
#ifndef BW_MD_CONSTRAINT_MIXED_CUDA_CUH
#define BW_MD_CONSTRAINT_MIXED_CUDA_CUH

#include "device/system.cuh"
#include "md/constraint_math.h"

/* Of the relative error in a squared length. */
constexpr float FLOAT_ROUND_LIMIT = 2e-7f; /* a round stops here, near its own rounding */
constexpr float FLOAT_ROUND_GAIN = 1e-6f;  /* it leaves at most this share of a small error */
constexpr float LAST_ROUND_START = 2e-6f;  /* from here, the square of the error does not matter either */
constexpr int MOST_FLOAT_ROUNDS = 6;
/* A hydrogen that moves less than half its bond, seen from the oxygen, stays near its root. */
constexpr float GENTLE_SHIFT2 = 1.0f / 4;

/* Row k of each matrix belongs to constraint k. An absent constraint has zeros, but for 1 on the diagonal of
 * `weight` and `overlap`. */
struct Multipliers {
    Vec weight[3];  /* W */
    Vec gram[3];    /* b_k . b_j */
    Vec overlap[3]; /* a_k . b_j */
    Vec length2;
};

DEVICE_INLINE Vec to_single(DVec v)
{
    return vec((float)v.x, (float)v.y, (float)v.z);
}

DEVICE_INLINE Vec elementwise(Vec a, Vec b)
{
    return vec(a.x * b.x, a.y * b.y, a.z * b.z);
}

DEVICE_INLINE Vec combination(const Vec (&row)[3], Vec factor)
{
    return vec_add_scaled(vec_add_scaled(vec_scale(row[0], factor.x), row[1], factor.y), row[2], factor.z);
}

DEVICE_INLINE bool is_within(Vec lack, Vec length2, float limit)
{
    return (fabsf(lack.x) <= limit * length2.x) & (fabsf(lack.y) <= limit * length2.y) &
           (fabsf(lack.z) <= limit * length2.z);
}

/* Fills `gram` and `overlap`, and returns what the squared lengths lack. */
DEVICE_INLINE Vec begin_multipliers(Multipliers &system, const Vec (&bond)[3], const Vec (&moved)[3])
{
    BW_UNROLL
    for (int k = 0; k < 3; k++) {
        system.gram[k] = vec(vec_dot(bond[k], bond[0]), vec_dot(bond[k], bond[1]), vec_dot(bond[k], bond[2]));
        system.overlap[k] =
            vec(vec_dot(moved[k], bond[0]), vec_dot(moved[k], bond[1]), vec_dot(moved[k], bond[2]));
    }
    return vec_sub(system.length2, vec(vec_dot(moved[0], moved[0]), vec_dot(moved[1], moved[1]),
                                       vec_dot(moved[2], moved[2])));
}

/* The sizes that make up for `lack`, or NaN. A step of Newton's method cancels the linear term, so what is
 * lacking afterwards is the square of the bond's change, and no difference of large numbers. */
DEVICE_INLINE Vec float_round(Multipliers &system, Vec lack)
{
    Vec size = vec(0, 0, 0);
    BW_KEEP_LOOP
    for (int iteration = 0; iteration < SHAKE_CLUSTER_MAX_ITERATIONS; iteration++) {
        const Vec a = elementwise(system.weight[0], system.overlap[0]),
                  b = elementwise(system.weight[1], system.overlap[1]),
                  c = elementwise(system.weight[2], system.overlap[2]);
        const Vec adjugate[3] = {vec_cross(b, c), vec_cross(c, a), vec_cross(a, b)};
        const Vec step = vec_scale(combination(adjugate, lack), __fdividef(0.5f, vec_dot(a, adjugate[0])));
        const auto follow = [&](int k) {
            const Vec along = elementwise(system.weight[k], step), change = combination(system.gram, along);
            system.overlap[k] = vec_add(system.overlap[k], change);
            return -vec_dot(along, change);
        };
        lack = vec(follow(0), follow(1), follow(2));
        size = vec_add(size, step);
        if (is_within(lack, system.length2, FLOAT_ROUND_LIMIT))
            return size;
    }
    return vec(NAN, NAN, NAN);
}

/* The arguments lie in shared memory. This keeps the compiler from holding them in registers during a round.
 */
DEVICE_INLINE void forget_loads()
{
    asm volatile("" ::: "memory");
}

/* `push` applies three sizes and, if asked to measure, returns what is lacking then. Like
 * shake_cluster_solve, it goes on to a thousandth of the tolerance: two rounds as a rule. */
template <typename Push>
DEVICE_INLINE bool solve_multipliers(Multipliers &system, Vec lack, float tolerance, Push push)
{
    const float limit = fmaxf(1e-3f * tolerance, (float)CONSTRAINT_TOLERANCE_FLOOR);
    const float last_start = fminf(limit * (1 / FLOAT_ROUND_GAIN), LAST_ROUND_START);
    BW_KEEP_LOOP
    for (int round = 0; round < MOST_FLOAT_ROUNDS; round++) {
        const bool is_last = round > 0 && is_within(lack, system.length2, last_start);
        const Vec size = float_round(system, lack);
        forget_loads();
        if (!(fabsf(size.x) < INFINITY))
            return false;
        lack = push(dvec(size.x, size.y, size.z), !is_last);
        if (is_last) /* no bond may have turned round */
            return system.overlap[0].x > 0 && system.overlap[1].y > 0 && system.overlap[2].z > 0;
    }
    return false;
}

/* goal - a . b, rounded only after the difference is taken. */
DEVICE_INLINE float shortfall(double goal, DVec a, DVec b)
{
    return (float)fma(-a.z, b.z, fma(-a.y, b.y, fma(-a.x, b.x, goal)));
}

/* `position` and `move` have the centre, and then three partners; those of an absent one are any finite
 * vectors.
 */
DEVICE_INLINE bool shake_cluster_solve_mixed(const ShakeClusterShape &shape, float tolerance,
                                             const DVec *position, DVec *move)
{
    Multipliers system = {};
    system.length2 = to_single(shape.length2);
    const bool has[3] = {true, system.length2.y > 0, system.length2.z > 0};
    const Vec own = to_single(shape.weight), centre_move = to_single(move[0]);
    const float centre = (float)shape.centre_weight, with_b = has[1] ? centre : 0,
                with_c = has[2] ? centre : 0;
    system.weight[0] = vec(centre + own.x, with_b, with_c);
    system.weight[1] = vec(with_b, has[1] ? centre + own.y : 1, with_c);
    system.weight[2] = vec(with_c, with_c, has[2] ? centre + own.z : 1);
    /* Taken anew after each round, since three bonds in double would fill 18 registers. */
    const auto bond = [&](int k) { return dvec_sub(position[has[k] ? k + 1 : 0], position[0]); };
    Vec single[3] = {}, moved[3] = {};
    BW_UNROLL
    for (int k = 0; k < 3; k++) {
        single[k] = to_single(bond(k));
        moved[k] = vec_add(single[k], vec_sub(to_single(move[has[k] ? k + 1 : 0]), centre_move));
    }
    const Vec lack = begin_multipliers(system, single, moved);
    system.overlap[1].y = has[1] ? system.overlap[1].y : 1;
    system.overlap[2].z = has[2] ? system.overlap[2].z : 1;

    const auto push = [&](DVec size, bool measures) {
        const DVec a = bond(0), b = bond(1), c = bond(2);
        const DVec of_centre = move[0] = from_frame(move[0], a, b, c, dvec_scale(size, -shape.centre_weight));
        const auto push_partner = [&](int k, DVec old, double factor, const double &length2) {
            const DVec of_partner = move[k + 1] = dvec_add_scaled(move[k + 1], old, factor);
            if (!measures || !has[k])
                return 0.0f;
            const DVec arm = dvec_add(old, dvec_sub(of_partner, of_centre));
            return shortfall(length2, arm, arm);
        };
        const float lack_a = push_partner(0, a, size.x * shape.weight.x, shape.length2.x);
        const float lack_b = push_partner(1, b, size.y * shape.weight.y, shape.length2.y);
        return vec(lack_a, lack_b, push_partner(2, c, size.z * shape.weight.z, shape.length2.z));
    };
    return solve_multipliers(system, lack, tolerance, push);
}

/* `position` and `move` have the oxygen first. The third constraint runs from the first hydrogen to the
 * second, and a hydrogen's inverse mass counts as 1. It returns false for a move so violent that Newton's
 * method might find another root than SETTLE; whatever it has added to the moves by then leaves SETTLE's
 * answer as it was. */
DEVICE_INLINE bool water_solve_mixed(const WaterLengths &water, const DVec *position, DVec *move)
{
    const DVec bond1 = dvec_sub(position[1], position[0]), bond2 = dvec_sub(position[2], position[0]);
    const Vec first = to_single(bond1), second = to_single(bond2), oxygen_move = to_single(move[0]);
    const Vec shift1 = vec_sub(to_single(move[1]), oxygen_move),
              shift2 = vec_sub(to_single(move[2]), oxygen_move);
    const Vec moved1 = vec_add(first, shift1), moved2 = vec_add(second, shift2);
    const Vec single[3] = {first, second, vec_sub(second, first)},
              moved[3] = {moved1, moved2, vec_sub(moved2, moved1)};
    const float heavy = (float)water.oxygen_weight, leg2 = (float)water.leg2;
    Multipliers system = {{vec(1 + heavy, heavy, -1), vec(heavy, 1 + heavy, 1), vec(-1, 1, 2)},
                          {},
                          {},
                          vec(leg2, leg2, 2 * (leg2 - (float)water.legs_product))};
    const Vec lack = begin_multipliers(system, single, moved);
    if (!(fmaxf(vec_dot(shift1, shift1), vec_dot(shift2, shift2)) < GENTLE_SHIFT2 * leg2))
        return false;

    const auto push = [&](DVec size, bool measures) {
        move[0] = dvec_add_scaled(dvec_add_scaled(move[0], bond1, -water.oxygen_weight * size.x), bond2,
                                  -water.oxygen_weight * size.y);
        move[1] = dvec_add_scaled(dvec_add_scaled(move[1], bond1, size.x + size.z), bond2, -size.z);
        move[2] = dvec_add_scaled(dvec_add_scaled(move[2], bond2, size.y + size.z), bond1, -size.z);
        if (!measures)
            return vec(0, 0, 0);
        const DVec arm1 = dvec_add(bond1, dvec_sub(move[1], move[0])),
                   arm2 = dvec_add(bond2, dvec_sub(move[2], move[0]));
        const float lack1 = shortfall(water.leg2, arm1, arm1), lack2 = shortfall(water.leg2, arm2, arm2);
        return vec(lack1, lack2, lack1 + lack2 - 2 * shortfall(water.legs_product, arm1, arm2));
    };
    /* SETTLE knows no tolerance, so none counts here: two rounds leave 1e-13. */
    return solve_multipliers(system, lack, 1, push);
}

/* `lengths` are those of `shape`, which only a violent move needs. */
DEVICE_INLINE bool solve_water(const WaterLengths &lengths, const WaterShape *shape, const DVec *position,
                               DVec *move)
{
    return water_solve_mixed(lengths, position, move) ||
           settle(shape, dvec_sub(position[1], position[0]), dvec_sub(position[2], position[0]), &move[0],
                  &move[1], &move[2]);
}

#endif
