#include "io/namelist.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void namelist_normalise(char *text)
{
    static const struct {
        const char *from;
        char to; /* 0: nothing */
    } spelling[] = {
        {"\r\n", '\n'},         {"\r", '\n'},           {"\xEF\xBB\xBF", 0},   {"\xE2\x80\x8B", 0},
        {"\xC2\xA0", ' '},      {"\xE2\x80\xAF", ' '},  {"\xA0", ' '},         {"\x1A", 0},
        {"\xE2\x80\x98", '\''}, {"\xE2\x80\x99", '\''}, {"\xE2\x80\x9C", '"'}, {"\xE2\x80\x9D", '"'},
        {"\xE2\x88\x92", '-'},  {"\xE2\x80\x93", '-'},
    };
    const size_t count = sizeof spelling / sizeof *spelling;
    char *out = text;
    for (const char *in = text; *in;) {
        size_t k = isprint((unsigned char)*in) ? count : 0;
        while (k < count && strncmp(in, spelling[k].from, strlen(spelling[k].from)) != 0)
            k++;
        if (k == count) {
            /* A character is copied whole, since its last byte may be that of Latin-1's non-breaking space.
             */
            size_t size = span_character_size((Span){in, strnlen(in, 4)});
            for (size += size == 0; size > 0; size--)
                *out++ = *in++;
            continue;
        }
        in += strlen(spelling[k].from);
        if (spelling[k].to)
            *out++ = spelling[k].to;
    }
    *out = 0;
}

static Span span_between(const char *start, const char *end)
{
    return (Span){start, (size_t)(end - start)};
}

static int is_one_of(char c, const char *set)
{
    return c != 0 && strchr(set, c) != NULL;
}

static const char *after_blanks(const char *at)
{
    return at + strspn(at, " \t\f\v");
}

static const char *after_name(const char *at)
{
    if (!isalpha((unsigned char)*at))
        return at;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return at;
}

/* If `at` begins "name =" or "name(...) =", the end of the name or subscript; else NULL. */
static const char *key_end(const char *at)
{
    const char *end = after_name(at);
    if (end == at)
        return NULL;
    if (*end == '(') {
        end += 1 + strspn(end + 1, "0123456789:, ");
        if (*end++ != ')')
            return NULL;
    }
    return end[strspn(end, " \t\n")] == '=' ? end : NULL;
}

/* If `at` begins a slash, &end, $end or a lone $, what follows it; else NULL. */
static const char *after_terminator(const char *at)
{
    if (*at == '/')
        return at + 1;
    if (*at != '&' && *at != '$')
        return NULL;
    const char *end = after_name(at + 1);
    if (span_is(span_between(at + 1, end), "end"))
        return end;
    return *at == '$' && (*end == 0 || isspace((unsigned char)*end)) && end == at + 1 ? end : NULL;
}

/* Any &name opens a namelist. A title may begin with $, so $name does only for the names that old files use.
 */
static int begins_namelist(const char *at)
{
    if (*at != '&' && *at != '$')
        return 0;
    const Span name = span_between(at + 1, after_name(at + 1));
    if (*at == '&')
        return name.size > 0;
    return span_is(name, "cntrl") || span_is(name, "ewald") || span_is(name, "wt") || span_is(name, "rst");
}

static void move_to(NamelistScanner *scanner, const char *to)
{
    for (; scanner->at < to; scanner->at++)
        scanner->line += *scanner->at == '\n';
}

/* Returns the number of commas. */
static int skip_separators(NamelistScanner *scanner)
{
    for (int commas = 0;;) {
        for (; *scanner->at && is_one_of(*scanner->at, " \t\f\v\n,;"); move_to(scanner, scanner->at + 1))
            commas += *scanner->at == ',';
        if (!is_one_of(*scanner->at, "!#"))
            return commas;
        scanner->at += strcspn(scanner->at, "\n");
    }
}

/* Passes what is left of a terminator's line, if that is only a comment. */
static void finish_line(NamelistScanner *scanner)
{
    const char *rest = scanner->at + strspn(scanner->at, " \t,");
    if (is_one_of(*rest, "!#"))
        rest += strcspn(rest, "\n");
    if (*rest == '\n' || *rest == 0)
        move_to(scanner, rest + (*rest == '\n'));
}

/* Moves past one value. A string may run over several lines, and a doubled quote stands for one. */
static Span scan_value(NamelistScanner *scanner)
{
    const char *start = scanner->at, *end = start + 1;
    if (is_one_of(*start, "'\"")) {
        while (*end && (*end != *start || end[1] == *start))
            end += *end == *start ? 2 : 1;
        if (*end && (end[1] == 0 || is_one_of(end[1], " \t\n,;/!#&$") || key_end(end + 1))) {
            end++;
        } else {
            end = start + strcspn(start, "\n");
            const Span shown = span_between(start, end);
            problems_error(scanner->problems, scanner->file, scanner->line, "the quotes of %.*s do not match",
                           span_shown(shown), start);
        }
    } else {
        end += strcspn(end, " \t\f\v\n,;/!#&$");
    }
    move_to(scanner, end);
    return span_between(start, end);
}

static int at_value(const NamelistScanner *scanner)
{
    const char *at = scanner->at;
    return *at && !key_end(at) && !after_terminator(at) && !begins_namelist(at);
}

static NamelistItem scan_assignment(NamelistScanner *scanner)
{
    NamelistItem item = {.kind = NAMELIST_ASSIGNMENT, .line = scanner->line};
    item.name = span_between(scanner->at, key_end(scanner->at));
    move_to(scanner, strchr(scanner->at, '=') + 1);
    item.value = item.values = span_between(scanner->at, scanner->at);
    for (int commas = skip_separators(scanner); at_value(scanner); commas = skip_separators(scanner)) {
        /* A word at the start of a later line is not one more value; next_inside reports it with its own
         * line. */
        if (item.value_count > 0 && scanner->line > item.line && isalpha((unsigned char)*scanner->at))
            break;
        item.has_gap |= commas > (item.value_count > 0);
        const Span value = scan_value(scanner);
        if (item.value_count++ == 0)
            item.value = value;
        item.values = span_between(item.value.text, scanner->at);
        const char *slash = after_blanks(scanner->at);
        if (*slash == '/' && (isdigit((unsigned char)*after_blanks(slash + 1)) || slash[1] == '.' ||
                              (slash == scanner->at && isalpha((unsigned char)slash[1])))) {
            const char *rest = after_blanks(slash + 1);
            const Span whole = span_between(item.name.text, rest + strcspn(rest, " \t\n,"));
            problems_error(
                scanner->problems, scanner->file, scanner->line,
                "the slash in %.*s would end the namelist, and what follows would be lost. Write a "
                "fraction as a decimal number, and a path in quotes.",
                span_shown(whole), whole.text);
            move_to(scanner, whole.text + whole.size);
        }
    }
    return item;
}

static NamelistItem next_inside(NamelistScanner *scanner)
{
    for (skip_separators(scanner); at_value(scanner); skip_separators(scanner)) {
        const Span rest = {scanner->at, strcspn(scanner->at, "\n")};
        problems_error(scanner->problems, scanner->file, scanner->line,
                       "\"%.*s\" inside &%.*s is not of the form key=value. A comment begins with !, and a "
                       "namelist ends with /.",
                       span_shown(rest), rest.text, span_shown(scanner->open_name), scanner->open_name.text);
        const int line = scanner->line;
        for (; scanner->line == line && at_value(scanner); skip_separators(scanner))
            scanner->at += 1 + strcspn(scanner->at + 1, " \t\n,");
        if (!at_value(scanner))
            break;
    }
    if (key_end(scanner->at))
        return scan_assignment(scanner);

    const NamelistItem item = {.kind = NAMELIST_CLOSE, .line = scanner->line, .name = scanner->open_name};
    const char *end = after_terminator(scanner->at);
    if (end) {
        scanner->at = end;
        finish_line(scanner);
    } else {
        problems_error(
            scanner->problems, scanner->file, scanner->open_line,
            "&%.*s is never closed. Is the file cut short? End the namelist with a line that holds /.",
            span_shown(item.name), item.name.text);
    }
    scanner->open_line = 0;
    return item;
}

static NamelistItem next_outside(NamelistScanner *scanner)
{
    NamelistItem item = {.kind = NAMELIST_END_OF_FILE, .line = scanner->line};
    if (*scanner->at == 0)
        return item;
    const char *first = after_blanks(scanner->at), *end = after_terminator(first);
    if (end && (*end == 0 || is_one_of(*end, " \t\n,!#&"))) {
        item.kind = NAMELIST_STRAY_END;
        scanner->at = end;
        finish_line(scanner);
    } else if (begins_namelist(first)) {
        item.kind = NAMELIST_OPEN;
        scanner->at = after_name(first + 1);
        scanner->open_name = item.name = span_between(first + 1, scanner->at);
        scanner->open_line = scanner->line;
    } else {
        item.kind = NAMELIST_TEXT;
        end = first + strcspn(first, "\n");
        item.value = span_between(scanner->at, end);
        const char *name_end = key_end(first);
        item.name = span_between(first, name_end && name_end < end ? name_end : first);
        move_to(scanner, end + (*end == '\n'));
    }
    return item;
}

NamelistScanner namelist_scanner(const char *text, const char *file, Problems *problems)
{
    return (NamelistScanner){.file = file, .problems = problems, .at = text, .line = 1};
}

NamelistItem namelist_next(NamelistScanner *scanner)
{
    return scanner->open_line ? next_inside(scanner) : next_outside(scanner);
}

int namelist_next_value(Span *rest, Span *value)
{
    const char *end = rest->text + rest->size;
    Problems told_before = {0};
    NamelistScanner scanner = namelist_scanner(rest->text, NULL, &told_before);
    skip_separators(&scanner);
    if (scanner.at >= end)
        return 0;
    *value = scan_value(&scanner);
    *rest = span_between(scanner.at < end ? scanner.at : end, end);
    problems_free(&told_before);
    return 1;
}

int namelist_real(Span value, double *number)
{
    return span_to_real(value, number) && isfinite(*number);
}

int namelist_integer(Span value, long long *number)
{
    double real = 0;
    if (span_to_long(value, number))
        return 1;
    if (!namelist_real(value, &real) || real != floor(real) || fabs(real) > 0x1p53)
        return 0;
    *number = (long long)real;
    return 1;
}

char *namelist_string(Span value)
{
    char *text = calloc(value.size + 1, 1);
    if (!text)
        return NULL;
    const size_t quoted = value.size >= 2 && is_one_of(*value.text, "'\"");
    size_t length = 0;
    for (size_t i = quoted; i < value.size - quoted; i++) {
        const char c = value.text[i];
        if (c != '\n' && (length > 0 || !isspace((unsigned char)c)))
            text[length++] = c;
        i += quoted && c == *value.text;
    }
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = 0;
    return text;
}
