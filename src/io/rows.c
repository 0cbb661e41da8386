#include "io/rows.h"

#include <math.h>
#include <string.h>

/* -1 unless the line is up to `most` numbers with blanks between them. */
static int parse_apart(Span line, int most, double *values)
{
    int count = 0;
    for (Span word = {NULL, 0}; span_next_word(&line, &word); count++)
        if (count == most || !span_to_real(word, &values[count]))
            return -1;
    return count;
}

static bw_status parse_columns(Span line, RowFormat format, double *values, int *count, Error *error)
{
    const size_t width = (size_t)format.width;
    if (line.size > width * (size_t)format.per_line)
        return FAIL(error, BW_ERROR_INPUT, "\"%s\" is not a row of up to %d numbers", span_quote(line).text,
                    format.per_line);
    for (*count = 0; (size_t)*count * width < line.size; ++*count) {
        const size_t column = (size_t)*count * width;
        const Span field = span_slice(line, column, width);
        if (memchr(field.text, '*', field.size))
            return FAIL(error, BW_ERROR_INPUT,
                        "column %zu holds asterisks: a number was too wide for the program that wrote it, "
                        "and is lost",
                        column + 1);
        if (field.size < width || !span_to_real(field, &values[*count]) ||
            (isfinite(values[*count]) && !memchr(field.text, '.', width)))
            return FAIL(error, BW_ERROR_INPUT,
                        "\"%s\" at column %zu is not a number of %d columns with a decimal point",
                        span_quote(field).text, column + 1, format.width);
    }
    return BW_OK;
}

/* Whether the line follows the columns until its last number, which stops short. */
static int is_cut_short(Span line, RowFormat format, int count)
{
    const size_t width = (size_t)format.width, whole = line.size / width;
    if (line.size % width == 0 || (size_t)count != whole + 1)
        return 0;
    for (size_t f = 1; f <= whole; f++)
        if (!is_digit(line.text[f * width - 1]))
            return 0;
    return 1;
}

bw_status row_parse(const Lines *lines, Span line, RowFormat format, double values[MAX_ROW_VALUES],
                    int *count, Error *error)
{
    *count = parse_apart(line, format.per_line, values);
    bw_status status = *count < 0 ? parse_columns(line, format, values, count, error) : BW_OK;
    if (status == BW_OK && lines->unterminated && is_cut_short(line, format, *count))
        status = FAIL(error, BW_ERROR_INPUT, "the file ends inside a number; it is truncated");
    for (int n = 0; status == BW_OK && n < *count; n++)
        if (!isfinite(values[n]))
            status = FAIL(error, BW_ERROR_INPUT, "number %d is %g; the run that wrote the file blew up",
                          n + 1, values[n]);
    if (status != BW_OK)
        error_prefix(error, "line %lld", lines->number);
    return status;
}

bw_status rows_read(Lines *lines, RowFormat format, const char *what, size_t count, double *values,
                    Error *error)
{
    for (size_t done = 0; done < count;) {
        const size_t wanted = count - done < (size_t)format.per_line ? count - done : (size_t)format.per_line;
        Span line = {NULL, 0};
        double row[MAX_ROW_VALUES] = {0};
        int found = 0;
        if (!lines_next(lines, &line))
            return FAIL(error, BW_ERROR_INPUT,
                        "the file ends at line %lld, with the %s of %zu atoms out of %zu; it is truncated",
                        lines->number, what, done / 3, count / 3);
        TRY(row_parse(lines, line, format, row, &found, error));
        if ((size_t)found != wanted)
            return FAIL(error, BW_ERROR_INPUT,
                        "line %lld has %d numbers, and the %s of %zu atoms need %zu there; the file is "
                        "truncated or is for another system",
                        lines->number, found, what, count / 3, wanted);
        memcpy(values + done, row, wanted * sizeof *row);
        done += wanted;
    }
    return BW_OK;
}

size_t rows_size(RowFormat format, size_t count)
{
    return count * (size_t)format.width + (count + (size_t)format.per_line - 1) / (size_t)format.per_line;
}

bw_status rows_write(char **cursor, RowFormat format, const char *what, size_t count, const double *values,
                     Error *error)
{
    for (size_t n = 0; n < count; n++) {
        if (!format_fixed(*cursor, format.width, format.decimals, values[n]))
            return FAIL(error, BW_ERROR_IO,
                        "not written, as the %s %zu holds %g, which is too wide for the ASCII format's %d "
                        "columns; use NetCDF (ntxo=2, ioutfm=1)",
                        what, n / 3 + 1, values[n], format.width);
        *cursor += format.width;
        if ((n + 1) % (size_t)format.per_line == 0 || n + 1 == count)
            *(*cursor)++ = '\n';
    }
    return BW_OK;
}
