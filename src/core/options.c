#include "core/options.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_CHOICES = 8
};

/* Attributes of a row. Without one, a value may be anything from 0 up. */
#define POSITIVE .least = DBL_MIN
#define ANY_SIGN .least = -HUGE_VAL
#define ANY_IF_UNUSED .most_unused = HUGE_VAL
#define BELOW_ONE (1 - DBL_EPSILON / 2)
#define CHOICES(...)                                                                                         \
    .choices = (const int[]){__VA_ARGS__}, .choice_count = sizeof(int[]){__VA_ARGS__} / sizeof(int)
#define API(enumerator, field, words)                                                                        \
    .api_name = #enumerator, .api_key = (enumerator), .offset = offsetof(Settings, field),                   \
    .size = sizeof((Settings *)NULL)->field, .meaning = (words)

const Option option_table[OPTION_COUNT] = {
#define KEY(heading, kind, name, ...)                                                                        \
    {.type = OPTION_##kind, .key = #name, .section = SECTION_##heading, .fallback = __VA_ARGS__},
#define SETTING(kind, ...) {.type = OPTION_##kind, .fallback = __VA_ARGS__},
#define WT(kind, name, ...) KEY(WT, kind, name, __VA_ARGS__)
#include "core/options.def"
};

const Option *option_find(OptionType type, int api_key)
{
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (option->api_name && option->api_key == api_key && option->type == type)
            return option;
    return NULL;
}

int option_is_choice(const Option *option)
{
    return option->choices || (option->type == OPTION_INTEGER && option->most != 0 &&
                               option->most - option->least < MOST_CHOICES);
}

static OptionRule broken_choice(const Option *option, double value)
{
    OptionRule rule = {""};
    const int count = option->choices ? option->choice_count : (int)(option->most - option->least) + 1;
    for (int i = 0; i < count; i++) {
        const int choice = option->choices ? option->choices[i] : (int)option->least + i;
        if (value == choice)
            return (OptionRule){""};
        const size_t used = strlen(rule.text);
        (void)snprintf(rule.text + used, sizeof rule.text - used, "%s%d",
                       i == 0          ? ""
                       : i + 1 < count ? ", "
                                       : " or ",
                       choice);
    }
    return rule;
}

OptionRule option_broken_rule(const Option *option, double value)
{
    if (option_is_choice(option))
        return broken_choice(option, value);
    OptionRule rule = {""};
    if (!isfinite(value) && !(value > 0 && isinf(option->most)))
        return (OptionRule){"finite"};
    if (value < option->least && option->least == DBL_MIN)
        return (OptionRule){"above 0"};
    if (value < option->least)
        (void)snprintf(rule.text, sizeof rule.text, "at least %g", option->least);
    else if (value > option->most && option->most != 0)
        (void)snprintf(rule.text, sizeof rule.text, "%s %g", option->most == BELOW_ONE ? "below" : "at most",
                       option->most);
    return rule;
}

int64_t option_get_int(const Option *option, const Settings *settings)
{
    union {
        int64_t wide;
        int32_t narrow;
    } field = {0};
    memcpy(&field, (const char *)settings + option->offset, option->size);
    return option->size == sizeof field.wide ? field.wide : field.narrow;
}

double option_get_real(const Option *option, const Settings *settings)
{
    double value = 0;
    memcpy(&value, (const char *)settings + option->offset, sizeof value);
    return value;
}

void option_set_int(const Option *option, Settings *settings, int64_t value)
{
    const int32_t narrow = (int32_t)value;
    memcpy((char *)settings + option->offset, option->size == sizeof value ? (const void *)&value : &narrow,
           option->size);
}

void option_set_real(const Option *option, Settings *settings, double value)
{
    memcpy((char *)settings + option->offset, &value, sizeof value);
}
