#include "force/alchemy.h"

#include <stdlib.h>

/* A. Rounding in a file, or an engine that moves each twin alone, parts them by less. */
#define TWIN_TOLERANCE 0.1
/* A. Force fields differ by less in the C-H bonds of different groups. */
#define LENGTH_TOLERANCE 0.02

#define ATOM(index) topology_describe_atom(topology, index).text

static void add_to_class(const Topology *topology, int atom, AlchemyClass *touched)
{
    touched->region |= topology->ti_region[atom];
    touched->soft_atoms += atom_is_soft(topology, atom);
}

AlchemyClass alchemy_class_of(const Topology *topology, const int *atom, int count)
{
    AlchemyClass touched = {0, 0};
    for (int k = 0; k < count; k++)
        add_to_class(topology, atom[k], &touched);
    return touched;
}

AlchemyClass alchemy_class_of_nmr(const Topology *topology, int restraint)
{
    const int end = nmr_members_end(topology, restraint);
    AlchemyClass touched = {0, 0};
    for (int m = topology->nmr[restraint].first_member; m < end; m++)
        add_to_class(topology, topology->nmr_member[m].atom, &touched);
    return touched;
}

SoftCounts alchemy_count_soft(const Topology *topology)
{
    SoftCounts counts = {{0, 0}, {0, 0}};
    for (int atom = 0; atom < topology->atom_count; atom++)
        if (atom_is_soft(topology, atom)) {
            counts.atoms[topology->ti_region[atom] - 1]++;
            counts.freedom[topology->ti_region[atom] - 1] += 3;
        }
    for (int c = 0; c < topology->constraint_count; c++) {
        const int *ends = topology->constraint[c].atom, atom = ends[atom_is_soft(topology, ends[1])];
        if (atom_is_soft(topology, atom))
            counts.freedom[topology->ti_region[atom] - 1]--;
    }
    return counts;
}

/* The region's first twin from `atom` on; the atom count if there is none. */
static int next_twin(const Topology *topology, int region, int atom)
{
    while (atom < topology->atom_count &&
           (topology->ti_region[atom] != region || atom_is_soft(topology, atom)))
        atom++;
    return atom;
}

static bw_status refuse_unpaired(const Topology *topology, const int count[REGIONS], Error *error)
{
    const int longer = count[1] > count[0];
    int atom = next_twin(topology, longer + 1, 0);
    for (int paired = 0; paired < count[!longer]; paired++)
        atom = next_twin(topology, longer + 1, atom + 1);
    return FAIL(
        error, BW_ERROR_INPUT,
        "region 1 (timask1) has %d atoms that are not soft, and region 2 (timask2) has %d. They pair up in "
        "order, and %s is the first without a twin. Make every atom that only one end state has soft "
        "(ifsc=1, scmask1, scmask2).",
        count[0], count[1], ATOM(atom));
}

bw_status derive_twins(Topology *topology, Error *error)
{
    int count[REGIONS] = {0, 0};
    for (int atom = 0; atom < topology->atom_count; atom++) {
        const int region = topology->ti_region ? topology->ti_region[atom] : 0;
        if (region == 0 && atom_is_soft(topology, atom))
            return FAIL(error, BW_ERROR_INPUT, "%s is soft, but in neither region (BW_ATOM_TI_REGION)",
                        ATOM(atom));
        if (region > 0 && !atom_is_soft(topology, atom))
            count[region - 1]++;
    }
    if (count[0] != count[1])
        return refuse_unpaired(topology, count, error);
    if (count[0] == 0)
        return BW_OK;
    topology->twins = allocate((size_t)count[0], sizeof *topology->twins, error);
    if (!topology->twins)
        return BW_ERROR_MEMORY;
    topology->twin_count = count[0];
    for (int side = 0; side < REGIONS; side++)
        for (int t = 0, atom = -1; t < count[0]; t++)
            topology->twins[t].atom[side] = atom = next_twin(topology, side + 1, atom + 1);
    return BW_OK;
}

/* A constraint of one end state that both must have, since it has no soft atom. */
typedef struct SharedConstraint {
    int particle[2]; /* ascending */
    int region, index;
} SharedConstraint;

static int by_particles(const void *first, const void *second)
{
    const SharedConstraint *a = first, *b = second;
    for (int k = 0; k < 2; k++)
        if (a->particle[k] != b->particle[k])
            return a->particle[k] - b->particle[k];
    return a->region != b->region ? a->region - b->region : a->index - b->index;
}

static int by_second_twin(const void *atom, const void *twins)
{
    return *(const int *)atom - ((const Twins *)twins)->atom[1];
}

int particle_of(const Topology *topology, int atom)
{
    if (topology->twin_count == 0)
        return atom;
    const Twins *twins =
        bsearch(&atom, topology->twins, (size_t)topology->twin_count, sizeof *twins, by_second_twin);
    return twins ? twins->atom[0] : atom;
}

/* Gives each constraint of region 1 the mean length, and marks its match by a negative one. */
static bw_status match_constraints(Topology *topology, const SharedConstraint *shared, int count,
                                   Error *error)
{
    for (const SharedConstraint *own = shared; own < shared + count; own += 2) {
        Constraint *first = &topology->constraint[own->index];
        if (own + 1 == shared + count || own[1].region == own->region ||
            own[1].particle[0] != own->particle[0] || own[1].particle[1] != own->particle[1])
            return FAIL(
                error, BW_ERROR_INPUT,
                "the bond between %s and %s is constrained in end state %d alone. Free it in both with "
                "noshakemask, or make one of its atoms soft.",
                ATOM(first->atom[0]), ATOM(first->atom[1]), own->region);
        Constraint *second = &topology->constraint[own[1].index];
        if (fabs(first->length - second->length) > LENGTH_TOLERANCE)
            return FAIL(
                error, BW_ERROR_INPUT,
                "the bond between %s and %s is constrained to %g A, and that between their twins to %g A. "
                "DV/DL would lack the work of changing it. Free both with noshakemask, or make the atoms "
                "soft.",
                ATOM(first->atom[0]), ATOM(first->atom[1]), first->length, second->length);
        first->length = 0.5 * (first->length + second->length);
        second->length = -1;
    }
    return BW_OK;
}

bw_status merge_twin_constraints(Topology *topology, Error *error)
{
    if (topology->twin_count == 0)
        return BW_OK;
    SharedConstraint *shared = allocate((size_t)topology->constraint_count, sizeof *shared, error);
    if (!shared)
        return BW_ERROR_MEMORY;
    int count = 0;
    for (int c = 0; c < topology->constraint_count; c++) {
        const int *atom = topology->constraint[c].atom;
        const AlchemyClass touched = alchemy_class_of(topology, atom, 2);
        const int i = particle_of(topology, atom[0]), j = particle_of(topology, atom[1]);
        if (touched.region > 0 && touched.soft_atoms == 0)
            shared[count++] = (SharedConstraint){{i < j ? i : j, i < j ? j : i}, touched.region, c};
    }
    qsort(shared, (size_t)count, sizeof *shared, by_particles);
    const bw_status status = match_constraints(topology, shared, count, error);
    free(shared);
    TRY(status);
    count = 0;
    for (int c = 0; c < topology->constraint_count; c++) {
        const Constraint old = topology->constraint[c];
        if (old.length >= 0)
            topology->constraint[count++] = (Constraint){
                {particle_of(topology, old.atom[0]), particle_of(topology, old.atom[1])}, old.length};
    }
    topology->constraint_count = count;
    return BW_OK;
}

/* The mean of the inverses, as pmemd has it at lambda = 0.5. No free energy depends on a mass. */
void merge_twin_masses(Topology *topology)
{
    for (int t = 0; t < topology->twin_count; t++) {
        double *first = &topology->mass[topology->twins[t].atom[0]],
               *second = &topology->mass[topology->twins[t].atom[1]];
        if (*first != *second)
            *first = 2 * *first * *second / (*first + *second);
        *second = 0;
    }
}

static bw_status check_restraints(const Topology *topology, Error *error)
{
    for (int r = 0; r < topology->nmr_count; r++) {
        const AlchemyClass touched = alchemy_class_of_nmr(topology, r);
        if (touched.region == BOTH_REGIONS)
            return FAIL(
                error, BW_ERROR_UNSUPPORTED,
                "NMR restraint %d has atoms of both regions (timask1 and timask2), so it is in neither "
                "end state. Restrain each region to common atoms.",
                r + 1);
        if (touched.region > 0 && touched.soft_atoms == 0 && (topology->nmr[r].flags & NMR_STEERED))
            return FAIL(
                error, BW_ERROR_UNSUPPORTED,
                "NMR restraint %d is steered (jar=1), and acts on twins, so lambda would scale it. Steer "
                "common or soft atoms.",
                r + 1);
    }
    return BW_OK;
}

bw_status alchemy_check_methods(const Topology *topology, const Settings *settings, Error *error)
{
    if (!topology->ti_region)
        return BW_OK;
    const struct {
        int is_used;
        const char *name;
    } refused[] = {
        {settings->solvent == SOLVENT_GB && (settings->gb.model != 6 || settings->gb.surface),
         "generalized Born (igb other than 0 and 6, or gbsa)"},
        {settings->force_switch > 0, "force switching (fswitch)"},
        {settings->solvent == SOLVENT_PME && settings->pme.prolate, "the prolate splitting (prolate=1)"},
        {topology->lj_c != NULL, "the 12-6-4 term (lj1264)"},
        {topology->is_frozen != NULL, "frozen atoms (ibelly)"},
        {topology->target != NULL, "targeted dynamics (itgtmd)"},
        {settings_have_field(settings), "an electric field (efx, efy, efz)"},
        {settings->dynamics.slow_interval > 1, "multiple time steps (nrespa)"},
        {settings_have_boost(settings), "accelerated dynamics (iamd, igamd)"},
    };
    for (size_t k = 0; k < sizeof refused / sizeof *refused; k++)
        if (refused[k].is_used)
            return FAIL(error, BW_ERROR_UNSUPPORTED, "alchemy (icfe=1) does not go with %s.",
                        refused[k].name);
    for (int p = 0; p < topology->extra_point_count; p++) {
        const ExtraPoint *point = &topology->extra_point[p];
        const int atom[] = {point->atom, point->parent, point->frame[0], point->frame[1]};
        if (alchemy_class_of(topology, atom, 4).region)
            return FAIL(
                error, BW_ERROR_UNSUPPORTED,
                "%s is an extra point, and neither it nor its frame may be in a region (timask1, timask2).",
                ATOM(point->atom));
    }
    return check_restraints(topology, error);
}

bw_status twins_check_positions(const Topology *topology, const Cell *cell, const DVec *position,
                                Error *error)
{
    for (int t = 0; t < topology->twin_count; t++) {
        const int *atom = topology->twins[t].atom;
        const DVec given = dvec_sub(position[atom[0]], position[atom[1]]),
                   apart = cell ? cell_nearest_image(cell, given) : given;
        const double distance = sqrt(dvec_dot(apart, apart));
        if (distance > TWIN_TOLERANCE)
            return FAIL(
                error, BW_ERROR_INPUT,
                "%s and %s are twins, but lie %.2f A apart. The atoms of timask1 and timask2 that are not "
                "soft pair up in order; put them in one place and one order, or make them soft.",
                ATOM(atom[0]), ATOM(atom[1]), distance);
    }
    return BW_OK;
}

void twins_copy(const Topology *topology, DVec *vector)
{
    for (int t = 0; t < topology->twin_count; t++)
        vector[topology->twins[t].atom[1]] = vector[topology->twins[t].atom[0]];
}
