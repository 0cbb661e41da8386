#include "analysis/solvation.h"

bw_status solvation_init(Solvation *solvation, const Scene *scene, Error *error)
{
    *solvation = (Solvation){.model = scene_pair_model(scene), .settings = *scene->settings};
    solvation->settings.gb.surface = SURFACE_NONE;
    if (!solvation->model.gb.has_born_radii)
        return BW_OK;
    TRY(gb_cpu_create(scene->topology, &solvation->settings, &solvation->gb, error));
    GbCpu *gb = solvation->gb;
    solvation->model.born = gb->born;
    gb_cpu_begin(gb, scene->position);
#pragma omp parallel for schedule(dynamic) num_threads(scene->threads)
    for (int tile = 0; tile < gb->tile_count; tile++)
        gb_radii_pass(gb, tile, NULL);
    const Fault fault = gb_cpu_check_born_radii(gb);
    return fault.kind == FAULT_NONE ? BW_OK
                                    : fault_report(fault, scene->topology, scene->position, NULL, error);
}

void solvation_free(Solvation *solvation)
{
    gb_cpu_destroy(solvation->gb);
}
