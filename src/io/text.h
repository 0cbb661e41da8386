/* Lines, words and Fortran's numbers, in text that has no terminator. Nothing here depends on the locale. */
#ifndef BW_IO_TEXT_H
#define BW_IO_TEXT_H

#include "core/status.h"

/* A view of text that something else owns. */
typedef struct Span {
    const char *text;
    size_t size;
} Span;

typedef struct Lines {
    Span rest;
    long long number; /* of the line last read */
    int unterminated; /* that line ended the text without a line break, so it may have been cut short */
} Lines;

/* A span made fit for a message: shortened, with ? for each byte that does not print. */
typedef struct Quote {
    char text[64];
} Quote;

Span span_of(const char *string);
/* At most `size` bytes from `offset`; empty past the end. */
Span span_slice(Span span, size_t offset, size_t size);
Span span_trim(Span span);
/* Both ignore letter case. */
int span_is(Span span, const char *word);
int span_starts_with(Span span, const char *prefix);
Quote span_quote(Span span);
/* For "%.*s": the size of the span's first line, cut to suit a message. */
int span_shown(Span span);
/* Insertions, deletions, changes and swaps of neighbours that turn the span into the word, ignoring case. */
int span_distance(Span span, const char *word);
/* The bytes of the UTF-8 character that the span begins with; 0 if it begins with none. */
size_t span_character_size(Span span);
/* Copies the whole characters that fit, and a terminator. */
void span_copy(Span span, char *string, size_t capacity);

/* Takes the next run of non-blanks from *rest. Returns 0 if there is none. */
int span_next_word(Span *rest, Span *word);

/* These return 0 unless the whole span, blanks around it apart, is one number. A real may have a D exponent
 * or Fortran's 1.0-100, or be NaN or infinite. */
int span_to_int(Span span, int *value);
int span_to_long(Span span, long long *value);
int span_to_real(Span span, double *value);

/* Starts on a file's content, past any byte-order mark. Refuses what is empty, compressed or binary. */
bw_status lines_begin(Span content, Lines *lines, Error *error);

/* Takes the next line, without its break (LF, CRLF or CR) and trailing blanks. Returns 0 at the end. */
int lines_next(Lines *lines, Span *line);

/* Writes Fortran's Fw.d into exactly `width` bytes. Returns 0 if the value does not fit or is not finite. */
int format_fixed(char *field, int width, int decimals, double value);

static inline int is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char to_upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

#endif
