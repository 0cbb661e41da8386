/* The steps of an evaluation without a cell on the CPU, on threads. */
#include "force/terms_cpu.h"

typedef struct PassCall {
    GbCpu *gb;
    GbPass *pass;
    Range arc;
} PassCall;

void isolated_begin(ForceCpu *forces)
{
    gb_cpu_begin(forces->gb, forces->input.position);
    for (int tile = 0; tile < forces->gb->tile_count; tile++)
        gb_cpu_place(forces->gb, tile);
}

static void run_unit(void *context, int tile, Thread *worker)
{
    const PassCall *call = context;
    call->pass(call->gb, tile, call->arc, &worker->accumulator);
}

void isolated_run_pass(ForceCpu *forces, GbPass *pass, Range tiles, Range arc)
{
    if (pass != gb_energy_pass || gb_has_pairs(forces->gb))
        threads_run(&forces->workers, tiles, 1, run_unit, &(PassCall){forces->gb, pass, arc});
    end_stage(forces, FORCE_STAGE_GB);
}

static void add_bonded(void *context, int tile, Thread *worker)
{
    const ForceCpu *forces = context;
    bonded_cpu_run(forces->bonded, tile * CPU_TILE, tile_end(forces->gb, tile), forces->input.position,
                   forces->input.wanted, &worker->accumulator);
}

void isolated_add_bonded(ForceCpu *forces, Range tiles)
{
    threads_run(&forces->workers, tiles, 1, add_bonded, forces);
    end_stage(forces, FORCE_STAGE_BONDED);
    if (forces->gb->model.has_surface)
        isolated_run_pass(forces, gb_surface_pass, tiles, whole_ring(forces->gb));
}

void isolated_add_all(ForceCpu *forces)
{
    GbCpu *gb = forces->gb;
    const Range tiles = {0, gb->tile_count}, ring = whole_ring(gb);
    isolated_begin(forces);
    isolated_add_bonded(forces, tiles);
    if (gb->model.has_born_radii)
        isolated_run_pass(forces, gb_radii_pass, tiles, ring);
    isolated_run_pass(forces, gb_energy_pass, tiles, ring);
    if (!gb->model.has_born_radii)
        return;
    threads_merge_forces(&forces->workers);
    gb_cpu_set_chain_factors(gb, tiles, threads_total(&forces->workers)->born_force);
    isolated_run_pass(forces, gb_chain_pass, tiles, ring);
}
