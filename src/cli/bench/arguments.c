#include "cli/bench/arguments.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bornwald_team.h"
#include "cli/common/devices.h"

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
    "  --slices               with --ranks: time N ranks side by side, each on an Nth of the device\n"
    "  --link GB/S            their links' speed, for --ranks (default 50); may be given several times\n"
    "  --json                 print JSON instead of tables\n"
    "  --compare FILE         exit with status 4 if anything is slower than in this earlier JSON\n"
    "  --tolerance PERCENT    what --compare allows beyond the measured noise (default 5)\n";

static bw_status add_system(const Flag *flag, const char *value, Error *error)
{
    BenchArguments *arguments = flag->target;
    if (arguments->system_count == MAX_BENCH_SYSTEMS)
        return FAIL(error, BW_ERROR_ARGUMENT, "at most %d systems may be named", MAX_BENCH_SYSTEMS);
    arguments->system[arguments->system_count++] = value;
    return BW_OK;
}

static bw_status add_tiling(const Flag *flag, const char *value, Error *error)
{
    BenchArguments *arguments = flag->target;
    if (arguments->tiling_count == MAX_BENCH_TILINGS)
        return FAIL(error, BW_ERROR_ARGUMENT, "--replicate may be given at most %d times", MAX_BENCH_TILINGS);
    Tiling *tiling = &arguments->tiling[arguments->tiling_count++];
    const char *next = value;
    for (int d = 0; d < 3; d++) {
        char *end = NULL;
        const long count = isdigit((unsigned char)*next) ? strtol(next, &end, 10) : 0;
        if (count < 1 || count > MAX_TILES_PER_AXIS || *end != (d < 2 ? 'x' : '\0'))
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "--replicate needs three counts from 1 to %d, as in 2x2x1, not \"%s\"",
                        MAX_TILES_PER_AXIS, value);
        tiling->count[d] = (int)count;
        next = end + 1;
    }
    return BW_OK;
}

static bw_status add_projection(const Flag *flag, const char *value, Error *error)
{
    BenchArguments *arguments = flag->target;
    const int is_link = strcmp(flag->name, "--link") == 0;
    if ((is_link ? arguments->link_count : arguments->rank_count) == MAX_BENCH_PROJECTIONS)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s may be given at most %d times", flag->name,
                    MAX_BENCH_PROJECTIONS);
    return is_link ? flag_parse_real(flag, value, &arguments->link[arguments->link_count++], error)
                   : flag_parse_count(flag, value, &arguments->ranks[arguments->rank_count++], error);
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
    if (arguments->slices && (arguments->rank_count == 0 || arguments->link_count > 0))
        return FAIL(error, BW_ERROR_ARGUMENT, "--slices needs --ranks, and does not go with --link");
    if (arguments->rank_count > 0 && !arguments->slices &&
        (arguments->compare || plan->seconds > 0 || minutes > 0))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "--ranks without --slices does not go with --compare, --seconds or --sustained");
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
    BenchPlan *plan = &arguments->plan;
    const Flag flags[] = {
        {FLAG_OPERAND, add_system, .target = arguments},
        {"-i", flag_path, .target = (void *)&arguments->file[BENCH_MDIN]},
        {"-p", flag_path, .target = (void *)&arguments->file[BENCH_PRMTOP]},
        {"-c", flag_path, .target = (void *)&arguments->file[BENCH_INPCRD]},
        {"-ref", flag_path, .target = (void *)&arguments->file[BENCH_REFC]},
        {"--list", flag_switch, .target = &arguments->list},
        {"--device", flag_device, .target = &arguments->device},
        {"--seconds", flag_real, .target = &plan->seconds, .least = 1e-3, .most = MAX_SECONDS},
        {"--steps", flag_count, .target = &plan->steps, .least = 2, .most = MAX_STEPS},
        {"--sustained", flag_real, .target = &minutes, .least = 1e-4, .most = MAX_SECONDS / 100},
        {"--laps", flag_count, .target = &plan->laps, .least = 2, .most = MAX_LAPS},
        {"--warm-up", flag_count, .target = &plan->warm_up_steps, .least = 1, .most = MAX_STEPS},
        {"--stage-steps", flag_count, .target = &plan->stage_steps, .least = 1, .most = MAX_STEPS},
        {"--replicate", add_tiling, .target = arguments},
        {"--ranks", add_projection, .target = arguments, .least = 1, .most = BW_TEAM_MAX_RANKS},
        {"--link", add_projection, .target = arguments, .least = 1e-3, .most = 1e6},
        {"--slices", flag_switch, .target = &arguments->slices},
        {"--json", flag_switch, .target = &arguments->json},
        {"--compare", flag_path, .target = (void *)&arguments->compare},
        {"--tolerance", flag_real, .target = &arguments->tolerance, .most = 1000},
        {"--help", flag_switch, .target = &arguments->help},
        {"-h", flag_switch, .target = &arguments->help},
        {0}};
    TRY(flags_parse("bornwald bench", flags, argc - 1, argv + 1, error));
    for (int which = 0; which < BENCH_FILES; which++)
        arguments->has_files |= arguments->file[which] != NULL;
    return fill_defaults(arguments, minutes, error);
}
