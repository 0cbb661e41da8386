/* The messages of an evaluation on the CPU. Every rank gets all positions, and returns a whole tally. */
#ifndef BW_FORCE_TEAM_CPU_H
#define BW_FORCE_TEAM_CPU_H

#include "comm/team.h"
#include "core/tally.h"
#include "force/force_cpu.h"

/* Rank 0 sends its orders. */
void team_cpu_order(Team *team, const ForceInput *input, int atom_count);

/* Rank 0 adds the others' tallies to its own, by way of `spare`, whose forces have room for every atom. */
void team_cpu_collect(Team *team, Tally *total, Tally *spare, int atom_count, double own_seconds);

#endif
