/* The keys that bornwald does not act on. docs/mdin.md lists them, and a test keeps the two in step. */
#include "io/mdin_keys.h"

static const char GB_PARAMETER[] = "pmemd's form of GBn2's parameters (set sander's: Sh, gbalphaH and so on)";

const MdinSwitch mdin_switches[] = {
    {"cntrl", "ifqnt", "0", "QM/MM", ALWAYS},
    {"cntrl", "icfe ifsc ifmbar emil_do_calc emil_sc", "0", "thermodynamic integration", ALWAYS},
    {"cntrl", "crgmask", "", "thermodynamic integration", ALWAYS},
    {"cntrl", "scaledmd", "0", "scaled dynamics", ALWAYS},
    {"cntrl", "iamdlag w_amd", "0", "a variant of accelerated dynamics", WITH_AMD},
    {"cntrl", "icnstph iphmd", "0", "constant pH", ALWAYS},
    {"cntrl", "icnste", "0", "constant redox potential", ALWAYS},
    {"cntrl", "iamoeba", "0", "the AMOEBA force field", ALWAYS},
    {"cntrl", "ipol ipgm", "0", "a polarisable force field", ALWAYS},
    {"cntrl", "iscale", "0", "NMR refinement", ALWAYS},
    {"cntrl", "ineb", "0", "the nudged elastic band", ALWAYS},
    {"cntrl", "isgld", "0", "self-guided dynamics", ALWAYS},
    {"cntrl", "infe", "0", "the NFE toolkit", ALWAYS},
    {"cntrl", "ipimd ievb itimass ilscivr", "0", "path integrals or EVB", ALWAYS},
    {"cntrl", "ipb irism", "0", "a Poisson-Boltzmann or RISM solvent", ALWAYS},
    {"cntrl", "ips idegauss", "0", "the isotropic periodic sum", ALWAYS},
    {"cntrl", "iemap iextpot", "0", "an external map or potential", ALWAYS},
    {"cntrl", "efn efphase effreq", "0", "an electric field that varies with time or the cell", WITH_FIELD},
    {"cntrl", "mcwat", "0", "Monte Carlo water moves", ALWAYS},
    {"cntrl", "ivcap", "0, 2", "a water cap", ALWAYS},
    {"cntrl", "iesp", "0", "the electrostatic potential in mdout", ALWAYS},
    {"cntrl", "nrespai", "1", "a third length of time step", IN_DYNAMICS},
    {"cntrl", "isynctraj ionstepvelocities", "0", "another timing of trajectory frames", IN_DYNAMICS},
    {"cntrl", "ndfmin", "0", "another count of degrees of freedom", IN_DYNAMICS},
    {"cntrl", "ifswitch", "0", "a switching function other than fswitch", ALWAYS},
    {"cntrl", "plj1264", "-1, 0", "the atom-specific 12-6-4 term", ALWAYS},
    {"cntrl", "vv", "0", "quenched velocity Verlet", IN_DYNAMICS},
    {"cntrl", "baro_stochastic", "0", "the stochastic barostat", WITH_BAROSTAT},
    {"cntrl", "hybridgb", "0", "hybrid-solvent replica exchange", ALWAYS},
    {"cntrl", "ifcr", "0", "charge relocation", ALWAYS},
    {"cntrl", "ilrt", "0", "linear response theory", ALWAYS},
    {"cntrl", "vdwmodel", "0", "another form of the van der Waals term", ALWAYS},
    {"cntrl", "vdwscale", "1", "scaling the van der Waals term", ALWAYS},
    {"cntrl", "scee", "1.2", "a 1-4 scale outside the prmtop (set it with ParmEd)", ALWAYS},
    {"cntrl", "scnb", "2", "a 1-4 scale outside the prmtop (set it with ParmEd)", ALWAYS},
    {"cntrl", "es_cutoff vdw_cutoff", "0", "a cutoff per term (set cut)", ALWAYS},
    {"cntrl", "screen_h", "1.425952", GB_PARAMETER, WITH_GBN2},
    {"cntrl", "screen_c", "1.058554", GB_PARAMETER, WITH_GBN2},
    {"cntrl", "screen_n", "0.733599", GB_PARAMETER, WITH_GBN2},
    {"cntrl", "screen_o", "1.061039", GB_PARAMETER, WITH_GBN2},
    {"cntrl", "screen_s", "-0.703469", GB_PARAMETER, WITH_GBN2},
    {"cntrl", "screen_p", "0.5", GB_PARAMETER, WITH_GBN2},
    {"cntrl", "gbalpha_* gbbeta_* gbgamma_* screen_hnu screen_cnu screen_nnu screen_onu screen_pnu", NULL,
     GB_PARAMETER, WITH_GBN2},
    {"ewald", "ew_type", "0", "the plain Ewald sum", WITH_PME},
    {"ewald", "use_pme", "1", "leaving out the reciprocal sum", WITH_PME},
    {"ewald", "eedmeth", "1, 2, 3", "another form of Coulomb's law", WITH_PME},
    {"ewald", "eedmeth", "1, 2, 3, 4", "another form of Coulomb's law", WITHOUT_GB},
    {"ewald", "ee_type", "1", "another switching function for the direct sum", WITHOUT_GB},
    {"ewald", "frameon", "1", "free extra points", WITHOUT_GB},
    {"ewald", "a b c alpha beta gamma", "0", "a cell that is not the coordinate file's", WITH_PME},
    {"ewald", "fft_grids_per_ang", "1", "another grid density (set nfft1, nfft2 and nfft3)", WITH_PME},
    {0},
};

const MdinIdleKeys mdin_idle_keys[] = {
    {"cntrl", "nsnb ntrx jfastw watnam owtnm hwtnm1 hwtnm2 vrand mdinfo_flush_interval mdout_flush_interval "
              "no_ntt3_sync lastist lastrst iwrap_mask pencut noeskp ipnlty mxsub scalm tausw"},
    {"cntrl", "clambda klambda scalpha scbeta timask1 timask2 scmask scmask1 scmask2 logdvdl dvdl_norest "
              "dynlmb tishake bar_* mbar_* gti_*"},
    {"cntrl", ""
              "scaledmd_lambda"},
    {"cntrl", "solvph solve ntcnstph ntcnste ntrelax ntrelaxe skmin "
              "skmax tsgavg sgft tempsg fcap dec_verbose inp "
              ""},
    {"cntrl", "ntcx ntcc nconp ntn ntpp nrc taur dele dtemp dxm heat timlim iyammp imcdo profile_mpi "
              "cut_inner vfac tmode temp0les rdt ene_avg_sampling"},
    {"cntrl", "cutcap xcap ycap zcap xlorth ylorth zlorth xorth yorth zorth forth mipsx mipsy mipsz mipso "
              "gridips raips dvbips gammamap cropt crcut crskin crin crprintcharges lrt_interval lrtmask"},
    {"cntrl", "ethreshd_w alphad_w ethreshp_w alphap_w isgsta isgend sgtype sgsize sgff sgfg "
              "tsgavp sgmask repcrd numwatkeep reservoir_exchange_step mccycles mccycles_e"},
    {"cntrl", "therm_vol nchain nkija idistr sinrtau icorf_lsc restart_cmd eq_cmd adiab_param"},
    {"cntrl",
     "ala arg asn asp cys gln glu gly his hip ile leu lys met phe pro ser thr triptophan tyr valine bb"},
    {"ewald", "verbose nbflag nbtell eedtbdns rsum_tol mlimit maxexp column_fft skin_permit"},
    {"ewald", "ischrgd gridpointers nquench diptol dipmass diptau maxiter indmeth irstdip scaldip "
              "use_axis_opt fft_blk_y_divisor excl_recip excl_master atm_redist_freq"},
    {0},
};
