/* To check syntax, the same code runs on a topology of no atoms. */
#include "io/group_input.h"

#include <string.h>

#include "io/text.h"

enum {
    MAX_FILTERS = 256,
    FILTER_FIELDS = 4 /* atom name, atom type, tree class, residue name */
};

typedef struct Reader {
    Lines lines;
    const Topology *topology;
    unsigned char *selected;
    double *weight;
    int *role; /* per residue, in place of those two */
    Error *error;

    /* Of the present group. */
    double group_weight;
    int matched;
    int filter_count;
    Span filter[MAX_FILTERS][FILTER_FIELDS];
} Reader;

static bw_status complain(const Reader *reader, Span line, const char *problem)
{
    return FAIL(reader->error, BW_ERROR_INPUT, "line %lld: GROUP input \"%s\": %s", reader->lines.number,
                span_quote(line).text, problem);
}

/* The next line that holds more than a comment; empty at the end of the text. */
static Span next_line(Lines *lines)
{
    for (Span line = {NULL, 0}; lines_next(lines, &line);) {
        size_t size = 0;
        while (size < line.size && line.text[size] != '!' && line.text[size] != '#')
            size++;
        line = span_trim(span_slice(line, 0, size));
        if (line.size)
            return line;
    }
    return span_of("");
}

static int field_matches(Span field, const Label *label, int index)
{
    return span_is(field, "*") || (label && index >= 0 && strlen(label[index].text) == field.size &&
                                   memcmp(label[index].text, field.text, field.size) == 0);
}

static int passes_filters(const Reader *reader, int atom)
{
    const Topology *t = reader->topology;
    for (int f = 0; f < reader->filter_count; f++) {
        const Span *field = reader->filter[f];
        if (field_matches(field[0], t->atom_name, atom) && field_matches(field[1], t->atom_type_name, atom) &&
            field_matches(field[2], t->tree_class, atom) &&
            field_matches(field[3], t->residue_name, topology_residue_of(t, atom)))
            return 1;
    }
    return reader->filter_count == 0;
}

static bw_status read_filters(Reader *reader)
{
    reader->filter_count = 0;
    for (Span line = next_line(&reader->lines); !span_is(line, "SEARCH"); line = next_line(&reader->lines)) {
        if (reader->filter_count == MAX_FILTERS)
            return FAIL(reader->error, BW_ERROR_INPUT, "line %lld: a GROUP's FIND takes at most %d lines",
                        reader->lines.number, MAX_FILTERS);
        Span rest = line, extra = {NULL, 0};
        int fields = 0;
        while (fields < FILTER_FIELDS && span_next_word(&rest, &reader->filter[reader->filter_count][fields]))
            fields++;
        if (fields < FILTER_FIELDS || span_next_word(&rest, &extra))
            return complain(reader, line,
                            "between FIND and SEARCH, a line gives an atom name, a type, a tree class and a "
                            "residue name, with * for any");
        reader->filter_count++;
    }
    return BW_OK;
}

/* `first` and `last` count from 1, and are clipped to what exists. */
static void select_range(Reader *reader, int by_residue, int first, int last)
{
    const Topology *t = reader->topology;
    const int count = by_residue ? t->residue_count : t->atom_count;
    if (first > count)
        return;
    last = last < count ? last : count;
    const int end = by_residue ? t->residue_start[last] : last;
    for (int i = by_residue ? t->residue_start[first - 1] : first - 1; i < end; i++)
        if (passes_filters(reader, i)) {
            reader->selected[i] = 1;
            reader->weight[i] = reader->group_weight;
            reader->matched = 1;
        }
}

/* The BW_ROLE_ bit that a keyword gives in a decomposition; 0 for any other word. */
static int role_of(Span keyword)
{
    if (span_is(keyword, "RRES"))
        return BW_ROLE_RECEPTOR;
    return span_is(keyword, "LRES") ? BW_ROLE_LIGAND : span_is(keyword, "RES") ? BW_ROLE_LISTED : 0;
}

static bw_status give_role(Reader *reader, Span line, int role, int first, int last)
{
    const int count = reader->topology->residue_count, both = BW_ROLE_RECEPTOR | BW_ROLE_LIGAND;
    if (count > 0 && last > count)
        return FAIL(reader->error, BW_ERROR_INPUT,
                    "line %lld: the GROUP input names residue %d, but the system has only %d",
                    reader->lines.number, last, count);
    for (int residue = first - 1; count > 0 && residue < last; residue++) {
        reader->role[residue] |= role;
        if ((reader->role[residue] & both) == both)
            return complain(reader, line,
                            "no residue may be in both the receptor (RRES) and the ligand (LRES)");
    }
    return BW_OK;
}

static bw_status read_ranges(Reader *reader, Span line, Span keyword, Span rest)
{
    const int by_residue = !span_is(keyword, "ATOM");
    int ranges = 0;
    for (Span word = {NULL, 0}; span_next_word(&rest, &word);) {
        int first = 0, last = 0;
        if (!span_to_int(word, &first) || (span_next_word(&rest, &word) && !span_to_int(word, &last)))
            return complain(
                reader, line,
                "ranges are pairs of whole numbers with blanks between them, as in RES 1 20 31 40");
        if (first == 0 && last == 0)
            continue; /* padding */
        /* A minus sign makes a group of each residue, which restrains the same atoms. */
        first = by_residue && first < 0 ? -first : first;
        last = last ? last : first;
        if (first < 1 || last < first)
            return complain(reader, line, "each range counts from 1 and gives its smaller number first");
        if (reader->role)
            TRY(give_role(reader, line, role_of(keyword), first, last));
        else
            select_range(reader, by_residue, first, last);
        ranges++;
    }
    return ranges ? BW_OK : complain(reader, line, "a first and a last number are needed");
}

/* From after the weight to the group's END. */
static bw_status read_members(Reader *reader)
{
    int has_range = 0;
    for (;;) {
        const Span line = next_line(&reader->lines);
        Span rest = line, keyword = {NULL, 0};
        if (!span_next_word(&rest, &keyword))
            return FAIL(reader->error, BW_ERROR_INPUT, "line %lld: the GROUP input stops without END",
                        reader->lines.number);
        if (span_is(line, "END"))
            return has_range ? BW_OK : complain(reader, line, "a RES or ATOM line is needed before this");
        has_range = span_is(keyword, "RES") || span_is(keyword, "ATOM");
        if (has_range)
            TRY(read_ranges(reader, line, keyword, rest));
        else if (span_is(line, "FIND"))
            TRY(read_filters(reader));
        else
            return complain(reader, line, "RES, ATOM, FIND or END is needed");
    }
}

static int gives_range(Span line)
{
    Span keyword = {NULL, 0}, word = {NULL, 0};
    int number = 0;
    return span_next_word(&line, &keyword) && (role_of(keyword) || span_is(keyword, "ATOM")) &&
           span_next_word(&line, &word) && span_to_int(word, &number);
}

/* `line` is the first of a group without a weight that is not blank, and `before` the place before it. Goes
 * back there if the title was blank. */
static bw_status pass_title(Reader *reader, Span line, Lines before)
{
    Span rest = line, word = {NULL, 0};
    int number = 0, is_member = gives_range(line) && span_next_word(&rest, &word);
    while (span_next_word(&rest, &word))
        is_member &= span_to_int(word, &number);
    if (!is_member && !span_is(line, "FIND"))
        return BW_OK;
    if (reader->lines.number == before.number + 1)
        return complain(reader, line, "sander would take this for the group's title; put a title before it");
    reader->lines = before;
    return BW_OK;
}

/* `line` is the title, or the weight if the title was blank. */
static bw_status read_weight(Reader *reader, Span line)
{
    Lines ahead = reader->lines;
    const Span second = next_line(&ahead);
    double weight = 0;
    if (span_to_real(second, &weight) || !span_to_real(line, &weight)) {
        reader->lines = ahead;
        line = second;
    }
    if (!span_to_real(line, &weight) || !(weight >= 0 && isfinite(weight)))
        return complain(
            reader, line,
            "after a group's title comes its weight in kcal/mol/A^2, a number that is not negative");
    reader->group_weight = weight;
    return BW_OK;
}

/* `line` is the group's first that is not blank, and `before` the place before it. */
static bw_status read_group(Reader *reader, Span line, Lines before, int lacks_weight)
{
    const long long first_line = reader->lines.number;
    TRY(lacks_weight ? pass_title(reader, line, before) : read_weight(reader, line));
    reader->matched = 0;
    reader->filter_count = 0;
    TRY(read_members(reader));
    const Topology *t = reader->topology;
    if (t->atom_count > 0 && !reader->matched)
        return FAIL(reader->error, BW_ERROR_INPUT,
                    "line %lld: this GROUP matches no atom; the system has %d atoms in %d residues, and FIND "
                    "heeds letter case",
                    first_line, t->atom_count, t->residue_count);
    return BW_OK;
}

/* sander reads nothing after the last END, where people keep notes. A range there is a mistake, and is
 * refused. */
static bw_status check_tail(Reader *reader)
{
    for (Span line = next_line(&reader->lines); line.size; line = next_line(&reader->lines)) {
        if (gives_range(line))
            return complain(reader, line,
                            "this follows the second END, which closes all groups; put one END between "
                            "groups, or remove the line");
    }
    return BW_OK;
}

bw_status group_select(GroupText input, const Topology *topology, unsigned char *selected, double *weight,
                       int *count, Error *error)
{
    Reader reader = {.lines = {{input.text, input.size}, input.first_line - 1LL, 0},
                     .topology = topology,
                     .selected = selected,
                     .weight = weight,
                     .error = error};
    *count = 0;
    for (int i = 0; i < topology->atom_count; i++) {
        selected[i] = 0;
        weight[i] = 0;
    }
    int groups = 0;
    for (Lines before = reader.lines;; before = reader.lines, groups++) {
        const Span line = next_line(&reader.lines);
        if (!line.size || span_is(line, "END"))
            break;
        TRY(read_group(&reader, line, before, input.lacks_weights));
    }
    if (groups == 0)
        return FAIL(error, BW_ERROR_INPUT,
                    "line %d: there is no GROUP input (a title, %sRES or ATOM lines, END)", input.first_line,
                    input.lacks_weights ? "" : "a weight, ");
    TRY(check_tail(&reader));
    for (int i = 0; i < topology->atom_count; i++)
        *count += selected[i];
    return BW_OK;
}

bw_status group_check(GroupText input, Error *error)
{
    const Topology nothing = {0};
    unsigned char selected = 0;
    double weight = 0;
    int count = 0;
    return group_select(input, &nothing, &selected, &weight, &count, error);
}

/* Adds the group's roles to *given. */
static bw_status read_role_group(Reader *reader, int *given)
{
    int roles = 0;
    for (Span line = next_line(&reader->lines); !(roles && span_is(line, "END"));
         line = next_line(&reader->lines)) {
        Span rest = line, keyword = {NULL, 0};
        if (!span_next_word(&rest, &keyword))
            return FAIL(reader->error, BW_ERROR_INPUT, "line %lld: the GROUP input stops without END",
                        reader->lines.number);
        if (!role_of(keyword))
            return complain(reader, line,
                            "with idecomp a group is a title, then RRES, LRES or RES lines, then END");
        TRY(read_ranges(reader, line, keyword, rest));
        roles |= role_of(keyword);
    }
    *given |= roles;
    return BW_OK;
}

bw_status group_read_roles(GroupText input, int residue_count, int *role, Error *error)
{
    const Topology residues = {.residue_count = residue_count};
    Reader reader = {.lines = {{input.text, input.size}, input.first_line - 1LL, 0},
                     .topology = &residues,
                     .role = role,
                     .error = error};
    memset(role, 0, (size_t)residue_count * sizeof *role);
    int given = 0;
    for (Lines before = reader.lines;; before = reader.lines) {
        const Span line = next_line(&reader.lines);
        if (!line.size || span_is(line, "END"))
            break;
        TRY(pass_title(&reader, line, before));
        TRY(read_role_group(&reader, &given));
    }
    for (int residue = 0; residue < residue_count; residue++) {
        if (!(given & (BW_ROLE_RECEPTOR | BW_ROLE_LIGAND)))
            role[residue] |= BW_ROLE_RECEPTOR;
        if (!(given & BW_ROLE_LISTED) && role[residue])
            role[residue] |= BW_ROLE_LISTED;
    }
    return check_tail(&reader);
}
