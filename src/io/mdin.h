/* AMBER's control file. Each key of core/options.def is a field of its name; docs/mdin.md gives their
 * meanings. */
#ifndef BW_IO_MDIN_H
#define BW_IO_MDIN_H

#include "core/options.h"
#include "io/problems.h"

enum {
    MAX_MDIN_BYTES = 4 << 20,
    MAX_MDIN_PATH = 4096 /* with its NUL */
};

typedef long long MDIN_INTEGER;
typedef double MDIN_REAL;
typedef char *MDIN_TEXT; /* NULL if absent or empty */

/* One &wt namelist. */
typedef struct MdinWeight {
#define KEY(...)
#define SETTING(...)
#define WT(kind, name, ...) MDIN_##kind name;
#include "core/options.def"
} MdinWeight;

/* A file that a line such as DISANG=rst names. */
typedef struct MdinFile {
    char *path; /* NULL if there is none, or the run has no use for it */
    int line;
} MdinFile;

typedef struct Mdin {
#define KEY(heading, kind, name, ...) MDIN_##kind name;
#define SETTING(...)
#define WT(...)
#include "core/options.def"

    MdinWeight weight; /* the one being read */
    int ramp_count;
    Ramp ramp[MAX_RAMPS];
    MdinFile disang, dumpave;
    long long dump_interval; /* 0 unless there is a DUMPAVE file to write */
    int rst_line;            /* of the first restraint in mdin itself; 0 if there is none, or nmropt=0 */
    int listing_line;        /* of LISTIN or LISTOUT */

    int lambda_count, lambda_line; /* MBAR's states, with ifmbar=1, and the line of mbar_lambda or 0 */
    double lambda[MAX_LAMBDA_STATES];

    char *text;       /* the whole file, normalised */
    int has_cntrl;    /* if not, the file is no mdin and the fields say nothing */
    char *group_text; /* GROUP input; NULL if there is none */
    int group_line;   /* its first line in the file */

    int line[OPTION_COUNT]; /* where each key was last given; see mdin_line */
} Mdin;

/* Every mistake, unsupported setting and contradiction goes to `problems`, under the name `file`. Defaults
 * that depend on other keys are filled in. Call mdin_free whatever the outcome. */
void mdin_parse(const char *text, size_t size, const char *file, Mdin *mdin, Problems *problems);
void mdin_read(const char *path, Mdin *mdin, Problems *problems);
void mdin_free(Mdin *mdin);

/* Every key at its default, as if from an empty &cntrl but without mdin_resolve. */
void mdin_default(Mdin *mdin);

/* The methods that the run uses, as the bits of Option.scope. */
unsigned mdin_scope(const Mdin *mdin);

static inline int mdin_has_nmr_restraints(const Mdin *mdin)
{
    return mdin->disang.path || mdin->rst_line;
}

/* Of the middle integrator's thermostat; 0 if the run has none. */
static inline double mdin_middle_friction(const Mdin *mdin)
{
    return mdin->imin == 0 && mdin->ischeme && mdin->ithermostat ? mdin->therm_par : 0;
}

static inline int mdin_gathers_statistics(const Mdin *mdin)
{
    return mdin->igamd && (mdin->ntcmd > 0 || mdin->nteb > 0);
}

static inline int mdin_has_field(const Mdin *mdin)
{
    return mdin->efx != 0 || mdin->efy != 0 || mdin->efz != 0;
}

/* Whether the GROUP input is to name the atoms that move. */
static inline int mdin_has_belly_group(const Mdin *mdin)
{
    return mdin->ibelly && !mdin->bellymask;
}

/* The value of a key that is not a text. */
double mdin_number(const Mdin *mdin, const Option *option);

/* The line that set this field of `mdin`; 0 if it has its default. */
int mdin_line(const Mdin *mdin, const void *field);

/* The last stage of mdin_parse: dependent defaults, and the rules that tie keys together. */
void mdin_resolve(Mdin *mdin, const char *file, Problems *problems);

#endif
