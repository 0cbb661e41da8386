/* The atoms' surface terms, booked as analysis/surface.h says. A block is one warp and owns an atom, and its
 * lanes share out that atom's neighbours. There is no cell. */
#ifndef BW_ANALYSIS_SURFACE_CUDA_CUH
#define BW_ANALYSIS_SURFACE_CUDA_CUH

#include "analysis/near_cuda.cuh"
#include "analysis/sums_cuda.cuh"
#include "analysis/surface_math.h"

/* The host takes a structure that needs more. An atom inside a protein meets about a hundred spheres. */
constexpr int MOST_SPHERES = 256;
constexpr int MOST_ARCS = 12; /* on a rim */

struct SurfaceInput {
    const LcpoAtom *atom;
    const SpherePoints *points;
    double reach, tension;
};

/* The place of a lane's item in a list to which each lane may add one. */
DEVICE_INLINE int append_in_warp(bool has_item, int *count)
{
    const unsigned lanes = __ballot_sync(ALL_LANES, has_item);
    const int place = *count + __popc(lanes & ((1u << lane_of_thread()) - 1));
    *count += __popc(lanes);
    return place;
}

/* Calls keep(place, neighbour) for the spheres that meet atom i's and that `counts` accepts, ascending.
 * Returns their number, or -1 if they are too many. */
template <typename Counts, typename Keep>
DEVICE_INLINE int list_spheres(const AtomTiles &tiles, const SurfaceInput &input, int i, Counts counts,
                               Keep keep)
{
    const TileBox box = {tiles.position[i], dvec(0, 0, 0)};
    int count = 0;
    for_tiles_near(tiles, box, input.reach, 0, 1, [&](int tile) {
        const int j = tile * WARP + lane_of_thread();
        const NearAtom near = near_atom_of(tiles, box.centre, j < tiles.atom_count ? j : i);
        const bool meets = near.atom != i && spheres_meet(input.atom, i, &near) && counts(near);
        const int place = append_in_warp(meets, &count);
        if (meets && place < MOST_SPHERES)
            keep(place, near);
    });
    __syncwarp();
    return count <= MOST_SPHERES ? count : -1;
}

static __global__ void __launch_bounds__(WARP)
    book_lcpo_areas(AtomTiles tiles, SurfaceInput input, Ledger ledger, FineSums sums)
{
    grid_dependency_wait();
    __shared__ NearAtom near[MOST_SPHERES];
    const int i = (int)blockIdx.x;
    if (!(input.atom[i].radius > 0))
        return;
    const int count = list_spheres(
        tiles, input, i, [](const NearAtom &) { return true; },
        [&](int place, const NearAtom &j) { near[place] = j; });
    if (count < 0)
        *sums.needs_host = 1;
    if (count > 0 && lane_of_thread() == 0)
        book_share(sums, ledger_index(&ledger, i, i), ENERGY_SURFACE, input.atom[i].alone);
    for (int k = lane_of_thread(); k < count; k += WARP)
        book_share(sums, ledger_index(&ledger, i, near[k].atom), ENERGY_SURFACE,
                   lcpo_share(input.atom, i, &near[k], near, count));
}

/* A warp's shared memory. The members of the union serve one after another. */
struct CapRoom {
    Cap cap[MOST_SPHERES];
    union {
        struct {
            double cosine[MOST_SPHERES];
            int owner[MOST_SPHERES];
        } found;
        struct {
            const Cap *outermost[MOST_SPHERES];
            Arc arc[WARP][MOST_ARCS];
        } rims;
        struct {
            double weight[SPHERE_POINTS], share[MOST_SPHERES];
        } split;
    };
};

/* Fills room.cap, in the order of cap_precedes. Returns as list_spheres does. */
DEVICE_INLINE int list_caps(const AtomTiles &tiles, const SurfaceInput &input, int i, CapRoom &room)
{
    double cosine = 1;
    const int count = list_spheres(
        tiles, input, i, [&](const NearAtom &j) { return (cosine = cap_of(input.atom, i, &j).cosine) < 1; },
        [&](int place, const NearAtom &j) {
            room.found.cosine[place] = cosine;
            room.found.owner[place] = j.atom;
        });
    for (int k = lane_of_thread(); k < count; k += WARP) {
        const NearAtom j = near_atom_of(tiles, tiles.position[i], room.found.owner[k]);
        int rank = 0;
        for (int m = 0; m < count; m++)
            rank += cap_precedes(room.found.cosine[m], room.found.owner[m], room.found.cosine[k], j.atom);
        room.cap[rank] = cap_of(input.atom, i, &j);
    }
    __syncwarp();
    return count;
}

/* As caps_exposed_area, for one cap or more. NaN if a rim has too many arcs. */
DEVICE_INLINE double exposed_area(CapRoom &room, int count)
{
    bool is_buried = !(room.cap[0].cosine > -1);
    int kept = 0;
    for (int first = 0; first < count; first += WARP) {
        const int k = first + lane_of_thread();
        bool is_outermost = k < count;
        for (int m = 0; is_outermost && m < k; m++) {
            is_buried |= caps_cover_sphere(&room.cap[k], &room.cap[m]) != 0;
            is_outermost = !cap_is_inside(&room.cap[k], &room.cap[m]);
        }
        const int place = append_in_warp(is_outermost, &kept);
        if (is_outermost)
            room.rims.outermost[place] = &room.cap[k];
    }
    __syncwarp();
    if (__any_sync(ALL_LANES, is_buried))
        return 0;
    double area = 0;
    for (int k = lane_of_thread(); k < kept; k += WARP)
        area += rim_area(room.rims.outermost, kept, k, room.rims.arc[lane_of_thread()], MOST_ARCS);
    area = warp_sum(area);
    return area < 0 ? 0 : area;
}

/* As caps_shares, into room.split.share. Returns the total by which those are to be divided. */
DEVICE_INLINE double share_covered_area(CapRoom &room, int count, const SpherePoints *points)
{
    __syncwarp();
    for (int p = lane_of_thread(); p < SPHERE_POINTS; p += WARP) {
        int covering = 0;
        for (int k = 0; k < count; k++)
            covering += cap_covers(&room.cap[k], points, p);
        room.split.weight[p] = covering > 0 ? 1.0 / covering : 0;
    }
    __syncwarp();
    double total = 0;
    for (int k = lane_of_thread(); k < count; k += WARP) {
        const Cap cap = room.cap[k];
        double share = 0;
        for (int p = 0; p < SPHERE_POINTS; p++)
            share += cap_covers(&cap, points, p) ? room.split.weight[p] : 0;
        total += room.split.share[k] = share + cap_least_share(&cap);
    }
    return warp_sum(total);
}

static __global__ void __launch_bounds__(WARP)
    book_exact_areas(AtomTiles tiles, SurfaceInput input, Ledger ledger, FineSums sums)
{
    grid_dependency_wait();
    __shared__ CapRoom room;
    const int i = (int)blockIdx.x;
    const double radius = input.atom[i].radius, weight = input.tension * radius * radius;
    if (!(radius > 0))
        return;
    const int count = list_caps(tiles, input, i, room);
    if (count < 0) {
        *sums.needs_host = 1;
        return;
    }
    const double exposed = count == 0 ? 4 * PI : exposed_area(room, count);
    const size_t own = ledger_index(&ledger, i, i);
    bool is_split = false;
    for (int k = lane_of_thread(); k < count; k += WARP)
        is_split |= ledger_index(&ledger, i, room.cap[k].owner) != own;
    is_split = __any_sync(ALL_LANES, is_split);
    if (lane_of_thread() == 0)
        book_share(sums, own, ENERGY_SURFACE, weight * (is_split ? 4 * PI : exposed));
    if (!is_split)
        return;
    const double covered = weight * (4 * PI - exposed) / share_covered_area(room, count, input.points);
    for (int k = lane_of_thread(); k < count; k += WARP)
        book_share(sums, ledger_index(&ledger, i, room.cap[k].owner), ENERGY_SURFACE,
                   -covered * room.split.share[k]);
}

#endif
