#include "cli/regress/amber_reference.h"

#include <string.h>

#include "io/file.h"
#include "io/netcdf_amber.h"
#include "io/rows.h"

/* -1 for a field that is no term. A minimisation has other names for two. */
static int term_named(Span label)
{
    for (int term = 0; term < BW_ENERGY_COUNT; term++)
        if (span_is(label, TERM_NAME[term]))
            return term;
    if (span_is(label, "1-4 VDW"))
        return BW_ENERGY_LJ_14;
    return span_is(label, "EEL") ? BW_ENERGY_COULOMB : -1;
}

/* Takes the next "LABEL = value". The value is empty if the line ends first. */
static int next_field(Span *line, Span *label, Span *value)
{
    const char *sign = memchr(line->text, '=', line->size);
    if (!sign)
        return 0;
    *label = span_trim(span_slice(*line, 0, (size_t)(sign - line->text)));
    *line = span_slice(*line, (size_t)(sign - line->text) + 1, line->size);
    if (!span_next_word(line, value))
        *value = span_of("");
    return 1;
}

/* From a banner such as "Amber 20 PMEMD", or from our own. pmemd has tables on the CPU, and floats on the
 * GPU. */
static void recognise_program(Span line, Results *reference)
{
    Span word = line;
    if (span_starts_with(line, "Amber mdout format, from bornwald")) {
        reference->source = "the mdout";
        reference->is_foreign = 0;
    } else if (span_starts_with(line, "| Device: GPU")) {
        reference->is_single = 1;
    } else if (span_starts_with(line, "Amber ")) {
        while (span_next_word(&line, &word))
            if (span_is(word, "PMEMD")) {
                reference->source = "pmemd";
                reference->is_single = 1;
            }
    }
}

/* Leaves `lines` after the line that gives the step. */
static bw_status find_first_record(Lines *lines, Results *reference, Error *error)
{
    Span line = span_of(""), word = line, label = line;
    long long step = 0;
    int found = 0;
    while (!found && lines_next(lines, &line)) {
        recognise_program(span_trim(line), reference);
        if (!span_starts_with(span_trim(line), "NSTEP"))
            continue;
        if (next_field(&line, &label, &word))
            found = span_is(label, "NSTEP") && span_to_long(word, &step);
        else
            found = lines_next(lines, &line) && span_next_word(&line, &word) && span_to_long(word, &step);
    }
    if (!found)
        return FAIL(error, BW_ERROR_INPUT, "has no record of energies. Did the run fail?");
    if (step > 1)
        return FAIL(error, BW_ERROR_INPUT,
                    "its first record is of step %lld, when the atoms had moved. Run it again with ntpr=1.",
                    step);
    return BW_OK;
}

static bw_status read_terms(Lines *lines, Results *reference, Error *error)
{
    unsigned seen = 0;
    for (Span line = span_of(""), label = line, value = line; lines_next(lines, &line);) {
        if (seen && !memchr(line.text, '=', line.size))
            break;
        while (next_field(&line, &label, &value)) {
            const int term = term_named(label);
            if (term < 0)
                continue;
            seen |= 1U << term;
            /* Fortran prints asterisks for a number that is too wide. */
            if (span_starts_with(value, "*"))
                reference->energy[term] = NAN;
            else if (!span_to_real(value, &reference->energy[term]))
                return FAIL(error, BW_ERROR_INPUT, "line %lld: %s is \"%s\", which is no number",
                            lines->number, TERM_NAME[term], span_quote(value).text);
        }
    }
    const unsigned always = 1U << BW_ENERGY_BOND | 1U << BW_ENERGY_COULOMB | 1U << BW_ENERGY_RESTRAINT;
    if ((seen & always) != always)
        return FAIL(error, BW_ERROR_INPUT, "its first record of energies is cut short");
    return BW_OK;
}

static bw_status parse_mdout(Span content, Results *reference, Error *error)
{
    Lines lines = {0};
    *reference = (Results){.source = "sander", .is_foreign = 1, .energy_digit = 1e-4};
    TRY(lines_begin(content, &lines, error));
    TRY(find_first_record(&lines, reference, error));
    return read_terms(&lines, reference, error);
}

bw_status mdout_read_reference(const char *path, Results *reference, Error *error)
{
    FileView view = {0};
    bw_status status = file_view_open(path, &view, error);
    if (status == BW_OK)
        status = parse_mdout(view.content, reference, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}

static bw_status read_netcdf_forces(Netcdf *file, int atom_count, Results *reference, Error *error)
{
    const size_t atoms = netcdf_dimension(file, "atom");
    if (!netcdf_has_variable(file, "forces") || netcdf_dimension(file, "frame") == 0)
        return FAIL(error, BW_ERROR_INPUT, "holds no frame of forces. Run it again with ntwf=1.");
    if (atoms != (size_t)atom_count)
        return FAIL(error, BW_ERROR_INPUT, "has forces on %zu atoms, but the prmtop has %d", atoms,
                    atom_count);
    return amber_get(file, "forces", 0, 3 * atoms, &reference->force->x, error);
}

static bw_status parse_mdfrc(Span content, int atom_count, Results *reference, Error *error)
{
    reference->force = allocate((size_t)atom_count, sizeof *reference->force, error);
    if (!reference->force)
        return BW_ERROR_MEMORY;
    if (netcdf_recognise(content)) {
        Netcdf file = {0};
        bw_status status = netcdf_open_memory(content, &file, error);
        if (status == BW_OK)
            status = read_netcdf_forces(&file, atom_count, reference, error);
        netcdf_close(&file);
        return status;
    }
    Lines lines = {0};
    Span title = span_of("");
    reference->force_digit = 1e-3;
    TRY(lines_begin(content, &lines, error));
    (void)lines_next(&lines, &title);
    return rows_read(&lines, TRAJECTORY_ROWS, "forces", 3 * (size_t)atom_count, &reference->force->x, error);
}

bw_status mdfrc_read_reference(const char *path, const Mdin *mdin, int atom_count, Results *reference,
                               Error *error)
{
    if (mdin->imin || (mdin->ntwf != 1 && mdin->nstlim > 0))
        return FAIL(
            error, BW_ERROR_INPUT,
            "%s: its first frame belongs to the input's structure only with imin=0 and ntwf=1. Run it "
            "again that way, or remove the file.",
            path);
    if (mdin->iamd || mdin->igamd || mdin->plumed || mdin->nrespa > 1)
        return FAIL(error, BW_ERROR_INPUT,
                    "%s: a boost, PLUMED or nrespa changes the forces in it, and plain ones are compared. "
                    "Remove the file.",
                    path);
    FileView view = {0};
    bw_status status = file_view_open(path, &view, error);
    if (status == BW_OK)
        status = parse_mdfrc(view.content, atom_count, reference, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}
