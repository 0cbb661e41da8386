/* The rules for the keys of frozen atoms, biases and other integrators. */
#include "io/mdin_rules.h"

enum {
    GAMD_WINDOW = 50000 /* steps, as in pmemd */
};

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

static void check_gamd(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    mdin->iep = GIVEN(iep) ? mdin->iep : mdin->ie;
    mdin->ied = GIVEN(ied) ? mdin->ied : mdin->ie;
    mdin->ntcmd = mdin->irest_gamd && !GIVEN(ntcmd) ? 0 : mdin->ntcmd;
    mdin->nteb = mdin->irest_gamd && !GIVEN(nteb) ? 0 : mdin->nteb;
    if (!GIVEN(ntave) && mdin_gathers_statistics(mdin))
        mdin->ntave = GAMD_WINDOW;
    if (!mdin->irest_gamd && mdin->ntcmd == 0)
        REFUSE(ntcmd,
               "ntcmd=0 leaves GaMD without statistics. Set irest_gamd=1 to read those of an earlier run.");
    else if (!mdin->irest_gamd && mdin->nstlim > 0 && mdin->nstlim < mdin->ntcmd + mdin->nteb)
        WARN(nstlim,
             "the run ends before GaMD's statistics do, at ntcmd + nteb = %lld steps. With irest_gamd=1 and "
             "the same settings, the next goes on with them.",
             mdin->ntcmd + mdin->nteb);
}

static void check_biases(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (mdin->imin) {
        if (mdin->plumed)
            REFUSE(plumed, "plumed=1 is for dynamics; set imin=0 or plumed=0");
        if (mdin->iamd || mdin->igamd)
            WARN(imin, "iamd and igamd have no effect in a minimisation");
        mdin->plumed = mdin->iamd = mdin->igamd = 0;
    }
    if (mdin->plumed && mdin->ntp > 0 && mdin->barostat == 2)
        WARN(plumed,
             "PLUMED also computes the bias of each volume trial. Actions that keep a tally as they compute, "
             "such as METAD's ACCELERATION and ABMD, are then wrong; use barostat=1 with those.");
    if (!mdin->plumed && mdin->plumedfile && !mdin->imin)
        WARN(plumedfile, "plumedfile has no effect, since plumed=0");
    if ((mdin->iamd || mdin->igamd) && mdin->ntwx == 0 && mdin->nstlim > 0)
        WARN(ntwx, "the boost is logged with each frame, so with ntwx=0 the run cannot be reweighted");
    if (mdin->igamd)
        check_gamd(rules);
}

void mdin_check_methods(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    if (mdin->idecomp && (mdin->ibelly || mdin->itgtmd || mdin_has_field(mdin)))
        REFUSE(idecomp, "idecomp does not go with ibelly, itgtmd or an electric field");
    check_belly(rules);
    check_target(rules);
    check_biases(rules);
    if (mdin->imin == 0)
        check_integrator(rules);
}
