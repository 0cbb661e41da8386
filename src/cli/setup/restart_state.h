/* A context's cell and continuation state, in the form that files hold them. */
#ifndef BW_CLI_SETUP_RESTART_STATE_H
#define BW_CLI_SETUP_RESTART_STATE_H

#include "io/boost_files.h"
#include "io/restart.h"

/* These carry the step, the thermostat's and the barostat's numbers, and leave the other members alone;
 * state_get also gives the PME grid. */
bw_status state_get(bw_context *context, Continuation *state, Error *error);
/* Under a barostat a later leg keeps the PME grid of the one before, which its own first cell might not give.
 */
bw_status state_set(bw_context *context, const Continuation *state, int keeps_grid, Error *error);

bw_status state_get_cell(bw_context *context, double length[3], double angle[3], Error *error);

bw_status state_get_gamd(bw_context *context, GamdNumbers *gamd, Error *error);
/* After state_set, which clears them. */
bw_status state_set_gamd(bw_context *context, const GamdNumbers *gamd, Error *error);

#endif
