/* Sets up the stages of gb/stages_cpu.h, and runs them on threads. */
#include "gb/gb_cpu.h"

#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

#include "gb/radius_check.h"
#include "gb/stages_cpu.h"

/* Fewer tiles than this are not worth a thread. */
enum {
    TILES_PER_THREAD = 4
};

void gb_cpu_destroy(GbCpu *gb)
{
    if (!gb)
        return;
    for (int t = 0; gb->thread && t < gb->thread_count; t++)
        free(gb->thread[t].tally.force);
    free(gb->thread);
    free(gb->atom);
    free(gb->lcpo);
    free(gb->box);
    free(gb->born);
    free(gb);
}

bw_status gb_cpu_reload(GbCpu *gb, Error *error)
{
    TRY(gb_check_radii(gb->topology, gb->settings, NULL, NULL, error));
    gb->radius_reach = gb->model.radius_cutoff;
    for (int i = 0; gb->model.has_born_radii && i < gb->topology->atom_count; i++) {
        gb->atom[i] = gb_atom(gb->topology, gb->settings, i);
        gb->radius_reach = fmax(gb->radius_reach, gb->model.radius_cutoff + gb->atom[i].screen);
    }
    return BW_OK;
}

static bw_status set_up(GbCpu *gb, Error *error)
{
    const size_t atoms = (size_t)gb->topology->atom_count;
    gb->model = gb_model(gb->settings);
    gb->tile_count = (gb->topology->atom_count + CPU_TILE - 1) / CPU_TILE;
    const int wanted = gb->settings->threads > 0 ? gb->settings->threads : omp_get_max_threads();
    const int useful = 1 + gb->tile_count / TILES_PER_THREAD;
    gb->thread_count = wanted < useful ? wanted : useful;

    gb->atom = allocate(atoms, sizeof *gb->atom, error);
    gb->lcpo = allocate(gb->model.has_surface ? atoms : 0, sizeof *gb->lcpo, error);
    gb->box = allocate((size_t)gb->tile_count, sizeof *gb->box, error);
    gb->born = allocate(3 * atoms, sizeof *gb->born, error);
    gb->thread = allocate((size_t)gb->thread_count, sizeof *gb->thread, error);
    if (!gb->atom || !gb->lcpo || !gb->box || !gb->born || !gb->thread)
        return BW_ERROR_MEMORY;
    gb->born_slope = gb->born + atoms;
    gb->chain_factor = gb->born + 2 * atoms;
    for (int t = 0; t < gb->thread_count; t++) {
        Fixed *words = allocate(4 * atoms, sizeof *words, error);
        if (!words)
            return BW_ERROR_MEMORY;
        gb->thread[t].tally.force = words;
        gb->thread[t].stress = words + 3 * atoms;
    }
    if (gb->model.has_surface)
        TRY(lcpo_assign(gb->topology, gb->settings, gb->lcpo, error));
    return gb_cpu_reload(gb, error);
}

bw_status gb_cpu_create(const Topology *topology, const Settings *settings, GbCpu **gb, Error *error)
{
    GbCpu *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->topology = topology;
    made->settings = settings;
    const bw_status status = set_up(made, error);
    if (status != BW_OK) {
        gb_cpu_destroy(made);
        return status;
    }
    *gb = made;
    return BW_OK;
}

static Box box_around(const DVec *position, int first, int end)
{
    Box box = {position[first], position[first]};
    for (const DVec *r = position + first; r < position + end; r++) {
        box.low = dvec(fmin(box.low.x, r->x), fmin(box.low.y, r->y), fmin(box.low.z, r->z));
        box.high = dvec(fmax(box.high.x, r->x), fmax(box.high.y, r->y), fmax(box.high.z, r->z));
    }
    return box;
}

static void begin_evaluation(GbCpu *gb, const DVec *position)
{
    const size_t atoms = (size_t)gb->topology->atom_count;
    gb->position = position;
    if (gb->settings->poison_buffers && gb->model.has_born_radii)
        memset(gb->born, 0xff, 3 * atoms * sizeof *gb->born);
    for (int tile = 0; tile < gb->tile_count; tile++)
        gb->box[tile] = box_around(position, tile * CPU_TILE, tile_end(gb, tile));
    for (int t = 0; t < gb->thread_count; t++) {
        Tally *tally = &gb->thread[t].tally;
        memset(tally->force, 0, 4 * atoms * sizeof *tally->force);
        *tally = (Tally){.force = tally->force, .clipped_atom = NO_CLIPPED_ATOM};
    }
}

/* Returns the first atom whose Born radius is unusable, or -1. */
static int compute_born_radii(GbCpu *gb)
{
    const Span tiles = team_own_span(gb->team, gb->tile_count);
#pragma omp parallel for schedule(dynamic) num_threads(gb->thread_count)
    for (int tile = tiles.first; tile < tiles.end; tile++)
        gb_radii_stage(gb, tile);
    if (gb->team) {
        team_gather(gb->team, gb->born, sizeof(double), gb->topology->atom_count, CPU_TILE);
        team_gather(gb->team, gb->born_slope, sizeof(double), gb->topology->atom_count, CPU_TILE);
    }
    for (int i = 0; i < gb->topology->atom_count; i++)
        if (!(gb->born[i] > 0 && isfinite(gb->born[i])))
            return i;
    return -1;
}

static void run_stage(GbCpu *gb, void (*stage)(const GbCpu *, int, GbTally *))
{
    const Span tiles = team_own_span(gb->team, gb->tile_count);
#pragma omp parallel for schedule(dynamic) num_threads(gb->thread_count)
    for (int tile = tiles.first; tile < tiles.end; tile++)
        stage(gb, tile, &gb->thread[omp_get_thread_num()]);
}

static void compute_chain_factors(GbCpu *gb)
{
    const int atoms = gb->topology->atom_count;
    Fixed *stress = gb->thread[0].stress;
    for (int t = 1; t < gb->thread_count; t++)
        for (int i = 0; i < atoms; i++)
            stress[i] += gb->thread[t].stress[i];
    if (gb->team)
        team_sum(gb->team, stress, (size_t)atoms);
    for (int i = 0; i < atoms; i++)
        gb->chain_factor[i] = force_from_fixed(stress[i]) / (2 * gb->born[i]) * gb->born_slope[i];
}

static Fault collect(const GbCpu *gb, Fixed *force, Sum *energy)
{
    int clipped = NO_CLIPPED_ATOM;
    for (int t = 0; t < gb->thread_count; t++) {
        const Tally *tally = &gb->thread[t].tally;
        for (size_t word = 0; word < 3 * (size_t)gb->topology->atom_count; word++)
            force[word] += tally->force[word];
        sums_merge(energy, tally->energy, ENERGY_TERMS);
        if (tally->clipped_atom < clipped)
            clipped = tally->clipped_atom;
    }
    return clipped == NO_CLIPPED_ATOM ? (Fault){FAULT_NONE, -1, 0} : (Fault){FAULT_FORCE, clipped, 0};
}

Fault gb_cpu_evaluate(GbCpu *gb, Team *team, const DVec *position, Fixed *force, Sum *energy)
{
    const GbModel *model = &gb->model;
    gb->team = team;
    begin_evaluation(gb, position);
    const int bad_atom = model->has_born_radii ? compute_born_radii(gb) : -1;
    if (bad_atom >= 0)
        return (Fault){FAULT_BORN_RADIUS, bad_atom, 0};
    if (model->has_born_radii || model->has_coulomb || model->has_lj)
        run_stage(gb, gb_energy_stage);
    if (model->has_born_radii) {
        compute_chain_factors(gb);
        run_stage(gb, gb_chain_stage);
    }
    if (model->has_surface)
        run_stage(gb, gb_surface_stage);
    return collect(gb, force, energy);
}

void gb_cpu_get_born_radii(const GbCpu *gb, double *radii)
{
    memcpy(radii, gb->born, (size_t)gb->topology->atom_count * sizeof *radii);
}
