/* A context's warnings: at most one of each kind, in the order in which they arose. */
#ifndef BW_BRIDGE_WARNINGS_H
#define BW_BRIDGE_WARNINGS_H

typedef enum WarningKind {
    WARNING_ODD_FILE,
    WARNING_GUESSED_ELEMENTS,
    WARNING_ODD_RADII,
    WARNING_RADIUS_SET,
    WARNING_ENGULFED,
    WARNING_RESTRAINED_POINTS,
    WARNING_UNNAMED_POINTS,
    WARNING_R4_TERM,
    WARNING_TORSION_SERIES,
    WARNING_COARSE_GRID,
    WARNING_PME_ERROR,
    WARNING_STRETCHED_GRID,
    WARNING_MOLECULES,
    WARNING_KINDS
} WarningKind;

/* All zero is an empty list. */
typedef struct Warnings {
    int count;
    WarningKind order[WARNING_KINDS];
    char text[WARNING_KINDS][512]; /* by kind; empty if there is none */
} Warnings;

/* Does nothing if there is one of this kind already, or if the text comes out empty. */
void warnings_add(Warnings *warnings, WarningKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void warnings_remove(Warnings *warnings, WarningKind kind);

#endif
