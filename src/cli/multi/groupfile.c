#include "cli/multi/groupfile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/devices.h"
#include "cli/common/paths.h"
#include "cli/multi/multi.h"
#include "io/file.h"

enum {
    MAX_WORDS = 256 /* of a line */
};

static int is_group_flag(const char *word)
{
    static const char *const flags[] = {"-ng", "-groupfile", "-rem", "-remlog", "-remtype"};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strcmp(word, flags[i]) == 0)
            return 1;
    return 0;
}

int group_is_asked(int argc, char *const *argv)
{
    if (argc > 1 && argv[1][0] != '-') /* a subcommand */
        return 0;
    for (int i = 1; i < argc; i++)
        if (is_group_flag(argv[i]))
            return 1;
    return 0;
}

static bw_status read_rem(const Flag *flag, const char *value, Error *error)
{
    GroupPlan *plan = flag->target;
    long long kind = 0;
    if (flag_parse_count(flag, value, &kind, error) != BW_OK ||
        (kind != REM_NONE && kind != REM_TEMPERATURE && kind != REM_HAMILTONIAN))
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "-rem takes 0, 1 for temperature exchange or 3 for Hamiltonian exchange, not \"%s\"; "
                    "bornwald has no other kind of exchange",
                    value);
    if (plan->names_rem && plan->rem != kind)
        return FAIL(error, BW_ERROR_ARGUMENT, "-rem %lld contradicts an earlier -rem %d", kind, plan->rem);
    plan->rem = (int)kind;
    plan->names_rem = 1;
    return BW_OK;
}

static bw_status read_remlog(const Flag *flag, const char *value, Error *error)
{
    GroupPlan *plan = flag->target;
    if (*value == 0 || strlen(value) >= JOB_PATH_SIZE)
        return FAIL(error, BW_ERROR_ARGUMENT, "-remlog needs a file name of 1 to %d characters",
                    JOB_PATH_SIZE - 1);
    if (plan->names_remlog && strcmp(plan->remlog, value) != 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "-remlog %s contradicts an earlier -remlog %s", value,
                    plan->remlog);
    (void)snprintf(plan->remlog, sizeof plan->remlog, "%s", value);
    plan->names_remlog = 1;
    return BW_OK;
}

static bw_status refuse_on_line(const Flag *flag, const char *value, Error *error)
{
    (void)value;
    return FAIL(error, BW_ERROR_ARGUMENT, "%s belongs on the command line", flag->name);
}

static bw_status read_devices(const Flag *flag, const char *list, Error *error)
{
    GroupPlan *plan = flag->target;
    plan->device_count = 0;
    while (list) {
        if (plan->device_count == MAX_LISTED_DEVICES)
            return FAIL(error, BW_ERROR_ARGUMENT, "--device lists more than %d devices", MAX_LISTED_DEVICES);
        TRY(device_parse_next(&list, &plan->device[plan->device_count++], error));
    }
    return BW_OK;
}

/* Applies the group's own flags to the plan and the others to the job. On the command line, which comes
 * before there are members, --device is the group's. */
static bw_status parse_words(GroupPlan *plan, Job *job, int count, char *const *word, Error *error)
{
    const int is_line = plan->member != NULL;
    const Flag flags[] = {
        {"-ng", is_line ? refuse_on_line : flag_int, .target = &plan->count, .least = 1, .most = MAX_MEMBERS},
        {"-groupfile", is_line ? refuse_on_line : flag_path, .target = (void *)&plan->file},
        {"-rem", read_rem, .target = plan, .most = REM_HAMILTONIAN},
        {"-remlog", read_remlog, .target = plan},
        {"-remtype", .read = flag_ignored}, /* AMBER's file about reservoirs */
        {is_line ? NULL : "--device", read_devices, .target = plan},
        {0}};
    return job_parse(job, flags, count, word, error);
}

bw_status plan_parse_command(GroupPlan *plan, int argc, char *const *argv, Error *error)
{
    job_default(&plan->common);
    plan->device[plan->device_count++] = DEVICE_AUTO;
    (void)snprintf(plan->remlog, sizeof plan->remlog, "rem.log");
    TRY(parse_words(plan, &plan->common, argc - 1, argv + 1, error));
    if (!plan->common.help && !plan->common.version && (!plan->file || plan->count == 0))
        return FAIL(
            error, BW_ERROR_ARGUMENT,
            "a group of runs, with or without replica exchange, needs both -ng N and -groupfile FILE");
    return BW_OK;
}

/* The bytes of the blank that the text begins with, or 0. A line pasted from a web page has non-breaking
 * spaces. */
static size_t blank_size(const char *text)
{
    if (strncmp(text, "\xC2\xA0", 2) == 0)
        return 2;
    return *text == ' ' || *text == '\t';
}

static char *after_blanks(char *text)
{
    while (blank_size(text))
        text += blank_size(text);
    return text;
}

/* Cuts the text into words in place. Quotes keep blanks in a word, and a word that begins with # ends the
 * line. */
static bw_status split_words(char *text, char **word, int *count, Error *error)
{
    *count = 0;
    for (text = after_blanks(text); *text && *text != '#'; text = after_blanks(text)) {
        if (*count == MAX_WORDS)
            return FAIL(error, BW_ERROR_INPUT, "more than %d arguments", MAX_WORDS);
        char *end = word[(*count)++] = text, quote = 0;
        for (; *text && (quote || !blank_size(text)); text++)
            if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                *end++ = *text;
        if (quote)
            return FAIL(error, BW_ERROR_INPUT, "a quote (%c) is not closed", quote);
        text += blank_size(text);
        *end = 0;
    }
    return BW_OK;
}

/* As in AMBER, an output that keeps its default name gets the member's number, from 000. */
static bw_status number_default_outputs(const GroupPlan *plan, Job *job, int index, Error *error)
{
    for (int f = FILE_MDOUT; f < JOB_FILES; f++) {
        if (job->named[f] || strcmp(job->path[f], plan->common.path[f]) != 0)
            continue;
        if (snprintf(job->path[f], JOB_PATH_SIZE, "%s.%03d", plan->common.path[f], index) >= JOB_PATH_SIZE)
            return FAIL(error, BW_ERROR_ARGUMENT, "the value of -suffix is too long");
    }
    return BW_OK;
}

static bw_status parse_member(GroupPlan *plan, int index, int count, char *const *word, Error *error)
{
    PlannedMember *member = &plan->member[index];
    Job *job = &member->job;
    *job = plan->common;
    TRY(parse_words(plan, job, count, word, error));
    if (job->help || job->version || job->check != plan->common.check)
        return FAIL(error, BW_ERROR_ARGUMENT, "--check, --help and --version belong on the command line");
    member->names_device = job->device != DEVICE_AUTO;
    return number_default_outputs(plan, job, index, error);
}

/* *found counts the lines that have words, also past the last member. */
static bw_status parse_line(GroupPlan *plan, Span line, int number, int *found, Error *error)
{
    char *word[MAX_WORDS] = {0}, *text = allocate(line.size + 1, 1, error);
    int count = 0;
    if (!text)
        return BW_ERROR_MEMORY;
    memcpy(text, line.text, line.size);
    bw_status status = split_words(text, word, &count, error);
    const int index = *found;
    *found += count > 0;
    if (status == BW_OK && count > 0 && index < plan->count) {
        plan->member[index].line = number;
        status = parse_member(plan, index, count, word, error);
    }
    free(text);
    return status;
}

static bw_status read_lines(GroupPlan *plan, Span content, Problems *problems, Error *error)
{
    Lines lines = {content, 0, 0};
    int found = 0;
    TRY(lines_begin(content, &lines, error));
    for (Span line = {NULL, 0}; found <= plan->count && lines_next(&lines, &line);)
        if (parse_line(plan, line, (int)lines.number, &found, error) != BW_OK)
            problems_error(problems, plan->file, (int)lines.number, "%s", error->message);
    if (found > plan->count)
        problems_warning(problems, plan->file, (int)lines.number, "not run, nor any later line, as -ng is %d",
                         plan->count);
    if (found < plan->count)
        return FAIL(error, BW_ERROR_INPUT, "-ng is %d, but only %d lines have flags; each member needs one",
                    plan->count, found);
    return BW_OK;
}

void plan_read_members(GroupPlan *plan, Problems *problems)
{
    Error error = {BW_OK, ""};
    FileView view = {0};
    plan->member = allocate((size_t)plan->count, sizeof *plan->member, &error);
    bw_status status = plan->member ? file_view_open(plan->file, &view, &error) : BW_ERROR_MEMORY;
    if (status == BW_OK) {
        status = read_lines(plan, view.content, problems, &error);
        file_view_close(&view);
    }
    problems_note(problems, file_blame(plan->file, status, &error), &error);
    for (int m = 0; status == BW_OK && problems->error_count == 0 && m < plan->count; m++) {
        PlannedMember *member = &plan->member[m];
        Problems own = {0};
        member->job.is_replica = plan->rem != REM_NONE;
        mdin_read(member->job.path[FILE_MDIN], &member->mdin, &own);
        paths_follow_mdin(&member->job, &member->mdin);
        member->mdin_is_good = own.error_count == 0;
        problems_free(&own);
    }
}

void plan_free(GroupPlan *plan)
{
    for (int m = 0; plan->member && m < plan->count; m++)
        mdin_free(&plan->member[m].mdin);
    free(plan->member);
    plan->member = NULL;
}
