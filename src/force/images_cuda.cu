#include "force/images_cuda.cuh"

#include <utility>

constexpr int IMAGE_THREADS = 128;

/* A thread owns a node. */
static __global__ void list_crossings(Images images, DeviceSystem system, GivenVectors from)
{
    const int index = thread_index();
    const TreeNode node = images.tree[min(index, system.atom_count - 1)];
    const int parent = images.tree[max(node.parent, 0)].atom;
    grid_dependency_wait();
    if (index >= system.atom_count)
        return;
    const DVec given = given_vector(from, node.atom), apart = dvec_sub(given, given_vector(from, parent));
    check_given_vector(from, node.atom, given);
    if (node.parent < 0)
        return;
    const DVec steps = steps_to_join(&system.status->cell, apart, (double)node.reach);
    if (!is_zero(steps))
        images.crossing[node.root + atomicAdd(&images.count[node.root], 1)] =
            Crossing{index, node.end, {(int)steps.x, (int)steps.y, (int)steps.z}};
}

/* The whole cells to add to a node: those of the crossings between it and its root. */
DEVICE_INLINE DVec steps_from_root(const Images &images, const Cell *cell, const GivenVectors &from,
                                   const DVec *reference, int index, const TreeNode &node)
{
    const int count = images.count[node.root];
    DVec steps = dvec(0, 0, 0);
    if (count > 0 && node.restraint >= 0)
        steps = cell_nearest_steps(
            cell, dvec_sub(given_vector(from, images.tree[node.root].atom), reference[node.restraint]));
    for (int k = 0; k < count; k++) {
        const Crossing crossing = images.crossing[node.root + k];
        if (index >= crossing.first && index < crossing.end)
            steps = dvec_add(steps, dvec(crossing.steps[0], crossing.steps[1], crossing.steps[2]));
    }
    return steps;
}

/* A thread owns a node. All that list_crossings does not write is complete before that begins. */
static __global__ void apply_crossings(Images images, Atoms atoms, GivenVectors from, const DVec *reference,
                                       Publishing publishing)
{
    const DeviceSystem &system = atoms.system;
    const int index = thread_index();
    const TreeNode node = images.tree[min(index, system.atom_count - 1)];
    const DVec given = given_vector(from, node.atom);
    const int sorted_index = publishing ? sorted_index_of(atoms, node.atom) : 0;
    const uint4 list_reference = publishing ? load_list_reference(atoms, sorted_index) : uint4{};
    const Frame frame = load_frame(atoms);
    grid_dependency_wait();
    const bool is_present = index < system.atom_count, is_taken = is_present && *from.bad_atom == NO_BAD_ATOM;
    const Cell *cell = &system.status->cell;
    const DVec joined =
        cell_shifted(cell, given, steps_from_root(images, cell, from, reference, index, node));
    if (is_present)
        images.spare_count[index] = 0;
    if (is_taken) {
        if (from.data != images.given)
            images.given[node.atom] = given;
        system.position[node.atom] = joined;
        if (index == 0)
            *images.is_endless = 0;
    }
    if (!publishing)
        return;
    const float moved2 =
        is_taken ? publish_position(atoms, frame, node.atom, sorted_index, list_reference, joined) : 0;
    publish_displacement(atoms, frame, moved2);
    if (publishing == PUBLISH_REFUSING_JUMPS)
        refuse_jump(atoms, moved2);
}

/* A thread owns a ring closure. */
static __global__ void check_closures(Images images, DeviceSystem system)
{
    grid_dependency_wait();
    if (thread_index() >= images.closure_count)
        return;
    const RingClosure closure = images.closure[thread_index()];
    if (!closes_across_cell(&closure, &system.status->cell, system.position))
        return;
    *images.is_endless = 1;
    if (closure.must_be_whole)
        raise_fault(system.status, FAULT_ENDLESS, closure.atom[0]);
    else if (!images.images_terms)
        raise_fault(system.status, FAULT_IMAGE, -1);
}

bw_status images_create(Images *images, const Topology *topology, bool joins, bool is_shared, Arena *arena,
                        Error *error)
{
    const size_t atoms = (size_t)topology->atom_count;
    images->images_terms = topology->has_remote_terms;
    images->closure_count = topology->closure_count;
    TRY(arena_upload(arena, &images->closure, topology->closure, (size_t)topology->closure_count, error));
    TRY(arena_allocate(arena, &images->is_endless, 1, FILL_ZERO, error));
    if (!joins || topology->molecule_count == topology->atom_count)
        return BW_OK;
    const auto hold = [&](auto **array, size_t count) {
        const size_t bytes = count * sizeof **array;
        return is_shared ? arena_allocate_pinned(arena, (void **)array, bytes, error)
                         : arena_allocate_bytes(arena, (void **)array, bytes, FILL_ZERO, error);
    };
    TRY(hold(&images->given, atoms));
    TRY(hold(&images->crossing, atoms));
    TRY(hold(&images->count, 2 * atoms));
    TRY(hold(&images->tree, atoms));
    images->spare_count = images->count + atoms;
    return arena_copy(arena, (void *)images->tree, topology->tree, atoms * sizeof *images->tree, error);
}

void images_enqueue_join_kernels(const Images &images, const Atoms &atoms, GivenVectors from,
                                 const DVec *reference, Publishing publishing, Queue *queue)
{
    const Shape per_node = shape_for(atoms.system.atom_count, IMAGE_THREADS);
    launch(queue, list_crossings, per_node, images, atoms.system, from);
    launch(queue, apply_crossings, per_node, images, atoms, from, reference, publishing);
}

void images_swap_counts(Images *images)
{
    std::swap(images->count, images->spare_count);
}

void images_enqueue_join(Images *images, const Atoms &atoms, GivenVectors from, const DVec *reference,
                         Publishing publishing, Queue *queue)
{
    queue->follows_kernel = 0;
    images_enqueue_join_kernels(*images, atoms, from, reference, publishing, queue);
    queue->follows_kernel = 0;
    images_swap_counts(images);
}

void images_enqueue_check(const Images &images, const DeviceSystem &system, Queue *queue)
{
    if (images.closure_count > 0)
        launch(queue, check_closures, shape_for(images.closure_count, IMAGE_THREADS), images, system);
}
