/* plumed=1: PLUMED as a context's force callback. Its kernel is the library that PLUMED_KERNEL names. */
#ifndef BW_CLI_RUN_PLUMED_H
#define BW_CLI_RUN_PLUMED_H

#include "cli/setup/setup.h"

typedef struct Plumed Plumed;

/* Whether the kernel loads and the input file can be read. It writes no file. */
bw_status plumed_check(const Job *job, Error *error);

/* PLUMED reads its input and opens its own files. Call plumed_free whatever the outcome, and not while the
 * context may still take a step. */
bw_status plumed_attach(const Job *job, const Setup *setup, bw_context *context, Plumed **plumed,
                        Error *error);
/* Takes NULL too, as do the next two. */
void plumed_free(Plumed *plumed);

/* Whether an action such as COMMITTOR has ended the run. The next step then fails with BW_ERROR_CALLBACK. */
int plumed_has_stopped(const Plumed *plumed);
/* Puts PLUMED's own failure in the place of a BW_ERROR_CALLBACK. */
bw_status plumed_explain(const Plumed *plumed, bw_status status, Error *error);

#endif
