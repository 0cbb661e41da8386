/* Messages that carry the values of chosen tiles, packed. Both ends choose them from the same bits of
 * force/tile_needs_cpu.h, so no list of tiles goes with them. */
#ifndef BW_FORCE_TILE_MAIL_CPU_H
#define BW_FORCE_TILE_MAIL_CPU_H

#include "gb/gb_cpu.h"

/* The tiles within `tiles` for which need[tile] has `bit`. */
typedef struct Choice {
    const unsigned char *need;
    Range tiles;
    unsigned bit;
} Choice;

/* An array with `width` doubles or fixed-point words for each atom. */
typedef struct Cargo {
    void *values;
    int width;
    int is_sum; /* what arrives is added */
} Cargo;

typedef struct Expected {
    Choice choice;
    Fixed *words;
    Batch batch;
} Expected;

/* Messages of one cargo that are on their way here. */
typedef struct Delivery {
    Cargo cargo;
    int count;
    Expected part[2 * MAX_RANKS];
} Delivery;

typedef struct TileMail {
    Team *team;
    const GbCpu *gb;
    Fixed *bag[MAX_RANKS]; /* for all messages of an evaluation, to and from a rank */
    size_t used[MAX_RANKS];
} TileMail;

/* After a failure too, the mail is to be freed. */
bw_status tile_mail_init(TileMail *mail, Team *team, const GbCpu *gb, Error *error);
void tile_mail_free(TileMail *mail);

/* No message may be under way. */
void tile_mail_begin(TileMail *mail);
/* The values may change at once. */
void tile_mail_send(TileMail *mail, int peer, Choice choice, Cargo cargo);
void tile_mail_expect(TileMail *mail, int peer, Choice choice, Delivery *delivery);
/* Waits for each message in turn, and unpacks it. */
void tile_mail_accept(TileMail *mail, const Delivery *delivery);

#endif
