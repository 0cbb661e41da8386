/* bornwald regress: checks energies, forces and Born radii against references, on every device. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/data_folder.h"
#include "cli/common/devices.h"
#include "cli/regress/record.h"
#include "cli/regress/report.h"
#include "cli/regress/sweep.h"

static const char HELP[] =
    "Usage: bornwald regress [FOLDER...] [OPTION...]\n"
    "Checks energies, forces and Born radii against references, and against an independent quadrature.\n"
    "A case is a folder with an mdin, a prmtop and an inpcrd. Its reference is an mdout of sander or pmemd,\n"
    "with an mdfrc if you like, or comes from --record. Each FOLDER is searched for cases; the default is\n"
    "those that come with bornwald.\n"
    "\n"
    "  --device all|auto|cpu|N  where to run (default all: the CPU and every GPU)\n"
    "  --record                 write the CPU's result to each case's " RECORD_FILE "; -O replaces one\n"
    "  --sweep N                also check N random sets of radii for each case\n"
    "  --seed N                 of those sets (default 1)\n"
    "  --min-radius R, --max-radius R   their range in A (default: 0.19 to 5, as far as the model allows)\n"
    "  --save FOLDER            where a set that fails is saved as a case (default failed-draws)\n"
    "  --repeats N              evaluations with work buffers full of NaN (default 3)\n"
    "  --tolerance FACTOR       multiplies every limit (default 1)\n"
    "  --junit                  print JUnit XML instead of a table\n"
    "\n"
    "The table has the largest differences, in kcal/mol, kcal/mol/A and A.\n"
    "Exit status: 0 all passed, known departures from sander included; 1 a case could not be run;\n"
    "2 bad command line; 4 a check failed.\n";

enum {
    EXIT_DIFFERS = 4,
    DEVICE_ALL = DEVICE_AUTO - 1
};

typedef struct Request {
    const char **folder; /* with room for every argument */
    int folder_count;
    int device, record, overwrite, junit, help;
    Rigour rigour;
    Sweep sweep;
} Request;

typedef struct Suite {
    Request request;
    CaseList cases;
    Report report;
    int device_count, device[JOB_DEVICES];
    Outcome *outcome; /* one for each device */
} Suite;

static bw_status add_folder(const Flag *flag, const char *value, Error *error)
{
    Request *request = flag->target;
    request->folder[request->folder_count++] = value;
    return *value ? BW_OK : FAIL(error, BW_ERROR_ARGUMENT, "a folder's name is empty");
}

static bw_status read_device(const Flag *flag, const char *value, Error *error)
{
    *(int *)flag->target = DEVICE_ALL;
    return strcmp(value, "all") == 0 ? BW_OK : flag_device(flag, value, error);
}

static bw_status parse(int argc, char **argv, Request *request, Error *error)
{
    *request =
        (Request){.folder = (const char **)allocate((size_t)argc, sizeof *request->folder, error),
                  .device = DEVICE_ALL,
                  .rigour = {.tolerance = 1, .repeats = 3},
                  .sweep = {.seed = 1, .least_radius = NAN, .most_radius = NAN, .folder = "failed-draws"}};
    if (!request->folder)
        return BW_ERROR_MEMORY;
    Sweep *sweep = &request->sweep;
    const Flag flags[] = {
        {"--device", read_device, .target = &request->device},
        {"--record", flag_switch, .target = &request->record},
        {"-O", flag_switch, .target = &request->overwrite},
        {"--sweep", flag_int, .target = &sweep->draws, .least = 1, .most = 1e9},
        {"--seed", flag_count, .target = &sweep->seed, .most = 1e15},
        {"--min-radius", flag_real, .target = &sweep->least_radius, .least = 1e-3, .most = 1e3},
        {"--max-radius", flag_real, .target = &sweep->most_radius, .least = 1e-3, .most = 1e3},
        {"--save", flag_path, .target = (void *)&sweep->folder},
        {"--repeats", flag_int, .target = &request->rigour.repeats, .least = 1, .most = 1e9},
        {"--tolerance", flag_real, .target = &request->rigour.tolerance, .most = 1e9},
        {"--junit", flag_switch, .target = &request->junit},
        {"--help", flag_switch, .target = &request->help},
        {"-h", flag_switch, .target = &request->help},
        {FLAG_OPERAND, add_folder, .target = request},
        {0}};
    TRY(flags_parse("bornwald regress", flags, argc - 1, argv + 1, error));
    if (request->record && request->folder_count == 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "--record needs the folder of a case");
    if (sweep->draws == 0 && !(isnan(sweep->least_radius) && isnan(sweep->most_radius)))
        return FAIL(error, BW_ERROR_ARGUMENT, "--min-radius and --max-radius are for --sweep");
    return BW_OK;
}

static bw_status choose_devices(Suite *suite, Error *error)
{
    if (suite->request.device != DEVICE_ALL) {
        DeviceSearch search;
        device_search_start(&search, suite->request.device);
        TRY(device_search_finish(&search, error));
        suite->device[suite->device_count++] = search.device;
        return BW_OK;
    }
    Error why_none = {BW_OK, ""};
    const int gpus = bw_device_count(&why_none);
    if (gpus == 0)
        (void)fprintf(stderr, "bornwald: warning: checking the CPU alone: %s\n", why_none.message);
    for (int device = BW_DEVICE_CPU; device < gpus && suite->device_count < JOB_DEVICES; device++)
        suite->device[suite->device_count++] = device;
    return BW_OK;
}

/* Only a result that passes the checks without a reference may become one. */
static bw_status record(const Request *request, Case *subject, const Baseline *baseline, Error *error)
{
    char path[JOB_PATH_SIZE] = "";
    int found = 0;
    TRY(locate_file(subject->folder->path, RECORD_FILE, path, &found, error));
    if (found && !request->overwrite)
        return FAIL(error, BW_ERROR_IO, "%s exists; -O replaces it", path);
    TRY(format_path(path, error, "%s/%s", subject->folder->path, RECORD_FILE));
    Outcome outcome = outcome_begin(subject->folder->name, BW_DEVICE_CPU, subject->atom_count);
    check_on_device(subject, baseline, request->rigour, &outcome);
    if (outcome.verdict >= VERDICT_FAILED)
        return FAIL(error, BW_ERROR_INPUT, "nothing was recorded: %.*s", (int)strcspn(outcome.notes, "\n"),
                    outcome.notes);
    return record_write(path, subject->atom_count, &baseline->cpu, error);
}

static bw_status check_as_given(Suite *suite, Case *subject, Baseline *baseline, Error *error)
{
    const Request *request = &suite->request;
    TRY(baseline_compute(subject, request->rigour, baseline, error));
    if (request->record)
        TRY(record(request, subject, baseline, error));
    TRY(case_read_references(subject, error));
    if (subject->reference_count == 0 && !(request->sweep.draws && subject->has_born_radii))
        return FAIL(
            error, BW_ERROR_INPUT,
            "has no reference. Run sander or pmemd in the folder to leave an mdout, or use --record.");
    for (int d = 0; d < suite->device_count; d++) {
        check_on_device(subject, baseline, request->rigour, &suite->outcome[d]);
        if (request->record)
            outcome_note(&suite->outcome[d], VERDICT_PASSED, "recorded %s/%s", subject->folder->path,
                         RECORD_FILE);
    }
    return BW_OK;
}

static void begin_outcomes(Suite *suite, const Case *subject, int is_sweep)
{
    for (int d = 0; d < suite->device_count; d++) {
        suite->outcome[d] = outcome_begin(subject->folder->name, suite->device[d], subject->atom_count);
        suite->outcome[d].is_sweep = is_sweep;
    }
}

/* The devices share the time, of which most goes to what they have in common. */
static void report_outcomes(Suite *suite, double began, bw_status status, const Error *error)
{
    for (int d = 0; d < suite->device_count; d++) {
        suite->outcome[d].seconds = (console_clock() - began) / suite->device_count;
        if (status != BW_OK)
            outcome_note(&suite->outcome[d], VERDICT_ERROR, "%s", error->message);
        report_add(&suite->report, &suite->outcome[d]);
    }
}

static void run_case(Suite *suite, const CaseFolder *folder)
{
    const Request *request = &suite->request;
    Error error = {BW_OK, ""};
    Case subject;
    Baseline baseline = {0};
    double began = console_clock();
    bw_status status = case_read(folder, &subject, &error);
    begin_outcomes(suite, &subject, 0);
    if (status == BW_OK)
        status = check_as_given(suite, &subject, &baseline, &error);
    baseline_free(&baseline);
    report_outcomes(suite, began, status, &error);
    if (status == BW_OK && request->sweep.draws && subject.has_born_radii) {
        began = console_clock();
        begin_outcomes(suite, &subject, 1);
        status = sweep_run(&subject, &request->sweep, request->rigour, suite->outcome, suite->device_count,
                           &error);
        report_outcomes(suite, began, status, &error);
    }
    case_free(&subject);
}

static bw_status run_suite(Suite *suite, Error *error)
{
    const Request *request = &suite->request;
    if (request->folder_count == 0)
        TRY(cases_find(NULL, &suite->cases, error));
    for (int i = 0; i < request->folder_count; i++)
        TRY(cases_find(request->folder[i], &suite->cases, error));
    TRY(choose_devices(suite, error));
    suite->outcome = allocate((size_t)suite->device_count, sizeof *suite->outcome, error);
    if (!suite->outcome)
        return BW_ERROR_MEMORY;
    TRY(report_begin(&suite->report, &suite->cases, request->junit, error));
    for (int i = 0; i < suite->cases.count; i++)
        run_case(suite, &suite->cases.item[i]);
    return report_end(&suite->report, error);
}

static int exit_status_of(const Report *report)
{
    if (report->count[VERDICT_ERROR] > 0)
        return EXIT_REFUSED;
    return report->count[VERDICT_FAILED] > 0 ? EXIT_DIFFERS : EXIT_SUCCESS;
}

int regress_command(int argc, char **argv)
{
    Suite suite = {0};
    Error error = {BW_OK, ""};
    int exit_status = EXIT_SUCCESS;
    if (parse(argc, argv, &suite.request, &error) != BW_OK) {
        console_error(error.message);
        exit_status = EXIT_USAGE;
    } else if (suite.request.help) {
        (void)fputs(HELP, stdout);
    } else if (run_suite(&suite, &error) != BW_OK) {
        console_error(error.message);
        exit_status = EXIT_REFUSED;
    } else {
        exit_status = exit_status_of(&suite.report);
    }
    free((void *)suite.request.folder);
    free(suite.outcome);
    cases_free(&suite.cases);
    return exit_status;
}
