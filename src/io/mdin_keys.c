/* The tables of io/mdin_keys.h. docs/mdin.md lists them, and a test keeps the two in step. */
#include "io/mdin_keys.h"

#include <float.h>

#define MANY 1e15 /* steps; the library hands out step counts as doubles, which are exact below 9e15 */
#define HUGE_REAL DBL_MAX
#define ABOVE_ZERO DBL_MIN

#define FIELD(namelist, name, type) namelist, #name, type, offsetof(Mdin, name)
#define CHOICE(namelist, name, fallback, choices, others)                                                    \
    {                                                                                                        \
        FIELD(namelist, name, KEY_INTEGER), fallback, 0, 0, choices, others                                  \
    }
#define INTEGER(namelist, name, fallback, least, most)                                                       \
    {                                                                                                        \
        FIELD(namelist, name, KEY_INTEGER), fallback, least, most, NULL, NULL                                \
    }
#define REAL(namelist, name, fallback, least)                                                                \
    {                                                                                                        \
        FIELD(namelist, name, KEY_REAL), fallback, least, HUGE_REAL, NULL, NULL                              \
    }
#define WEIGHT(name, type, most)                                                                             \
    {                                                                                                        \
        "wt", #name, type, offsetof(Mdin, weight.name), 0, 0, most, NULL, NULL                               \
    }

const MdinKey mdin_keys[] = {
    CHOICE("cntrl", imin, 0, "0, 1, 5", "6 and 7 are dynamics from each frame and the socket server"),
    CHOICE("cntrl", ntx, 1, "1, 2, 4, 5, 6, 7", NULL),
    CHOICE("cntrl", irest, 0, "0, 1", NULL),
    CHOICE("cntrl", nmropt, 0, "0, 1, 2", NULL),

    CHOICE("cntrl", ntxo, 2, "1, 2", NULL),
    INTEGER("cntrl", ntpr, 50, 0, MANY),
    INTEGER("cntrl", ntave, 0, 0, MANY),
    INTEGER("cntrl", ntwr, 0, -MANY, MANY),
    CHOICE("cntrl", iwrap, 0, "0, 1", "2 wraps around iwrap_mask"),
    INTEGER("cntrl", ntwx, 0, 0, MANY),
    INTEGER("cntrl", ntwv, 0, -1, MANY),
    INTEGER("cntrl", ntwf, 0, -1, MANY),
    INTEGER("cntrl", ntwe, 0, 0, MANY),
    CHOICE("cntrl", ioutfm, 1, "0, 1", NULL),
    INTEGER("cntrl", ntwprt, 0, 0, 1e9),

    CHOICE("cntrl", ntr, 0, "0, 1", NULL),
    REAL("cntrl", restraint_wt, 0, 0),
    {FIELD("cntrl", restraintmask, KEY_TEXT), 0, 0, 0, NULL, NULL},

    INTEGER("cntrl", maxcyc, 1, 0, MANY),
    INTEGER("cntrl", ncyc, 10, 0, MANY),
    CHOICE("cntrl", ntmin, 1, "0, 1, 2", "3 and 4 are the XMIN and LMOD minimisers"),
    REAL("cntrl", dx0, 0.01, ABOVE_ZERO),
    REAL("cntrl", drms, 1e-4, 0),

    INTEGER("cntrl", nstlim, 1, 0, MANY),
    INTEGER("cntrl", numexchg, 0, 0, 2e9),
    INTEGER("cntrl", nscm, 1000, 0, MANY),
    REAL("cntrl", t, 0, -HUGE_REAL),
    REAL("cntrl", dt, 0.001, 0),

    CHOICE("cntrl", ntt, 0, "0, 1, 3, 11", "2, 9 and 10 are the Andersen and isokinetic thermostats"),
    INTEGER("cntrl", ig, -1, -1, 9e18),
    REAL("cntrl", temp0, 300, 0),
    REAL("cntrl", tempi, 0, 0),
    REAL("cntrl", tautp, 1, 0),
    REAL("cntrl", gamma_ln, 0, 0),
    REAL("cntrl", vlimit, 0, -HUGE_REAL),

    CHOICE("cntrl", ntp, 0, "0, 1, 2, 3", "4 moves the cell toward a target volume"),
    CHOICE("cntrl", barostat, 1, "1, 2", NULL),
    INTEGER("cntrl", mcbarint, 100, 1, 1e9),
    REAL("cntrl", pres0, 1, -HUGE_REAL),
    REAL("cntrl", comp, 44.6, 0),
    REAL("cntrl", taup, 1, 0),
    CHOICE("cntrl", csurften, 0, "0, 1, 2, 3", NULL),
    REAL("cntrl", gamma_ten, 0, -HUGE_REAL),
    INTEGER("cntrl", ninterface, 2, 1, 1e9),

    CHOICE("cntrl", ntc, 1, "1, 2, 3", NULL),
    REAL("cntrl", tol, 1e-5, ABOVE_ZERO),
    CHOICE("cntrl", ntf, 1, "1, 2, 3", "4 to 8 leave out angles, torsions or every term"),
    CHOICE("cntrl", ntb, 1, "0, 1, 2", NULL),
    REAL("cntrl", cut, 8, ABOVE_ZERO),
    REAL("cntrl", dielc, 1, ABOVE_ZERO),
    REAL("cntrl", fswitch, -1, -HUGE_REAL),
    CHOICE("cntrl", lj1264, -1, "-1, 0, 1", NULL),

    CHOICE("cntrl", igb, 0, "0, 1, 2, 5, 6, 7, 8", "10 is Poisson-Boltzmann"),
    REAL("cntrl", intdiel, 1, ABOVE_ZERO),
    REAL("cntrl", extdiel, 78.5, ABOVE_ZERO),
    REAL("cntrl", saltcon, 0, 0),
    REAL("cntrl", rgbmax, 25, ABOVE_ZERO),
    REAL("cntrl", offset, 0.09, 0),
    CHOICE("cntrl", gbsa, 0, "0, 1", "2 and 3 are the recursive and the pairwise surface areas"),
    REAL("cntrl", surften, 0.005, -HUGE_REAL),

    INTEGER("ewald", nfft1, 0, 0, 1e9),
    INTEGER("ewald", nfft2, 0, 0, 1e9),
    INTEGER("ewald", nfft3, 0, 0, 1e9),
    CHOICE("ewald", order, 4, "4, 5, 6", NULL),
    REAL("ewald", dsum_tol, 1e-5, ABOVE_ZERO),
    REAL("ewald", ew_coeff, 0, 0),
    REAL("ewald", skinnb, 2, 0),
    CHOICE("ewald", vdwmeth, 1, "0, 1", "2 is Lennard-Jones PME"),
    CHOICE("ewald", netfrc, 1, "0, 1", NULL),
    CHOICE("ewald", opt_infl, 1, "0, 1", NULL),
    CHOICE("ewald", chngmask, 1, "0, 1", NULL),

    WEIGHT(type, KEY_TEXT, 0),
    WEIGHT(istep1, KEY_INTEGER, MANY),
    WEIGHT(istep2, KEY_INTEGER, MANY),
    WEIGHT(value1, KEY_REAL, HUGE_REAL),
    WEIGHT(value2, KEY_REAL, HUGE_REAL),
    {0},
};

_Static_assert(sizeof mdin_keys / sizeof *mdin_keys <= MAX_MDIN_KEYS, "Mdin.line needs an entry per key");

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
