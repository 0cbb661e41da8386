#include "io/prmtop_sections.h"

#include <stdlib.h>
#include <string.h>

#include "io/input_limits.h"

typedef struct SectionArray {
    struct SectionArray *next;
    max_align_t items[];
} SectionArray;

typedef enum FieldKind {
    FIELD_INT,
    FIELD_REAL,
    FIELD_LABEL
} FieldKind;

typedef struct FieldFormat {
    FieldKind kind;
    size_t per_line, width;
} FieldFormat;

static const char *const kind_name[] = {"an integer", "a real number", "a name"};

enum {
    MAX_FORMAT_NUMBER = 1000
};

/* `absent` if there are no digits. */
static size_t take_number(Span *span, size_t absent)
{
    size_t value = 0, used = 0;
    for (; used < span->size && is_digit(span->text[used]) && value <= MAX_FORMAT_NUMBER; used++)
        value = 10 * value + (size_t)(span->text[used] - '0');
    *span = span_trim(span_slice(*span, used, span->size));
    return used ? value : absent;
}

/* One repeated edit descriptor, in any nest of brackets: (10I8), (8(F9.5)), (1P5e16.8), (a). */
static int parse_format(Span text, FieldFormat *format)
{
    format->per_line = 1;
    char mark = '(';
    for (text = span_trim(text); mark == '(' || mark == 'P' || mark == ',';) {
        const size_t repeat = take_number(&text, 1);
        if (text.size == 0)
            return 0;
        mark = to_upper(*text.text);
        format->per_line *= mark == 'P' ? 1 : repeat;
        if (format->per_line < 1 || format->per_line > MAX_FORMAT_NUMBER)
            return 0;
        text = span_trim(span_slice(text, span_starts_with(text, "ES") ? 2 : 1, text.size));
    }
    if (mark == '\0' || !strchr("AIEFDG", mark))
        return 0;
    format->kind = mark == 'A' ? FIELD_LABEL : mark == 'I' ? FIELD_INT : FIELD_REAL;
    format->width = take_number(&text, 0);
    return format->width >= 1 && format->width <= MAX_FORMAT_NUMBER && !memchr(text.text, ',', text.size);
}

static bw_status store_field(Span field, FieldKind kind, void *values, size_t index, Error *error)
{
    field = span_trim(field);
    int sound = field.size < sizeof(Label);
    if (kind == FIELD_LABEL) {
        span_copy(field, ((Label *)values)[index].text, sizeof(Label));
    } else if (kind == FIELD_INT) {
        sound = span_to_int(field, (int *)values + index);
    } else {
        double *value = (double *)values + index;
        sound = span_to_real(field, value);
        if (sound && isfinite(*value) && *value != 0 && !memchr(field.text, '.', field.size))
            return FAIL(
                error, BW_ERROR_INPUT,
                "\"%s\" has no decimal point, so Fortran would read it as a far smaller number; add one",
                span_quote(field).text);
    }
    if (!sound)
        return FAIL(error, BW_ERROR_INPUT, "\"%s\" is not %s; each value must keep to its columns",
                    span_quote(field).text, kind_name[kind]);
    return BW_OK;
}

/* 0 if every byte is ASCII and takes one column. */
static size_t first_odd_column(Span line)
{
    for (size_t i = 0; i < line.size; i++)
        if (line.text[i] < ' ' || line.text[i] > '~')
            return i + 1;
    return 0;
}

/* Fortran reads no further than the format's last column, so people leave notes there. */
static Span without_note(Span line, FieldFormat format)
{
    const size_t end = format.per_line * format.width;
    const Span rest = span_slice(line, end, line.size), note = span_trim(rest);
    const int is_note = format.kind != FIELD_LABEL && note.size && note.text > rest.text &&
                        !is_digit(*note.text) && !strchr("+-.*", *note.text);
    return is_note ? span_slice(line, 0, end) : line;
}

/* Reads the first `count` values, and counts them all. */
static bw_status read_fields(const Section *section, FieldFormat format, size_t count, void *values,
                             size_t *total, Error *error)
{
    const Quote name = span_quote(section->name);
    Lines lines = section->body;
    size_t found = 0;
    long long overlong = 0; /* a line with more values than the format has */
    for (Span line = {NULL, 0}; lines_next(&lines, &line);) {
        if (span_starts_with(line, "%COMMENT"))
            continue;
        line = without_note(line, format);
        if (first_odd_column(line))
            return FAIL(error, BW_ERROR_INPUT,
                        "line %lld, column %zu: %s holds a tab or a character that is not plain ASCII, which "
                        "upsets its columns",
                        lines.number, first_odd_column(line), name.text);
        size_t fields = (line.size + format.width - 1) / format.width;
        if (format.kind == FIELD_LABEL && fields < format.per_line && found + fields < count)
            fields = count - found < format.per_line ? count - found : format.per_line; /* blank names */
        if (format.kind != FIELD_LABEL && lines.unterminated && line.size % format.width)
            return FAIL(error, BW_ERROR_INPUT,
                        "line %lld: the file ends inside a number of %s; it is truncated", lines.number,
                        name.text);
        if (fields > format.per_line && found + format.per_line < count)
            overlong = lines.number;
        for (size_t f = 0; f < fields; f++, found++) {
            const Span field = span_slice(line, f * format.width, format.width);
            if (found < count && store_field(field, format.kind, values, found, error) != BW_OK) {
                error_prefix(error, "line %lld, column %zu, in %s", lines.number, f * format.width + 1,
                             name.text);
                return BW_ERROR_INPUT;
            }
        }
    }
    *total = found;
    if (found > count && overlong && !span_is(section->name, "POINTERS"))
        return FAIL(error, BW_ERROR_INPUT,
                    "line %lld is longer than the format of %s, which holds %zu values and should hold %zu; "
                    "each value must keep to its columns",
                    overlong, name.text, found, count);
    if (found < count)
        return FAIL(error, BW_ERROR_INPUT,
                    "line %lld: %s holds %zu values and should hold %zu; the file is truncated or damaged",
                    section->line, name.text, found, count);
    return BW_OK;
}

static bw_status read_section(Sections *sections, const char *name, FieldKind kind, int count, void **values,
                              Error *error)
{
    static const size_t item_size[] = {sizeof(int), sizeof(double), sizeof(Label)};
    const Section *section = sections_find(sections, name);
    if (!section && count > 0)
        return FAIL(error, BW_ERROR_INPUT, "there is no %s section; the file is truncated or incomplete",
                    name);
    if (section && section->rival_line)
        return FAIL(error, BW_ERROR_INPUT,
                    "lines %lld and %lld both begin %s, and differ; remove one of the sections",
                    section->line, section->rival_line, name);
    FieldFormat format = {kind, 1, 1};
    if (count > 0 && !(parse_format(section->format, &format) && format.kind == kind))
        return FAIL(error, BW_ERROR_INPUT,
                    "line %lld: %s has the format \"%s\"; it needs one that repeats %s", section->line, name,
                    span_quote(section->format).text, kind_name[kind]);
    if (count > 0 && (size_t)count > section->body.rest.size * (kind == FIELD_LABEL ? 20 : 1))
        return FAIL(error, BW_ERROR_INPUT,
                    "line %lld: %s has %zu bytes, too few for the %d values it should hold; the file is "
                    "truncated or damaged",
                    section->line, name, section->body.rest.size, count);
    *values = sections_allocate(sections, (size_t)count, item_size[kind], error);
    if (!*values)
        return BW_ERROR_MEMORY;
    if (!section || (count == 0 && !parse_format(section->format, &format)))
        return BW_OK;
    size_t total = 0;
    TRY(read_fields(section, format, (size_t)count, *values, &total, error));
    if (total > (size_t)count && strcmp(name, "POINTERS") != 0 && !*sections->oddity.message)
        error_set(&sections->oddity, BW_OK,
                  "line %lld: %s holds %zu values and should hold %d. As in sander the rest are not read; "
                  "check that the file is not damaged.",
                  section->line, name, total, count);
    return BW_OK;
}

bw_status sections_ints(Sections *sections, const char *name, int count, const int **values, Error *error)
{
    void *items = NULL;
    TRY(read_section(sections, name, FIELD_INT, count, &items, error));
    *values = items;
    return BW_OK;
}

bw_status sections_reals(Sections *sections, const char *name, int count, const double **values, Error *error)
{
    void *items = NULL;
    TRY(read_section(sections, name, FIELD_REAL, count, &items, error));
    *values = items;
    return BW_OK;
}

bw_status sections_labels(Sections *sections, const char *name, int count, const Label **values, Error *error)
{
    void *items = NULL;
    TRY(read_section(sections, name, FIELD_LABEL, count, &items, error));
    *values = items;
    return BW_OK;
}

void *sections_allocate(Sections *sections, size_t count, size_t size, Error *error)
{
    SectionArray *array = allocate(1, sizeof *array + count * size, error);
    if (!array)
        return NULL;
    array->next = sections->arrays;
    sections->arrays = array;
    return array->items;
}

const Section *sections_find(const Sections *sections, const char *name)
{
    for (int s = 0; s < sections->count; s++)
        if (span_is(sections->section[s].name, name))
            return &sections->section[s];
    return NULL;
}

/* The others are NHPARM, the counts of perturbed terms and the size of the largest residue. */
static int is_used_pointer(int place)
{
    return place != NHPARM && place != NMXRS && (place <= IFPERT || place >= IFBOX);
}

static bw_status read_pointers(Sections *sections, Error *error)
{
    const int *pointer = NULL;
    TRY(sections_ints(sections, "POINTERS", POINTER_COUNT, &pointer, error));
    memcpy(sections->pointer, pointer, sizeof sections->pointer);
    for (int p = 0; p < POINTER_COUNT; p++) {
        const int least = p == NATOM || p == NRES;
        const int most = least ? MAX_FILE_ATOMS : p == NTYPES ? MAX_FILE_LJ_TYPES : MAX_FILE_TERMS;
        const char *meaning = p == NATOM ? " (atoms)" : p == NTYPES ? " (atom types)" : "";
        if (is_used_pointer(p) && (pointer[p] < least || pointer[p] > most))
            return FAIL(error, BW_ERROR_INPUT, "value %d of POINTERS%s is %d; the limits are %d and %d",
                        p + 1, meaning, pointer[p], least, most);
    }
    return BW_OK;
}

static bw_status begin_flagged(Sections *sections, Span line, Lines lines, Error *error)
{
    Span rest = span_slice(line, strlen("%FLAG"), line.size), name = {NULL, 0};
    if (!span_next_word(&rest, &name))
        return FAIL(error, BW_ERROR_INPUT, "line %lld: %%FLAG has no name", lines.number);
    if (sections->count == MAX_PRMTOP_SECTIONS)
        return FAIL(error, BW_ERROR_INPUT, "line %lld: more than %d sections", lines.number,
                    MAX_PRMTOP_SECTIONS);
    sections->section[sections->count++] = (Section){name, {NULL, 0}, lines.number, lines, 0};
    return BW_OK;
}

/* A repeated section is ambiguous only if it differs from the first, and is then refused if it is read. */
static void find_rivals(Sections *sections)
{
    for (Section *first = sections->section; first < sections->section + sections->count; first++)
        for (const Section *later = first + 1; later < sections->section + sections->count; later++) {
            if (later->name.size != first->name.size || !span_is(later->name, span_quote(first->name).text))
                continue;
            const Span one = span_trim(first->body.rest), other = span_trim(later->body.rest);
            if (one.size != other.size || memcmp(one.text, other.text, one.size) != 0)
                first->rival_line = later->line;
            if (first->rival_line)
                break;
        }
}

static bw_status index_flagged(Sections *sections, Lines lines, Error *error)
{
    Section *last = NULL;
    for (Span line = {NULL, 0}; lines_next(&lines, &line);) {
        if (span_starts_with(line, "%FLAG")) {
            if (last)
                last->body.rest.size = (size_t)(line.text - last->body.rest.text);
            TRY(begin_flagged(sections, line, lines, error));
            last = &sections->section[sections->count - 1];
        } else if (last && !last->format.text && span_starts_with(line, "%FORMAT")) {
            last->format = span_slice(line, strlen("%FORMAT"), line.size);
            last->body = lines;
        } else if (lines.unterminated && span_starts_with(line, "%") && !span_starts_with(line, "%COMMENT")) {
            return FAIL(error, BW_ERROR_INPUT, "line %lld: the file ends inside a heading; it is truncated",
                        lines.number);
        }
    }
    if (last && !last->format.text)
        return FAIL(error, BW_ERROR_INPUT, "line %lld: %s has no %%FORMAT; the file is truncated", last->line,
                    span_quote(last->name).text);
    return BW_OK;
}

/* In the older layout a section has no heading, starts on a new line, and takes one line even if empty. */
static void take_unflagged(Sections *sections, Lines *lines, const char *name, FieldKind kind, int count)
{
    static const char *const format[] = {"(12I6)", "(5E16.8)", "(20A4)"};
    static const int per_line[] = {12, 5, 20};
    Section *section = &sections->section[sections->count++];
    *section = (Section){span_of(name), span_of(format[kind]), lines->number + 1, *lines, 0};
    Span line = {NULL, 0};
    while (lines_next(lines, &line) && count > per_line[kind])
        count -= per_line[kind];
    section->body.rest.size -= lines->rest.size;
}

static bw_status index_unflagged(Sections *sections, Lines lines, Error *error)
{
    take_unflagged(sections, &lines, "TITLE", FIELD_LABEL, 1);
    take_unflagged(sections, &lines, "POINTERS", FIELD_INT, POINTER_COUNT);
    const bw_status status = read_pointers(sections, error);
    if (status != BW_OK) {
        error_prefix(error, "not a prmtop, as it has neither %%FLAG lines nor the older layout");
        return status;
    }
    const int *p = sections->pointer;
    const int type_pairs = p[NTYPES] * (p[NTYPES] + 1) / 2;
    const struct {
        const char *name;
        FieldKind kind;
        int count;
    } order[] = {
        {"ATOM_NAME", FIELD_LABEL, p[NATOM]},
        {"CHARGE", FIELD_REAL, p[NATOM]},
        {"MASS", FIELD_REAL, p[NATOM]},
        {"ATOM_TYPE_INDEX", FIELD_INT, p[NATOM]},
        {"NUMBER_EXCLUDED_ATOMS", FIELD_INT, p[NATOM]},
        {"NONBONDED_PARM_INDEX", FIELD_INT, p[NTYPES] * p[NTYPES]},
        {"RESIDUE_LABEL", FIELD_LABEL, p[NRES]},
        {"RESIDUE_POINTER", FIELD_INT, p[NRES]},
        {"BOND_FORCE_CONSTANT", FIELD_REAL, p[NUMBND]},
        {"BOND_EQUIL_VALUE", FIELD_REAL, p[NUMBND]},
        {"ANGLE_FORCE_CONSTANT", FIELD_REAL, p[NUMANG]},
        {"ANGLE_EQUIL_VALUE", FIELD_REAL, p[NUMANG]},
        {"DIHEDRAL_FORCE_CONSTANT", FIELD_REAL, p[NPTRA]},
        {"DIHEDRAL_PERIODICITY", FIELD_REAL, p[NPTRA]},
        {"DIHEDRAL_PHASE", FIELD_REAL, p[NPTRA]},
        {"SOLTY", FIELD_REAL, p[NATYP]},
        {"LENNARD_JONES_ACOEF", FIELD_REAL, type_pairs},
        {"LENNARD_JONES_BCOEF", FIELD_REAL, type_pairs},
        {"BONDS_INC_HYDROGEN", FIELD_INT, 3 * p[NBONH]},
        {"BONDS_WITHOUT_HYDROGEN", FIELD_INT, 3 * p[NBONA]},
        {"ANGLES_INC_HYDROGEN", FIELD_INT, 4 * p[NTHETH]},
        {"ANGLES_WITHOUT_HYDROGEN", FIELD_INT, 4 * p[NTHETA]},
        {"DIHEDRALS_INC_HYDROGEN", FIELD_INT, 5 * p[NPHIH]},
        {"DIHEDRALS_WITHOUT_HYDROGEN", FIELD_INT, 5 * p[NPHIA]},
        {"EXCLUDED_ATOMS_LIST", FIELD_INT, p[NNB]},
        {"HBOND_ACOEF", FIELD_REAL, p[NPHB]},
        {"HBOND_BCOEF", FIELD_REAL, p[NPHB]},
        {"HBCUT", FIELD_REAL, p[NPHB]},
        {"AMBER_ATOM_TYPE", FIELD_LABEL, p[NATOM]},
        {"TREE_CHAIN_CLASSIFICATION", FIELD_LABEL, p[NATOM]},
        {"JOIN_ARRAY", FIELD_INT, p[NATOM]},
        {"IROTAT", FIELD_INT, p[NATOM]},
    };
    for (size_t s = 0; s < sizeof order / sizeof *order; s++)
        take_unflagged(sections, &lines, order[s].name, order[s].kind, order[s].count);
    return BW_OK;
}

/* Only comments and blank lines come before the first heading. */
static int has_flags(Lines lines)
{
    lines.rest = span_slice(lines.rest, 0, 1 << 16);
    for (Span line = {NULL, 0}; lines_next(&lines, &line);)
        if (span_starts_with(line, "%FLAG") || span_starts_with(line, "%VERSION"))
            return 1;
    return 0;
}

bw_status sections_open(Span text, Sections *sections, Error *error)
{
    memset(sections, 0, sizeof *sections);
    Lines lines = {text, 0, 0};
    TRY(lines_begin(text, &lines, error));
    sections->section = sections_allocate(sections, MAX_PRMTOP_SECTIONS, sizeof(Section), error);
    if (!sections->section)
        return BW_ERROR_MEMORY;
    if (!has_flags(lines))
        return index_unflagged(sections, lines, error);
    TRY(index_flagged(sections, lines, error));
    find_rivals(sections);
    return read_pointers(sections, error);
}

void sections_close(Sections *sections)
{
    while (sections->arrays) {
        SectionArray *next = sections->arrays->next;
        free(sections->arrays);
        sections->arrays = next;
    }
    memset(sections, 0, sizeof *sections);
}
