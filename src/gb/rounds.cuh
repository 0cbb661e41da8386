/* The messages of a shared GB evaluation. In a round a rank sends each other rank at most one letter, with a
 * record for each tile of their link. One kernel packs all its letters of a round, and one unpacks them. */
#ifndef BW_GB_ROUNDS_CUH
#define BW_GB_ROUNDS_CUH

#include "comm/mailbox.cuh"
#include "gb/needs.cuh"

/* In the order of their posting. A plan leaves out those that it has no use for. */
enum RoundName {
    ROUND_FIRST_POSITIONS,
    ROUND_LATER_POSITIONS,
    ROUND_HALO_DESCREENING,
    ROUND_DESCREENING,
    ROUND_HALO_BORN_FORCE,
    ROUND_BORN_FORCE,
    ROUND_EARLY_FORCES, /* on the tiles of LINK_LATER, which the chain pass does not touch */
    ROUND_HALO_FORCES,
    ROUND_RESULTS,
    ROUND_COUNT
};

/* Order.detail: the number of tiles in each of a rank's links. */
struct LinkSizes {
    int as_user[LINK_FIRST][MAX_RANKS], as_partner[LINK_FIRST][MAX_RANKS];
    int with_rank_0[LINK_KINDS - LINK_FIRST];
    bool has_halo;
};

static_assert(sizeof(LinkSizes) <= sizeof(Order::detail), "an order holds the sizes");

enum Cargo {
    CARGO_NONE,
    CARGO_POSITIONS,
    CARGO_DESCREENING,
    CARGO_BORN_FORCE,
    CARGO_BORN_FORCE_AND_FACTORS,
    CARGO_BORN_RADII,
    CARGO_CHAIN_FACTORS,
    CARGO_FORCES
};

/* What may stand before a letter's records. */
enum Head {
    HEAD_NONE,
    HEAD_SETTING, /* the status, the groups' boxes and the masks */
    HEAD_FINDINGS /* Findings, and the Born radii of the sender's own tiles, which a host may ask for */
};

constexpr size_t LETTER_ALIGNMENT = 128;

/* A rank's letters of one round in one direction. Letter k is to or from rank + k + 1, so that not all ranks
 * send to one at once. Passed to kernels by value. */
struct Letters {
    Cargo cargo;
    Head head;
    Link link;
    bool is_user;
    int first_slot[MAX_RANKS];     /* the room for records, numbered through all letters */
    unsigned start[MAX_RANKS - 1]; /* in the mailbox, in units of LETTER_ALIGNMENT */
};

struct Round {
    Letters out, in;
    int tiles_out[MAX_RANKS - 1], tiles_in[MAX_RANKS - 1];
    cudaEvent_t event;
    cudaEvent_t packed; /* that, or the event of a round that was packed with this one */
    Batch receipts;
};

struct Rounds {
    GbCuda *gb;
    Team *team;
    Needs needs;
    Mailbox mailbox;
    size_t bytes; /* of it that are in use */
    Round round[ROUND_COUNT];
};

/* `rounds` starts zeroed but for its first three fields, and needs rounds_destroy even after a failure. */
bw_status rounds_create(Rounds *rounds, Error *error);
void rounds_destroy(Rounds *rounds);

LinkSizes link_sizes(const Survey &survey, const Needs &needs, int rank);
/* Lays out an evaluation's letters. No two share memory, so none has to wait for another to leave. `survey`
 * is NULL except on rank 0. A failure is noted in the team.
 *
 * Letters with positions have room to spare, so that rank 0 can pack them before it knows their sizes.
 * Returns whether they have stayed where they were. */
bool rounds_plan(Rounds *rounds, const LinkSizes &sizes, const Survey *survey);
void rounds_poison(const Rounds *rounds, Queue *queue);

constexpr int MOST_ROUNDS_AT_ONCE = 3;

/* Rounds in a row that share a kernel or a wait. */
struct RoundSpan {
    RoundName first, last;
};

static inline RoundSpan only(RoundName name)
{
    return RoundSpan{name, name};
}

static inline bool has_letters_out(const Rounds *rounds, RoundName name)
{
    return rounds->round[name].out.first_slot[rounds->needs.ranks - 1] > 0;
}

/* A round is: pack; post; await; unpack. Each does nothing if there are no letters for it. */
void rounds_pack(Rounds *rounds, RoundSpan span, Queue *queue);
/* Starts the receives. Then it starts each round's sends once they are packed, whatever was queued since. */
void rounds_post(Rounds *rounds, RoundSpan span, Queue *queue);
/* Waits for the letters that come, while the queue may be at work. */
void rounds_await(Rounds *rounds, RoundSpan span, Queue *queue);
void rounds_unpack(Rounds *rounds, RoundSpan span, Queue *queue);

#endif
