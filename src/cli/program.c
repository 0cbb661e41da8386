/* From a command line to a command. With several ranks, only rank 0 prints messages. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/help.h"
#include "cli/common/ranks.h"
#include "cli/multi/multi.h"
#include "cli/run/run.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} SUBCOMMANDS[] = {
    {"bench", bench_command},
    {"radii", radii_command},
    {"regress", regress_command},
};

static int lead(int argc, char **argv, const Comm *world, bw_team *team)
{
    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "bench") == 0 && comm_size(world) > 1) {
        console_error("bench times one process; to time several ranks, run the system and read its mdout");
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < sizeof SUBCOMMANDS / sizeof *SUBCOMMANDS; i++) {
        const char *name = SUBCOMMANDS[i].name;
        if (strcmp(first, name) == 0)
            return SUBCOMMANDS[i].run(argc - 1, argv + 1);
        if (is_misspelling(first, name) && *first != '-') {
            (void)fprintf(stderr, "bornwald: unknown argument %s. The nearest is %s.\n", first, name);
            return EXIT_USAGE;
        }
    }
    Job job;
    Error error = {BW_OK, ""};
    job_default(&job);
    if (job_parse(&job, NULL, argc - 1, argv + 1, &error) != BW_OK) {
        console_error(error.message);
        return EXIT_USAGE;
    }
    if (job.help || (argc == 1 && access(job.path[FILE_MDIN], F_OK) != 0)) {
        print_help();
        return job.help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (job.version) {
        print_version();
        return EXIT_SUCCESS;
    }
    if (!world && job.device_count > 1) {
        console_error("a --device list is for bornwald.MPI or a group; one process takes one GPU");
        return EXIT_USAGE;
    }
    if (job.check)
        return check_job(&job);
    job.show_progress = isatty(STDERR_FILENO) && !job_prints_to_stdout(&job);
    job.team = team;
    ranks_share_cores(&job, world);
    return run_job(&job);
}

static int follow(int argc, char **argv, Comm *world, bw_team *team)
{
    Job job;
    Error error = {BW_OK, ""};
    job_default(&job);
    if (job_parse(&job, NULL, argc - 1, argv + 1, &error) == BW_OK)
        ranks_choose_device(&job, world);
    ranks_follow(world, team, &job);
    return EXIT_SUCCESS;
}

int program_run(int argc, char **argv, Comm *world)
{
    if (group_is_asked(argc, argv))
        return group_command(argc, argv, world);
    bw_team *team = NULL;
    Error error = {BW_OK, ""};
    if (ranks_join(world, 1, &team, &error) != BW_OK) {
        if (comm_rank(world) == 0)
            console_error(error.message);
        return EXIT_REFUSED;
    }
    if (comm_rank(world) > 0)
        return follow(argc, argv, world, team);
    const int exit_status = lead(argc, argv, world, team);
    ranks_dismiss(world, team);
    return exit_status;
}
