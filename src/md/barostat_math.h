/* Barostats. Each yields a factor per cell edge. The angles stay, and molecules move as rigid bodies whose
 * centres of mass keep their fractional coordinates; velocities do not change. */
#ifndef BW_MD_BAROSTAT_MATH_H
#define BW_MD_BAROSTAT_MATH_H

#include "core/cell.h"
#include "core/random.h"
#include "md/engine.h"

#define BAR_ANGSTROM_PER_DYN_CM 100.0
#define FIRST_VOLUME_STEP 0.02
#define MAX_VOLUME_STEP 0.5 /* only a gas gets there */

typedef struct PressureControl {
    CellScaling scaling;
    int normal;
    int edge;        /* the only one that scales, or -1 */
    double pressure; /* bar */
    double tension;  /* bar A, of all interfaces together */
    double response; /* Berendsen's relative change of volume per step and bar */
} PressureControl;

BW_INLINE PressureControl pressure_control_init(const DynamicsSettings *dynamics)
{
    const int layered = dynamics->scaling != SCALING_ISOTROPIC;
    const PressureControl control = {
        dynamics->scaling,
        layered ? dynamics->interface_normal : 2,
        dynamics->scaled_edge - 1,
        dynamics->pressure,
        layered ? BAR_ANGSTROM_PER_DYN_CM * dynamics->surface_tension * dynamics->interface_count : 0,
        1e-6 * dynamics->compressibility * dynamics->time_step / dynamics->pressure_time};
    return control;
}

BW_INLINE double axis_value(DVec v, int axis)
{
    if (axis == 0)
        return v.x;
    return axis == 1 ? v.y : v.z;
}

/* `along` on this axis and `across` on the others. */
BW_INLINE DVec axis_vector(int axis, double along, double across)
{
    return dvec(axis == 0 ? along : across, axis == 1 ? along : across, axis == 2 ? along : across);
}

BW_INLINE double cell_height(const Cell *cell, int axis)
{
    return axis_value(dvec(cell->width[0], cell->width[1], cell->width[2]), axis);
}

/* Returns 0 if the result is no longer wider than twice the cutoff: the fault is FAULT_CELL. */
BW_INLINE int cell_scale(Cell *cell, DVec scale, double cutoff)
{
    cell_set_lengths(cell, cell->length[0] * scale.x, cell->length[1] * scale.y, cell->length[2] * scale.z);
    return scale.x > 0 && scale.y > 0 && scale.z > 0 && cell->volume < INFINITY &&
           cell_least_width(cell) > 2 * cutoff;
}

/* The move of a molecule with this centre of mass; `cell` is the cell before it is scaled. */
BW_INLINE DVec molecule_shift(const Cell *cell, DVec scale, DVec centre)
{
    const DVec s = cell_to_fractional(cell, centre);
    return cell_to_cartesian(cell, dvec(s.x * (scale.x - 1), s.y * (scale.y - 1), s.z * (scale.z - 1)));
}

/* As in sander, the reference structure is scaled like the system, by its own molecules' centres. */
BW_INLINE DVec scaled_reference(const Cell *cell, DVec scale, DVec reference, DVec from_centre)
{
    return dvec_add(reference, molecule_shift(cell, scale, dvec_sub(reference, from_centre)));
}

/* A molecule's share of StepReport.molecular_kinetic, from its momentum at v(n - 1/2). */
BW_INLINE DVec molecule_kinetic(DVec momentum, double inverse_mass)
{
    return dvec_scale(dvec(momentum.x * momentum.x, momentum.y * momentum.y, momentum.z * momentum.z),
                      0.5 * inverse_mass);
}

/* The diagonal of the molecular pressure tensor, in bar. */
BW_INLINE DVec pressure_diagonal(DVec molecular_kinetic, DVec molecular_virial, double volume)
{
    return dvec_scale(dvec_sub(molecular_kinetic, molecular_virial), 2 * BAR_PER_PRESSURE_UNIT / volume);
}

BW_INLINE DVec reported_pressure(const StepReport *report)
{
    const double *kinetic = report->molecular_kinetic, *virial = report->energies.molecular_virial;
    return pressure_diagonal(dvec(kinetic[0], kinetic[1], kinetic[2]), dvec(virial[0], virial[1], virial[2]),
                             report->volume);
}

BW_INLINE double berendsen_edge_scale(const PressureControl *control, double pressure)
{
    return cbrt(1 - control->response * (control->pressure - pressure));
}

/* Berendsen et al. (1984); under tension, Zhang, Feller, Brooks and Pastor (1995). */
BW_INLINE DVec berendsen_cell_scale(const PressureControl *control, const Cell *cell, DVec pressure)
{
    const double trace = pressure.x + pressure.y + pressure.z;
    if (control->scaling == SCALING_ISOTROPIC) {
        const double scale = berendsen_edge_scale(control, trace * (1.0 / 3));
        return dvec(scale, scale, scale);
    }
    if (control->scaling == SCALING_SEMI_ISOTROPIC) {
        const double normal = axis_value(pressure, control->normal);
        const double lateral = 0.5 * (trace - normal) + control->tension / cell_height(cell, control->normal);
        pressure = axis_vector(control->normal, normal, lateral);
    } else {
        const double pull = control->tension / cell_height(cell, control->normal);
        pressure = dvec_add(pressure, axis_vector(control->normal, 0, pull));
    }
    if (control->edge >= 0)
        return axis_vector(control->edge, berendsen_edge_scale(control, axis_value(pressure, control->edge)),
                           1);
    return dvec(berendsen_edge_scale(control, pressure.x), berendsen_edge_scale(control, pressure.y),
                berendsen_edge_scale(control, pressure.z));
}

/* A Monte Carlo trial comes before the step that follows `finished` steps (DynamicsState.step). */
BW_INLINE int volume_trial_due(int interval, long long finished)
{
    return finished > 0 && finished % interval == 0;
}

typedef struct VolumeTrial {
    int kind; /* isotropic: 0. Anisotropic: the edge. Semi-isotropic: 0 for the area, 1 for the height. */
    DVec scale;
    double log_ratio; /* ln(V' / V) */
    double log_chance;
} VolumeTrial;

BW_INLINE double volume_step(const DynamicsState *state, int kind)
{
    return state->volume_step[kind] > 0 ? state->volume_step[kind] : FIRST_VOLUME_STEP;
}

/* Uniform in ln V, which makes a move and its reverse equally likely. */
BW_INLINE VolumeTrial volume_trial_propose(const PressureControl *control, const DynamicsState *state,
                                           unsigned long long seed)
{
    const RandomBits bits = random_bits(random_key(seed, RANDOM_VOLUME, state->step), 0);
    const int isotropic = control->scaling == SCALING_ISOTROPIC;
    const int drawn = isotropic ? 0 : (int)(bits.v[0] % (control->scaling == SCALING_ANISOTROPIC ? 3U : 2U));
    const int kind = control->edge >= 0 ? control->edge : drawn;
    const double log_ratio = volume_step(state, kind) * (random_uniform(bits.v[1]) - 0.5);
    VolumeTrial trial = {kind, dvec(1, 1, 1), log_ratio, log(random_uniform(bits.v[2]))};
    if (isotropic)
        trial.scale = dvec_scale(trial.scale, exp(log_ratio * (1.0 / 3)));
    else if (control->scaling == SCALING_ANISOTROPIC)
        trial.scale = axis_vector(kind, exp(log_ratio), 1);
    else if (kind == 0)
        trial.scale = axis_vector(control->normal, 1, exp(0.5 * log_ratio));
    else
        trial.scale = axis_vector(control->normal, exp(log_ratio), 1);
    return trial;
}

/* Metropolis's test; `cell` is the cell before the trial. The weight has one power of V per molecule, and one
 * more for sampling in ln V. An energy that is not a number is rejected. */
BW_INLINE int volume_trial_accepted(const PressureControl *control, const VolumeTrial *trial,
                                    const Cell *cell, double energy_change, int molecule_count,
                                    double temperature)
{
    const double volume_change = cell->volume * expm1(trial->log_ratio);
    const int is_lateral =
        control->scaling == SCALING_ANISOTROPIC ? trial->kind != control->normal : trial->kind == 0;
    const double area_change = is_lateral ? volume_change / cell_height(cell, control->normal) : 0;
    const double work =
        (control->pressure * volume_change - control->tension * area_change) * (1 / BAR_PER_PRESSURE_UNIT);
    return energy_change + work <=
           BOLTZMANN * temperature * ((molecule_count + 1) * trial->log_ratio - trial->log_chance);
}

/* Counts the trial, and at every tenth steers the acceptance to between a quarter and three quarters. */
BW_INLINE void volume_trial_record(DynamicsState *state, int kind, int accepted)
{
    const long long trials = ++state->volume_trials[kind], accepts = state->volume_accepts[kind] += accepted;
    const int too_easy = 4 * accepts >= 3 * trials, too_hard = 4 * accepts <= trials;
    if (trials % 10 != 0 || !(too_easy || too_hard))
        return;
    state->volume_step[kind] = fmin(volume_step(state, kind) * (too_easy ? 1.1 : 1 / 1.1), MAX_VOLUME_STEP);
    state->volume_trials[kind] = state->volume_accepts[kind] = 0;
}

#endif
