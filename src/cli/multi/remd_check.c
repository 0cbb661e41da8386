/* What replica exchange asks of its input. */
#include <string.h>
#include <sys/stat.h>

#include "cli/multi/remd.h"

enum {
    MAX_REPLICAS_FOR_CPPTRAJ = 99
};

#define REFUSE(key, ...) problems_error(problems, file, mdin_line(mdin, &mdin->key), __VA_ARGS__)

static void check_replica(const PlannedMember *member, Problems *problems)
{
    const Mdin *mdin = &member->mdin;
    const char *file = member->job.path[FILE_MDIN];
    if (mdin->imin)
        REFUSE(imin, "replica exchange is for dynamics; set imin=0");
    if (mdin->numexchg < 1)
        REFUSE(numexchg, "-rem 1 needs numexchg, the number of exchange attempts");
    if (mdin->nstlim < 1)
        REFUSE(nstlim, "-rem 1 needs nstlim of at least 1: the steps between exchange attempts");
    if (mdin->ntt == 0)
        REFUSE(ntt, "replica exchange needs a thermostat; set ntt=3 or ntt=11");
    if (mdin->temp0 < 0.01)
        REFUSE(temp0, "replica exchange needs temp0 of at least 0.01");
    if (mdin->ramp_count > 0)
        REFUSE(nmropt, "replica exchange sets the temperature, so &wt may not vary TEMP0");
    if (mdin->ntp > 0 && mdin->csurften > 0 && mdin->gamma_ten != 0)
        REFUSE(gamma_ten, "replica exchange under a surface tension is not supported; set gamma_ten=0");
}

static void check_pair(const GroupPlan *plan, int earlier, int later, Problems *problems)
{
    const Mdin *other = &plan->member[earlier].mdin, *mdin = &plan->member[later].mdin;
    const char *other_file = plan->member[earlier].job.path[FILE_MDIN];
    const char *file = plan->member[later].job.path[FILE_MDIN];
    char printed[2][32] = {""};
    (void)snprintf(printed[0], sizeof printed[0], "%.2f", other->temp0);
    (void)snprintf(printed[1], sizeof printed[1], "%.2f", mdin->temp0);
    if (strcmp(printed[0], printed[1]) == 0)
        REFUSE(temp0, "temp0 is %s, as in %s; each replica needs its own, to 0.01 K", printed[0], other_file);
    if (earlier == 0 && (mdin->nstlim != other->nstlim || mdin->numexchg != other->numexchg))
        REFUSE(nstlim, "nstlim=%lld and numexchg=%lld, but %s has %lld and %lld; replicas must agree on both",
               mdin->nstlim, mdin->numexchg, other_file, other->nstlim, other->numexchg);
}

static void warn_of_habits(const GroupPlan *plan, Problems *problems)
{
    int is_weakly_coupled = 0, shares_seed = 0;
    for (int m = 0; m < plan->count; m++) {
        const Mdin *mdin = &plan->member[m].mdin;
        is_weakly_coupled |= mdin->ntt == 1 || (mdin->ntp > 0 && mdin->barostat == 1);
        for (int other = 0; other < m; other++)
            shares_seed |= mdin->ig >= 0 && mdin->ig == plan->member[other].mdin.ig;
    }
    if (is_weakly_coupled)
        problems_warning(problems, plan->file, 0,
                         "Berendsen coupling (ntt=1, barostat=1) does not give the fluctuations that replica "
                         "exchange assumes; use ntt=3 or ntt=11, and barostat=2");
    if (shares_seed)
        problems_warning(problems, plan->file, 0,
                         "replicas with the same ig feel the same random forces, which biases the exchanges; "
                         "give each its own, or ig=-1");
    if (plan->count > MAX_REPLICAS_FOR_CPPTRAJ)
        problems_warning(problems, plan->remlog, 0, "cpptraj reads the log of at most %d replicas",
                         MAX_REPLICAS_FOR_CPPTRAJ);
}

static void check_log(const GroupPlan *plan, Problems *problems)
{
    struct stat found;
    int overwrites = 1;
    for (int m = 0; m < plan->count; m++)
        overwrites = overwrites && plan->member[m].job.overwrite;
    if (stat(plan->remlog, &found) == 0 && S_ISREG(found.st_mode) && !overwrites)
        problems_error(problems, plan->remlog, 0,
                       "exists. Give -O to every replica to overwrite it, or another name to -remlog.");
}

void exchange_check(const GroupPlan *plan, Problems *problems)
{
    if (plan->count < 2)
        problems_error(problems, plan->file, 0, "replica exchange needs at least two members");
    check_log(plan, problems);
    for (int m = 0; m < plan->count; m++)
        if (!plan->member[m].mdin_is_good) /* that member will say why, and none will run */
            return;
    for (int m = 0; m < plan->count; m++) {
        check_replica(&plan->member[m], problems);
        for (int earlier = 0; earlier < m; earlier++)
            check_pair(plan, earlier, m, problems);
    }
    warn_of_habits(plan, problems);
}
