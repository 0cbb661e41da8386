#include "cli/bench/arguments.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/devices.h"
#include "comm/balance.h"

static const double DEFAULT_SECONDS = 3, DEFAULT_TOLERANCE = 0.05, SUSTAINED_LAP_SECONDS = 10;
static const double DEFAULT_LINK = 50; /* GB/s */
static const double MAX_STEPS = 1e15, MAX_SECONDS = 1e7, MAX_LAPS = 1e6;
enum {
    DEFAULT_LAPS = 10
};

const char BENCH_HELP[] =
    "Usage: bornwald bench [SYSTEM...] [OPTION...]\n"
    "       bornwald bench [SYSTEM] [-i mdin] [-p prmtop] [-c inpcrd] [-ref refc] [OPTION...]\n"
    "Measures speed, energy drift and time per stage, and writes no files. A SYSTEM is a name from --list, "
    "or a\n"
    "folder with an mdin, a prmtop and an inpcrd; FOLDER:X takes its mdin.X. The default is every listed "
    "system.\n"
    "\n"
    "  --list                 name the systems that come with bornwald\n"
    "  --device auto|cpu|N    where to run (default auto)\n"
    "  --seconds S            time each system for S seconds (default 3)\n"
    "  --steps N              time N steps instead\n"
    "  --sustained MINUTES    or show speed over time, with clocks, power and temperature (default system: "
    "jac)\n"
    "  --laps N               cut the timed run into N laps, for its spread (default 10)\n"
    "  --warm-up N            take N steps before the timed run (default: a fifth of it)\n"
    "  --stage-steps N        time the stages over 5 times N steps\n"
    "  --replicate AxBxC      tile each system; may be given several times\n"
    "  --ranks N              instead, project the speed on N GPUs from this one; may be given several "
    "times\n"
    "  --link GB/S            their links' speed, for --ranks (default 50); may be given several times\n"
    "  --json                 print JSON instead of tables\n"
    "  --compare FILE         exit with status 4 if anything is slower than in this earlier JSON\n"
    "  --tolerance PERCENT    what --compare allows beyond the measured noise (default 5)\n";

typedef struct Option {
    const char *name, *value;
} Option;

static int is(Option option, const char *name)
{
    return strcmp(option.name, name) == 0;
}

static bw_status read_real(Option option, double least, double most, double *value, Error *error)
{
    char *end = NULL;
    *value = strtod(option.value, &end);
    if (end == option.value || *end || !(*value >= least && *value <= most))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s needs a number from %g to %g, not \"%s\"", option.name,
                    least, most, option.value);
    return BW_OK;
}

static bw_status read_count(Option option, double least, double most, long long *count, Error *error)
{
    double value = 0;
    TRY(read_real(option, least, most, &value, error));
    if (value != floor(value))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s needs a whole number, not \"%s\"", option.name,
                    option.value);
    *count = (long long)value;
    return BW_OK;
}

static bw_status add_tiling(Option option, BenchArguments *arguments, Error *error)
{
    if (arguments->tiling_count == MAX_BENCH_TILINGS)
        return FAIL(error, BW_ERROR_ARGUMENT, "--replicate may be given at most %d times", MAX_BENCH_TILINGS);
    Tiling *tiling = &arguments->tiling[arguments->tiling_count++];
    const char *next = option.value;
    for (int d = 0; d < 3; d++) {
        char *end = NULL;
        const long count = isdigit((unsigned char)*next) ? strtol(next, &end, 10) : 0;
        if (count < 1 || count > MAX_TILES_PER_AXIS || *end != (d < 2 ? 'x' : '\0'))
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "--replicate needs three counts from 1 to %d, as in 2x2x1, not \"%s\"",
                        MAX_TILES_PER_AXIS, option.value);
        tiling->count[d] = (int)count;
        next = end + 1;
    }
    return BW_OK;
}

static bw_status add_projection(Option option, BenchArguments *arguments, Error *error)
{
    const int is_link = is(option, "--link");
    if ((is_link ? arguments->link_count : arguments->rank_count) == MAX_BENCH_PROJECTIONS)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s may be given at most %d times", option.name,
                    MAX_BENCH_PROJECTIONS);
    return is_link ? read_real(option, 1e-3, 1e6, &arguments->link[arguments->link_count++], error)
                   : read_count(option, 1, MAX_RANKS, &arguments->ranks[arguments->rank_count++], error);
}

static const char **text_of(Option option, BenchArguments *arguments)
{
    static const char *const FILE_FLAGS[BENCH_FILES] = {"-i", "-p", "-c", "-ref"};
    for (int which = 0; which < BENCH_FILES; which++) {
        if (is(option, FILE_FLAGS[which])) {
            arguments->has_files = 1;
            return &arguments->file[which];
        }
    }
    return is(option, "--compare") ? &arguments->compare : NULL;
}

static bw_status set_option(Option option, BenchArguments *arguments, double *minutes, Error *error)
{
    BenchPlan *plan = &arguments->plan;
    const char **text = text_of(option, arguments);
    if (text) {
        *text = option.value;
        return *option.value ? BW_OK : FAIL(error, BW_ERROR_ARGUMENT, "%s needs a value", option.name);
    }
    if (is(option, "--device"))
        return device_parse(option.value, &arguments->device, error);
    if (is(option, "--seconds"))
        return read_real(option, 1e-3, MAX_SECONDS, &plan->seconds, error);
    if (is(option, "--sustained"))
        return read_real(option, 1e-4, MAX_SECONDS / 100, minutes, error);
    if (is(option, "--steps"))
        return read_count(option, 2, MAX_STEPS, &plan->steps, error);
    if (is(option, "--laps"))
        return read_count(option, 2, MAX_LAPS, &plan->laps, error);
    if (is(option, "--warm-up"))
        return read_count(option, 1, MAX_STEPS, &plan->warm_up_steps, error);
    if (is(option, "--stage-steps"))
        return read_count(option, 1, MAX_STEPS, &plan->stage_steps, error);
    if (is(option, "--tolerance"))
        return read_real(option, 0, 1000, &arguments->tolerance, error);
    if (is(option, "--replicate"))
        return add_tiling(option, arguments, error);
    if (is(option, "--ranks") || is(option, "--link"))
        return add_projection(option, arguments, error);
    return FAIL(error, BW_ERROR_ARGUMENT, "unknown option %s; \"bornwald bench --help\" lists them",
                option.name);
}

static int *switch_of(const char *word, BenchArguments *arguments)
{
    if (strcmp(word, "--json") == 0)
        return &arguments->json;
    if (strcmp(word, "--list") == 0)
        return &arguments->list;
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ? &arguments->help : NULL;
}

static bw_status fill_defaults(BenchArguments *arguments, double minutes, Error *error)
{
    BenchPlan *plan = &arguments->plan;
    if ((plan->seconds > 0) + (plan->steps > 0) + (minutes > 0) > 1)
        return FAIL(error, BW_ERROR_ARGUMENT, "give only one of --seconds, --steps and --sustained");
    if (arguments->has_files && arguments->system_count > 1)
        return FAIL(error, BW_ERROR_ARGUMENT, "-i, -p, -c and -ref go with one system at most");
    if (arguments->tolerance >= 0 && !arguments->compare)
        return FAIL(error, BW_ERROR_ARGUMENT, "--tolerance needs --compare");
    if (arguments->link_count > 0 && arguments->rank_count == 0)
        return FAIL(error, BW_ERROR_ARGUMENT, "--link needs --ranks");
    if (arguments->rank_count > 0 &&
        (arguments->json || arguments->compare || plan->seconds > 0 || minutes > 0))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "--ranks does not go with --json, --compare, --seconds or --sustained");
    if (arguments->link_count == 0)
        arguments->link[arguments->link_count++] = DEFAULT_LINK;
    arguments->tolerance = arguments->tolerance < 0 ? DEFAULT_TOLERANCE : arguments->tolerance / 100;
    plan->sustained = minutes > 0;
    if (plan->seconds == 0)
        plan->seconds = plan->sustained ? 60 * minutes : DEFAULT_SECONDS;
    if (plan->laps == 0)
        plan->laps = plan->sustained ? (long long)fmax(DEFAULT_LAPS, plan->seconds / SUSTAINED_LAP_SECONDS)
                                     : DEFAULT_LAPS;
    if (plan->sustained && arguments->system_count == 0 && !arguments->has_files)
        arguments->system[arguments->system_count++] = "jac";
    if (arguments->tiling_count == 0)
        arguments->tiling[arguments->tiling_count++] = (Tiling){{1, 1, 1}};
    return BW_OK;
}

bw_status bench_parse_arguments(int argc, char **argv, BenchArguments *arguments, Error *error)
{
    double minutes = 0;
    *arguments = (BenchArguments){.device = DEVICE_AUTO, .tolerance = -1};
    for (int i = 1; i < argc; i++) {
        int *on = switch_of(argv[i], arguments);
        if (on) {
            *on = 1;
        } else if (argv[i][0] == '-') {
            const Option option = {argv[i], i + 1 < argc ? argv[i + 1] : ""};
            TRY(set_option(option, arguments, &minutes, error));
            i++;
        } else if (arguments->system_count < MAX_BENCH_SYSTEMS) {
            arguments->system[arguments->system_count++] = argv[i];
        } else {
            return FAIL(error, BW_ERROR_ARGUMENT, "at most %d systems may be named", MAX_BENCH_SYSTEMS);
        }
    }
    return fill_defaults(arguments, minutes, error);
}
