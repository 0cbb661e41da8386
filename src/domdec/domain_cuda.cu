/* Drawing the domains: the census says what this rank needs, and here it gets the room and the lists. */
#include "domdec/domain_cuda.cuh"

#include <stdlib.h>

#include "device/graph.cuh"
#include "domdec/census_cuda.cuh"
#include "domdec/leaders.h"

constexpr int LIST_THREADS = 256;
constexpr int BALANCED_EVALUATIONS = 256; /* whose times revise the shares */
constexpr double REVISION_SECONDS = 0.05; /* about what new shares cost, in new buffers and graphs */
constexpr int LONG_FORCE_SORTS = 4;
constexpr int TRIMMING_SORTS = 64; /* between looks for capacities that have become too large */
/* Between two sorts, the furthest of a million atoms of water goes about this far for each root of the time
 * step, in A and ps. The allowance grows after each fault, and falls back slowly. */
constexpr double DRIFT_PER_ROOT_STEP = 76, LEAST_DRIFT = 2, DRIFT_GROWTH = 1.2, DRIFT_DECAY = 0.9995;
constexpr double LEAST_SHRINK = 0.98; /* of the cell's widths between two sorts */
constexpr double ROUNDING = 0.01;     /* A */

/* Lists in a row: list k is the entries from first[k] on, and comes from the census's list `number` + k. */
struct Layout {
    int number, lists;
    int first[MAX_RANKS + 1];
};

/* A thread owns an entry. */
static __global__ void fill_lists(const __grid_constant__ Layout layout, const Census *census,
                                  const int *sorted_item, int *entry)
{
    grid_dependency_wait();
    if (thread_index() >= layout.first[layout.lists])
        return;
    const int list = rank_of_entry(layout.first, thread_index());
    const int *start = census->start + layout.number + list,
              place = start[0] + thread_index() - layout.first[list];
    entry[thread_index()] = place < start[1] ? sorted_item[place] : -1;
}

/* A thread owns one of this rank's sorted indices. */
static __global__ void note_places(SortedAtoms sorted, uint2 *drawn_at, DriftLimits limits, DriftLimits *kept)
{
    grid_dependency_wait();
    const int index = sorted.own.first + thread_index();
    if (index < sorted.own.end)
        drawn_at[thread_index()] = make_uint2(sorted.fractional[index].x, sorted.fractional[index].y);
    if (thread_index() == 0)
        *kept = limits;
}

const Selection *domain_select(DomainCuda *domain, const int *atom, int stride, int atoms_each, Range items)
{
    Selection *selection = &domain->selection[domain->selection_count++];
    *selection = Selection{atom, stride, atoms_each, items, 0, NULL};
    domain->library_bytes = 0;
    return selection;
}

bw_status domain_create(DomainCuda *domain, RanksCuda *ranks, DomainParts parts, const Topology *topology,
                        double time_step, Arena *arena, Error *error)
{
    const size_t atoms = (size_t)topology->atom_count;
    domain->ranks = ranks;
    domain->arena = arena;
    domain->parts = parts;
    domain->drift = domain->least_drift = fmax(DRIFT_PER_ROOT_STEP * sqrt(time_step), LEAST_DRIFT);
    domain->own = Range{-1, -1};
    parts.mesh->is_divided = true;
    domain_select(domain, NULL, 0, 0, Range{0, topology->atom_count});
    int *leader = find_leaders(topology, error);
    if (!leader)
        return BW_ERROR_MEMORY;
    const bw_status status = arena_upload(arena, &domain->leader, leader, atoms, error);
    free(leader);
    TRY(status);
    /* Until the first drawing rank 0 owns all atoms, which every rank has anyway. */
    TRY(arena_allocate(arena, &domain->owner, atoms, FILL_ZERO, error));
    parts.system->home = Home{domain->owner, comm_of(ranks)->rank};
    TRY(arena_allocate(arena, &domain->limits, 1, FILL_WORK, error));
    return arena_allocate(arena, &domain->census, 1, FILL_WORK, error);
}

void domain_mend(DomainCuda *domain, FaultKind fault, Queue *queue)
{
    const DeviceSystem &system = *domain->parts.system;
    if (fault == FAULT_HALO)
        domain->drift *= DRIFT_GROWTH;
    if (fault != FAULT_LONG_FORCE && fault != FAULT_SHORT_SUM)
        return;
    domain->long_force_sorts = LONG_FORCE_SORTS;
    queue_fill(queue, system.force, 0, 3 * (size_t)system.stride * sizeof(Fixed));
}

/* Two atoms closer than a fraction f of the cell have last nodes at most f size + 1 apart. An atom may drift
 * until a build checks it, and by half the skin between builds. */
static NodeReach allow_for_drift(const DomainCuda *domain, const Cell &cell, DriftLimits *limits)
{
    const double skin = domain->parts.list->skin,
                 radius = (domain->parts.sorted->cutoff + skin + ROUNDING) / LEAST_SHRINK;
    const auto nodes = [&](int axis, double length) {
        return (int)(fmin(length / cell.width[axis], 1) * domain->parts.mesh->size[axis]) + 1;
    };
    NodeReach reach = {{}, nodes(0, domain->drift + (0.5 * skin + ROUNDING) / LEAST_SHRINK)};
    for (int axis = 0; axis < 2; axis++) {
        const double width = cell.width[axis];
        reach.atoms[axis] = nodes(axis, radius + 2 * domain->drift);
        limits->drift[axis] = (unsigned)(fmin(domain->drift / width, 0.5) / FRACTIONAL_UNIT);
        limits->least_width[axis] = (float)(LEAST_SHRINK * width);
    }
    return reach;
}

/* Keeps a capacity while it serves, since any change makes every rank record its graphs again. Both ends of a
 * halo's list apply this to the same counts, and so agree. */
static bool fit(const DomainCuda *domain, int *capacity, int count, int grain)
{
    const double room = (0.02 * count + 12 * sqrt(count)) / (grain > 1 ? 1 : 16);
    if (count <= *capacity && !(domain->trims && *capacity > count + 3 * room + 32 * grain))
        return false;
    *capacity = ceil_div((long long)ceil(count + room), grain) * grain;
    return true;
}

static bool fit_list(const DomainCuda *domain, HaloList *list, const int *count, int stride)
{
    bool has_changed = false;
    for (int rank = 0, old_first = 0; rank < comm_of(domain->ranks)->size; rank++) {
        int capacity = list->first[rank + 1] - old_first;
        old_first = list->first[rank + 1];
        has_changed |= fit(domain, &capacity, count[rank * stride], HALO_GRAIN);
        list->first[rank + 1] = list->first[rank] + capacity;
    }
    return has_changed;
}

static bw_status hold_side(DomainCuda *domain, HaloSide *side, Error *error)
{
    const int ranks = comm_of(domain->ranks)->size;
    for (HaloList &list : side->list)
        TRY(arena_replace(domain->arena, &list.item, (size_t)list.first[ranks], FILL_WORK, error));
    return arena_replace(domain->arena, &side->parcels, halo_parcel_start(*side, ranks), FILL_ZERO, error);
}

/* Every rank tells all how much it imports from each. */
static bw_status fit_halos(DomainCuda *domain, const Census &census, bool *has_changed, Error *error)
{
    constexpr int ROW = HALO_KINDS * MAX_RANKS;
    Comm *comm = comm_of(domain->ranks);
    int table[MAX_RANKS * ROW];
    int *const own = table + comm->rank * ROW;
    for (int k = 0; k < ROW; k++)
        own[k] = census.start[import_list(0, 0) + k + 1] - census.start[import_list(0, 0) + k];
    TRY(comm_share(comm, table, ROW * sizeof(int), error));
    bool imports_change = !domain->imports.parcels, exports_change = imports_change;
    for (int kind = 0; kind < HALO_KINDS; kind++) {
        imports_change |= fit_list(domain, &domain->imports.list[kind], own + kind * MAX_RANKS, 1);
        exports_change |=
            fit_list(domain, &domain->exports.list[kind], table + kind * MAX_RANKS + comm->rank, ROW);
    }
    *has_changed |= imports_change || exports_change;
    if (imports_change)
        TRY(hold_side(domain, &domain->imports, error));
    return exports_change ? hold_side(domain, &domain->exports, error) : BW_OK;
}

static Layout selection_layout(const DomainCuda *domain)
{
    static_assert(MOST_SELECTIONS <= MAX_RANKS, "a layout has room for them");
    Layout layout = {0, domain->selection_count, {}};
    for (int s = 0; s < domain->selection_count; s++)
        layout.first[s + 1] = layout.first[s] + domain->selection[s].capacity;
    return layout;
}

static bw_status fit_selections(DomainCuda *domain, const Census &census, bool *has_changed, Error *error)
{
    bool changes = !domain->chosen;
    for (int s = 0; s < domain->selection_count; s++)
        changes |= fit(domain, &domain->selection[s].capacity, census.start[s + 1] - census.start[s],
                       SELECTION_GRAIN);
    if (!changes)
        return BW_OK;
    *has_changed = true;
    const Layout layout = selection_layout(domain);
    TRY(arena_replace(domain->arena, &domain->chosen, (size_t)layout.first[layout.lists], FILL_WORK, error));
    for (int s = 0; s < domain->selection_count; s++)
        domain->selection[s].chosen = domain->chosen + layout.first[s];
    domain->parts.system->home_atom = domain->selection[0].chosen;
    domain->parts.system->home_count = domain->selection[0].capacity;
    return BW_OK;
}

/* A run of the ring of superclusters: this rank's own, and so many on each side. It may go past the last. */
static Range arc_around(Range own, int below, int above, int all)
{
    below = min(below, all - (own.end - own.first));
    const int first = wrapped(own.first - below, all);
    return Range{first, first + min(below + own.end - own.first + above, all)};
}

static bw_status hold_superclusters(DomainCuda *domain, Error *error)
{
    const DomainParts &parts = domain->parts;
    const int atoms = parts.system->atom_count, all = ceil_div(atoms, SUPERCLUSTER);
    const int *const reach = domain->reach[REACH_HELD], *const of_planes = domain->reach[REACH_OF_PLANES];
    const int least_above = domain->own.first == domain->own.end; /* so that neither arc is empty */
    const Range held = arc_around(domain->own, reach[0], max(reach[1], least_above), all),
                near = arc_around(domain->own, min(of_planes[0], reach[0]),
                                  max(min(of_planes[1], reach[1]), least_above), all);
    TRY(sorted_atoms_hold(parts.sorted, atoms, held.end - held.first,
                          Range{max(held.end - all, 0), held.first}, domain->own, domain->arena, error));
    parts.mesh->near.first = sorted_index_at(parts.sorted->gap, near.first * SUPERCLUSTER);
    parts.mesh->near.end = parts.mesh->near.first + (near.end - near.first) * SUPERCLUSTER;
    TRY(cluster_list_hold(parts.list, *parts.sorted, domain->arena, error));
    return arena_replace(domain->arena, &domain->drawn_at,
                         (size_t)(parts.sorted->own.end - parts.sorted->own.first), FILL_WORK, error);
}

static bw_status fit_superclusters(DomainCuda *domain, const Census &census, bool *has_changed, Error *error)
{
    const Range own =
        shares_own(domain->ranks->shares, ceil_div(domain->parts.system->atom_count, SUPERCLUSTER));
    bool changes = own.first != domain->own.first || own.end != domain->own.end;
    domain->own = own;
    for (int kind = 0; kind < REACHES; kind++)
        for (int side = 0; side < 2; side++)
            changes |= fit(domain, &domain->reach[kind][side], census.reach[kind][side], 1);
    *has_changed |= changes;
    return changes ? hold_superclusters(domain, error) : BW_OK;
}

static bw_status fit_planes(DomainCuda *domain, bool *has_changed, Error *error)
{
    Mesh *const mesh = domain->parts.mesh;
    const Comm *comm = comm_of(domain->ranks);
    const Range own = shares_own(domain->ranks->shares, mesh->size[0]);
    *has_changed |= own.first != mesh->first_plane || own.end - own.first != mesh->planes;
    TRY(mesh_hold(mesh, own, domain->arena, error));
    return solver_hold(domain->parts.solver, *mesh, comm->rank, comm->size, domain->arena, error);
}

/* The owners learn what to export from the lists of those who import it. */
static void enqueue_lists(const DomainCuda *domain, const int *sorted_item, Queue *queue)
{
    const int ranks = comm_of(domain->ranks)->size;
    const auto fill = [&](const Layout &layout, int *entry) {
        launch(queue, fill_lists, shape_for(layout.first[layout.lists], LIST_THREADS), layout, domain->census,
               sorted_item, entry);
    };
    fill(selection_layout(domain), domain->chosen);
    for (int kind = 0; kind < HALO_KINDS; kind++) {
        const HaloList &imports = domain->imports.list[kind], &exports = domain->exports.list[kind];
        Layout layout = {import_list(kind, 0), ranks, {}};
        Parcels out = {(char *)imports.item, {}, 0}, in = {(char *)exports.item, {}, 0};
        for (int rank = 0; rank <= ranks; rank++) {
            layout.first[rank] = imports.first[rank];
            out.start[rank] = imports.first[rank] * sizeof(int);
            in.start[rank] = exports.first[rank] * sizeof(int);
        }
        fill(layout, imports.item);
        ranks_enqueue_exchange(domain->ranks, out, in, queue);
    }
}

/* A step with a fault may have left forces and charges where nobody collects them. */
static void enqueue_fresh_start(const DomainCuda *domain, DriftLimits limits, Queue *queue)
{
    const DomainParts &parts = domain->parts;
    const SortedAtoms &sorted = *parts.sorted;
    queue_stage(queue, "sort");
    queue_fill(queue, parts.system->force, 0, 3 * (size_t)parts.system->stride * sizeof(Fixed));
    queue_fill(queue, sorted.force, 0, 3 * (size_t)sorted.padded_count * sizeof(unsigned));
    queue_fill(queue, parts.mesh->charge, 0,
               parts.mesh->planes * mesh_plane_nodes(*parts.mesh) * sizeof(unsigned));
    cluster_list_enqueue_clear(*parts.list, queue);
    sorter_enqueue_fill(*parts.sorter, *parts.system, sorted, queue);
    limits.drawn_at = domain->drawn_at;
    launch(queue, note_places, shape_for(sorted.own.end - sorted.own.first, LIST_THREADS), sorted,
           domain->drawn_at, limits, domain->limits);
}

/* The sort and the census work in the pair list's memory. */
static bw_status reserve_list(DomainCuda *domain, bool *has_changed, Error *error)
{
    const DomainParts &parts = domain->parts;
    const int atoms = parts.system->atom_count;
    const Range own = shares_own(domain->ranks->shares, ceil_div(atoms, SUPERCLUSTER));
    const ClusterList before = *parts.list;
    if (domain->library_bytes == 0)
        TRY(census_plan(domain, error));
    TRY(cluster_list_reserve(parts.list, (own.end - own.first) * (SUPERCLUSTER / CLUSTER),
                             max(sorter_scratch_bytes(*parts.sorter, atoms), census_scratch_bytes(domain)),
                             domain->arena, error));
    *has_changed |= parts.list->entry_bytes != before.entry_bytes;
    return BW_OK;
}

bw_status domain_draw(DomainCuda *domain, bool sorts, const Cell &cell, Queue *queue, bool *has_changed,
                      Error *error)
{
    const DomainParts &parts = domain->parts;
    Comm *comm = comm_of(domain->ranks);
    *has_changed = false;
    domain->trims = false;
    if (sorts && !comm->is_rehearsed) {
        domain->trims = shares_revise(domain->ranks->shares, BALANCED_EVALUATIONS, REVISION_SECONDS) |
                        (++domain->sorts % TRIMMING_SORTS == 0);
        domain->drift = fmax(DRIFT_DECAY * domain->drift, domain->least_drift);
        domain->long_force_sorts -= domain->long_force_sorts > 0;
    }
    TRY(reserve_list(domain, has_changed, error));
    if (sorts)
        sorter_enqueue(*parts.sorter, *parts.system, parts.sorted->geometry, parts.list->entry, queue);
    DriftLimits limits = {};
    const int *sorted_item =
        census_enqueue(domain, allow_for_drift(domain, cell, &limits), parts.list->entry, queue);
    TRY(queue_check(queue, error));
    Census census = {};
    TRY(arena_copy(domain->arena, &census, domain->census, sizeof census, error));
    queue->follows_kernel = 0;

    TRY(fit_halos(domain, census, has_changed, error));
    TRY(fit_selections(domain, census, has_changed, error));
    TRY(fit_superclusters(domain, census, has_changed, error));
    TRY(fit_planes(domain, has_changed, error));
    /* NCCL wants all ranks to capture together. */
    int64_t changes = *has_changed;
    TRY(comm_sum(comm, &changes, 1, error));
    *has_changed = changes > 0;
    enqueue_lists(domain, sorted_item, queue);
    enqueue_fresh_start(domain, limits, queue);
    return queue_check(queue, error);
}
