#include "domdec/census_cuda.cuh"

#include <cub/device/device_radix_sort.cuh>

constexpr int CENSUS_THREADS = 256;

struct Survey {
    DeviceSystem system;
    Mesh mesh;
    const int *order, *exclusion_start, *exclusion;
    int rank, ranks;
    int cut[MAX_RANKS + 1]; /* the ranks' first superclusters */
    Range near_planes;      /* where the last node of an atom that its planes need may lie; it may wrap */
    unsigned char *rank_at_place, *is_named; /* per atom */
    unsigned char *is_near;                  /* to its pairs, per column of the grid along z */
    unsigned char *key;
    int *item;
    Census *census;
};

/* The column of an atom's last node. */
DEVICE_INLINE int column_of(const Survey &survey, int atom)
{
    const Mesh &mesh = survey.mesh;
    const uint4 fractional =
        fractional_at(survey.system.status->cell.reciprocal, survey.system.position[atom], 0);
    return wrapped(last_node(fractional.x, mesh.size[0]) - mesh.origin, mesh.size[0]) * mesh.size[1] +
           last_node(fractional.y, mesh.size[1]);
}

/* A thread owns a place in the order. */
static __global__ void mark_own_columns(const __grid_constant__ Survey survey)
{
    grid_dependency_wait();
    if (thread_index() >= survey.system.atom_count)
        return;
    const int atom = survey.order[thread_index()],
              rank = rank_of_entry(survey.cut, thread_index() / SUPERCLUSTER);
    survey.rank_at_place[atom] = (unsigned char)rank;
    if (rank == survey.rank)
        survey.is_near[column_of(survey, atom)] = 1;
}

/* A thread owns an atom. */
static __global__ void follow_leaders(const unsigned char *rank_at_place, const int *leader,
                                      unsigned char *owner, int atoms)
{
    grid_dependency_wait();
    if (thread_index() < atoms)
        owner[thread_index()] = rank_at_place[leader[thread_index()]];
}

/* A thread owns a column, and takes the marks of those near it along one axis. */
static __global__ void widen_marks(Mesh mesh, int reach, int axis, const unsigned char *from,
                                   unsigned char *to)
{
    grid_dependency_wait();
    const int column = thread_index();
    if (column >= mesh.size[0] * mesh.size[1])
        return;
    const int size = axis ? mesh.size[1] : mesh.size[0], step = axis ? 1 : mesh.size[1],
              node = column / step % size;
    unsigned char mark = 0;
    for (int offset = -min(reach, size); offset <= min(reach, size); offset++)
        mark |= from[column + (wrapped(node + offset, size) - node) * step];
    to[column] = mark;
}

DEVICE_INLINE void put_on_list(const Survey &survey, int offset, int item, int list)
{
    survey.key[offset + thread_index()] = (unsigned char)list;
    survey.item[offset + thread_index()] = item;
}

/* A thread owns an item. One at home names its atoms, and an atom those that it excludes. */
static __global__ void list_selection(const __grid_constant__ Survey survey, Selection selection, int list,
                                      int offset)
{
    grid_dependency_wait();
    const int item = selection.items.first + thread_index();
    if (item >= selection.items.end)
        return;
    const int *atom = selection.atom ? selection.atom + (size_t)item * (size_t)selection.stride : NULL;
    const int first = atom ? *atom : item;
    const bool is_chosen = first >= 0 && is_home(survey.system.home, first);
    put_on_list(survey, offset, item, is_chosen ? list : NO_LIST);
    if (!is_chosen)
        return;
    const int *named = atom ? atom : survey.exclusion + survey.exclusion_start[item];
    const int count =
        atom ? selection.atoms_each : survey.exclusion_start[item + 1] - survey.exclusion_start[item];
    for (int k = 0; k < count; k++)
        if (!is_home(survey.system.home, named[k]))
            survey.is_named[named[k]] = 1;
}

/* A thread owns an entry. */
static __global__ void name_atoms(const __grid_constant__ Survey survey, const int *atom, int count)
{
    grid_dependency_wait();
    if (thread_index() < count && !is_home(survey.system.home, atom[thread_index()]))
        survey.is_named[atom[thread_index()]] = 1;
}

/* A whole warp calls it, with a supercluster that is needed or with -1. */
DEVICE_INLINE void reach_to(const Survey &survey, ReachKind kind, int unit)
{
    const int size = survey.cut[survey.ranks], first = survey.cut[survey.rank],
              end = survey.cut[survey.rank + 1];
    const int below = wrapped(first - 1 - unit, size) + 1, above = wrapped(unit - end, size) + 1;
    const bool is_outside = unit >= 0 && (unit < first || unit >= end);
    const int greatest[2] = {warp_max(is_outside && below < above ? below : 0),
                             warp_max(is_outside && below >= above ? above : 0)};
    BW_UNROLL
    for (int side = 0; side < 2; side++)
        if (threadIdx.x % WARP == 0 && greatest[side] > survey.census->reach[kind][side])
            atomicMax(&survey.census->reach[kind][side], greatest[side]);
}

DEVICE_INLINE bool is_near_planes(const Survey &survey, int column)
{
    const Range near = survey.near_planes;
    return wrapped(column / survey.mesh.size[1] - near.first, survey.mesh.size[0]) < near.end - near.first;
}

/* A thread owns an atom, and the place in the order that has the same number. */
static __global__ void list_atom_imports(const __grid_constant__ Survey survey, int offset)
{
    grid_dependency_wait();
    const int index = thread_index(), atoms = survey.system.atom_count;
    const unsigned char *owner = survey.system.home.owner;
    bool is_held = false, reaches_planes = false;
    if (index < atoms) {
        put_on_list(survey, offset, index,
                    survey.is_named[index] ? import_list(HALO_EXACT, owner[index]) : NO_LIST);
        const int atom = survey.order[index];
        const bool is_away = owner[atom] != survey.rank;
        const int column = column_of(survey, atom);
        reaches_planes = is_near_planes(survey, column);
        is_held = !is_away || survey.is_near[column] || reaches_planes;
        put_on_list(survey, offset + atoms, index | (survey.is_named[atom] ? ALSO_EXACT : 0),
                    is_held && is_away ? import_list(HALO_SORTED, owner[atom]) : NO_LIST);
    }
    reach_to(survey, REACH_HELD, is_held ? index / SUPERCLUSTER : -1);
    reach_to(survey, REACH_OF_PLANES, reaches_planes ? index / SUPERCLUSTER : -1);
}

/* A thread owns a list. */
static __global__ void find_starts(const unsigned char *sorted_key, int count, Census *census)
{
    grid_dependency_wait();
    int low = 0;
    for (int high = count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (sorted_key[middle] < threadIdx.x)
            low = middle + 1;
        else
            high = middle;
    }
    census->start[threadIdx.x] = low;
}

/* ---- The host's side */

static int column_count(const DomainCuda *domain)
{
    return domain->parts.mesh->size[0] * domain->parts.mesh->size[1];
}

static size_t item_count(const DomainCuda *domain)
{
    size_t count = 2 * (size_t)domain->parts.system->atom_count;
    for (int s = 0; s < domain->selection_count; s++)
        count += (size_t)(domain->selection[s].items.end - domain->selection[s].items.first);
    return count;
}

struct Scratch {
    size_t item, sorted_item, key, sorted_key, rank_at_place, is_named, column, spare_column, library, end;
};

static Scratch lay_out(const DomainCuda *domain)
{
    const size_t items = item_count(domain), atoms = (size_t)domain->parts.system->atom_count;
    size_t next = 0;
    const auto take = [&](size_t bytes) {
        const size_t first = next;
        next += (bytes + 255) / 256 * 256;
        return first;
    };
    return Scratch{take(items * sizeof(int)),
                   take(items * sizeof(int)),
                   take(items),
                   take(items),
                   take(atoms),
                   take(atoms),
                   take((size_t)column_count(domain)),
                   take((size_t)column_count(domain)),
                   take(domain->library_bytes),
                   take(0)};
}

bw_status census_plan(DomainCuda *domain, Error *error)
{
    if (item_count(domain) > 0x7fff0000)
        return FAIL(error, BW_ERROR_UNSUPPORTED,
                    "the system has too many atoms and terms to be divided among GPUs");
    unsigned char *const no_keys = NULL;
    int *const no_items = NULL;
    CUDA_TRY(cub::DeviceRadixSort::SortPairs(NULL, domain->library_bytes, no_keys, no_keys, no_items,
                                             no_items, (int)item_count(domain), 0, 8,
                                             domain->arena->waiter.stream));
    return BW_OK;
}

size_t census_scratch_bytes(const DomainCuda *domain)
{
    return lay_out(domain).end;
}

static Range planes_near(Range own, const Mesh &mesh, int drift)
{
    const int first = wrapped(own.first - min(drift, mesh.size[0]), mesh.size[0]);
    return Range{first, first + (own.first < own.end ? own.end - own.first + 2 * drift + mesh.order - 1 : 0)};
}

static Survey survey_of(const DomainCuda *domain, int drift, const Scratch &scratch, unsigned char *base)
{
    const DomainParts &parts = domain->parts;
    const Comm *comm = comm_of(domain->ranks);
    Survey survey = {*parts.system,
                     *parts.mesh,
                     parts.sorter->order,
                     parts.list->exclusion_start,
                     parts.list->exclusion,
                     comm->rank,
                     comm->size,
                     {},
                     planes_near(shares_own(domain->ranks->shares, parts.mesh->size[0]), *parts.mesh, drift),
                     base + scratch.rank_at_place,
                     base + scratch.is_named,
                     base + scratch.column,
                     base + scratch.key,
                     (int *)(base + scratch.item),
                     domain->census};
    for (int rank = 0; rank < comm->size; rank++)
        survey.cut[rank + 1] =
            shares_range(domain->ranks->shares, rank, ceil_div(parts.system->atom_count, SUPERCLUSTER)).end;
    return survey;
}

const int *census_enqueue(const DomainCuda *domain, NodeReach reach, void *memory, Queue *queue)
{
    unsigned char *const base = (unsigned char *)memory;
    const Scratch scratch = lay_out(domain);
    const Survey survey = survey_of(domain, reach.drift, scratch, base);
    const int atoms = survey.system.atom_count;
    const Shape per_atom = shape_for(atoms, CENSUS_THREADS),
                per_column = shape_for(column_count(domain), CENSUS_THREADS);
    queue_fill(queue, survey.is_named, 0, scratch.spare_column - scratch.is_named);
    queue_fill(queue, domain->census, 0, sizeof(Census));
    launch(queue, mark_own_columns, per_atom, survey);
    launch(queue, follow_leaders, per_atom, survey.rank_at_place, domain->leader, domain->owner, atoms);
    launch(queue, widen_marks, per_column, survey.mesh, reach.atoms[0], 0, survey.is_near,
           base + scratch.spare_column);
    launch(queue, widen_marks, per_column, survey.mesh, reach.atoms[1], 1, base + scratch.spare_column,
           survey.is_near);
    int offset = 0;
    for (int s = 0; s < domain->selection_count; s++) {
        const Selection &selection = domain->selection[s];
        const int count = selection.items.end - selection.items.first;
        if (count > 0)
            launch(queue, list_selection, shape_for(count, CENSUS_THREADS), survey, selection, s, offset);
        offset += count;
    }
    if (domain->pinned_count > 0)
        launch(queue, name_atoms, shape_for(domain->pinned_count, CENSUS_THREADS), survey,
               domain->pinned_atom, domain->pinned_count);
    launch(queue, list_atom_imports, per_atom, survey, offset);

    size_t bytes = domain->library_bytes;
    int *const sorted_item = (int *)(base + scratch.sorted_item);
    const int items = (int)item_count(domain);
    queue_note(queue, cub::DeviceRadixSort::SortPairs(base + scratch.library, bytes, survey.key,
                                                      base + scratch.sorted_key, survey.item, sorted_item,
                                                      items, 0, 8, queue->stream));
    launch(queue, find_starts, shape(1, NO_LIST + 1), base + scratch.sorted_key, items, domain->census);
    return sorted_item;
}
