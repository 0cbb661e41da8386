/* A reference from sander or pmemd: the energies and forces of the input's structure, out of a run's files.
 */
#ifndef BW_CLI_REGRESS_AMBER_REFERENCE_H
#define BW_CLI_REGRESS_AMBER_REFERENCE_H

#include "cli/regress/results.h"
#include "io/mdin.h"

/* Takes the first record, of dynamics or of a minimisation. Messages begin with the path. */
bw_status mdout_read_reference(const char *path, Results *reference, Error *error);

/* Adds the first frame of forces, NetCDF or ASCII, from a run of this mdin. */
bw_status mdfrc_read_reference(const char *path, const Mdin *mdin, int atom_count, Results *reference,
                               Error *error);

#endif
