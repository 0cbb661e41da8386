/* mdin's keys as the library's options. */
#include "cli/setup/setup.h"

/* Users write cut=999 or 9999 to mean no cutoff, and the loop over all pairs is the faster one. */
#define NO_CUTOFF 999.0

static int thermostat_of(const Mdin *mdin)
{
    switch (mdin->ntt) {
    case 1:
        return BW_THERMOSTAT_BERENDSEN;
    case 3:
        return mdin->gamma_ln > 0 ? BW_THERMOSTAT_LANGEVIN : BW_THERMOSTAT_NONE;
    case 11:
        return BW_THERMOSTAT_BUSSI;
    default:
        return BW_THERMOSTAT_NONE;
    }
}

static int barostat_of(const Mdin *mdin)
{
    if (mdin->ntp == 0)
        return BW_BAROSTAT_NONE;
    return mdin->barostat == 1 ? BW_BAROSTAT_BERENDSEN : BW_BAROSTAT_MONTE_CARLO;
}

static int solvent_of(const Mdin *mdin)
{
    if (mdin->igb > 0)
        return BW_SOLVENT_GB;
    return mdin->ntb > 0 ? BW_SOLVENT_PME : BW_SOLVENT_VACUUM;
}

static bw_status set_integers(const Mdin *mdin, long long seed, bw_options *options, Error *error)
{
    const int periodic = mdin->ntb > 0, interfaces = mdin->ntp > 1 && mdin->csurften > 0;
    const struct {
        bw_int_option key;
        int applies;
        long long value;
    } row[] = {
        {BW_OPTION_SOLVENT, 1, solvent_of(mdin)},
        {BW_OPTION_OMITTED_BONDS, 1, mdin->ntf - 1},
        {BW_OPTION_USE_R4_TERM, 1, mdin->lj1264 != 0},
        {BW_OPTION_REBUILD_EXCLUSIONS, 1, mdin->chngmask},
        {BW_OPTION_PME_GRID_X, periodic, mdin->nfft1},
        {BW_OPTION_PME_GRID_Y, periodic, mdin->nfft2},
        {BW_OPTION_PME_GRID_Z, periodic, mdin->nfft3},
        {BW_OPTION_PME_ORDER, periodic, mdin->order},
        {BW_OPTION_PME_OPTIMISE_INFLUENCE, periodic, mdin->opt_infl},
        {BW_OPTION_TAIL_CORRECTION, periodic, mdin->vdwmeth},
        {BW_OPTION_REMOVE_NET_FORCE, periodic, mdin->netfrc},
        {BW_OPTION_GB_MODEL, mdin->igb > 0, mdin->igb},
        {BW_OPTION_GB_SURFACE, mdin->igb > 0, mdin->gbsa},
        {BW_OPTION_CONSTRAINED_BONDS, 1, mdin->ntc - 1},
        {BW_OPTION_MOMENTUM_INTERVAL, 1, mdin->nscm},
        {BW_OPTION_SEED, 1, seed},
        {BW_OPTION_THERMOSTAT, 1, thermostat_of(mdin)},
        {BW_OPTION_BAROSTAT, 1, barostat_of(mdin)},
        {BW_OPTION_CELL_SCALING, mdin->ntp > 0, mdin->ntp - 1},
        {BW_OPTION_VOLUME_INTERVAL, mdin->ntp > 0, mdin->mcbarint},
        {BW_OPTION_INTERFACE_NORMAL, interfaces, mdin->csurften - 1},
        {BW_OPTION_INTERFACE_COUNT, interfaces, mdin->ninterface},
        {BW_OPTION_MINIMISER, mdin->imin > 0, mdin->ntmin},
        {BW_OPTION_DESCENT_CYCLES, mdin->imin > 0, mdin->ncyc},
    };
    for (size_t i = 0; i < sizeof row / sizeof *row; i++)
        if (row[i].applies)
            TRY(bw_options_set_int(options, row[i].key, row[i].value, error));
    return BW_OK;
}

static bw_status set_reals(const Mdin *mdin, bw_options *options, Error *error)
{
    const int periodic = mdin->ntb > 0, gb = mdin->igb > 0, dynamics = mdin->imin == 0;
    const int berendsen_barostat = barostat_of(mdin) == BW_BAROSTAT_BERENDSEN;
    const struct {
        bw_real_option key;
        int applies;
        double value;
    } row[] = {
        {BW_OPTION_CUTOFF, periodic || mdin->cut < NO_CUTOFF, mdin->cut},
        {BW_OPTION_FORCE_SWITCH, mdin->fswitch > 0, mdin->fswitch},
        {BW_OPTION_DIELECTRIC, !gb, mdin->dielc},
        {BW_OPTION_PME_DIRECT_TOLERANCE, periodic, mdin->dsum_tol},
        {BW_OPTION_PME_EWALD_COEFFICIENT, periodic, mdin->ew_coeff},
        {BW_OPTION_GB_SALT, gb, mdin->saltcon},
        {BW_OPTION_GB_SOLUTE_DIELECTRIC, gb, mdin->intdiel},
        {BW_OPTION_GB_SOLVENT_DIELECTRIC, gb, mdin->extdiel},
        {BW_OPTION_GB_RADIUS_CUTOFF, gb, mdin->rgbmax},
        {BW_OPTION_GB_OFFSET, gb && mdin_line(mdin, &mdin->offset), mdin->offset},
        {BW_OPTION_GB_SURFACE_TENSION, gb, mdin->surften},
        {BW_OPTION_TIME_STEP, dynamics && mdin->dt > 0, mdin->dt},
        {BW_OPTION_CONSTRAINT_TOLERANCE, 1, mdin->tol},
        {BW_OPTION_VELOCITY_LIMIT, dynamics && mdin->vlimit > 0, mdin->vlimit},
        {BW_OPTION_TEMPERATURE, dynamics, mdin->temp0},
        {BW_OPTION_TEMPERATURE_TIME, mdin->ntt == 1 || mdin->ntt == 11, mdin->tautp},
        {BW_OPTION_FRICTION, mdin->ntt == 3, mdin->gamma_ln},
        {BW_OPTION_PRESSURE, mdin->ntp > 0, mdin->pres0},
        {BW_OPTION_PRESSURE_TIME, berendsen_barostat, mdin->taup},
        {BW_OPTION_COMPRESSIBILITY, berendsen_barostat, mdin->comp},
        {BW_OPTION_INTERFACE_TENSION, mdin->ntp > 1 && mdin->csurften > 0, mdin->gamma_ten},
        {BW_OPTION_MINIMISER_FIRST_STEP, !dynamics, mdin->dx0},
        {BW_OPTION_GRADIENT_TOLERANCE, !dynamics, mdin->drms},
    };
    for (size_t i = 0; i < sizeof row / sizeof *row; i++)
        if (row[i].applies)
            TRY(bw_options_set_real(options, row[i].key, row[i].value, error));
    return BW_OK;
}

bw_status options_from_mdin(const Mdin *mdin, long long seed, bw_options *options, Error *error)
{
    TRY(set_integers(mdin, seed, options, error));
    TRY(set_reals(mdin, options, error));
    for (int i = 0; i < mdin->ramp_count; i++) {
        const TemperatureRamp ramp = mdin->ramp[i];
        TRY(bw_options_add_temperature_ramp(options, ramp.first_step, ramp.last_step, ramp.from, ramp.to,
                                            error));
    }
    return bw_options_check(options, error);
}
