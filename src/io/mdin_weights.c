#include "io/mdin_weights.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define REFUSE(...) problems_error(problems, file, line, __VA_ARGS__)

static const char *const RAMP_TYPE[RAMP_QUANTITIES] = {[RAMP_TEMPERATURE] = "TEMP0",
                                                       [RAMP_TEMPERATURE_TIME] = "TAUTP",
                                                       [RAMP_NMR_WEIGHT] = "REST",
                                                       [RAMP_TARGET_RMSD] = "TGTRMSD"};

static void take_ramp(Mdin *mdin, const char *file, int line, Problems *problems)
{
    const MdinWeight *weight = &mdin->weight;
    Error error = {BW_OK, ""};
    Ramp ramp = {weight->istep1, weight->istep2,     weight->value1,  weight->value2,
                 weight->iinc,   (int)weight->imult, RAMP_TEMPERATURE};
    while (ramp.quantity < RAMP_QUANTITIES && strcasecmp(weight->type, RAMP_TYPE[ramp.quantity]) != 0)
        ramp.quantity++;
    if (ramp.quantity == RAMP_QUANTITIES)
        REFUSE("&wt type='%.40s' is not supported; the types are TEMP0, TAUTP, REST, TGTRMSD and DUMPFREQ",
               weight->type);
    else if (weight->istep2 != 0 && weight->istep2 < weight->istep1)
        REFUSE("&wt ends at istep2=%lld, before it begins at istep1=%lld", weight->istep2, weight->istep1);
    else if (ramp_validate(&ramp, &error) != BW_OK)
        REFUSE("%s", error.message);
    else if (mdin->ramp_count == MAX_RAMPS)
        REFUSE("more than %d &wt namelists that vary a value", MAX_RAMPS);
    else
        mdin->ramp[mdin->ramp_count++] = ramp;
}

int mdin_take_weight(Mdin *mdin, const char *file, int line, Problems *problems)
{
    const MdinWeight *weight = &mdin->weight;
    if (!weight->type) {
        if (weight->value1 != 0 || weight->value2 != 0 || weight->istep2 != 0)
            REFUSE("&wt has no type. Give type='TEMP0' or type='END'.");
    } else if (strcasecmp(weight->type, "END") == 0) {
        return 1;
    } else if (strcasecmp(weight->type, "DUMPFREQ") == 0) {
        mdin->dump_interval = weight->istep1;
    } else {
        take_ramp(mdin, file, line, problems);
    }
    return 0;
}

/* The name runs from the = to the line's end, or to a comment that follows a blank. */
static void store_path(MdinFile *named, const NamelistItem *item, const char *file, Problems *problems)
{
    const int line = item->line;
    const char *start = strchr(item->name.text, '=') + 1, *end = start;
    while (end < item->value.text + item->value.size && !(strchr("!#", *end) && strchr(" \t", end[-1])))
        end++;
    if (named->line) {
        REFUSE("a second %.*s, after the one on line %d", span_shown(item->name), item->name.text,
               named->line);
        return;
    }
    named->line = line;
    named->path = namelist_string(span_trim((Span){start, (size_t)(end - start)}));
    if (named->path && *named->path && strlen(named->path) < MAX_MDIN_PATH)
        return;
    REFUSE("%.*s needs a file name of 1 to %d characters", span_shown(item->name), item->name.text,
           MAX_MDIN_PATH - 1);
    free(named->path);
    named->path = NULL;
}

/* "DISANG file" or "DISNAG=file", either of which would lose the restraints. Returns the word meant. */
static const char *misspelt_file_key(const NamelistItem *item)
{
    Span rest = item->value, word = item->name, other = {NULL, 0};
    if (word.size == 0 &&
        !(span_next_word(&rest, &word) && span_next_word(&rest, &other) && !span_next_word(&rest, &other)))
        return NULL;
    const int slips = item->name.size > 0 ? 2 : 0;
    return span_distance(word, "disang") <= slips    ? "DISANG"
           : span_distance(word, "dumpave") <= slips ? "DUMPAVE"
                                                     : NULL;
}

int mdin_take_file_name(Mdin *mdin, const NamelistItem *item, int is_read, const char *file,
                        Problems *problems)
{
    static const char *const unsupported[] = {"NOESY", "NOEEXP", "SHIFTS", "PCSHIFT", "DIPOLE", "CSA"};
    const Span name = item->name;
    const int line = item->line;
    if (span_is(name, "LISTIN") || span_is(name, "LISTOUT")) {
        mdin->listing_line = line;
        return 1;
    }
    MdinFile *named = span_is(name, "DISANG")    ? &mdin->disang
                      : span_is(name, "DUMPAVE") ? &mdin->dumpave
                                                 : NULL;
    int is_known = named != NULL;
    for (size_t k = 0; k < sizeof unsupported / sizeof *unsupported; k++)
        is_known |= span_is(name, unsupported[k]);
    if (!is_known) {
        const char *meant = is_read ? misspelt_file_key(item) : NULL;
        if (meant)
            REFUSE("this line is not of the form %s=FILE. Mend it, or begin it with # for a comment.", meant);
        return meant != NULL;
    }
    if (!is_read)
        problems_warning(problems, file, line, "%.*s has no effect, since nmropt=0", span_shown(name),
                         name.text);
    else if (named)
        store_path(named, item, file, problems);
    else
        REFUSE("%.*s is not supported; of the NMR restraints, bornwald has those of DISANG", span_shown(name),
               name.text);
    return 1;
}
