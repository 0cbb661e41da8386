#include "cli/commands.h"
#include "cli/group.h"

int main(int argc, char **argv)
{
    if (group_is_asked(argc, argv))
        group_prepare_process();
    return program_run(argc, argv, NULL);
}
