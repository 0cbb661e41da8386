/* Alchemy's set-up on the GPU: the topology that the plain kernels take, and the tables of its own. */
#include <limits.h>
#include <stdlib.h>

#include "core/buckets.h"
#include "force/alchemy_tables_cuda.cuh"

/* Calls list(add) twice, to count the items and to collect them, and then use(items, count). */
template <typename T, typename List, typename Use>
static bw_status with_items(List list, Use use, Error *error)
{
    size_t count = 0;
    list([&](const T &) { count++; });
    if (count > INT_MAX / 2)
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "the regions (timask1, timask2) have too many pairs of atoms for a GPU");
    T *const items = (T *)allocate(count, sizeof(T), error);
    if (!items)
        return BW_ERROR_MEMORY;
    T *next = items;
    list([&](const T &item) { *next++ = item; });
    const bw_status status = use(items, count);
    free(items);
    return status;
}

/* A list that is on the GPU already is overwritten, and must keep its length. */
template <typename T, typename List>
static bw_status upload(Arena *arena, const T **item, int *length, List list, Error *error)
{
    const auto copy = [&](const T *items, size_t count) {
        if (length)
            *length = (int)count;
        return *item ? arena_copy(arena, (void *)*item, items, count * sizeof(T), error)
                     : arena_upload(arena, item, items, count, error);
    };
    return with_items<T>(list, copy, error);
}

template <typename T, typename List>
static bw_status upload(Arena *arena, DeviceList<T> *to, List list, Error *error)
{
    return upload(arena, &to->item, &to->count, list, error);
}

/* ---- The plain topology */

/* Under PME the pair list masks the perturbed atoms, and they have no exclusions. Without a cell they
 * exclude all atoms. */
static bw_status hide_pairs(AlchemyParts *parts, Error *error)
{
    const Topology *whole = parts->whole;
    const auto list = [&](auto add) {
        for (int i = 0; i < whole->atom_count; i++) {
            for (int e = whole->exclusion_start[i]; e < whole->exclusion_start[i + 1]; e++)
                if (const int j = whole->exclusion[e]; i < j && !whole->ti_region[i] && !whole->ti_region[j])
                    add(make_int2(i, j));
            const bool excludes_all = whole->ti_region[i] && parts->settings->solvent != SOLVENT_PME;
            for (int j = 0; excludes_all && j < whole->atom_count; j++)
                add(make_int2(i, j));
        }
    };
    const auto set = [&](const int2 *pairs, size_t count) {
        return topology_set_exclusions(&parts->plain, (const int(*)[2])pairs, count, error);
    };
    return with_items<int2>(list, set, error);
}

static void hide_restraints(AlchemyParts *parts)
{
    const Topology *whole = parts->whole;
    for (int r = 0; r < whole->restraint_count; r++)
        parts->plain.restraint[r].weight =
            whole->ti_region[whole->restraint[r].atom] ? 0 : whole->restraint[r].weight;
}

bw_status alchemy_cuda_create(ForceCuda *forces, Error *error)
{
    const Topology *whole = forces->topology;
    forces->alchemy = (AlchemyCuda *)allocate(1, sizeof(AlchemyCuda), error);
    if (!forces->alchemy)
        return BW_ERROR_MEMORY;
    if (whole->lj_type_count > SHRT_MAX)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "the system has %d Lennard-Jones types; a GPU takes %d",
                    whole->lj_type_count, SHRT_MAX);
    AlchemyParts *parts = &forces->alchemy->parts;
    TRY(alchemy_parts_init(parts, whole, forces->settings, error));
    Topology &plain = parts->plain;
    for (int m = 0; m < plain.nmr_member_count; m++)
        plain.nmr_member[m].atom = particle_of(whole, plain.nmr_member[m].atom);
    for (int c = 0; c < plain.closure_count; c++)
        for (int &atom : plain.closure[c].atom)
            atom = particle_of(whole, atom);
    hide_restraints(parts);
    forces->topology = &plain;
    return hide_pairs(parts, error);
}

/* ---- The tables */

/* Calls visit(particle, atoms) for each particle in a region, with its atom of each side or -1. */
template <typename Visit> static void for_each_particle(const AlchemyParts &parts, Visit visit)
{
    const Topology *whole = parts.whole;
    const Twins *twins = whole->twins;
    for (int k = 0; k < parts.perturbed_count; k++) {
        const int atom = parts.perturbed[k], side = whole->ti_region[atom] - 1;
        if (atom_is_soft(whole, atom))
            visit(atom, side == 0 ? Twins{{atom, -1}} : Twins{{-1, atom}});
        else if (side == 0)
            visit(atom, *twins++);
    }
}

/* Calls visit(particle, side, atom) for each perturbed atom. */
template <typename Visit> static void for_each_atom(const AlchemyParts &parts, Visit visit)
{
    for_each_particle(parts, [&](int particle, Twins atoms) {
        for (int side = 0; side < REGIONS; side++)
            if (atoms.atom[side] >= 0)
                visit(particle, side, atoms.atom[side]);
    });
}

/* Of two perturbed atoms, the one on the lower particle has their pair. */
template <typename Visit> static void for_each_excluded(const Topology *whole, int atom, Visit visit)
{
    for (int e = whole->exclusion_start[atom]; e < whole->exclusion_start[atom + 1]; e++) {
        const int region = whole->ti_region[whole->exclusion[e]],
                  other = particle_of(whole, whole->exclusion[e]);
        if (region == 0 || (region == whole->ti_region[atom] && other > particle_of(whole, atom)))
            visit(other);
    }
}

static bool excludes(const Topology *whole, int atom, int other)
{
    const int *start = whole->exclusion_start + atom;
    return start[1] > start[0] && bsearch(&other, whole->exclusion + start[0], (size_t)(start[1] - start[0]),
                                          sizeof other, compare_ints);
}

static bw_status upload_pairs(const AlchemyParts &parts, AlchemyTables *tables, Arena *arena, Error *error)
{
    const Topology *whole = parts.whole;
    const auto atoms = [&](auto add) {
        int listed = 0;
        for_each_atom(parts, [&](int particle, int side, int atom) {
            PerturbedAtom entry = {particle, side, {listed, listed}, {INT_MAX, 0}};
            for_each_excluded(whole, atom, [&](int other) {
                entry.excluded.end = ++listed;
                entry.span = Range{min(entry.span.first, other), max(entry.span.end, other + 1)};
            });
            add(entry);
        });
    };
    const auto pairs = [&](auto add) {
        for_each_atom(parts, [&](int particle, int side, int atom) {
            for_each_excluded(whole, atom, [&](int other) { add(ListedPair{particle, other, side, 1}); });
        });
        for (int i = 0; i < parts.perturbed_count; i++) {
            const int atom = parts.perturbed[i], region = whole->ti_region[atom];
            for (int j = i + 1; atom_is_soft(whole, atom) && j < parts.perturbed_count; j++)
                if (const int other = parts.perturbed[j]; whole->ti_region[other] == region &&
                                                          atom_is_soft(whole, other) &&
                                                          !excludes(whole, atom, other))
                    add(ListedPair{atom, other, region - 1, 0});
        }
    };
    TRY(upload(arena, &tables->atoms, atoms, error));
    return upload(arena, &tables->pairs, pairs, error);
}

static Occupant occupant_for(const AlchemyParts &parts, int atom)
{
    const Topology *whole = parts.whole;
    const Settings *settings = parts.settings;
    /* Without GB the charges include the dielectric. */
    const double dielectric = settings->solvent == SOLVENT_GB ? settings->gb.solute_dielectric : 1;
    return Occupant{settings->terms & TERM_COULOMB ? (float)(whole->charge[atom] / sqrt(dielectric)) : 0,
                    (short)whole->lj_type[atom],
                    atom_is_soft(whole, atom) ? PRESENCE_SOFT
                    : whole->ti_region[atom]  ? PRESENCE_TWIN
                                              : PRESENCE_COMMON};
}

static bw_status upload_particles(const AlchemyParts &parts, AlchemyTables *tables, Arena *arena,
                                  Error *error)
{
    const Topology *whole = parts.whole;
    const auto particles = [&](auto add) {
        for (int atom = 0; atom < whole->atom_count; atom++)
            add(particle_of(whole, atom));
    };
    const auto common = [&](auto add) {
        for (int entry = 0; entry < REGIONS * whole->atom_count; entry++)
            add(whole->ti_region[entry / REGIONS] ? Occupant{} : occupant_for(parts, entry / REGIONS));
    };
    const auto with_perturbed = [&](Occupant *occupant, size_t count) {
        for_each_atom(parts, [&](int particle, int side, int atom) {
            occupant[REGIONS * particle + side] = occupant_for(parts, atom);
        });
        return arena_upload(arena, &tables->occupant, occupant, count, error);
    };
    const auto lj = [&](auto add) {
        const double scale = parts.settings->terms & TERM_LJ ? 1 : 0;
        for (int k = 0; k < whole->lj_type_count * whole->lj_type_count; k++)
            add(make_float2((float)(scale * whole->lj_a[k]), (float)(scale * whole->lj_b[k])));
    };
    const auto differences = [&](auto add) {
        for_each_particle(parts, [&](int particle, Twins atoms) {
            double charge = 0;
            for (const int atom : atoms.atom)
                charge += atom >= 0 ? alchemy_charge_difference(&parts, atom) : 0;
            if (charge != 0 && parts.settings->solvent == SOLVENT_PME && parts.settings->terms & TERM_COULOMB)
                add(ChargeDifference{particle, (float)charge});
        });
    };
    TRY(upload(arena, &tables->particle_of, nullptr, particles, error));
    TRY(with_items<Occupant>(common, with_perturbed, error));
    TRY(upload(arena, &tables->lj, nullptr, lj, error));
    return upload(arena, &tables->differences, differences, error);
}

static bw_status upload_restraints(AlchemyCuda *alchemy, Arena *arena, Error *error)
{
    const Topology *whole = alchemy->parts.whole;
    const auto list = [&](auto add) {
        for (int r = 0; r < whole->restraint_count; r++)
            if (const Restraint &restraint = whole->restraint[r]; whole->ti_region[restraint.atom])
                add(PerturbedRestraint{particle_of(whole, restraint.atom), r, (float)restraint.weight,
                                       alchemy_class_of(whole, &restraint.atom, 1)});
    };
    return upload(arena, &alchemy->tables.restraints, list, error);
}

static bw_status upload_tables(AlchemyCuda *alchemy, Arena *arena, Error *error)
{
    const AlchemyParts &parts = alchemy->parts;
    const Topology *whole = parts.whole;
    const Settings *settings = parts.settings;
    AlchemyTables &tables = alchemy->tables;
    tables.lj_types = whole->lj_type_count;
    tables.cutoff = (float)settings->cutoff;
    tables.beta = settings->solvent == SOLVENT_PME ? (float)settings->pme.ewald_coefficient : 0;
    tables.lj_softness = (float)settings->alchemy.lj_softness;
    tables.coulomb_softness = (float)settings->alchemy.coulomb_softness;
    tables.mixed_soft_terms = settings->alchemy.mixed_soft_terms;
    TRY(arena_allocate(arena, &tables.weights, 1, FILL_WORK, error));
    TRY(arena_allocate(arena, &tables.sums, 1, FILL_ZERO, error));
    TRY(upload_particles(parts, &tables, arena, error));
    TRY(upload_pairs(parts, &tables, arena, error));
    TRY(upload_restraints(alchemy, arena, error));
    for (int s = 0; s < TERM_SETS; s++)
        TRY(bonded_cuda_create(&tables.set[s], &parts.set[s], settings, arena, error));

    const auto nmr = [&](auto add) {
        for (int r = 0; r < whole->nmr_count; r++)
            if (const AlchemyClass touched = alchemy_class_of_nmr(whole, r); touched.region)
                add(PerturbedNmr{r, touched});
    };
    TRY(upload(arena, &alchemy->nmr, nmr, error));
    alchemy->twins.count = whole->twin_count;
    TRY(arena_upload(arena, &alchemy->twins.item, whole->twins, (size_t)whole->twin_count, error));
    TRY(arena_allocate(arena, &alchemy->old_velocity, (size_t)parts.perturbed_count, FILL_WORK, error));
    return arena_allocate(arena, &alchemy->results, 1, FILL_ZERO, error);
}

/* Every rank needs the perturbed particles, and the first also the common atoms in their listed terms. */
static bw_status pin_atoms(const AlchemyCuda *alchemy, DomainCuda *domain, Arena *arena, Error *error)
{
    const AlchemyParts &parts = alchemy->parts;
    const auto list = [&](auto add) {
        for_each_particle(parts, [&](int particle, Twins) { add(particle); });
        if (!alchemy->is_first_rank)
            return;
        const auto add_common = [&](int atom) {
            if (!parts.whole->ti_region[atom])
                add(atom);
        };
        for_each_atom(parts, [&](int, int, int atom) { for_each_excluded(parts.whole, atom, add_common); });
        for (const Topology &set : parts.set)
            for (int kind = 0; kind < BONDED_RESTRAINT; kind++) {
                const TermList terms = topology_terms(&set, kind);
                for (int k = 0; k < terms.count * terms.row->atom_count; k++)
                    add_common(term_atoms(&terms, k / terms.row->atom_count)[k % terms.row->atom_count]);
            }
    };
    return upload(arena, &domain->pinned_atom, &domain->pinned_count, list, error);
}

bw_status alchemy_cuda_complete(ForceCuda *forces, const Queue *queue, Error *error)
{
    AlchemyCuda *alchemy = forces->alchemy;
    const Topology *whole = alchemy->parts.whole;
    alchemy->is_first_rank = !forces->ranks || comm_of(forces->ranks)->rank == 0;
    TRY(upload_tables(alchemy, forces->arena, error));
    if (alchemy->nmr.count)
        TRY(arena_allocate(forces->arena, &forces->nmr.whole_energy, (size_t)whole->nmr_count, FILL_WORK,
                           error));
    if (!queue->is_borrowed && forces->bonded_branch.mark)
        TRY(branch_create(&alchemy->branch, error));
    if (forces->domain)
        TRY(pin_atoms(alchemy, forces->domain, forces->arena, error));
    if (!forces->gb) {
        forces->pme.list.masked_type = whole->lj_type_count;
        forces->pme.constants = NULL; /* ours follow lambda */
        TRY(mesh_fit_charges(&forces->pme.mesh, whole, forces->arena, error));
        TRY(difference_grid_create(forces, error));
    }
    return alchemy_cuda_set_lambdas(forces, &forces->settings->alchemy.lambdas, error);
}

void alchemy_cuda_destroy(ForceCuda *forces)
{
    AlchemyCuda *alchemy = forces->alchemy;
    if (!alchemy)
        return;
    branch_destroy(&alchemy->branch);
    solver_destroy(&alchemy->grid.solver);
    alchemy_parts_free(&alchemy->parts);
    free(alchemy);
}

bw_status alchemy_cuda_set_lambdas(ForceCuda *forces, const Lambdas *lambdas, Error *error)
{
    AlchemyCuda *alchemy = forces->alchemy;
    AlchemyParts &parts = alchemy->parts;
    alchemy_parts_set_lambdas(&parts, lambdas);
    const auto nmr_weights = [&](auto add) {
        for (int r = 0; r < parts.whole->nmr_count; r++)
            add(alchemy_weight_of(alchemy_class_of_nmr(parts.whole, r), parts.weights.progress));
    };
    if (alchemy->nmr.count)
        TRY(upload(forces->arena, &forces->nmr.weight, nullptr, nmr_weights, error));
    TRY(arena_copy(forces->arena, (void *)alchemy->tables.weights, &parts.weights, sizeof parts.weights,
                   error));
    if (forces->gb)
        return BW_OK;
    for_each_particle(parts, [&](int particle, Twins atoms) {
        parts.plain.charge[particle] = 0;
        for (const int atom : atoms.atom)
            parts.plain.charge[particle] += atom >= 0 ? alchemy_mixed_charge(&parts, atom) : 0;
    });
    return sorter_load_charges(&forces->pme.sorter, &parts.plain, forces->settings, forces->arena, error);
}

bw_status alchemy_cuda_reload(ForceCuda *forces, Error *error)
{
    hide_restraints(&forces->alchemy->parts);
    TRY(upload_restraints(forces->alchemy, forces->arena, error));
    return bonded_cuda_reload(&forces->bonded, forces->topology, forces->settings, forces->arena, error);
}

/* A thread owns a pair of twins. */
static __global__ void copy_twins(DeviceList<Twins> twins, const DVec *from, DVec *to)
{
    grid_dependency_wait();
    if (thread_index() >= twins.count)
        return;
    const Twins pair = twins.item[thread_index()];
    to[pair.atom[1]] = from[pair.atom[0]];
}

void alchemy_cuda_copy_twins(const ForceCuda *forces, const DVec *from, DVec *to, Queue *queue)
{
    if (forces->alchemy && forces->alchemy->twins.count)
        launch(queue, copy_twins, shape_for(forces->alchemy->twins.count, ALCHEMY_THREADS),
               forces->alchemy->twins, from, to);
}
