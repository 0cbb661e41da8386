#include "cli/common/job.h"

#include <stdio.h>
#include <string.h>

#include "cli/common/devices.h"

const JobFileKind job_file_kind[JOB_FILES] = {
    [FILE_MDIN] = {"-i", "mdin", "MDIN", "control file"},
    [FILE_PRMTOP] = {"-p", "prmtop", "PARM", "topology"},
    [FILE_INPCRD] = {"-c", "inpcrd", "INPCRD", "starting coordinates"},
    [FILE_REFC] = {"-ref", "refc", "REFC", "reference coordinates, for ntr=1 and itgtmd=1"},
    [FILE_INPTRAJ] = {"-y", "inptraj", "INPTRA", "trajectory to score, for imin=5"},
    [FILE_DISANG] = {"DISANG", "", "DISANG", "NMR restraints"},
    [FILE_PLUMED] = {"plumedfile", "plumed.dat", "PLUMED", "PLUMED's input"},
    [FILE_GAMD_START] = {"irest_gamd", "", "GAMDIN", "GaMD's statistics so far"},
    [FILE_MDOUT] = {"-o", "mdout", "MDOUT", "log of energies"},
    [FILE_RESTRT] = {"-r", "restrt", "RESTRT", "restart"},
    [FILE_MDCRD] = {"-x", "mdcrd", "MDCRD", "trajectory, for ntwx"},
    [FILE_MDVEL] = {"-v", "mdvel", "MDVEL", "velocities, for ntwv"},
    [FILE_MDFRC] = {"-frc", "mdfrc", "MDFRC", "forces, for ntwf"},
    [FILE_MDEN] = {"-e", "mden", "MDEN", "table of energies, for ntwe"},
    [FILE_MDINFO] = {"-inf", "mdinfo", "MDINFO", "latest energies and speed"},
    [FILE_DUMPAVE] = {"DUMPAVE", "", "DUMPAVE", "values of the NMR restraints"},
    [FILE_AMD_LOG] = {"-amd", "amd.log", "AMDLOG", "log of the boost, for iamd"},
    [FILE_GAMD_LOG] = {"-gamd", "gamd.log", "GAMDLOG", "log of the boost, for igamd"},
    [FILE_GAMD_RESTART] = {"-gamdrst", "gamd-restart.dat", "GAMDRST",
                           "statistics of igamd; irest_gamd=1 reads them"},
};

static const Flag UNSUPPORTED_FLAGS[] = {{"-cpin", .unsupported = "constant pH"},
                                         {"-cpout", .unsupported = "constant pH"},
                                         {"-cprestrt", .unsupported = "constant pH"},
                                         {"-cein", .unsupported = "constant redox potential"},
                                         {"-ceout", .unsupported = "constant redox potential"},
                                         {"-cerestrt", .unsupported = "constant redox potential"},
                                         {"-mtmd", .unsupported = "targeted dynamics with several targets"},
                                         {"-inpdip", .unsupported = "a polarisable force field"},
                                         {"-rstdip", .unsupported = "a polarisable force field"},
                                         {0}};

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

static bw_status read_devices(const Flag *flag, const char *list, Error *error)
{
    Job *job = flag->target;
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

static bw_status add_suffix(Job *job, const char *suffix, Error *error)
{
    for (int f = FILE_MDOUT; f < JOB_FILES; f++)
        if (!job->named[f] && snprintf(job->path[f], JOB_PATH_SIZE, "%s.%s", job_file_kind[f].name,
                                       suffix + (*suffix == '.')) >= JOB_PATH_SIZE)
            return FAIL(error, BW_ERROR_ARGUMENT, "the value of -suffix is too long");
    return BW_OK;
}

bw_status job_parse(Job *job, const Flag *extra, int count, char *const *argument, Error *error)
{
    const char *path[JOB_FILES] = {0}, *suffix = NULL;
    int allow_small_box = 0; /* pmemd.cuda's flag; small boxes need none here */
    Flag files[JOB_FILES + 1] = {{0}};
    for (int f = 0, flags = 0; f < JOB_FILES; f++)
        if (job_file_has_flag(f))
            files[flags++] = (Flag){job_file_kind[f].flag, flag_path, .target = (void *)&path[f]};
    const Flag own[] = {{"-O", flag_switch, .target = &job->overwrite},
                        {"-A", flag_switch, .target = &job->append},
                        {"--check", flag_switch, .target = &job->check},
                        {"--device", read_devices, .target = job},
                        {"--threads", flag_int, .target = &job->threads, .least = 1, .most = 4096},
                        {"-suffix", flag_text, .target = (void *)&suffix},
                        {"--help", flag_switch, .target = &job->help},
                        {"-help", flag_switch, .target = &job->help},
                        {"-h", flag_switch, .target = &job->help},
                        {"--version", flag_switch, .target = &job->version},
                        {"-V", flag_switch, .target = &job->version},
                        {"-AllowSmallBox", flag_switch, .target = &allow_small_box},
                        {"-l", .read = flag_ignored}, /* pmemd's log of parallel timings */
                        {0}};
    const Flag *const tables[] = {extra, files, own, UNSUPPORTED_FLAGS};
    TRY(flags_parse_tables("bornwald", (FlagTables){tables, 4}, count, argument, error));
    for (int f = 0; f < JOB_FILES; f++)
        if (path[f])
            TRY(job_set_path(job, (JobFile)f, path[f], error));
    return suffix ? add_suffix(job, suffix, error) : BW_OK;
}
