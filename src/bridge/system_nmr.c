/* The public interface: a system's NMR restraints. */
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "core/nmr_topology.h"

#define SAME(name) ((int)BW_NMR_##name == (int)NMR_##name)
_Static_assert(SAME(DISTANCE) && SAME(ANGLE) && SAME(TORSION) && SAME(DISTANCE_SUM) && SAME(R6_DISTANCE) &&
                   SAME(WITHOUT_X) && SAME(WITHOUT_Y) && SAME(WITHOUT_Z) && SAME(LEVELS_OFF) &&
                   SAME(GEOMETRIC) && SAME(STEERED),
               "kinds and flags pass through unchanged");

static const struct {
    int least_groups, most_groups, flags;
} KIND[] = {[NMR_DISTANCE] = {2, 2, NMR_WITHOUT_AXES | NMR_LEVELS_OFF},
            [NMR_ANGLE] = {3, 3, 0},
            [NMR_TORSION] = {4, 4, 0},
            [NMR_DISTANCE_SUM] = {2, 2 * NMR_MOST_PAIRS, 0},
            [NMR_R6_DISTANCE] = {2, 2, NMR_LEVELS_OFF}};

#define REQUIRE_RESTRAINT(index)                                                                             \
    do {                                                                                                     \
        REQUIRE(system);                                                                                     \
        if ((index) < 0 || (index) >= system->topology.nmr_count)                                            \
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: index is %d, but there are %d NMR restraints",        \
                        __func__, index, system->topology.nmr_count);                                        \
    } while (0)

static bw_status well_from_host(const char *call, const double *numbers, NmrWell *well, Error *error)
{
    TRY(check_finite(call, "well", numbers, sizeof *well / sizeof *numbers, error));
    memcpy(well, numbers, sizeof *well);
    if (!nmr_well_is_ordered(well))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: r1 to r4 are %g, %g, %g and %g; they may not decrease",
                    call, well->r1, well->r2, well->r3, well->r4);
    return BW_OK;
}

static bw_status check_groups(const char *call, NmrKind kind, int group_count, const int *group_size,
                              int atom_count, Error *error)
{
    const int least = KIND[kind].least_groups, most = KIND[kind].most_groups;
    if (least == most && group_count != least)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: group_count is %d; this kind takes %d", call, group_count,
                    least);
    if (least < most && (group_count < least || group_count > most || group_count % 2))
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: group_count is %d; a sum takes an even number from %d to %d", call, group_count,
                    least, most);
    long long total = 0;
    for (int g = 0; g < group_count; g++) {
        if (group_size[g] < 1)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: group_size[%d] is %d; a group needs an atom", call, g,
                        group_size[g]);
        total += group_size[g];
    }
    if (total != atom_count)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: atom_count is %d, but the groups have %lld", call,
                    atom_count, total);
    return BW_OK;
}

bw_status bw_system_add_nmr_restraint(bw_system *system, bw_nmr_kind kind, int group_count,
                                      const int *group_size, int atom_count, const int *atoms,
                                      const double *well, int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(group_size);
    REQUIRE(atoms);
    REQUIRE(well);
    if ((size_t)kind >= sizeof KIND / sizeof *KIND)
        return UNKNOWN_KEY(kind);
    if ((flags & ~KIND[kind].flags) || (flags & NMR_WITHOUT_AXES) == NMR_WITHOUT_AXES)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: flags is %d, but this kind takes only the bits of %d, and needs an axis", __func__,
                    flags, KIND[kind].flags);
    NmrRestraint restraint = {.kind = (NmrKind)kind, .flags = flags, .weight = {1, 1, 1, 1}};
    TRY(check_groups(__func__, restraint.kind, group_count, group_size, atom_count, error));
    REQUIRE_INDICES(atoms, atom_count, system->topology.atom_count);
    TRY(well_from_host(__func__, well, &restraint.well, error));
    restraint.last_well = restraint.well;
    return topology_add_nmr(&system->topology, restraint, group_count, group_size, atoms, error);
}

bw_status bw_system_set_nmr_weights(bw_system *system, int index, int count, const double *weights,
                                    bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_RESTRAINT(index);
    REQUIRE(weights);
    NmrRestraint *restraint = &system->topology.nmr[index];
    if (restraint->kind != NMR_DISTANCE_SUM)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: only a BW_NMR_DISTANCE_SUM has weights", __func__);
    REQUIRE_COUNT(count, restraint->point_count / 2);
    REQUIRE_FINITE(weights, count);
    memcpy(restraint->weight, weights, (size_t)count * sizeof *weights);
    return BW_OK;
}

static bw_status check_steering(const char *call, const Topology *topology, int index, const NmrWell *last,
                                Error *error)
{
    const NmrWell *first = &topology->nmr[index].well;
    if (first->r2 != first->r3 || last->r2 != last->r3 || first->k2 != last->k2 || first->k3 != last->k3)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: a steered well has r2 = r3, and keeps its force constants",
                    call);
    for (int r = 0; r < topology->nmr_count; r++)
        if (r != index && (topology->nmr[r].flags & NMR_STEERED))
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: another restraint is steered, and only one can be",
                        call);
    return BW_OK;
}

bw_status bw_system_schedule_nmr_restraint(bw_system *system, int index, int64_t first_step,
                                           int64_t last_step, int64_t stride, const double *last_well,
                                           int flags, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE_RESTRAINT(index);
    REQUIRE(last_well);
    const int own_flags = NMR_GEOMETRIC | NMR_STEERED;
    NmrRestraint restraint = system->topology.nmr[index];
    if (flags & ~own_flags)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: flags is %d, but this call takes only the bits of %d",
                    __func__, flags, own_flags);
    if (first_step < 0 || (last_step != 0 && last_step < first_step) || stride < 0)
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "%s: the steps run from %lld to %lld by %lld; they start at 0 and cannot go back",
                    __func__, (long long)first_step, (long long)last_step, (long long)stride);
    TRY(well_from_host(__func__, last_well, &restraint.last_well, error));
    if ((flags & NMR_GEOMETRIC) && !(can_be_geometric(restraint.well.k2, restraint.last_well.k2) &&
                                     can_be_geometric(restraint.well.k3, restraint.last_well.k3)))
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: force constants that change geometrically must be above 0",
                    __func__);
    if (flags & NMR_STEERED)
        TRY(check_steering(__func__, &system->topology, index, &restraint.last_well, error));
    restraint.flags = (restraint.flags & ~own_flags) | flags;
    restraint.first_step = first_step;
    restraint.last_step = last_step;
    restraint.stride = stride;
    system->topology.nmr[index] = restraint;
    return BW_OK;
}
