/* bornwald radii: each atom's intrinsic and effective radius, with the suspects flagged. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/devices.h"
#include "io/restart.h"

static const char HELP[] =
    "Usage: bornwald radii [-p prmtop] [-c inpcrd] --igb N [OPTION...]\n"
    "Prints each atom's intrinsic and effective (Born) radius in A, and flags the suspects.\n"
    "\n"
    "  --igb N                the model: 1, 2, 5, 7 or 8\n"
    "  --rgbmax R             the cutoff of the Born radii (default 25)\n"
    "  --offset R             what is taken off each radius (default: the model's own)\n"
    "  --csv                  print comma-separated values\n"
    "  --device auto|cpu|N    where to run (default cpu)\n"
    "\n"
    "Exit status: 0 the model can run; 1 it cannot, or another error; 2 bad command line.\n";

/* Reasons that join the library's BW_SUSPECT_ bits. */
enum {
    SUSPECT_BURIED = 1 << 16,
    SUSPECT_UNUSABLE = 1 << 17,
    SUSPECT_ENGULFED = 1 << 18
};

/* More than any atom of a protein reaches with a standard set, in A. */
static const double BURIED_RADIUS = 50;

typedef struct Request {
    const char *prmtop, *inpcrd;
    double model, radius_cutoff, offset; /* NaN if not given */
    int device, csv, help;
} Request;

typedef struct Survey {
    bw_system *system;
    bw_options *options;
    bw_context *context;
    Restart restart;
    int atoms;
    double *radius, *born;
    int *residue, *suspect, *departure;
} Survey;

static bw_status parse(int argc, char **argv, Request *request, Error *error)
{
    *request = (Request){"prmtop", "inpcrd", (double)NAN, (double)NAN, (double)NAN, BW_DEVICE_CPU, 0, 0};
    const Flag flags[] = {{"-p", flag_path, .target = (void *)&request->prmtop},
                          {"-c", flag_path, .target = (void *)&request->inpcrd},
                          {"--igb", flag_real, .target = &request->model, .most = HUGE_VAL},
                          {"--rgbmax", flag_real, .target = &request->radius_cutoff, .most = HUGE_VAL},
                          {"--offset", flag_real, .target = &request->offset, .most = HUGE_VAL},
                          {"--csv", flag_switch, .target = &request->csv},
                          {"--device", flag_device, .target = &request->device},
                          {"--help", flag_switch, .target = &request->help},
                          {"-h", flag_switch, .target = &request->help},
                          {0}};
    TRY(flags_parse("bornwald radii", flags, argc - 1, argv + 1, error));
    const double model = request->model;
    if (!request->help && model != 1 && model != 2 && model != 5 && model != 7 && model != 8)
        return FAIL(error, BW_ERROR_ARGUMENT, "--igb must name a model that has Born radii: 1, 2, 5, 7 or 8");
    return BW_OK;
}

static bw_status make_options(const Request *request, bw_options **options, Error *error)
{
    TRY(bw_options_create(options, error));
    TRY(bw_options_set_int(*options, BW_OPTION_SOLVENT, BW_SOLVENT_GB, error));
    TRY(bw_options_set_int(*options, BW_OPTION_GB_MODEL, (int)request->model, error));
    TRY(bw_options_set_int(*options, BW_OPTION_TERMS, BW_TERM_GB, error));
    /* The radii do not depend on the pair cutoff, and a short one spares a large system its N^2 pairs. */
    TRY(bw_options_set_real(*options, BW_OPTION_CUTOFF, 10, error));
    if (!isnan(request->radius_cutoff))
        TRY(bw_options_set_real(*options, BW_OPTION_GB_RADIUS_CUTOFF, request->radius_cutoff, error));
    if (!isnan(request->offset))
        TRY(bw_options_set_real(*options, BW_OPTION_GB_OFFSET, request->offset, error));
    return BW_OK;
}

static bw_status load(const Request *request, Survey *survey, Error *error)
{
    TRY(make_options(request, &survey->options, error));
    TRY(bw_system_read_prmtop(request->prmtop, &survey->system, error));
    TRY(bw_system_get_int(survey->system, BW_SYSTEM_ATOMS, &survey->atoms, error));
    TRY(restart_read(request->inpcrd, (RestartExpectation){survey->atoms, 0, UNUSED_ALL_BUT_POSITIONS},
                     &survey->restart, error));
    DeviceSearch search;
    device_search_start(&search, request->device);
    TRY(device_search_finish(&search, error));
    const bw_status status =
        bw_context_create(survey->system, survey->options, NULL, search.device, &survey->context, error);
    if (status == BW_ERROR_INPUT)
        error_prefix(error, "%s", request->prmtop);
    TRY(status);
    return bw_context_set_positions(survey->context, survey->atoms, &survey->restart.position->x, 0, error);
}

static bw_status collect(Survey *survey, Error *error)
{
    const int atoms = survey->atoms;
    survey->radius = allocate((size_t)atoms, sizeof(double), error);
    survey->born = allocate((size_t)atoms, sizeof(double), error);
    survey->residue = allocate((size_t)atoms, sizeof(int), error);
    survey->suspect = allocate((size_t)atoms, sizeof(int), error);
    survey->departure = allocate((size_t)atoms, sizeof(int), error);
    if (!survey->radius || !survey->born || !survey->residue || !survey->suspect || !survey->departure)
        return BW_ERROR_MEMORY;
    TRY(bw_system_get_atom_reals(survey->system, BW_ATOM_GB_RADIUS, atoms, survey->radius, error));
    TRY(bw_system_get_atom_ints(survey->system, BW_ATOM_RESIDUE, atoms, survey->residue, error));
    TRY(bw_context_get_suspects(survey->context, atoms, survey->suspect, error));
    TRY(bw_context_get_born_radii(survey->context, atoms, survey->born, error));
    TRY(bw_context_find_departures(survey->context, atoms, &survey->restart.position->x, survey->departure,
                                   error));
    for (int i = 0; i < atoms; i++) {
        if (survey->departure[i] & BW_DEPARTURE_ENGULFED)
            survey->suspect[i] |= SUSPECT_ENGULFED;
        if (!(survey->born[i] > 0 && isfinite(survey->born[i])))
            survey->suspect[i] |= SUSPECT_UNUSABLE;
        else if (survey->born[i] > BURIED_RADIUS)
            survey->suspect[i] |= SUSPECT_BURIED;
    }
    return BW_OK;
}

static void print_reasons(int suspect, const char *before)
{
    static const struct {
        int bit;
        const char *word;
    } REASONS[] = {{BW_SUSPECT_SMALL_RADIUS, "small"}, {BW_SUSPECT_LARGE_RADIUS, "large"},
                   {BW_SUSPECT_SCREEN, "screen"},      {SUSPECT_ENGULFED, "engulfed"},
                   {SUSPECT_BURIED, "buried"},         {SUSPECT_UNUSABLE, "unusable"}};
    for (size_t n = 0; n < sizeof REASONS / sizeof REASONS[0]; n++)
        if (suspect & REASONS[n].bit) {
            (void)printf("%s%s", before, REASONS[n].word);
            before = " ";
        }
    (void)putchar('\n');
}

/* With the comma that follows it. Old files have atoms such as H5". */
static void print_csv_name(const char *name)
{
    if (!strpbrk(name, ",\"")) {
        (void)printf("%s,", name);
        return;
    }
    (void)putchar('"');
    for (const char *c = name; *c; c++)
        (void)printf(*c == '"' ? "\"%c" : "%c", *c);
    (void)fputs("\",", stdout);
}

static bw_status print_atom(const Survey *survey, int atom, int csv, Error *error)
{
    char name[BW_TEXT_SIZE] = "", residue[BW_TEXT_SIZE] = "";
    TRY(bw_system_get_name(survey->system, BW_NAME_ATOM, atom, name, error));
    TRY(bw_system_get_name(survey->system, BW_NAME_RESIDUE, survey->residue[atom], residue, error));
    if (csv) {
        (void)printf("%d,", atom + 1);
        print_csv_name(name);
        print_csv_name(residue);
        (void)printf("%d,%.9g,%.9g,", survey->residue[atom] + 1, survey->radius[atom], survey->born[atom]);
    } else {
        (void)printf("%7d  %-5s %-4s %6d %10.4f %10.4f", atom + 1, name, residue, survey->residue[atom] + 1,
                     survey->radius[atom], survey->born[atom]);
    }
    print_reasons(survey->suspect[atom], csv ? "" : "  ");
    return BW_OK;
}

static bw_status print_table(const Survey *survey, int csv, Error *error)
{
    (void)puts(csv ? "atom,name,residue,residue_number,intrinsic,effective,suspect"
                   : "   atom  name  residue      intrinsic  effective  suspect");
    int suspects = 0;
    for (int atom = 0; atom < survey->atoms; atom++) {
        TRY(print_atom(survey, atom, csv, error));
        suspects += survey->suspect[atom] != 0;
    }
    if (!csv)
        (void)printf("Suspects: %d of %d\n", suspects, survey->atoms);
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL(error, BW_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
    return BW_OK;
}

/* An unusable Born radius is an error, but comes with the table that explains it. */
static bw_status report(const Request *request, Survey *survey, Error *error)
{
    TRY(load(request, survey, error));
    for (int n = 0; bw_context_warning(survey->context, n); n++)
        (void)fprintf(stderr, "bornwald: warning: %s\n", bw_context_warning(survey->context, n));
    const bw_status evaluated = bw_context_evaluate(survey->context, 0, error);
    if (evaluated != BW_OK && evaluated != BW_ERROR_UNSTABLE)
        return evaluated;
    const Error fault = *error;
    TRY(collect(survey, error));
    TRY(print_table(survey, request->csv, error));
    *error = fault;
    return evaluated;
}

int radii_command(int argc, char **argv)
{
    Request request;
    Error error = {BW_OK, ""};
    if (parse(argc, argv, &request, &error) != BW_OK) {
        console_error(error.message);
        return EXIT_USAGE;
    }
    if (request.help) {
        (void)fputs(HELP, stdout);
        return EXIT_SUCCESS;
    }
    Survey survey = {0};
    const bw_status status = report(&request, &survey, &error);
    if (status != BW_OK)
        console_error(error.message);
    free(survey.radius);
    free(survey.born);
    free(survey.residue);
    free(survey.suspect);
    free(survey.departure);
    restart_free(&survey.restart);
    bw_context_destroy(survey.context);
    bw_options_destroy(survey.options);
    bw_system_destroy(survey.system);
    return status == BW_OK ? EXIT_SUCCESS : EXIT_REFUSED;
}
