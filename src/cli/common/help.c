#include "cli/common/help.h"

#include <stdio.h>

#include "build_info.h"
#include "cli/common/job.h"

void print_help(void)
{
    (void)puts("Molecular dynamics from AMBER's files, in place of pmemd.cuda or sander.\n\n"
               "Usage: bornwald [-O] -i mdin -p prmtop -c inpcrd -o mdout -r restrt [-x mdcrd] [options]\n"
               "       bornwald -ng N -groupfile FILE [-rem 1|3] [-remlog rem.log] [options]\n"
               "       bornwald --check -i mdin [-p prmtop] [-c inpcrd] [-ref refc]\n"
               "       bornwald bench --help    measure speed\n"
               "       bornwald radii --help    list generalized-Born radii\n"
               "       bornwald regress --help  check results against references");
    for (int f = 0; f < JOB_FILES; f++) {
        const JobFileKind *kind = &job_file_kind[f];
        if (f == FILE_MDIN || f == FILE_MDOUT)
            (void)printf("\n%s files, with their default names:\n", f == FILE_MDIN ? "Input" : "Output");
        if (job_file_has_flag(f))
            (void)printf("  %-8s %-17s %s\n", kind->flag, kind->name, kind->meaning);
    }
    (void)puts(
        "\nOptions:\n"
        "  -O                     overwrite output files that exist\n"
        "  -A                     append to logs and trajectories that exist, and replace the restart\n"
        "  -suffix TEXT           add .TEXT to the default names of output files\n"
        "  --device auto|cpu|N    GPU number N, as CUDA_VISIBLE_DEVICES leaves them; auto, the default,\n"
        "                         takes the first GPU, or the CPU if there is none\n"
        "                         (bornwald.MPI: a GPU for each rank of a host, or a list, as 0,2)\n"
        "  --threads N            on the CPU; the default is OMP_NUM_THREADS, or every core\n"
        "  -ng N -groupfile FILE  N runs at once, each from a line of flags; --device takes a list, as 0,1\n"
        "  -rem 1|3               replica exchange among them: 1 of temperatures, 3 Hamiltonian\n"
        "  -remlog FILE           its log\n"
        "  --check                name every problem in the files given, without running\n"
        "  --help, --version\n\n"
        "Exit status: 0 finished; 1 error; 2 bad command line; 3 the system blew up;\n"
        "128+N stopped by signal N, with a restart written.");
}

void print_version(void)
{
    const int cuda = bw_cuda_version();
    (void)printf("bornwald %s\ncommit: %s\ncompiler: %s\n", bw_version(), BW_BUILD_COMMIT, BW_BUILD_COMPILER);
    if (cuda > 0)
        (void)printf("CUDA: %d.%d, for architectures %s\n", cuda / 1000, cuda % 1000 / 10,
                     BW_BUILD_CUDA_ARCHS);
    else
        (void)puts("CUDA: none in this build");
}
