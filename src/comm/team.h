/* The ranks that share one system. Rank 0 holds the state and runs every method; the others only compute
 * forces, on its orders.
 *
 * An evaluation is an order to each rank, messages whose sizes follow from the orders alone, and a report
 * from each rank. A rank whose computation fails still sends and receives all that it owes, and says so in
 * its report, so nobody is left waiting. Rank 0 then finishes the step alone, and fails with a good state. */
#ifndef BW_COMM_TEAM_H
#define BW_COMM_TEAM_H

#include "comm/balance.h"
#include "comm/comm.h"
#include "core/cell.h"
#include "core/range.h"
#include "core/settings.h"
#include "core/topology.h"

typedef enum OrderKind {
    ORDER_LOAD,
    ORDER_EVALUATE,
    ORDER_DISMISS
} OrderKind;

enum {
    ORDER_DETAIL_WORDS = 264
};

typedef struct Order {
    OrderKind kind;
    unsigned wanted;                     /* WANT_ENERGY, WANT_VIRIAL */
    float cut[MAX_RANKS + 1];            /* rank r has the work from cut[r] to cut[r + 1], of 0 to 1 */
    uint64_t detail[ORDER_DETAIL_WORDS]; /* the back end's */
} Order;

typedef struct Report {
    bw_status status;
    int count;      /* the back end's */
    double seconds; /* that its share took */
    double pacing_seconds;
    double bytes; /* that it has sent in this evaluation, and is about to */
} Report;

/* Totals since the system was loaded. Rank 0 keeps them for all. */
typedef struct RankTotals {
    double seconds, bytes_sent;
} RankTotals;

/* What every rank needs to make its force terms. */
typedef struct TeamSystem {
    const Topology *topology;
    const Settings *settings;
    Cell cell; /* the first; zero without periodicity */
    int on_gpu;
} TeamSystem;

/* The force terms of a rank above 0. Each back end's struct begins with this one. */
typedef struct Server {
    void (*evaluate)(struct Server *);
    void (*destroy)(struct Server *);
} Server;

typedef struct bw_team {
    Comm *comm;
    int rank, size;
    Order order;   /* the present one */
    Error failure; /* the first; BW_OK if there was none */
    int is_broken; /* messages can no longer be passed */
    double bytes;  /* sent since the present order */
    double waited; /* seconds spent on messages, ever */
    /* The part of this evaluation's time that the shares should even out; 0: all of it. */
    double pacing_seconds;

    /* On rank 0. */
    Error heard;
    int has_context, on_gpu;
    double timeout; /* seconds */
    Balance balance;
    Report report[MAX_RANKS];
    long long evaluations;
    RankTotals totals[MAX_RANKS];

    /* On the others. */
    Server *server;
    Topology topology; /* its arrays lie in `packed` */
    Settings settings;
    void *packed;
} Team;

BW_BEGIN_C

/* Needs no other rank. `comm` outlives the team. */
bw_status team_init(Team *team, Comm *comm, Error *error);
void team_free(Team *team);

/* Whether there are other ranks, and all is well. Takes NULL too. */
int team_is_working(const Team *team);
/* The first failure of any rank, if there was one. Takes NULL too. */
bw_status team_status(const Team *team, Error *error);
/* Keeps the first failure of this rank. */
void team_note(Team *team, bw_status status, const Error *error);

/* The same, for a failure that keeps this rank from passing its messages. */
void team_break(Team *team, bw_status status, const Error *error);

/* A rank's part of `units` under the present order. */
Range team_span(const Team *team, int rank, int units);
/* All of them, if `team` is NULL. */
Range team_own_span(const Team *team, int units);
/* Seconds, not counting those spent waiting for messages. */
double team_clock(const Team *team);

/* ---- Messages. A failure breaks the team, after which these do nothing. */

void team_send(Team *team, int peer, const void *data, size_t bytes);
/* Returns a batch of this message alone. */
Batch team_receive(Team *team, int peer, void *data, size_t bytes);
/* The number of the next message. Two marks make the Batch of what was posted between them. */
long long team_mark(const Team *team);
/* Messages outside the batch stay under way. */
void team_wait_for(Team *team, Batch batch);
/* For all messages. */
void team_wait(Team *team);
/* Lets messages move, and returns at once: 1 if no wait would have to block. Only for the thread that posts
 * them. */
int team_progress(Team *team);

/* ---- Rank 0 */

/* Has the others make their force terms, or make them anew. */
bw_status team_load(Team *team, const TeamSystem *system, Error *error);
/* Lets the shares follow the measured times, and puts them into the order. */
void team_rebalance(Team *team);
/* Sends an order, which must stay as it is until team_wait. */
void team_order(Team *team, int peer, const Order *order);
/* Fills team->report. A rank that reports a failure sends nothing more. */
void team_hear_reports(Team *team);
/* Ends an evaluation, of which rank 0's own part took this long. */
void team_account(Team *team, double own_seconds);
/* Makes team_serve return on the others. */
bw_status team_dismiss(Team *team, Error *error);

/* ---- The others */

typedef bw_status ServerFactory(Team *team, const TeamSystem *system, int device, Server **server,
                                Error *error);

/* Carries out orders until it is dismissed. It fails only if the team breaks. */
bw_status team_serve(Team *team, ServerFactory *make_server, int device, Error *error);
/* Returns whether the results, of `result_bytes`, are to follow. */
int team_report(Team *team, double seconds, int count, size_t result_bytes);

BW_END_C

#endif
