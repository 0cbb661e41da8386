#include "io/prmtop.h"

#include <string.h>

#include "io/element.h"
#include "io/file.h"
#include "io/prmtop_bonded.h"

static bw_status refuse(const char *feature, const char *evidence, Error *error)
{
    return FAIL(error, BW_ERROR_UNSUPPORTED, "the topology has %s (%s), which bornwald does not support",
                feature, evidence);
}

/* Sections that stand for energy terms which would otherwise be left out in silence. */
static bw_status refuse_by_section(const Sections *sections, Error *error)
{
    static const struct {
        const char *prefix, *feature;
    } unsupported[] = {
        {"AMOEBA_", "the AMOEBA force field"},
        {"LES_", "locally enhanced sampling, LES"},
        {"TI_", "thermodynamic integration"},
        {"POL_GAUSS", "the polarisable Gaussian multipole model, pGM"},
        {"DRUDE", "Drude particles"},
        {"VIRTUAL_SITE_FRAME", "custom virtual sites"},
        {"LENNARD_JONES_D", "12-6-4 terms for single pairs of atoms"},
    };
    for (int s = 0; s < sections->count; s++) {
        const Section *section = &sections->section[s];
        for (size_t u = 0; u < sizeof unsupported / sizeof *unsupported; u++)
            if (span_starts_with(section->name, unsupported[u].prefix) && span_trim(section->body.rest).size)
                return refuse(unsupported[u].feature, span_quote(section->name).text, error);
    }
    return BW_OK;
}

static bw_status refuse_unsupported(Sections *sections, Error *error)
{
    TRY(refuse_by_section(sections, error));
    const int *p = sections->pointer;
    if (p[NPARM] == 1)
        return refuse("locally enhanced sampling, LES", "NPARM = 1", error);
    if (p[IFCAP])
        return refuse("a solvent cap", "IFCAP is set", error);
    if (p[IFPERT] && !*sections->oddity.message)
        error_set(&sections->oddity, BW_OK,
                  "the topology has perturbed atoms (IFPERT is set). As in sander, only the unperturbed "
                  "state is read.");
    if (p[NBONA] != p[MBONA] || p[NTHETA] != p[MTHETA] || p[NPHIA] != p[MPHIA])
        return refuse("constraint terms", "NBONA, NTHETA or NPHIA differs from MBONA, MTHETA or MPHIA",
                      error);
    const int *ipol = NULL;
    if (sections_find(sections, "IPOL"))
        TRY(sections_ints(sections, "IPOL", 1, &ipol, error));
    if (ipol ? *ipol != 0 : sections_find(sections, "POLARIZABILITY") != NULL)
        return refuse("a polarisable force field", ipol ? "IPOL is set" : "POLARIZABILITY", error);
    return BW_OK;
}

static bw_status keep_reals(Sections *sections, const char *name, int count, double **kept, Error *error)
{
    const double *values = NULL;
    TRY(sections_reals(sections, name, count, &values, error));
    *kept = duplicate(values, (size_t)count, sizeof *values, error);
    return *kept ? BW_OK : BW_ERROR_MEMORY;
}

static bw_status keep_labels(Sections *sections, const char *name, int count, Label **kept, Error *error)
{
    const Label *values = NULL;
    TRY(sections_labels(sections, name, count, &values, error));
    *kept = duplicate(values, (size_t)count, sizeof *values, error);
    return *kept ? BW_OK : BW_ERROR_MEMORY;
}

/* Makes the numbers count from 0, and leaves room for one more. */
static bw_status keep_indices(Sections *sections, const char *name, int count, int **kept, Error *error)
{
    const int *values = NULL;
    TRY(sections_ints(sections, name, count, &values, error));
    *kept = allocate((size_t)count + 1, sizeof *values, error);
    if (!*kept)
        return BW_ERROR_MEMORY;
    for (int n = 0; n < count; n++)
        (*kept)[n] = values[n] - 1;
    return BW_OK;
}

/* Takes the outcome of reading a section that only some runs use. If it is damaged the topology goes without
 * it, and a run that needs it says so. But damage in the last section means a truncated file, which may have
 * lost whole terms, such as CMAP. */
static bw_status tolerate(Sections *sections, const char *name, bw_status status, const Error *error)
{
    if (status != BW_ERROR_INPUT || sections_find(sections, name) == &sections->section[sections->count - 1])
        return status;
    if (!*sections->oddity.message)
        error_set(&sections->oddity, BW_OK, "%s is left out: %s", name, error->message);
    return BW_OK;
}

static bw_status keep_optional_reals(Sections *sections, const char *name, double **kept, Error *error)
{
    if (!sections_find(sections, name))
        return BW_OK;
    return tolerate(sections, name, keep_reals(sections, name, sections->pointer[NATOM], kept, error), error);
}

static bw_status read_atoms(Sections *sections, Topology *t, Error *error)
{
    const int count = t->atom_count;
    TRY(keep_reals(sections, "CHARGE", count, &t->charge, error));
    TRY(keep_reals(sections, "MASS", count, &t->mass, error));
    TRY(keep_labels(sections, "ATOM_NAME", count, &t->atom_name, error));
    TRY(keep_labels(sections, "AMBER_ATOM_TYPE", count, &t->atom_type_name, error));
    const char *name = "TREE_CHAIN_CLASSIFICATION";
    if (sections_find(sections, name))
        TRY(tolerate(sections, name, keep_labels(sections, name, count, &t->tree_class, error), error));
    const int *number = NULL;
    name = "ATOMIC_NUMBER";
    if (sections_find(sections, name))
        TRY(tolerate(sections, name, sections_ints(sections, name, count, &number, error), error));
    t->atomic_number = number ? duplicate(number, (size_t)count, sizeof(int), error)
                              : allocate((size_t)count, sizeof(int), error);
    return t->atomic_number ? BW_OK : BW_ERROR_MEMORY;
}

static bw_status read_residues(Sections *sections, Topology *t, Error *error)
{
    t->residue_count = sections->pointer[NRES];
    TRY(keep_indices(sections, "RESIDUE_POINTER", t->residue_count, &t->residue_start, error));
    t->residue_start[t->residue_count] = t->atom_count;
    /* OpenFF Interchange lists no residue for a molecule that has none, such as a ligand before the protein.
     */
    if (t->residue_start[0] > 0 && t->residue_start[0] < t->residue_start[1]) {
        if (!*sections->oddity.message)
            error_set(&sections->oddity, BW_OK,
                      "the first %d atoms are in no residue. They count as part of residue 1, also in masks.",
                      t->residue_start[0]);
        t->residue_start[0] = 0;
    }
    return keep_labels(sections, "RESIDUE_LABEL", t->residue_count, &t->residue_name, error);
}

static bw_status read_radii(Sections *sections, Topology *t, Error *error)
{
    TRY(keep_optional_reals(sections, "RADII", &t->gb_radius, error));
    TRY(keep_optional_reals(sections, "SCREEN", &t->gb_screen, error));
    const Section *set = sections_find(sections, "RADIUS_SET");
    Lines lines = set ? set->body : (Lines){{"", 0}, 0, 0};
    Span line = {NULL, 0};
    if (lines_next(&lines, &line))
        span_copy(span_trim(line), t->radius_set, sizeof t->radius_set);
    return BW_OK;
}

/* A negative NONBONDED_PARM_INDEX points into the 10-12 tables, where the coefficients must be 0. */
static bw_status check_lj_places(Sections *sections, const int *place, Error *error)
{
    const int types = sections->pointer[NTYPES], hbond_types = sections->pointer[NPHB];
    const double *a = NULL, *b = NULL;
    for (int n = 0; n < types * types; n++) {
        if (place[n] == 0 || place[n] > types * (types + 1) / 2 ||
            (hbond_types > 0 && place[n] < -hbond_types))
            return FAIL(error, BW_ERROR_INPUT,
                        "value %d of NONBONDED_PARM_INDEX is %d, which is outside the tables", n + 1,
                        place[n]);
        if (place[n] > 0 || hbond_types == 0)
            continue;
        if (!b) {
            TRY(sections_reals(sections, "HBOND_ACOEF", hbond_types, &a, error));
            TRY(sections_reals(sections, "HBOND_BCOEF", hbond_types, &b, error));
        }
        if (a[-place[n] - 1] != 0 || b[-place[n] - 1] != 0)
            return refuse("10-12 hydrogen-bond terms", "HBOND_ACOEF or HBOND_BCOEF is not zero", error);
    }
    return BW_OK;
}

static bw_status read_lj_table(Sections *sections, const char *name, const int *place, double **table,
                               Error *error)
{
    const int types = sections->pointer[NTYPES];
    const double *packed = NULL;
    TRY(sections_reals(sections, name, types * (types + 1) / 2, &packed, error));
    *table = allocate((size_t)types * (size_t)types, sizeof **table, error);
    if (!*table)
        return BW_ERROR_MEMORY;
    for (int n = 0; n < types * types; n++)
        (*table)[n] = place[n] > 0 ? packed[place[n] - 1] : 0;
    return BW_OK;
}

static bw_status read_lj(Sections *sections, Topology *t, Error *error)
{
    t->lj_type_count = sections->pointer[NTYPES];
    const int *place = NULL;
    TRY(keep_indices(sections, "ATOM_TYPE_INDEX", t->atom_count, &t->lj_type, error));
    TRY(sections_ints(sections, "NONBONDED_PARM_INDEX", t->lj_type_count * t->lj_type_count, &place, error));
    TRY(check_lj_places(sections, place, error));
    TRY(read_lj_table(sections, "LENNARD_JONES_ACOEF", place, &t->lj_a, error));
    TRY(read_lj_table(sections, "LENNARD_JONES_BCOEF", place, &t->lj_b, error));
    if (sections_find(sections, "LENNARD_JONES_CCOEF"))
        TRY(read_lj_table(sections, "LENNARD_JONES_CCOEF", place, &t->lj_c, error));
    if (t->is_chamber) {
        TRY(read_lj_table(sections, "LENNARD_JONES_14_ACOEF", place, &t->lj14_a, error));
        TRY(read_lj_table(sections, "LENNARD_JONES_14_BCOEF", place, &t->lj14_b, error));
    }
    return BW_OK;
}

static bw_status read_exclusions(Sections *sections, Topology *t, Error *error)
{
    const int total = sections->pointer[NNB];
    const int *count = NULL, *partner = NULL;
    TRY(sections_ints(sections, "NUMBER_EXCLUDED_ATOMS", t->atom_count, &count, error));
    TRY(sections_ints(sections, "EXCLUDED_ATOMS_LIST", total, &partner, error));
    int(*pair)[2] = sections_allocate(sections, (size_t)total, sizeof *pair, error);
    if (!pair)
        return BW_ERROR_MEMORY;
    size_t pair_count = 0;
    int used = 0;
    for (int i = 0; i < t->atom_count; i++) {
        if (count[i] < 0 || count[i] > total - used)
            return FAIL(
                error, BW_ERROR_INPUT,
                "value %d of NUMBER_EXCLUDED_ATOMS is %d, and EXCLUDED_ATOMS_LIST has %d entries left", i + 1,
                count[i], total - used);
        for (const int last = used + count[i]; used < last; used++)
            if (partner[used] != 0 && partner[used] != i + 1) {
                pair[pair_count][0] = i;
                pair[pair_count++][1] = partner[used] - 1;
            }
    }
    for (; used < total; used++) /* padding is harmless */
        if (partner[used] != 0)
            return FAIL(error, BW_ERROR_INPUT,
                        "NUMBER_EXCLUDED_ATOMS leaves entry %d of EXCLUDED_ATOMS_LIST without an atom",
                        used + 1);
    return topology_set_exclusions(t, (const int(*)[2])pair, pair_count, error);
}

/* These sections are not used, but a file cut short in one has lost what follows, such as CMAP. */
static bw_status check_last_section(Sections *sections, Error *error)
{
    const Span name = sections->section[sections->count - 1].name;
    const int *ints = NULL;
    const double *reals = NULL;
    if (span_is(name, "JOIN_ARRAY") || span_is(name, "IROTAT"))
        return sections_ints(sections, span_quote(name).text, sections->pointer[NATOM], &ints, error);
    if (span_is(name, "TREE_CHAIN_CLASSIFICATION") || span_is(name, "AMBER_ATOM_TYPE"))
        return sections_ints(sections, "JOIN_ARRAY", sections->pointer[NATOM], &ints, error);
    if (span_is(name, "SOLVENT_POINTERS") || span_is(name, "ATOMS_PER_MOLECULE") ||
        span_is(name, "BOX_DIMENSIONS"))
        return sections_reals(sections, "BOX_DIMENSIONS", 4, &reals, error);
    return BW_OK;
}

static bw_status read_topology(Sections *sections, Topology *t, Error *error)
{
    TRY(refuse_unsupported(sections, error));
    t->atom_count = sections->pointer[NATOM];
    t->box_kind = sections->pointer[IFBOX];
    t->is_chamber = sections_find(sections, "CTITLE") || sections_find(sections, "CHARMM_UREY_BRADLEY_COUNT");
    t->from_prmtop = 1;
    TRY(read_atoms(sections, t, error));
    TRY(read_residues(sections, t, error));
    TRY(read_lj(sections, t, error));
    TRY(prmtop_read_bonded(sections, t, error));
    TRY(read_exclusions(sections, t, error));
    TRY(read_radii(sections, t, error));
    const Error oddity = sections->oddity;
    TRY(check_last_section(sections, error));
    span_copy(span_of(oddity.message), t->file_warning, sizeof t->file_warning);
    TRY(topology_validate(t, error));
    return element_guess_missing(t, error);
}

bw_status prmtop_parse(const char *text, size_t size, Topology *topology, Error *error)
{
    memset(topology, 0, sizeof *topology);
    Sections sections;
    bw_status status = sections_open((Span){text, size}, &sections, error);
    if (status == BW_OK)
        status = read_topology(&sections, topology, error);
    sections_close(&sections);
    if (status != BW_OK)
        topology_free(topology);
    return status;
}

bw_status prmtop_read(const char *path, Topology *topology, Error *error)
{
    memset(topology, 0, sizeof *topology);
    FileView view;
    bw_status status = file_view_open(path, &view, error);
    if (status == BW_OK)
        status = prmtop_parse(view.content.text, view.content.size, topology, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}
