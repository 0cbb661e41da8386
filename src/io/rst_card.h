/* One &rst namelist, as written. */
#ifndef BW_IO_RST_CARD_H
#define BW_IO_RST_CARD_H

#include "core/topology.h"
#include "io/disang.h"
#include "io/namelist.h"

/* An array without a fixed end. What was not given is zero. */
typedef struct RstList {
    int count, capacity;
    struct RstEntry {
        int number;
        Label name;
    } * entry;
} RstList;

/* The keys that a namelist takes over from the one before. The wells are r1 to r4, rk2 and rk3, and the same
 * with an a. */
typedef struct RstInherited {
    double well[2][6];
    int ninc, imult, ir6, ialtd, fxyz[3], outxyz;
} RstInherited;

typedef struct RstCard {
    RstInherited kept;
    int line;
    long long most_entries; /* of a list */
    double r0[2], k0[2];    /* the second are r0a and k0a; NaN if not given */
    int gives_r2a;
    double rstwt[NMR_MOST_PAIRS];
    int iresid, nstep1, nstep2, ifvari, ifntyp, iconstr, peak[2];
    Span restraint;
    RstList iat;                    /* with atnam */
    RstList igr[MAX_DISANG_GROUPS]; /* with grnam */
} RstCard;

/* `card` starts zeroed. Each call begins the next namelist. */
void rst_card_begin(RstCard *card, int line, int atom_count);
bw_status rst_card_assign(RstCard *card, const NamelistItem *item, Error *error);
void rst_card_free(RstCard *card);
/* The name may have a subscript. */
int rst_card_has_key(Span name);

/* The entry, from 0, made if need be; NULL with `error` set if it cannot be. */
struct RstEntry *rst_list_entry(RstList *list, long long index, Error *error);

/* rst_phrase.c: turns restraint="distance(:1@O com(5 6))" into iat and igr. An entry with a name then holds a
 * residue. */
bw_status rst_card_spell_out(RstCard *card, Error *error);

#endif
