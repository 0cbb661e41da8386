#include "bonded/bonded_cuda.cuh"

#include <stdlib.h>
#include <string.h>

#include "bonded/cmap.h"
#include "bonded/terms_cuda.cuh"

constexpr int BONDED_THREADS = 64;

/* A thread owns a term. */
template <bool has_choice, bool with_sums, bool images>
static __global__ void __launch_bounds__(BONDED_THREADS)
    add_bonded_terms(Bonded bonded, DeviceSystem system, int begin, int end, bool runs_beside,
                     bool has_window)
{
    __shared__ ForceWindow windows[BONDED_THREADS / WARP];
    const int index = begin + thread_index();
    const int entry = min(index, end - 1), number = has_choice ? bonded.chosen[entry] : entry;
    BondedTerm term = bonded.term[has_choice ? max(number, 0) : number];
    if (has_choice && number < 0)
        term.atom.x = -1;
    if (runs_beside) {
        launch_dependents();
        acquire_finished_work();
    } else {
        grid_dependency_wait();
    }
    if (index < end)
        add_bonded_term<images>(bonded, system, index, term, with_sums,
                                has_window ? windows + threadIdx.x / WARP : NULL);
    if (runs_beside && blockIdx.x == 0)
        grid_dependency_wait();
}

static float bits_of(int value)
{
    float bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static BondedTerm term_of(const int *atom, int atoms, double x, double y = 0, double z = 0, double w = 0)
{
    return BondedTerm{make_int4(atom[0], atom[1], atoms > 2 ? atom[2] : -1, atoms > 3 ? atom[3] : -1),
                      make_float4((float)x, (float)y, (float)z, (float)w)};
}

/* Where a map's patches begin; for the number of maps, how many numbers there are. */
static int patch_start(const Topology *topology, int map)
{
    int start = 0;
    for (int m = 0; m < map; m++)
        start += topology->cmap_grid[m].resolution * topology->cmap_grid[m].resolution * CMAP_PATCH_SIZE;
    return start;
}

static BondedTerm cmap_term_of(const Topology *topology, const Cmap &cmap)
{
    BondedTerm term = term_of(cmap.atom, 4, 0);
    term.parameter = make_float4(bits_of(cmap.atom[4]), bits_of(patch_start(topology, cmap.map)),
                                 bits_of(topology->cmap_grid[cmap.map].resolution), 0);
    return term;
}

static BondedTerm pair14_term_of(const Topology *topology, const Settings *settings, const Pair14 &pair)
{
    const int i = pair.atom[0], j = pair.atom[1];
    const int types = topology->lj_type[i] * topology->lj_type_count + topology->lj_type[j];
    const double dielectric = settings->solvent == SOLVENT_GB ? settings->gb.solute_dielectric : 1;
    return term_of(pair.atom, 2, pair.coulomb_scale * topology->charge[i] * topology->charge[j] / dielectric,
                   pair.lj_scale * (topology->lj14_a ? topology->lj14_a : topology->lj_a)[types],
                   pair.lj_scale * (topology->lj14_b ? topology->lj14_b : topology->lj_b)[types]);
}

/* The number of a restraint takes the place of a second atom. */
static BondedTerm restraint_term_of(const Restraint &restraint, int number)
{
    const int atom_and_number[2] = {restraint.atom, number};
    return term_of(atom_and_number, 2, restraint.weight);
}

static BondedTerm padding_term()
{
    const int nobody[2] = {-1, -1};
    return term_of(nobody, 2, 0);
}

static BondedTerm pack_term(const Topology *topology, const Settings *settings, const TermList &list, int n)
{
    const void *term = term_at(&list, n);
    switch (list.row->form) {
    case FORM_BOND:
    case FORM_ANGLE:
    case FORM_IMPROPER: {
        const double *parameter = term_parameters(&list, n);
        return term_of(term_atoms(&list, n), list.row->atom_count, parameter[0], parameter[1]);
    }
    case FORM_TORSION: {
        const Torsion &torsion = *(const Torsion *)term;
        return term_of(torsion.atom, 4, torsion.k, cos(torsion.phase), sin(torsion.phase),
                       torsion.periodicity);
    }
    case FORM_PAIR14:
        return pair14_term_of(topology, settings, *(const Pair14 *)term);
    case FORM_CMAP:
        return cmap_term_of(topology, *(const Cmap *)term);
    case FORM_RESTRAINT:
        return restraint_term_of(*(const Restraint *)term, n);
    }
    return padding_term();
}

bw_status bonded_cuda_reload(const Bonded *bonded, const Topology *topology, const Settings *settings,
                             Arena *arena, Error *error)
{
    const size_t total = (size_t)bonded->end[BONDED_KINDS - 1];
    BondedTerm *term = (BondedTerm *)allocate(total, sizeof *term, error);
    if (!term)
        return BW_ERROR_MEMORY;
    for (int kind = 0, index = 0; kind < BONDED_KINDS; kind++) {
        const TermList list = topology_terms(topology, kind);
        for (int n = 0; index < bonded->end[kind]; n++)
            term[index++] = n < list.count ? pack_term(topology, settings, list, n) : padding_term();
    }
    const bw_status status = arena_copy(arena, bonded->term, term, total * sizeof *term, error);
    free(term);
    return status;
}

static bw_status upload_patches(Bonded *bonded, const Topology *topology, Arena *arena, Error *error)
{
    const size_t count = (size_t)patch_start(topology, topology->cmap_grid_count);
    double *exact = (double *)allocate(count, sizeof(double) + sizeof(float), error);
    if (!exact)
        return BW_ERROR_MEMORY;
    float *rounded = (float *)(exact + count);
    bw_status status = BW_OK;
    for (int map = 0; map < topology->cmap_grid_count && status == BW_OK; map++)
        status = cmap_build_patches(&topology->cmap_grid[map], exact + patch_start(topology, map), error);
    for (size_t k = 0; k < count; k++)
        rounded[k] = (float)exact[k];
    if (status == BW_OK)
        status = arena_upload(arena, &bonded->cmap_patches, rounded, count, error);
    free(exact);
    return status;
}

static bw_status upload_references(Bonded *bonded, const Topology *topology, Arena *arena, Error *error)
{
    const size_t count = (size_t)topology->restraint_count;
    DVec *reference = (DVec *)allocate(count, sizeof *reference, error);
    if (!reference)
        return BW_ERROR_MEMORY;
    for (size_t r = 0; r < count; r++)
        reference[r] = topology->restraint[r].reference;
    const bw_status status = arena_upload(arena, &bonded->reference, reference, count, error);
    free(reference);
    return status;
}

bw_status bonded_cuda_create(Bonded *bonded, const Topology *topology, const Settings *settings, Arena *arena,
                             Error *error)
{
    int total = 0;
    for (int kind = 0; kind < BONDED_KINDS; kind++)
        bonded->end[kind] = total += ceil_div(topology_terms(topology, kind).count, WARP) * WARP;
    bonded->part = Range{0, total};
    TRY(arena_allocate(arena, &bonded->term, (size_t)total, FILL_WORK, error));
    TRY(upload_patches(bonded, topology, arena, error));
    TRY(upload_references(bonded, topology, arena, error));
    return bonded_cuda_reload(bonded, topology, settings, arena, error);
}

template <bool images> static auto kernel_for(const Bonded &bonded, bool with_sums)
{
    if (bonded.chosen)
        return with_sums ? add_bonded_terms<true, true, images> : add_bonded_terms<true, false, images>;
    return with_sums ? add_bonded_terms<false, true, images> : add_bonded_terms<false, false, images>;
}

void bonded_cuda_enqueue(const Bonded &bonded, const DeviceSystem &system, BondedKind first, BondedKind last,
                         bool with_sums, bool images, Queue *queue)
{
    const int begin = max(first ? bonded.end[first - 1] : 0, bonded.part.first),
              end = min(bonded.end[last - 1], bonded.part.end);
    if (begin >= end)
        return;
    queue_stage(queue, "bonded");
    launch(queue, images ? kernel_for<true>(bonded, with_sums) : kernel_for<false>(bonded, with_sums),
           shape_for(end - begin, BONDED_THREADS), bonded, system, begin, end, queue->runs_beside != 0,
           !system.local_position);
}
