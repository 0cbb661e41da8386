/* AMBER's control file. Fields carry the names of its keys; docs/mdin.md gives their meanings. */
#ifndef BW_IO_MDIN_H
#define BW_IO_MDIN_H

#include "core/settings.h"
#include "io/problems.h"

enum {
    MAX_MDIN_BYTES = 4 << 20,
    MAX_MDIN_KEYS = 128 /* that have a field */
};

/* One &wt namelist. */
typedef struct MdinWeight {
    char *type;
    long long istep1, istep2;
    double value1, value2;
} MdinWeight;

typedef struct Mdin {
    /* &cntrl */
    long long imin, ntx, irest, nmropt;
    long long ntxo, ntpr, ntave, ntwr, iwrap, ntwx, ntwv, ntwf, ntwe, ioutfm, ntwprt;
    long long ntr;
    double restraint_wt;
    char *restraintmask; /* NULL if absent or empty */
    long long maxcyc, ncyc, ntmin;
    double dx0, drms;
    long long nstlim, nscm, numexchg;
    double t, dt;
    long long ntt, ig;
    double temp0, tempi, tautp, gamma_ln, vlimit;
    long long ntp, barostat, mcbarint, csurften, ninterface;
    double pres0, comp, taup, gamma_ten;
    long long ntc, ntf, ntb, lj1264;
    double tol, cut, dielc, fswitch;
    long long igb, gbsa;
    double intdiel, extdiel, saltcon, rgbmax, offset, surften;

    /* &ewald */
    long long nfft1, nfft2, nfft3, order, vdwmeth, netfrc, opt_infl, chngmask;
    double dsum_tol, ew_coeff, skinnb;

    /* &wt */
    MdinWeight weight; /* the one being read */
    int ramp_count;
    TemperatureRamp ramp[MAX_TEMPERATURE_RAMPS];

    char *text;    /* the whole file, normalised */
    int has_cntrl; /* if not, the file is no mdin and the fields say nothing */
    char title[81];
    char *group_text; /* GROUP input; NULL if there is none */
    int group_line;   /* its first line in the file */

    int line[MAX_MDIN_KEYS]; /* where each key was last given; see mdin_line */
} Mdin;

/* Every mistake, unsupported setting and contradiction goes to `problems`, under the name `file`. Defaults
 * that depend on other keys are filled in. Call mdin_free whatever the outcome. */
void mdin_parse(const char *text, size_t size, const char *file, Mdin *mdin, Problems *problems);
void mdin_read(const char *path, Mdin *mdin, Problems *problems);
void mdin_free(Mdin *mdin);

/* The line that set this field of `mdin`; 0 if it has its default. */
int mdin_line(const Mdin *mdin, const void *field);

/* The last stage of mdin_parse: dependent defaults, and the rules that tie keys together. */
void mdin_resolve(Mdin *mdin, const char *file, Problems *problems);

#endif
