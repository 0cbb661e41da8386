/* What replica exchange asks of its input. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/paths.h"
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
        REFUSE(numexchg, "replica exchange needs numexchg, the number of exchange attempts");
    if (mdin->nstlim < 1)
        REFUSE(nstlim, "replica exchange needs nstlim of at least 1: the steps between exchange attempts");
    if (mdin->plumed || mdin->iamd || mdin->igamd)
        problems_error(problems, file, 0,
                       "replica exchange does not weigh the bias of %s, so the two do not go together",
                       mdin->plumed ? "plumed=1" : "iamd or igamd");
    if (mdin->ntb > 0 && mdin_has_field(mdin))
        problems_error(problems, file, 0,
                       "replica exchange cannot weigh an electric field in a periodic cell, where an ion's "
                       "energy depends on its image");
    if (mdin->ntt == 0 && mdin_middle_friction(mdin) == 0)
        REFUSE(ntt, "replica exchange needs a thermostat; set ntt=3 or ntt=11");
    if (mdin->temp0 < 0.01)
        REFUSE(temp0, "replica exchange needs temp0 of at least 0.01");
    if (is_ramped(mdin->ramp, mdin->ramp_count, RAMP_TEMPERATURE))
        REFUSE(nmropt, "replica exchange weighs each replica at a fixed temp0, so &wt may not vary TEMP0");
    if (mdin->ntp > 0 && mdin->csurften > 0 && mdin->gamma_ten != 0)
        REFUSE(gamma_ten, "replica exchange under a surface tension is not supported; set gamma_ten=0");
}

/* A number of one replica's, for finding repeats by sorting. */
typedef struct Labelled {
    double value;
    int replica;
} Labelled;

static int by_value(const void *first, const void *second)
{
    const Labelled *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value) : a->replica - b->replica;
}

/* rem.log tells replicas apart by their temperatures, as it prints them. */
static void check_temperatures(const GroupPlan *plan, Problems *problems)
{
    Labelled sorted[MAX_MEMBERS] = {{0}};
    for (int m = 0; m < plan->count; m++)
        sorted[m] = (Labelled){plan->member[m].mdin.temp0, m};
    qsort(sorted, (size_t)plan->count, sizeof *sorted, by_value);
    for (int k = 1; k < plan->count; k++) {
        const PlannedMember *member = &plan->member[sorted[k].replica];
        const Mdin *mdin = &member->mdin;
        const char *file = member->job.path[FILE_MDIN];
        char printed[2][32] = {""};
        (void)snprintf(printed[0], sizeof printed[0], "%.2f", sorted[k - 1].value);
        (void)snprintf(printed[1], sizeof printed[1], "%.2f", sorted[k].value);
        if (strcmp(printed[0], printed[1]) == 0)
            REFUSE(temp0, "temp0 is %s, as in %s; each replica needs its own, to 0.01 K", printed[0],
                   plan->member[sorted[k - 1].replica].job.path[FILE_MDIN]);
    }
}

static void check_length(const PlannedMember *member, const PlannedMember *first, Problems *problems)
{
    const Mdin *mdin = &member->mdin, *other = &first->mdin;
    const char *file = member->job.path[FILE_MDIN];
    if (mdin->nstlim != other->nstlim || mdin->numexchg != other->numexchg)
        REFUSE(nstlim, "nstlim=%lld and numexchg=%lld, but %s has %lld and %lld; replicas must agree on both",
               mdin->nstlim, mdin->numexchg, first->job.path[FILE_MDIN], other->nstlim, other->numexchg);
}

/* Each replica must be able to go on from its partner's configuration. */
static void check_partner(const PlannedMember *member, const PlannedMember *first, Problems *problems)
{
    const Mdin *mdin = &member->mdin, *other = &first->mdin;
    const char *file = member->job.path[FILE_MDIN], *other_file = first->job.path[FILE_MDIN];
    if (mdin->ntb != other->ntb || mdin->ntp != other->ntp)
        REFUSE(ntb,
               "ntb=%lld and ntp=%lld, but %s has %lld and %lld; under -rem 3 the cell travels with the "
               "coordinates, so replicas must agree on both",
               mdin->ntb, mdin->ntp, other_file, other->ntb, other->ntp);
    else if (mdin->ntp == 3 && mdin->csurften != other->csurften)
        REFUSE(csurften, "csurften=%lld, but %s has %lld; under -rem 3 replicas must scale the cell alike",
               mdin->csurften, other_file, other->csurften);
    else if (mdin->ntp == 2 && mdin->baroscalingdir != other->baroscalingdir)
        REFUSE(baroscalingdir,
               "baroscalingdir=%lld, but %s has %lld; under -rem 3 replicas must scale the cell alike",
               mdin->baroscalingdir, other_file, other->baroscalingdir);
    if (mdin->ibelly)
        REFUSE(ibelly, "a trade would move the frozen atoms, so ibelly=1 does not go with -rem 3");
    if (mdin->nrespa > 1)
        REFUSE(nrespa,
               "a trade would cut into the slow forces' impulses, so nrespa above 1 does not go with -rem 3");
    if (mdin->ntc != other->ntc)
        REFUSE(ntc, "ntc=%lld, but %s has %lld; under -rem 3 replicas must constrain the same bonds",
               mdin->ntc, other_file, other->ntc);
    if (mdin->gremd_acyc != other->gremd_acyc)
        REFUSE(gremd_acyc, "gremd_acyc=%lld, but %s has %lld; replicas must agree on it", mdin->gremd_acyc,
               other_file, other->gremd_acyc);
    if (mdin->jar)
        REFUSE(jar, "the work of jar=1 belongs to one unbroken trajectory, so it does not go with -rem 3");
}

static int has_repeated_seed(const GroupPlan *plan)
{
    Labelled sorted[MAX_MEMBERS] = {{0}};
    for (int m = 0; m < plan->count; m++)
        sorted[m] = (Labelled){(double)plan->member[m].mdin.ig, m};
    qsort(sorted, (size_t)plan->count, sizeof *sorted, by_value);
    for (int k = 1; k < plan->count; k++)
        if (sorted[k].value >= 0 &&
            plan->member[sorted[k].replica].mdin.ig == plan->member[sorted[k - 1].replica].mdin.ig)
            return 1;
    return 0;
}

static void warn_of_habits(const GroupPlan *plan, Problems *problems)
{
    int is_weakly_coupled = 0;
    for (int m = 0; m < plan->count; m++) {
        const Mdin *mdin = &plan->member[m].mdin;
        is_weakly_coupled |= mdin->ntt == 1 || (mdin->ntp > 0 && mdin->barostat == 1);
    }
    if (is_weakly_coupled)
        problems_warning(problems, plan->file, 0,
                         "Berendsen coupling (ntt=1, barostat=1) does not give the fluctuations that replica "
                         "exchange assumes; use ntt=3 or ntt=11, and barostat=2");
    if (has_repeated_seed(plan))
        problems_warning(problems, plan->file, 0,
                         "replicas with the same ig feel the same random forces, which biases the exchanges; "
                         "give each its own, or ig=-1");
    if (plan->rem == REM_TEMPERATURE && plan->count > MAX_REPLICAS_FOR_CPPTRAJ)
        problems_warning(problems, plan->remlog, 0, "cpptraj reads the log of at most %d replicas",
                         MAX_REPLICAS_FOR_CPPTRAJ);
}

static void check_log(const GroupPlan *plan, Problems *problems)
{
    int may_change = 1;
    for (int m = 0; m < plan->count; m++) {
        const Job *job = &plan->member[m].job;
        may_change =
            may_change && (job->overwrite || job->append) && job->append == plan->member[0].job.append;
    }
    Error error = {BW_OK, ""};
    if (!may_change && paths_is_in_the_way(plan->remlog))
        problems_error(problems, plan->remlog, 0,
                       "exists. Give -O to every replica to overwrite it, -A to append to it, or another "
                       "name to -remlog.");
    else
        problems_note(problems, file_blame(plan->remlog, file_try(plan->remlog, 0, &error), &error), &error);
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
        check_length(&plan->member[m], &plan->member[0], problems);
        if (plan->rem == REM_HAMILTONIAN)
            check_partner(&plan->member[m], &plan->member[0], problems);
        else if (plan->member[m].mdin.gremd_acyc)
            problems_error(problems, plan->member[m].job.path[FILE_MDIN], 0, "gremd_acyc=1 is for -rem 3");
        else if (plan->member[m].mdin.icfe && plan->member[m].mdin.clambda != plan->member[0].mdin.clambda)
            problems_error(problems, plan->member[m].job.path[FILE_MDIN], 0,
                           "replicas that differ in clambda need -rem 3");
    }
    if (plan->rem == REM_TEMPERATURE)
        check_temperatures(plan, problems);
    warn_of_habits(plan, problems);
}
