/* What remd.c, which runs the rounds, asks of each kind of exchange. */
#ifndef BW_CLI_MULTI_REMD_SCHEME_H
#define BW_CLI_MULTI_REMD_SCHEME_H

#include "cli/multi/members.h"
#include "cli/multi/remd_replica.h"

/* One replica's row of the table that the ranks merge once, before the first step. */
typedef struct Origin {
    long long seed, step, atoms;
    double temperature;             /* -rem 1: in its restart; 0 if it does not go on from one that has it */
    unsigned long long constraints; /* -rem 3: see window_constraint_checksum */
    unsigned long long cell;        /* -rem 3: a checksum of its first cell */
} Origin;

typedef struct Exchange {
    Group *group;
    void *state;      /* the scheme's own; zero at first */
    Origin *origin;   /* these three have an entry for every replica */
    Reading *reading; /* at its own configuration */
    Reading *offered; /* at its partner's, if the scheme has a trial */
    long long round;  /* of the coming or last attempt; from 0, along the chain of runs */
} Exchange;

/* `local` counts this process's members. A function that takes it runs on that member's thread. */
typedef struct Scheme {
    size_t state_size;
    const char *columns; /* rem.log's heading */
    /* Also fills in the scheme's fields of this process's origins. `destroy` follows whatever the outcome. */
    bw_status (*create)(Exchange *, Error *);
    void (*destroy)(Exchange *);
    /* Collective, with every origin known. Returns whether this process can go on. */
    int (*begin)(Exchange *);

    /* The stages of an attempt, in order. Each leaves every replica in a state that a restart may hold. */
    bw_status (*read)(const Exchange *, int local, Reading *, Error *);
    void (*offer)(Exchange *); /* collective; this and `try_offer` are NULL if there is no trial */
    bw_status (*try_offer)(const Exchange *, int local, Reading *, Error *);
    void (*decide)(Exchange *); /* alike on every process */
    void (*log)(const Exchange *, FILE *);
    /* Carries out the decision. It also comes once before the first attempt. */
    bw_status (*settle)(const Exchange *, int local, Error *);
} Scheme;

extern const Scheme temperature_scheme, hamiltonian_scheme;

#endif
