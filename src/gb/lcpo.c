#include "gb/lcpo.h"

#include <stdlib.h>
#include <strings.h>

#include "core/units.h"

#define PROBE_RADIUS 1.4

typedef struct LcpoClass {
    double radius, p1, p2, p3, p4;
} LcpoClass;

/* Tables run by the number of bonds to heavy atoms. */
static const LcpoClass SP3_CARBON[4] = {{1.70, 0.77887, -0.28063, -1.2968e-3, 3.9328e-4},
                                        {1.70, 0.56482, -0.19608, -1.0219e-3, 2.658e-4},
                                        {1.70, 0.23348, -0.072627, -2.0079e-4, 7.967e-5},
                                        {1.70, 0, 0, 0, 0}};
static const LcpoClass SP2_CARBON_FROM_2[2] = {{1.70, 0.51245, -0.15966, -1.9781e-4, 1.6392e-4},
                                               {1.70, 0.070344, -0.019015, -2.2009e-5, 1.6875e-5}};
static const LcpoClass CARBONYL_OXYGEN = {1.60, 0.68563, -0.1868, -1.35573e-3, 2.3743e-4};
static const LcpoClass CARBOXYL_OXYGEN = {1.60, 0.88857, -0.33421, -1.8683e-3, 4.9372e-4};
static const LcpoClass SP3_OXYGEN[2] = {{1.60, 0.77914, -0.25262, -1.6056e-3, 3.5071e-4},
                                        {1.60, 0.49392, -0.16038, -1.5512e-4, 1.6453e-4}};
static const LcpoClass SP3_NITROGEN[3] = {{1.65, 0.078602, -0.29198, -6.537e-4, 3.6247e-4},
                                          {1.65, 0.22599, -0.036648, -1.2297e-3, 8.0038e-5},
                                          {1.65, 0.051481, -0.012603, -3.2006e-4, 2.4774e-5}};
static const LcpoClass SP2_NITROGEN[3] = {{1.65, 0.73511, -0.22116, -8.9148e-4, 2.523e-4},
                                          {1.65, 0.41102, -0.12254, -7.5448e-5, 1.1804e-4},
                                          {1.65, 0.062577, -0.017874, -8.312e-5, 1.9849e-5}};
static const LcpoClass THIOL_SULFUR = {1.90, 0.7722, -0.26393, 1.0629e-3, 2.179e-4};
static const LcpoClass OTHER_SULFUR = {1.90, 0.54581, -0.19477, -1.2873e-3, 2.9247e-4};
static const LcpoClass PHOSPHORUS_FROM_3[2] = {{1.90, 0.3865, -0.18249, -3.6598e-3, 4.264e-4},
                                               {1.90, 0.03873, -8.9339e-3, 8.3582e-6, 3.0381e-6}};

typedef struct BondCount {
    int all, heavy;
} BondCount;

/* As in sander, only a type's first two characters count: "Mg2+" is MG. */
static int is_type(const char *type, const char *name)
{
    return strncasecmp(type, name, 2) == 0;
}

static LcpoClass with_radius(LcpoClass row, double radius)
{
    row.radius = radius;
    return row;
}

static LcpoClass carbon_class(BondCount bonds)
{
    if (bonds.all == 4)
        return SP3_CARBON[bonds.heavy > 0 ? bonds.heavy - 1 : 0];
    return bonds.heavy == 2 || bonds.heavy == 3 ? SP2_CARBON_FROM_2[bonds.heavy - 2] : SP3_CARBON[0];
}

/* Hydrogens and extra points do not; nor, as in sander, does an unlisted element whose type begins with Z. */
static int takes_part(int atomic_number, const char *type)
{
    const int is_listed =
        (atomic_number >= 6 && atomic_number <= 8) || atomic_number == 15 || atomic_number == 16;
    return is_listed || (atomic_number > 1 && strncasecmp(type, "Z", 1) != 0);
}

static LcpoClass class_of(int atomic_number, const char *type, BondCount bonds)
{
    switch (atomic_number) {
    case 6:
        return carbon_class(bonds);
    case 7:
        if (bonds.heavy < 1 || bonds.heavy > 3)
            return SP3_NITROGEN[0];
        return is_type(type, "N3") ? SP3_NITROGEN[bonds.heavy - 1] : SP2_NITROGEN[bonds.heavy - 1];
    case 8:
        if (is_type(type, "O"))
            return CARBONYL_OXYGEN;
        return is_type(type, "O2") ? CARBOXYL_OXYGEN : SP3_OXYGEN[bonds.heavy == 2];
    case 15:
        return PHOSPHORUS_FROM_3[bonds.heavy == 4];
    case 16:
        return is_type(type, "SH") ? THIOL_SULFUR : OTHER_SULFUR;
    default:
        if (is_type(type, "F"))
            return with_radius(CARBONYL_OXYGEN, 1.47);
        return is_type(type, "MG") ? with_radius(SP3_OXYGEN[1], 1.18) : SP2_CARBON_FROM_2[0];
    }
}

bw_status lcpo_assign(const Topology *topology, const Settings *settings, LcpoAtom *atom, Error *error)
{
    if (!topology->atomic_number || !topology->atom_type_name)
        return FAIL(
            error, BW_ERROR_INPUT,
            "the system has no %s; the surface term (gbsa=1) takes its parameters from the elements and "
            "AMBER's atom types. Give both, or leave the term out.",
            topology->atomic_number ? "atom type names" : "atomic numbers");
    BondCount *bonds = allocate((size_t)topology->atom_count, sizeof *bonds, error);
    if (!bonds)
        return BW_ERROR_MEMORY;
    for (int b = 0; b < topology->bond_count; b++)
        for (int end = 0; end < 2; end++) {
            BondCount *count = &bonds[topology->bond[b].atom[end]];
            count->all++;
            count->heavy += !topology->bond[b].has_hydrogen;
        }
    const double tension = settings->gb.surface_tension;
    for (int i = 0; i < topology->atom_count; i++) {
        atom[i] = (LcpoAtom){0};
        if (!takes_part(topology->atomic_number[i], topology->atom_type_name[i].text))
            continue;
        const LcpoClass row =
            class_of(topology->atomic_number[i], topology->atom_type_name[i].text, bonds[i]);
        const double radius = row.radius + PROBE_RADIUS;
        atom[i] = (LcpoAtom){radius, tension * row.p1 * 4 * PI * radius * radius, tension * row.p2,
                             tension * row.p3, tension * row.p4};
    }
    free(bonds);
    return BW_OK;
}
