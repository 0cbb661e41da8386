#include "domdec/leaders.h"

#include "core/home.h"

static int root_of(int *leader, int atom)
{
    while (leader[atom] != atom)
        atom = leader[atom] = leader[leader[atom]];
    return atom;
}

static void join(int *leader, int a, int b)
{
    a = root_of(leader, a);
    b = root_of(leader, b);
    leader[a > b ? a : b] = a > b ? b : a;
}

int *find_leaders(const Topology *topology, Error *error)
{
    int *leader = allocate((size_t)topology->atom_count, sizeof *leader, error);
    if (!leader)
        return NULL;
    for (int atom = 0; atom < topology->atom_count; atom++) {
        const int *start = topology->molecule_start + topology->molecule_of[atom];
        leader[atom] = start[1] - start[0] <= SMALL_MOLECULE ? topology->molecule_atom[start[0]] : atom;
    }
    for (int c = 0; c < topology->constraint_count; c++)
        join(leader, topology->constraint[c].atom[0], topology->constraint[c].atom[1]);
    for (int e = 0; e < topology->extra_point_count; e++) {
        const ExtraPoint *point = &topology->extra_point[e];
        join(leader, point->parent, point->atom);
        join(leader, point->parent, point->frame[0]);
        join(leader, point->parent, point->frame[1]);
    }
    for (int atom = 0; atom < topology->atom_count; atom++)
        leader[atom] = leader[leader[atom]];
    return leader;
}
