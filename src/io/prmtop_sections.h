/* A prmtop's text as named sections of fixed-width fields, whichever layout it has. */
#ifndef BW_IO_PRMTOP_SECTIONS_H
#define BW_IO_PRMTOP_SECTIONS_H

#include "core/topology.h"
#include "io/text.h"

/* Places in the POINTERS section, under AMBER's names. */
enum {
    NATOM = 0,
    NTYPES = 1,
    NBONH = 2,
    MBONA = 3,
    NTHETH = 4,
    MTHETA = 5,
    NPHIH = 6,
    MPHIA = 7,
    NHPARM = 8,
    NPARM = 9,
    NNB = 10,
    NRES = 11,
    NBONA = 12,
    NTHETA = 13,
    NPHIA = 14,
    NUMBND = 15,
    NUMANG = 16,
    NPTRA = 17,
    NATYP = 18,
    NPHB = 19,
    IFPERT = 20,
    IFBOX = 27,
    NMXRS = 28,
    IFCAP = 29,
    POINTER_COUNT = 30 /* later ones are optional, and not needed */
};

typedef struct Section {
    Span name;
    Span format;    /* what follows %FORMAT */
    long long line; /* where messages point */
    Lines body;
    long long rival_line; /* of a later section with this name and other content; 0 if none */
} Section;

/* Owns every array read through it, until sections_close. */
typedef struct Sections {
    int pointer[POINTER_COUNT]; /* checked against the limits */
    int count;
    Section *section;
    struct SectionArray *arrays;
    Error oddity; /* the first thing that was read as sander does, but may be damage; or empty */
} Sections;

/* Call sections_close whatever the result. */
bw_status sections_open(Span text, Sections *sections, Error *error);
void sections_close(Sections *sections);

/* NULL if the file has no such section. */
const Section *sections_find(const Sections *sections, const char *name);

/* The section must hold at least `count` values, and may be absent if that is none. Nothing is allocated for
 * a count that its text could not hold. */
bw_status sections_ints(Sections *sections, const char *name, int count, const int **values, Error *error);
bw_status sections_reals(Sections *sections, const char *name, int count, const double **values,
                         Error *error);
bw_status sections_labels(Sections *sections, const char *name, int count, const Label **values,
                          Error *error);

/* Zeroed memory that lasts until sections_close. On failure: NULL, with error set. */
void *sections_allocate(Sections *sections, size_t count, size_t size, Error *error);

#endif
