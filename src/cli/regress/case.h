/* A regression case: a folder with an mdin, a prmtop, an inpcrd and references. */
#ifndef BW_CLI_REGRESS_CASE_H
#define BW_CLI_REGRESS_CASE_H

#include "cli/regress/results.h"
#include "cli/setup/setup.h"

typedef struct CaseFolder {
    char *path;
    const char *name; /* the end of `path` that reports show */
} CaseFolder;

/* All zero is an empty list. */
typedef struct CaseList {
    int count;
    CaseFolder *item;
} CaseList;

/* Adds the cases in and below a folder, in the order of their names; with NULL, those that come with
 * bornwald. To find none is an error. */
bw_status cases_find(const char *folder, CaseList *list, Error *error);
void cases_free(CaseList *list);

enum {
    MAX_REFERENCES = 2
};

typedef struct Case {
    const CaseFolder *folder;
    Job job;
    Setup setup;
    int atom_count, has_born_radii;
    int reference_count;
    Results reference[MAX_REFERENCES];
} Case;

/* Reads the input. Call case_free whatever the outcome. */
bw_status case_read(const CaseFolder *folder, Case *subject, Error *error);
/* Reads whichever references the folder has. */
bw_status case_read_references(Case *subject, Error *error);
void case_free(Case *subject);

#endif
