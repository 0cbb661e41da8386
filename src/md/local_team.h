/* A team whose other ranks are threads of this process; see comm/local.h. */
#ifndef BW_MD_LOCAL_TEAM_H
#define BW_MD_LOCAL_TEAM_H

#include "comm/local.h"
#include "md/team.h"

typedef struct LocalTeam {
    Hub hub;     /* first, so that a rank finds the rest from its Comm */
    int started; /* threads */
    pthread_t thread[MAX_RANKS];
    Comm *comm[MAX_RANKS];
    Team *member[MAX_RANKS];
} LocalTeam;

/* Gives rank 0's team. The others serve until local_team_destroy. */
bw_status local_team_create(int ranks, int device, int has_slices, Team **team, Error *error);
/* In the place of team_destroy. */
void local_team_destroy(Team *team);

/* The time that the slowest rank would take for the next `steps`, on a device of its own behind each of the
 * links. The engine ends after those steps. */
bw_status local_team_project(Team *team, Engine *engine, long long steps, double latency, int link_count,
                             const double *link_speed, double *seconds, Error *error);

#endif
