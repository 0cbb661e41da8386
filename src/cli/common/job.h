/* What one command line asks for: sander's flags, and our own. */
#ifndef BW_CLI_COMMON_JOB_H
#define BW_CLI_COMMON_JOB_H

#include "bornwald_team.h"
#include "cli/common/flags.h"
#include "core/status.h"

typedef enum JobFile {
    FILE_MDIN,
    FILE_PRMTOP,
    FILE_INPCRD,
    FILE_REFC,
    FILE_INPTRAJ,
    FILE_DISANG, /* this, the next two and FILE_DUMPAVE have no flag; see paths_follow_mdin */
    FILE_PLUMED,
    FILE_GAMD_START,
    FILE_MDOUT, /* the first output */
    FILE_RESTRT,
    FILE_MDCRD,
    FILE_MDVEL,
    FILE_MDFRC,
    FILE_MDEN,
    FILE_MDINFO,
    FILE_DUMPAVE,
    FILE_AMD_LOG,
    FILE_GAMD_LOG,
    FILE_GAMD_RESTART,
    JOB_FILES
} JobFile;

typedef struct JobFileKind {
    const char *flag;  /* or the key in mdin */
    const char *name;  /* the default path */
    const char *label; /* in mdout */
    const char *meaning;
} JobFileKind;

extern const JobFileKind job_file_kind[JOB_FILES];

static inline int job_file_has_flag(int file)
{
    return *job_file_kind[file].flag == '-';
}

enum {
    JOB_PATH_SIZE = 4096,
    JOB_DEVICES = 64,
    DEVICE_AUTO = -100 /* the first GPU, or the CPU if there is none */
};

/* Owns no memory, so it may be copied. */
typedef struct Job {
    char path[JOB_FILES][JOB_PATH_SIZE];
    int named[JOB_FILES];                       /* a flag gave the path */
    int overwrite, append;                      /* -O and -A */
    int device;                                 /* a CUDA ordinal, BW_DEVICE_CPU or DEVICE_AUTO */
    int device_count, device_list[JOB_DEVICES]; /* all that --device names; `device` is the first */
    bw_team *team;                              /* that shares this run (cli/common/ranks.h); or NULL */
    int threads;                                /* of the CPU back end; 0: OpenMP's choice */
    int concurrent_jobs; /* jobs of this process that share its device, itself included; 0 outside a group */
    int check, help, version;
    int show_progress;
    long long seed; /* for ig=-1; negative: the run draws one */
    int is_replica; /* of replica exchange */
    int silent;     /* takes part in a run, but writes no file and no warning */
} Job;

/* Default file names, on DEVICE_AUTO. */
void job_default(Job *job);
bw_status job_set_path(Job *job, JobFile file, const char *path, Error *error);

/* Applies flags, without the program's name, to a job that has its defaults. `extra`, which may be NULL,
 * lists the caller's own flags, and has precedence. */
bw_status job_parse(Job *job, const Flag *extra, int count, char *const *argument, Error *error);

/* Whether mdout goes to standard output, as with sander's "-o stdout". */
int job_prints_to_stdout(const Job *job);

#endif
