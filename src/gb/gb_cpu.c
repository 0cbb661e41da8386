/* The set-up of GB on the CPU, and the steps between its passes. */
#include "gb/gb_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "gb/radius_check.h"

void gb_cpu_destroy(GbCpu *gb)
{
    if (!gb)
        return;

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
    gb->alpb = alpb_of(gb->settings);
    gb->tile_count = (gb->topology->atom_count + CPU_TILE - 1) / CPU_TILE;

    gb->atom = allocate(atoms, sizeof *gb->atom, error);
    gb->lcpo = allocate(gb->model.has_surface ? atoms : 0, sizeof *gb->lcpo, error);
    gb->box = allocate((size_t)gb->tile_count, sizeof *gb->box, error);
    gb->born = allocate(3 * atoms, sizeof *gb->born, error);
    if (!gb->atom || !gb->lcpo || !gb->box || !gb->born)
        return BW_ERROR_MEMORY;
    gb->born_slope = gb->born + atoms;
    gb->chain_factor = gb->born + 2 * atoms;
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

void gb_cpu_begin(GbCpu *gb, const DVec *position)
{
    gb->position = position;
    if (gb->settings->poison_buffers && gb->model.has_born_radii)
        memset(gb->born, 0xff, 3 * (size_t)gb->topology->atom_count * sizeof *gb->born);
    for (int tile = 0; tile < gb->tile_count; tile++) {
        gb->box[tile] = EMPTY_BOX;
        for (int i = tile * CPU_TILE; i < tile_end(gb, tile); i++)
            box_include(&gb->box[tile], (Box){gb->position[i], gb->position[i]});
    }
}

void gb_cpu_set_chain_factors(GbCpu *gb, const Fixed *born_force)
{
    for (int i = 0; i < gb->topology->atom_count; i++)
        gb->chain_factor[i] =
            force_from_fixed(born_force[i]) / (2 * gb->born[i]) * gb->born_slope[i] * gb->slow_weight;
}

Fault gb_cpu_check_born_radii(const GbCpu *gb)
{
    for (int i = 0; gb->model.has_born_radii && i < gb->topology->atom_count; i++)
        if (!(gb->born[i] > 0 && isfinite(gb->born[i])))
            return (Fault){FAULT_BORN_RADIUS, i, 0};
    return (Fault){FAULT_NONE, -1, 0};
}
