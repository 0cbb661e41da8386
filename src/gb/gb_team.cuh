/* What GPUs that share the tiles of a GB evaluation exchange between its passes. */
#ifndef BW_GB_GB_TEAM_CUH
#define BW_GB_GB_TEAM_CUH

#include "gb/gb_plan.cuh"

/* Each does nothing unless the evaluation is shared. */
void gb_team_after_radii(GbCuda *gb, Queue *queue);
void gb_team_after_energy(GbCuda *gb, Queue *queue);

#endif
