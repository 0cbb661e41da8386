/* Fortran namelists as people type them. A scanner cuts a text into namelists, their assignments, and the
 * lines between namelists; it knows no key. */
#ifndef BW_IO_NAMELIST_H
#define BW_IO_NAMELIST_H

#include "io/problems.h"
#include "io/text.h"

typedef enum NamelistItemKind {
    NAMELIST_OPEN,       /* &name */
    NAMELIST_ASSIGNMENT, /* name = value, ... */
    NAMELIST_CLOSE,      /* the end of a namelist, also if its slash is missing */
    NAMELIST_STRAY_END,  /* a slash or &end with no namelist open */
    NAMELIST_TEXT,       /* a line outside any namelist, in `value` */
    NAMELIST_END_OF_FILE
} NamelistItemKind;

typedef struct NamelistItem {
    NamelistItemKind kind;
    int line;
    Span name;   /* of a namelist or key; a key's includes any subscript */
    Span value;  /* the first, with its quotes */
    Span values; /* all of them, as written */
    int value_count;
    int has_gap; /* an empty value comes before another, as in 1,,3; it is not counted */
} NamelistItem;

typedef struct NamelistScanner {
    const char *file;
    Problems *problems;
    const char *at;
    int line;
    int open_line; /* of the namelist that is open; 0 if none */
    Span open_name;
} NamelistScanner;

/* Rewrites in place what editors and web pages put in: a byte-order mark, CR line ends, non-breaking spaces,
 * curly quotes and long dashes. */
void namelist_normalise(char *text);

/* The text has been normalised, and outlives the scanner. Mistakes in syntax go to `problems`. */
NamelistScanner namelist_scanner(const char *text, const char *file, Problems *problems);
NamelistItem namelist_next(NamelistScanner *scanner);

/* Takes the next value from *rest, which begins as an item's `values`. Returns 0 if there is none. */
int namelist_next_value(Span *rest, Span *value);

/* These return 0 if the value is not of that kind. A whole real counts as an integer. */
int namelist_real(Span value, double *number);
int namelist_integer(Span value, long long *number);
/* The value without its quotes and outer blanks, to be freed; NULL if memory ran out. */
char *namelist_string(Span value);

#endif
