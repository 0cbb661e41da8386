/* AMBER's NetCDF restart, and the continuation state that it holds under names that other programs ignore.
 * docs/files.md specifies that state. Released files must open for ever: add to it under a new version. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/frame_check.h"
#include "io/input_limits.h"
#include "io/netcdf_amber.h"
#include "io/restart_formats.h"

enum {
    STATE_VERSION = 1
};

#define LARGEST_STEP 0x1p53 /* that a double holds exactly */

/* The numbers of a Continuation as they are stored. */
enum {
    STEP,
    PREVIOUS_KINETIC,
    VOLUME_STEP,
    VOLUME_TRIALS = VOLUME_STEP + 3,
    VOLUME_ACCEPTS = VOLUME_TRIALS + 3,
    GRID = VOLUME_ACCEPTS + 3,
    TIME_ORIGIN = GRID + 3,
    TIME_STEP,
    STEP_ORIGIN,
    STATE_SIZE
};

static const struct {
    int place;
    NetcdfVariable variable;
} state_layout[] = {
    {STEP, {"bornwald_step", NULL, {NULL}}},
    {PREVIOUS_KINETIC, {"bornwald_previous_kinetic", "kilocalorie/mole", {NULL}}},
    {VOLUME_STEP, {"bornwald_volume_step", NULL, {"spatial"}}},
    {VOLUME_TRIALS, {"bornwald_volume_trials", NULL, {"spatial"}}},
    {VOLUME_ACCEPTS, {"bornwald_volume_accepts", NULL, {"spatial"}}},
    {GRID, {"bornwald_pme_grid", NULL, {"spatial"}}},
    {TIME_ORIGIN, {"bornwald_time_origin", "picosecond", {NULL}}},
    {TIME_STEP, {"bornwald_time_step", "picosecond", {NULL}}},
    {STEP_ORIGIN, {"bornwald_step_origin", NULL, {NULL}}},
};

enum {
    STATE_VARIABLES = sizeof state_layout / sizeof *state_layout
};

static const NetcdfVariable references = {
    "bornwald_references", "angstrom", {"bornwald_restraint", "spatial"}};
static const NetcdfVariable unwrapped = {"bornwald_unwrapped", "angstrom", {"atom", "spatial"}};

typedef struct Hexadecimal {
    char text[20];
} Hexadecimal;

static Hexadecimal hexadecimal(unsigned long long value)
{
    Hexadecimal digits = {""};
    (void)snprintf(digits.text, sizeof digits.text, "%016llx", value);
    return digits;
}

static void pack_state(const Continuation *c, double state[STATE_SIZE])
{
    state[STEP] = (double)c->step;
    state[PREVIOUS_KINETIC] = c->previous_kinetic;
    for (int d = 0; d < 3; d++) {
        state[VOLUME_STEP + d] = c->volume_step[d];
        state[VOLUME_TRIALS + d] = c->volume_trials[d];
        state[VOLUME_ACCEPTS + d] = c->volume_accepts[d];
        state[GRID + d] = c->pme_grid[d];
    }
    state[TIME_ORIGIN] = c->time_origin;
    state[TIME_STEP] = c->time_step;
    state[STEP_ORIGIN] = (double)c->step_origin;
}

static int state_is_sound(const double state[STATE_SIZE])
{
    for (int n = 0; n < STATE_SIZE; n++) {
        const int is_step = n == STEP || n == STEP_ORIGIN, is_int = n >= VOLUME_TRIALS && n < TIME_ORIGIN;
        if (!(fabs(state[n]) < (is_step ? LARGEST_STEP : is_int ? 0x1p31 : (double)INFINITY)))
            return 0;
    }
    return state[STEP] >= 0;
}

static void unpack_state(const double state[STATE_SIZE], Continuation *c)
{
    c->step = (long long)state[STEP];
    c->previous_kinetic = state[PREVIOUS_KINETIC];
    for (int d = 0; d < 3; d++) {
        c->volume_step[d] = state[VOLUME_STEP + d];
        c->volume_trials[d] = (int)state[VOLUME_TRIALS + d];
        c->volume_accepts[d] = (int)state[VOLUME_ACCEPTS + d];
        c->pme_grid[d] = (int)state[GRID + d];
    }
    c->time_origin = state[TIME_ORIGIN];
    c->time_step = state[TIME_STEP];
    c->step_origin = (long long)state[STEP_ORIGIN];
}

/* Covers AMBER's variables too, so that the state goes stale when another program edits them. */
static Hexadecimal state_checksum(const Restart *r, const double state[STATE_SIZE])
{
    const Continuation *c = &r->continuation;
    const size_t count = 3 * (size_t)r->atom_count;
    unsigned long long sum = restart_checksum(c->reference_source, &r->time, 1);
    sum = restart_checksum(sum, (const double *)r->position, count);
    sum = restart_checksum(sum, (const double *)r->velocity, r->velocity ? count : 0);
    sum = restart_checksum(sum, r->cell_length, r->has_cell ? 3 : 0);
    sum = restart_checksum(sum, r->cell_angle, r->has_cell ? 3 : 0);
    sum = restart_checksum(sum, state, STATE_SIZE);
    sum = restart_checksum(sum, (const double *)c->reference, 3 * (size_t)c->reference_count);
    return hexadecimal(restart_checksum(sum, (const double *)c->unwrapped, c->unwrapped ? count : 0));
}

static void define_state(Netcdf *file, const Restart *restart, const double state[STATE_SIZE])
{
    const Continuation *c = &restart->continuation;
    netcdf_set_number(file, NULL, "bornwald_state_version", STATE_VERSION);
    netcdf_set_text(file, NULL, "bornwald_checksum", state_checksum(restart, state).text);
    netcdf_set_text(file, NULL, "bornwald_reference_source", hexadecimal(c->reference_source).text);
    for (int v = 0; v < STATE_VARIABLES; v++)
        netcdf_define_variable(file, &state_layout[v].variable, NETCDF_DOUBLE);
    if (c->reference_count > 0) {
        netcdf_define_dimension(file, references.dimension[0], (size_t)c->reference_count);
        netcdf_define_variable(file, &references, NETCDF_DOUBLE);
    }
    if (c->unwrapped)
        netcdf_define_variable(file, &unwrapped, NETCDF_DOUBLE);
}

static void put_state(Netcdf *file, const Continuation *c, const double state[STATE_SIZE])
{
    for (int v = 0; v < STATE_VARIABLES; v++)
        netcdf_put(file, state_layout[v].variable.name, 0, state + state_layout[v].place);
    if (c->reference_count > 0)
        netcdf_put(file, references.name, 0, (const double *)c->reference);
    if (c->unwrapped)
        netcdf_put(file, unwrapped.name, 0, (const double *)c->unwrapped);
}

bw_status restart_write_netcdf(const char *path, const Restart *restart, Error *error)
{
    const TrajectoryLayout layout = restart_layout(restart);
    const Frame frame = restart_frame(restart);
    double state[STATE_SIZE] = {0};
    pack_state(&restart->continuation, state);
    if (restart->has_continuation && !state_is_sound(state))
        return FAIL(error, BW_ERROR_UNSTABLE,
                    "not written, as the state of the dynamics at step %lld is out of range",
                    restart->continuation.step);

    Netcdf file = netcdf_create_in_memory();
    amber_define(&file, AMBER_RESTART, &layout);
    if (restart->has_continuation)
        define_state(&file, restart, state);
    amber_end_definitions(&file, layout.content);
    amber_put_frame(&file, layout.content, 0, &frame);
    if (restart->has_continuation)
        put_state(&file, &restart->continuation, state);
    return netcdf_save(&file, path, error);
}

/* NULL, and no failure, if the variable is absent or has another size. */
static bw_status get_state_vectors(Netcdf *file, const char *name, size_t count, DVec **vector, Error *error)
{
    if (count > MAX_FILE_ATOMS || !netcdf_has_variable(file, name))
        return BW_OK;
    netcdf_check_count(file, name, 3 * count);
    if (file->code)
        return BW_OK;
    *vector = allocate(count, sizeof **vector, error);
    if (!*vector)
        return BW_ERROR_MEMORY;
    netcdf_get(file, name, 0, 3 * count, (double *)*vector);
    return BW_OK;
}

static bw_status read_state(Netcdf *file, Restart *restart, Error *error)
{
    const double version = netcdf_get_number(file, NULL, "bornwald_state_version", 0);
    if (version == 0)
        return BW_OK;
    if (version != STATE_VERSION)
        return FAIL(
            error, BW_ERROR_UNSUPPORTED,
            "its continuation state has version %g, and this release reads up to version %d; use a newer "
            "bornwald, or pass the file through cpptraj, which drops that state",
            version, STATE_VERSION);
    Continuation *c = &restart->continuation;
    double state[STATE_SIZE] = {0};
    for (int v = 0; v < STATE_VARIABLES; v++) {
        const NetcdfVariable *variable = &state_layout[v].variable;
        netcdf_get(file, variable->name, 0, variable->dimension[0] ? 3 : 1, state + state_layout[v].place);
    }
    Hexadecimal stored = {""};
    netcdf_get_text(file, NULL, "bornwald_reference_source", stored.text, sizeof stored.text);
    c->reference_source = strtoull(stored.text, NULL, 16);
    netcdf_get_text(file, NULL, "bornwald_checksum", stored.text, sizeof stored.text);
    const size_t reference_count = netcdf_dimension(file, references.dimension[0]);
    TRY(get_state_vectors(file, references.name, reference_count, &c->reference, error));
    TRY(get_state_vectors(file, unwrapped.name, (size_t)restart->atom_count, &c->unwrapped, error));
    c->reference_count = c->reference ? (int)reference_count : 0;

    restart->has_continuation =
        !file->code && state_is_sound(state) && strcmp(stored.text, state_checksum(restart, state).text) == 0;
    restart->continuation_stale = !restart->has_continuation;
    if (restart->has_continuation) {
        unpack_state(state, c);
    } else {
        free(c->reference);
        free(c->unwrapped);
        memset(c, 0, sizeof *c);
    }
    return BW_OK;
}

static bw_status get_vectors(Netcdf *file, const char *name, int count, DVec **vector, Error *error)
{
    *vector = allocate((size_t)count, sizeof **vector, error);
    if (!*vector)
        return BW_ERROR_MEMORY;
    const bw_status status = amber_get(file, name, 0, 3 * (size_t)count, (double *)*vector, error);
    if (status != BW_OK) {
        free(*vector);
        *vector = NULL;
    }
    return status;
}

static bw_status read_restart(Netcdf *file, RestartExpectation expected, Restart *restart, Error *error)
{
    const AmberFileKind kind = amber_kind(file);
    if (kind == AMBER_TRAJECTORY)
        return FAIL(error, BW_ERROR_INPUT,
                    "this is a trajectory, not a restart; cpptraj's \"trajout FILE ncrestart onlyframes N\" "
                    "makes one");
    if (kind != AMBER_RESTART)
        return FAIL(error, BW_ERROR_INPUT,
                    "this NetCDF file is no AMBER restart: its Conventions are not AMBERRESTART");
    TRY(amber_atom_count(file, expected.atom_count, &restart->atom_count, error));
    netcdf_get_text(file, NULL, "title", restart->title, sizeof restart->title);
    TRY(get_vectors(file, "coordinates", restart->atom_count, &restart->position, error));
    if (netcdf_has_variable(file, "velocities"))
        TRY(netcdf_excuse(file,
                          get_vectors(file, "velocities", restart->atom_count, &restart->velocity, error),
                          !(expected.unused & UNUSED_VELOCITIES)));
    TRY(netcdf_excuse(file, amber_get_time(file, 0, &restart->time, error),
                      !(expected.unused & UNUSED_TIME)));
    TRY(netcdf_excuse(file, amber_get_cell(file, 0, restart->cell_length, restart->cell_angle, error),
                      !(expected.unused & UNUSED_CELL)));
    if (netcdf_has_variable(file, "temp0"))
        netcdf_get(file, "temp0", 0, 1, &restart->temperature);
    TRY(netcdf_excuse(file, netcdf_status(file, BW_ERROR_INPUT, error),
                      !(expected.unused & UNUSED_VELOCITIES)));
    restart->temperature = replica_temperature(restart->temperature);
    restart->has_cell = restart->cell_length[0] > 0;
    return expected.unused & UNUSED_VELOCITIES ? BW_OK : read_state(file, restart, error);
}

bw_status restart_parse_netcdf(Span content, RestartExpectation expected, Restart *restart, Error *error)
{
    Netcdf file;
    bw_status status = netcdf_open_memory(content, &file, error);
    if (status == BW_OK)
        status = read_restart(&file, expected, restart, error);
    netcdf_close(&file);
    return status;
}
