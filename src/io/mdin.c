/* The layout of an mdin file: title, namelists, file redirections and GROUP input. */
#include "io/mdin.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/mdin_assign.h"
#include "io/mdin_keys.h"
#include "io/mdin_weights.h"

/* Lines that follow one another outside any namelist. */
typedef struct Passage {
    const char *start, *end;
    int line;
    int selects_atoms;    /* it has a RES, ATOM or FIND line, so it is GROUP input */
    NamelistItem setting; /* its first line that reads like key=value; line 0 if none */
} Passage;

enum {
    MAX_PENDING = 256 /* different keys in one namelist; any more are applied at once */
};

typedef struct Reader {
    Mdin *mdin;
    const char *file;
    Problems *problems;
    unsigned run;         /* see mdin_assign */
    const char *namelist; /* that is open: "cntrl", "ewald" or "wt"; NULL if it is skipped */
    int open_line, close_line;
    int cntrl_line, ewald_line, weights_end_line;
    int warned_line; /* of the last &wt that was skipped with a warning */
    int has_restraint;
    Passage passage;
    int pending_count;
    NamelistItem pending[MAX_PENDING]; /* the last assignment to each key of the open namelist */
} Reader;

#define REFUSE(reader, line, ...) problems_error((reader)->problems, (reader)->file, (line), __VA_ARGS__)
#define WARN(reader, line, ...) problems_warning((reader)->problems, (reader)->file, (line), __VA_ARGS__)

static int is_among(Span word, const char *const *words)
{
    while (*words && !span_is(word, *words))
        words++;
    return *words != NULL;
}

static void open_once(Reader *reader, const char *namelist, int *first_line)
{
    if (*first_line) {
        REFUSE(reader, reader->open_line,
               "a second &%s, after the one on line %d. sander would read only the first; join the two.",
               namelist, *first_line);
        return;
    }
    *first_line = reader->open_line;
    reader->namelist = namelist;
}

static void open_namelist(Reader *reader, const NamelistItem *item)
{
    /* sander reads these only when a switch in &cntrl says so, and that switch is refused. */
    static const char *const dormant[] = {"qmmm", "pb",  "rism", "emap", "amoeba", "adf", "gms",    "gau",
                                          "orc",  "qc",  "tc",   "mrcc", "quick",  "xtb", "sebomd", "apbs",
                                          "dprc", "smd", "pmd",  "abmd", "phmdin", NULL};
    const Span name = item->name;
    reader->namelist = NULL;
    reader->open_line = item->line;
    if (span_is(name, "cntrl")) {
        open_once(reader, "cntrl", &reader->cntrl_line);
    } else if (span_is(name, "ewald")) {
        open_once(reader, "ewald", &reader->ewald_line);
    } else if (span_is(name, "wt")) {
        const int is_read = option_is_used(WITH_NMROPT, reader->run) && !reader->weights_end_line;
        reader->namelist = is_read ? "wt" : NULL;
        mdin_set_defaults(reader->mdin, "wt");
    } else if (span_is(name, "rst")) {
        /* An empty &rst only ends a list; its first assignment is what counts. */
    } else if (is_among(name, dormant)) {
        WARN(reader, item->line, "&%.*s is not read", span_shown(name), name.text);
    } else {
        const char *nearest = span_distance(name, "ewald") < span_distance(name, "cntrl") ? "ewald" : "cntrl";
        REFUSE(reader, item->line, "the namelist &%.*s is not supported. The nearest that is: &%s.",
               span_shown(name), name.text, span_distance(name, "wt") <= 1 ? "wt" : nearest);
    }
}

/* Only a key's last value is judged: scripts override a template by appending to it. */
static void hold_assignment(Reader *reader, const NamelistItem *item)
{
    int slot = 0;
    while (slot < reader->pending_count &&
           (reader->pending[slot].name.size != item->name.size ||
            strncasecmp(reader->pending[slot].name.text, item->name.text, item->name.size) != 0))
        slot++;
    if (slot == MAX_PENDING) {
        mdin_assign(reader->mdin, reader->run, reader->namelist, item, reader->file, reader->problems);
        return;
    }
    reader->pending[slot] = *item;
    reader->pending_count += slot == reader->pending_count;
}

static void apply_assignments(Reader *reader)
{
    for (int i = 0; i < reader->pending_count; i++)
        mdin_assign(reader->mdin, reader->run, reader->namelist, &reader->pending[i], reader->file,
                    reader->problems);
    reader->pending_count = 0;
}

/* sander reads no &wt without nmropt, nor after type='END'. A card that says only END passes in silence. */
static void skip_weight(Reader *reader, const NamelistItem *item)
{
    char *value = namelist_string(item->value);
    const int is_end = value && strcasecmp(value, "END") == 0;
    free(value);
    if (is_end || reader->warned_line == reader->open_line)
        return;
    reader->warned_line = reader->open_line;
    if (reader->weights_end_line)
        WARN(reader, reader->open_line,
             "this &wt is skipped, as in sander, since it follows type='END' on line %d",
             reader->weights_end_line);
    else
        WARN(reader, reader->open_line,
             "this &wt is skipped, as in sander, since nmropt=0. Set nmropt=1 for it to act.");
}

/* io/disang.h reads them. */
static void note_restraint(Reader *reader, const NamelistItem *item)
{
    if (reader->has_restraint || (span_is(item->name, "iat") && span_is(item->value, "0")))
        return;
    reader->has_restraint = 1;
    if (option_is_used(WITH_NMROPT, reader->run))
        reader->mdin->rst_line = reader->open_line;
    else
        WARN(reader, reader->open_line, "&rst has no effect, since nmropt=0");
}

/* `at_stray_end`: a slash follows, which suggests that the passage was meant to be inside the namelist. */
static void end_passage(Reader *reader, int at_stray_end)
{
    const Passage passage = reader->passage;
    reader->passage = (Passage){0};
    const Span key = passage.setting.name;
    if (passage.setting.line && at_stray_end)
        REFUSE(reader, passage.setting.line,
               "%.*s is outside any namelist, since the last one ended on line %d. Remove that line's slash.",
               span_shown(key), key.text, reader->close_line);
    else if (passage.setting.line && !passage.selects_atoms)
        WARN(reader, passage.setting.line,
             "%.*s has no effect: it is outside any namelist, since the last one ended on line %d",
             span_shown(key), key.text, reader->close_line);
    if (!passage.selects_atoms)
        return;
    Mdin *mdin = reader->mdin;
    if (mdin->group_text) {
        REFUSE(reader, passage.line, "more GROUP input, apart from that on line %d. Join the two.",
               mdin->group_line);
        return;
    }
    mdin->group_text = strndup(passage.start, (size_t)(passage.end - passage.start));
    mdin->group_line = passage.line;
    if (!mdin->group_text)
        REFUSE(reader, 0, "out of memory");
}

static int selects_atoms(Span line)
{
    static const char *const with_numbers[] = {"RES", "ATOM", "RRES", "LRES", NULL};
    const char *first = line.text + strspn(line.text, " \t");
    Span word = {first, 0};
    while (isalpha((unsigned char)first[word.size]))
        word.size++;
    const char next = first[word.size + strspn(first + word.size, " \t")];
    if (span_is(word, "FIND"))
        return next == '\n' || next == 0;
    return is_among(word, with_numbers) && (isdigit((unsigned char)next) || next == '-');
}

static void read_text(Reader *reader, const NamelistItem *item)
{
    if (!reader->close_line) /* the title */
        return;
    if (mdin_take_file_name(reader->mdin, item, option_is_used(WITH_NMROPT, reader->run), reader->file,
                            reader->problems)) {
        end_passage(reader, 0);
        return;
    }
    Passage *passage = &reader->passage;
    if (!passage->start) {
        passage->start = item->value.text;
        passage->line = item->line;
    }
    passage->end = item->value.text + item->value.size;
    passage->selects_atoms |= selects_atoms(item->value);
    if (!passage->setting.line && item->name.size > 0 && mdin_key_matters(item->name))
        passage->setting = *item;
}

static void read_items(Reader *reader)
{
    NamelistScanner scanner = namelist_scanner(reader->mdin->text, reader->file, reader->problems);
    for (;;) {
        const NamelistItem item = namelist_next(&scanner);
        switch (item.kind) {
        case NAMELIST_OPEN:
            end_passage(reader, 0);
            open_namelist(reader, &item);
            break;
        case NAMELIST_ASSIGNMENT:
            if (reader->namelist)
                hold_assignment(reader, &item);
            else if (span_is(scanner.open_name, "wt"))
                skip_weight(reader, &item);
            else if (span_is(scanner.open_name, "rst"))
                note_restraint(reader, &item);
            break;
        case NAMELIST_CLOSE:
            reader->close_line = item.line;
            apply_assignments(reader);
            if (reader->namelist && strcmp(reader->namelist, "wt") == 0 &&
                mdin_take_weight(reader->mdin, reader->file, reader->open_line, reader->problems))
                reader->weights_end_line = reader->open_line;
            break;
        case NAMELIST_STRAY_END:
            end_passage(reader, 1);
            break;
        case NAMELIST_TEXT:
            read_text(reader, &item);
            break;
        case NAMELIST_END_OF_FILE:
            end_passage(reader, 0);
            return;
        }
    }
}

static void parse_for_run(const char *text, size_t size, unsigned run, const char *file, Mdin *mdin,
                          Problems *problems)
{
    Reader reader = {.mdin = mdin, .file = file, .problems = problems, .run = run};
    mdin_default(mdin);
    if (size > MAX_MDIN_BYTES) {
        REFUSE(&reader, 0, "is larger than %d MiB, the limit for an mdin file", MAX_MDIN_BYTES >> 20);
        return;
    }
    if (memchr(text, 0, size)) {
        REFUSE(&reader, 0, "is not plain text. If it was saved as UTF-16, save it as UTF-8.");
        return;
    }
    mdin->text = strndup(text, size);
    if (!mdin->text) {
        REFUSE(&reader, 0, "out of memory");
        return;
    }
    namelist_normalise(mdin->text);
    read_items(&reader);
    if (!reader.cntrl_line) {
        REFUSE(&reader, 0, "has no line that begins with &cntrl, so it is not an mdin file");
        return;
    }
    mdin->has_cntrl = 1;
    mdin_resolve(mdin, file, problems);
}

/* A value is judged only if the run uses it, which any later key may decide. So a first reading finds the
 * methods in use. */
void mdin_parse(const char *text, size_t size, const char *file, Mdin *mdin, Problems *problems)
{
    Problems ignored = {0};
    parse_for_run(text, size, 0, file, mdin, &ignored);
    const unsigned run = mdin_scope(mdin);
    problems_free(&ignored);
    mdin_free(mdin);
    parse_for_run(text, size, run, file, mdin, problems);
}

void mdin_read(const char *path, Mdin *mdin, Problems *problems)
{
    mdin_default(mdin);
    FILE *file = fopen(path, "rb");
    char *text = file ? malloc(MAX_MDIN_BYTES + 1) : NULL;
    const size_t size = text ? fread(text, 1, MAX_MDIN_BYTES + 1, file) : 0;
    if (!text || ferror(file))
        problems_error(problems, path, 0, "cannot read the mdin file (-i): %s", strerror(errno));
    else
        mdin_parse(text, size, path, mdin, problems);
    free(text);
    if (file)
        (void)fclose(file);
}
