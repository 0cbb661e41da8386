#include "gb/rounds.cuh"

#include "gb/cargo.cuh"

constexpr int CARRY_WARPS = 4;
constexpr int HEAD_THREADS = 8 * CARRY_WARPS * WARP; /* that share the head of a letter */

BW_INLINE int peer_of(const Needs &needs, int letter)
{
    return (needs.rank + letter + 1) % needs.ranks;
}

BW_INLINE int slots_in(const Letters &letters, int letter)
{
    return letters.first_slot[letter + 1] - letters.first_slot[letter];
}

BW_INLINE int head_count(const Needs &needs, const Letters &letters)
{
    return letters.head == HEAD_NONE ? 0 : needs.rank == 0 ? needs.ranks - 1 : 1;
}

/* ---- The kernel */

/* Records stand in the order of their tiles. A whole warp asks, and gets -1 if the masks have too few. */
DEVICE_INLINE int tile_of_record(const Needs &needs, Link link, int user, int partner, int record)
{
    const int lane = lane_index();
    for (int first = 0; first < needs.words; first += WARP) {
        const unsigned word =
            first + lane < needs.words ? link_word(needs, link, user, partner, first + lane) : 0;
        int through = __popc(word);
        for (int distance = 1; distance < WARP; distance *= 2) {
            const int below = __shfl_up_sync(ALL_LANES, through, distance);
            through += lane >= distance ? below : 0;
        }
        const int holder = __ffs((int)__ballot_sync(ALL_LANES, through > record)) - 1;
        if (holder >= 0) {
            const unsigned bits = __shfl_sync(ALL_LANES, word, holder);
            const int place = record - __shfl_sync(ALL_LANES, through - __popc(word), holder);
            return (first + holder) * WARP +
                   __popc(__ballot_sync(ALL_LANES, __popc(bits & bits_below(lane + 1)) <= place));
        }
        record -= __shfl_sync(ALL_LANES, through, WARP - 1);
    }
    return -1;
}

struct Consignment {
    char *mailbox;
    Letters round[MOST_ROUNDS_AT_ONCE];
};

/* A row of blocks has one round. Its first threads share the heads, and then a warp owns a record. */
template <bool packs>
static __global__ void __launch_bounds__(CARRY_WARPS *WARP, 8)
    carry(GbDevice gb, DeviceSystem system, const __grid_constant__ Needs needs,
          const __grid_constant__ Consignment consignment)
{
    const Letters &letters = consignment.round[blockIdx.y];
    const int head_threads = head_count(needs, letters) * HEAD_THREADS;
    const bool has_head = thread_index() < head_threads;
    const int slot = (thread_index() - head_threads) / WARP;
    /* Heads pass only between rank 0 and the others. */
    int letter = !has_head         ? 0
                 : needs.rank == 0 ? thread_index() / HEAD_THREADS
                                   : needs.ranks - 1 - needs.rank;
    while (!has_head && letter < needs.ranks - 1 && slot >= letters.first_slot[letter + 1])
        letter++;
    grid_dependency_wait();
    if (letter == needs.ranks - 1 || slots_in(letters, letter) == 0)
        return;
    const int peer = peer_of(needs, letter), sender = packs ? needs.rank : peer;
    char *const start = consignment.mailbox + letters.start[letter] * LETTER_ALIGNMENT;
    if (has_head && letters.head == HEAD_SETTING)
        return carry_setting<packs>(gb, system, needs, start, thread_index() % HEAD_THREADS, HEAD_THREADS);
    if (has_head)
        return carry_findings<packs>(gb, system, needs, sender, start, thread_index() % HEAD_THREADS,
                                     HEAD_THREADS);

    char *const records = start + head_bytes(letters.head, gb, needs, sender);
    const int number = slot - letters.first_slot[letter];
    const int tile = !packs && letters.cargo == CARGO_POSITIONS
                         ? ((const Positions::Record *)records)[number].tile
                         : tile_of_record(needs, letters.link, letters.is_user ? needs.rank : peer,
                                          letters.is_user ? peer : needs.rank, number);
    if (tile < 0 || tile >= gb.tile_count) /* spare room, or anything from a rank that has failed */
        return;
    with_cargo(letters.cargo, [&](auto cargo) {
        auto &record = ((typename decltype(cargo)::Record *)records)[number];
        if constexpr (packs)
            cargo.pack(gb, system, tile * WARP + lane_index(), record);
        else
            cargo.unpack(gb, system, tile * WARP + lane_index(), record);
    });
}

/* ---- Planning */

/* Positions go to the user, and all else comes from it. */
struct Route {
    Cargo cargo;
    Link link;
    Head head;
};

/* The row kernels finish their own atoms, and add nothing to others. */
static Route route_of(const GbCuda *gb, RoundName name)
{
    const auto between_passes = [&](Link link, Cargo for_tiles, Cargo for_rows) {
        const Cargo cargo = gb->is_tiled ? for_tiles : for_rows;
        return Route{gb->model.has_born_radii ? cargo : CARGO_NONE, link, HEAD_NONE};
    };
    switch (name) {
    case ROUND_FIRST_POSITIONS:
        return Route{CARGO_POSITIONS, LINK_FIRST, HEAD_SETTING};
    case ROUND_LATER_POSITIONS:
        return Route{CARGO_POSITIONS, LINK_LATER, HEAD_NONE};
    case ROUND_HALO_DESCREENING:
        return between_passes(LINK_HALO_DESCREENING, CARGO_DESCREENING, CARGO_NONE);
    case ROUND_DESCREENING:
        return between_passes(LINK_DESCREENING, CARGO_DESCREENING, CARGO_BORN_RADII);
    case ROUND_HALO_BORN_FORCE:
        return between_passes(LINK_HALO_BORN_FORCE, CARGO_BORN_FORCE, CARGO_NONE);
    case ROUND_BORN_FORCE:
        return between_passes(LINK_BORN_FORCE,
                              gb->device.has_born_kernel ? CARGO_BORN_FORCE : CARGO_BORN_FORCE_AND_FACTORS,
                              CARGO_CHAIN_FACTORS);
    case ROUND_EARLY_FORCES:
        return Route{CARGO_FORCES, LINK_LATER, HEAD_NONE};
    case ROUND_HALO_FORCES:
        return Route{gb->is_tiled || gb->model.has_surface ? CARGO_FORCES : CARGO_NONE, LINK_HALO_FORCES,
                     HEAD_NONE};
    default:
        return Route{CARGO_FORCES, LINK_FORCES, HEAD_FINDINGS};
    }
}

bw_status rounds_create(Rounds *rounds, Error *error)
{
    for (int name = 0; name < ROUND_COUNT; name++) {
        Round &round = rounds->round[name];
        const Route route = route_of(rounds->gb, (RoundName)name);
        round.out = Letters{route.cargo, route.head, route.link, route.cargo != CARGO_POSITIONS, {}, {}};
        round.in = Letters{route.cargo, route.head, route.link, route.cargo == CARGO_POSITIONS, {}, {}};
        CUDA_TRY(cudaEventCreateWithFlags(&round.event, cudaEventDisableTiming));
        round.packed = round.event;
    }
    return BW_OK;
}

void rounds_destroy(Rounds *rounds)
{
    for (const Round &round : rounds->round)
        if (round.event)
            (void)cudaEventDestroy(round.event);
    mailbox_destroy(&rounds->mailbox);
}

LinkSizes link_sizes(const Survey &survey, const Needs &needs, int rank)
{
    LinkSizes sizes = {};
    sizes.has_halo = needs.has_halo;
    for (int link = 0; link < LINK_FIRST; link++)
        for (int peer = 0; peer < needs.ranks; peer++) {
            sizes.as_user[link][peer] = survey.tiles[link][rank][peer];
            sizes.as_partner[link][peer] = survey.tiles[link][peer][rank];
        }
    for (int link = LINK_FIRST; link < LINK_KINDS; link++)
        sizes.with_rank_0[link - LINK_FIRST] = survey.tiles[link][rank][0];
    return sizes;
}

static int link_size(const LinkSizes &sizes, const Survey *survey, const Letters &letters, int peer)
{
    if (letters.cargo == CARGO_NONE)
        return 0;
    if (letters.link < LINK_FIRST)
        return (letters.is_user ? sizes.as_user : sizes.as_partner)[letters.link][peer];
    if (letters.is_user)
        return peer == 0 ? sizes.with_rank_0[letters.link - LINK_FIRST] : 0;
    return survey ? survey->tiles[letters.link][peer][0] : 0;
}

static size_t letter_bytes(const Rounds *rounds, const Letters &letters, int sender, int tiles)
{
    return tiles > 0 ? head_bytes(letters.head, rounds->gb->device, rounds->needs, sender) +
                           tiles * RECORD_BYTES[letters.cargo]
                     : 0;
}

/* Puts them behind the others in the mailbox. */
static void lay_out(Rounds *rounds, Letters &letters, bool go_out, const int *tiles, bool has_spare_room)
{
    const Needs &needs = rounds->needs;
    for (int k = 0; k < needs.ranks - 1; k++) {
        const int room = has_spare_room ? tiles[k] + tiles[k] / 8 + 2 : tiles[k];
        const size_t bytes = letter_bytes(rounds, letters, go_out ? needs.rank : peer_of(needs, k), room);
        letters.first_slot[k + 1] = letters.first_slot[k] + room;
        letters.start[k] = (unsigned)(rounds->bytes / LETTER_ALIGNMENT);
        rounds->bytes += (bytes + LETTER_ALIGNMENT - 1) / LETTER_ALIGNMENT * LETTER_ALIGNMENT;
    }
}

bool rounds_plan(Rounds *rounds, const LinkSizes &sizes, const Survey *survey)
{
    const Needs &needs = rounds->needs;
    const auto has_spare_room = [&](const Round &round) {
        return survey && round.out.cargo == CARGO_POSITIONS;
    };
    bool fits = survey && rounds->bytes > 0;
    for (Round &round : rounds->round)
        for (int k = 0; k < needs.ranks - 1; k++) {
            round.tiles_out[k] = link_size(sizes, survey, round.out, peer_of(needs, k));
            round.tiles_in[k] = link_size(sizes, survey, round.in, peer_of(needs, k));
            fits &= !has_spare_room(round) || round.tiles_out[k] <= slots_in(round.out, k);
        }
    /* The positions come first. */
    rounds->bytes = fits ? rounds->round[ROUND_LATER_POSITIONS].in.start[0] * LETTER_ALIGNMENT : 0;
    for (Round &round : rounds->round) {
        if (fits && has_spare_room(round))
            continue;
        lay_out(rounds, round.out, true, round.tiles_out, has_spare_room(round));
        lay_out(rounds, round.in, false, round.tiles_in, false);
    }
    return mailbox_reserve(&rounds->mailbox, rounds->bytes, rounds->gb->arena, rounds->team) && fits;
}

void rounds_poison(const Rounds *rounds, Queue *queue)
{
    if (!team_is_working(rounds->team) || rounds->bytes == 0)
        return;
    queue_note(queue, cudaMemsetAsync(rounds->mailbox.data, 0xff, rounds->bytes, queue->stream));
    await_queue(rounds->team, queue);
}

/* ---- Running */

/* Returns whether there was anything to carry. After a failure the mailbox may be out of the GPU's reach. */
template <bool packs> static bool enqueue_carry(const Rounds *rounds, RoundSpan span, Queue *queue)
{
    const Needs &needs = rounds->needs;
    Consignment consignment = {rounds->mailbox.data, {}};
    int count = 0, threads = 0;
    for (int name = span.first; name <= span.last; name++) {
        const Letters &letters = packs ? rounds->round[name].out : rounds->round[name].in;
        const int slots = letters.first_slot[needs.ranks - 1];
        if (slots == 0)
            continue;
        consignment.round[count++] = letters;
        threads = max(threads, head_count(needs, letters) * HEAD_THREADS + slots * WARP);
    }
    if (count == 0 || !team_is_working(rounds->team))
        return false;
    queue_stage(queue, "other ranks");
    launch(queue, carry<packs>, shape(dim3(ceil_div(threads, CARRY_WARPS * WARP), count), CARRY_WARPS * WARP),
           rounds->gb->device, rounds->gb->system, needs, consignment);
    return true;
}

void rounds_pack(Rounds *rounds, RoundSpan span, Queue *queue)
{
    if (!enqueue_carry<true>(rounds, span, queue))
        return;
    queue_note(queue, cudaEventRecord(rounds->round[span.first].event, queue->stream));
    for (int name = span.first; name <= span.last; name++)
        rounds->round[name].packed = rounds->round[span.first].event;
}

static void post_letters(Rounds *rounds, const Letters &letters, bool go_out, const int *tiles)
{
    const Needs &needs = rounds->needs;
    for (int k = 0; k < needs.ranks - 1; k++) {
        if (tiles[k] == 0)
            continue;
        const int peer = peer_of(needs, k);
        char *const data = rounds->mailbox.data + letters.start[k] * LETTER_ALIGNMENT;
        if (go_out)
            team_send(rounds->team, peer, data, letter_bytes(rounds, letters, needs.rank, tiles[k]));
        else
            team_receive(rounds->team, peer, data, letter_bytes(rounds, letters, peer, tiles[k]));
    }
}

void rounds_post(Rounds *rounds, RoundSpan span, Queue *queue)
{
    Team *team = rounds->team;
    for (int name = span.first; name <= span.last; name++) {
        Round &round = rounds->round[name];
        round.receipts.first = team_mark(team);
        post_letters(rounds, round.in, false, round.tiles_in);
        round.receipts.end = team_mark(team);
    }
    for (int name = span.first; name <= span.last; name++) {
        const Round &round = rounds->round[name];
        if (has_letters_out(rounds, (RoundName)name))
            await_event(team, round.packed, queue);
        post_letters(rounds, round.out, true, round.tiles_out);
    }
}

void rounds_await(Rounds *rounds, RoundSpan span, Queue *queue)
{
    const Round *first = rounds->round + span.first, *const last = rounds->round + span.last;
    while (first < last && first->receipts.first == first->receipts.end)
        first++;
    await_batch(rounds->team, Batch{first->receipts.first, last->receipts.end}, queue);
}

void rounds_unpack(Rounds *rounds, RoundSpan span, Queue *queue)
{
    (void)enqueue_carry<false>(rounds, span, queue);
}
