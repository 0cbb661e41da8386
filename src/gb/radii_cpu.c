/* Born radii on the CPU, and the forces that act through them. */
#include "gb/gb_cpu.h"
#include "gb/gb_math.h"

/* Gives coincident atoms a distance, at which the descreening function has its limit. */
#define LEAST_R2 1e-60

static inline Sloped descreening_of(const GbModel *model, const GbAtom *i, const GbAtom *j, double r,
                                    double inverse_r)
{
    Sloped total = gb_descreening(r, inverse_r, i->core, j->screen, model->radius_cutoff);
    if (model->neck_scale > 0 && r < i->radius + j->radius + NECK_REACH &&
        r <= model->radius_cutoff + j->screen) {
        const Sloped neck = gb_neck(r, (double)NECK_PEAK[i->neck_row][j->neck_row],
                                    model->neck_scale * (double)NECK_HEIGHT[i->neck_row][j->neck_row]);
        total = sloped(total.value + neck.value, total.slope + neck.slope);
    }
    return total;
}

static double descreening_by_tile(const GbCpu *gb, int i, int tile)
{
    double sum = 0;
    for (int j = tile * CPU_TILE; j < tile_end(gb, tile); j++) {
        const Vec between = vec_between(gb->position[i], gb->position[j]);
        const double r2 = vec_dot(between, between) + LEAST_R2;
        if (j == i || r2 > gb->radius_reach * gb->radius_reach)
            continue;
        const double r = sqrt(r2);
        sum += descreening_of(&gb->model, &gb->atom[i], &gb->atom[j], r, 1 / r).value;
    }
    return sum;
}

void gb_radii_pass(GbCpu *gb, int tile, ForceAccumulator *accumulator)
{
    (void)accumulator;
    const int first = tile * CPU_TILE, end = tile_end(gb, tile);
    double sum[CPU_TILE] = {0};
    for (int place = tile; place < tile + gb->tile_count; place++)
        if (tiles_within(gb, tile, tile_at(gb, place), gb->radius_reach))
            for (int i = first; i < end; i++)
                sum[i - first] += descreening_by_tile(gb, i, tile_at(gb, place));

    for (int i = first; i < end; i++) {
        const GbAtom *atom = &gb->atom[i];
        const Sloped born = gb->model.rescales
                                ? born_radius_rescaled(sum[i - first], atom->core, gb->model.offset,
                                                       atom->alpha, atom->beta, atom->gamma)
                                : born_radius_plain(sum[i - first], atom->core);
        gb->born[i] = born.value;
        gb->born_slope[i] = born.slope;
    }
}

static void chain_between_tiles(const GbCpu *gb, int tile, int other, Vec *tile_force,
                                ForceAccumulator *accumulator)
{
    const int first = tile * CPU_TILE;
    for (int j = other * CPU_TILE; j < tile_end(gb, other); j++) {
        const int end = other == tile ? j : tile_end(gb, tile);
        Vec force = vec(0, 0, 0);
        for (int i = first; i < end; i++) {
            const Vec between = vec_between(gb->position[i], gb->position[j]);
            const double r2 = vec_dot(between, between) + LEAST_R2;
            if (r2 > gb->radius_reach * gb->radius_reach)
                continue;
            const double r = sqrt(r2), inverse_r = 1 / r;
            const double slope =
                gb->chain_factor[i] *
                    descreening_of(&gb->model, &gb->atom[i], &gb->atom[j], r, inverse_r).slope +
                gb->chain_factor[j] *
                    descreening_of(&gb->model, &gb->atom[j], &gb->atom[i], r, inverse_r).slope;
            tile_force[i - first] = vec_add_scaled(tile_force[i - first], between, -slope * inverse_r);
            force = vec_add_scaled(force, between, slope * inverse_r);
        }
        accumulate_force(accumulator, j, force);
    }
}

void gb_chain_pass(GbCpu *gb, int tile, ForceAccumulator *accumulator)
{
    TileSums sums = {0};
    for (int place = tile; place < half_ring_end(gb, tile); place++)
        if (tiles_within(gb, tile, tile_at(gb, place), gb->radius_reach))
            chain_between_tiles(gb, tile, tile_at(gb, place), sums.force, accumulator);

    for (int i = tile * CPU_TILE; i < tile_end(gb, tile); i++)
        accumulate_force(accumulator, i, sums.force[i % CPU_TILE]);
}
