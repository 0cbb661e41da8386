/* The systems that come with bornwald, and folders of input files like theirs. */
#ifndef BW_CLI_COMMON_DATA_FOLDER_H
#define BW_CLI_COMMON_DATA_FOLDER_H

#include "cli/common/job.h"

/* Each path has room for JOB_PATH_SIZE characters. */
bw_status format_path(char *path, Error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

int is_folder(const char *path);

/* dat/, wherever it is installed, or $BORNWALD_DATA. */
bw_status find_data_folder(char *folder, Error *error);

/* Takes NAME.xz if only that exists. Sets *found if either does. */
bw_status locate_file(const char *folder, const char *name, char *path, int *found, Error *error);

#endif
