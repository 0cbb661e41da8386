/* The table of options, whose rows are in core/options.def. It drives the API's setters and getters,
 * defaults, validation, the mdin reader, mdout's echo and libsander. */
#ifndef BW_CORE_OPTIONS_H
#define BW_CORE_OPTIONS_H

#include "core/settings.h"

typedef enum OptionType {
    OPTION_INTEGER,
    OPTION_REAL,
    OPTION_TEXT /* in mdin only */
} OptionType;

/* The heading under which mdout echoes a key. The last two are namelists of their own; the rest are &cntrl.
 */
typedef enum OptionSection {
    SECTION_GENERAL,
    SECTION_INPUT,
    SECTION_OUTPUT,
    SECTION_POTENTIAL,
    SECTION_RESTRAINTS,
    SECTION_MINIMISATION,
    SECTION_DYNAMICS,
    SECTION_THERMOSTAT,
    SECTION_BAROSTAT,
    SECTION_SHAKE,
    SECTION_BIASES,
    SECTION_ALCHEMY,
    SECTION_MBAR,
    SECTION_EWALD,
    SECTION_WT
} OptionSection;

/* What a run does, as bits. An option that belongs to a method is checked, applied and echoed only in a run
 * that uses the method. */
enum {
    ALWAYS = 0,
    WITH_PME = 1 << 0,
    WITH_GB = 1 << 1,
    WITHOUT_GB = 1 << 2,
    IN_DYNAMICS = 1 << 3,
    IN_MINIMISATION = 1 << 4,
    WITH_SHAKE = 1 << 5,
    WITH_RESCALING_THERMOSTAT = 1 << 6, /* Berendsen or Bussi */
    WITH_BAROSTAT = 1 << 7,
    WITH_BERENDSEN_BAROSTAT = 1 << 8,
    WITH_MONTE_CARLO_BAROSTAT = 1 << 9,
    WITH_INTERFACES = 1 << 10,
    WITH_RESTRAINT_MASK = 1 << 11,
    WITH_NECK = 1 << 12, /* igb=7 or 8 */
    WITH_GBN2 = 1 << 13, /* igb=8 */
    WITH_NMROPT = 1 << 14,
    WITH_ALPB = 1 << 15,
    WITH_FIELD = 1 << 16,
    WITH_TARGET = 1 << 17, /* in the API, always */
    WITH_MIDDLE = 1 << 18,
    WITH_AMD = 1 << 19,
    WITH_GAMD = 1 << 20,
    WITH_ALCHEMY = 1 << 21, /* in the API, always */
    WITH_MBAR = 1 << 22,
    WITH_BELLY = 1 << 23,
    WITH_PLUMED = 1 << 24
};

typedef struct Option {
    OptionType type;
    double fallback;    /* the default */
    double least, most; /* inclusive. A `most` of 0 is no limit; only a limit of HUGE_VAL admits infinity. */
    const int *choices; /* if not NULL, the values that work, in place of a range */
    int choice_count;
    unsigned scope; /* the bits that must all hold for the option to be used; 0: always */

    const char *key; /* in mdin; NULL if it has none */
    OptionSection section;
    /* In mdin, a run that does not use the key also takes any value from 0 to this; with HUGE_VAL, any at
     * all, and one of the wrong form gets only a warning. */
    double most_unused;
    const char *others; /* what the values that we refuse mean in AMBER; may be NULL */

    const char *api_name; /* NULL if the API has no such option */
    int api_key;
    size_t offset, size; /* in Settings */
    const char *meaning; /* for messages */
    int shift;           /* mdin's value less the API's; the default and the range are mdin's */
} Option;

enum {
    OPTION_COUNT = 0
#define KEY(...) +1     /* NOLINT(bugprone-macro-parentheses) */
#define SETTING(...) +1 /* NOLINT(bugprone-macro-parentheses) */
#define WT(...) +1      /* NOLINT(bugprone-macro-parentheses) */
#include "core/options.def"
};

extern const Option option_table[OPTION_COUNT];

/* NULL if the API has no option of this type and key. */
const Option *option_find(OptionType type, int api_key);

static inline int option_is_used(unsigned scope, unsigned run)
{
    return (scope & run) == scope;
}

/* Whether the option takes so few values that a message lists them. */
int option_is_choice(const Option *option);

typedef struct OptionRule {
    char text[64]; /* what the value must be, as "above 0" or "1, 2, 3"; empty if it is that */
} OptionRule;
OptionRule option_broken_rule(const Option *option, double value);

/* An API option's field. */
int64_t option_get_int(const Option *option, const Settings *settings);
double option_get_real(const Option *option, const Settings *settings);
void option_set_int(const Option *option, Settings *settings, int64_t value);
void option_set_real(const Option *option, Settings *settings, double value);

#endif
