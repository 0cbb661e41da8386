#include "analysis/scene.h"

#include "core/fault.h"
#include "force/images.h"
#include "gb/gb_cpu.h"
#include "pme/direct/pairsearch_cpu.h"

static bw_status report(const Scene *scene, FaultKind kind, int atom, Error *error)
{
    return fault_report((Fault){kind, atom, 0}, scene->topology, scene->position, scene->cell, error);
}

bw_status scene_check(const Scene *scene, Error *error)
{
    if (scene->cell && !(cell_least_width(scene->cell) > 2 * scene->settings->cutoff))
        return report(scene, FAULT_CELL, -1, error);
    for (int atom = 0; atom < scene->topology->atom_count; atom++)
        if (!scene_can_place(scene->position[atom]))
            return report(scene, FAULT_MOTION, atom, error);
    return BW_OK;
}

bw_status scene_blame(const Scene *scene, int atom, Error *error)
{
    return report(scene, FAULT_FORCE, atom, error);
}

const Cell *scene_cell_of_terms(const Scene *scene)
{
    const Topology *topology = scene->topology;
    const Cell *cell = scene->cell;
    return cell && (topology->has_remote_terms || find_endless_molecule(topology, cell, scene->position))
               ? cell
               : NULL;
}

PairModel scene_pair_model(const Scene *scene)
{
    const Topology *topology = scene->topology;
    const Settings *settings = scene->settings;
    PairModel model = {.gb = gb_model(settings),
                       .alpb = alpb_of(settings),
                       .is_periodic = scene->cell != NULL,
                       .is_switched = settings->force_switch > 0,
                       .splitting = splitting_of(settings),
                       .lj_type_count = topology->lj_type_count,
                       .lj_type = topology->lj_type,
                       .charge = topology->charge,
                       .lj_a = topology->lj_a,
                       .lj_b = topology->lj_b,
                       .lj_c = topology->lj_c};
    model.scale = model.gb.charge_scale * model.gb.charge_scale * model.alpb.charge_factor;
    if (model.is_switched)
        model.force_switch = force_switch_between(settings->force_switch, settings->cutoff);
    return model;
}

bw_status scene_sort(const Scene *scene, const Cell *cell, double reach, Columns *columns, Error *error)
{
    const int atoms = scene->topology->atom_count;
    TRY(columns_init(columns, atoms, reach, error));
    columns_begin(columns, cell);
    for (int atom = 0; atom < atoms; atom++)
        columns_place(columns, atom, scene->position[atom]);
    columns_sort(columns, NULL, atoms, (Range){0, 0});
    return BW_OK;
}

bw_status scene_spatial_order(const Scene *scene, int *order, Error *error)
{
    const int atoms = scene->topology->atom_count;
    Columns columns = {0};
    const bw_status status = scene_sort(scene, scene->cell, scene->settings->cutoff, &columns, error);
    for (int place = 0; status == BW_OK && place < atoms; place++)
        order[place] = columns.atom[place];
    columns_free(&columns);
    return status;
}
