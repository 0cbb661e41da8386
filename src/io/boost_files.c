#include "io/boost_files.h"

#include <math.h>
#include <string.h>

#include "io/file_output.h"

enum {
    PER_ENERGY = BW_STATE_GAMD_TORSION - BW_STATE_GAMD_TOTAL,
    FINAL_NUMBERS = 4 /* of those; the rest are of the window that is being filled */
};

/* The lines of a GaMD restart. The first two have the order of their bits in igamd. */
static const struct {
    const char *name;
    int first, count; /* in GamdNumbers */
} LINE[] = {{"total", 1, FINAL_NUMBERS},
            {"dihedral", 1 + PER_ENERGY, FINAL_NUMBERS},
            {"total-window", 1 + FINAL_NUMBERS, PER_ENERGY - FINAL_NUMBERS},
            {"dihedral-window", 1 + PER_ENERGY + FINAL_NUMBERS, PER_ENERGY - FINAL_NUMBERS},
            {"unfinished-after", 0, 1},
            {"at-time", GAMD_TIME, 1}};

enum {
    LINES = sizeof LINE / sizeof *LINE,
    UNFINISHED_LINE = LINES - 2
};

void boost_log_header(FILE *file, int is_gaussian)
{
    (void)fprintf(
        file,
        "# %s dynamics, by bornwald\n# Energies are in kcal/mol\n"
        "# ntwx, step, unboosted potential energy, unboosted dihedral energy, total weight, dihedral weight, "
        "total boost, dihedral boost\n",
        is_gaussian ? "Gaussian accelerated" : "Accelerated");
}

void boost_log_row(FILE *file, long long interval, const EnergyRecord *record)
{
    const double *v = record->value;
    (void)fprintf(file, "  %10lld %9lld %21.12f %21.12f %21.12f %21.12f %21.12f %21.12f\n", interval,
                  record->step, v[RECORD_POTENTIAL] - v[RECORD_BOOST], v[ENERGY_TORSION],
                  v[RECORD_TOTAL_WEIGHT], v[RECORD_TORSION_WEIGHT], v[RECORD_TOTAL_BOOST],
                  v[RECORD_TORSION_BOOST]);
}

/* A bit for each line that a file needs. */
static unsigned lines_of(const Mdin *mdin, int is_finished)
{
    const unsigned energies = (unsigned)mdin->igamd;
    return is_finished ? energies : energies | energies << BOOSTS | 3U << UNFINISHED_LINE;
}

static double all_steps(const Mdin *mdin)
{
    return (double)(mdin->ntcmd + mdin->nteb);
}

bw_status gamd_restart_write(const char *path, const Mdin *mdin, const GamdNumbers *gamd, Error *error)
{
    char text[1024] =
        "# GaMD's statistics, version 1. An energy has Vmax, Vmin, Vavg and sigmaV, in kcal/mol.\n";
    const unsigned lines = lines_of(mdin, gamd->number[0] >= all_steps(mdin));
    size_t size = strlen(text);
    for (int k = 0; k < LINES; k++) {
        if (!(lines >> k & 1))
            continue;
        size += (size_t)snprintf(text + size, sizeof text - size, "%s", LINE[k].name);
        for (int n = 0; n < LINE[k].count; n++)
            size +=
                (size_t)snprintf(text + size, sizeof text - size, " %.17g", gamd->number[LINE[k].first + n]);
        text[size++] = '\n';
    }
    return file_blame(path, file_replace(path, (Span){text, size}, error), error);
}

/* Sets the line's bit in *seen. */
static bw_status read_line(Span name, Span rest, GamdNumbers *gamd, unsigned *seen, Error *error)
{
    int k = 0, count = 0;
    while (k < LINES && !span_is(name, LINE[k].name))
        k++;
    if (k == LINES)
        return FAIL(error, BW_ERROR_INPUT,
                    "begins with \"%s\". Begin each line of Vmax, Vmin, Vavg and sigmaV with the energy that "
                    "it is of: "
                    "total or dihedral.",
                    span_quote(name).text);
    if (*seen >> k & 1)
        return FAIL(error, BW_ERROR_INPUT, "a second line \"%s\"", LINE[k].name);
    *seen |= 1U << k;
    for (Span word = {NULL, 0}; span_next_word(&rest, &word) && *word.text != '#'; count++) {
        double value = 0;
        if (!span_to_real(word, &value) || !isfinite(value))
            return FAIL(error, BW_ERROR_INPUT, "\"%s\" is not a number", span_quote(word).text);
        if (count < LINE[k].count)
            gamd->number[LINE[k].first + count] = value;
    }
    return count == LINE[k].count ? BW_OK
                                  : FAIL(error, BW_ERROR_INPUT, "\"%s\" takes %d numbers, not %d",
                                         LINE[k].name, LINE[k].count, count);
}

static bw_status parse(Span content, const Mdin *mdin, GamdNumbers *gamd, int *is_finished, Error *error)
{
    Lines lines;
    unsigned seen = 0;
    TRY(lines_begin(content, &lines, error));
    for (Span line = {NULL, 0}, name = line; lines_next(&lines, &line);)
        if (span_next_word(&line, &name) && *name.text != '#' &&
            read_line(name, line, gamd, &seen, error) != BW_OK) {
            error_prefix(error, "line %lld", lines.number);
            return error->status;
        }
    *is_finished = !(seen >> UNFINISHED_LINE & 1);
    for (int k = 0; k < LINES; k++)
        if ((lines_of(mdin, *is_finished) & ~seen) >> k & 1)
            return FAIL(error, BW_ERROR_INPUT, "has no line \"%s\", which igamd=%lld needs", LINE[k].name,
                        mdin->igamd);
    for (int k = 0; k < BOOSTS && *is_finished; k++)
        if ((mdin->igamd >> k & 1) && !(gamd->number[LINE[k].first] > gamd->number[LINE[k].first + 1]))
            return FAIL(error, BW_ERROR_INPUT,
                        "the line \"%s\" needs Vmax, its first number, above Vmin, its second", LINE[k].name);
    if (!*is_finished && gamd->number[0] >= all_steps(mdin))
        return FAIL(error, BW_ERROR_INPUT,
                    "these statistics are unfinished, after %.0f steps. Give the ntcmd and nteb of the run "
                    "that began "
                    "them; or, to use them as they are, remove the line \"%s\".",
                    gamd->number[0], LINE[UNFINISHED_LINE].name);
    return BW_OK;
}

bw_status gamd_restart_read(const char *path, const Mdin *mdin, GamdNumbers *gamd, int *is_finished,
                            Error *error)
{
    FileView view;
    *gamd = (GamdNumbers){{0}};
    TRY(file_blame(path, file_view_open(path, &view, error), error));
    const bw_status status = parse(view.content, mdin, gamd, is_finished, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}
