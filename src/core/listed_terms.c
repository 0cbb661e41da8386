#include "core/topology.h"

#define ROW(KIND, list, Type, FORM, atoms, ...)                                                              \
    _Static_assert(offsetof(Type, atom) == 0 && sizeof((Type){0}).atom == (atoms) * sizeof(int),             \
                   "a term begins with its atoms");
LISTED_TERMS(ROW)
#undef ROW
_Static_assert(BONDED_RESTRAINT == BONDED_KINDS - 1, "restraints are the last row");

const ListedTerm LISTED_TERM[BONDED_KINDS] = {
#define ROW(KIND, list, Type, FORM, atoms, parameters, has_k, SLOT, BIT, name)                               \
    {name, sizeof(Type), FORM_##FORM, atoms, parameters, has_k, ENERGY_##SLOT, BW_TERM_##BIT},
    LISTED_TERMS(ROW)
#undef ROW
};

TermList topology_terms(const Topology *topology, int kind)
{
#define ROW(KIND, list, ...) {&LISTED_TERM[BONDED_##KIND], topology->list, topology->list##_count},
    const TermList lists[BONDED_KINDS] = {LISTED_TERMS(ROW)};
#undef ROW
    return lists[kind];
}

void topology_set_terms(Topology *topology, int kind, void *terms, int count)
{
#define ROW(KIND, list, ...)                                                                                 \
    if (kind == BONDED_##KIND) {                                                                             \
        topology->list = terms;                                                                              \
        topology->list##_count = count;                                                                      \
    }
    LISTED_TERMS(ROW)
#undef ROW
}
