#include "io/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 5, 0))) static void add(Problems *problems, int is_error, const char *file,
                                                      int line, const char *format, va_list arguments)
{
    if (is_error)
        problems->error_count++;
    else
        problems->warning_count++;
    /* Warnings leave room for the errors that may follow them. */
    if (problems->kept == MAX_PROBLEMS || (!is_error && problems->warning_count > MAX_PROBLEMS / 2))
        return;

    Error text = {BW_OK, ""};
    (void)vsnprintf(text.message, sizeof text.message, format, arguments);
    if (line > 0)
        error_prefix(&text, "line %d", line);
    if (file)
        error_prefix(&text, "%s", file);
    char *message = strdup(text.message);
    if (message)
        problems->item[problems->kept++] = (Problem){is_error, message};
}

void problems_error(Problems *problems, const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(problems, 1, file, line, format, arguments);
    va_end(arguments);
}

void problems_warning(Problems *problems, const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(problems, 0, file, line, format, arguments);
    va_end(arguments);
}

int problems_note(Problems *problems, bw_status status, const Error *error)
{
    if (status != BW_OK)
        problems_error(problems, NULL, 0, "%s", error->message);
    return status == BW_OK;
}

void problems_free(Problems *problems)
{
    for (int i = 0; i < problems->kept; i++)
        free(problems->item[i].message);
    memset(problems, 0, sizeof *problems);
}
