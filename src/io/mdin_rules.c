/* The defaults that depend on other mdin keys, and the rules that tie keys together. */
#include <stdlib.h>

#include "io/mdin_rules.h"

static void fill_defaults(Mdin *mdin)
{
    if (!GIVEN(ntb))
        mdin->ntb = mdin->igb > 0 ? 0 : 1 + (mdin->ntp > 0);
    if (!GIVEN(cut) && mdin->ntb == 0)
        mdin->cut = 9999;
    if (!GIVEN(ntwr) && mdin->imin == 0)
        mdin->ntwr = mdin->nstlim;
    if (!GIVEN(offset) && mdin->igb == 8)
        mdin->offset = 0.195141;
    if (!GIVEN(gbneckscale))
        mdin->gbneckscale = gb_own_neck_scale(mdin->igb);
    if (!GIVEN(netfrc))
        mdin->netfrc = mdin->imin == 0 && mdin->ntr == 0;
    if (mdin->ntr || mdin->ibelly || mdin->nscm < 0)
        mdin->nscm = 0;
    if (mdin->noshakemask && mdin->ntc > 1)
        mdin->ntf = 1;
    if (mdin->ntwprt < 0)
        mdin->ntwprt = 0;
}

static void check_solvent(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (mdin->igb > 0 && mdin->ntb > 0)
        REFUSE(ntb, "igb=%lld is an implicit solvent and cannot be periodic (ntb=%lld). Set ntb=0 or igb=0.",
               mdin->igb, mdin->ntb);
    if (mdin->gbsa && mdin->igb == 0)
        REFUSE(gbsa, "gbsa=%lld needs a generalized Born model. Set igb, or gbsa=0.", mdin->gbsa);
    if (mdin->fswitch > 0 && mdin->ntb == 0)
        REFUSE(fswitch, "fswitch=%g works only in a periodic system, and ntb=0", mdin->fswitch);
    else if (mdin->fswitch >= mdin->cut)
        REFUSE(fswitch, "fswitch=%g must be below cut=%g", mdin->fswitch, mdin->cut);
    const int is_gb = mdin->igb != 0 && mdin->igb != 6;
    if (!is_gb && mdin->saltcon != 0)
        WARN(saltcon, "saltcon=%g has no effect without generalized Born (igb=%lld)", mdin->saltcon,
             mdin->igb);
    if (!is_gb && mdin->extdiel != 78.5 && mdin->extdiel != 1)
        WARN(extdiel, "extdiel=%g has no effect without generalized Born (igb=%lld)", mdin->extdiel,
             mdin->igb);
    if (!mdin->gbsa && mdin->surften != 0.005 && mdin->surften != 0)
        WARN(surften, "surften=%g has no effect, since gbsa=0", mdin->surften);
    if (mdin->gbsa && mdin->igb == 6) {
        WARN(gbsa, "gbsa=%lld has no effect in vacuum (igb=6), as in sander", mdin->gbsa);
        mdin->gbsa = 0;
    }
    if (mdin->rbornstat && (!is_gb || mdin->imin)) {
        WARN(rbornstat, "rbornstat=1 has no effect: it needs dynamics under generalized Born");
        mdin->rbornstat = 0;
    }
    if (mdin->igb == 0 && mdin->intdiel != 1)
        WARN(intdiel, "intdiel=%g has no effect with igb=0; dielc is the dielectric there", mdin->intdiel);
    if (mdin->igb > 0 && mdin->dielc != 1)
        WARN(dielc, "dielc=%g has no effect with igb=%lld; intdiel is the dielectric there", mdin->dielc,
             mdin->igb);
    if (mdin->iwrap && mdin->ntb == 0) {
        WARN(iwrap, "iwrap=1 has no effect without a periodic cell (ntb=0)");
        mdin->iwrap = 0;
    }
}

static void check_analysis(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    if (mdin->gbsa == 2 && (mdin->imin ? mdin->maxcyc > 1 : mdin->nstlim > 0))
        REFUSE(gbsa, "gbsa=2 has no force, so it only scores structures. Set gbsa=1, or %s.",
               mdin->imin ? "maxcyc=1" : "nstlim=0");
    if (mdin->idecomp && mdin->imin == 0 && mdin->nstlim > 0)
        REFUSE(idecomp, "idecomp=%lld is not for dynamics. Write a trajectory, and score it with imin=5.",
               mdin->idecomp);
    if (mdin->idecomp && mdin->ntb > 0)
        REFUSE(idecomp,
               "idecomp=%lld needs a system without a cell. Strip the solvent, and set igb or ntb=0.",
               mdin->idecomp);
    if (mdin->idecomp && mdin->ntr && !mdin->restraintmask)
        REFUSE(
            ntr,
            "with idecomp the GROUP input names the decomposition's residues, so ntr=1 needs restraintmask");
}

static void check_restraints(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    const int has_group = mdin->group_text && !mdin->idecomp && !mdin_has_belly_group(mdin);
    if (!mdin->ntr) {
        if (mdin->restraintmask && mdin->restraint_wt > 0)
            WARN(restraintmask, "restraintmask has no effect, since ntr=0");
        else if (has_group)
            problems_warning(rules->problems, rules->file, mdin->group_line,
                             "the GROUP input has no effect, since ntr=0");
    } else if (!mdin->restraintmask && !mdin->group_text) {
        REFUSE(ntr, "ntr=1 names no atoms. Give restraintmask and restraint_wt, or GROUP input after the "
                    "namelists.");
    } else if (mdin->restraintmask && has_group) {
        problems_warning(rules->problems, rules->file, mdin->group_line,
                         "the GROUP input has no effect, since restraintmask is given");
    } else if (mdin->restraintmask && mdin->restraint_wt == 0) {
        WARN(restraintmask, "restraint_wt is 0, so the atoms of restraintmask are not held");
    }
}

static void check_dump(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    const char *why_not = mdin->imin                       ? "a minimisation writes none"
                          : !mdin_has_nmr_restraints(mdin) ? "there is no DISANG"
                          : mdin->dump_interval == 0 ? "no &wt type='DUMPFREQ' gives its interval, as istep1"
                                                     : NULL;
    if (mdin->dumpave.path && why_not) {
        problems_warning(rules->problems, rules->file, mdin->dumpave.line, "DUMPAVE has no effect: %s",
                         why_not);
        free(mdin->dumpave.path);
        mdin->dumpave.path = NULL;
    } else if (!mdin->dumpave.path && mdin->dump_interval > 0) {
        WARN(nmropt, "&wt type='DUMPFREQ' has no effect without a line DUMPAVE=FILE");
    } else if (!mdin->dumpave.path && mdin->jar && !mdin->imin) {
        WARN(jar, "jar=1 writes its work only with &wt type='DUMPFREQ' and a line DUMPAVE=FILE");
    }
    mdin->dump_interval = mdin->dumpave.path ? mdin->dump_interval : 0;
}

static void check_nmr(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    const int has_restraints = mdin_has_nmr_restraints(mdin);
    if (mdin->disang.path && mdin->rst_line)
        problems_error(rules->problems, rules->file, mdin->rst_line,
                       "sander would skip this &rst, and read DISANG alone. Move it to %s.",
                       mdin->disang.path);
    if (mdin->jar && mdin->imin)
        REFUSE(jar, "jar=1 is for dynamics; set imin=0 or jar=0");
    else if (mdin->jar && !has_restraints)
        REFUSE(jar, "jar=1 steers the first restraint of a DISANG file, and there is no line DISANG=FILE");
    if (has_restraints && mdin->listing_line)
        problems_warning(
            rules->problems, rules->file, mdin->listing_line,
            "LISTIN and LISTOUT have no effect: bornwald lists no restraints. DUMPAVE has their values.");
    if (!has_restraints && is_ramped(mdin->ramp, mdin->ramp_count, RAMP_NMR_WEIGHT))
        WARN(nmropt, "&wt type='REST' has no effect: it weighs the restraints of DISANG, not those of ntr=1");
    check_dump(rules);
}

static void check_bonds(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    const int atoms_move = mdin->imin ? mdin->maxcyc > 1 : mdin->nstlim > 0;
    if (mdin->ntf > mdin->ntc && atoms_move)
        REFUSE(ntf,
               "ntf=%lld leaves out the forces of bonds that ntc=%lld does not constrain, so they would "
               "come apart. Set ntc=%lld or ntf=%lld.",
               mdin->ntf, mdin->ntc, mdin->ntf, mdin->ntc);
}

static int is_monte_carlo(const Mdin *mdin)
{
    return mdin->ntp > 0 && mdin->barostat == 2;
}

static void check_thermostat(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    const int has_thermostat = mdin->ntt > 0 || mdin_middle_friction(mdin) > 0;
    if (mdin->gamma_ln > 0 && mdin->ntt != 3)
        REFUSE(gamma_ln,
               "gamma_ln=%g is the friction of the Langevin thermostat, but ntt=%lld. Set ntt=3, or "
               "remove gamma_ln.",
               mdin->gamma_ln, mdin->ntt);
    if (mdin->gamma_ln == 0 && mdin->ntt == 3)
        WARN(ntt, "ntt=3 with gamma_ln=0 does not control the temperature");
    if (!has_thermostat && mdin->temp0 != 300 && mdin->temp0 != mdin->tempi && !is_monte_carlo(mdin))
        WARN(temp0, "temp0=%g has no effect without a thermostat (ntt=0)", mdin->temp0);
    if (mdin->ntx >= 4 && mdin->tempi > 0 && mdin->tempi != mdin->temp0)
        WARN(tempi, "tempi=%g has no effect, since ntx=%lld takes the velocities from the file", mdin->tempi,
             mdin->ntx);
    if (is_ramped(mdin->ramp, mdin->ramp_count, RAMP_TEMPERATURE_TIME) && mdin->ntt != 1 && mdin->ntt != 11)
        WARN(nmropt, "the &wt TAUTP ramp acts only with ntt=1 or ntt=11");
    if (is_ramped(mdin->ramp, mdin->ramp_count, RAMP_TEMPERATURE) && !has_thermostat)
        WARN(nmropt, "the &wt TEMP0 ramp has no thermostat to act on (ntt=0)");
}

static void check_barostat(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    if (mdin->ntp > 0 && mdin->ntb != 2)
        REFUSE(ntp, "ntp=%lld asks for constant pressure, which needs ntb=2 and igb=0, but ntb=%lld",
               mdin->ntp, mdin->ntb);
    if (mdin->ntp == 0 && mdin->ntb == 2)
        REFUSE(ntb, "ntb=2 asks for constant pressure, but ntp=0. Set ntp=1, or ntb=1.");
    if (mdin->ntp == 0 && mdin->ntb != 2 && mdin->barostat == 2)
        WARN(barostat, "barostat=2 has no effect, since ntp=0 keeps the volume constant");
    if (mdin->ntp == 3 && mdin->csurften == 0)
        REFUSE(ntp, "ntp=3 needs csurften, which says in which plane the interfaces lie (3 for xy)");
    if (mdin->csurften > 0 && mdin->ntp == 1)
        REFUSE(csurften, "csurften=%lld cannot work with isotropic scaling. Set ntp=3 or ntp=2.",
               mdin->csurften);
    if (mdin->gamma_ten != 0 && (mdin->csurften == 0 || mdin->ntp == 0))
        WARN(gamma_ten, "gamma_ten=%g has no effect without csurften and ntp", mdin->gamma_ten);
}

static void check_dynamics(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (mdin->irest && mdin->ntx < 4)
        REFUSE(irest,
               "irest=1 continues from the file's velocities, but ntx=%lld does not read them. Set ntx=5, "
               "or irest=0.",
               mdin->ntx);
    if (mdin->dt == 0 && mdin->nstlim > 0)
        REFUSE(dt, "dt must be above 0");
    if (mdin->ntwv < 0 && (mdin->ntwx == 0 || mdin->ioutfm == 0))
        REFUSE(ntwv, "ntwv=-1 adds velocities to a NetCDF trajectory, so it needs ntwx above 0 and ioutfm=1");
    check_thermostat(rules);
    check_barostat(rules);
}

/* Only a weight of the restraints means anything in a minimisation, and it must be one for all cycles. */
static void keep_constant_weights(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    int kept = 0, varies = 0;
    for (const Ramp *ramp = mdin->ramp; ramp < mdin->ramp + mdin->ramp_count; ramp++)
        if (ramp->quantity == RAMP_NMR_WEIGHT && mdin_has_nmr_restraints(mdin)) {
            varies |= ramp->first_step > 0 ||
                      (ramp->last_step > 0 && (ramp->last_step < mdin->maxcyc || ramp->from != ramp->to));
            mdin->ramp[kept++] = *ramp;
        }
    mdin->ramp_count = kept;
    if (varies)
        REFUSE(nmropt, "a &wt REST that varies is not supported in a minimisation. Give value1 alone.");
}

static void check_minimisation(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (mdin->ntp > 0 || mdin->ntb == 2)
        problems_warning(rules->problems, rules->file, mdin->ntp > 0 ? GIVEN(ntp) : GIVEN(ntb),
                         "a minimisation keeps the cell as it is, whatever ntp and ntb say");
    if (mdin->ntwv)
        WARN(ntwv, "ntwv has no effect: a minimisation has no velocities to write");
    if (mdin->ntwe)
        WARN(ntwe, "ntwe has no effect: a minimisation writes no mden");
    if (mdin->irest && mdin->ntx < 4)
        WARN(irest, "irest=1 has no effect in a minimisation, and dynamics would refuse it with ntx=%lld",
             mdin->ntx);
    if (mdin->gamma_ln > 0 && mdin->ntt != 3)
        WARN(gamma_ln,
             "gamma_ln has no effect in a minimisation, and dynamics would refuse it without ntt=3");
    if (mdin->ntwf < 0 && (mdin->ntwx == 0 || mdin->ioutfm == 0)) {
        WARN(ntwf, "ntwf=-1 has no effect: it adds forces to a NetCDF trajectory, and ntwx=0 or ioutfm=0 "
                   "writes none");
        mdin->ntwf = 0;
    }
    mdin->ntp = mdin->ntt = 0;
    mdin->ntwv = mdin->ntwe = 0;
    keep_constant_weights(rules);
}

unsigned mdin_scope(const Mdin *mdin)
{
    unsigned run = (mdin->igb > 0 ? WITH_GB : WITHOUT_GB) | (mdin->imin ? IN_MINIMISATION : IN_DYNAMICS);
    run |= mdin->nmropt || mdin->jar ? WITH_NMROPT : 0U;
    run |= mdin->igb >= 7 ? WITH_NECK : 0U;
    run |= mdin->igb > 0 && mdin->alpb ? WITH_ALPB : 0U;
    run |= mdin->igb == 8 ? WITH_GBN2 : 0U;
    run |= mdin_has_field(mdin) ? WITH_FIELD : 0U;
    run |= mdin->ibelly ? WITH_BELLY : 0U;
    run |= mdin->plumed ? WITH_PLUMED : 0U;
    run |= mdin->itgtmd ? WITH_TARGET : 0U;
    run |= mdin->ntb > 0 ? WITH_PME : 0U;
    run |= mdin->imin == 0 && mdin->ischeme ? WITH_MIDDLE : 0U;
    run |= mdin->imin == 0 && mdin->iamd ? WITH_AMD : 0U;
    run |= mdin->imin == 0 && mdin->igamd ? WITH_GAMD : 0U;
    run |= mdin->icfe ? WITH_ALCHEMY : 0U;
    run |= mdin->icfe && mdin->ifmbar ? WITH_MBAR : 0U;
    run |= mdin->ntc > 1 ? WITH_SHAKE : 0U;
    run |= mdin->ntr && mdin->restraintmask ? WITH_RESTRAINT_MASK : 0U;
    run |= mdin->ntt == 1 || mdin->ntt == 11 ? WITH_RESCALING_THERMOSTAT : 0U;
    if (mdin->ntp == 0)
        return run;
    run |= mdin->barostat == 1 ? WITH_BERENDSEN_BAROSTAT : WITH_MONTE_CARLO_BAROSTAT;
    return run | WITH_BAROSTAT | (mdin->ntp > 1 && mdin->csurften > 0 ? WITH_INTERFACES : 0U);
}

void mdin_resolve(Mdin *mdin, const char *file, Problems *problems)
{
    const Rules rules = {mdin, file, problems};
    fill_defaults(mdin);
    check_solvent(&rules);
    check_analysis(&rules);
    check_restraints(&rules);
    mdin_check_methods(&rules);
    mdin_check_alchemy(&rules);
    check_nmr(&rules);
    check_bonds(&rules);
    if (mdin->imin)
        check_minimisation(&rules);
    else
        check_dynamics(&rules);
    if (mdin->ntwf < 0 && (mdin->ntwx == 0 || mdin->ioutfm == 0))
        problems_error(problems, file, GIVEN(ntwf),
                       "ntwf=-1 adds forces to a NetCDF trajectory, so it needs ntwx above 0 and ioutfm=1");
}
