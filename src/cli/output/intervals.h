/* When each file is written. */
#ifndef BW_CLI_OUTPUT_INTERVALS_H
#define BW_CLI_OUTPUT_INTERVALS_H

#include "io/mdin.h"

/* The WRITE_ bits (cli/output/snapshot.h) of the files whose interval divides this step. */
unsigned intervals_due(const Mdin *mdin, long long step);

/* From this step to the next at which a file is due, or to `last_step` if that comes first. */
long long intervals_steps_to_next(const Mdin *mdin, long long step, long long last_step);

#endif
