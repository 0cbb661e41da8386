#include "bonded/target_cpu.h"

#include "bonded/superpose_math.h"

/* Takes a place in the target to where it lies on the atoms. */
typedef struct Fit {
    DVec from, to;
    Rotation rotation;
} Fit;

bw_status target_validate(const Topology *topology, int has_barostat, Error *error)
{
    const TargetAtom *target = topology->target;
    double fitted = 0, counted = 0;
    int is_fitted = 0;
    for (int i = 0; target && i < topology->atom_count; i++) {
        fitted += target[i].is_fitted * topology->mass[i];
        counted += target[i].is_counted * topology->mass[i];
        is_fitted |= target[i].is_fitted;
    }
    if (target && (counted == 0 || (is_fitted && fitted == 0)))
        return FAIL(error, BW_ERROR_INPUT, "targeted dynamics %s no atom that has a mass",
                    counted == 0 ? "measures the rmsd of" : "fits the target to");
    if (target && !is_fitted && has_barostat)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "a barostat (ntp > 0) would move the atoms away from a target that is not fitted. Keep "
                    "the volume constant, or give tgtfitmask in place of ntr=1.");
    return BW_OK;
}

static Fit fit_target(const Topology *topology, const DVec *position)
{
    const TargetAtom *target = topology->target;
    Fit fit = {.rotation.scalar = 1};
    double mass = 0;
    for (int i = 0; i < topology->atom_count; i++)
        if (target[i].is_fitted) {
            mass += topology->mass[i];
            fit.from = dvec_add_scaled(fit.from, target[i].position, topology->mass[i]);
            fit.to = dvec_add_scaled(fit.to, position[i], topology->mass[i]);
        }
    if (mass == 0)
        return fit;
    fit.from = dvec_scale(fit.from, 1 / mass);
    fit.to = dvec_scale(fit.to, 1 / mass);
    Covariance sum = {0};
    for (int i = 0; i < topology->atom_count; i++)
        if (target[i].is_fitted) {
            const DVec a = dvec_scale(dvec_sub(target[i].position, fit.from), topology->mass[i]);
            const DVec b = dvec_sub(position[i], fit.to);
            sum = (Covariance){dvec_add_scaled(sum.x, b, a.x), dvec_add_scaled(sum.y, b, a.y),
                               dvec_add_scaled(sum.z, b, a.z)};
        }
    fit.rotation = best_rotation(&sum);
    return fit;
}

static Vec deviation(const Fit *fit, DVec position, DVec in_target)
{
    return vec_between(position, dvec_add(fit->to, rotated(fit->rotation, dvec_sub(in_target, fit->from))));
}

double target_add(const Topology *topology, const DVec *position, double force_constant, double target_rmsd,
                  ForceAccumulator *accumulator)
{
    const TargetAtom *target = topology->target;
    const Fit fit = fit_target(topology, position);
    double mass = 0, squares = 0, k = 0;
    for (int i = 0; i < topology->atom_count; i++)
        if (target[i].is_counted) {
            const Vec d = deviation(&fit, position[i], target[i].position);
            mass += topology->mass[i];
            squares += topology->mass[i] * vec_dot(d, d);
            k += force_constant;
        }
    const double rmsd = sqrt(squares / mass), excess = rmsd - target_rmsd;
    sum_add(&accumulator->energy[ENERGY_RESTRAINT], 0.5 * k * excess * excess);
    /* At the target itself the rmsd has no gradient. */
    for (int i = 0; rmsd > 0 && i < topology->atom_count; i++)
        if (target[i].is_counted)
            accumulate_force(accumulator, i,
                             vec_scale(deviation(&fit, position[i], target[i].position),
                                       -k * excess * topology->mass[i] / (mass * rmsd)));
    return rmsd;
}
