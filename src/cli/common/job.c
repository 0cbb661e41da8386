#include "cli/common/job.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/devices.h"
#include "io/namelist.h"

const JobFileKind job_file_kind[JOB_FILES] = {
    [FILE_MDIN] = {"-i", "mdin", "MDIN", "control file"},
    [FILE_PRMTOP] = {"-p", "prmtop", "PARM", "topology"},
    [FILE_INPCRD] = {"-c", "inpcrd", "INPCRD", "starting coordinates"},
    [FILE_REFC] = {"-ref", "refc", "REFC", "reference coordinates, for ntr=1"},
    [FILE_INPTRAJ] = {"-y", "inptraj", "INPTRA", "trajectory to score, for imin=5"},
    [FILE_MDOUT] = {"-o", "mdout", "MDOUT", "log of energies"},
    [FILE_RESTRT] = {"-r", "restrt", "RESTRT", "restart"},
    [FILE_MDCRD] = {"-x", "mdcrd", "MDCRD", "trajectory, for ntwx"},
    [FILE_MDVEL] = {"-v", "mdvel", "MDVEL", "velocities, for ntwv"},
    [FILE_MDFRC] = {"-frc", "mdfrc", "MDFRC", "forces, for ntwf"},
    [FILE_MDEN] = {"-e", "mden", "MDEN", "table of energies, for ntwe"},
    [FILE_MDINFO] = {"-inf", "mdinfo", "MDINFO", "latest energies and speed"},
};

static const struct {
    const char *flag, *feature;
} unsupported[] = {
    {"-A", "appending to output files"},
    {"-cpin", "constant pH"},
    {"-cpout", "constant pH"},
    {"-cprestrt", "constant pH"},
    {"-cein", "constant redox potential"},
    {"-ceout", "constant redox potential"},
    {"-cerestrt", "constant redox potential"},
    {"-amd", "accelerated dynamics"},
    {"-gamd", "Gaussian accelerated dynamics (GaMD)"},
    {"-mtmd", "targeted dynamics"},
    {"-inpdip", "a polarisable force field"},
    {"-rstdip", "a polarisable force field"},
};

void job_default(Job *job)
{
    memset(job, 0, sizeof *job);
    job->device = DEVICE_AUTO;
    job->seed = -1;
    for (int f = 0; f < JOB_FILES; f++)
        (void)snprintf(job->path[f], JOB_PATH_SIZE, "%s", job_file_kind[f].name);
}

bw_status job_set_path(Job *job, JobFile file, const char *path, Error *error)
{
    if (*path == 0 || strlen(path) >= JOB_PATH_SIZE)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s needs a file name of 1 to %d characters",
                    job_file_kind[file].flag, JOB_PATH_SIZE - 1);
    (void)snprintf(job->path[file], JOB_PATH_SIZE, "%s", path);
    job->named[file] = 1;
    return BW_OK;
}

int job_prints_to_stdout(const Job *job)
{
    return strcmp(job->path[FILE_MDOUT], "stdout") == 0;
}

static int file_of_flag(const char *flag)
{
    for (int f = 0; f < JOB_FILES; f++)
        if (strcmp(flag, job_file_kind[f].flag) == 0)
            return f;
    return -1;
}

/* Returns 0 if the flag is not one that stands alone. */
static int set_switch(Job *job, const char *flag)
{
    if (strcmp(flag, "-O") == 0)
        job->overwrite = 1;
    else if (strcmp(flag, "--check") == 0)
        job->check = 1;
    else if (strcmp(flag, "--help") == 0 || strcmp(flag, "-help") == 0 || strcmp(flag, "-h") == 0)
        job->help = 1;
    else if (strcmp(flag, "--version") == 0 || strcmp(flag, "-V") == 0)
        job->version = 1;
    else
        return strcmp(flag, "-AllowSmallBox") == 0;
    return 1;
}

static bw_status parse_devices(const char *list, Job *job, Error *error)
{
    job->device_count = 0;
    for (const char *next = list; next;) {
        const char *item = next;
        if (job->device_count == JOB_DEVICES)
            return FAIL(error, BW_ERROR_ARGUMENT, "--device takes at most %d GPUs", JOB_DEVICES);
        TRY(device_parse_next(&next, &job->device_list[job->device_count], error));
        if (job->device_list[job->device_count++] < 0 && strchr(list, ','))
            return FAIL(error, BW_ERROR_ARGUMENT, "a --device list holds only GPUs' numbers, not \"%.*s\"",
                        (int)strcspn(item, ","), item);
    }
    job->device = job->device_list[0];
    return BW_OK;
}

static bw_status refuse_flag(const char *flag, Error *error)
{
    static const char *const words[] = {"--check", "--device", "--help", "--threads", "--version", "-suffix",
                                        "-ref",    "-frc",     "-inf",   "bench",     "radii"};
    for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; i++)
        if (strcmp(flag, unsupported[i].flag) == 0)
            return FAIL(error, BW_ERROR_UNSUPPORTED, "%s is for %s, which bornwald does not support", flag,
                        unsupported[i].feature);
    const Token typed = {flag, (int)strnlen(flag, JOB_PATH_SIZE)};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (token_distance(typed, words[i]) <= (typed.length > 4 ? 2 : 1))
            return FAIL(error, BW_ERROR_ARGUMENT, "unknown argument %s. The nearest is %s.", flag, words[i]);
    return FAIL(error, BW_ERROR_ARGUMENT, "unknown argument %s. \"bornwald --help\" lists the flags.", flag);
}

static bw_status parse_threads(const char *text, int *threads, Error *error)
{
    long long count = 0;
    if (!namelist_integer((Token){text, (int)strnlen(text, JOB_PATH_SIZE)}, &count) || count < 1 ||
        count > 4096)
        return FAIL(error, BW_ERROR_ARGUMENT, "--threads takes a number from 1 to 4096, not \"%s\"", text);
    *threads = (int)count;
    return BW_OK;
}

static bw_status add_suffix(Job *job, const char *suffix, Error *error)
{
    for (int f = FILE_MDOUT; f < JOB_FILES; f++)
        if (!job->named[f] && snprintf(job->path[f], JOB_PATH_SIZE, "%s.%s", job_file_kind[f].name,
                                       suffix + (*suffix == '.')) >= JOB_PATH_SIZE)
            return FAIL(error, BW_ERROR_ARGUMENT, "the value of -suffix is too long");
    return BW_OK;
}

bw_status job_parse(Job *job, int count, char *const *argument, Error *error)
{
    const char *suffix = NULL;
    for (int i = 0; i < count; i++) {
        if (set_switch(job, argument[i]))
            continue;
        char flag[64];
        const char *joined = strncmp(argument[i], "--", 2) == 0 ? strchr(argument[i], '=') : NULL;
        (void)snprintf(flag, sizeof flag, "%.*s", joined ? (int)(joined - argument[i]) : (int)sizeof flag - 1,
                       argument[i]);
        const int file = file_of_flag(flag), is_device = strcmp(flag, "--device") == 0;
        const int is_threads = strcmp(flag, "--threads") == 0, is_suffix = strcmp(flag, "-suffix") == 0;
        /* pmemd's -l names a log of its parallel timings, which has no counterpart here. */
        if (file < 0 && !is_device && !is_threads && !is_suffix && strcmp(flag, "-l") != 0)
            return refuse_flag(argument[i], error);
        if (!joined && (i + 1 == count || (argument[i + 1][0] == '-' && argument[i + 1][1] != 0)))
            return FAIL(error, BW_ERROR_ARGUMENT, "%s needs a value after it", flag);
        const char *value = joined ? joined + 1 : argument[++i];
        if (file >= 0)
            TRY(job_set_path(job, (JobFile)file, value, error));
        else if (is_device)
            TRY(parse_devices(value, job, error));
        else if (is_threads)
            TRY(parse_threads(value, &job->threads, error));
        else if (is_suffix)
            suffix = value;
    }
    return suffix ? add_suffix(job, suffix, error) : BW_OK;
}
