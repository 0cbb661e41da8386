/* The checks that let every other layer index a topology without looking. */
#include "core/topology.h"

static bw_status check_atoms(const Topology *t, Error *error)
{
    if (t->atom_count < 1)
        return FAIL(error, BW_ERROR_INPUT, "the system has no atoms");
    for (int i = 0; i < t->atom_count; i++) {
        if (t->charge && !isfinite(t->charge[i]))
            return FAIL(error, BW_ERROR_INPUT, "%s has charge %g; it must be finite",
                        topology_describe_atom(t, i).text, t->charge[i]);
        if (t->mass && !(t->mass[i] >= 0 && isfinite(t->mass[i])))
            return FAIL(error, BW_ERROR_INPUT, "%s has mass %g; it must be finite and not negative",
                        topology_describe_atom(t, i).text, t->mass[i]);
        if (t->lj_type && (t->lj_type[i] < 0 || t->lj_type[i] >= t->lj_type_count))
            return FAIL(error, BW_ERROR_INPUT, "%s has Lennard-Jones type %lld; the types are 1 to %d",
                        topology_describe_atom(t, i).text, t->lj_type[i] + 1LL, t->lj_type_count);
    }
    return BW_OK;
}

static bw_status check_residues(const Topology *t, Error *error)
{
    if (t->residue_count == 0)
        return BW_OK;
    if (t->residue_count < 0 || !t->residue_start || t->residue_start[0] != 0 ||
        t->residue_start[t->residue_count] != t->atom_count)
        return FAIL(error, BW_ERROR_INPUT, "the residues must cover the atoms from the first to the last");
    for (int r = 0; r < t->residue_count; r++)
        if (t->residue_start[r] >= t->residue_start[r + 1])
            return FAIL(error, BW_ERROR_INPUT,
                        "residue %d starts at atom %lld and so has no atoms; the starts must rise", r + 1,
                        t->residue_start[r] + 1LL);
    return BW_OK;
}

static bw_status check_lj_table(const double *table, int types, const char *name, Error *error)
{
    for (int i = 0; table && i < types; i++)
        for (int j = 0; j <= i; j++) {
            const double value = table[(size_t)i * (size_t)types + (size_t)j];
            const double mirror = table[(size_t)j * (size_t)types + (size_t)i];
            if (!isfinite(value) || value != mirror)
                return FAIL(
                    error, BW_ERROR_INPUT,
                    "Lennard-Jones %s of types %d and %d is %g one way and %g the other; the table must "
                    "be finite and symmetric",
                    name, j + 1, i + 1, mirror, value);
        }
    return BW_OK;
}

static bw_status check_exclusions(const Topology *t, Error *error)
{
    for (int i = 0; t->exclusion_start && i < t->atom_count; i++) {
        const int first = t->exclusion_start[i], last = t->exclusion_start[i + 1];
        int sound = first >= 0 && first <= last && (first == last || t->exclusion);
        for (int e = first; sound && e < last; e++) {
            const int j = t->exclusion[e];
            sound = j >= 0 && j < t->atom_count && j != i && (e == first || j > t->exclusion[e - 1]);
        }
        if (!sound)
            return FAIL(error, BW_ERROR_INPUT, "the exclusions of %s must be other atoms, in ascending order",
                        topology_describe_atom(t, i).text);
    }
    return BW_OK;
}

static bw_status check_term(const Topology *t, const TermList *list, int index, Error *error)
{
    const ListedTerm *row = list->row;
    const int *atom = term_atoms(list, index);
    for (int a = 0; a < row->atom_count; a++) {
        if (atom[a] < 0 || atom[a] >= t->atom_count)
            return FAIL(error, BW_ERROR_INPUT, "%s %d names atom %lld; the atoms are 1 to %d", row->name,
                        index + 1, atom[a] + 1LL, t->atom_count);
        /* Around a three-membered ring, a torsion ends where it began. */
        for (int b = row->form == FORM_TORSION && a == 3 ? 1 : 0; b < a; b++)
            if (atom[a] == atom[b])
                return FAIL(error, BW_ERROR_INPUT, "%s %d names %s twice", row->name, index + 1,
                            topology_describe_atom(t, atom[a]).text);
    }
    const double *parameter = term_parameters(list, index);
    for (int p = 0; p < row->parameter_count; p++)
        if (!isfinite(parameter[p]))
            return FAIL(error, BW_ERROR_INPUT, "%s %d, at %s, has the parameter %g; it must be finite",
                        row->name, index + 1, topology_describe_atom(t, atom[0]).text, parameter[p]);
    const Torsion *torsion = row->form == FORM_TORSION ? term_at(list, index) : NULL;
    if (torsion && torsion->periodicity < 0)
        return FAIL(error, BW_ERROR_INPUT, "%s %d has periodicity %d; it must not be negative", row->name,
                    index + 1, torsion->periodicity);
    return BW_OK;
}

static bw_status check_listed_terms(const Topology *t, Error *error)
{
    for (int kind = 0; kind < BONDED_KINDS; kind++) {
        const TermList list = topology_terms(t, kind);
        for (int index = 0; index < list.count; index++)
            TRY(check_term(t, &list, index, error));
    }
    return BW_OK;
}

static bw_status check_cmaps(const Topology *t, Error *error)
{
    for (int n = 0; n < t->cmap_count; n++) {
        if (t->cmap[n].map < 0 || t->cmap[n].map >= t->cmap_grid_count)
            return FAIL(error, BW_ERROR_INPUT, "CMAP term %d uses map %lld; the maps are 1 to %d", n + 1,
                        t->cmap[n].map + 1LL, t->cmap_grid_count);
    }
    for (int g = 0; g < t->cmap_grid_count; g++) {
        const CmapGrid *grid = &t->cmap_grid[g];
        if (grid->resolution < 2 || !grid->energy)
            return FAIL(error, BW_ERROR_INPUT, "CMAP map %d has %d points a side; it needs at least 2", g + 1,
                        grid->resolution);
        for (size_t p = 0; p < (size_t)grid->resolution * (size_t)grid->resolution; p++)
            if (!isfinite(grid->energy[p]))
                return FAIL(error, BW_ERROR_INPUT, "value %zu of CMAP map %d is %g; it must be finite", p + 1,
                            g + 1, grid->energy[p]);
    }
    return BW_OK;
}

bw_status topology_validate(const Topology *topology, Error *error)
{
    const Topology *t = topology;
    TRY(check_residues(t, error));
    TRY(check_atoms(t, error));
    const double *const table[] = {t->lj_a, t->lj_b, t->lj_c, t->lj14_a, t->lj14_b};
    const char *const name[] = {"A", "B", "C", "1-4 A", "1-4 B"};
    for (size_t n = 0; n < sizeof table / sizeof *table; n++)
        TRY(check_lj_table(table[n], t->lj_type_count, name[n], error));
    TRY(check_exclusions(t, error));
    TRY(check_listed_terms(t, error));
    return check_cmaps(t, error);
}
