/* Every mdin key that bornwald knows, and what it accepts. A key is refused for its value, never its name. */
#ifndef BW_IO_MDIN_KEYS_H
#define BW_IO_MDIN_KEYS_H

#include "io/mdin.h"
#include "io/namelist.h"

typedef enum KeyType {
    KEY_INTEGER,
    KEY_REAL,
    KEY_TEXT
} KeyType;

/* A key with a field in Mdin. */
typedef struct MdinKey {
    const char *namelist, *name;
    KeyType type;
    size_t offset;
    double fallback;
    double least, most;  /* inclusive */
    const char *choices; /* if not NULL, the values that work, such as "0, 1, 5", and the range is not used */
    const char *others;  /* what the other values mean in AMBER; may be NULL */
} MdinKey;

/* Keys that switch on what bornwald does not do, and the values at which they leave it off. */
typedef struct MdinSwitch {
    const char *namelist;
    const char *names; /* separated by blanks */
    const char *off;   /* numbers such as "0, 2"; "" for an empty string; NULL if no value is harmless */
    const char *feature;
} MdinSwitch;

/* Keys that cannot change a result: they tune speed, or belong to a switch that must be off. */
typedef struct MdinIdleKeys {
    const char *namelist;
    const char *names; /* separated by blanks; a last * matches any ending */
} MdinIdleKeys;

/* Each ends with an entry whose namelist is NULL. */
extern const MdinKey mdin_keys[];
extern const MdinSwitch mdin_switches[];
extern const MdinIdleKeys mdin_idle_keys[];

/* Gives the namelist's keys their defaults. */
void mdin_set_defaults(Mdin *mdin, const char *namelist);

/* Checks an assignment in "cntrl", "ewald" or "wt", and stores it. */
void mdin_assign(Mdin *mdin, const char *namelist, const NamelistItem *item, const char *file,
                 Problems *problems);

/* Whether the name is that of a key with a field, or of a switch, in any namelist. */
int mdin_key_matters(Span name);

#endif
