#include "core/settings.h"

#include <math.h>
#include <string.h>

#include "core/options.h"

enum {
    MAX_GRID_SIZE = 4096
};

void settings_default(Settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (option->api_name && option->type == OPTION_REAL)
            option_set_real(option, settings, option->fallback);
        else if (option->api_name)
            option_set_int(option, settings, (int64_t)option->fallback - option->shift);
}

/* The caller may go on to dynamics or to a minimisation, so the options of both count. */
static unsigned scope_of(const Settings *settings)
{
    const DynamicsSettings *dynamics = &settings->dynamics;
    unsigned run = IN_DYNAMICS | IN_MINIMISATION | WITH_TARGET | WITH_ALCHEMY |
                   (settings->solvent == SOLVENT_GB ? WITH_GB : WITHOUT_GB);
    run |= settings->solvent == SOLVENT_PME ? WITH_PME : 0U;
    if (settings->solvent == SOLVENT_GB)
        run |= (settings->gb.model >= 7 ? WITH_NECK : 0U) | (settings->gb.model == 8 ? WITH_GBN2 : 0U) |
               (settings->gb.alpb ? WITH_ALPB : 0U);
    run |= dynamics->constrained != BONDS_NONE ? WITH_SHAKE : 0U;
    run |= (settings->boost.amd ? WITH_AMD : 0U) | (settings->boost.gamd ? WITH_GAMD : 0U);
    if (dynamics->thermostat == THERMOSTAT_BERENDSEN || dynamics->thermostat == THERMOSTAT_BUSSI)
        run |= WITH_RESCALING_THERMOSTAT;
    if (dynamics->barostat == BAROSTAT_NONE)
        return run;
    run |= dynamics->barostat == BAROSTAT_BERENDSEN ? WITH_BERENDSEN_BAROSTAT : WITH_MONTE_CARLO_BAROSTAT;
    return run | WITH_BAROSTAT | (dynamics->scaling != SCALING_ISOTROPIC ? WITH_INTERFACES : 0U);
}

static bw_status validate_ranges(const Settings *settings, Error *error)
{
    const unsigned run = scope_of(settings);
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++) {
        if (!option->api_name || !option_is_used(option->scope, run))
            continue;
        const double value = option->type == OPTION_REAL
                                 ? option_get_real(option, settings)
                                 : (double)option_get_int(option, settings) + option->shift;
        const OptionRule rule = option_broken_rule(option, value);
        if (*rule.text)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s%s%s%s is %g; it must be %s.", option->meaning,
                        option->key ? " (" : "", option->key ? option->key : "", option->key ? ")" : "",
                        value, rule.text);
    }
    return BW_OK;
}

static bw_status require(int holds, const char *name, double value, const char *rule, Error *error)
{
    return holds ? BW_OK : FAIL(error, BW_ERROR_ARGUMENT, "%s is %g; it must be %s.", name, value, rule);
}

static bw_status not_negative(const char *name, double value, Error *error)
{
    return require(value >= 0 && value < INFINITY, name, value, "finite and not negative", error);
}

static bw_status between(const char *name, int value, int least, int most, Error *error)
{
    if (value < least || value > most)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s is %d; it must be from %d to %d.", name, value, least,
                    most);
    return BW_OK;
}

bw_status ramp_validate(const Ramp *ramp, Error *error)
{
    TRY(not_negative("a ramp's first step (istep1)", (double)ramp->first_step, error));
    TRY(require(ramp->last_step == 0 || ramp->last_step >= ramp->first_step, "a ramp's last step (istep2)",
                (double)ramp->last_step, "0, or no less than its first step", error));
    TRY(not_negative("a ramp's stride (iinc)", (double)ramp->stride, error));
    TRY(not_negative("a ramp's first value (value1)", ramp->from, error));
    TRY(not_negative("a ramp's last value (value2)", ramp->to, error));
    const double to = ramp->last_step > ramp->first_step ? ramp->to : ramp->from,
                 least = fmin(ramp->from, to);
    TRY(require(ramp->quantity != RAMP_TEMPERATURE_TIME || least > 0, "a ramp's time constant (TAUTP)", least,
                "above 0", error));
    return require(!ramp->is_geometric || can_be_geometric(ramp->from, to),
                   "an end of a geometric ramp (imult=1)", least, "above 0", error);
}

static bw_status validate_dynamics(const DynamicsSettings *dynamics, Solvent solvent, Error *error)
{
    TRY(require(dynamics->time_step > 0, "the time step (dt)", dynamics->time_step, "above 0", error));
    TRY(require(dynamics->friction == 0 || dynamics->thermostat == THERMOSTAT_LANGEVIN,
                "the friction (gamma_ln)", dynamics->friction, "0 without the Langevin thermostat (ntt=3)",
                error));
    if (dynamics->scheme == SCHEME_MIDDLE && dynamics->thermostat != THERMOSTAT_NONE &&
        dynamics->thermostat != THERMOSTAT_LANGEVIN)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "the middle integrator (ischeme=1) takes Langevin's thermostat or none.");
    TRY(between("the number of ramps", dynamics->ramp_count, 0, MAX_RAMPS, error));
    for (int r = 0; r < dynamics->ramp_count; r++)
        TRY(ramp_validate(&dynamics->ramp[r], error));
    if (dynamics->barostat == BAROSTAT_NONE)
        return BW_OK;
    if (solvent != SOLVENT_PME)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "a barostat (ntp > 0) needs a periodic cell. Turn it off for GB and vacuum.");
    TRY(require(dynamics->slow_interval == 1, "the interval between slow forces (nrespa)",
                dynamics->slow_interval, "1 under a barostat (ntp > 0)", error));
    TRY(require(dynamics->scaled_edge == 0 || dynamics->scaling == SCALING_ANISOTROPIC,
                "the edge that is scaled (baroscalingdir)", dynamics->scaled_edge,
                "0 unless the edges scale apart (ntp=2)", error));
    return require(dynamics->surface_tension == 0 || dynamics->scaling != SCALING_ISOTROPIC,
                   "the surface tension (gamma_ten)", dynamics->surface_tension,
                   "0 unless the edges scale apart (ntp=2 or ntp=3)", error);
}

static bw_status validate_boost(const BoostSettings *boost, const DynamicsSettings *dynamics, Error *error)
{
    static const char *const alpha_name[BOOSTS] = {"the total boost's alpha (alphap)",
                                                   "the torsion boost's alpha (alphad)"};
    if (boost->amd && boost->gamd)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "accelerated dynamics (iamd) and GaMD (igamd) do not go together.");
    TRY(require(dynamics->slow_interval == 1 || !(boost->amd || boost->gamd),
                "the interval between slow forces (nrespa)", dynamics->slow_interval,
                "1 with a boost, which needs every energy at every step", error));
    for (int k = 0; k < BOOSTS; k++)
        TRY(require(!(boost->amd >> k & 1) || boost->alpha[k] > 0, alpha_name[k], boost->alpha[k], "above 0",
                    error));
    if (!boost->gamd || (boost->plain_steps == 0 && boost->adapting_steps == 0))
        return BW_OK;
    TRY(require(boost->window > 1, "GaMD's window (ntave)", (double)boost->window, "at least 2", error));
    return require(boost->plain_steps == 0 || boost->plain_steps - boost->plain_skipped >= boost->window,
                   "the number of GaMD's plain steps (ntcmd)", (double)boost->plain_steps,
                   "at least those that are skipped (ntcmdprep) and one window (ntave)", error);
}

bw_status settings_validate(const Settings *settings, Error *error)
{
    TRY(validate_ranges(settings, error));
    TRY(require(settings->cutoff == 0 || settings->force_switch < settings->cutoff,
                "the start of force switching (fswitch)", settings->force_switch, "less than the cutoff",
                error));
    if (settings->gb.surface && settings->solvent != SOLVENT_GB)
        return FAIL(error, BW_ERROR_ARGUMENT, "the surface term (gbsa) needs a GB model (igb > 0).");
    if (settings_have_alpb(settings) && (settings->gb.model == 6 || settings->gb.model == 8))
        return FAIL(error, BW_ERROR_ARGUMENT, "alpb=1 goes with igb=1, 2, 5 or 7, not with igb=%d.",
                    settings->gb.model);
    const PmeSettings *pme = &settings->pme;
    for (int d = 0; d < 3 && settings->solvent == SOLVENT_PME; d++)
        if (pme->grid[d] != 0)
            TRY(between("a PME grid size (nfft1, nfft2, nfft3)", pme->grid[d], pme->order, MAX_GRID_SIZE,
                        error));
    if (settings->solvent == SOLVENT_PME && settings_have_field(settings) &&
        ((settings->boost.amd | settings->boost.gamd) >> BOOST_TOTAL & 1))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "a boost of the total energy (iamd or igamd of 1 or 3) does not go with an electric "
                    "field in a periodic cell, where an ion's energy depends on its image.");
    TRY(validate_boost(&settings->boost, &settings->dynamics, error));
    return validate_dynamics(&settings->dynamics, settings->solvent, error);
}
