/* An evaluation without a cell on the CPU, on threads. Ranks each take a run of tiles, and add up what a pass
 * has found. */
#include <string.h>

#include "force/terms_cpu.h"

typedef struct PassCall {
    GbCpu *gb;
    GbPass *pass;
} PassCall;

static void run_unit(void *context, int tile, Thread *thread)
{
    const PassCall *call = context;
    call->pass(call->gb, tile, &thread->accumulator);
}

static void run_pass(ForceCpu *forces, GbPass *pass, Range tiles)
{
    threads_run(&forces->threads, tiles, 1, run_unit, &(PassCall){forces->gb, pass});
    end_stage(forces, FORCE_STAGE_GB);
}

static void add_bonded(void *context, int tile, Thread *thread)
{
    const ForceCpu *forces = context;
    bonded_cpu_run(forces->bonded, tile * CPU_TILE, tile_end(forces->gb, tile), forces->input.position, NULL,
                   forces->input.wanted, &thread->accumulator);
}

static bw_status add_over_ranks(ForceCpu *forces, void *words, size_t count, Error *error)
{
    if (!forces->shares)
        return BW_OK;
    const bw_status status = comm_sum(forces->shares->comm, words, count, error);
    end_stage(forces, FORCE_STAGE_MESSAGES);
    return status;
}

/* Each radius and slope comes from one rank, and the others add zero bits to it. */
static bw_status find_born_radii(ForceCpu *forces, Range tiles, Error *error)
{
    const size_t words = 2 * (size_t)forces->topology->atom_count;
    if (forces->shares)
        memset(forces->gb->born, 0, words * sizeof(double));
    run_pass(forces, gb_radii_pass, tiles);
    return add_over_ranks(forces, forces->gb->born, words, error);
}

bw_status isolated_add_all(ForceCpu *forces, Error *error)
{
    GbCpu *gb = forces->gb;
    const Range tiles = shares_own(forces->shares, gb->tile_count);
    gb_cpu_begin(gb,
                 forces->alchemy ? alchemy_cpu_parked_positions(forces->alchemy) : forces->input.position);
    gb->slow_weight = slow_weight(forces);
    gb->pair_cutoff =
        needs_slow_terms(forces) ? forces->settings->cutoff : fmin(forces->settings->cutoff, SLOW_DISTANCE);
    if (gb->model.has_surface && needs_slow_terms(forces)) {
        run_pass(forces, gb_surface_pass, tiles);
        threads_multiply_forces(&forces->threads, slow_weight(forces));
    }
    threads_run(&forces->threads, tiles, 1, add_bonded, forces);
    end_stage(forces, FORCE_STAGE_BONDED);
    if (gb->model.has_born_radii)
        TRY(find_born_radii(forces, tiles, error));
    if (gb_has_pairs(gb))
        run_pass(forces, gb_energy_pass, tiles);
    if (!gb->model.has_born_radii || gb->slow_weight == 0)
        return BW_OK;
    threads_merge_forces(&forces->threads);
    Fixed *born_force = threads_total(&forces->threads)->born_force;
    TRY(add_over_ranks(forces, born_force, (size_t)forces->topology->atom_count, error));
    gb_cpu_set_chain_factors(gb, born_force);
    run_pass(forces, gb_chain_pass, tiles);
    return BW_OK;
}
