/* Plans the GB kernels for a system, and puts their tables on the GPU. */
#include "gb/plan_cuda.cuh"

#include <stdlib.h>

#include "gb/alpb_math.h"

#include "gb/lcpo.h"
#include "gb/radius_check.h"

/* Copies make(0) to make(count - 1) into *array, which is allocated if it is NULL. */
template <typename T, typename Make>
static bw_status upload_made(GbCuda *gb, const T **array, size_t count, Make make, Error *error)
{
    T *device = (T *)*array;
    if (!device)
        TRY(arena_allocate(gb->arena, &device, count, FILL_WORK, error));
    *array = device;
    T *const host = (T *)allocate(count, sizeof(T), error);
    if (!host)
        return BW_ERROR_MEMORY;
    for (size_t n = 0; n < count; n++)
        host[n] = make(n);
    const bw_status status = arena_copy(gb->arena, device, host, count * sizeof(T), error);
    free(host);
    return status;
}

/* An atom that pads the last tile descreens nothing. */
static GbAtom padded_atom(const GbCuda *gb, size_t atom)
{
    return atom < (size_t)gb->topology->atom_count ? gb_atom(gb->topology, gb->settings, (int)atom)
                                                   : GbAtom{1, 1, 0, 0, 0, 0, 0};
}

static RadiusBounds radius_bounds(const GbCuda *gb)
{
    double screen = 0, radius = 0;
    for (int i = 0; i < gb->topology->atom_count; i++) {
        const GbAtom atom = padded_atom(gb, i);
        screen = fmax(screen, fabs(atom.screen));
        radius = fmax(radius, atom.radius);
    }
    const double margin = BOUNDS_MARGIN, cutoff = gb->model.radius_cutoff;
    const float neck_reach = gb->model.neck_scale > 0 ? (float)(2 * radius + NECK_REACH) : 0;
    const double whole = fmax(cutoff - screen - margin, 0), reach = cutoff + screen + margin;
    return RadiusBounds{near2_for((float)screen, neck_reach), (float)(whole * whole), (float)(reach * reach),
                        neck_reach};
}

static bw_status upload_atoms(GbCuda *gb, Error *error)
{
    const Topology *topology = gb->topology;
    GbDevice &device = gb->device;
    const size_t atoms = gb->system.stride;
    TRY(gb_check_radii(topology, gb->settings, NULL, NULL, error));
    const double charge_scale = gb->model.charge_scale * sqrt(alpb_of(gb->settings).charge_factor);
    const auto vacuum_atom = [&](size_t i) {
        return i < (size_t)topology->atom_count
                   ? PairAtom{(float)(topology->charge[i] * charge_scale), 1, 1, topology->lj_type[i]}
                   : PairAtom{0, 1, 1, 0};
    };
    TRY(upload_made(gb, &device.vacuum_atom, atoms, vacuum_atom, error));
    if (!gb->model.has_born_radii)
        return BW_OK;

    const auto sphere = [&](size_t i) {
        const GbAtom atom = padded_atom(gb, i);
        return Sphere{(float)atom.core, (float)atom.screen, (float)atom.radius, atom.neck_row};
    };
    const auto rescaling = [&](size_t i) {
        const GbAtom atom = padded_atom(gb, i);
        return make_float4((float)atom.alpha, (float)atom.beta, (float)atom.gamma, (float)atom.core);
    };
    TRY(upload_made(gb, &device.sphere, atoms, sphere, error));
    TRY(upload_made(gb, &device.rescaling, atoms, rescaling, error));
    return upload_made(
        gb, &device.bounds, 1, [&](size_t) { return radius_bounds(gb); }, error);
}

static bw_status upload_pair_tables(GbCuda *gb, Error *error)
{
    const Topology *topology = gb->topology;
    GbDevice &device = gb->device;
    const size_t entries = (size_t)device.type_count * device.type_count;
    const auto lj = [&](size_t n) {
        return gb->model.has_lj ? make_float2((float)(12 * topology->lj_a[n]), (float)(6 * topology->lj_b[n]))
                                : make_float2(0, 0);
    };
    const auto neck = [&](size_t n) {
        const size_t i = n / NECK_RADII, j = n % NECK_RADII;
        return make_float2(NECK_PEAK[i][j], (float)(gb->model.neck_scale * (double)NECK_HEIGHT[i][j]));
    };
    TRY(upload_made(gb, &device.lj, entries, lj, error));
    if (gb->model.has_lj && topology->lj_c)
        TRY(upload_made(
            gb, &device.lj_c, entries, [&](size_t n) { return (float)topology->lj_c[n]; }, error));
    if (gb->model.neck_scale > 0)
        TRY(upload_made(gb, &device.neck, (size_t)NECK_RADII * NECK_RADII, neck, error));
    return BW_OK;
}

bw_status gb_cuda_reload(GbCuda *gb, Error *error)
{
    TRY(upload_atoms(gb, error));
    return upload_pair_tables(gb, error);
}

/* A bit for each atom of the tile that `atom` excludes or is. */
static unsigned exclusion_bits(const Topology *topology, int atom, int tile)
{
    if (atom >= topology->atom_count)
        return 0;
    unsigned bits = atom / WARP == tile ? 1U << atom % WARP : 0;
    for (int e = topology->exclusion_start[atom]; e < topology->exclusion_start[atom + 1]; e++)
        if (topology->exclusion[e] / WARP == tile)
            bits |= 1U << topology->exclusion[e] % WARP;
    return bits;
}

static bw_status upload_row_exclusions(GbCuda *gb, Error *error)
{
    const int atoms = gb->topology->atom_count, tiles = gb->device.tile_count;
    const unsigned padding = atoms % WARP ? ALL_LANES << atoms % WARP : 0;
    const auto word = [&](size_t n) {
        const int tile = (int)(n % tiles);
        return exclusion_bits(gb->topology, (int)(n / tiles), tile) | (tile == tiles - 1 ? padding : 0);
    };
    return upload_made(gb, &gb->device.excluded, (size_t)atoms * tiles, word, error);
}

static bw_status upload_dense_exclusions(GbCuda *gb, Error *error)
{
    const size_t atoms = gb->system.stride;
    const auto word = [&](size_t n) {
        return exclusion_bits(gb->topology, (int)(n % atoms), (int)(n / atoms));
    };
    return upload_made(gb, &gb->device.excluded, atoms * gb->device.tile_count, word, error);
}

/* Lists for each tile itself, and then the tiles with which it has exclusions. */
static void list_excluded_tiles(const Topology *topology, int tiles, int *start, int *other, int *last_lister)
{
    int count = 0;
    for (int tile = 0; tile < tiles; tile++) {
        const int end_atom = tile + 1 < tiles ? (tile + 1) * WARP : topology->atom_count;
        const auto list = [&](int partner) {
            if (last_lister[partner] != tile + 1)
                other[count++] = partner;
            last_lister[partner] = tile + 1;
        };
        list(tile);
        for (int e = topology->exclusion_start[(size_t)tile * WARP]; e < topology->exclusion_start[end_atom];
             e++)
            list(topology->exclusion[e] / WARP);
        start[tile + 1] = count;
    }
}

static bw_status upload_excluded_tiles(GbCuda *gb, const int *start, const int *other, Error *error)
{
    GbDevice &device = gb->device;
    const size_t entries = start[device.tile_count];
    int tile = 0;
    const auto word = [&](size_t n) {
        const int entry = (int)(n / WARP);
        tile += entry == start[tile + 1];
        return exclusion_bits(gb->topology, other[entry] * WARP + (int)(n % WARP), tile);
    };
    TRY(upload_made(
        gb, &device.excluded_start, device.tile_count + 1, [&](size_t n) { return start[n]; }, error));
    TRY(upload_made(
        gb, &device.excluded_tile, entries, [&](size_t n) { return other[n]; }, error));
    return upload_made(gb, &device.excluded, entries * WARP, word, error);
}

static bw_status upload_tile_exclusions(GbCuda *gb, Error *error)
{
    const Topology *topology = gb->topology;
    const size_t tiles = gb->device.tile_count;
    const size_t most_entries = tiles + topology->exclusion_start[topology->atom_count];
    int *const start = (int *)allocate(2 * tiles + 1 + most_entries, sizeof(int), error);
    if (!start)
        return BW_ERROR_MEMORY;
    int *const last_lister = start + tiles + 1, *const other = last_lister + tiles;
    list_excluded_tiles(topology, (int)tiles, start, other, last_lister);
    const bw_status status = upload_excluded_tiles(gb, start, other, error);
    free(start);
    return status;
}

/* In the order of their numbers, until the first sort. */
static bw_status upload_tile_list(GbCuda *gb, Error *error)
{
    GbDevice &device = gb->device;
    int multiprocessors = 0;
    CUDA_TRY(device_attribute(&multiprocessors, cudaDevAttrMultiProcessorCount));
    device.round_warps = multiprocessors * TILE_BLOCK_WARPS;
    const size_t pairs = tile_pair_count(device);
    TRY(arena_allocate(gb->arena, &device.tile_pair_cost, pairs, FILL_WORK, error));
    const TilePair *list = NULL;
    TRY(upload_made(
        gb, &list, pairs, [&](size_t n) { return numbered_tile_pair(device, (int)n); }, error));
    device.tile_list = (TilePair *)list;
    return BW_OK;
}

static bw_status upload_surface(GbCuda *gb, Error *error)
{
    const size_t atoms = gb->system.stride;
    LcpoAtom *const atom = (LcpoAtom *)allocate(atoms, sizeof(LcpoAtom), error);
    if (!atom)
        return BW_ERROR_MEMORY;
    const auto radius = [&](size_t i) { return (float)atom[i].radius; };
    const auto weights = [&](size_t i) {
        return SurfaceWeights{(float)atom[i].alone, (float)atom[i].pair, (float)atom[i].triple,
                              (float)atom[i].product};
    };
    bw_status status = lcpo_assign(gb->topology, gb->settings, atom, error);
    if (status == BW_OK)
        status = upload_made(gb, &gb->device.surface_radius, atoms, radius, error);
    if (status == BW_OK)
        status = upload_made(gb, &gb->device.surface_weights, atoms, weights, error);
    free(atom);
    return status;
}

static bw_status allocate_work(GbCuda *gb, bool with_boxes, Error *error)
{
    GbDevice &device = gb->device;
    const size_t atoms = gb->system.stride;
    const size_t boxes = with_boxes ? device.tile_count + ceil_div(device.tile_count, WARP) : 0;
    gb->work_bytes = atoms * (sizeof(PairAtom) + 3 * sizeof(float)) + boxes * sizeof(TileBox);
    TRY(arena_allocate(gb->arena, &gb->work, gb->work_bytes, FILL_WORK, error));
    device.pair_atom = (PairAtom *)gb->work;
    device.born = (float *)(device.pair_atom + atoms);
    device.factor_per_born_force = device.born + atoms;
    device.chain_factor = device.factor_per_born_force + atoms;
    if (with_boxes) {
        device.tile_box = (TileBox *)(device.chain_factor + atoms);
        device.group_box = device.tile_box + device.tile_count;
    }
    if (!gb->is_tiled)
        return BW_OK;
    TRY(arena_allocate(gb->arena, &device.descreening, 2 * atoms, FILL_ZERO, error));
    device.born_force = device.descreening + atoms;
    return BW_OK;
}

void gb_cuda_weigh_slow_forces(GbCuda *gb, int weight, bool with_energy)
{
    const double cutoff =
        weight > 0 || with_energy ? gb->settings->cutoff : fmin(gb->settings->cutoff, SLOW_DISTANCE);
    gb->device.cutoff2 = (float)(cutoff * cutoff);
    gb->device.slow_weight = (float)weight;
}

static void set_constants(GbCuda *gb)
{
    const GbModel &model = gb->model;
    const Settings *settings = gb->settings;
    GbDevice &device = gb->device;
    device.tile_count = device.end_tile = gb->system.stride / WARP;
    device.type_count = gb->topology->lj_type_count;
    gb_cuda_weigh_slow_forces(gb, 1, true);
    device.alpb_shift = (float)alpb_of(settings).shift;
    device.coulomb_weight = model.has_coulomb ? 1 : 0;
    device.has_force_switch = settings->force_switch > 0;
    if (device.has_force_switch)
        device.force_switch = force_switch_between(settings->force_switch, settings->cutoff);
    if (!model.has_born_radii)
        return;
    device.rescales = model.rescales;
    device.offset = (float)model.offset;
    device.radius_cutoff = (float)model.radius_cutoff;
    device.inverse_radius_cutoff = (float)(1 / model.radius_cutoff);
    device.kappa = (float)model.kappa;
    device.dielectric_ratio = (float)model.dielectric_ratio;
    device.log2_dielectric_ratio = (float)log2(model.dielectric_ratio);
}

static int clamp(long long value, int least, int most)
{
    return value < least ? least : (int)(value > most ? most : value);
}

static Slicing dealt_out(int count, bool culls)
{
    return Slicing{count, culls, count, 1, count, 1};
}

static Slicing plan_slices(int tiles, bool is_large, bool may_cull, bool is_even_work)
{
    if (is_large && may_cull) {
        int count = 1;
        while (count < MOST_CULLED_SLICES && count * tiles < CULLED_UNITS_WANTED)
            count *= 2;
        return dealt_out(count, true);
    }
    const int owned = tiles / 2 + 1;
    const long long pairs = (long long)tiles * owned;
    const int least = is_even_work ? clamp((pairs + WAVE_UNITS - 1) / WAVE_UNITS, 1, 4) : 1;
    const int per_unit = clamp(pairs / UNITS_WANTED, least, MOST_TILES_PER_UNIT);
    /* In a single wave the near pairs, which take longest, are better spread over the units. */
    if (!is_large && per_unit < owned) /* a single slice is a run */
        return dealt_out(ceil_div(owned, per_unit), false);
    const int run = max(per_unit, ceil_div(pairs, 1 << 29)), short_run = ceil_div(run, 3);
    const int long_count = (owned - owned / SHORT_RUNS_ONE_IN) / run;
    return Slicing{
        long_count + ceil_div(owned - long_count * run, short_run), false, 1, run, long_count, short_run};
}

/* Returns whether a kernel needs the tiles' boxes. */
static bool plan_kernels(GbCuda *gb)
{
    const GbModel &model = gb->model;
    GbDevice &device = gb->device;
    const int given = gb->settings->planned_atoms, atoms = given > 0 ? given : gb->topology->atom_count;
    const bool is_large = gb->is_large = atoms >= BOXES_FROM_ATOMS;

    gb->is_tiled = atoms >= TILED_FROM_ATOMS;
    gb->is_general = device.has_force_switch || gb->topology->lj_c || !model.has_coulomb ||
                     settings_have_alpb(gb->settings) || gb->settings->dynamics.slow_interval > 1 ||
                     (gb->is_tiled && device.type_count > MOST_SHARED_TYPES);
    gb->medium = MEDIUM_VACUUM;
    if (model.has_born_radii)
        gb->medium = model.kappa > 0 ? MEDIUM_SALT : MEDIUM_WATER;

    while (2 << device.log2_warps_per_atom <= clamp(device.tile_count, 1, ROW_BLOCK_WARPS) &&
           gb->system.stride << device.log2_warps_per_atom < ROW_WARPS_WANTED)
        device.log2_warps_per_atom++;
    device.has_born_kernel = is_large;
    device.walks_groups = atoms >= GROUPS_FROM_ATOMS;
    const bool has_cutoff = gb->settings->cutoff < LONG_CUTOFF;
    device.radius_slicing = plan_slices(device.tile_count, is_large,
                                        model.has_born_radii && model.radius_cutoff < LONG_CUTOFF, false);
    device.pair_slicing = plan_slices(device.tile_count, is_large, has_cutoff, !has_cutoff);
    return device.radius_slicing.culls || device.pair_slicing.culls || (is_large && model.has_surface);
}

static bw_status set_up(GbCuda *gb, Error *error)
{
    set_constants(gb);
    const bool with_boxes = plan_kernels(gb);
    TRY(gb_cuda_reload(gb, error));
    TRY(gb->is_large   ? upload_tile_exclusions(gb, error)
        : gb->is_tiled ? upload_dense_exclusions(gb, error)
                       : upload_row_exclusions(gb, error));
    if (gb->is_tiled && !gb->is_large && gb->model.has_born_radii)
        TRY(upload_tile_list(gb, error));
    if (gb->model.has_surface)
        TRY(upload_surface(gb, error));
    return allocate_work(gb, with_boxes, error);
}

bw_status gb_cuda_create(const Topology *topology, const Settings *settings, const DeviceSystem *system,
                         Arena *arena, GbCuda **gb, Error *error)
{
    GbCuda *const made = (GbCuda *)allocate(1, sizeof(GbCuda), error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->topology = topology;
    made->settings = settings;
    made->arena = arena;
    made->model = gb_model(settings);
    made->system = *system;
    const bw_status status = set_up(made, error);
    if (status != BW_OK) {
        gb_cuda_destroy(made);
        return status;
    }
    *gb = made;
    return BW_OK;
}

bool gb_cuda_is_spread(const GbCuda *gb)
{
    return gb->device.remainder != NULL;
}

bw_status gb_cuda_switch_spread(GbCuda *gb, Error *error)
{
    if (!gb->remainder)
        TRY(arena_allocate(gb->arena, &gb->remainder, (size_t)gb->system.stride, FILL_ZERO, error));
    gb->device.remainder = gb_cuda_is_spread(gb) ? NULL : gb->remainder;
    return BW_OK;
}

int gb_cuda_divisible_tiles(const GbCuda *gb)
{
    return gb->is_tiled ? gb->device.tile_count : 0;
}

void gb_cuda_own(GbCuda *gb, Range tiles)
{
    gb->device.first_tile = tiles.first;
    gb->device.end_tile = tiles.end;
    gb->device.has_born_kernel = 1; /* since the radii of the other tiles are needed too */
}

Fixed *gb_cuda_pass_sums(const GbCuda *gb, GbPass pass)
{
    if (!gb->model.has_born_radii || pass == PASS_CHAIN)
        return NULL;
    return pass == PASS_RADII ? gb->device.descreening : gb->device.born_force;
}

void gb_cuda_destroy(GbCuda *gb)
{

    free(gb);
}

bw_status gb_cuda_get_born_radii(GbCuda *gb, double *radii, Error *error)
{
    const size_t atoms = gb->topology->atom_count;
    float *const born = (float *)allocate(atoms, sizeof(float), error);
    if (!born)
        return BW_ERROR_MEMORY;
    const bw_status status = gb->model.has_born_radii
                                 ? arena_copy(gb->arena, born, gb->device.born, atoms * sizeof(float), error)
                                 : BW_OK;
    for (size_t i = 0; status == BW_OK && i < atoms; i++)
        radii[i] = (double)born[i];
    free(born);
    return status;
}
