#include "bridge/held_scene.h"

#include <stdlib.h>

#include "analysis/kernels.h"
#include "force/threads_cpu.h"

int scene_thread_count(const bw_context *context)
{
    const int kernels_do_all = context->device >= 0 && !context_is_periodic(context);
    return kernels_do_all ? 1 : threads_count(context->topology.atom_count, &context->options.settings);
}

void release_scene(HeldScene *held)
{
    free(held->vectors);
}

bw_status hold_scene(bw_context *context, int threads, HeldScene *held, Error *error)
{
    const Topology *topology = &context->topology;
    held->vectors = allocate((size_t)topology->atom_count + topology->restraint_count, sizeof(DVec), error);
    if (!held->vectors)
        return BW_ERROR_MEMORY;
    if (context->device >= 0 && !context->analysis_kernels)
        TRY(kernels_create(context->device, &context->analysis_kernels, error));
    DVec *reference = held->vectors + topology->atom_count;
    held->scene = (Scene){.topology = topology,
                          .settings = &context->options.settings,
                          .position = held->vectors,
                          .cell = context_is_periodic(context) ? &held->cell : NULL,
                          .reference = reference,
                          .step = context->run_steps,
                          .threads = threads,
                          .kernels = context->analysis_kernels};
    TRY(ENGINE(context, get_positions, held->vectors, MEMORY_HOST, error));
    if (topology->restraint_count > 0)
        TRY(ENGINE(context, get_references, reference, error));
    if (held->scene.cell)
        TRY(ENGINE(context, get_cell, &held->cell, error));
    return scene_check(&held->scene, error);
}
