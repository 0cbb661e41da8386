#include "cli/common/flags.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/text.h"

bw_status flag_parse_real(const Flag *flag, const char *value, double *number, Error *error)
{
    char *end = NULL;
    *number = strtod(value, &end);
    if (end != value && *end == 0 && isfinite(*number) && *number >= flag->least && *number <= flag->most)
        return BW_OK;
    if (isinf(flag->most))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s takes a number of %g or more, not \"%s\"", flag->name,
                    flag->least, value);
    return FAIL(error, BW_ERROR_ARGUMENT, "%s takes a number from %g to %g, not \"%s\"", flag->name,
                flag->least, flag->most, value);
}

bw_status flag_parse_count(const Flag *flag, const char *value, long long *count, Error *error)
{
    double number = 0;
    TRY(flag_parse_real(flag, value, &number, error));
    if (number != floor(number) || fabs(number) > 0x1p53)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s takes a whole number, not \"%s\"", flag->name, value);
    *count = (long long)number;
    return BW_OK;
}

bw_status flag_switch(const Flag *flag, const char *value, Error *error)
{
    if (value)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s takes no value", flag->name);
    *(int *)flag->target = 1;
    return BW_OK;
}

bw_status flag_text(const Flag *flag, const char *value, Error *error)
{
    (void)error;
    *(const char **)flag->target = value;
    return BW_OK;
}

bw_status flag_path(const Flag *flag, const char *value, Error *error)
{
    return *value ? flag_text(flag, value, error)
                  : FAIL(error, BW_ERROR_ARGUMENT, "%s needs a file name, not an empty text", flag->name);
}

bw_status flag_int(const Flag *flag, const char *value, Error *error)
{
    long long count = 0;
    TRY(flag_parse_count(flag, value, &count, error));
    *(int *)flag->target = (int)count;
    return BW_OK;
}

bw_status flag_count(const Flag *flag, const char *value, Error *error)
{
    return flag_parse_count(flag, value, flag->target, error);
}

bw_status flag_real(const Flag *flag, const char *value, Error *error)
{
    return flag_parse_real(flag, value, flag->target, error);
}

bw_status flag_ignored(const Flag *flag, const char *value, Error *error)
{
    (void)flag;
    (void)value;
    (void)error;
    return BW_OK;
}

/* The length of the flag's name in an argument: 0 for an operand. */
static size_t name_length(const char *argument)
{
    if (argument[0] != '-')
        return 0;
    return argument[1] == '-' ? strcspn(argument, "=") : strlen(argument);
}

static const Flag *find_flag(FlagTables tables, const char *argument)
{
    const size_t length = name_length(argument);
    for (int t = 0; t < tables.count; t++)
        for (const Flag *flag = tables.table[t]; flag && flag->name; flag++)
            if (strlen(flag->name) == length && strncmp(flag->name, argument, length) == 0)
                return flag;
    return NULL;
}

static int distance_to(const char *typed, const char *name)
{
    return span_distance((Span){typed, strcspn(typed, "=")}, name);
}

int is_misspelling(const char *typed, const char *name)
{
    return strlen(name) > 3 && distance_to(typed, name) <= (strlen(typed) > 4 ? 2 : 1);
}

static bw_status refuse_unknown(const char *command, FlagTables tables, const char *typed, Error *error)
{
    const char *nearest = NULL;
    for (int t = 0; t < tables.count; t++)
        for (const Flag *flag = tables.table[t]; flag && flag->name; flag++)
            if (!flag->unsupported && is_misspelling(typed, flag->name) &&
                (!nearest || distance_to(typed, flag->name) < distance_to(typed, nearest)))
                nearest = flag->name;
    if (nearest)
        return FAIL(error, BW_ERROR_ARGUMENT, "unknown argument %s. The nearest is %s.", typed, nearest);
    return FAIL(error, BW_ERROR_ARGUMENT, "unknown argument %s. \"%s --help\" lists the flags.", typed,
                command);
}

bw_status flags_parse_tables(const char *command, FlagTables tables, int count, char *const *argument,
                             Error *error)
{
    for (int i = 0; i < count; i++) {
        const Flag *flag = find_flag(tables, argument[i]);
        if (!flag)
            return refuse_unknown(command, tables, argument[i], error);
        if (flag->unsupported)
            return FAIL(error, BW_ERROR_UNSUPPORTED, "%s is for %s, which bornwald does not support",
                        flag->name, flag->unsupported);
        const size_t length = strlen(flag->name);
        const char *value = NULL;
        if (length == 0)
            value = argument[i];
        else if (argument[i][length] == '=')
            value = argument[i] + length + 1;
        else if (flag->read != flag_switch) {
            if (++i == count || (argument[i][0] == '-' && find_flag(tables, argument[i])))
                return FAIL(error, BW_ERROR_ARGUMENT, "%s needs a value after it", flag->name);
            value = argument[i];
        }
        TRY(flag->read(flag, value, error));
    }
    return BW_OK;
}

bw_status flags_parse(const char *command, const Flag *flags, int count, char *const *argument, Error *error)
{
    return flags_parse_tables(command, (FlagTables){&flags, 1}, count, argument, error);
}
