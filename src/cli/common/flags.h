/* The argument parser of every subcommand, and of a groupfile's lines. A caller lists its flags in a table:
 *
 *     const Flag flags[] = {{"--csv", flag_switch, .target = &csv},
 *                           {"--laps", flag_count, .target = &laps, .least = 2, .most = 1e6},
 *                           {FLAG_OPERAND, add_folder, .target = &folders},
 *                           {0}};
 *
 * A flag's value is the next argument, or follows "=" if the flag has two dashes. Names must be whole:
 * getopt_long_only would take sander's -cpin for a run of letters, and a misspelt flag for a short form. */
#ifndef BW_CLI_COMMON_FLAGS_H
#define BW_CLI_COMMON_FLAGS_H

#include "core/status.h"

/* The name of the row that gets each argument with no dash before it. */
#define FLAG_OPERAND ""

typedef struct Flag Flag;
/* Called each time the flag is given. */
typedef bw_status FlagReader(const Flag *flag, const char *value, Error *error);

struct Flag {
    const char *name; /* NULL ends the table */
    FlagReader *read;
    void *target;
    double least, most;      /* of a number */
    const char *unsupported; /* a feature that we lack: the flag is refused by its name, and has no reader */
};

FlagReader flag_switch;  /* takes no value, and sets an int to 1 */
FlagReader flag_text;    /* const char *, pointing into the arguments */
FlagReader flag_path;    /* the same, but not empty */
FlagReader flag_int;     /* int */
FlagReader flag_count;   /* long long */
FlagReader flag_real;    /* double */
FlagReader flag_ignored; /* takes a value, and has no target */

/* For a reader of its own, such as one that appends to a list: a number within the flag's range. */
bw_status flag_parse_real(const Flag *flag, const char *value, double *number, Error *error);
bw_status flag_parse_count(const Flag *flag, const char *value, long long *count, Error *error);

/* `command`, as "bornwald bench", is for messages. The arguments exclude the command's own name. */
bw_status flags_parse(const char *command, const Flag *flags, int count, char *const *argument, Error *error);

/* Several tables as one. An earlier one has precedence, and NULL stands for an empty one. */
typedef struct FlagTables {
    const Flag *const *table;
    int count;
} FlagTables;
bw_status flags_parse_tables(const char *command, FlagTables tables, int count, char *const *argument,
                             Error *error);

/* Whether `typed` is close enough to `name` to be a misspelling of it. */
int is_misspelling(const char *typed, const char *name);

#endif
