#include "cli/regress/compare.h"

#include <stdio.h>
#include <string.h>

/* docs/regress.md gives these and their reasons. */
typedef struct Limits {
    double energy, of_term, of_all_terms; /* kcal/mol, and shares */
    double force;  /* a share of FORCE_SCALE, the rms force and the atom's own, added up */
    double radius; /* of 1/B, as a share of the inverse core radius */
} Limits;

static const Limits DOUBLE_LIMITS = {1e-5, 2e-8, 0, 1e-6, 1e-7};
static const Limits SINGLE_LIMITS = {1e-3, 1e-5, 1e-6, 2e-4, 1e-4};

/* Relaxed forces are small sums of large terms, so errors go with those at room temperature, in kcal/mol/A.
 */
#define FORCE_SCALE 10.0
/* The models take a distant sphere as five terms of a series, which lack up to 1.4e-6 of it. */
#define SERIES_LIMIT 1e-5

enum {
    ATOMS_NAMED = 3,
    LIST_SIZE = ATOMS_NAMED * (BW_TEXT_SIZE + 64)
};

typedef struct Comparison {
    const Judge *judge;
    const Results *ours, *theirs;
    Limits limits;
    Outcome *outcome;
} Comparison;

static Comparison comparison_of(const Judge *judge, const Results *ours, const Results *theirs,
                                Outcome *outcome)
{
    return (Comparison){judge, ours, theirs,
                        ours->is_single || theirs->is_single ? SINGLE_LIMITS : DOUBLE_LIMITS, outcome};
}

/* Atoms that are beyond a limit, of which the furthest are kept. */
typedef struct Worst {
    int count;
    struct {
        int atom;
        double excess, difference;
    } first[ATOMS_NAMED];
} Worst;

static void worst_add(Worst *worst, int atom, double excess, double difference)
{
    int place = worst->count < ATOMS_NAMED ? worst->count : ATOMS_NAMED;
    worst->count++;
    excess = isnan(excess) ? (double)INFINITY : excess;
    for (; place > 0 && excess > worst->first[place - 1].excess; place--)
        if (place < ATOMS_NAMED)
            worst->first[place] = worst->first[place - 1];
    if (place < ATOMS_NAMED) {
        worst->first[place].atom = atom;
        worst->first[place].excess = excess;
        worst->first[place].difference = difference;
    }
}

typedef struct AtomList {
    char text[LIST_SIZE];
} AtomList;

/* With `unit` NULL, the names alone. */
static AtomList list_atoms(const Judge *judge, const Worst *worst, const char *unit)
{
    AtomList list = {""};
    for (int n = 0; n < worst->count && n < ATOMS_NAMED; n++) {
        char name[BW_TEXT_SIZE] = "", size[40] = "";
        (void)bw_system_get_name(judge->subject->setup.system, BW_NAME_ATOM_IN_FULL, worst->first[n].atom,
                                 name, NULL);
        if (unit)
            (void)snprintf(size, sizeof size, " by %.3g %s", worst->first[n].difference, unit);
        const size_t used = strlen(list.text);
        (void)snprintf(list.text + used, sizeof list.text - used, "%s%s%s", n ? ", " : "", name, size);
    }
    const size_t used = strlen(list.text);
    if (worst->count > ATOMS_NAMED)
        (void)snprintf(list.text + used, sizeof list.text - used, " and %d more", worst->count - ATOMS_NAMED);
    return list;
}

static Worst atoms_that_depart(const Judge *judge, int departure)
{
    Worst atoms = {0};
    for (int atom = 0; atom < judge->subject->atom_count; atom++)
        if (judge->departure[atom] & departure)
            worst_add(&atoms, atom, 0, 0);
    return atoms;
}

static int energies_agree(const Comparison *comparison, Limits limits, double ours, double theirs)
{
    double all_terms = 0;
    for (int term = 0; term < BW_ENERGY_COUNT; term++)
        all_terms += fabs(comparison->ours->energy[term]);
    const double limit = limits.energy + limits.of_term * fabs(ours) + limits.of_all_terms * all_terms;
    return fabs(ours - theirs) <= comparison->judge->tolerance * (limit + comparison->theirs->energy_digit);
}

/* Whether their EGB is what sander's formula gives. A negative Born radius gives NaN in both. */
static int is_sanders_egb(const Comparison *comparison)
{
    const Quadrature *quadrature = &comparison->judge->quadrature;
    const double theirs = comparison->theirs->energy[BW_ENERGY_GB];
    const double expected = quadrature_energy(quadrature, quadrature->sander_born);
    return isfinite(expected) ? energies_agree(comparison, SINGLE_LIMITS, expected, theirs)
                              : !isfinite(theirs);
}

#define COARSE_GRID_REASON "sander weighs the highest frequency of so coarse a PME grid differently"

/* Where the size of a departure is known or bounded. */
static int size_fits(const Comparison *comparison, int term)
{
    const Judge *judge = comparison->judge;
    const double difference = fabs(comparison->ours->energy[term] - comparison->theirs->energy[term]);
    if (term == BW_ENERGY_COULOMB)
        return difference < judge->pme_error * sqrt(judge->subject->atom_count);
    return term != BW_ENERGY_GB || is_sanders_egb(comparison);
}

/* The known departures from sander, and the terms that each can change. */
static const struct {
    int bit;
    unsigned terms;
    const char *reason;
} DEPARTURES[] = {
    {BW_DEPARTURE_ENGULFED, 1U << BW_ENERGY_GB,
     "that is what sander's two wrong signs give for engulfed atoms, where ours is the true integral"},
    {BW_DEPARTURE_RESTRAINED_POINT, 1U << BW_ENERGY_RESTRAINT,
     "sander counts the restraints on extra points"},
    {BW_DEPARTURE_TORSION_SERIES, 1U << BW_ENERGY_LJ_14 | 1U << BW_ENERGY_COULOMB_14,
     "sander counts a 1-4 pair for each term of a torsion with a negative periodicity"},
    {BW_DEPARTURE_COARSE_GRID, 1U << BW_ENERGY_COULOMB, COARSE_GRID_REASON},
};

/* Notes the departure that explains the difference in a term, and returns its bit; or returns 0. */
static int explain_term(const Comparison *comparison, int term, const char *difference)
{
    for (size_t n = 0; comparison->theirs->is_foreign && n < sizeof DEPARTURES / sizeof *DEPARTURES; n++) {
        const Worst atoms = atoms_that_depart(comparison->judge, DEPARTURES[n].bit);
        if (!(DEPARTURES[n].terms >> term & 1) || atoms.count == 0 || !size_fits(comparison, term))
            continue;
        outcome_note(comparison->outcome, VERDICT_DEPARTS, "known departure: %s; %s: %s", difference,
                     DEPARTURES[n].reason, list_atoms(comparison->judge, &atoms, NULL).text);
        return DEPARTURES[n].bit;
    }
    return 0;
}

/* Returns the bit of the departure that explains a difference, or 0. */
static int compare_term(const Comparison *comparison, int term)
{
    const double ours = comparison->ours->energy[term], theirs = comparison->theirs->energy[term];
    int departure = 0;
    if (!energies_agree(comparison, comparison->limits, ours, theirs)) {
        char difference[BW_TEXT_SIZE] = "";
        (void)snprintf(difference, sizeof difference,
                       "%s is %.4f, and %.4f in %s, a difference of %.4g kcal/mol", TERM_NAME[term], ours,
                       theirs, comparison->theirs->source, ours - theirs);
        departure = explain_term(comparison, term, difference);
        if (!departure)
            outcome_note(comparison->outcome, VERDICT_FAILED, "%s", difference);
    }
    if (!departure)
        comparison->outcome->energy = fmax(comparison->outcome->energy, fabs(ours - theirs));
    return departure;
}

static double length_of(DVec vector)
{
    return sqrt(dvec_dot(vector, vector));
}

/* `departures` are those that the energies have shown. A Born radius bears on the force of every atom. */
static void compare_forces(const Comparison *comparison, int departures)
{
    const Judge *judge = comparison->judge;
    const Results *theirs = comparison->theirs;
    const DVec *ours = comparison->ours->force;
    const int atoms = judge->subject->atom_count;
    double squares = 0;
    for (int atom = 0; atom < atoms; atom++)
        squares += dvec_dot(ours[atom], ours[atom]);
    const double scale = FORCE_SCALE + sqrt(squares / atoms);
    Worst failing = {0}, departing = {0};
    for (int atom = 0; atom < atoms; atom++) {
        const double difference = length_of(dvec_sub(ours[atom], theirs->force[atom]));
        const double limit = judge->tolerance * (comparison->limits.force * (scale + length_of(ours[atom])) +
                                                 theirs->force_digit);
        int departs = departures & (BW_DEPARTURE_ENGULFED | judge->departure[atom]);
        if (!(difference < judge->pme_error))
            departs &= ~BW_DEPARTURE_COARSE_GRID;
        if (!departs)
            comparison->outcome->force = fmax(comparison->outcome->force, difference);
        if (!(difference <= limit))
            worst_add(departs ? &departing : &failing, atom, difference, difference);
    }
    if (departing.count > 0)
        outcome_note(comparison->outcome, VERDICT_DEPARTS,
                     "known departure: %sthe forces differ from %s's: %s",
                     judge->departure[0] & BW_DEPARTURE_COARSE_GRID ? COARSE_GRID_REASON ", so " : "",
                     theirs->source, list_atoms(judge, &departing, "kcal/mol/A").text);
    if (failing.count > 0)
        outcome_note(comparison->outcome, VERDICT_FAILED, "the forces differ from %s's: %s", theirs->source,
                     list_atoms(judge, &failing, "kcal/mol/A").text);
}

/* In 1/B, which stays tame where B passes through infinity. */
static void compare_radii(const Comparison *comparison)
{
    const Judge *judge = comparison->judge;
    const double *ours = comparison->ours->born, *theirs = comparison->theirs->born;
    const double *core = judge->quadrature.parameter[BW_GB_CORE_RADIUS];
    Worst failing = {0};
    for (int atom = 0; atom < judge->subject->atom_count; atom++) {
        const double scale = fmax(1 / core[atom], fabs(1 / theirs[atom]));
        const double share = fabs(1 / ours[atom] - 1 / theirs[atom]) / scale;
        const double difference = fabs(ours[atom] - theirs[atom]);
        comparison->outcome->radius = fmax(comparison->outcome->radius, difference);
        if (!(share <= judge->tolerance * comparison->limits.radius))
            worst_add(&failing, atom, share, difference);
    }
    if (failing.count > 0)
        outcome_note(comparison->outcome, VERDICT_FAILED, "the Born radii differ from %s's: %s",
                     comparison->theirs->source, list_atoms(judge, &failing, "A").text);
}

/* sander does not stop on a negative Born radius, and with an engulfed atom it may not have one. */
static void compare_stops(const Comparison *comparison)
{
    const Results *ours = comparison->ours, *theirs = comparison->theirs;
    if (ours->stopped == theirs->stopped)
        return;
    if (theirs->is_foreign && ours->born && is_sanders_egb(comparison))
        outcome_note(
            comparison->outcome, VERDICT_DEPARTS,
            "known departure: a Born radius is not positive, so we stop; %s goes on with an EGB of %.4f",
            theirs->source, theirs->energy[BW_ENERGY_GB]);
    else
        outcome_note(comparison->outcome, VERDICT_FAILED, "%s stops, but %s does not",
                     (ours->stopped ? ours : theirs)->source, (ours->stopped ? theirs : ours)->source);
}

void compare_with_reference(const Judge *judge, const Results *ours, const Results *reference,
                            Outcome *outcome)
{
    const Comparison comparison = comparison_of(judge, ours, reference, outcome);
    if (ours->born && reference->born)
        compare_radii(&comparison);
    if (ours->stopped || reference->stopped) {
        compare_stops(&comparison);
        return;
    }
    /* These two may show in the forces alone. */
    int departures = reference->is_foreign ? BW_DEPARTURE_RESTRAINED_POINT | BW_DEPARTURE_COARSE_GRID : 0;
    for (int term = 0; term < BW_ENERGY_COUNT; term++)
        departures |= compare_term(&comparison, term);
    /* Where a radius is saturated, sander's error may be too small to show in the energy. */
    if (reference->is_foreign && atoms_that_depart(judge, BW_DEPARTURE_ENGULFED).count > 0 &&
        is_sanders_egb(&comparison))
        departures |= BW_DEPARTURE_ENGULFED;
    if (reference->force)
        compare_forces(&comparison, departures);
}

static Comparison comparison_with_quadrature(const Judge *judge, const Results *ours, Results *integral,
                                             Outcome *outcome)
{
    *integral = (Results){.source = "the quadrature", .born = judge->quadrature.born};
    Comparison comparison = comparison_of(judge, ours, integral, outcome);
    comparison.limits.radius = fmax(comparison.limits.radius, SERIES_LIMIT);
    return comparison;
}

void compare_with_quadrature(const Judge *judge, const Results *ours, Outcome *outcome)
{
    Results integral = {0};
    const Comparison comparison = comparison_with_quadrature(judge, ours, &integral, outcome);
    compare_radii(&comparison);
    if (ours->stopped)
        return;
    integral.energy[BW_ENERGY_GB] = quadrature_energy(&judge->quadrature, ours->born);
    compare_term(&comparison, BW_ENERGY_GB);
}

int stop_is_due(const Judge *judge, const Results *ours)
{
    Results integral = {0};
    const double limit = comparison_with_quadrature(judge, ours, &integral, NULL).limits.radius;
    for (int atom = 0; atom < judge->quadrature.atom_count; atom++)
        if (judge->quadrature.parameter[BW_GB_CORE_RADIUS][atom] / integral.born[atom] < limit)
            return 1;
    return 0;
}
