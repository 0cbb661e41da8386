/* What a group's command line and group file ask for. Every process holds the whole plan. */
#ifndef BW_CLI_MULTI_GROUPFILE_H
#define BW_CLI_MULTI_GROUPFILE_H

#include "cli/common/job.h"
#include "io/mdin.h"

enum {
    MAX_MEMBERS = 4096,
    MAX_LISTED_DEVICES = 256
};

/* The values of -rem. */
enum {
    REM_NONE = 0,
    REM_TEMPERATURE = 1,
    REM_HAMILTONIAN = 3
};

typedef struct PlannedMember {
    Job job;
    int line;         /* in the group file */
    int names_device; /* that line has a --device */
    Mdin mdin;
    int mdin_is_good;
} PlannedMember;

/* All zero at first. */
typedef struct GroupPlan {
    Job common; /* the command line's flags, which are each member's defaults */
    const char *file;
    int count;
    PlannedMember *member;
    int device_count, device[MAX_LISTED_DEVICES]; /* of --device */
    int rem, names_rem;
    char remlog[JOB_PATH_SIZE];
    int names_remlog;
} GroupPlan;

/* The plan keeps pointers into `argv`. */
bw_status plan_parse_command(GroupPlan *plan, int argc, char *const *argv, Error *error);
/* Reads the group file and each member's mdin, whose mistakes are left for that member to report. */
void plan_read_members(GroupPlan *plan, Problems *problems);
/* Refuses a file that one member would write and another would write or read. Changes no file. */
void plan_check_paths(const GroupPlan *plan, Problems *problems);
void plan_free(GroupPlan *plan);

#endif
