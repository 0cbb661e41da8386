#include "io/rst_card.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    PADDING = 4096 /* zeros that may follow a group's atoms */
};

typedef enum KeyType {
    KEY_INTEGER,
    KEY_REAL,
    KEY_NUMBERS, /* of an RstList */
    KEY_NAMES,
    KEY_TEXT
} KeyType;

typedef struct Key {
    const char *name;
    size_t offset;
    KeyType type;
    int length;
    int most; /* of an integer, which is not negative; -1: it may be anything */
} Key;

#define INTEGER(name, field, most)                                                                           \
    {                                                                                                        \
        name, offsetof(RstCard, field), KEY_INTEGER, 1, most                                                 \
    }
#define NUMBER(name, field)                                                                                  \
    {                                                                                                        \
        name, offsetof(RstCard, field), KEY_REAL, 1, 0                                                       \
    }
#define WELL(name, place) NUMBER(name, kept.well[0][place]), NUMBER(name "a", kept.well[1][place])
#define LIST(numbers, names, field, length)                                                                  \
    {numbers, offsetof(RstCard, field), KEY_NUMBERS, length, -1},                                            \
    {                                                                                                        \
        names, offsetof(RstCard, field), KEY_NAMES, length, 0                                                \
    }
#define GROUP(n) LIST("igr" #n, "grnam" #n, igr[(n)-1], INT_MAX / 4)

/* clang-format off */
static const Key KEYS[] = {
    LIST("iat", "atnam", iat, MAX_DISANG_GROUPS + 1),
    WELL("r1", 0), WELL("r2", 1), WELL("r3", 2), WELL("r4", 3), WELL("rk2", 4), WELL("rk3", 5),
    NUMBER("r0", r0[0]), NUMBER("r0a", r0[1]), NUMBER("k0", k0[0]), NUMBER("k0a", k0[1]),
    GROUP(1), GROUP(2), GROUP(3), GROUP(4), GROUP(5), GROUP(6), GROUP(7), GROUP(8),
    INTEGER("nstep1", nstep1, INT_MAX), INTEGER("nstep2", nstep2, INT_MAX), INTEGER("ifvari", ifvari, INT_MAX),
    INTEGER("ninc", kept.ninc, INT_MAX), INTEGER("imult", kept.imult, 1), INTEGER("ir6", kept.ir6, 1),
    INTEGER("ialtd", kept.ialtd, 1), INTEGER("outxyz", kept.outxyz, 1), INTEGER("iresid", iresid, 1),
    INTEGER("ifntyp", ifntyp, -1), INTEGER("iconstr", iconstr, -1),
    INTEGER("ixpk", peak[0], -1), INTEGER("nxpk", peak[1], -1),
    {"fxyz", offsetof(RstCard, kept.fxyz), KEY_INTEGER, 3, 1},
    {"rstwt", offsetof(RstCard, rstwt), KEY_REAL, NMR_MOST_PAIRS, 0},
    {"restraint", offsetof(RstCard, restraint), KEY_TEXT, 1, 0}};
/* clang-format on */

static RstList emptied(RstList list)
{
    list.count = 0;
    return list;
}

void rst_card_begin(RstCard *card, int line, int atom_count)
{
    RstCard next = {.kept = card->line ? card->kept : (RstInherited){.fxyz = {1, 1, 1}},
                    .line = line,
                    .most_entries = (long long)atom_count + PADDING,
                    .r0 = {NAN, NAN},
                    .k0 = {NAN, NAN},
                    .iat = emptied(card->iat)};
    for (int g = 0; g < MAX_DISANG_GROUPS; g++)
        next.igr[g] = emptied(card->igr[g]);
    *card = next;
}

void rst_card_free(RstCard *card)
{
    free(card->iat.entry);
    for (int g = 0; g < MAX_DISANG_GROUPS; g++)
        free(card->igr[g].entry);
}

struct RstEntry *rst_list_entry(RstList *list, long long index, Error *error)
{
    if (index >= list->capacity) {
        void *grown =
            index < INT_MAX / 4 ? realloc(list->entry, 2 * (size_t)(index + 8) * sizeof *list->entry) : NULL;
        if (!grown) {
            error_set(error, BW_ERROR_MEMORY, "out of memory for a group of %lld atoms", index + 1);
            return NULL;
        }
        list->entry = grown;
        list->capacity = 2 * (int)(index + 8);
    }
    for (; list->count <= index; list->count++)
        list->entry[list->count] = (struct RstEntry){0};
    return list->entry + index;
}

static bw_status read_integer(const Key *key, Span value, int *field, Error *error)
{
    long long number = 0;
    if (!namelist_integer(value, &number) || number > INT_MAX || number < -INT_MAX)
        return FAIL(error, BW_ERROR_INPUT, "%s takes whole numbers below 2^31, not %s", key->name,
                    span_quote(value).text);
    if (key->most >= 0 && (number < 0 || number > key->most))
        return FAIL(error, BW_ERROR_INPUT, "%s=%lld must be %s", key->name, number,
                    key->most == 1 ? "0 or 1" : "at least 0");
    *field = (int)number;
    return BW_OK;
}

static bw_status read_name(const Key *key, Span value, Label *name, Error *error)
{
    char *text = namelist_string(value);
    if (!text)
        return FAIL(error, BW_ERROR_MEMORY, "out of memory");
    const int fits = strlen(text) < sizeof name->text;
    span_copy(span_of(text), name->text, sizeof name->text);
    free(text);
    return fits ? BW_OK
                : FAIL(error, BW_ERROR_INPUT, "%s=%s is too long for an atom's name", key->name,
                       span_quote(value).text);
}

static bw_status store(RstCard *card, const Key *key, long long index, Span value, Error *error)
{
    void *field = (char *)card + key->offset;
    if (index >= key->length)
        return FAIL(error, BW_ERROR_INPUT, "%s takes at most %d value%s", key->name, key->length,
                    key->length == 1
                        ? ". Write a number with no comma or blank in it, and begin a comment with !."
                        : "s");
    if (index >= card->most_entries)
        return FAIL(error, BW_ERROR_INPUT, "%s is far longer than the system has atoms", key->name);
    if (key->type == KEY_TEXT) {
        *(Span *)field = value;
        return BW_OK;
    }
    if (key->type == KEY_INTEGER)
        return read_integer(key, value, (int *)field + index, error);
    if (key->type == KEY_REAL)
        return namelist_real(value, (double *)field + index)
                   ? BW_OK
                   : FAIL(error, BW_ERROR_INPUT, "%s=%s is not a number", key->name, span_quote(value).text);
    struct RstEntry *entry = rst_list_entry(field, index, error);
    if (!entry)
        return BW_ERROR_MEMORY;
    return key->type == KEY_NAMES ? read_name(key, value, &entry->name, error)
                                  : read_integer(key, value, &entry->number, error);
}

static bw_status find_key(Span name, const Key **found, Error *error)
{
    const Key *const end = KEYS + sizeof KEYS / sizeof *KEYS, *nearest = KEYS;
    for (*found = KEYS; *found < end; ++*found)
        if (span_is(name, (*found)->name))
            return BW_OK;
    if (span_is(name, "rjcoef"))
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "rjcoef asks for a J coupling, which bornwald does not support");
    for (const Key *key = KEYS; key < end; key++)
        if (span_distance(name, key->name) < span_distance(name, nearest->name))
            nearest = key;
    return FAIL(error, BW_ERROR_INPUT, "&rst has no key %.*s. The nearest is %s.", span_shown(name),
                name.text, nearest->name);
}

static Span without_subscript(Span name)
{
    return span_slice(name, 0, strcspn(name.text, "( \t\n="));
}

int rst_card_has_key(Span name)
{
    const Key *key = NULL;
    Error ignored;
    return find_key(without_subscript(name), &key, &ignored) == BW_OK;
}

/* Fortran's 3*0 stands for 0, 0, 0. */
static int take_repeat_count(Span *value)
{
    size_t digits = 0;
    int count = 1;
    while (digits < value->size && is_digit(value->text[digits]))
        digits++;
    if (digits + 1 >= value->size || value->text[digits] != '*' ||
        !span_to_int(span_slice(*value, 0, digits), &count) || count < 1)
        return 1;
    *value = span_slice(*value, digits + 1, value->size);
    return count;
}

bw_status rst_card_assign(RstCard *card, const NamelistItem *item, Error *error)
{
    const Span name = without_subscript(item->name);
    const Key *key = NULL;
    TRY(find_key(name, &key, error));
    long long place = 1;
    if (name.size < item->name.size) {
        const char *subscript = name.text + name.size + 1;
        if (!span_to_long((Span){subscript, strcspn(subscript, ":)")}, &place) || place < 1)
            return FAIL(error, BW_ERROR_INPUT, "the subscript of %.*s must be one number, from 1",
                        span_shown(item->name), item->name.text);
    }
    if (item->value_count == 0)
        return FAIL(error, BW_ERROR_INPUT, "%s has no value. Give one, or remove the key.", key->name);
    if (item->has_gap)
        return FAIL(error, BW_ERROR_INPUT, "%s has an empty value. Give it, or remove its comma.", key->name);
    card->gives_r2a |= span_is(name, "r2a");
    Span rest = item->values;
    for (Span value = {NULL, 0}; namelist_next_value(&rest, &value);)
        for (int left = take_repeat_count(&value); left > 0; left--)
            TRY(store(card, key, place++ - 1, value, error));
    return BW_OK;
}
