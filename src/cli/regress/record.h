/* reference.json: our own result for a case. Users keep these files, so every later release must read them.
 * The format is in docs/regress.md, and test/gb/stored holds a case of each version. */
#ifndef BW_CLI_REGRESS_RECORD_H
#define BW_CLI_REGRESS_RECORD_H

#include "cli/regress/results.h"

#define RECORD_FILE "reference.json"

/* Messages begin with the path. */
bw_status record_read(const char *path, int atom_count, Results *results, Error *error);
bw_status record_write(const char *path, int atom_count, const Results *results, Error *error);

#endif
