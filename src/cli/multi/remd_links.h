/* The processes of a group as a ring, in which each trades data with its two neighbours alone. */
#ifndef BW_CLI_MULTI_REMD_LINKS_H
#define BW_CLI_MULTI_REMD_LINKS_H

#include "comm/comm.h"

typedef enum Side {
    SIDE_NONE = -1,
    SIDE_LEFT,
    SIDE_RIGHT,
    SIDES
} Side;

enum {
    LINK_TURNS = 3 /* even links, odd links, and the one that closes the ring */
};

/* All zero at first. In each turn a process uses at most one of its links. */
typedef struct Links {
    Comm *pair[LINK_TURNS]; /* NULL in a turn without a link */
    Side side[LINK_TURNS];
} Links;

/* Both NULL where nothing is traded. */
typedef struct Trade {
    void *out, *in;
} Trade;

/* Collective. A process that is alone gets no links. Call links_free whatever the outcome. */
bw_status links_create(Links *links, Comm *peers, Error *error);
void links_free(Links *links);

/* Neighbours must agree on whether they trade. */
bw_status links_trade(Links *links, const Trade trade[SIDES], size_t bytes, Error *error);

#endif
