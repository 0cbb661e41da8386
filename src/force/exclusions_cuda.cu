#include "force/exclusions_cuda.cuh"

#include <algorithm>
#include <stdlib.h>

#include "pme/pme_math.h"

constexpr int EXCLUSION_THREADS = 128;
/* Beside the pair kernel, one thread would take longer over a solute atom's partners than a small system's
 * step. */
constexpr int PARTS = 6, MOST_SPLIT_ATOMS = 16384;

DEVICE_INLINE PairTerm excluded_term(PMEFloat r2, PMEFloat charge_product, float beta)
{
    return ewald_excluded_term(r2, charge_product, beta);
}

DEVICE_INLINE PairTerm excluded_term(PMEFloat r2, PMEFloat charge_product, const ProlatePairs &prolate)
{
    return prolate_excluded_term(r2, charge_product, &prolate);
}

#if __CUDA_ARCH__ == 750
constexpr int EXCLUSION_BLOCKS = 8; /* all that a multiprocessor holds */
#else
constexpr int EXCLUSION_BLOCKS = 9;
#endif

/* A thread meets an atom's excluded partners, so that a pair is computed twice but costs no atomics of its
 * own. The first threads take the further parts of the split atoms, and the others a home atom each. */
template <bool IMAGES, typename Split>
static __global__ void __launch_bounds__(EXCLUSION_THREADS, IMAGES ? 4 : EXCLUSION_BLOCKS)
    cancel_exclusions(Exclusions exclusions, DeviceSystem system, ClusterList list, const float *charge,
                      Split split, bool with_sums)
{
    const int index = thread_index(), of_home = index - (PARTS - 1) * exclusions.split_end;
    const int part = of_home < 0 ? 1 + index % (PARTS - 1) : 0;
    const int own = of_home >= 0                                ? home_atom_at(system, of_home)
                    : is_home(system.home, index / (PARTS - 1)) ? index / (PARTS - 1)
                                                                : -1;
    const int atom = max(own, 0), step = atom < exclusions.split_end ? PARTS : 1;
    const bool is_rigid = exclusions.omits_rigid && exclusions.is_rigid[atom];
    if (is_rigid && !with_sums)
        return grid_dependency_wait();
    const int first = list.exclusion_start[atom] + part;
    const int last = own >= 0 ? list.exclusion_start[atom + 1] : first;
    const PMEFloat own_charge = charge[atom];
    grid_dependency_wait();

    const DVec here = system.position[atom];
    Vec force = vec(0, 0, 0);
    PMEFloat energy = 0;
    float virial[TENSOR_SIZE] = {};
#pragma unroll 2
    for (int k = first; k < last; k += step) {
        const int other = list.exclusion[k];
        const DVec there = system.position[other];
        const Vec r = vec_between(here, IMAGES ? cell_image_near(&system.status->cell, there, here) : there);
        const PairTerm term = excluded_term(vec_dot(r, r), own_charge * charge[other], split);
        force = vec_add_scaled(force, r, term.scale);
        energy += term.energy;
        add_outer_product(virial, r, vec_scale(r, term.scale));
    }
    if (last > first && !is_rigid)
        add_force(system, atom, force);
    if (exclusions.omits_rigid && exclusions.set_aside && own >= 0 && part == 0)
        exclusions.set_aside[atom] = is_rigid ? dvec(force.x, force.y, force.z) : dvec(0, 0, 0);
    if (with_sums)
        add_each(&block_sums(system)->energy[ENERGY_COULOMB], 0.5f * energy);
    if (with_sums && !system.skips_virial)
        add_each_virial(block_sums(system), virial, -0.25f);
}

void exclusions_init(Exclusions *exclusions, const Topology *topology)
{
    const int *const start = topology->exclusion_start;
    int end = topology->atom_count;
    while (end > 0 && start[end] - start[end - 1] <= PARTS)
        end--;
    exclusions->exist = start[topology->atom_count] > 0;
    exclusions->split_end = end <= MOST_SPLIT_ATOMS ? end : 0;
}

static bool excludes_only_itself(const Topology *topology, const int atom[3])
{
    int pairs = 0;
    for (int site = 0; site < 3; site++)
        for (int k = topology->exclusion_start[atom[site]]; k < topology->exclusion_start[atom[site] + 1];
             k++, pairs++)
            if (std::count(atom, atom + 3, topology->exclusion[k]) == 0)
                return false;
    return pairs > 0;
}

bw_status exclusions_find_rigid(Exclusions *exclusions, const Topology *topology, const int *water,
                                int stride, int waters, Arena *arena, Error *error)
{
    bool *const is_rigid = (bool *)allocate((size_t)topology->atom_count, sizeof *is_rigid, error);
    if (!is_rigid)
        return BW_ERROR_MEMORY;
    bool has_any = false;
    for (int w = 0; w < waters; w++, water += stride)
        if (*std::min_element(water, water + 3) >= exclusions->split_end &&
            excludes_only_itself(topology, water))
            has_any = is_rigid[water[0]] = is_rigid[water[1]] = is_rigid[water[2]] = true;
    int &end = exclusions->flexible_end = topology->atom_count;
    while (end > 0 && is_rigid[end - 1])
        end--;
    const bw_status status =
        has_any ? arena_upload(arena, &exclusions->is_rigid, is_rigid, (size_t)topology->atom_count, error)
                : BW_OK;
    free(is_rigid);
    return status;
}

void exclusions_enqueue(Exclusions exclusions, const PairParameters &pairs, const ClusterList &list,
                        const float *charge, const DeviceSystem &system, bool with_sums, bool images,
                        Queue *queue)
{
    if (!exclusions.exist)
        return;
    exclusions.omits_rigid &= exclusions.is_rigid != NULL;
    const int threads = exclusions.omits_rigid && !with_sums && !system.home_atom ? exclusions.flexible_end
                                                                                  : system.home_count;
    queue_stage(queue, "exclusions");
    const auto launch_with = [&](auto split) {
        using Split = decltype(split);
        launch(queue, images ? cancel_exclusions<true, Split> : cancel_exclusions<false, Split>,
               shape_for((PARTS - 1) * exclusions.split_end + threads, EXCLUSION_THREADS), exclusions, system,
               list, charge, split, with_sums);
    };
    if (pairs.is_prolate)
        launch_with(pairs.prolate);
    else
        launch_with(pairs.beta);
}
