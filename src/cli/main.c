#include "cli/common/commands.h"
#include "cli/multi/multi.h"

int main(int argc, char **argv)
{
    if (group_is_asked(argc, argv))
        group_prepare_process();
    return program_run(argc, argv, NULL);
}
