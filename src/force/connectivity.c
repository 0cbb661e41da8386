#include "force/connectivity.h"

#include <stdlib.h>
#include <string.h>

#include "core/buckets.h"
#include "core/units.h"

/* Half the angle between TIP5P's two points, as sander has it. */
#define LONE_PAIR_HALF_ANGLE (54.735 * PI / 180)

static int root_of(int *parent, int atom)
{
    while (parent[atom] != atom) {
        parent[atom] = parent[parent[atom]];
        atom = parent[atom];
    }
    return atom;
}

static void join(int *parent, int atom, int other)
{
    const int i = root_of(parent, atom), j = root_of(parent, other);
    parent[i > j ? i : j] = i > j ? j : i;
}

/* `first` is work space: for each name, its first atom. */
static void join_named(const Topology *topology, int *parent, int *first)
{
    for (int atom = topology->atom_count - 1; atom >= 0; atom--)
        first[topology->named_molecule[atom]] = atom;
    for (int atom = 0; atom < topology->atom_count; atom++)
        join(parent, atom, first[topology->named_molecule[atom]]);
}

bw_status derive_molecules(Topology *topology, Error *error)
{
    const int atoms = topology->atom_count;
    int *molecule_of = topology->molecule_of = allocate(atoms, sizeof(int), error);
    topology->molecule_atom = allocate(atoms, sizeof(int), error);
    if (!molecule_of || !topology->molecule_atom)
        return BW_ERROR_MEMORY;

    /* A forest in which every atom points to a lower one, and a root to itself. */
    for (int atom = 0; atom < atoms; atom++)
        molecule_of[atom] = atom;
    for (int b = 0; b < topology->bond_count; b++)
        join(molecule_of, topology->bond[b].atom[0], topology->bond[b].atom[1]);
    for (int t = 0; t < topology->twin_count; t++)
        join(molecule_of, topology->twins[t].atom[0], topology->twins[t].atom[1]);
    if (topology->named_molecule)
        join_named(topology, molecule_of, topology->molecule_atom);
    for (int atom = 0; topology->exclusions_join_molecules && atom < atoms; atom++)
        for (int e = topology->exclusion_start[atom]; e < topology->exclusion_start[atom + 1]; e++)
            join(molecule_of, atom, topology->exclusion[e]);
    int count = 0;
    for (int atom = 0; atom < atoms; atom++)
        molecule_of[atom] = molecule_of[atom] == atom ? count++ : molecule_of[molecule_of[atom]];

    topology->molecule_count = count;
    topology->molecule_start = allocate((size_t)count + 1, sizeof(int), error);
    if (!topology->molecule_start)
        return BW_ERROR_MEMORY;
    sort_into_buckets(molecule_of, atoms, count, topology->molecule_start, topology->molecule_atom);
    return BW_OK;
}

/* What the bonds say about an atom. */
typedef struct Site {
    int is_point;
    int parent_bond;           /* of a point: its bond to the heaviest atom; else -1 */
    int neighbours, hydrogens; /* real atoms bonded to it */
    int frame[2];              /* the first two of them */
    int points, points_placed;
} Site;

static int has_type_name(const Topology *topology, int atom)
{
    return topology->atom_type_name && topology->atom_type_name[atom].text[0];
}

static int other_end(const Bond *bond, int atom)
{
    return bond->atom[0] + bond->atom[1] - atom;
}

static int mark_points(const Topology *topology, Site *site)
{
    for (int b = 0; b < topology->bond_count; b++)
        for (int end = 0; end < 2; end++) {
            const int atom = topology->bond[b].atom[end], other = topology->bond[b].atom[1 - end];
            site[atom].is_point |= topology->mass[atom] == 0 && topology->mass[other] > 0;
        }
    int count = 0;
    for (int atom = 0; atom < topology->atom_count; atom++) {
        if (has_type_name(topology, atom))
            site[atom].is_point = strcmp(topology->atom_type_name[atom].text, "EP") == 0;
        if (topology->from_prmtop && topology->mass[atom] == 0 && topology->charge[atom] != 0)
            site[atom].is_point = 1;
        site[atom].parent_bond = -1;
        count += site[atom].is_point;
    }
    return count;
}

static void survey_bonds(const Topology *topology, Site *site)
{
    for (int b = 0; b < topology->bond_count; b++)
        for (int end = 0; end < 2; end++) {
            const Bond *bond = &topology->bond[b];
            const int atom = bond->atom[end], other = bond->atom[1 - end];
            Site *here = &site[atom];
            if (site[other].is_point)
                continue;
            if (!here->is_point) {
                if (here->neighbours < 2)
                    here->frame[here->neighbours] = other;
                here->neighbours++;
                here->hydrogens +=
                    bond->has_hydrogen || (topology->atomic_number && topology->atomic_number[other] == 1);
            } else if (here->parent_bond < 0 ||
                       topology->mass[other] >
                           topology->mass[other_end(&topology->bond[here->parent_bond], atom)]) {
                here->parent_bond = b;
            }
        }
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (site[atom].parent_bond >= 0)
            site[other_end(&topology->bond[site[atom].parent_bond], atom)].points++;
}

static bw_status add_point(Topology *topology, Site *site, int atom, Error *error)
{
    const char *reason = topology->mass[atom] == 0 ? "has mass 0 and " : "";
    if (site[atom].parent_bond < 0)
        return FAIL(error, BW_ERROR_INPUT, "%s %sis an extra point, but has no bond to a real atom",
                    topology_describe_atom(topology, atom).text, reason);
    if (topology->mass[atom] != 0)
        return FAIL(error, BW_ERROR_INPUT, "%s is an extra point, so its mass must be 0, not %g",
                    topology_describe_atom(topology, atom).text, topology->mass[atom]);
    const Bond *bond = &topology->bond[site[atom].parent_bond];
    const int parent = other_end(bond, atom);
    Site *frame = &site[parent];
    if (frame->neighbours != 2 || frame->hydrogens != 2 || frame->points > 2)
        return FAIL(
            error, BW_ERROR_UNSUPPORTED,
            "%s %sis an extra point on %s, which has %d extra points and %d other bonds, %d of them with "
            "hydrogen. Only water's frame is supported: two hydrogens, and one or two points.",
            topology_describe_atom(topology, atom).text, reason,
            topology_describe_atom(topology, parent).text, frame->points, frame->neighbours,
            frame->hydrogens);

    const int swap = frame->frame[0] > frame->frame[1];
    ExtraPoint point = {atom, parent, {frame->frame[swap], frame->frame[!swap]}, bond->length, 0};
    if (frame->points == 2) {
        point.along = -bond->length * cos(LONE_PAIR_HALF_ANGLE);
        point.across = (frame->points_placed++ == 0 ? 1 : -1) * bond->length * sin(LONE_PAIR_HALF_ANGLE);
    }
    topology->extra_point[topology->extra_point_count++] = point;
    return BW_OK;
}

bw_status derive_extra_points(Topology *topology, Error *error)
{
    Site *site = allocate(topology->atom_count, sizeof *site, error);
    if (!site)
        return BW_ERROR_MEMORY;
    bw_status status = BW_OK;
    const int count = mark_points(topology, site);
    if (count > 0) {
        survey_bonds(topology, site);
        topology->extra_point = allocate(count, sizeof *topology->extra_point, error);
        status = topology->extra_point ? BW_OK : BW_ERROR_MEMORY;
        for (int atom = 0; status == BW_OK && atom < topology->atom_count; atom++)
            if (site[atom].is_point)
                status = add_point(topology, site, atom, error);
    }
    free(site);
    return status;
}

static int is_water(const Topology *topology, int molecule)
{
    int hydrogens = 0, oxygens = 0, others = 0;
    for (int m = topology->molecule_start[molecule]; m < topology->molecule_start[molecule + 1]; m++) {
        const int atom = topology->molecule_atom[m], element = topology->atomic_number[atom];
        hydrogens += element == 1;
        oxygens += element == 8;
        others += element != 1 && element != 8 && topology->mass[atom] != 0;
    }
    return hydrogens == 2 && oxygens == 1 && others == 0;
}

bw_status refuse_shapeless_water(const Topology *topology, Error *error)
{
    if (!topology->atomic_number)
        return BW_OK;
    int *terms = allocate(topology->molecule_count, sizeof *terms, error);
    if (!terms)
        return BW_ERROR_MEMORY;
    for (int b = 0; b < topology->bond_count; b++)
        terms[topology->molecule_of[topology->bond[b].atom[0]]]++;
    for (int a = 0; a < topology->angle_count; a++)
        terms[topology->molecule_of[topology->angle[a].atom[0]]]++;
    int molecule = 0;
    while (molecule < topology->molecule_count && !(terms[molecule] == 2 && is_water(topology, molecule)))
        molecule++;
    free(terms);
    if (molecule == topology->molecule_count)
        return BW_OK;
    return FAIL(
        error, BW_ERROR_INPUT,
        "%s is in a water that has neither an H-O-H angle nor a bond between its hydrogens, so nothing "
        "holds its shape. Write the prmtop again with flexible water, or with rigid water's three bonds.",
        topology_describe_atom(topology, topology->molecule_atom[topology->molecule_start[molecule]]).text);
}

static int lower_atom(const Pair14 *pair)
{
    return pair->atom[pair->atom[0] > pair->atom[1]];
}

bw_status drop_repeated_pairs14(Topology *topology, Error *error)
{
    const int atoms = topology->atom_count, count = topology->pair14_count;
    int *key = allocate(2 * (size_t)count + 2 * (size_t)atoms + 1, sizeof *key, error);
    if (!key)
        return BW_ERROR_MEMORY;
    int *member = key + count, *start = member + count, *paired_with = start + atoms + 1;
    for (int p = 0; p < count; p++)
        key[p] = lower_atom(&topology->pair14[p]);
    sort_into_buckets(key, count, atoms, start, member);
    for (int m = 0; m < count; m++) {
        const Pair14 *pair = &topology->pair14[member[m]];
        const int low = lower_atom(pair), high = pair->atom[0] + pair->atom[1] - low;
        if (paired_with[high] == low + 1)
            key[member[m]] = -1;
        paired_with[high] = low + 1;
    }
    topology->pair14_count = 0;
    for (int p = 0; p < count; p++)
        if (key[p] >= 0)
            topology->pair14[topology->pair14_count++] = topology->pair14[p];
    free(key);
    return BW_OK;
}

typedef struct PairSet {
    int *next_point; /* chains each atom to its extra points; -1 ends a chain */
    int (*pair)[2];  /* NULL: only count */
    size_t count;
} PairSet;

static void exclude_families(PairSet *set, int first, int second)
{
    for (int i = first; i >= 0; i = set->next_point[i])
        for (int j = second; j >= 0; j = set->next_point[j]) {
            if (i != j && set->pair) {
                set->pair[set->count][0] = i;
                set->pair[set->count][1] = j;
            }
            set->count += i != j;
        }
}

static void collect_exclusions(const Topology *topology, PairSet *set)
{
    set->count = 0;
    for (int b = 0; b < topology->bond_count; b++)
        exclude_families(set, topology->bond[b].atom[0], topology->bond[b].atom[1]);
    for (int a = 0; a < topology->angle_count; a++)
        exclude_families(set, topology->angle[a].atom[0], topology->angle[a].atom[2]);
    for (int t = 0; t < topology->torsion_count; t++)
        exclude_families(set, topology->torsion[t].atom[0], topology->torsion[t].atom[3]);
    for (int p = 0; p < topology->pair14_count; p++)
        exclude_families(set, topology->pair14[p].atom[0], topology->pair14[p].atom[1]);
    for (int p = 0; p < topology->extra_point_count; p++)
        exclude_families(set, topology->extra_point[p].parent, topology->extra_point[p].atom);
}

bw_status rebuild_exclusions(Topology *topology, Error *error)
{
    PairSet set = {allocate(topology->atom_count, sizeof(int), error), NULL, 0};
    if (!set.next_point)
        return BW_ERROR_MEMORY;
    for (int atom = 0; atom < topology->atom_count; atom++)
        set.next_point[atom] = -1;
    for (int p = 0; p < topology->extra_point_count; p++) {
        const ExtraPoint *point = &topology->extra_point[p];
        set.next_point[point->atom] = set.next_point[point->parent];
        set.next_point[point->parent] = point->atom;
    }
    collect_exclusions(topology, &set);
    set.pair = allocate(set.count, sizeof *set.pair, error);
    bw_status status = BW_ERROR_MEMORY;
    if (set.pair) {
        collect_exclusions(topology, &set);
        status = topology_set_exclusions(topology, (const int(*)[2])set.pair, set.count, error);
    }
    free(set.pair);
    free(set.next_point);
    return status;
}
