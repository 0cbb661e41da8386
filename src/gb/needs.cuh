/* Which tiles each rank of a team needs. A rank owns a run of tiles, and has their units of work. Before each
 * evaluation rank 0 surveys which other tiles those units will touch. */
#ifndef BW_GB_NEEDS_CUH
#define BW_GB_NEEDS_CUH

#include "comm/team.h"
#include "gb/plan_cuda.cuh"

/* Each holds the rank's own tiles too. */
enum Need {
    NEED_RADIUS, /* of the radii pass and the chain pass; in vacuum, all that it needs */
    NEED_ENERGY, /* the tiles whose Born radii it computes, so those of NEED_RADIUS too */
    NEED_SURFACE,
    NEED_KINDS
};

/* Passed to kernels by value. */
struct Needs {
    int rank, ranks;
    int words;      /* of a mask */
    unsigned *mask; /* [need][rank][word], a bit for each tile */
    int first_tile[MAX_RANKS + 1];
    bool has_halo; /* results on other ranks' tiles go in letters of their own */
};

/* The tiles that a message is about. It passes between a user, whose units touch them, and a partner. A
 * pass's results are for the user's halo, which is complete early, and for the rest. */
enum Link {
    /* For a partner that needs these sums. */
    LINK_HALO_DESCREENING,
    LINK_DESCREENING,
    LINK_HALO_BORN_FORCE,
    LINK_BORN_FORCE,
    /* For these the partner is rank 0. */
    LINK_FIRST, /* what the user's first pass needs */
    LINK_LATER, /* the rest */
    LINK_HALO_FORCES,
    LINK_FORCES,
    LINK_KINDS
};

/* What a survey tells the host. Pinned. */
struct Survey {
    Status status;
    int tiles[LINK_KINDS][MAX_RANKS][MAX_RANKS]; /* [link][user][partner] */
};

BW_INLINE int mask_words(const Needs &needs)
{
    return NEED_KINDS * needs.ranks * needs.words;
}

BW_INLINE unsigned *mask_of(const Needs &needs, Need need, int rank)
{
    return needs.mask + (size_t)(need * needs.ranks + rank) * needs.words;
}

/* `threads` threads share the copy. */
template <typename T> DEVICE_INLINE void copy_words(T *to, const T *from, int count, int thread, int threads)
{
    for (int word = thread; word < count * (int)(sizeof(T) / sizeof(unsigned)); word += threads)
        ((unsigned *)to)[word] = ((const unsigned *)from)[word];
}

DEVICE_INLINE unsigned bits_below(int count)
{
    return count >= WARP ? ALL_LANES : (1U << max(count, 0)) - 1;
}

DEVICE_INLINE unsigned own_word(const Needs &needs, int rank, int word)
{
    return bits_below(needs.first_tile[rank + 1] - word * WARP) &
           ~bits_below(needs.first_tile[rank] - word * WARP);
}

DEVICE_INLINE unsigned link_word(const Needs &needs, Link link, int user, int partner, int word)
{
    const auto of = [&](Need need, int rank) { return mask_of(needs, need, rank)[word]; };
    const unsigned radius = of(NEED_RADIUS, user), energy = of(NEED_ENERGY, user);
    const unsigned halo = needs.has_halo ? ~own_word(needs, user, word) : 0;
    switch (link) {
    case LINK_HALO_DESCREENING:
        return radius & halo & of(NEED_ENERGY, partner);
    case LINK_DESCREENING:
        return radius & ~halo & of(NEED_ENERGY, partner);
    case LINK_HALO_BORN_FORCE:
        return energy & halo & of(NEED_RADIUS, partner);
    case LINK_BORN_FORCE:
        return energy & ~halo & of(NEED_RADIUS, partner);
    case LINK_FIRST:
        return radius;
    case LINK_LATER:
        return (energy | of(NEED_SURFACE, user)) & ~radius;
    case LINK_HALO_FORCES:
        return radius & halo;
    default:
        return radius & ~halo;
    }
}

/* Fills the masks, which are clear, and Slicing.outer, and clears `next_mask` and this GPU's per-atom sums.
 * The boxes are fresh. */
void needs_enqueue_survey(const GbCuda *gb, const Needs &needs, unsigned *next_mask, Survey *survey,
                          Queue *queue);

#endif
