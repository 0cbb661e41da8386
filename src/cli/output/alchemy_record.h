/* An alchemical run's part of a record. `value` is EnergyRecord.value, with the context's own energies. */
#ifndef BW_CLI_OUTPUT_ALCHEMY_RECORD_H
#define BW_CLI_OUTPUT_ALCHEMY_RECORD_H

#include "io/mdout.h"

/* Moves the soft atoms' unmixed terms from the energies to their regions, as pmemd prints them. Adds DV/DL,
 * and writes what the record's potential energy would be at each state. */
bw_status alchemy_record_potential(double *value, double *state_energy, const bw_context *context,
                                   Error *error);
/* After that, in dynamics: the kinetic energies of each end state and of its soft atoms. */
bw_status alchemy_record_kinetic(double *value, const bw_context *context, Error *error);

#endif
