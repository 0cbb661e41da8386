#include "core/nmr_topology.h"

#include <limits.h>
#include <stdlib.h>

static bw_status make_room(Topology *topology, long long members, Error *error)
{
    if (members > INT_MAX / 2)
        return FAIL(error, BW_ERROR_ARGUMENT, "NMR restraints may name at most %d atoms in all", INT_MAX / 2);
    NmrRestraint *restraint = realloc(topology->nmr, ((size_t)topology->nmr_count + 1) * sizeof *restraint);
    if (restraint)
        topology->nmr = restraint;
    NmrMember *member = realloc(topology->nmr_member, (size_t)members * sizeof *member);
    if (member)
        topology->nmr_member = member;
    return restraint && member ? BW_OK : FAIL(error, BW_ERROR_MEMORY, "out of memory for NMR restraints");
}

bw_status topology_add_nmr(Topology *topology, NmrRestraint restraint, int group_count, const int *group_size,
                           const int *atom, Error *error)
{
    long long members = topology->nmr_member_count;
    for (int g = 0; g < group_count; g++)
        members += group_size[g];
    TRY(make_room(topology, members, error));
    restraint.first_member = topology->nmr_member_count;
    restraint.first_point = topology->nmr_point_count;
    restraint.first_set = group_size[0];
    for (int g = 0; g < group_count; g++)
        for (int k = 0; k < group_size[g]; k++) {
            topology->nmr_point_count += k == 0 || restraint.kind == NMR_R6_DISTANCE;
            topology->nmr_member[topology->nmr_member_count++] =
                (NmrMember){*atom++, topology->nmr_point_count - 1, 0};
        }
    restraint.point_count = topology->nmr_point_count - restraint.first_point;
    topology->nmr[topology->nmr_count++] = restraint;
    return BW_OK;
}

static bw_status refuse_massless(const Topology *topology, int member, Error *error)
{
    int r = topology->nmr_count - 1;
    while (topology->nmr[r].first_member > member)
        r--;
    return FAIL(error, BW_ERROR_INPUT,
                "NMR restraint %d acts on %s, which is an extra point or has no mass. Restrain a real atom.",
                r + 1, topology_describe_atom(topology, topology->nmr_member[member].atom).text);
}

static bw_status weigh(Topology *topology, const double *mass, Error *error)
{
    NmrMember *member = topology->nmr_member;
    for (int first = 0, end = 0; first < topology->nmr_member_count; first = end) {
        double total = 0;
        for (; end < topology->nmr_member_count && member[end].point == member[first].point; end++)
            total += mass[member[end].atom];
        if (!(total > 0))
            return refuse_massless(topology, first, error);
        for (int m = first; m < end; m++)
            member[m].share = mass[member[m].atom] / total;
    }
    return BW_OK;
}

bw_status topology_weigh_nmr_members(Topology *topology, Error *error)
{
    if (topology->nmr_count == 0)
        return BW_OK;
    double *mass = duplicate(topology->mass, (size_t)topology->atom_count, sizeof *mass, error);
    if (!mass)
        return BW_ERROR_MEMORY;
    for (int p = 0; p < topology->extra_point_count; p++)
        mass[topology->extra_point[p].atom] = 0;
    const bw_status status = weigh(topology, mass, error);
    free(mass);
    return status;
}
