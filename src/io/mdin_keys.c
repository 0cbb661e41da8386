#include "io/mdin_keys.h"

#include <stdlib.h>
#include <string.h>

static const size_t field_offset[OPTION_COUNT] = {
#define KEY(heading, kind, name, ...) offsetof(Mdin, name),
#define SETTING(...) 0,
#define WT(kind, name, ...) offsetof(Mdin, weight.name),
#include "core/options.def"
};

const char *mdin_namelist(const Option *option)
{
    if (!option->key)
        return NULL;
    if (option->section == SECTION_WT)
        return "wt";
    return option->section == SECTION_EWALD ? "ewald" : "cntrl";
}

void *mdin_field(Mdin *mdin, const Option *option)
{
    return (char *)mdin + field_offset[option - option_table];
}

double mdin_number(const Mdin *mdin, const Option *option)
{
    const void *field = (const char *)mdin + field_offset[option - option_table];
    return option->type == OPTION_REAL ? *(const double *)field : (double)*(const long long *)field;
}

int mdin_line(const Mdin *mdin, const void *field)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        if (option_table[i].key && (const char *)mdin + field_offset[i] == (const char *)field)
            return mdin->line[i];
    return 0;
}

void mdin_set_defaults(Mdin *mdin, const char *namelist)
{
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++) {
        if (!option->key || strcmp(mdin_namelist(option), namelist) != 0)
            continue;
        void *field = mdin_field(mdin, option);
        mdin->line[option - option_table] = 0;
        if (option->type == OPTION_INTEGER) {
            *(long long *)field = (long long)option->fallback;
        } else if (option->type == OPTION_REAL) {
            *(double *)field = option->fallback;
        } else {
            free(*(char **)field);
            *(char **)field = NULL;
        }
    }
}

void mdin_default(Mdin *mdin)
{
    memset(mdin, 0, sizeof *mdin);
    mdin_set_defaults(mdin, "cntrl");
    mdin_set_defaults(mdin, "ewald");
}

void mdin_free(Mdin *mdin)
{
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (option->type == OPTION_TEXT)
            free(*(char **)mdin_field(mdin, option));
    free(mdin->disang.path);
    free(mdin->dumpave.path);
    free(mdin->text);
    free(mdin->group_text);
    memset(mdin, 0, sizeof *mdin);
}
