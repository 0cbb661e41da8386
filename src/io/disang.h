/* AMBER's file of NMR restraints: &rst namelists, with any text between them. */
#ifndef BW_IO_DISANG_H
#define BW_IO_DISANG_H

#include "core/nmr_restraint.h"
#include "io/mdin.h"
#include "io/text.h"

enum {
    MAX_DISANG_GROUPS = 2 * NMR_MOST_PAIRS
};

/* In the library's units, with atoms from 0. Of `restraint`, all but its points and members is set. */
typedef struct DisangRestraint {
    NmrRestraint restraint;
    int group_count, group_size[MAX_DISANG_GROUPS];
    int atom_count;
    const int *atom;
    int shows_axes; /* outxyz */
} DisangRestraint;

/* The system that a file is read for. */
typedef struct DisangHost {
    int atom_count;
    const double *mass;
    void *context;
    /* The atom of this name in a residue, both from 0; or -1. */
    int (*find_atom)(void *context, int residue, const char *name);
    /* Gets each good restraint, in the file's order. */
    bw_status (*take)(void *context, const DisangRestraint *restraint, Error *error);
} DisangHost;

/* Reads the restraints of a run: those of mdin's DISANG file or, without one, those in mdin itself, whose
 * name is `mdin_file`. Every mistake goes to `problems`, with its line. */
void disang_read(const Mdin *mdin, const char *mdin_file, const DisangHost *host, Problems *problems);

/* The same for the content of a DISANG file. */
void disang_parse(Span content, const char *file, const Mdin *mdin, const DisangHost *host,
                  Problems *problems);

#endif
