#include "io/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_EXACT_POWER = 22, /* of ten, in a double */
    MAX_EXACT_DIGITS = 15,
    MAX_DIGITS = 80,
    LONGEST_WORD = 40, /* that span_distance compares */
    LONGEST_SHOWN = 60
};

static const double power_of_ten[MAX_EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                         1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                         1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static int is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

Span span_of(const char *string)
{
    return (Span){string, strlen(string)};
}

Span span_slice(Span span, size_t offset, size_t size)
{
    if (offset > span.size)
        offset = span.size;
    if (size > span.size - offset)
        size = span.size - offset;
    return (Span){offset ? span.text + offset : span.text, size};
}

static Span trim_end(Span span)
{
    while (span.size && is_blank(span.text[span.size - 1]))
        span.size--;
    return span;
}

static Span trim_start(Span span)
{
    while (span.size && is_blank(*span.text)) {
        span.text++;
        span.size--;
    }
    return span;
}

Span span_trim(Span span)
{
    return trim_start(trim_end(span));
}

int span_starts_with(Span span, const char *prefix)
{
    for (size_t i = 0; prefix[i]; i++)
        if (i == span.size || to_upper(span.text[i]) != to_upper(prefix[i]))
            return 0;
    return 1;
}

int span_is(Span span, const char *word)
{
    return span.size == strlen(word) && span_starts_with(span, word);
}

static int is_continuation(char c)
{
    return ((unsigned char)c & 0xC0) == 0x80;
}

size_t span_character_size(Span span)
{
    const unsigned char lead = span.size ? (unsigned char)*span.text : 0xFF;
    if (lead < 0x80)
        return 1;
    const size_t size = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (size_t i = 1; i < size; i++)
        if (i == span.size || !is_continuation(span.text[i]))
            return 0;
    return size;
}

/* At most `size` bytes from the start, and fewer if that would cut a UTF-8 character. */
static Span whole_characters(Span span, size_t size)
{
    for (size_t back = 1; back <= 3 && back <= size; back++)
        if (span_character_size(span_slice(span, size - back, span.size)) > back)
            return span_slice(span, 0, size - back);
    return span_slice(span, 0, size);
}

void span_copy(Span span, char *string, size_t capacity)
{
    const size_t size = span.size < capacity ? span.size : whole_characters(span, capacity - 1).size;
    if (size)
        memcpy(string, span.text, size);
    string[size] = '\0';
}

Quote span_quote(Span span)
{
    Quote quote = {""};
    span_copy(span, quote.text, sizeof quote.text);
    for (size_t i = 0; i < span.size && i + 1 < sizeof quote.text; i++)
        if (quote.text[i] < ' ' || quote.text[i] > '~')
            quote.text[i] = '?';
    if (span.size >= sizeof quote.text)
        memcpy(quote.text + sizeof quote.text - sizeof "...", "...", sizeof "...");
    return quote;
}

int span_shown(Span span)
{
    int length = 0;
    while ((size_t)length < span.size && length < LONGEST_SHOWN && span.text[length] != '\n')
        length++;
    return (int)whole_characters(span, (size_t)length).size;
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

int span_distance(Span span, const char *word)
{
    const int n = (int)span_slice(span, 0, LONGEST_WORD).size, m = least((int)strlen(word), LONGEST_WORD);
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= n; i++)
        for (int j = 0; j <= m; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const char letter = to_upper(span.text[i - 1]);
            int best = least(cost[i - 1][j - 1] + (letter != to_upper(word[j - 1])),
                             1 + least(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && letter == to_upper(word[j - 2]) &&
                to_upper(span.text[i - 2]) == to_upper(word[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[n][m];
}

int span_next_word(Span *rest, Span *word)
{
    *rest = trim_start(*rest);
    size_t size = 0;
    while (size < rest->size && !is_blank(rest->text[size]))
        size++;
    *word = span_slice(*rest, 0, size);
    *rest = span_slice(*rest, size, rest->size);
    return size > 0;
}

/* Takes a leading + or -. */
static int take_sign(Span *span)
{
    const int sign = span->size && *span->text == '-' ? -1 : 1;
    if (span->size && (*span->text == '-' || *span->text == '+'))
        *span = span_slice(*span, 1, span->size);
    return sign;
}

int span_to_long(Span span, long long *value)
{
    span = span_trim(span);
    const int sign = take_sign(&span);
    long long size = 0;
    for (size_t i = 0; i < span.size; i++) {
        if (!is_digit(span.text[i]) || size >= LLONG_MAX / 10)
            return 0;
        size = 10 * size + (span.text[i] - '0');
    }
    *value = sign * size;
    return span.size > 0;
}

int span_to_int(Span span, int *value)
{
    long long wide = 0;
    if (!span_to_long(span, &wide) || llabs(wide) > INT_MAX)
        return 0;
    *value = (int)wide;
    return 1;
}

/* What follows a real's digits: nothing, a letter and an integer, or a signed integer. */
static int parse_exponent(Span span, int *exponent)
{
    if (span.size == 0)
        return 1;
    const char mark = to_upper(*span.text);
    if (mark == 'E' || mark == 'D')
        span = span_slice(span, 1, span.size);
    else if ((mark != '+' && mark != '-') || span.size != sizeof "-100" - 1)
        return 0;
    return span.size && !is_blank(*span.text) && span_to_int(span, exponent);
}

/* digits times 10^exponent, correctly rounded. */
static double scale_digits(const char *digits, int count, long long exponent)
{
    if (count <= MAX_EXACT_DIGITS && llabs(exponent) <= MAX_EXACT_POWER) {
        long long whole = 0;
        for (int i = 0; i < count; i++)
            whole = 10 * whole + (digits[i] - '0');
        return exponent < 0 ? (double)whole / power_of_ten[-exponent]
                            : (double)whole * power_of_ten[exponent];
    }
    char plain[MAX_DIGITS + 32]; /* without a decimal point, which strtod takes from the locale */
    (void)snprintf(plain, sizeof plain, "%.*se%lld", count, digits, exponent);
    return strtod(plain, NULL);
}

int span_to_real(Span span, double *value)
{
    span = span_trim(span);
    const int sign = take_sign(&span);
    char digits[MAX_DIGITS + 1] = "";
    int count = 0, point = -1, exponent = 0;
    size_t used = 0;
    for (; used < span.size && count < MAX_DIGITS; used++) {
        if (is_digit(span.text[used]))
            digits[count++] = span.text[used];
        else if (span.text[used] == '.' && point < 0)
            point = count;
        else
            break;
    }
    if (count == 0) {
        const int infinite = span_is(span, "inf") || span_is(span, "infinity");
        *value = infinite ? sign * (double)INFINITY : (double)NAN;
        return infinite || span_is(span, "nan");
    }
    if (!parse_exponent(span_slice(span, used, span.size), &exponent))
        return 0;
    *value = sign * scale_digits(digits, count, (long long)exponent - (point < 0 ? 0 : count - point));
    return 1;
}

bw_status lines_begin(Span content, Lines *lines, Error *error)
{
    if (span_starts_with(content, "\xEF\xBB\xBF"))
        content = span_slice(content, 3, content.size);
    *lines = (Lines){content, 0, 0};
    if (trim_start(content).size == 0)
        return FAIL(error, BW_ERROR_INPUT, "the file is empty");
    if (span_starts_with(content, "\xFF\xFE") || span_starts_with(content, "\xFE\xFF"))
        return FAIL(error, BW_ERROR_INPUT, "the file is UTF-16 text; save it as ASCII or UTF-8");
    const Span head = span_slice(content, 0, 4096);
    if (span_starts_with(head, "\x1F\x8B") || span_starts_with(head, "BZh91AY") ||
        span_starts_with(head, "\xFD\x37zXZ"))
        return FAIL(error, BW_ERROR_INPUT, "the file is compressed; unpack it first");
    /* Some programs pad the title with NULs. */
    Lines probe = {head, 0, 0};
    Span title = {NULL, 0};
    const Span body = lines_next(&probe, &title) && title.size <= 100 ? probe.rest : head;
    if (body.size && memchr(body.text, '\0', body.size))
        return FAIL(error, BW_ERROR_INPUT, "the file holds binary data where text is expected");
    return BW_OK;
}

int lines_next(Lines *lines, Span *line)
{
    const Span rest = lines->rest;
    size_t size = 0;
    while (size < rest.size && rest.text[size] != '\n' && rest.text[size] != '\r')
        size++;
    *line = trim_end(span_slice(rest, 0, size));
    if (rest.size == 0)
        return 0;
    /* CRLF text that has been converted twice has two CRs before each LF. */
    size_t next = size;
    while (next < rest.size && next < size + 2 && rest.text[next] == '\r')
        next++;
    next = next < rest.size && rest.text[next] == '\n' ? next + 1 : size + 1;
    lines->rest = span_slice(rest, next, rest.size);
    lines->unterminated = size == rest.size;
    lines->number++;
    return 1;
}

int format_fixed(char *field, int width, int decimals, double value)
{
    const double scaled = fabs(value) * power_of_ten[decimals];
    if (!(scaled < power_of_ten[MAX_EXACT_DIGITS]))
        return 0;
    long long rest = llrint(scaled);
    int at = width;
    for (int digit = 0; rest > 0 || digit <= decimals; digit++, rest /= 10) {
        if (digit == decimals)
            field[--at] = '.';
        if (at == 0)
            return 0;
        field[--at] = (char)('0' + rest % 10);
    }
    if (value < 0) {
        if (at == 0)
            return 0;
        field[--at] = '-';
    }
    memset(field, ' ', (size_t)at);
    return 1;
}
