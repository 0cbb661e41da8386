/* A text file that a run adds rows to. All zero is one that the run does not write, and the calls then do
 * nothing. */
#ifndef BW_CLI_OUTPUT_TEXT_LOG_H
#define BW_CLI_OUTPUT_TEXT_LOG_H

#include "cli/common/job.h"
#include "io/file_output.h"
#include "io/mdin.h"

typedef struct TextLog {
    const char *path;
    OpenFile opened; /* until text_log_begin */
    FILE *stream;
    int needs_header; /* it is not being appended to */
} TextLog;

/* Changes nothing in the file. The job outlives the log. Messages of all calls begin with the path. */
bw_status text_log_open(TextLog *log, const Job *job, const Mdin *mdin, JobFile file, Error *error);
/* Empties the file, or goes to its end. */
bw_status text_log_begin(TextLog *log, int appends, Error *error);
/* Fails if anything written so far has failed. */
bw_status text_log_flush(const TextLog *log, Error *error);
/* Before text_log_begin it leaves the file as it was found. */
bw_status text_log_close(TextLog *log, Error *error);

#endif
