#include "bridge/warnings.h"

#include <stdarg.h>
#include <stdio.h>

void warnings_add(Warnings *warnings, WarningKind kind, const char *format, ...)
{
    char *text = warnings->text[kind];
    if (text[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof warnings->text[kind], format, arguments);
    va_end(arguments);
    if (text[0])
        warnings->order[warnings->count++] = kind;
}

void warnings_remove(Warnings *warnings, WarningKind kind)
{
    int kept = 0;
    for (int index = 0; index < warnings->count; index++)
        if (warnings->order[index] != kind)
            warnings->order[kept++] = warnings->order[index];
    warnings->count = kept;
    warnings->text[kind][0] = '\0';
}
