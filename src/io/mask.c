/* A recursive-descent parser that selects as it goes. To check syntax it runs on a topology of no atoms.
 *
 *   union        = intersection { "|" intersection }
 *   intersection = negation { "&" negation }
 *   negation     = { "!" } operand { ("<" | ">") (":" | "@") distance }
 *   operand      = ("(" union ")" | "*" | list) [ list of the other kind ]
 *   list         = (":" | "@" | "@%" | "@/") item { "," item } */
#include "io/mask.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "io/element.h"
#include "io/input_limits.h"
#include "io/mask_distance.h"
#include "io/name_index.h"

typedef enum ListKind {
    LIST_RESIDUES,
    LIST_ATOMS,
    LIST_TYPES,
    LIST_ELEMENTS,
    LIST_KINDS
} ListKind;

typedef struct Parser {
    const char *mask, *at;
    int depth;
    const Topology *topology;
    const DVec *position;
    Error *error;
    NameIndex names[LIST_KINDS]; /* each built when first needed */
    int list_count;              /* so far; the mark of a name that the present list has selected already */
} Parser;

typedef unsigned char *Selection;
typedef bw_status Rule(Parser *, Selection);

static const char blanks[] = " \t\r\n";
static const char delimiters[] = " \t\r\n,:@&|!()<>";

static size_t atom_count(const Parser *parser)
{
    return (size_t)parser->topology->atom_count;
}

static bw_status complain(const Parser *parser, const char *problem)
{
    const Quote mask = span_quote(span_of(parser->mask));
    if (*parser->at)
        return FAIL(parser->error, BW_ERROR_INPUT, "mask \"%s\", column %d (\"%.12s\"): %s", mask.text,
                    (int)(parser->at - parser->mask) + 1, span_quote(span_of(parser->at)).text, problem);
    return FAIL(parser->error, BW_ERROR_INPUT, "mask \"%s\", at its end: %s", mask.text, problem);
}

/* The next character that is not blank. */
static char peek(Parser *parser)
{
    parser->at += strspn(parser->at, blanks);
    return *parser->at;
}

static int accept(Parser *parser, char wanted)
{
    const int found = peek(parser) == wanted;
    parser->at += found;
    return found;
}

/* = and * stand for any run of characters and ? for one; \ makes the next one plain. In a type, * is always
 * plain, as C* and N* are types. Letter case is ignored, as in sander. */
static int name_matches(Span pattern, const char *name, int star_is_plain)
{
    size_t p = 0, retry_p = 0;
    const char *retry_name = NULL;
    while (p < pattern.size || *name) {
        const int escaped = p + 1 < pattern.size && pattern.text[p] == '\\';
        const char c = p < pattern.size ? pattern.text[p + (size_t)escaped] : '\0';
        if (!escaped && (c == '=' || (c == '*' && (!star_is_plain || pattern.size == 1)))) {
            retry_p = ++p;
            retry_name = name;
        } else if (*name && (to_upper(c) == to_upper(*name) || (!escaped && c == '?'))) {
            p += 1 + (size_t)escaped;
            name++;
        } else if (retry_name && *retry_name) {
            p = retry_p;
            name = ++retry_name;
        } else {
            return 0;
        }
    }
    return 1;
}

/* Residues or atoms from `first` to `last`, counting from 1 and clipped to those that exist. */
static void select_range(const Topology *t, ListKind kind, int first, int last, Selection selected)
{
    const int count = kind == LIST_RESIDUES ? t->residue_count : t->atom_count;
    int from = first > 0 ? first - 1 : 0, to = last < count ? last : count;
    if (from >= to)
        return;
    if (kind == LIST_RESIDUES) {
        from = t->residue_start[from];
        to = t->residue_start[to];
    }
    memset(selected + from, 1, (size_t)(to - from));
}

static bw_status index_names(Parser *parser, ListKind kind)
{
    const Topology *t = parser->topology;
    const Label *label = kind == LIST_RESIDUES ? t->residue_name
                         : kind == LIST_ATOMS  ? t->atom_name
                                               : t->atom_type_name;
    if (t->atom_count > 0 && (kind == LIST_ELEMENTS ? !t->atomic_number : !label))
        return complain(parser, "the system was given no such names");
    const int count = kind == LIST_RESIDUES ? t->residue_count : t->atom_count;
    TRY(name_index_create(&parser->names[kind], count, parser->error));
    for (int n = 0; n < count; n++)
        name_index_add(&parser->names[kind], n,
                       kind == LIST_ELEMENTS ? element_symbol(t->atomic_number[n]) : label[n].text);
    return BW_OK;
}

static void select_entry(const Parser *parser, ListKind kind, NameEntry *entry, Selection selected)
{
    if (!entry || entry->mark == parser->list_count)
        return;
    entry->mark = parser->list_count;
    for (int n = entry->first; n >= 0; n = parser->names[kind].next[n])
        select_range(parser->topology, kind, n + 1, n + 1, selected);
}

static bw_status select_name(Parser *parser, ListKind kind, Span pattern, Selection selected)
{
    const NameIndex *names = &parser->names[kind];
    if (!names->slot)
        TRY(index_names(parser, kind));
    size_t plain = 0;
    while (plain < pattern.size && !strchr("=*?\\", pattern.text[plain]))
        plain++;
    if (plain == pattern.size) {
        select_entry(parser, kind, name_index_find(names, pattern), selected);
        return BW_OK;
    }
    for (NameEntry *entry = names->entry; entry < names->entry + names->count; entry++)
        if (name_matches(pattern, entry->name.text, kind == LIST_TYPES))
            select_entry(parser, kind, entry, selected);
    return BW_OK;
}

static bw_status parse_number(Parser *parser, int *number)
{
    (void)peek(parser);
    const Span digits = {parser->at, strspn(parser->at, "0123456789")};
    if (!span_to_int(digits, number))
        return complain(parser, digits.size ? "the number is too large" : "a range needs its last number");
    parser->at += digits.size;
    return BW_OK;
}

static bw_status parse_range(Parser *parser, ListKind kind, Selection selected)
{
    const char *start = parser->at;
    int first = 0, last = 0;
    TRY(parse_number(parser, &first));
    last = first;
    if (accept(parser, '-'))
        TRY(parse_number(parser, &last));
    if (last < first) {
        parser->at = start;
        return complain(parser, "the range runs backwards; put the smaller number first");
    }
    select_range(parser->topology, kind, first, last, selected);
    return BW_OK;
}

static bw_status parse_item(Parser *parser, ListKind kind, Selection selected)
{
    const char first = peek(parser);
    const Span item = {parser->at, strcspn(parser->at, delimiters)};
    if (item.size == 0)
        return complain(parser, "a name or a number is needed");
    const char after_digits = parser->at[strspn(parser->at, "0123456789")];
    const int is_number = is_digit(first) && (after_digits == '-' || strchr(delimiters, after_digits));
    if (is_number && (kind == LIST_RESIDUES || kind == LIST_ATOMS))
        return parse_range(parser, kind, selected);
    if (first == '-')
        return complain(parser, "a range needs its first number");
    for (size_t i = 0; i < item.size; i++)
        if (item.text[i] < '!' || item.text[i] > '~' || strchr(";^/%", item.text[i])) {
            parser->at += i;
            return complain(
                parser, "a name cannot hold this character; check for a typographic dash, space or quote");
        }
    if (memchr(item.text, '=', item.size - 1))
        return complain(parser, "sander ignores what follows =, so = must end a name; use * or ? inside one");
    TRY(select_name(parser, kind, item, selected));
    parser->at += item.size;
    return BW_OK;
}

/* The parser stands on : or @. */
static bw_status parse_list(Parser *parser, Selection selected)
{
    ListKind kind = LIST_RESIDUES;
    if (accept(parser, '@'))
        kind = accept(parser, '%') ? LIST_TYPES : accept(parser, '/') ? LIST_ELEMENTS : LIST_ATOMS;
    else if (accept(parser, ':') && peek(parser) && strchr(":;/", peek(parser)))
        return complain(
            parser, "cpptraj's chains and original residue numbers are not supported; count residues from 1");
    memset(selected, 0, atom_count(parser));
    parser->list_count++;
    TRY(parse_item(parser, kind, selected));
    while (accept(parser, ','))
        if (!strchr("&|)<>@", peek(parser))) /* a last comma is harmless */
            TRY(parse_item(parser, kind, selected));
    return BW_OK;
}

/* Joins what `rule` selects next to the selection, by & or |. */
static bw_status combine(Parser *parser, Rule *rule, char operation, Selection selected)
{
    Selection other = allocate(atom_count(parser), 1, parser->error);
    if (!other)
        return BW_ERROR_MEMORY;
    const bw_status status = rule(parser, other);
    size_t i = 0;
    for (uint64_t a = 0, b = 0; i + sizeof a <= atom_count(parser);
         i += sizeof a) { /* eight atoms at a time */
        memcpy(&a, selected + i, sizeof a);
        memcpy(&b, other + i, sizeof b);
        a = operation == '&' ? a & b : a | b;
        memcpy(selected + i, &a, sizeof a);
    }
    for (; i < atom_count(parser); i++)
        selected[i] = operation == '&' ? selected[i] && other[i] : selected[i] || other[i];
    free(other);
    return status;
}

static void invert(const Parser *parser, Selection selected)
{
    for (size_t i = 0; i < atom_count(parser); i++)
        selected[i] = !selected[i];
}

static Rule parse_union;

static bw_status parse_brackets(Parser *parser, Selection selected)
{
    _Static_assert(MAX_MASK_NESTING == 32, "the message states the limit");
    if (parser->depth == MAX_MASK_NESTING)
        return complain(parser, "brackets may be nested at most 32 deep");
    parser->at++;
    parser->depth++;
    TRY(parse_union(parser, selected));
    parser->depth--;
    return accept(parser, ')') ? BW_OK : complain(parser, "& or | or a closing bracket is needed");
}

static bw_status parse_operand(Parser *parser, Selection selected)
{
    const char first = peek(parser);
    if (first == '(')
        TRY(parse_brackets(parser, selected));
    else if (first == ':' || first == '@')
        TRY(parse_list(parser, selected));
    else if (accept(parser, '*'))
        memset(selected, 1, atom_count(parser));
    else if (first == '^')
        return complain(parser, "cpptraj's molecule numbers are not supported; use residue numbers");
    else
        return complain(parser, "a selection is needed: residues after :, atoms after @, or * for all");
    const char next = peek(parser);
    if (next == (first == '@' ? ':' : '@'))
        return combine(parser, parse_list, '&', selected);
    return BW_OK;
}

static void extend_to_residues(const Topology *t, Selection selected)
{
    for (int r = 0; r < t->residue_count; r++)
        if (memchr(selected + t->residue_start[r], 1,
                   (size_t)(t->residue_start[r + 1] - t->residue_start[r])))
            select_range(t, LIST_RESIDUES, r + 1, r + 1, selected);
}

/* The parser stands on < or >. */
static bw_status parse_distance(Parser *parser, Selection selected)
{
    const Topology *t = parser->topology;
    if (t->atom_count > 0 && !parser->position)
        return complain(parser, "a distance needs coordinates");
    const int beyond = *parser->at++ == '>';
    const int by_residue = accept(parser, ':');
    if (!by_residue && !accept(parser, '@'))
        return complain(parser, "write <:5 for residues within 5 A, or <@5 for atoms");
    (void)peek(parser);
    const Span number = {parser->at, strcspn(parser->at, delimiters)};
    double distance = 0;
    if (!span_to_real(number, &distance) || !(distance >= 0 && isfinite(distance)))
        return complain(parser, "a distance in A is needed");
    parser->at += number.size;
    TRY(mask_select_near(t->atom_count, parser->position, distance, selected, parser->error));
    if (by_residue)
        extend_to_residues(t, selected);
    if (beyond)
        invert(parser, selected);
    return BW_OK;
}

static bw_status parse_negation(Parser *parser, Selection selected)
{
    int negated = 0;
    while (accept(parser, '!'))
        negated = !negated;
    TRY(parse_operand(parser, selected));
    while (peek(parser) == '<' || peek(parser) == '>')
        TRY(parse_distance(parser, selected));
    if (negated)
        invert(parser, selected);
    return BW_OK;
}

static bw_status parse_intersection(Parser *parser, Selection selected)
{
    TRY(parse_negation(parser, selected));
    while (accept(parser, '&'))
        TRY(combine(parser, parse_negation, '&', selected));
    return BW_OK;
}

static bw_status parse_union(Parser *parser, Selection selected)
{
    TRY(parse_intersection(parser, selected));
    while (accept(parser, '|'))
        TRY(combine(parser, parse_intersection, '|', selected));
    return BW_OK;
}

bw_status mask_select(const char *mask, const Topology *topology, const DVec *position,
                      unsigned char *selected, int *count, Error *error)
{
    *count = 0;
    if (strlen(mask) > MAX_MASK_LENGTH)
        return FAIL(error, BW_ERROR_INPUT, "the mask has %zu characters; the limit is %d", strlen(mask),
                    MAX_MASK_LENGTH);
    Parser parser = {.mask = mask, .at = mask, .topology = topology, .position = position, .error = error};
    const bw_status status = parse_union(&parser, selected);
    for (int kind = 0; kind < LIST_KINDS; kind++)
        name_index_free(&parser.names[kind]);
    TRY(status);
    if (peek(&parser))
        return complain(&parser, peek(&parser) == ')' ? "this bracket was never opened"
                                                      : "a comma, & or | is needed before this");
    for (int i = 0; i < topology->atom_count; i++)
        *count += selected[i];
    return BW_OK;
}

bw_status mask_check(const char *mask, Error *error)
{
    const Topology nothing = {0};
    unsigned char selected = 0;
    int count = 0;
    return mask_select(mask, &nothing, NULL, &selected, &count, error);
}
