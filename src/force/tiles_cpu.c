/* GB and vacuum on the CPU, divided into runs of the tiles of gb/gb_cpu.h, with their bonded terms. A tile's
 * owner finds its Born radii and chain factors, and sends them to the ranks that meet the tile. Those return
 * their parts of its Born force. Each exchange has work to hide behind:
 *
 *     under way                    meanwhile
 *     other tiles' positions       the radii pass among own tiles
 *     Born radii                   the energy pass among own tiles
 *     Born force                       bonded terms and the surface term
 *     chain factors                the chain pass among own tiles
 *     early forces, to rank 0      the rest of the last pass */
#include <stdlib.h>
#include <string.h>

#include "force/team_cpu.h"
#include "force/tile_mail_cpu.h"
#include "force/tile_needs_cpu.h"

typedef struct Tiles {
    Division base;
    ForceCpu *forces;
    Team *team;
    TileMail mail;
    /* [rank][tile]. A rank above 0 knows its own row, and the other rows for its own tiles. */
    unsigned char *need;
    unsigned char *brief[MAX_RANKS]; /* that part of `need`, as it is sent to a rank */
    Range own;
    Delivery positions, exchange, results;
} Tiles;

static unsigned char *needs_of(const Tiles *self, int rank)
{
    return self->need + (size_t)rank * self->forces->gb->tile_count;
}

static Range tiles_of(const Tiles *self, int rank)
{
    return team_span(self->team, rank, self->forces->gb->tile_count);
}

static Choice among_all(const Tiles *self, int rank, unsigned bit)
{
    return (Choice){needs_of(self, rank), {0, self->forces->gb->tile_count}, bit};
}

static void start_delivery(Delivery *delivery, Cargo cargo)
{
    delivery->cargo = cargo;
    delivery->count = 0;
}

/* A sum goes to the tiles' owners, and anything else comes from them. */
static void start_exchange(Tiles *self, unsigned bit, Cargo cargo)
{
    const Team *team = self->team;
    start_delivery(&self->exchange, cargo);
    for (int step = 1; step < team->size; step++) {
        const int peer = (team->rank + step) % team->size;
        const Choice theirs = {needs_of(self, team->rank), tiles_of(self, peer), bit};
        const Choice ours = {needs_of(self, peer), self->own, bit};
        tile_mail_expect(&self->mail, peer, cargo.is_sum ? ours : theirs, &self->exchange);
        tile_mail_send(&self->mail, peer, cargo.is_sum ? theirs : ours, cargo);
    }
}

static void accept_positions(Tiles *self)
{
    if (self->team->rank == 0)
        return;
    GbCpu *gb = self->forces->gb;
    const unsigned char *need = needs_of(self, self->team->rank);
    tile_mail_accept(&self->mail, &self->positions);
    for (int tile = 0; tile < gb->tile_count; tile++)
        if (need[tile] & TAKES_POSITION)
            gb_cpu_place(gb, tile);
}

static void run_pass(Tiles *self, GbPass *pass, int from, int to)
{
    isolated_run_pass(self->forces, pass, self->own, (Range){from, to});
}

/* All work but the part of the last pass that meets other ranks' tiles. Returns that pass. */
static GbPass *run_up_to_last_pass(Tiles *self)
{
    ForceCpu *forces = self->forces;
    GbCpu *gb = forces->gb;
    Fixed *born_force = threads_total(&forces->workers)->born_force;
    const int border = self->own.end, end = whole_ring(gb).end;
    if (!gb->model.has_born_radii) {
        run_pass(self, gb_energy_pass, 0, border);
        accept_positions(self);
        isolated_add_bonded(forces, self->own);
        return gb_energy_pass;
    }
    run_pass(self, gb_radii_pass, 0, border);
    accept_positions(self);
    run_pass(self, gb_radii_pass, border, end);

    start_exchange(self, TAKES_BORN_RADIUS, (Cargo){gb->born, 1, 0});
    run_pass(self, gb_energy_pass, 0, border);
    tile_mail_accept(&self->mail, &self->exchange);
    run_pass(self, gb_energy_pass, border, end);

    threads_merge_forces(&forces->workers);
    start_exchange(self, GIVES_BORN_FORCE, (Cargo){born_force, 1, 1});
    isolated_add_bonded(forces, self->own);
    tile_mail_accept(&self->mail, &self->exchange);
    gb_cpu_set_chain_factors(gb, self->own, born_force);

    start_exchange(self, TAKES_CHAIN_FACTOR, (Cargo){gb->chain_factor, 1, 0});
    run_pass(self, gb_chain_pass, 0, border);
    tile_mail_accept(&self->mail, &self->exchange);
    return gb_chain_pass;
}

static Cargo total_forces(const Tiles *self)
{
    return (Cargo){threads_total(&self->forces->workers)->force, 3, 1};
}

static size_t brief_bytes(const Tiles *self, Range tiles)
{
    const size_t count = (size_t)(tiles.end - tiles.first);
    return count > 0 ? self->forces->gb->tile_count + (self->team->size - 1) * count : 0;
}

/* Between a rank's brief and `need`, in either direction. A rank without tiles has no brief. */
static void copy_brief(Tiles *self, int rank, int is_reading)
{
    const Range own = tiles_of(self, rank), all = {0, self->forces->gb->tile_count};
    unsigned char *brief = self->brief[rank];
    for (int row = 0; own.first < own.end && row < self->team->size; row++) {
        const Range known = row == rank ? all : own;
        unsigned char *need = needs_of(self, row) + known.first;
        memcpy(is_reading ? need : brief, is_reading ? brief : need, (size_t)(known.end - known.first));
        brief += known.end - known.first;
    }
}

/* ---- Rank 0 */

static void find_needs(void *context, int rank, Thread *worker)
{
    (void)worker;
    const Tiles *self = context;
    tile_needs_find(self->forces, rank, tiles_of(self, rank), needs_of(self, rank));
}

static void dispatch(Tiles *self, int rank)
{
    Team *team = self->team;
    const DVec *position = self->forces->input.position;
    const Range tiles = tiles_of(self, rank), atoms = tile_atoms(self->forces->gb, tiles);
    copy_brief(self, rank, 0);
    team_order(team, rank, &team->order);
    team_send(team, rank, self->brief[rank], brief_bytes(self, tiles));
    team_send(team, rank, position + atoms.first, (size_t)(atoms.end - atoms.first) * sizeof *position);
    tile_mail_send(&self->mail, rank, among_all(self, rank, TAKES_POSITION), (Cargo){(void *)position, 3, 0});
    team_progress(team);
}

static double lead(ForceCpu *forces)
{
    Tiles *self = (Tiles *)forces->division;
    Team *team = self->team;
    self->own = tiles_of(self, 0);
    tile_mail_begin(&self->mail);
    isolated_begin(forces);
    threads_run(&forces->workers, (Range){0, team->size}, 1, find_needs, self);
    for (int rank = 1; rank < team->size; rank++)
        dispatch(self, rank);

    const double start = team_clock(team);
    GbPass *last = run_up_to_last_pass(self);
    start_delivery(&self->results, total_forces(self));
    for (unsigned bit = GIVES_EARLY_FORCE; bit <= GIVES_LATE_FORCE; bit *= 2)
        for (int rank = 1; rank < team->size; rank++)
            tile_mail_expect(&self->mail, rank, among_all(self, rank, bit), &self->results);
    run_pass(self, last, self->own.end, whole_ring(forces->gb).end);
    const double seconds = team_clock(team) - start;
    tile_mail_accept(&self->mail, &self->results);
    return seconds;
}

/* ---- The others */

/* Returns with this rank's own tiles placed, and the others under way. */
static void receive_share(Tiles *self, DVec *position)
{
    Team *team = self->team;
    GbCpu *gb = self->forces->gb;
    const Range atoms = tile_atoms(gb, self->own);
    const long long first = team_mark(team);
    team_receive(team, 0, self->brief[team->rank], brief_bytes(self, self->own));
    team_receive(team, 0, position + atoms.first, (size_t)(atoms.end - atoms.first) * sizeof *position);
    team_wait_for(team, (Batch){first, team_mark(team)});
    if (team->is_broken)
        return;
    copy_brief(self, team->rank, 1);
    start_delivery(&self->positions, (Cargo){position, 3, 0});
    tile_mail_expect(&self->mail, 0, among_all(self, team->rank, TAKES_POSITION), &self->positions);
    for (int tile = self->own.first; tile < self->own.end; tile++)
        gb_cpu_place(gb, tile);
}

static void send_forces(Tiles *self, unsigned bit)
{
    threads_merge_forces(&self->forces->workers);
    tile_mail_send(&self->mail, 0, among_all(self, self->team->rank, bit), total_forces(self));
}

static void follow(ForceCpu *forces, DVec *position)
{
    Tiles *self = (Tiles *)forces->division;
    Team *team = self->team;
    self->own = tiles_of(self, team->rank);
    if (self->own.first == self->own.end)
        return;
    threads_clear_forces(&forces->workers);
    tile_mail_begin(&self->mail);
    gb_cpu_begin(forces->gb, position);
    receive_share(self, position);
    if (team->is_broken)
        return;
    GbPass *last = run_up_to_last_pass(self);
    const int pause = tile_needs_pause(forces->gb, self->own, needs_of(self, team->rank));
    run_pass(self, last, self->own.end, pause);
    send_forces(self, GIVES_EARLY_FORCE);
    run_pass(self, last, pause, whole_ring(forces->gb).end);
    send_forces(self, GIVES_LATE_FORCE);
}

/* ---- Set-up */

static void destroy(Division *division)
{
    Tiles *self = (Tiles *)division;
    tile_mail_free(&self->mail);
    for (int rank = 0; rank < MAX_RANKS; rank++)
        free(self->brief[rank]);
    free(self->need);
    free(self);
}

bw_status divide_by_tiles(ForceCpu *forces, Team *team, Error *error)
{
    Tiles *self = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base = (Division){.lead = lead, .follow = follow, .destroy = destroy};
    self->forces = forces;
    self->team = team;
    forces->division = &self->base;
    self->need = allocate((size_t)team->size, (size_t)forces->gb->tile_count, error);
    if (!self->need)
        return BW_ERROR_MEMORY;
    for (int rank = 1; rank < team->size; rank++) {
        if (team->rank > 0 && rank != team->rank)
            continue;
        self->brief[rank] = allocate((size_t)team->size, (size_t)forces->gb->tile_count, error);
        if (!self->brief[rank])
            return BW_ERROR_MEMORY;
    }
    return tile_mail_init(&self->mail, team, forces->gb, error);
}
