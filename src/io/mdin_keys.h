/* mdin's keys: the fields of those in core/options.def, and the lists of those that bornwald does not act on.
 * A key is refused for its value, never its name. */
#ifndef BW_IO_MDIN_KEYS_H
#define BW_IO_MDIN_KEYS_H

#include "io/mdin.h"

/* Keys that switch on what bornwald does not do, and the values at which they leave it off. */
typedef struct MdinSwitch {
    const char *namelist;
    const char *names; /* separated by blanks */
    const char *off;   /* numbers such as "0, 2"; "" for an empty string; NULL if no value is harmless */
    const char *feature;
    unsigned scope; /* as in Option. Of a key's rows the first whose scope holds decides. */
} MdinSwitch;

/* Keys that cannot change a result: they tune speed, or belong to a switch that must be off. */
typedef struct MdinIdleKeys {
    const char *namelist;
    const char *names; /* separated by blanks; a last * matches any ending */
} MdinIdleKeys;

/* Each ends with an entry whose namelist is NULL. */
extern const MdinSwitch mdin_switches[];
extern const MdinIdleKeys mdin_idle_keys[];

/* "cntrl", "ewald" or "wt"; NULL if the option is no mdin key. */
const char *mdin_namelist(const Option *option);
/* The key's field, of the MDIN_ type that matches its own. */
void *mdin_field(Mdin *mdin, const Option *option);

/* Gives the namelist's keys their defaults. */
void mdin_set_defaults(Mdin *mdin, const char *namelist);

#endif
