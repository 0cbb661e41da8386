/* The perturbed atoms' part of the reciprocal sum on the CPU; alchemy_parts.h has the formulas. */
#include "force/alchemy_cpu.h"

void alchemy_cpu_read_mixed_grid(const AlchemyCpu *alchemy, const Mesh *mesh, int x)
{
    if (!(alchemy->input.wanted & WANT_ENERGY))
        return;
    for (int k = mesh->plane_start[x]; k < mesh->plane_start[x + 1]; k++) {
        const int atom = mesh->atom[k];
        const double charge = alchemy->difference.charge[atom];
        DVec field = dvec(0, 0, 0);
        if (charge != 0)
            sum_add(&alchemy_cpu_sums(alchemy)->linear,
                    charge * mesh_potential_at(mesh, alchemy->input.position[atom], &field));
    }
}

static void solve(AlchemyCpu *alchemy, int y, double weight)
{
    ForceAccumulator slice = {.clipped_atom = NO_CLIPPED_ATOM};
    ForceAccumulator *total = &threads_own(alchemy->threads)->accumulator;
    mesh_solve(&alchemy->difference_mesh, y, alchemy->input.wanted, &slice);
    const double energy = sum_value(slice.energy[ENERGY_COULOMB]);
    sum_add(&total->energy[ENERGY_COULOMB], weight * energy);
    sum_add(&alchemy_cpu_sums(alchemy)->linear, (1 - 2 * alchemy->parts.weights.progress) * energy);
    for (int c = 0; c < TENSOR_SIZE; c++)
        sum_add(&total->virial[c], weight * sum_value(slice.virial[c]));
}

static void gather(const AlchemyCpu *alchemy, int atom, double weight)
{
    DVec field = dvec(0, 0, 0);
    (void)mesh_potential_at(&alchemy->difference_mesh, alchemy->input.position[atom], &field);
    accumulate_force(&threads_own(alchemy->threads)->accumulator, atom,
                     vec_scale(vec(field.x, field.y, field.z), weight * alchemy->difference.charge[atom]));
}

void alchemy_cpu_add_difference_grid(AlchemyCpu *alchemy)
{
    Mesh *mesh = &alchemy->difference_mesh;
    const int *size = mesh->grid.size;
    const double weight = alchemy->parts.weights.progress * (1 - alchemy->parts.weights.progress);
    if (weight == 0 && !(alchemy->input.wanted & WANT_ENERGY))
        return;
    mesh_begin(mesh, alchemy->input.cell);
    if (alchemy->parts.settings->poison_buffers)
        mesh_poison(mesh);
    for (int k = 0; k < alchemy->parts.perturbed_count; k++)
        mesh_place(mesh, alchemy->parts.perturbed[k], alchemy->input.position[alchemy->parts.perturbed[k]]);
    mesh_sort(mesh, alchemy->parts.perturbed, alchemy->parts.perturbed_count);
    for (int x = 0; x < size[0]; x++)
        mesh_weigh(mesh, x, alchemy->input.position);
#pragma omp parallel num_threads(alchemy->threads->count)
    {
#pragma omp for schedule(static)
        for (int x = 0; x < size[0]; x++) {
            mesh_spread(mesh, x);
            fft_plane(&mesh->grid, x, FFT_FORWARD);
        }
#pragma omp for schedule(static)
        for (int y = 0; y < size[1]; y++)
            solve(alchemy, y, weight);
#pragma omp for schedule(static)
        for (int x = 0; x < size[0]; x++)
            fft_plane(&mesh->grid, x, FFT_BACKWARD);
#pragma omp for schedule(static)
        for (int k = 0; k < alchemy->parts.perturbed_count; k++)
            gather(alchemy, alchemy->parts.perturbed[k], weight);
    }
}
