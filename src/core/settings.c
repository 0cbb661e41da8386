#include "core/settings.h"

#include <math.h>

enum {
    MAX_GRID_SIZE = 4096
};

void settings_default(Settings *settings)
{
    *settings = (Settings){
        .solvent = SOLVENT_PME,
        .terms = TERM_ALL,
        .dielectric = 1,
        .use_r4_term = 1,
        .rebuild_exclusions = 1,
        .pme = {.direct_tolerance = 1e-5,
                .order = 4,
                .optimise_influence = 1,
                .tail_correction = 1,
                .remove_net_force = 1},
        .gb = {.model = 1,
               .solute_dielectric = 1,
               .solvent_dielectric = 78.5,
               .radius_cutoff = 25,
               .offset = -1,
               .surface_tension = 0.005},
        .dynamics = {.time_step = 0.001,
                     .constraint_tolerance = 1e-5,
                     .momentum_interval = 1000,
                     .seed = 71277,
                     .temperature = 300,
                     .temperature_time = 1,
                     .pressure = 1,
                     .pressure_time = 1,
                     .compressibility = 44.6,
                     .volume_interval = 100,
                     .interface_normal = 2,
                     .interface_count = 2},
        .minimiser = {.method = MINIMISER_DESCENT_THEN_CONJUGATE,
                      .descent_cycles = 10,
                      .first_step = 0.01,
                      .gradient_tolerance = 1e-4},
    };
}

static bw_status require(int holds, const char *name, double value, const char *rule, Error *error)
{
    return holds ? BW_OK : FAIL(error, BW_ERROR_ARGUMENT, "%s is %g; it must be %s.", name, value, rule);
}

static bw_status positive(const char *name, double value, Error *error)
{
    return require(value > 0 && value < INFINITY, name, value, "positive and finite", error);
}

static bw_status not_negative(const char *name, double value, Error *error)
{
    return require(value >= 0 && value < INFINITY, name, value, "finite and not negative", error);
}

static bw_status is_finite(const char *name, double value, Error *error)
{
    return require(isfinite(value), name, value, "finite", error);
}

static bw_status between(const char *name, int value, int least, int most, Error *error)
{
    if (value < least || value > most)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s is %d; it must be from %d to %d.", name, value, least,
                    most);
    return BW_OK;
}

static bw_status validate_pme(const PmeSettings *pme, Error *error)
{
    TRY(require(pme->direct_tolerance > 0 && pme->direct_tolerance < 1, "the direct-sum tolerance (dsum_tol)",
                pme->direct_tolerance, "between 0 and 1", error));
    TRY(not_negative("the Ewald coefficient (ew_coeff)", pme->ewald_coefficient, error));
    TRY(between("the spline order (order)", pme->order, 4, 6, error));
    for (int d = 0; d < 3; d++)
        if (pme->grid[d] != 0)
            TRY(between("a PME grid size (nfft1, nfft2, nfft3)", pme->grid[d], pme->order, MAX_GRID_SIZE,
                        error));
    return BW_OK;
}

static bw_status validate_gb(const GbSettings *gb, Error *error)
{
    TRY(require(gb->model == 1 || gb->model == 2 || (gb->model >= 5 && gb->model <= 8), "the GB model (igb)",
                gb->model, "1, 2, 5, 6, 7 or 8", error));
    TRY(not_negative("the salt concentration (saltcon)", gb->salt, error));
    TRY(positive("the solute dielectric (intdiel)", gb->solute_dielectric, error));
    TRY(positive("the solvent dielectric (extdiel)", gb->solvent_dielectric, error));
    TRY(require(gb->radius_cutoff > 0, "the Born-radius cutoff (rgbmax)", gb->radius_cutoff, "positive",
                error));
    TRY(is_finite("the radius offset (offset)", gb->offset, error));
    return is_finite("the surface tension (surften)", gb->surface_tension, error);
}

static bw_status validate_ramp(const TemperatureRamp *ramp, Error *error)
{
    TRY(not_negative("a temperature ramp's first step (istep1)", (double)ramp->first_step, error));
    TRY(require(ramp->last_step == 0 || ramp->last_step >= ramp->first_step,
                "a temperature ramp's last step (istep2)", (double)ramp->last_step,
                "0, or no less than its first step", error));
    TRY(not_negative("a temperature ramp's first value (value1)", ramp->from, error));
    return not_negative("a temperature ramp's last value (value2)", ramp->to, error);
}

static bw_status validate_thermostat(const DynamicsSettings *dynamics, Error *error)
{
    TRY(between("the thermostat", (int)dynamics->thermostat, THERMOSTAT_NONE, THERMOSTAT_BUSSI, error));
    TRY(not_negative("the target temperature (temp0)", dynamics->temperature, error));
    TRY(not_negative("the friction (gamma_ln)", dynamics->friction, error));
    TRY(require(dynamics->friction == 0 || dynamics->thermostat == THERMOSTAT_LANGEVIN,
                "the friction (gamma_ln)", dynamics->friction, "0 without the Langevin thermostat (ntt=3)",
                error));
    if (dynamics->thermostat == THERMOSTAT_BERENDSEN || dynamics->thermostat == THERMOSTAT_BUSSI)
        TRY(positive("the thermostat's time constant (tautp)", dynamics->temperature_time, error));
    TRY(between("the number of temperature ramps", dynamics->ramp_count, 0, MAX_TEMPERATURE_RAMPS, error));
    for (int r = 0; r < dynamics->ramp_count; r++)
        TRY(validate_ramp(&dynamics->ramp[r], error));
    return BW_OK;
}

static bw_status validate_barostat(const DynamicsSettings *dynamics, Solvent solvent, Error *error)
{
    TRY(between("the barostat", (int)dynamics->barostat, BAROSTAT_NONE, BAROSTAT_MONTE_CARLO, error));
    if (dynamics->barostat == BAROSTAT_NONE)
        return BW_OK;
    if (solvent != SOLVENT_PME)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "a barostat (ntp > 0) needs a periodic cell. Turn it off for GB and vacuum.");
    TRY(between("the cell scaling", (int)dynamics->scaling, SCALING_ISOTROPIC, SCALING_SEMI_ISOTROPIC,
                error));
    TRY(is_finite("the target pressure (pres0)", dynamics->pressure, error));
    if (dynamics->barostat == BAROSTAT_BERENDSEN) {
        TRY(positive("the barostat's time constant (taup)", dynamics->pressure_time, error));
        TRY(not_negative("the compressibility (comp)", dynamics->compressibility, error));
    } else {
        TRY(positive("the interval between volume trials (mcbarint)", dynamics->volume_interval, error));
    }
    if (dynamics->scaling == SCALING_ISOTROPIC)
        return require(dynamics->surface_tension == 0, "the surface tension (gamma_ten)",
                       dynamics->surface_tension, "0 unless the edges scale apart (ntp=2 or ntp=3)", error);
    TRY(between("the axis normal to the interface", dynamics->interface_normal, 0, 2, error));
    TRY(positive("the number of interfaces (ninterface)", dynamics->interface_count, error));
    return is_finite("the surface tension (gamma_ten)", dynamics->surface_tension, error);
}

static bw_status validate_dynamics(const DynamicsSettings *dynamics, Solvent solvent, Error *error)
{
    TRY(positive("the time step (dt)", dynamics->time_step, error));
    TRY(between("the set of constrained bonds", (int)dynamics->constrained, BONDS_NONE, BONDS_ALL, error));
    if (dynamics->constrained != BONDS_NONE)
        TRY(require(dynamics->constraint_tolerance > 0 && dynamics->constraint_tolerance < 1,
                    "the constraint tolerance (tol)", dynamics->constraint_tolerance, "between 0 and 1",
                    error));
    TRY(not_negative("the interval between removals of net motion (nscm)",
                     (double)dynamics->momentum_interval, error));
    TRY(not_negative("the velocity limit (vlimit)", dynamics->velocity_limit, error));
    TRY(validate_thermostat(dynamics, error));
    return validate_barostat(dynamics, solvent, error);
}

static bw_status validate_minimiser(const MinimiserSettings *minimiser, Error *error)
{
    TRY(between("the minimiser's method (ntmin)", (int)minimiser->method, MINIMISER_CONJUGATE_GRADIENT,
                MINIMISER_STEEPEST_DESCENT, error));
    TRY(not_negative("the number of steepest-descent cycles (ncyc)", (double)minimiser->descent_cycles,
                     error));
    TRY(positive("the minimiser's first step (dx0)", minimiser->first_step, error));
    return not_negative("the gradient tolerance (drms)", minimiser->gradient_tolerance, error);
}

static bw_status validate_interactions(const Settings *settings, Error *error)
{
    TRY(between("the solvent model", (int)settings->solvent, SOLVENT_PME, SOLVENT_GB, error));
    TRY(require(settings->terms <= TERM_ALL, "the set of terms", settings->terms, "a sum of known terms",
                error));
    TRY(require(settings->cutoff >= 0, "the cutoff (cut)", settings->cutoff, "positive, or 0 for the default",
                error));
    TRY(not_negative("the start of force switching (fswitch)", settings->force_switch, error));
    TRY(require(settings->cutoff == 0 || settings->force_switch < settings->cutoff,
                "the start of force switching (fswitch)", settings->force_switch, "less than the cutoff",
                error));
    TRY(positive("the dielectric (dielc)", settings->dielectric, error));
    TRY(between("the set of omitted bonds", (int)settings->omitted, BONDS_NONE, BONDS_ALL, error));
    if (settings->solvent == SOLVENT_GB)
        return validate_gb(&settings->gb, error);
    if (settings->gb.surface)
        return FAIL(error, BW_ERROR_ARGUMENT, "the surface term (gbsa=1) needs a GB model (igb > 0).");
    return settings->solvent == SOLVENT_PME ? validate_pme(&settings->pme, error) : BW_OK;
}

bw_status settings_validate(const Settings *settings, Error *error)
{
    TRY(validate_interactions(settings, error));
    TRY(validate_dynamics(&settings->dynamics, settings->solvent, error));
    TRY(validate_minimiser(&settings->minimiser, error));
    return not_negative("the number of threads", settings->threads, error);
}
