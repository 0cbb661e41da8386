#include "analysis/shares.h"

#include <stdlib.h>

#include "analysis/kernels.h"
#include "analysis/near.h"
#include "analysis/potential.h"
#include "analysis/solvation.h"
#include "analysis/surface.h"
#include "bonded/bonded_cpu.h"
#include "bonded/bonded_math.h"
#include "bonded/nmr_cpu.h"

/* ---- Listed terms */

static void book_bonded_terms(const Scene *scene, const Ledger *ledger, const BondedCpu *bonded,
                              ForceAccumulator *unwanted)
{
    const Cell *cell = scene_cell_of_terms(scene);
    for (int kind = 0; kind < BONDED_RESTRAINT; kind++) {
        const TermList list = topology_terms(scene->topology, kind);
        const int count = list.row->atom_count;
        for (int index = 0; index < list.count; index++) {
            TermEnergies energy;
            bonded_cpu_term(bonded, kind, index, scene->position, cell, unwanted, energy);
            const int *atom = term_atoms(&list, index);
            for (int k = 0; k < count; k++) {
                double *entry = ledger_entry(ledger, atom[k], ledger_partner(ledger, atom, count, atom[k]));
                for (int term = 0; term < ENERGY_TERMS; term++)
                    entry[term] += energy[term] / count;
            }
        }
    }
}

static bw_status book_bonded(const Scene *scene, const Ledger *ledger, Error *error)
{
    BondedCpu *bonded = NULL;
    TRY(bonded_cpu_create(scene->topology, scene->settings, &bonded, error));
    ForceAccumulator unwanted = {.force =
                                     allocate(3 * (size_t)scene->topology->atom_count, sizeof(Fixed), error)};
    if (unwanted.force)
        book_bonded_terms(scene, ledger, bonded, &unwanted);
    const bw_status status = unwanted.force ? BW_OK : BW_ERROR_MEMORY;
    free(unwanted.force);
    bonded_cpu_destroy(bonded);
    return status;
}

static void book_nmr(const Scene *scene, const Ledger *ledger, const NmrTerms *terms)
{
    const Topology *topology = scene->topology;
    nmr_cpu_sum_points(terms, topology, (Home){0}, scene->position);
    for (int r = 0; r < topology->nmr_count; r++) {
        const NmrRestraint *restraint = &topology->nmr[r];
        const double of_point =
            nmr_evaluate(terms, r, scene->step, (NmrRecording){0}) / restraint->point_count;
        const int end = nmr_members_end(topology, r);
        for (const NmrMember *member = terms->member + restraint->first_member; member < terms->member + end;
             member++)
            ledger_entry(ledger, member->atom, member->atom)[ENERGY_RESTRAINT] += of_point * member->share;
    }
}

static bw_status book_restraints(const Scene *scene, const Ledger *ledger, Error *error)
{
    const Topology *topology = scene->topology;
    for (int r = 0; r < topology->restraint_count; r++) {
        const int atom = topology->restraint[r].atom;
        const DVec apart = dvec_sub(scene->position[atom], scene->reference[r]);
        ledger_entry(ledger, atom, atom)[ENERGY_RESTRAINT] +=
            restraint_term(dvec_dot(apart, apart), topology->restraint[r].weight).energy;
    }
    NmrTerms terms;
    const bw_status status = nmr_cpu_init(&terms, topology, scene->settings, error);
    if (status == BW_OK && topology->nmr_count > 0)
        book_nmr(scene, ledger, &terms);
    nmr_cpu_free(&terms);
    return status;
}

/* ---- Pairs within the cutoff */

static void book_pairs_of(const PairModel *model, const Ledger *ledger, int i, NearAtoms near)
{
    ledger_entry(ledger, i, i)[ENERGY_GB] += self_share(model, i);
    for (const NearAtom *j = near.item; j < near.item + near.count; j++) {
        const PairShares shares = pair_shares(model, i, j);
        double *entry = ledger_entry(ledger, i, j->atom);
        entry[ENERGY_LJ] += shares.lj;
        entry[ENERGY_COULOMB] += shares.coulomb;
        entry[ENERGY_GB] += shares.gb;
    }
}

static bw_status book_pairs(const Scene *scene, const Ledger *ledger, Error *error)
{
    NearSearch search;
    Solvation solvation = {0};
    bw_status status = near_init(&search, scene, scene->settings->cutoff, error);
    if (status == BW_OK)
        status = solvation_init(&solvation, scene, error);
    if (status == BW_OK) {
#pragma omp parallel for schedule(dynamic) num_threads(scene->threads)
        for (int row = 0; row < ledger->row_count; row++)
            for (int m = ledger->row_start[row]; m < ledger->row_start[row + 1]; m++)
                book_pairs_of(&solvation.model, ledger, ledger->member[m],
                              near_atom(&search, ledger->member[m]));
    }
    solvation_free(&solvation);
    near_free(&search);
    return status;
}

/* ---- The periodic sums */

static bw_status book_ewald(const Scene *scene, const Ledger *ledger, Error *error)
{
    const Topology *topology = scene->topology;
    Potential *potential = allocate((size_t)topology->atom_count, sizeof *potential, error);
    const bw_status status = potential ? potential_of_nonbonded(scene, potential, error) : BW_ERROR_MEMORY;
    for (int i = 0; status == BW_OK && i < topology->atom_count; i++)
        ledger_entry(ledger, i, i)[ENERGY_COULOMB] += topology->charge[i] * potential[i].value / 2;
    free(potential);
    return status;
}

static bw_status book_tail(const Scene *scene, const Ledger *ledger, Error *error)
{
    const Topology *topology = scene->topology;
    const size_t types = (size_t)topology->lj_type_count;
    double *population = allocate(2 * types, sizeof *population, error);
    if (!population)
        return BW_ERROR_MEMORY;
    double *dispersion = population + types; /* of one atom of a type with all atoms */
    for (int i = 0; i < topology->atom_count; i++)
        population[topology->lj_type[i]]++;
    for (size_t pair = 0; pair < types * types; pair++)
        dispersion[pair / types] += topology->lj_b[pair] * population[pair % types];
    const double factor = -2 * PI / (3 * pow(scene->settings->cutoff, 3) * scene->cell->volume);
    for (int i = 0; i < topology->atom_count; i++)
        ledger_entry(ledger, i, i)[ENERGY_LJ] += factor * dispersion[topology->lj_type[i]];
    free(population);
    return BW_OK;
}

/* ---- All */

static bw_status blame_row(const Scene *scene, const Ledger *ledger, size_t row, Error *error)
{
    const int atom = ledger->member[ledger->row_start[row]];
    if (!ledger->residue_of)
        return scene_blame(scene, atom, error);
    return FAIL(error, BW_ERROR_UNSTABLE,
                "the energy of residue %d is not finite. Check it for overlapping atoms.",
                ledger->residue_of[atom] + 1);
}

static bw_status check_finite(const Scene *scene, const Ledger *ledger, Error *error)
{
    for (size_t e = 0; e < (size_t)ledger->row_count * ledger->column_count; e++)
        for (int term = 0; term < ENERGY_TERMS; term++)
            if (!isfinite(ledger->entry[e][term]))
                return blame_row(scene, ledger, e / ledger->column_count, error);
    return BW_OK;
}

/* The terms that have kernels. */
static bw_status book_terms(const Scene *scene, const Ledger *ledger, BookedTerms terms, Error *error)
{
    int is_done = 0;
    if (scene->kernels)
        TRY(kernels_book(scene, ledger, terms, &is_done, error));
    if (is_done)
        return BW_OK;
    if (terms == BOOK_ALL) {
        TRY(book_bonded(scene, ledger, error));
        TRY(book_pairs(scene, ledger, error));
    }
    return surface_book(scene, ledger, error);
}

static bw_status book_surface(const Scene *scene, const Ledger *ledger, Error *error)
{
    return book_terms(scene, ledger, BOOK_SURFACE, error);
}

bw_status shares_book(const Scene *scene, const Ledger *ledger, Error *error)
{
    const Settings *settings = scene->settings;
    if (scene->topology->target || settings_have_field(settings))
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "the energy of a target or an electric field is not shared among atoms");
    TRY(book_terms(scene, ledger, BOOK_ALL, error));
    TRY(book_restraints(scene, ledger, error));
    if (scene->cell && (settings->terms & TERM_COULOMB))
        TRY(book_ewald(scene, ledger, error));
    if (scene->cell && (settings->terms & TERM_LJ) && settings->pme.tail_correction)
        TRY(book_tail(scene, ledger, error));
    return check_finite(scene, ledger, error);
}

typedef bw_status Booking(const Scene *scene, const Ledger *ledger, Error *error);

static bw_status book_by_atom(const Scene *scene, Booking *book, TermEnergies *energy, Error *error)
{
    const int atoms = scene->topology->atom_count;
    int *number = allocate((size_t)atoms + 1, sizeof *number, error);
    if (!number)
        return BW_ERROR_MEMORY;
    for (int i = 0; i <= atoms; i++)
        number[i] = i;
    const Ledger ledger = {.row_count = atoms,
                           .column_count = 1,
                           .row_of = number,
                           .row_start = number,
                           .member = number,
                           .entry = energy};
    const bw_status status = book(scene, &ledger, error);
    free(number);
    return status;
}

bw_status shares_of_atoms(const Scene *scene, TermEnergies *energy, Error *error)
{
    return book_by_atom(scene, shares_book, energy, error);
}

bw_status shares_total_surface(const Scene *scene, double *energy, Error *error)
{
    const int atoms = scene->topology->atom_count;
    TermEnergies *share = allocate((size_t)atoms, sizeof *share, error);
    const bw_status status = share ? book_by_atom(scene, book_surface, share, error) : BW_ERROR_MEMORY;
    *energy = 0;
    for (int i = 0; status == BW_OK && i < atoms; i++)
        *energy += share[i][ENERGY_SURFACE];
    free(share);
    return status;
}
