#include "io/prmtop_bonded.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/units.h"
#include "io/input_limits.h"

enum {
    MAX_TERM_ATOMS = 5,
    MAX_TORSION_SERIES = 16 /* terms that negative periodicities may chain */
};

/* An entry of a list of terms, counting from 0. */
typedef struct Entry {
    int atom[MAX_TERM_ATOMS];
    int type;
    int has_hydrogen;
    int marked; /* a torsion's third or fourth atom was negative: no 1-4 pair */
} Entry;

/* A kind of term. AMBER's own kinds have two lists, the first for terms with hydrogen, which give each atom
 * as three times its index. CHARMM's have the second list only, and count atoms from 1. */
typedef struct TermKind {
    int size;
    const char *list_name[2];
    int list_count[2];
    int type_count;
    const char *k_name, *value_name; /* the two tables of parameters; NULL if there are none */
} TermKind;

typedef struct Terms {
    int count;
    Entry *entry;
    const double *k, *value; /* per type */
} Terms;

static bw_status decode_list(const TermKind *kind, int list, const int *number, Entry *entry, Error *error)
{
    const int tripled = kind->list_name[0] != NULL;
    for (int n = 0; n < kind->list_count[list]; n++, number += kind->size + 1) {
        for (int a = 0; a < kind->size; a++) {
            if (tripled && number[a] % 3 != 0)
                return FAIL(error, BW_ERROR_INPUT,
                            "term %d of %s holds %d, which is not three times an atom's index", n + 1,
                            kind->list_name[list], number[a]);
            entry[n].atom[a] = tripled ? abs(number[a]) / 3 : number[a] - 1;
            entry[n].marked |= a >= 2 && number[a] < 0;
        }
        entry[n].type = number[kind->size] - 1;
        entry[n].has_hydrogen = list == 0;
        if (entry[n].type < 0 || entry[n].type >= kind->type_count)
            return FAIL(error, BW_ERROR_INPUT, "term %d of %s has type %d; the types are 1 to %d", n + 1,
                        kind->list_name[list], number[kind->size], kind->type_count);
    }
    return BW_OK;
}

static bw_status read_terms(Sections *sections, const TermKind *kind, Terms *terms, Error *error)
{
    const int *number[2] = {NULL, NULL};
    const int first = kind->list_name[0] ? 0 : 1;
    for (int list = first; list < 2; list++)
        TRY(sections_ints(sections, kind->list_name[list], (kind->size + 1) * kind->list_count[list],
                          &number[list], error));
    if (kind->k_name) {
        TRY(sections_reals(sections, kind->k_name, kind->type_count, &terms->k, error));
        TRY(sections_reals(sections, kind->value_name, kind->type_count, &terms->value, error));
    }
    terms->count = kind->list_count[0] + kind->list_count[1];
    terms->entry = sections_allocate(sections, (size_t)terms->count, sizeof(Entry), error);
    if (!terms->entry)
        return BW_ERROR_MEMORY;
    for (int list = first; list < 2; list++)
        TRY(decode_list(kind, list, number[list], terms->entry + (list ? kind->list_count[0] : 0), error));
    return BW_OK;
}

/* A section of `size` counts, each from 0 to `most`. */
static bw_status read_counts(Sections *sections, const char *name, int size, int most, const int **count,
                             Error *error)
{
    TRY(sections_ints(sections, name, size, count, error));
    for (int n = 0; n < size; n++)
        if ((*count)[n] < 0 || (*count)[n] > most)
            return FAIL(error, BW_ERROR_INPUT, "%s holds %d; the limits are 0 and %d", name, (*count)[n],
                        most);
    return BW_OK;
}

static bw_status read_bonds(Sections *sections, const TermKind *kind, Bond **bond, int *count, Error *error)
{
    Terms terms = {0};
    TRY(read_terms(sections, kind, &terms, error));
    *bond = allocate((size_t)terms.count, sizeof **bond, error);
    if (!*bond)
        return BW_ERROR_MEMORY;
    *count = terms.count;
    for (int n = 0; n < terms.count; n++) {
        const Entry e = terms.entry[n];
        (*bond)[n] = (Bond){{e.atom[0], e.atom[1]}, e.has_hydrogen, terms.k[e.type], terms.value[e.type]};
    }
    return BW_OK;
}

static bw_status read_angles(Sections *sections, Topology *t, Error *error)
{
    const int *p = sections->pointer;
    const TermKind kind = {3,
                           {"ANGLES_INC_HYDROGEN", "ANGLES_WITHOUT_HYDROGEN"},
                           {p[NTHETH], p[NTHETA]},
                           p[NUMANG],
                           "ANGLE_FORCE_CONSTANT",
                           "ANGLE_EQUIL_VALUE"};
    Terms terms = {0};
    TRY(read_terms(sections, &kind, &terms, error));
    t->angle = allocate((size_t)terms.count, sizeof *t->angle, error);
    if (!t->angle)
        return BW_ERROR_MEMORY;
    t->angle_count = terms.count;
    for (int n = 0; n < terms.count; n++) {
        const Entry e = terms.entry[n];
        t->angle[n] =
            (Angle){{e.atom[0], e.atom[1], e.atom[2]}, e.has_hydrogen, terms.k[e.type], terms.value[e.type]};
    }
    return BW_OK;
}

/* The factors that multiply 1-4 energies, per torsion type. The file holds divisors, and 0 for "no energy".
 */
static bw_status read_scales(Sections *sections, const char *name, double absent, const double **scale,
                             Error *error)
{
    const int count = sections->pointer[NPTRA];
    const double *divisor = NULL;
    if (sections_find(sections, name))
        TRY(sections_reals(sections, name, count, &divisor, error));
    double *factor = sections_allocate(sections, (size_t)count, sizeof *factor, error);
    if (!factor)
        return BW_ERROR_MEMORY;
    for (int n = 0; n < count; n++)
        factor[n] = !divisor ? 1 / absent : divisor[n] == 0 ? 0 : 1 / divisor[n];
    *scale = factor;
    return BW_OK;
}

/* A negative periodicity says that the next type acts on the same atoms too. */
static bw_status count_torsions(const Terms *terms, const double *periodicity, int type_count, size_t *count,
                                Error *error)
{
    for (int n = 0; n < terms->count; n++)
        for (int type = terms->entry[n].type, more = 1; more; type++) {
            const double size = fabs(periodicity[type]);
            more = periodicity[type] < 0;
            if (!(size <= MAX_FILE_PERIODICITY && fabs(size - rint(size)) < 1e-6))
                return FAIL(error, BW_ERROR_INPUT,
                            "value %d of DIHEDRAL_PERIODICITY is %g; it must be a whole number, up to %d",
                            type + 1, periodicity[type], MAX_FILE_PERIODICITY);
            if (more && (type + 1 == type_count || type + 1 - terms->entry[n].type == MAX_TORSION_SERIES))
                return FAIL(error, BW_ERROR_INPUT,
                            "value %d of DIHEDRAL_PERIODICITY is negative, which continues a series; a "
                            "positive one must end it within %d terms",
                            type + 1, MAX_TORSION_SERIES);
            if (++*count > MAX_FILE_TERMS)
                return FAIL(error, BW_ERROR_INPUT, "more than %d torsions", MAX_FILE_TERMS);
        }
    return BW_OK;
}

/* Files hold pi as 3.141594. */
static double exact_phase(double phase)
{
    return fabs(phase - PI) <= 1e-3 ? PI : phase;
}

static bw_status read_torsions(Sections *sections, Topology *t, Error *error)
{
    const int *p = sections->pointer;
    const TermKind kind = {4,
                           {"DIHEDRALS_INC_HYDROGEN", "DIHEDRALS_WITHOUT_HYDROGEN"},
                           {p[NPHIH], p[NPHIA]},
                           p[NPTRA],
                           "DIHEDRAL_FORCE_CONSTANT",
                           "DIHEDRAL_PHASE"};
    Terms terms = {0};
    const double *periodicity = NULL, *coulomb_scale = NULL, *lj_scale = NULL;
    size_t count = 0;
    TRY(read_terms(sections, &kind, &terms, error));
    TRY(sections_reals(sections, "DIHEDRAL_PERIODICITY", p[NPTRA], &periodicity, error));
    TRY(read_scales(sections, "SCEE_SCALE_FACTOR", 1.2, &coulomb_scale, error));
    TRY(read_scales(sections, "SCNB_SCALE_FACTOR", 2.0, &lj_scale, error));
    TRY(count_torsions(&terms, periodicity, p[NPTRA], &count, error));
    t->torsion = allocate(count, sizeof *t->torsion, error);
    t->pair14 = allocate(count, sizeof *t->pair14, error);
    t->ends_series = allocate((size_t)t->atom_count, sizeof *t->ends_series, error);
    if (!t->torsion || !t->pair14 || !t->ends_series)
        return BW_ERROR_MEMORY;
    for (int n = 0; n < terms.count; n++) {
        const Entry e = terms.entry[n];
        for (int type = e.type, more = 1; more; type++) {
            more = periodicity[type] < 0;
            t->torsion[t->torsion_count++] = (Torsion){{e.atom[0], e.atom[1], e.atom[2], e.atom[3]},
                                                       e.has_hydrogen,
                                                       (int)lrint(fabs(periodicity[type])),
                                                       terms.k[type],
                                                       exact_phase(terms.value[type])};
            if (!e.marked && more)
                t->ends_series[e.atom[0]] = t->ends_series[e.atom[3]] = 1;
            if (!e.marked && !more)
                t->pair14[t->pair14_count++] =
                    (Pair14){{e.atom[0], e.atom[3]}, coulomb_scale[type], lj_scale[type]};
        }
    }
    return BW_OK;
}

static bw_status read_urey_bradley(Sections *sections, Topology *t, Error *error)
{
    const int *count = NULL;
    TRY(read_counts(sections, "CHARMM_UREY_BRADLEY_COUNT", 2, MAX_FILE_TERMS, &count, error));
    const TermKind kind = {2,        {NULL, "CHARMM_UREY_BRADLEY"},        {0, count[0]},
                           count[1], "CHARMM_UREY_BRADLEY_FORCE_CONSTANT", "CHARMM_UREY_BRADLEY_EQUIL_VALUE"};
    return read_bonds(sections, &kind, &t->urey_bradley, &t->urey_bradley_count, error);
}

static bw_status read_impropers(Sections *sections, Topology *t, Error *error)
{
    const int *count = NULL, *type_count = NULL;
    TRY(read_counts(sections, "CHARMM_NUM_IMPROPERS", 1, MAX_FILE_TERMS, &count, error));
    TRY(read_counts(sections, "CHARMM_NUM_IMPR_TYPES", 1, MAX_FILE_TERMS, &type_count, error));
    const TermKind kind = {4,           {NULL, "CHARMM_IMPROPERS"},       {0, *count},
                           *type_count, "CHARMM_IMPROPER_FORCE_CONSTANT", "CHARMM_IMPROPER_PHASE"};
    Terms terms = {0};
    TRY(read_terms(sections, &kind, &terms, error));
    t->improper = allocate((size_t)terms.count, sizeof *t->improper, error);
    if (!t->improper)
        return BW_ERROR_MEMORY;
    t->improper_count = terms.count;
    for (int n = 0; n < terms.count; n++) {
        const Entry e = terms.entry[n];
        t->improper[n] =
            (Improper){{e.atom[0], e.atom[1], e.atom[2], e.atom[3]}, terms.k[e.type], terms.value[e.type]};
    }
    return BW_OK;
}

typedef struct CmapName {
    char text[48];
} CmapName;

static CmapName cmap_name(const char *prefix, const char *suffix)
{
    CmapName name = {""};
    (void)snprintf(name.text, sizeof name.text, "%sCMAP_%s", prefix, suffix);
    return name;
}

static bw_status read_cmap_grids(Sections *sections, const char *prefix, int count, Topology *t, Error *error)
{
    if (count > MAX_FILE_CMAP_GRIDS)
        return FAIL(error, BW_ERROR_INPUT, "%d CMAP maps; the limit is %d", count, MAX_FILE_CMAP_GRIDS);
    const int *resolution = NULL;
    TRY(read_counts(sections, cmap_name(prefix, "RESOLUTION").text, count, MAX_FILE_CMAP_RESOLUTION,
                    &resolution, error));
    t->cmap_grid = allocate((size_t)count, sizeof *t->cmap_grid, error);
    if (!t->cmap_grid)
        return BW_ERROR_MEMORY;
    t->cmap_grid_count = count;
    for (int g = 0; g < count; g++) {
        char suffix[32];
        (void)snprintf(suffix, sizeof suffix, "PARAMETER_%02d", g + 1);
        const int size = resolution[g] * resolution[g];
        const double *energy = NULL;
        TRY(sections_reals(sections, cmap_name(prefix, suffix).text, size, &energy, error));
        t->cmap_grid[g] = (CmapGrid){resolution[g], duplicate(energy, (size_t)size, sizeof *energy, error)};
        if (!t->cmap_grid[g].energy)
            return BW_ERROR_MEMORY;
    }
    return BW_OK;
}

static int has_cmap(const Sections *sections, const char *prefix)
{
    return sections_find(sections, cmap_name(prefix, "COUNT").text) ||
           sections_find(sections, cmap_name(prefix, "INDEX").text);
}

static bw_status read_cmaps(Sections *sections, Topology *t, Error *error)
{
    const char *prefix = has_cmap(sections, "CHARMM_") ? "CHARMM_" : "";
    if (!has_cmap(sections, prefix))
        return BW_OK;
    if (*prefix && has_cmap(sections, ""))
        return FAIL(error, BW_ERROR_INPUT, "there are both CMAP and CHARMM_CMAP sections; keep one set");
    const int *count = NULL;
    TRY(read_counts(sections, cmap_name(prefix, "COUNT").text, 2, MAX_FILE_ATOMS, &count, error));
    TRY(read_cmap_grids(sections, prefix, count[1], t, error));
    const CmapName index = cmap_name(prefix, "INDEX");
    const TermKind kind = {5, {NULL, index.text}, {0, count[0]}, count[1], NULL, NULL};
    Terms terms = {0};
    TRY(read_terms(sections, &kind, &terms, error));
    t->cmap = allocate((size_t)terms.count, sizeof *t->cmap, error);
    if (!t->cmap)
        return BW_ERROR_MEMORY;
    t->cmap_count = terms.count;
    for (int n = 0; n < terms.count; n++) {
        const Entry e = terms.entry[n];
        t->cmap[n] = (Cmap){{e.atom[0], e.atom[1], e.atom[2], e.atom[3], e.atom[4]}, e.type};
    }
    return BW_OK;
}

bw_status prmtop_read_bonded(Sections *sections, Topology *topology, Error *error)
{
    const int *p = sections->pointer;
    const TermKind bonds = {2,
                            {"BONDS_INC_HYDROGEN", "BONDS_WITHOUT_HYDROGEN"},
                            {p[NBONH], p[NBONA]},
                            p[NUMBND],
                            "BOND_FORCE_CONSTANT",
                            "BOND_EQUIL_VALUE"};
    TRY(read_bonds(sections, &bonds, &topology->bond, &topology->bond_count, error));
    TRY(read_angles(sections, topology, error));
    TRY(read_torsions(sections, topology, error));
    if (topology->is_chamber) {
        TRY(read_urey_bradley(sections, topology, error));
        TRY(read_impropers(sections, topology, error));
    }
    return read_cmaps(sections, topology, error);
}
