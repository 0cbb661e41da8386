#include "io/netcdf_amber.h"

#include <string.h>

#include "build_info.h"
#include "core/units.h"
#include "io/frame_check.h"

/* netcdf-c fills what was never written with 9.97e36. */
#define UNWRITTEN 9e36

static const struct {
    unsigned content; /* 0: in every file */
    NetcdfVariable variable;
} convention[] = {
    {0, {"time", "picosecond", {NULL}}},
    {TRAJECTORY_POSITIONS, {"coordinates", "angstrom", {"atom", "spatial"}}},
    {TRAJECTORY_VELOCITIES, {"velocities", "angstrom/picosecond", {"atom", "spatial"}}},
    {TRAJECTORY_FORCES, {"forces", "kilocalorie/mole/angstrom", {"atom", "spatial"}}},
    {TRAJECTORY_CELL, {"cell_lengths", "angstrom", {"cell_spatial"}}},
    {TRAJECTORY_CELL, {"cell_angles", "degree", {"cell_angular"}}},
    {TRAJECTORY_REPLICA, {"temp0", "kelvin", {NULL}}},
};

enum {
    CONVENTION_SIZE = sizeof convention / sizeof *convention
};

static void define_axes(Netcdf *file, const TrajectoryLayout *layout)
{
    netcdf_define_dimension(file, "spatial", 3);
    netcdf_define_dimension(file, "atom", (size_t)layout->atom_count);
    netcdf_define_variable(file, &(NetcdfVariable){"spatial", NULL, {"spatial"}}, NETCDF_CHAR);
    if (!(layout->content & TRAJECTORY_CELL))
        return;
    netcdf_define_dimension(file, "cell_spatial", 3);
    netcdf_define_dimension(file, "label", 5);
    netcdf_define_dimension(file, "cell_angular", 3);
    netcdf_define_variable(file, &(NetcdfVariable){"cell_spatial", NULL, {"cell_spatial"}}, NETCDF_CHAR);
    netcdf_define_variable(file, &(NetcdfVariable){"cell_angular", NULL, {"cell_angular", "label"}},
                           NETCDF_CHAR);
}

void amber_define(Netcdf *file, AmberFileKind kind, const TrajectoryLayout *layout)
{
    const int has_frames = kind == AMBER_TRAJECTORY;
    netcdf_set_text(file, NULL, "title", title_line(layout->title).text);
    netcdf_set_text(file, NULL, "application", "AMBER");
    netcdf_set_text(file, NULL, "program", "bornwald");
    netcdf_set_text(file, NULL, "programVersion", BW_BUILD_VERSION);
    netcdf_set_text(file, NULL, "Conventions", has_frames ? "AMBER" : "AMBERRESTART");
    netcdf_set_text(file, NULL, "ConventionVersion", "1.0");
    if (has_frames)
        netcdf_define_dimension(file, "frame", 0);
    define_axes(file, layout);
    for (int v = 0; v < CONVENTION_SIZE; v++) {
        const NetcdfVariable *plain = &convention[v].variable;
        const NetcdfVariable framed = {
            plain->name, plain->units, {"frame", plain->dimension[0], plain->dimension[1]}};
        const int is_double = !has_frames || (convention[v].content & (TRAJECTORY_CELL | TRAJECTORY_REPLICA));
        if ((convention[v].content & layout->content) == convention[v].content)
            netcdf_define_variable(file, has_frames ? &framed : plain,
                                   is_double ? NETCDF_DOUBLE : NETCDF_FLOAT);
    }
    if (layout->content & TRAJECTORY_VELOCITIES)
        netcdf_set_number(file, "velocities", "scale_factor", TIME_FACTOR);
}

void amber_end_definitions(Netcdf *file, unsigned content)
{
    netcdf_end_definitions(file);
    netcdf_put_text(file, "spatial", "xyz");
    if (content & TRAJECTORY_CELL) {
        netcdf_put_text(file, "cell_spatial", "abc");
        netcdf_put_text(file, "cell_angular", "alphabeta gamma");
    }
}

void amber_put_frame(Netcdf *file, unsigned content, size_t index, const Frame *frame)
{
    const double *const values[CONVENTION_SIZE] = {&frame->time,
                                                   (const double *)frame->position,
                                                   (const double *)frame->velocity,
                                                   (const double *)frame->force,
                                                   frame->cell_length,
                                                   frame->cell_angle,
                                                   &frame->replica.temperature};
    for (int v = 0; v < CONVENTION_SIZE; v++)
        if ((convention[v].content & content) == convention[v].content)
            netcdf_put(file, convention[v].variable.name, index, values[v]);
}

AmberFileKind amber_kind(Netcdf *file)
{
    char conventions[256];
    netcdf_get_text(file, NULL, "Conventions", conventions, sizeof conventions);
    if (strstr(conventions, "AMBERRESTART"))
        return AMBER_RESTART;
    return strstr(conventions, "AMBER") ? AMBER_TRAJECTORY : AMBER_OTHER;
}

bw_status amber_atom_count(Netcdf *file, int expected, int *count, Error *error)
{
    const size_t atoms = netcdf_dimension(file, "atom");
    const int has_coordinates = netcdf_has_variable(file, "coordinates");
    TRY(netcdf_status(file, BW_ERROR_INPUT, error));
    if (!has_coordinates)
        return FAIL(error, BW_ERROR_INPUT, "this NetCDF file holds no coordinates");
    TRY(check_atom_count((double)atoms, expected, error));
    netcdf_check_count(file, "coordinates", 3 * atoms);
    *count = (int)atoms;
    if (file->code)
        return FAIL(error, BW_ERROR_INPUT, "the coordinates are not three numbers for each of %zu atoms",
                    atoms);
    return BW_OK;
}

/* Takes the next unit's name from *rest, in the convention's spelling if it is a known one. Punctuation,
 * exponents and "per" are skipped. Empty at the end. */
static Span next_unit(Span *rest)
{
    static const char *const spelling[][2] = {{"angstroms", "angstrom"}, {"A", "angstrom"},
                                              {"\xC3\x85", "angstrom"},  {"picoseconds", "picosecond"},
                                              {"ps", "picosecond"},      {"psec", "picosecond"},
                                              {"degrees", "degree"},     {"deg", "degree"}};
    static const char separators[] = " /*^.()-_1";
    *rest = span_slice(*rest, strspn(rest->text, separators), rest->size);
    const Span word = {rest->text, strcspn(rest->text, separators)};
    *rest = span_slice(*rest, word.size, rest->size);
    for (size_t s = 0; s < sizeof spelling / sizeof *spelling; s++)
        if (span_is(word, spelling[s][0]))
            return span_of(spelling[s][1]);
    return span_is(word, "per") ? next_unit(rest) : word;
}

static int is_same_unit(const char *given, const char *required)
{
    Span one = span_of(given), other = span_of(required);
    while (one.size || other.size)
        if (!span_is(next_unit(&one), span_quote(next_unit(&other)).text))
            return 0;
    return 1;
}

static bw_status check_units(Netcdf *file, const char *name, Error *error)
{
    char units[64];
    netcdf_get_text(file, name, "units", units, sizeof units);
    for (int v = 0; v < CONVENTION_SIZE && units[0]; v++) {
        const NetcdfVariable *variable = &convention[v].variable;
        if (strcmp(name, variable->name) == 0 && !is_same_unit(units, variable->units))
            return FAIL(error, BW_ERROR_INPUT, "the unit of %s is \"%s\"; AMBER's convention requires \"%s\"",
                        name, span_quote(span_of(units)).text, variable->units);
    }
    return BW_OK;
}

bw_status amber_check_layout(Netcdf *file, const TrajectoryLayout *layout, Error *error)
{
    if (amber_kind(file) != AMBER_TRAJECTORY)
        return FAIL(error, BW_ERROR_INPUT, "it is no AMBER trajectory");
    const size_t atoms = netcdf_dimension(file, "atom");
    if (atoms != (size_t)layout->atom_count)
        return FAIL(error, BW_ERROR_INPUT, "its frames have %zu atoms, and this run's have %d", atoms,
                    layout->atom_count);
    for (int v = 0; v < CONVENTION_SIZE; v++) {
        const char *name = convention[v].variable.name;
        const int is_wanted = (convention[v].content & layout->content) == convention[v].content;
        if (netcdf_has_variable(file, name) != is_wanted)
            return FAIL(error, BW_ERROR_INPUT, "it has %s%s, which this run %s", is_wanted ? "no " : "", name,
                        is_wanted ? "writes" : "does not write");
        if (!is_wanted)
            continue;
        TRY(check_units(file, name, error));
        const char *first = convention[v].variable.dimension[0];
        netcdf_check_count(file, name, !first ? 1 : strcmp(first, "atom") == 0 ? 3 * atoms : 3);
        const double scale = netcdf_get_number(file, name, "scale_factor", 1);
        if (fabs(scale - (convention[v].content == TRAJECTORY_VELOCITIES ? TIME_FACTOR : 1)) > 1e-5)
            return FAIL(error, BW_ERROR_INPUT, "its %s have another scale_factor, %g", name, scale);
    }
    return netcdf_status(file, BW_ERROR_INPUT, error);
}

bw_status amber_get(Netcdf *file, const char *name, size_t index, size_t count, double *values, Error *error)
{
    TRY(check_units(file, name, error));
    double scale = netcdf_get_number(file, name, "scale_factor", 1);
    if (strcmp(name, "velocities") == 0) /* the factor may have passed through a float */
        scale = fabs(scale - TIME_FACTOR) < 1e-5 ? 1 : scale / TIME_FACTOR;
    netcdf_get(file, name, index, count, values);
    if (netcdf_status(file, BW_ERROR_INPUT, error) != BW_OK) {
        error_prefix(error, "%s", name);
        return BW_ERROR_INPUT;
    }
    for (size_t n = 0; n < count; n++) {
        if (fabs(values[n]) < UNWRITTEN && isfinite(values[n] * scale))
            values[n] *= scale;
        else if (count > 3)
            return FAIL(error, BW_ERROR_INPUT,
                        "the %s of atom %zu hold %g; the run that wrote the file blew up or was cut off",
                        name, n / 3 + 1, values[n] * scale);
        else
            return FAIL(error, BW_ERROR_INPUT,
                        "%s holds %g; the run that wrote the file blew up or was cut off", name,
                        values[n] * scale);
    }
    return BW_OK;
}

bw_status amber_get_cell(Netcdf *file, size_t index, double length[3], double angle[3], Error *error)
{
    memset(length, 0, 3 * sizeof *length);
    if (!netcdf_has_variable(file, "cell_lengths"))
        return BW_OK;
    double found[3] = {0};
    TRY(amber_get(file, "cell_lengths", index, 3, found, error));
    if (!cell_is_given(found))
        return BW_OK;
    TRY(amber_get(file, "cell_angles", index, 3, angle, error));
    TRY(check_cell(found, angle, error));
    memcpy(length, found, sizeof found);
    return BW_OK;
}

bw_status amber_get_time(Netcdf *file, size_t index, double *time, Error *error)
{
    if (!netcdf_has_variable(file, "time"))
        return BW_OK;
    double stored = 0;
    netcdf_get(file, "time", index, 1, &stored);
    if (stored >= UNWRITTEN) /* some converters define the variable and leave it empty */
        return BW_OK;
    TRY(amber_get(file, "time", index, 1, &stored, error));
    *time = stored;
    return BW_OK;
}
