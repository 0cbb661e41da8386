#include "io/mdin_options.h"

/* Users write cut=999 or 9999 to mean no cutoff, and the loop over all pairs is the faster one. */
#define NO_CUTOFF 999.0

static int thermostat_of(const Mdin *mdin)
{
    if (mdin_middle_friction(mdin) > 0)
        return BW_THERMOSTAT_LANGEVIN;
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

/* The options whose values are not those of one key. */
static void add_derived(const Mdin *mdin, MdinOptions *options)
{
    const unsigned run = mdin_scope(mdin);
    const struct {
        int applies;
        OptionValue option;
    } row[] = {
        {1, {BW_OPTION_SOLVENT, OPTION_INTEGER, solvent_of(mdin)}},
        {1, {BW_OPTION_USE_R4_TERM, OPTION_INTEGER, mdin->lj1264 != 0}},
        {mdin->igb > 0, {BW_OPTION_GB_MODEL, OPTION_INTEGER, (double)mdin->igb}},
        {1, {BW_OPTION_THERMOSTAT, OPTION_INTEGER, thermostat_of(mdin)}},
        {mdin_middle_friction(mdin) > 0, {BW_OPTION_FRICTION, OPTION_REAL, mdin->therm_par}},
        {1, {BW_OPTION_BAROSTAT, OPTION_INTEGER, barostat_of(mdin)}},
        {mdin->ntp > 0, {BW_OPTION_CELL_SCALING, OPTION_INTEGER, (double)mdin->ntp - 1}},
        {option_is_used(WITH_INTERFACES, run),
         {BW_OPTION_INTERFACE_NORMAL, OPTION_INTEGER, (double)mdin->csurften - 1}},
        {mdin->ntb > 0 || mdin->cut < NO_CUTOFF, {BW_OPTION_CUTOFF, OPTION_REAL, mdin->cut}},
        {!(mdin->fswitch <= 0), {BW_OPTION_FORCE_SWITCH, OPTION_REAL, mdin->fswitch}},
        {mdin->igb > 0 && mdin_line(mdin, &mdin->offset), {BW_OPTION_GB_OFFSET, OPTION_REAL, mdin->offset}},
        {mdin_line(mdin, &mdin->gbneckscale), {BW_OPTION_GB_NECK_SCALE, OPTION_REAL, mdin->gbneckscale}},
        {mdin->imin == 0 && mdin->vlimit > 0, {BW_OPTION_VELOCITY_LIMIT, OPTION_REAL, mdin->vlimit}},
        {option_is_used(WITH_GAMD, run), {BW_OPTION_GAMD_WINDOW, OPTION_INTEGER, (double)mdin->ntave}},
        {mdin->dump_interval > 0, {BW_OPTION_NMR_LOG_INTERVAL, OPTION_INTEGER, (double)mdin->dump_interval}},
    };
    for (size_t i = 0; i < sizeof row / sizeof *row; i++)
        if (row[i].applies)
            options->item[options->count++] = row[i].option;
}

MdinOptions mdin_options(const Mdin *mdin)
{
    MdinOptions options = {0};
    const unsigned run = mdin_scope(mdin);
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++) {
        /* nstlim=0 may come with dt=0, which the API refuses. */
        const int is_no_step = option->api_key == BW_OPTION_TIME_STEP && mdin->dt == 0;
        if (option->key && option->api_name && option_is_used(option->scope, run) && !is_no_step)
            options.item[options.count++] =
                (OptionValue){option->api_key, option->type, mdin_number(mdin, option) - option->shift};
    }
    add_derived(mdin, &options);
    return options;
}
