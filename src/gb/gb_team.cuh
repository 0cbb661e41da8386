/* A GB evaluation shared among GPUs. These calls wait for the GPU and for other ranks.
 *
 * Each rank has the units of a run of tiles, and is sent only the tiles that they touch (gb/needs.cuh). Its
 * part of a sum goes straight to each rank that needs the total, so ranks wait for each other once a pass.
 *
 * A unit is inner if it touches only the rank's own tiles, and otherwise outer. The other ranks' tiles that
 * it touches are its halo. Outer units go first, and their results on the halo leave while the inner units
 * run on a side stream:
 *
 *   under way                          meanwhile
 *   positions for the radii pass       rank 0's radii pass
 *   the other positions                every rank's radii pass
 *   descreening sums on the halo       inner units of the radii pass
 *   Born forces on the halo               inner units of the energy pass
 *   forces that are complete by then   the chain pass
 *   the other forces on the halo       inner units of the chain pass
 *
 * Results on a rank's own tiles follow each pass. A small share gains less from the split than it costs, so
 * there a pass stays whole and has one letter for each rank. */
#ifndef BW_GB_GB_TEAM_CUH
#define BW_GB_GB_TEAM_CUH

#include "device/graph.cuh"
#include "gb/rounds.cuh"

struct GbTeam {
    Rounds rounds;
    Branch inner;
    double start, pass_start; /* on the team's clock */

    /* On rank 0. */
    Survey *survey;
    unsigned *next_mask;
    Order order[MAX_RANKS];
};

/* Prepares to share evaluations. gb_cuda_destroy frees what this makes. */
bw_status gb_team_join(GbCuda *gb, Team *team, Error *error);
void gb_team_destroy(GbTeam *self);

/* ---- Rank 0 */

/* Sends the team's order with the positions, so that the next gb_cuda_enqueue does this rank's share. Returns
 * false, having sent nothing, if something has failed or the engine is bound to discard the step. */
bool gb_team_lead(GbCuda *gb, Queue *queue);
/* What gb_cuda_enqueue then calls. */
void gb_team_run_passes(GbCuda *gb, Queue *queue, bool with_energy);
/* After that, adds the others' results to the accumulators. */
void gb_team_collect(GbCuda *gb, Queue *queue);
/* Prepares to do all the work from now on. */
void gb_team_leave(GbCuda *gb, Queue *queue);

/* ---- The others */

/* Carries out the team's order, and reports. */
void gb_team_serve(GbCuda *gb, Queue *queue);

#endif
