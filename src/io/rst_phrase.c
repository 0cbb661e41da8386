/* The key `restraint` of &rst, which says in words what iat and igr do. */
#include <stdlib.h>
#include <string.h>

#include "io/rst_card.h"

#define BLANKS " \t,"
#define OPENING "([{"
#define CLOSING ")]}"

static Span take_word(const char **at)
{
    *at += strspn(*at, BLANKS);
    const Span word = {*at, strcspn(*at, BLANKS OPENING CLOSING)};
    *at += word.size;
    return word;
}

static int take_bracket(const char **at, const char *brackets)
{
    *at += strspn(*at, BLANKS);
    const int is_there = **at && strchr(brackets, **at);
    *at += is_there;
    return is_there;
}

static bw_status add_atom(RstList *list, Span word, Error *error)
{
    struct RstEntry *entry = rst_list_entry(list, list->count, error);
    if (!entry)
        return BW_ERROR_MEMORY;
    const char *mark = word.size > 0 && *word.text == ':' ? memchr(word.text, '@', word.size) : NULL;
    const Span number = mark ? (Span){word.text + 1, (size_t)(mark - word.text) - 1} : word;
    const Span name = span_slice(word, mark ? number.size + 2 : word.size, word.size);
    if (word.size == 0)
        return FAIL(error, BW_ERROR_INPUT, "the brackets of `restraint` do not match");
    if (!span_to_int(number, &entry->number) || entry->number < 1 ||
        (mark && (name.size == 0 || name.size >= sizeof entry->name.text)))
        return FAIL(
            error, BW_ERROR_INPUT,
            "%s in `restraint` is no atom. Write its number, or :RESIDUE@NAME with the residue's number.",
            span_quote(word).text);
    span_copy(name, entry->name.text, sizeof entry->name.text);
    return BW_OK;
}

static bw_status add_centre(RstCard *card, const char **at, Error *error)
{
    RstList *group = &card->igr[card->iat.count];
    struct RstEntry *entry = rst_list_entry(&card->iat, card->iat.count, error);
    if (!entry)
        return BW_ERROR_MEMORY;
    entry->number = -1;
    group->count = 0;
    while (!take_bracket(at, CLOSING))
        TRY(add_atom(group, take_word(at), error));
    return BW_OK;
}

static bw_status read_phrase(RstCard *card, const char *at, Error *error)
{
    const Span kind = take_word(&at);
    const int count = span_is(kind, "distance")  ? 2
                      : span_is(kind, "angle")   ? 3
                      : span_is(kind, "torsion") ? 4
                                                 : 0;
    if (count == 0 || !take_bracket(&at, OPENING))
        return FAIL(error, BW_ERROR_INPUT,
                    "`restraint` begins with %s; it takes distance(...), angle(...) or torsion(...)",
                    span_quote(kind).text);
    int is_closed = 0;
    while (!(is_closed = take_bracket(&at, CLOSING)) && *at && card->iat.count < count) {
        const Span word = take_word(&at);
        TRY(span_is(word, "com") && take_bracket(&at, OPENING) ? add_centre(card, &at, error)
                                                               : add_atom(&card->iat, word, error));
    }
    if (!is_closed || *at || card->iat.count != count)
        return FAIL(error, BW_ERROR_INPUT,
                    "%.*s in `restraint` takes %d atoms or com(...) groups, in brackets", span_shown(kind),
                    kind.text, count);
    return BW_OK;
}

bw_status rst_card_spell_out(RstCard *card, Error *error)
{
    if (card->iat.count > 0 && card->iat.entry[0].number != 0)
        return FAIL(error, BW_ERROR_INPUT, "both iat and `restraint` name atoms; keep one of them");
    char *text = namelist_string(card->restraint);
    card->iat.count = card->iresid = 0;
    const bw_status status =
        text ? read_phrase(card, text, error) : FAIL(error, BW_ERROR_MEMORY, "out of memory");
    free(text);
    return status;
}
