#include "gb/needs.cuh"

#include "gb/lcpo.h"
#include "gb/tiles_cuda.cuh"

constexpr int SURVEY_WARPS = 4;
/* Atoms of the surface term touch within two radii. The rest covers the rounding of boxes. */
constexpr float SURFACE_REACH = 2 * LCPO_MAX_RADIUS + 0.1;

/* What a tile's units touch besides it. */
enum Scope {
    SCOPE_NONE,
    SCOPE_AHEAD, /* all the tiles that it owns */
    SCOPE_BOXES,
    SCOPE_ALL
};

struct Scopes {
    Scope of[NEED_KINDS];
};

DEVICE_INLINE void mark(const GbDevice &gb, const Needs &needs, Need need, int rank, int word, unsigned bits)
{
    atomicOr(mask_of(needs, need, rank) + word, bits);
    if (need == NEED_RADIUS)
        atomicOr(mask_of(needs, NEED_ENERGY, rank) + word, bits);
    else if (!gb.sphere)
        atomicOr(mask_of(needs, NEED_RADIUS, rank) + word, bits);
}

DEVICE_INLINE bool is_in_scope(const GbDevice &gb, Scope scope, int first_tile, int end_tile, int tile)
{
    const int last = end_tile - 1;
    return first_tile < end_tile &&
           ((first_tile <= tile && tile < end_tile) || scope == SCOPE_ALL ||
            (scope == SCOPE_AHEAD && owns_tile_ahead(gb, last, distance_ahead(gb, last, tile))));
}

/* Searches as the tile's units do, in every SURVEY_WARPS-th group. Returns a bit for the slice of each tile
 * of another rank that this lane found. */
DEVICE_INLINE unsigned mark_near_tiles(const GbDevice &gb, const DeviceSystem &system, const Needs &needs,
                                       Need need, int tile)
{
    int owner = 0;
    while (tile >= needs.first_tile[owner + 1])
        owner++;
    const float reach2 = need == NEED_RADIUS   ? gb.bounds->reach2
                         : need == NEED_ENERGY ? gb.cutoff2
                                               : SURFACE_REACH * SURFACE_REACH;
    const int slices = need == NEED_RADIUS ? gb.radius_slicing.count : gb.pair_slicing.count;
    const TileBox box = box_of_tile(system, tile);
    const auto group_is_wanted = [&](int group) {
        return group % SURVEY_WARPS == (int)threadIdx.x / WARP &&
               is_near_an_atom(gb, system, tile, group, reach2);
    };
    const auto wanted = [&](int other) {
        return need == NEED_SURFACE || owns_tile_ahead(gb, tile, distance_ahead(gb, tile, other));
    };
    unsigned outer = 0;
    TileSearch search;
    for (int first = 0; (first = next_tile(search, gb, box, reach2, group_is_wanted, wanted)) < gb.tile_count;
         search.tiles = 0) {
        const int word = first / WARP;
        const unsigned foreign = (search.tiles | 1U << first % WARP) & ~own_word(needs, owner, word);
        if (foreign && lane_index() == 0)
            mark(gb, needs, need, owner, word, foreign);
        if (foreign >> lane_index() & 1)
            outer |= 1U << (distance_ahead(gb, tile, word * WARP + lane_index()) & (slices - 1)) % WARP;
    }
    return outer;
}

/* A block owns a tile and a need. */
static __global__ void __launch_bounds__(SURVEY_WARPS *WARP)
    survey_tiles(GbDevice gb, DeviceSystem system, const __grid_constant__ Needs needs,
                 const __grid_constant__ Scopes scopes, unsigned *next_mask)
{
    static_assert(MAX_RANKS <= SURVEY_WARPS * WARP, "a thread owns a rank");
    __shared__ unsigned outer;
    const int tile = (int)blockIdx.x, thread = (int)threadIdx.x;
    const Need need = (Need)blockIdx.y;
    const Scope scope = scopes.of[need];
    grid_dependency_wait();
    if (need == NEED_SURFACE && thread < WARP && gb.born_force)
        gb.descreening[tile * WARP + thread] = gb.born_force[tile * WARP + thread] = 0;
    for (int word = thread_index(); need == NEED_SURFACE && word < mask_words(needs);
         word += (int)(gridDim.x * blockDim.x))
        next_mask[word] = 0;
    if (thread < needs.ranks &&
        is_in_scope(gb, scope, needs.first_tile[thread], needs.first_tile[thread + 1], tile))
        mark(gb, needs, need, thread, tile / WARP, 1U << tile % WARP);
    if (scope != SCOPE_BOXES)
        return;
    if (thread == 0)
        outer = 0;
    __syncthreads();
    const unsigned found = mark_near_tiles(gb, system, needs, need, tile);
    if (found)
        atomicOr(&outer, found);
    __syncthreads();
    if (thread == 0 && need != NEED_SURFACE)
        (need == NEED_RADIUS ? gb.radius_slicing.outer : gb.pair_slicing.outer)[tile] = outer;
}

/* A warp owns a user, a partner and a link. */
static __global__ void count_links(DeviceSystem system, const __grid_constant__ Needs needs, Survey *survey)
{
    const int user = (int)blockIdx.x, partner = (int)blockIdx.y;
    const Link link = (Link)(threadIdx.x / WARP);
    grid_dependency_wait();
    if (user == partner) {
        if (user == 0)
            copy_words(&survey->status, system.status, 1, (int)threadIdx.x, (int)blockDim.x);
        return;
    }
    if (link >= LINK_FIRST && partner > 0)
        return;
    int count = 0;
    for (int word = lane_index(); word < needs.words; word += WARP)
        count += __popc(link_word(needs, link, user, partner, word));
    count = warp_sum(count);
    if (lane_index() == 0)
        survey->tiles[link][user][partner] = count;
}

static Scopes scopes_of(const GbCuda *gb)
{
    const GbDevice &device = gb->device;
    if (!gb->is_tiled)
        return Scopes{{SCOPE_ALL, SCOPE_ALL, SCOPE_NONE}};
    const auto of_pass = [](const Slicing &slicing) { return slicing.culls ? SCOPE_BOXES : SCOPE_AHEAD; };
    const Scope surface = device.tile_box ? SCOPE_BOXES : SCOPE_ALL;
    return Scopes{{gb->model.has_born_radii ? of_pass(device.radius_slicing) : SCOPE_NONE,
                   of_pass(device.pair_slicing), gb->model.has_surface ? surface : SCOPE_NONE}};
}

void needs_enqueue_survey(const GbCuda *gb, const Needs &needs, unsigned *next_mask, Survey *survey,
                          Queue *queue)
{
    launch(queue, survey_tiles, shape(dim3(gb->device.tile_count, NEED_KINDS), SURVEY_WARPS * WARP),
           gb->device, gb->system, needs, scopes_of(gb), next_mask);
    launch(queue, count_links, shape(dim3(needs.ranks, needs.ranks), LINK_KINDS * WARP), gb->system, needs,
           survey);
}
