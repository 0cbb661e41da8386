#include "io/mdin_assign.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/mdin_alchemy.h"
#include "io/mdin_keys.h"

#define MOST_STEPS 1e15 /* the library hands out step counts as doubles, which are exact below 9e15 */

typedef struct Assignment {
    const NamelistItem *item;
    const char *file;
    Problems *problems;
    unsigned run;
    char shown[128]; /* key=value */
} Assignment;

typedef struct Suggestion {
    int distance;
    char name[32];
    const char *namelist;
} Suggestion;

#define REFUSE(assignment, ...)                                                                              \
    problems_error((assignment)->problems, (assignment)->file, (assignment)->item->line, __VA_ARGS__)

static int list_has_name(const char *names, Span name)
{
    for (const char *word = names; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        const int open_ended = word[length - 1] == '*';
        const size_t fixed = length - (size_t)open_ended;
        if ((open_ended ? name.size >= fixed : name.size == fixed) &&
            strncasecmp(word, name.text, fixed) == 0)
            return 1;
        word += length;
    }
    return 0;
}

static int list_has_number(const char *numbers, double number)
{
    Span rest = span_of(numbers);
    for (Span word = {NULL, 0}; span_next_word(&rest, &word);) {
        double listed = 0;
        word.size -= word.text[word.size - 1] == ',';
        if (span_to_real(word, &listed) && listed == number)
            return 1;
    }
    return 0;
}

static void consider(Suggestion *best, Span name, const char *namelist, const char *names)
{
    for (const char *word = names; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        Suggestion candidate = {0, "", namelist};
        (void)snprintf(candidate.name, sizeof candidate.name, "%.*s", (int)length, word);
        candidate.distance = span_distance(name, candidate.name);
        if (word[length - 1] != '*' && candidate.distance < best->distance)
            *best = candidate;
        word += length;
    }
}

static void refuse_unknown(const Assignment *assignment, const char *namelist)
{
    const Span name = assignment->item->name;
    Suggestion best = {INT_MAX, "", namelist};
    if (assignment->problems->kept < MAX_PROBLEMS) {
        for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
            if (option->key)
                consider(&best, name, mdin_namelist(option), option->key);
        consider(&best, name, "cntrl", "mbar_lambda");
        for (const MdinSwitch *row = mdin_switches; row->namelist; row++)
            consider(&best, name, row->namelist, row->names);
        for (const MdinIdleKeys *row = mdin_idle_keys; row->namelist; row++)
            consider(&best, name, row->namelist, row->names);
    }
    const int shown = span_shown(name);
    if (best.distance == 0)
        REFUSE(assignment, "%.*s belongs in &%s, not in &%s", shown, name.text, best.namelist, namelist);
    else if (strcmp(best.namelist, namelist) != 0)
        REFUSE(assignment, "&%s has no key %.*s. The nearest is %s, in &%s.", namelist, shown, name.text,
               best.name, best.namelist);
    else
        REFUSE(assignment, "&%s has no key %.*s. The nearest is %s.", namelist, shown, name.text, best.name);
}

static int has_one_value(const Assignment *assignment, OptionType type)
{
    const int count = assignment->item->value_count;
    if (count == 0)
        REFUSE(assignment, "%s has no value. Give one, or remove the key.", assignment->shown);
    else if (count > 1)
        REFUSE(assignment, "%s gives %d values to a key that takes one. %s", assignment->shown, count,
               type == OPTION_TEXT
                   ? "Put the text in quotes."
                   : "Write a number with no comma, blank or unit in it, and begin a comment with !.");
    return count == 1;
}

/* Whether to store the value. */
static int is_allowed(const Assignment *assignment, const Option *option, double value)
{
    OptionRule rule = option_broken_rule(option, value);
    const double widest = option->size == sizeof(int) ? INT_MAX : MOST_STEPS;
    if (!*rule.text && option->type == OPTION_INTEGER && option->most == 0 && fabs(value) > widest)
        (void)snprintf(rule.text, sizeof rule.text, "at most %.0f in size", widest);
    const int is_harmless = !option_is_used(option->scope, assignment->run) &&
                            (isinf(option->most_unused) || (value >= 0 && value <= option->most_unused));
    if (!*rule.text || is_harmless)
        return !*rule.text;
    const char *others = option->others;
    if (option_is_choice(option))
        REFUSE(assignment, "%s is not supported; %s takes %s%s%s%s", assignment->shown, option->key,
               rule.text, others ? " (" : "", others ? others : "", others ? ")" : "");
    else
        REFUSE(assignment, "%s must be %s", assignment->shown, rule.text);
    return 0;
}

static void store_text(const Assignment *assignment, char **field)
{
    free(*field);
    *field = namelist_string(assignment->item->value);
    if (!*field) {
        REFUSE(assignment, "out of memory");
    } else if (**field == 0) {
        free(*field);
        *field = NULL;
    }
}

static int has_its_form(const NamelistItem *item, OptionType type)
{
    long long integer = 0;
    double real = 0;
    return item->value_count == 1 &&
           (type == OPTION_TEXT || (type == OPTION_REAL ? namelist_real(item->value, &real)
                                                        : namelist_integer(item->value, &integer)));
}

static void store(const Assignment *assignment, const Option *option, Mdin *mdin)
{
    if (isinf(option->most_unused) && !option_is_used(option->scope, assignment->run) &&
        !has_its_form(assignment->item, option->type)) {
        problems_warning(assignment->problems, assignment->file, assignment->item->line,
                         "%s is not of the form that the key takes, but this run does not use it",
                         assignment->shown);
        return;
    }
    if (!has_one_value(assignment, option->type))
        return;
    void *field = mdin_field(mdin, option);
    long long integer = 0;
    double real = 0;
    if (option->type == OPTION_TEXT) {
        store_text(assignment, (char **)field);
    } else if (!namelist_real(assignment->item->value, &real)) {
        REFUSE(assignment, "%s is not a number", assignment->shown);
    } else if (option->type == OPTION_REAL) {
        if (is_allowed(assignment, option, real))
            *(double *)field = real;
    } else if (!namelist_integer(assignment->item->value, &integer)) {
        REFUSE(assignment, "%s must be a whole number below 2^63", assignment->shown);
    } else if (is_allowed(assignment, option, real)) {
        *(long long *)field = integer;
    }
    mdin->line[option - option_table] = assignment->item->line;
}

static int is_off(const MdinSwitch *row, const NamelistItem *item)
{
    if (!row->off || item->value_count != 1)
        return 0;
    if (*row->off) {
        double number = 0;
        return namelist_real(item->value, &number) && list_has_number(row->off, number);
    }
    char *text = namelist_string(item->value);
    const int empty = text && *text == 0;
    free(text);
    return empty;
}

static void refuse_switch(const Assignment *assignment, const MdinSwitch *row)
{
    if (row->off && *row->off)
        REFUSE(assignment, "%s asks for %s, which bornwald does not support; the key may only be %s",
               assignment->shown, row->feature, row->off);
    else
        REFUSE(assignment, "%s asks for %s, which bornwald does not support", assignment->shown,
               row->feature);
}

void mdin_assign(Mdin *mdin, unsigned run, const char *namelist, const NamelistItem *item, const char *file,
                 Problems *problems)
{
    Assignment assignment = {item, file, problems, run, ""};
    (void)snprintf(assignment.shown, sizeof assignment.shown, "%.*s=%.*s", span_shown(item->name),
                   item->name.text, span_shown(item->values), item->values.text);

    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (option->key && span_is(item->name, option->key) && strcmp(mdin_namelist(option), namelist) == 0) {
            store(&assignment, option, mdin);
            return;
        }
    const char *subscript = memchr(item->name.text, '(', item->name.size);
    const Span bare = {item->name.text, subscript ? (size_t)(subscript - item->name.text) : item->name.size};
    if (strcmp(namelist, "cntrl") == 0 && span_is(bare, "mbar_lambda")) {
        if (option_is_used(WITH_MBAR, run))
            mdin_take_lambdas(mdin, item, file, problems);
        return;
    }
    int is_switch = 0;
    for (const MdinSwitch *row = mdin_switches; row->namelist; row++) {
        if (strcmp(row->namelist, namelist) != 0 || !list_has_name(row->names, item->name))
            continue;
        is_switch = 1;
        if (!option_is_used(row->scope, run))
            continue;
        if (!is_off(row, item))
            refuse_switch(&assignment, row);
        break;
    }
    if (is_switch)
        return;
    for (const MdinIdleKeys *row = mdin_idle_keys; row->namelist; row++)
        if (strcmp(row->namelist, namelist) == 0 && list_has_name(row->names, bare))
            return;
    refuse_unknown(&assignment, namelist);
}

int mdin_key_matters(Span name)
{
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (option->key && span_is(name, option->key))
            return 1;
    for (const MdinSwitch *row = mdin_switches; row->namelist; row++)
        if (list_has_name(row->names, name))
            return 1;
    return 0;
}
