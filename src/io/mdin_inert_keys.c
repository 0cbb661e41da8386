/* The keys that bornwald does not act on. docs/mdin.md lists them, and a test keeps the two in step. */
#include "io/mdin_keys.h"

const MdinSwitch mdin_switches[] = {
    {"cntrl", "ifqnt", "0", "QM/MM"},
    {"cntrl", "icfe ifsc ifmbar", "0", "thermodynamic integration"},
    {"cntrl", "crgmask", "", "thermodynamic integration"},
    {"cntrl", "igamd", "0", "Gaussian accelerated dynamics (GaMD)"},
    {"cntrl", "iamd scaledmd", "0", "accelerated or scaled dynamics"},
    {"cntrl", "icnstph iphmd", "0", "constant pH"},
    {"cntrl", "icnste", "0", "constant redox potential"},
    {"cntrl", "temp0les", "-1", "locally enhanced sampling (LES)"},
    {"cntrl", "iamoeba", "0", "the AMOEBA force field"},
    {"cntrl", "ipol ipgm", "0", "a polarisable force field"},
    {"cntrl", "jar", "0", "steered dynamics, which needs DISANG"},
    {"cntrl", "iscale", "0", "NMR refinement"},
    {"cntrl", "ibelly", "0", "freezing atoms (restrain them with ntr=1)"},
    {"cntrl", "noshakemask", "", "leaving atoms out of SHAKE"},
    {"cntrl", "itgtmd", "0", "targeted dynamics"},
    {"cntrl", "ineb", "0", "the nudged elastic band"},
    {"cntrl", "isgld", "0", "self-guided dynamics"},
    {"cntrl", "plumed infe", "0", "PLUMED or the NFE toolkit"},
    {"cntrl", "ipimd ievb", "0", "path integrals or EVB"},
    {"cntrl", "ipb irism", "0", "a Poisson-Boltzmann or RISM solvent"},
    {"cntrl", "ips", "0", "the isotropic periodic sum"},
    {"cntrl", "iemap iextpot", "0", "an external map or potential"},
    {"cntrl", "efx efy efz", "0", "an electric field"},
    {"cntrl", "mcwat", "0", "Monte Carlo water moves"},
    {"cntrl", "ivcap", "0, 2", "a water cap"},
    {"cntrl", "idecomp", "0", "energy decomposition"},
    {"cntrl", "iesp rbornstat", "0", "extra analysis in mdout"},
    {"cntrl", "nrespa nrespai", "1", "multiple time steps"},
    {"cntrl", "ischeme", "0", "the middle-thermostat integrator"},
    {"cntrl", "isynctraj ionstepvelocities", "0", "another timing of trajectory frames"},
    {"cntrl", "baroscalingdir", "0", "scaling one axis of the cell"},
    {"cntrl", "ndfmin", "0", "another count of degrees of freedom"},
    {"cntrl", "ifswitch", "0", "a switching function other than fswitch"},
    {"cntrl", "alpb rdt", "0", "a variant of generalized Born"},
    {"cntrl", "plj1264", "0", "the atom-specific 12-6-4 term"},
    {"cntrl", "scee", "1.2", "a 1-4 scale outside the prmtop (set it with ParmEd)"},
    {"cntrl", "scnb", "2", "a 1-4 scale outside the prmtop (set it with ParmEd)"},
    {"cntrl", "es_cutoff vdw_cutoff", "0", "a cutoff per term (set cut)"},
    {"cntrl", "gbalpha* gbbeta* gbgamma* gbneckscale screen_* sh sc sn so ss sp", NULL,
     "changing the parameters of a GB model"},
    {"ewald", "ew_type", "0", "the plain Ewald sum"},
    {"ewald", "use_pme", "1", "leaving out the reciprocal sum"},
    {"ewald", "eedmeth", "1, 2, 3", "another form of Coulomb's law"},
    {"ewald", "frameon", "1", "free extra points"},
    {"ewald", "a b c alpha beta gamma", "0", "a cell that is not the coordinate file's"},
    {"ewald", "fft_grids_per_ang", "1", "another grid density (set nfft1, nfft2 and nfft3)"},
    {"wt", "iinc imult", "0", "a stepped or geometric change"},
    {0},
};

const MdinIdleKeys mdin_idle_keys[] = {
    {"cntrl", "nsnb ntrx jfastw watnam owtnm hwtnm1 hwtnm2 vrand mdinfo_flush_interval mdout_flush_interval "
              "no_ntt3_sync lastist lastrst iwrap_mask bellymask pencut noeskp ipnlty mxsub scalm tausw"},
    {"cntrl", "clambda klambda scalpha scbeta timask1 timask2 scmask scmask1 scmask2 logdvdl dvdl_norest "
              "dynlmb tishake bar_* mbar_* gti_*"},
    {"cntrl", "ie iep ied irest_gamd ntcmd ntcmdprep nteb ntebprep sigma0p sigma0d ethreshp ethreshd alphap "
              "alphad scaledmd_lambda"},
    {"cntrl", "solvph solve ntcnstph ntcnste ntrelax ntrelaxe tgtrmsd tgtmdfrc tgtrmsmask tgtfitmask skmin "
              "skmax tsgavg sgft tempsg plumedfile efn efphase effreq fcap arad dec_verbose inp ithermostat "
              "therm_par"},
    {"ewald", "verbose nbflag nbtell eedtbdns rsum_tol mlimit maxexp column_fft skin_permit"},
    {0},
};
