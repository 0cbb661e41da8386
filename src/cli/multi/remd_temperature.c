/* -rem 1: replicas trade temperatures (Sugita and Okamoto 1999). */
#include <stdlib.h>

#include "cli/multi/remd_ladder.h"
#include "cli/multi/remd_scheme.h"

typedef struct Tempering {
    Ladder ladder;
    Replica *replica; /* of this process's members */
} Tempering;

static double temperature_of(const Tempering *tempering, const Member *member)
{
    return tempering->ladder.rung[tempering->ladder.place[member->index]].temperature;
}

static bw_status create(Exchange *exchange, Error *error)
{
    const Group *group = exchange->group;
    Tempering *tempering = exchange->state;
    tempering->replica = allocate((size_t)group->count, sizeof(Replica), error);
    if (!tempering->replica)
        return BW_ERROR_MEMORY;
    for (int m = 0; m < group->count; m++) {
        Member *member = &group->member[m];
        TRY(replica_create(&tempering->replica[m], &member->run, error));
        exchange->origin[member->index].temperature = replica_stored_temperature(&member->run);
    }
    double temperature[MAX_MEMBERS] = {0};
    for (int r = 0; r < group->plan->count; r++)
        temperature[r] = group->plan->member[r].mdin.temp0;
    return ladder_create(&tempering->ladder, group->plan->count, temperature, error);
}

static void destroy(Exchange *exchange)
{
    Tempering *tempering = exchange->state;
    for (int m = 0; tempering->replica && m < exchange->group->count; m++)
        replica_free(&tempering->replica[m]);
    free(tempering->replica);
    ladder_free(&tempering->ladder);
}

/* Replicas go on at the temperatures in their restarts. */
static int resume(Exchange *exchange)
{
    Group *group = exchange->group;
    Tempering *tempering = exchange->state;
    double wanted[MAX_MEMBERS] = {0};
    for (int r = 0; r < group->plan->count; r++) {
        const double stored = exchange->origin[r].temperature;
        wanted[r] = stored > 0 ? stored : group->plan->member[r].mdin.temp0;
    }
    const int resumes = ladder_resume(&tempering->ladder, wanted);
    if (!resumes)
        group_warn(group, "the temperatures in the restarts are not those of the mdin files, one each; every "
                          "replica starts at its own temp0, with its velocities scaled to that");
    for (Member *member = group->member; member < group->member + group->count; member++)
        member->run.replica.temperature = resumes ? temperature_of(tempering, member) : wanted[member->index];
    return 1;
}

static bw_status read_replica(const Exchange *exchange, int local, Reading *reading, Error *error)
{
    const Tempering *tempering = exchange->state;
    return replica_read(&tempering->replica[local], reading, error);
}

static void decide(Exchange *exchange)
{
    Tempering *tempering = exchange->state;
    ladder_attempt(&tempering->ladder, exchange->reading, (unsigned long long)exchange->origin[0].seed,
                   exchange->round);
}

static void log_attempt(const Exchange *exchange, FILE *file)
{
    const Tempering *tempering = exchange->state;
    ladder_log_attempt(file, &tempering->ladder, exchange->reading);
}

static bw_status settle(const Exchange *exchange, int local, Error *error)
{
    const Tempering *tempering = exchange->state;
    return replica_set_temperature(&tempering->replica[local],
                                   temperature_of(tempering, &exchange->group->member[local]), error);
}

const Scheme temperature_scheme = {
    .state_size = sizeof(Tempering),
    .columns = "Rep#, Velocity Scaling, T, Eptot, Temp0, NewTemp0, Success rate (i,i+1), ResStruct#",
    .create = create,
    .destroy = destroy,
    .begin = resume,
    .read = read_replica,
    .decide = decide,
    .log = log_attempt,
    .settle = settle};
