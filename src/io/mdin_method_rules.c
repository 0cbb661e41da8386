/* The rules for the keys of frozen atoms, biases and other integrators. */
#include "io/mdin_rules.h"

static void check_belly(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    if (!mdin->ibelly && mdin->bellymask)
        WARN(bellymask, "bellymask has no effect, since ibelly=0");
    if (mdin_has_belly_group(mdin) && !mdin->group_text)
        REFUSE(ibelly,
               "ibelly=1 names no atoms that move. Give bellymask, or GROUP input after the namelists.");
    else if (mdin_has_belly_group(mdin) && mdin->ntr && !mdin->restraintmask)
        REFUSE(ibelly, "ibelly=1 and ntr=1 cannot both take GROUP input. Give bellymask or restraintmask.");
}

static void check_target(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    const int has_ramp = is_ramped(mdin->ramp, mdin->ramp_count, RAMP_TARGET_RMSD);
    if (!mdin->itgtmd) {
        if (has_ramp || (mdin->tgtrmsmask && mdin->tgtmdfrc != 0))
            WARN(itgtmd, "the settings of targeted dynamics have no effect, since itgtmd=0");
        return;
    }
    if (!mdin->tgtrmsmask)
        REFUSE(itgtmd, "itgtmd=1 needs tgtrmsmask, the atoms whose rmsd is driven");
    if (mdin->ntr && mdin->tgtfitmask)
        REFUSE(tgtfitmask,
               "with ntr=1 the restraints hold the frame, and nothing is fitted. Remove tgtfitmask.");
    else if (!mdin->ntr && !mdin->tgtfitmask)
        REFUSE(itgtmd, "itgtmd=1 needs tgtfitmask, the atoms on which the target is laid, or else ntr=1");
    if (mdin->imin && has_ramp)
        REFUSE(nmropt, "&wt type='TGTRMSD' is not supported in a minimisation. Give tgtrmsd.");
    if (mdin->tgtmdfrc == 0)
        WARN(itgtmd, "tgtmdfrc is 0, so nothing drives the atoms toward the target");
}

static void check_integrator(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    if (mdin->ischeme && mdin->ntt)
        REFUSE(
            ischeme,
            "ischeme=1 has its own thermostat. Set ntt=0, with ithermostat=1 and the friction as therm_par.");
    else if (mdin->ischeme && mdin_middle_friction(mdin) == 0)
        WARN(ischeme,
             "ischeme=1 does not control the temperature without ithermostat=1 and therm_par above 0");
    else if (!mdin->ischeme && mdin->ithermostat && mdin->therm_par > 0)
        WARN(ithermostat, "ithermostat and therm_par have no effect, since ischeme=0");
    if (mdin->nrespa > 1 && mdin->ntpr % mdin->nrespa != 0)
        WARN(nrespa,
             "ntpr is no multiple of nrespa=%lld. Unlike sander, bornwald prints the steps between impulses "
             "too, "
             "and their total energy is less steady.",
             mdin->nrespa);
}

void mdin_check_methods(const Rules *rules)
{
    check_belly(rules);
    check_target(rules);
    if (rules->mdin->imin == 0)
        check_integrator(rules);
}
