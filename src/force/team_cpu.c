#include "force/team_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "force/server.h"

_Static_assert(sizeof(Cell) <= ORDER_DETAIL_WORDS * sizeof(uint64_t), "an order holds the cell");

/* All of a tally but the pointer to its forces. */
static const size_t SUMS_BYTES = sizeof(Tally) - offsetof(Tally, energy);

typedef struct ServerCpu {
    Server base;
    Team *team;
    ForceCpu *forces;
    DVec *position;
} ServerCpu;

static size_t force_bytes(int atom_count)
{
    return 3 * (size_t)atom_count * sizeof(Fixed);
}

void team_cpu_order(Team *team, const ForceInput *input, int atom_count)
{
    team_rebalance(team);
    team->order.kind = ORDER_EVALUATE;
    team->order.wanted = input->wanted;
    if (input->cell)
        memcpy(team->order.detail, input->cell, sizeof *input->cell);
    for (int rank = 1; rank < team->size; rank++) {
        team_order(team, rank, &team->order);
        team_send(team, rank, input->position, (size_t)atom_count * sizeof *input->position);
    }
    team_wait(team);
}

void team_cpu_collect(Team *team, Tally *total, Tally *spare, int atom_count, double own_seconds)
{
    team_hear_reports(team);
    for (int rank = 1; rank < team->size; rank++) {
        if (team->report[rank].status != BW_OK)
            continue;
        team_receive(team, rank, spare->energy, SUMS_BYTES);
        team_receive(team, rank, spare->force, force_bytes(atom_count));
        team_wait(team);
        for (size_t word = 0; word < 3 * (size_t)atom_count; word++)
            total->force[word] += spare->force[word];
        tally_merge_sums(total, spare);
    }
    team_account(team, own_seconds);
}

static void evaluate(Server *server)
{
    const ServerCpu *self = (ServerCpu *)server;
    Team *team = self->team;
    const int atom_count = team->topology.atom_count;
    team_receive(team, 0, self->position, (size_t)atom_count * sizeof *self->position);
    team_wait(team);
    if (team->is_broken)
        return;
    Cell cell = {0};
    memcpy(&cell, team->order.detail, sizeof cell);
    const ForceInput input = {self->position, &cell, NULL, team->order.wanted};
    const double start = team_clock(team);
    const Tally *tally = force_cpu_evaluate_share(self->forces, &input);
    if (team_report(team, team_clock(team) - start, 0, SUMS_BYTES + force_bytes(atom_count))) {
        team_send(team, 0, tally->energy, SUMS_BYTES);
        team_send(team, 0, tally->force, force_bytes(atom_count));
    }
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
