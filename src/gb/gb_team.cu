#include "gb/gb_team.cuh"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gb/passes_cuda.cuh"

constexpr RoundSpan ALL_POSITIONS = {ROUND_FIRST_POSITIONS, ROUND_LATER_POSITIONS};
constexpr RoundSpan ALL_FORCES = {ROUND_EARLY_FORCES, ROUND_RESULTS};

bw_status gb_team_join(GbCuda *gb, Team *team, Error *error)
{
    GbTeam *self = gb->team = (GbTeam *)allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->rounds.gb = gb;
    self->rounds.team = team;
    Needs &needs = self->rounds.needs;
    needs.rank = team->rank;
    needs.ranks = team->size;
    needs.words = ceil_div(gb->device.tile_count, WARP);
    TRY(rounds_create(&self->rounds, error));
    TRY(branch_create(&self->inner, error));
    const size_t tiles = (size_t)gb->device.tile_count;
    TRY(arena_allocate(gb->arena, &gb->device.radius_slicing.outer, tiles, FILL_WORK, error));
    TRY(arena_allocate(gb->arena, &gb->device.pair_slicing.outer, tiles, FILL_WORK, error));
    TRY(arena_allocate(gb->arena, &needs.mask, (size_t)mask_words(needs), FILL_ZERO, error));
    if (team->rank > 0)
        return BW_OK;
    void *pinned = NULL;
    CUDA_TRY(cudaMallocHost(&pinned, sizeof(Survey)));
    self->survey = (Survey *)memset(pinned, 0, sizeof(Survey));
    return arena_allocate(gb->arena, &self->next_mask, (size_t)mask_words(needs), FILL_ZERO, error);
}

void gb_team_destroy(GbTeam *self)
{
    if (!self)
        return;
    rounds_destroy(&self->rounds);
    branch_destroy(&self->inner);
    if (self->survey)
        (void)cudaFreeHost(self->survey);
    free(self);
}

static void follow_order(GbTeam *self)
{
    Needs &needs = self->rounds.needs;
    const int tiles = self->rounds.gb->device.tile_count;
    for (int rank = 0; rank < needs.ranks; rank++)
        needs.first_tile[rank] = team_span(self->rounds.team, rank, tiles).first;
    needs.first_tile[needs.ranks] = tiles;
}

static void take_share(GbCuda *gb, bool is_shared)
{
    const Needs &needs = gb->team->rounds.needs;
    gb->is_shared = is_shared;
    gb->device.first_tile = is_shared ? needs.first_tile[needs.rank] : 0;
    gb->device.end_tile = is_shared ? needs.first_tile[needs.rank + 1] : gb->device.tile_count;
}

/* The passes clear only those of this rank's own tiles. */
static void clear_sums(const GbCuda *gb, Queue *queue)
{
    if (gb->is_tiled)
        queue_note(queue, cudaMemsetAsync(gb->device.descreening, 0, 2 * sizeof(Fixed) * gb->system.stride,
                                          queue->stream));
}

/* ---- The passes */

/* Ranks wait for each other after each pass, so their shares should even out the longest. */
static void end_pass(GbTeam *self)
{
    Team *team = self->rounds.team;
    const double now = team_clock(team);
    team->pacing_seconds = fmax(team->pacing_seconds, now - self->pass_start);
    self->pass_start = now;
}

static void start_clocks(GbTeam *self)
{
    self->start = self->pass_start = team_clock(self->rounds.team);
}

/* Queues a pass, and the packing of its results for the rounds `halo` and the next. After a failure nothing
 * is unpacked, so a pass might index its tables with anything. */
static void run_pass(GbCuda *gb, GbPass pass, RoundName halo, bool with_energy, Queue *queue)
{
    Rounds *rounds = &gb->team->rounds;
    const RoundName rest = (RoundName)(halo + 1);
    if (!team_is_working(rounds->team))
        return;
    if (!gb->is_tiled || !has_letters_out(rounds, halo)) {
        gb_enqueue_pass(gb, pass, PART_ALL, with_energy, queue);
        rounds_pack(rounds, RoundSpan{halo, rest}, queue);
        return;
    }
    Queue *const side = branch_fork(&gb->team->inner, queue);
    gb_enqueue_pass(gb, pass, PART_OUTER, with_energy, queue);
    gb_enqueue_pass(gb, pass, PART_INNER, with_energy, side);
    rounds_pack(rounds, only(halo), queue);
    branch_join(&gb->team->inner, queue);
    queue->follows_kernel = 0;
    rounds_pack(rounds, only(rest), queue);
}

/* Sends the last pass's sums, and takes in all that has come from round `first` on. */
static void exchange_sums(GbTeam *self, RoundName first, RoundSpan sums, Queue *queue)
{
    rounds_post(&self->rounds, sums, queue);
    rounds_await(&self->rounds, RoundSpan{first, sums.last}, queue);
    end_pass(self);
    rounds_unpack(&self->rounds, RoundSpan{first, sums.last}, queue);
}

void gb_team_run_passes(GbCuda *gb, Queue *queue, bool with_energy)
{
    GbTeam *self = gb->team;
    Rounds *rounds = &self->rounds;
    if (gb->model.has_born_radii) {
        run_pass(gb, PASS_RADII, ROUND_HALO_DESCREENING, with_energy, queue);
        exchange_sums(self, ROUND_LATER_POSITIONS, RoundSpan{ROUND_HALO_DESCREENING, ROUND_DESCREENING},
                      queue);
        gb_enqueue_born(gb, mask_of(rounds->needs, NEED_ENERGY, rounds->needs.rank), queue);
        run_pass(gb, PASS_ENERGY, ROUND_HALO_BORN_FORCE, with_energy, queue);
        gb_enqueue_surface(gb, with_energy, queue);
        rounds_pack(rounds, only(ROUND_EARLY_FORCES), queue);
        exchange_sums(self, ROUND_HALO_BORN_FORCE, RoundSpan{ROUND_HALO_BORN_FORCE, ROUND_BORN_FORCE}, queue);
        run_pass(gb, PASS_CHAIN, ROUND_HALO_FORCES, with_energy, queue);
    } else {
        gb_enqueue_surface(gb, with_energy, queue);
        run_pass(gb, PASS_ENERGY, ROUND_HALO_FORCES, with_energy, queue);
    }
    rounds_post(rounds, ALL_FORCES, queue);
}

/* ---- Rank 0 */

/* Without a kernel for the Born radii, what only owners know goes in the letters about their own tiles. */
static bool has_halo(const GbCuda *gb, const Team *team)
{
    const int least = team->comm->takes_device_memory ? SPLIT_FROM_ATOMS : STAGED_SPLIT_FROM_ATOMS;
    return !gb->device.has_born_kernel || gb->planned_atoms / team->size >= least;
}

static bool survey_needs(GbCuda *gb, Queue *queue)
{
    GbTeam *self = gb->team;
    Needs &needs = self->rounds.needs;
    unsigned *const used_mask = needs.mask;
    needs.has_halo = has_halo(gb, self->rounds.team);
    needs.mask = self->next_mask;
    self->next_mask = used_mask;
    if (gb->settings->poison_buffers)
        rounds_poison(&self->rounds, queue);
    gb_enqueue_start(gb, queue);
    queue_stage(queue, "other ranks");
    needs_enqueue_survey(gb, needs, self->next_mask, self->survey, queue);
    rounds_pack(&self->rounds, ALL_POSITIONS, queue);
    await_queue(self->rounds.team, queue);
    return queue->result == cudaSuccess && !status_is_lost(self->survey->status);
}

bool gb_team_lead(GbCuda *gb, Queue *queue)
{
    GbTeam *self = gb->team;
    Rounds *rounds = &self->rounds;
    Team *team = rounds->team;
    team_rebalance(team);
    follow_order(self);
    take_share(gb, false);
    if (!survey_needs(gb, queue))
        return false;
    if (!rounds_plan(rounds, link_sizes(*self->survey, rounds->needs, 0), self->survey))
        rounds_pack(rounds, ALL_POSITIONS, queue);
    if (!team_is_working(team))
        return false;

    for (int rank = 1; rank < team->size; rank++) {
        const LinkSizes sizes = link_sizes(*self->survey, rounds->needs, rank);
        self->order[rank] = team->order;
        memcpy(self->order[rank].detail, &sizes, sizeof sizes);
        team_order(team, rank, &self->order[rank]);
    }
    rounds_post(rounds, ALL_POSITIONS, queue);
    take_share(gb, true);
    start_clocks(self);
    return true;
}

void gb_team_collect(GbCuda *gb, Queue *queue)
{
    Rounds *rounds = &gb->team->rounds;
    Team *team = rounds->team;
    await_queue(team, queue);
    end_pass(gb->team);
    const double seconds = team_clock(team) - gb->team->start;
    team_hear_reports(team);
    rounds_unpack(rounds, ALL_FORCES, queue);
    team_account(team, seconds);
}

void gb_team_leave(GbCuda *gb, Queue *queue)
{
    take_share(gb, false);
    clear_sums(gb, queue);
}

/* ---- The others */

/* What this rank is not sent stays NaN. */
static void poison(const GbCuda *gb, Queue *queue)
{
    queue_note(queue, cudaMemsetAsync(gb->work, 0xff, gb->work_bytes, queue->stream));
    queue_note(queue, cudaMemsetAsync(gb->system.local_position, 0xff, sizeof(float4) * gb->system.stride,
                                      queue->stream));
    rounds_poison(&gb->team->rounds, queue);
}

void gb_team_serve(GbCuda *gb, Queue *queue)
{
    GbTeam *self = gb->team;
    Rounds *rounds = &self->rounds;
    Team *team = rounds->team;
    LinkSizes sizes = {};
    memcpy(&sizes, team->order.detail, sizeof sizes);
    rounds->needs.has_halo = sizes.has_halo;
    follow_order(self);
    take_share(gb, true);
    (void)rounds_plan(rounds, sizes, NULL);
    if (gb->settings->poison_buffers)
        poison(gb, queue);
    rounds_post(rounds, ALL_POSITIONS, queue);
    rounds_await(rounds, only(ROUND_FIRST_POSITIONS), queue);

    start_clocks(self);
    if (own_tile_count(gb->device) > 0) {
        rounds_unpack(rounds, only(ROUND_FIRST_POSITIONS), queue);
        gb_team_run_passes(gb, queue, team->order.wanted != 0);
    }
    end_pass(self);
    Error error;
    team_note(team, queue_check(queue, &error), &error);
    (void)team_report(team, team_clock(team) - self->start, 0, 0);
    clear_sums(gb, queue); /* while it would be idle */
    team_wait(team);
}
