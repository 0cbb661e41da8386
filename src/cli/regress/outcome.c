#include "cli/regress/outcome.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Outcome outcome_begin(const char *name, int device, int atom_count)
{
    return (Outcome){
        .name = name, .device = device, .atom_count = atom_count, .energy = NAN, .force = NAN, .radius = NAN};
}

/* A line that does not fit is left out whole. */
void outcome_note(Outcome *outcome, Verdict verdict, const char *format, ...)
{
    const size_t used = strlen(outcome->notes), room = sizeof outcome->notes - used;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(outcome->notes + used, room, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length + 1 < room)
        memcpy(outcome->notes + used + length, "\n", 2);
    else
        outcome->notes[used] = '\0';
    if (verdict > outcome->verdict)
        outcome->verdict = verdict;
}
