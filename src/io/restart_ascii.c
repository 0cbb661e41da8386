/* A title; the atom count and the time; coordinates; then velocities, a box line, both or neither. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/file_output.h"
#include "io/frame_check.h"
#include "io/restart_formats.h"
#include "io/rows.h"

int restart_is_ascii(Lines lines)
{
    Span line = {NULL, 0}, word = {NULL, 0};
    int count = 0;
    (void)lines_next(&lines, &line);
    return lines_next(&lines, &line) && span_next_word(&line, &word) && span_to_int(word, &count);
}

static bw_status read_header(Lines *lines, RestartExpectation expected, Restart *restart, Error *error)
{
    Span line = {NULL, 0}, word = {NULL, 0};
    (void)lines_next(lines, &line);
    span_copy(line, restart->title, sizeof restart->title);
    if (span_starts_with(line, "%VERSION") || span_starts_with(line, "%FLAG"))
        return FAIL(error, BW_ERROR_INPUT,
                    "this has %%FLAG sections, like a prmtop or AMOEBA's coordinates; an inpcrd or a restart "
                    "is needed");
    (void)lines_next(lines, &line);
    Span rest = line;
    double count = 0;
    if (!span_next_word(&rest, &word) || memchr(word.text, '.', word.size) || !span_to_real(word, &count) ||
        count != floor(count))
        return FAIL(
            error, BW_ERROR_INPUT,
            "line 2 is \"%s\"; after one title line, an inpcrd or a restart gives its number of atoms",
            span_quote(line).text);
    TRY(check_atom_count(count, expected.atom_count, error));
    restart->atom_count = (int)count;
    double time = 0;
    if (!span_next_word(&rest, &word) || (span_to_real(word, &time) && isfinite(time)))
        restart->time = time;
    else if (!(expected.unused & UNUSED_TIME))
        return FAIL(error, BW_ERROR_INPUT, "line 2: \"%s\" is not a time", span_quote(word).text);
    double third = 0;
    if (span_next_word(&rest, &word) && span_to_real(word, &third))
        restart->temperature = replica_temperature(third);
    return BW_OK;
}

static bw_status read_vectors(Lines *lines, const char *what, int atom_count, DVec **vector, Error *error)
{
    const size_t count = 3 * (size_t)atom_count;
    if (count > lines->rest.size)
        return FAIL(error, BW_ERROR_INPUT,
                    "after line %lld, %zu bytes are too few for the %s of %d atoms; the file is truncated",
                    lines->number, lines->rest.size, what, atom_count);
    *vector = allocate((size_t)atom_count, sizeof **vector, error);
    if (!*vector)
        return BW_ERROR_MEMORY;
    return rows_read(lines, RESTART_ROWS, what, count, (double *)*vector, error);
}

static bw_status read_box(Lines *lines, Restart *restart, Error *error)
{
    Span line = {NULL, 0};
    double row[MAX_ROW_VALUES] = {0};
    int count = 0;
    (void)lines_next(lines, &line);
    TRY(row_parse(lines, line, RESTART_ROWS, row, &count, error));
    if (count != 3 && count != 6)
        return FAIL(error, BW_ERROR_INPUT,
                    "line %lld has %d numbers; a box line has three lengths, or those and three angles",
                    lines->number, count);
    if (!cell_is_given(row))
        return BW_OK;
    restart->cell_angles_assumed = count == 3;
    for (int d = 0; d < 3; d++) {
        restart->cell_length[d] = row[d];
        restart->cell_angle[d] = count == 3 ? 90 : row[3 + d];
    }
    const bw_status status = check_cell(restart->cell_length, restart->cell_angle, error);
    restart->has_cell = status == BW_OK;
    if (status != BW_OK)
        error_prefix(error, "line %lld, the last, should be the box, unless the file is truncated",
                     lines->number);
    return status;
}

/* Lines up to the last that is not blank, or `most` if there are more. */
static int lines_left(Lines lines, int most)
{
    int count = 0;
    for (Span line = {NULL, 0}; count < most && span_trim(lines.rest).size && lines_next(&lines, &line);)
        count++;
    return count;
}

/* With one or two atoms, velocities take one line, as the box does. */
static int lone_line_is_box(Lines lines, RestartExpectation expected, int atom_count)
{
    Span line = {NULL, 0};
    (void)lines_next(&lines, &line);
    const int has_six = line.size > 3 * (size_t)RESTART_ROWS.width;
    return atom_count > 2 || expected.periodic || has_six != (atom_count == 2);
}

/* Damaged velocities that are not used are passed over by their number of lines. */
static bw_status read_velocities(Lines *lines, unsigned unused, Restart *restart, Error *error)
{
    const Lines before = *lines;
    const bw_status status =
        read_vectors(lines, "velocities", restart->atom_count, &restart->velocity, error);
    if (status != BW_ERROR_INPUT || !(unused & UNUSED_VELOCITIES))
        return status;
    free(restart->velocity);
    restart->velocity = NULL;
    *lines = before;
    Span line = {NULL, 0};
    int left = (restart->atom_count + 1) / 2;
    while (left > 0 && lines_next(lines, &line))
        left--;
    /* If they are cut short, the box is lost with them. */
    return left == 0 || (unused & UNUSED_CELL) ? BW_OK : status;
}

bw_status restart_parse_ascii(Span content, RestartExpectation expected, Restart *restart, Error *error)
{
    Lines lines = {content, 0, 0};
    TRY(lines_begin(content, &lines, error));
    TRY(read_header(&lines, expected, restart, error));
    TRY(read_vectors(&lines, "coordinates", restart->atom_count, &restart->position, error));
    const int left = lines_left(lines, 2);
    if (left == 2 || (left == 1 && !lone_line_is_box(lines, expected, restart->atom_count)))
        TRY(read_velocities(&lines, expected.unused, restart, error));
    bw_status status = BW_OK;
    if (lines_left(lines, 2) == 2)
        status = FAIL(error, BW_ERROR_INPUT,
                      "more than a box line follows the velocities, which end at line %lld", lines.number);
    else if (lines_left(lines, 1))
        status = read_box(&lines, restart, error);
    return expected.unused & UNUSED_CELL ? BW_OK : status;
}

static bw_status format_restart(char **cursor, size_t header_size, const Restart *restart, Error *error)
{
    const size_t count = 3 * (size_t)restart->atom_count;
    char temperature[32] = "";
    if (restart->temperature > 0)
        (void)snprintf(temperature, sizeof temperature, "%15.7E", restart->temperature);
    const int size = snprintf(*cursor, header_size, "%-80s\n%5d%15.7E%s\n", title_line(restart->title).text,
                              restart->atom_count, restart->time, temperature);
    restore_decimal_points(*cursor + TITLE_SIZE);
    *cursor += size;
    TRY(rows_write(cursor, RESTART_ROWS, "position of atom", count, (const double *)restart->position,
                   error));
    if (restart->velocity)
        TRY(rows_write(cursor, RESTART_ROWS, "velocity of atom", count, (const double *)restart->velocity,
                       error));
    if (!restart->has_cell)
        return BW_OK;
    const double *length = restart->cell_length, *angle = restart->cell_angle;
    const double box[] = {length[0], length[1], length[2], angle[0], angle[1], angle[2]};
    return rows_write(cursor, RESTART_ROWS, "box's triple", 6, box, error);
}

bw_status restart_write_ascii(const char *path, const Restart *restart, Error *error)
{
    const size_t header_size = 2 * (size_t)TITLE_SIZE;
    char *text = allocate(header_size + 2 * rows_size(RESTART_ROWS, 3 * (size_t)restart->atom_count) +
                              rows_size(RESTART_ROWS, 6),
                          1, error);
    if (!text)
        return BW_ERROR_MEMORY;
    char *end = text;
    bw_status status = format_restart(&end, header_size, restart, error);
    if (status == BW_OK)
        status = file_replace(path, (Span){text, (size_t)(end - text)}, error);
    free(text);
    return status;
}
