/* A thread that writes snapshots in the order given, so that the device does not wait for the disk. */
#ifndef BW_CLI_OUTPUT_WRITER_THREAD_H
#define BW_CLI_OUTPUT_WRITER_THREAD_H

#include "cli/output/files.h"

typedef struct Writer Writer;

/* From here to writer_stop, `output` belongs to the thread. */
bw_status writer_start(Output *output, int atom_count, Writer **writer, Error *error);

/* A snapshot to fill and submit; waits if all are still to be written. Once a write has failed nothing more
 * is written, and this and the calls below give that failure. */
bw_status writer_acquire(Writer *writer, Snapshot **snapshot, Error *error);
void writer_submit(Writer *writer);
bw_status writer_status(Writer *writer, Error *error);

/* Writes what is left, and frees the writer. Takes NULL. */
bw_status writer_stop(Writer *writer, Error *error);

#endif
