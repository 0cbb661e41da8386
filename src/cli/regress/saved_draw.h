/* A draw of a sweep as a case of its own. */
#ifndef BW_CLI_REGRESS_SAVED_DRAW_H
#define BW_CLI_REGRESS_SAVED_DRAW_H

#include "cli/regress/sweep.h"

/* Makes a new folder in sweep->folder, whose path it returns: the case's input with these radii, and the
 * CPU's result as the reference. */
bw_status save_draw(const Case *subject, const Sweep *sweep, int draw, const double *radius,
                    const Results *cpu, char path[JOB_PATH_SIZE], Error *error);

#endif
