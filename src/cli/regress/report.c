#include "cli/regress/report.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "io/file.h"

static const char *const VERDICT_WORD[VERDICTS] = {"passed", "departs", "FAILED", "ERROR"};
static const char SWEEP_SUFFIX[] = " (sweep)";

bw_status report_begin(Report *report, const CaseList *cases, int is_junit, Error *error)
{
    *report = (Report){0};
    if (is_junit) {
        report->junit = open_memstream(&report->junit_text, &report->junit_size);
        return report->junit ? BW_OK : FAIL(error, BW_ERROR_MEMORY, "out of memory for the report");
    }
    for (int i = 0; i < cases->count; i++)
        report->name_width =
            (int)fmax(report->name_width, (double)(strlen(cases->item[i].name) + strlen(SWEEP_SUFFIX)));
    (void)printf("%-*s  device    atoms   energy    force   radius  result\n", report->name_width, "case");
    return BW_OK;
}

typedef struct DeviceName {
    char text[16];
} DeviceName;

static DeviceName device_name(int device)
{
    DeviceName name = {"cpu"};
    if (device >= 0)
        (void)snprintf(name.text, sizeof name.text, "gpu%d", device);
    return name;
}

static void print_row(const Report *report, const Outcome *outcome)
{
    const double difference[] = {outcome->energy, outcome->force, outcome->radius};
    (void)printf("%s%-*s  %-6s %8d", outcome->name, report->name_width - (int)strlen(outcome->name),
                 outcome->is_sweep ? SWEEP_SUFFIX : "", device_name(outcome->device).text,
                 outcome->atom_count);
    for (int column = 0; column < 3; column++)
        if (isnan(difference[column]))
            (void)printf(" %8s", "-");
        else
            (void)printf(" %8.1e", difference[column]);
    (void)printf("  %s\n", VERDICT_WORD[outcome->verdict]);
    for (const char *line = outcome->notes; *line; line = strchr(line, '\n') + 1)
        (void)printf("    %.*s\n", (int)strcspn(line, "\n"), line);
    (void)fflush(stdout);
}

/* XML cannot hold bytes that are not UTF-8, as a file's name or an atom's may be. Jansson knows which texts
 * are. */
static void put_text(FILE *file, const char *text)
{
    json_t *checked = json_string(text);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (strchr("&<>\"", *c))
            (void)fprintf(file, "&#%d;", *c);
        else
            (void)fputc((*c < ' ' && *c != '\n') || (*c > '~' && !checked) ? '?' : *c, file);
    json_decref(checked);
}

static void put_test_case(FILE *file, const Outcome *outcome)
{
    static const char *const ELEMENT[VERDICTS] = {"system-out", "system-out", "failure", "error"};
    (void)fprintf(file, "    <testcase classname=\"bornwald.regress.%s\" name=\"",
                  device_name(outcome->device).text);
    put_text(file, outcome->name);
    (void)fprintf(file, "%s\" time=\"%.3f\">\n", outcome->is_sweep ? SWEEP_SUFFIX : "", outcome->seconds);
    if (outcome->notes[0]) {
        (void)fprintf(file, "      <%s", ELEMENT[outcome->verdict]);
        if (outcome->verdict >= VERDICT_FAILED) {
            (void)fputs(" message=\"", file);
            put_text(file, outcome->notes);
            (void)fputc('"', file);
        }
        (void)fputc('>', file);
        put_text(file, outcome->notes);
        (void)fprintf(file, "</%s>\n", ELEMENT[outcome->verdict]);
    }
    (void)fputs("    </testcase>\n", file);
}

void report_add(Report *report, const Outcome *outcome)
{
    report->count[outcome->verdict]++;
    report->seconds += outcome->seconds;
    if (report->junit)
        put_test_case(report->junit, outcome);
    else
        print_row(report, outcome);
}

static bw_status print_junit(Report *report, Error *error)
{
    const int *count = report->count, failed = ferror(report->junit);
    const int is_whole = fclose(report->junit) == 0 && !failed;
    if (is_whole)
        (void)printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                     "  <testsuite name=\"bornwald regress\" tests=\"%d\" failures=\"%d\" errors=\"%d\" "
                     "time=\"%.3f\">\n"
                     "%s  </testsuite>\n</testsuites>\n",
                     count[VERDICT_PASSED] + count[VERDICT_DEPARTS] + count[VERDICT_FAILED] +
                         count[VERDICT_ERROR],
                     count[VERDICT_FAILED], count[VERDICT_ERROR], report->seconds, report->junit_text);
    free(report->junit_text);
    return is_whole ? BW_OK : FAIL(error, BW_ERROR_MEMORY, "out of memory for the report");
}

bw_status report_end(Report *report, Error *error)
{
    const int *count = report->count;
    if (report->junit)
        TRY(print_junit(report, error));
    else
        (void)printf("%d passed (%d with a known departure from sander), %d failed, %d could not be run\n",
                     count[VERDICT_PASSED] + count[VERDICT_DEPARTS], count[VERDICT_DEPARTS],
                     count[VERDICT_FAILED], count[VERDICT_ERROR]);
    return fflush(stdout) != 0 || ferror(stdout) ? file_error("write to standard output", error) : BW_OK;
}
