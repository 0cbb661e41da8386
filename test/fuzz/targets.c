#include "fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/cell.h"
#include "io/disang.h"
#include "io/group_input.h"
#include "io/input_limits.h"
#include "io/mask.h"
#include "io/mdin.h"
#include "io/prmtop.h"
#include "io/trajectory.h"

static void require(int holds, const char *promise)
{
    if (!holds) {
        (void)fprintf(stderr, "broken promise: %s\n", promise);
        abort();
    }
}

#define REQUIRE(promise) require((promise) != 0, #promise)

/* Bad input is never a reason to run out of memory, and always has a message. */
static int accepted(bw_status status, const Error *error)
{
    REQUIRE(status == BW_OK || status == BW_ERROR_INPUT || status == BW_ERROR_UNSUPPORTED);
    REQUIRE(status == BW_OK || (error->status == status && error->message[0]));
    return status == BW_OK;
}

int fuzz_prmtop(const char *bytes, size_t size)
{
    Error error = {BW_OK, ""};
    Topology topology, copy;
    if (!accepted(prmtop_parse(bytes, size, &topology, &error), &error)) {
        REQUIRE(topology.atom_count == 0 && !topology.charge);
        return 0;
    }
    REQUIRE(topology_copy(&topology, &copy, &error) == BW_OK);
    topology_free(&topology);
    REQUIRE(topology_validate(&copy, &error) == BW_OK);
    for (int i = 0; i < copy.atom_count; i++)
        REQUIRE(copy.atomic_number[i] >= 0 && copy.residue_start[topology_residue_of(&copy, i)] <= i);
    topology_free(&copy);
    return 1;
}

static void require_finite(const DVec *vector, int count)
{
    for (int i = 0; vector && i < count; i++)
        REQUIRE(isfinite(vector[i].x) && isfinite(vector[i].y) && isfinite(vector[i].z));
}

static int read_as_trajectory(const char *bytes, size_t size, int atom_count)
{
    Error error = {BW_OK, ""};
    TrajectoryReader *reader = NULL;
    int sound = accepted(trajectory_parse(bytes, size, atom_count, (int)(size % 2), &reader, &error), &error);
    for (unsigned content = 1; sound && content;) {
        Frame frame = {0};
        sound = accepted(trajectory_next(reader, &frame, &content, &error), &error);
        require_finite(frame.position, content ? atom_count : 0);
    }
    trajectory_reader_free(reader);
    return sound;
}

int fuzz_coordinates(const char *bytes, size_t size)
{
    Error error = {BW_OK, ""};
    Restart restart;
    Cell cell;
    const int is_restart = accepted(
        restart_parse(bytes, size, (RestartExpectation){0, 1, (unsigned)size & UNUSED_ALL_BUT_POSITIONS},
                      &restart, &error),
        &error);
    REQUIRE(is_restart == (restart.position != NULL) && isfinite(restart.time));
    require_finite(restart.position, restart.atom_count);
    require_finite(restart.velocity, restart.atom_count);
    REQUIRE(!restart.has_cell || cell_init(&cell, restart.cell_length, restart.cell_angle));
    restart_free(&restart);
    return read_as_trajectory(bytes, size, 3) || is_restart;
}

enum {
    ATOMS = 6
};

static Label atom_name[ATOMS] = {{"N"}, {"CA"}, {"O"}, {"O"}, {"H1"}, {"Na+"}};
static Label residue_name[] = {{"GLY"}, {"WAT"}, {"Na+"}};
static int residue_start[] = {0, 3, 5, ATOMS}, atomic_number[ATOMS] = {7, 6, 8, 8, 1, 11};
static const DVec position[ATOMS] = {{0, 0, 0}, {1, 1, 0}, {2, 1, 1}, {5, 0, 0}, {5, 1, 0}, {-9, 9, 9}};
static const Topology small = {.atom_count = ATOMS,
                               .atomic_number = atomic_number,
                               .atom_name = atom_name,
                               .atom_type_name = atom_name,
                               .residue_count = 3,
                               .residue_start = residue_start,
                               .residue_name = residue_name};

/* Checking agrees with selecting, and !(mask) selects exactly the other atoms. */
int fuzz_mask(const char *bytes, size_t size)
{
    Error error = {BW_OK, ""};
    char *mask = strndup(bytes, size), *negated = malloc(size + sizeof "!()");
    REQUIRE(mask && negated);
    unsigned char selected[ATOMS], others[ATOMS];
    int count = 0, other_count = 0;
    const int sound = accepted(mask_select(mask, &small, position, selected, &count, &error), &error);
    REQUIRE(sound == accepted(mask_check(mask, &error), &error));
    (void)snprintf(negated, size + sizeof "!()", "!(%s)", mask);
    if (sound && mask_select(negated, &small, position, others, &other_count, &error) == BW_OK) {
        for (int i = 0; i < ATOMS; i++)
            REQUIRE(selected[i] + others[i] == 1);
        REQUIRE(count + other_count == ATOMS);
    } else {
        REQUIRE(!sound || strstr(error.message, "nested") || size + 3 > MAX_MASK_LENGTH);
    }
    free(mask);
    free(negated);
    return sound;
}

int fuzz_group(const char *bytes, size_t size)
{
    Error error = {BW_OK, ""};
    const GroupText input = {bytes, size, 1, (int)(size % 2)};
    unsigned char selected[ATOMS];
    double weight[ATOMS];
    int count = 0;
    int role[ATOMS];
    (void)accepted(group_read_roles(input, small.residue_count, role, &error), &error);
    const int well_formed = accepted(group_check(input, &error), &error);
    if (!accepted(group_select(input, &small, selected, weight, &count, &error), &error))
        return 0;
    REQUIRE(well_formed && count > 0);
    for (int i = 0; i < ATOMS; i++)
        REQUIRE(selected[i] ? weight[i] >= 0 && isfinite(weight[i]) : weight[i] == 0);
    return 1;
}

int fuzz_mdin(const char *bytes, size_t size)
{
    Mdin mdin = {0};
    Problems problems = {0};
    mdin_parse(bytes, size, "mdin", &mdin, &problems);
    const int sound = problems.error_count == 0;
    REQUIRE(sound || problems.kept > 0);
    REQUIRE(!sound || (mdin.has_cntrl && isfinite(mdin.dt) && isfinite(mdin.temp0) && mdin.nstlim >= 0));
    mdin_free(&mdin);
    problems_free(&problems);
    return sound;
}

static int find_named_atom(void *context, int residue, const char *name)
{
    (void)context;
    return residue < 2 ? 2 * residue + (*name != 'N') : -1;
}

static bw_status take_restraint(void *context, const DisangRestraint *given, Error *error)
{
    (void)error;
    REQUIRE(nmr_well_is_ordered(&given->restraint.well) && nmr_well_is_ordered(&given->restraint.last_well));
    for (int k = 0; k < given->atom_count; k++)
        REQUIRE(given->atom[k] >= 0 && given->atom[k] < *(const int *)context);
    return BW_OK;
}

int fuzz_disang(const char *bytes, size_t size)
{
    static const double mass[] = {14, 12, 14, 12, 1, 0};
    int atoms = sizeof mass / sizeof *mass;
    Problems problems = {0};
    disang_parse((Span){bytes, size}, "rst", &(Mdin){0},
                 &(DisangHost){atoms, mass, &atoms, find_named_atom, take_restraint}, &problems);
    const int sound = problems.error_count == 0;
    problems_free(&problems);
    return sound;
}

/* test/fuzz/run names the target. */
#ifdef FUZZ_TARGET
int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);
int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    (void)FUZZ_TARGET((const char *)bytes, size);
    return 0;
}
#endif
