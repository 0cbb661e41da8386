#include "force/team_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "force/server.h"

/* All of an accumulator but the pointers to its arrays. */
static const size_t SUMS_BYTES = sizeof(ForceAccumulator) - offsetof(ForceAccumulator, energy);

void team_cpu_lead(ForceCpu *forces)
{
    Threads *workers = &forces->workers;
    Team *team = workers->team;
    team_rebalance(team);
    team->order.kind = ORDER_EVALUATE;
    team->order.wanted = forces->input.wanted;
    threads_clear_forces(workers);
    threads_clear_sums(workers);
    const double seconds = forces->division->lead(forces);
    threads_merge_forces(workers);
    threads_merge_sums(workers);

    ForceAccumulator *sums = forces->division->sums;
    for (int rank = 1; rank < team->size; rank++)
        team_receive(team, rank, sums[rank].energy, SUMS_BYTES);
    team_hear_reports(team);
    for (int rank = 1; rank < team->size; rank++)
        accumulator_merge_sums(threads_total(workers), &sums[rank]);
    team_account(team, seconds);
}

static void evaluate(Server *server)
{
    const ServerCpu *self = (ServerCpu *)server;
    Team *team = self->team;
    ForceCpu *forces = self->forces;
    if (forces->settings->poison_buffers)
        memset(self->position, 0xff, (size_t)forces->topology->atom_count * sizeof *self->position);
    const double start = team_clock(team);
    forces->input = (ForceInput){.position = self->position, .wanted = team->order.wanted};
    threads_clear_sums(&forces->workers);
    forces->division->follow(forces, self->position);
    threads_merge_sums(&forces->workers);
    team_send(team, 0, threads_total(&forces->workers)->energy, SUMS_BYTES);
    (void)team_report(team, team_clock(team) - start, 0, 0);
    team_wait(team);
}

static void destroy(Server *server)
{
    ServerCpu *self = (ServerCpu *)server;
    force_cpu_destroy(self->forces);
    free(self->position);
    free(self);
}

bw_status server_create_cpu(Team *team, const TeamSystem *system, int device, Server **server, Error *error)
{
    (void)device;
    ServerCpu *self = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    *self = (ServerCpu){.base = {evaluate, destroy}, .team = team};
    *server = &self->base;
    self->position = allocate((size_t)system->topology->atom_count, sizeof *self->position, error);
    if (!self->position)
        return BW_ERROR_MEMORY;
    TRY(force_cpu_create(system->topology, system->settings, &self->forces, error));
    return force_cpu_join(self->forces, team, error);
}
