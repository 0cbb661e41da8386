#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/group.h"
#include "cli/help.h"
#include "cli/run.h"

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "bench") == 0)
        return bench_command(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "radii") == 0)
        return radii_command(argc - 1, argv + 1);
    if (group_is_asked(argc, argv)) {
        group_prepare_process();
        return group_command(argc, argv, NULL);
    }
    Job job;
    Error error = {BW_OK, ""};
    job_default(&job);
    if (job_parse(&job, argc - 1, argv + 1, &error) != BW_OK) {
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
    if (job.check)
        return check_job(&job);
    job.show_progress = isatty(STDERR_FILENO) && !job_prints_to_stdout(&job);
    return run_job(&job);
}
