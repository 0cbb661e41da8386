#include "analysis/decomposition.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/shares.h"
#include "core/buckets.h"

/* The ledger has two rows for each residue. In a decomposition by pairs, each listed residue has a column
 * after these. */
enum {
    OWN_RESIDUE,
    OF_RECEPTOR,
    OF_LIGAND,
    OF_NEITHER,
    FIRST_LISTED
};

typedef struct Layout {
    const Decomposition *decomposition;
    Ledger ledger;
    int listed_count;
    int *listed; /* residues */
} Layout;

static int is_by_pair(int scheme)
{
    return scheme > 2;
}

long long decomposition_row_count(const Topology *topology, int scheme, const int *role)
{
    long long listed = 0;
    for (int residue = 0; residue < topology->residue_count; residue++)
        listed += (role[residue] & BW_ROLE_LISTED) != 0;
    return is_by_pair(scheme) ? listed * listed : listed;
}

static int is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static int has_atom(const Topology *topology, int residue, const char *name)
{
    for (int i = topology->residue_start[residue]; i < topology->residue_start[residue + 1]; i++)
        if (strcmp(topology->atom_name[i].text, name) == 0)
            return 1;
    return 0;
}

/* As in sander, caps, ligands and solvent have no backbone. */
static int is_backbone(const Topology *topology, int residue, int atom)
{
    static const char *const peptide[] = {"N",  "H",   "HN",  "H1",  "H2", "H3", "HT1", "HT2", "HT3", "CA",
                                          "HA", "HA1", "HA2", "HA3", "C",  "O",  "OXT", "OT1", "OT2", NULL};
    static const char *const phosphate[] = {"P",   "OP1", "OP2", "OP3",  "O1P", "O2P",
                                            "O3P", "H5T", "H3T", "HOP3", NULL};
    const char *name = topology->atom_name[atom].text;
    if (is_among(name, peptide))
        return has_atom(topology, residue, "N") && has_atom(topology, residue, "CA") &&
               has_atom(topology, residue, "C");
    return (strpbrk(name, "'*") || is_among(name, phosphate)) &&
           (has_atom(topology, residue, "O4'") || has_atom(topology, residue, "O4*"));
}

void decomposition_find_backbone(const Topology *topology, unsigned char *flag)
{
    for (int residue = 0; residue < topology->residue_count; residue++)
        for (int i = topology->residue_start[residue]; i < topology->residue_start[residue + 1]; i++)
            flag[i] = (unsigned char)is_backbone(topology, residue, i);
}

static int side_of(int role)
{
    return role & BW_ROLE_RECEPTOR ? OF_RECEPTOR : role & BW_ROLE_LIGAND ? OF_LIGAND : OF_NEITHER;
}

/* `room` has four integers for each atom, and three for each residue and one more. */
static void lay_out(Layout *layout, const Topology *topology, int *room)
{
    const size_t atoms = (size_t)topology->atom_count;
    const int rows = 2 * topology->residue_count, by_pair = is_by_pair(layout->decomposition->scheme);
    int *row_of = room, *member = room + atoms, *residue_of = room + 2 * atoms, *column_of = room + 3 * atoms;
    int *row_start = room + 4 * atoms;
    layout->listed = row_start + rows + 1;
    for (int residue = 0; residue < topology->residue_count; residue++) {
        const int role = layout->decomposition->role[residue];
        const int is_listed = (role & BW_ROLE_LISTED) != 0;
        for (int i = topology->residue_start[residue]; i < topology->residue_start[residue + 1]; i++) {
            residue_of[i] = residue;
            row_of[i] = 2 * residue + layout->decomposition->is_backbone[i];
            column_of[i] = by_pair && is_listed ? FIRST_LISTED + layout->listed_count : side_of(role);
        }
        if (is_listed)
            layout->listed[layout->listed_count++] = residue;
    }
    sort_into_buckets(row_of, topology->atom_count, rows, row_start, member);
    layout->ledger = (Ledger){.row_count = rows,
                              .column_count = FIRST_LISTED + (by_pair ? layout->listed_count : 0),
                              .row_of = row_of,
                              .row_start = row_start,
                              .member = member,
                              .residue_of = residue_of,
                              .column_of = column_of};
}

static const double *entry_at(const Layout *layout, int row, int column)
{
    return layout->ledger.entry[(size_t)row * layout->ledger.column_count + column];
}

/* As in sander, CMAP terms and restraints are in no column. */
static void add_contribution(Contribution sum, const double *energy, int scheme)
{
    if (!is_by_pair(scheme))
        sum[BW_DECOMPOSED_INTERNAL] += energy[ENERGY_BOND] + energy[ENERGY_ANGLE] + energy[ENERGY_TORSION] +
                                       energy[ENERGY_UREY_BRADLEY] + energy[ENERGY_IMPROPER];
    if (scheme == 1)
        sum[BW_DECOMPOSED_INTERNAL] += energy[ENERGY_LJ_14] + energy[ENERGY_COULOMB_14];
    const int with_14 = scheme == 2 || scheme == 4;
    sum[BW_DECOMPOSED_LJ] += energy[ENERGY_LJ] + (with_14 ? energy[ENERGY_LJ_14] : 0);
    sum[BW_DECOMPOSED_COULOMB] += energy[ENERGY_COULOMB] + (with_14 ? energy[ENERGY_COULOMB_14] : 0);
    sum[BW_DECOMPOSED_GB] += energy[ENERGY_GB];
    sum[BW_DECOMPOSED_SURFACE] += energy[ENERGY_SURFACE];
}

static void fill_rows(const Layout *layout)
{
    const Decomposition *decomposition = layout->decomposition;
    const int by_pair = is_by_pair(decomposition->scheme);
    Contribution(*row)[2] = decomposition->row;
    for (int a = 0; a < layout->listed_count; a++)
        for (int b = 0; b < (by_pair ? layout->listed_count : 1); b++, row++) {
            const int first = by_pair && b != a ? FIRST_LISTED + b : OWN_RESIDUE;
            memset(row, 0, sizeof *row);
            for (int part = 0; part < 2; part++)
                for (int column = first; column < (by_pair ? first + 1 : FIRST_LISTED); column++)
                    add_contribution((*row)[part], entry_at(layout, 2 * layout->listed[a] + part, column),
                                     decomposition->scheme);
        }
}

static int sum_of(const Layout *layout, int residue, int column)
{
    const int *role = layout->decomposition->role, own = side_of(role[residue]);
    const int other = column < FIRST_LISTED ? column : side_of(role[layout->listed[column - FIRST_LISTED]]);
    if (own == OF_NEITHER || (other == OF_NEITHER && is_by_pair(layout->decomposition->scheme)))
        return BW_SUM_REST;
    if (other == OWN_RESIDUE)
        return BW_SUM_SELF;
    return other == own || other == OF_NEITHER ? BW_SUM_INDIRECT : BW_SUM_DIRECT;
}

static void fill_sums(const Layout *layout)
{
    const Decomposition *decomposition = layout->decomposition;
    memset(decomposition->sum, 0, BW_SUM_COUNT * sizeof *decomposition->sum);
    for (int row = 0; row < layout->ledger.row_count; row++)
        for (int column = 0; column < layout->ledger.column_count; column++)
            add_contribution(decomposition->sum[sum_of(layout, row / 2, column)],
                             entry_at(layout, row, column), decomposition->scheme);
    /* As in sander, no internal energy is direct, even if a bond joins the ligand to the receptor. */
    Contribution *sum = decomposition->sum;
    sum[BW_SUM_INDIRECT][BW_DECOMPOSED_INTERNAL] += sum[BW_SUM_DIRECT][BW_DECOMPOSED_INTERNAL];
    sum[BW_SUM_DIRECT][BW_DECOMPOSED_INTERNAL] = 0;
}

bw_status decompose(const Scene *scene, const Decomposition *decomposition, Error *error)
{
    const Topology *topology = scene->topology;
    int *room = allocate(4 * (size_t)topology->atom_count + 3 * (size_t)topology->residue_count + 1,
                         sizeof *room, error);
    if (!room)
        return BW_ERROR_MEMORY;
    Layout layout = {.decomposition = decomposition};
    lay_out(&layout, topology, room);
    Ledger *ledger = &layout.ledger;
    ledger->entry = allocate((size_t)ledger->row_count * ledger->column_count, sizeof *ledger->entry, error);

    /* MMPBSA.py takes areas, and applies the tension itself. */
    Settings settings = *scene->settings;
    if (settings.gb.surface == SURFACE_EXACT)
        settings.gb.surface_tension = 1;
    Scene in_areas = *scene;
    in_areas.settings = &settings;

    const bw_status status = ledger->entry ? shares_book(&in_areas, ledger, error) : BW_ERROR_MEMORY;
    if (status == BW_OK) {
        fill_rows(&layout);
        fill_sums(&layout);
    }
    free(ledger->entry);
    free(room);
    return status;
}
