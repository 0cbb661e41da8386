/* force/images.h on the GPU. */
#ifndef BW_FORCE_IMAGES_CUDA_CUH
#define BW_FORCE_IMAGES_CUDA_CUH

#include <limits.h>

#include "device/launch.cuh"
#include "device/memory.cuh"
#include "force/atoms_cuda.cuh"
#include "force/images.h"

/* A link of a tree that crosses the cell. The nodes from `first` to before `end` move by its steps. */
struct Crossing {
    int first, end;
    int steps[3];
};

constexpr int NO_BAD_ATOM = INT_MAX;

/* A host's vectors, where a kernel can read them. */
struct GivenVectors {
    const void *data;
    bool is_single;
    /* Gets the first atom whose vector is not finite. While it names one, no vector is taken. */
    int *bad_atom;
};

DEVICE_INLINE DVec given_vector(const GivenVectors &given, int atom)
{
    if (!given.is_single)
        return ((const DVec *)given.data)[atom];
    const float *numbers = (const float *)given.data + 3 * (size_t)atom;
    return dvec((double)numbers[0], (double)numbers[1], (double)numbers[2]);
}

DEVICE_INLINE void check_given_vector(const GivenVectors &given, int atom, DVec value)
{
    if (!(isfinite(value.x) && isfinite(value.y) && isfinite(value.z)))
        atomicMin(given.bad_atom, atom);
}

/* Whether a join also does the work of force_cuda_publish. */
enum Publishing {
    PUBLISH_NOTHING,
    PUBLISH_ANY,
    PUBLISH_REFUSING_JUMPS
};

struct Images {
    const TreeNode *tree;     /* NULL if this GPU joins no molecules */
    DVec *given;              /* the host's last positions */
    Crossing *crossing;       /* a tree's begin at the index of its root */
    int *count, *spare_count; /* of crossings, by root. A join clears the spare, and the two change places. */
    const RingClosure *closure;
    int closure_count;
    int *is_endless;   /* a molecule is bonded to its own image; NULL without a cell */
    bool images_terms; /* bonded terms and excluded pairs take the nearest image */
};

/* `joins` is false for a rank that is handed positions which are already joined. `is_shared` keeps the
 * joining's 76 bytes an atom in host memory, since a rank's GPU memory is to follow its share. */
bw_status images_create(Images *images, const Topology *topology, bool joins, bool is_shared, Arena *arena,
                        Error *error);

/* From `from`, which may be images->given, to that and to the system's positions. */
void images_enqueue_join(Images *images, const Atoms &atoms, GivenVectors from, const DVec *reference,
                         Publishing publishing, Queue *queue);
/* Its two parts, for a graph. That serves while Images.count is the same, and a swap follows each launch. */
void images_enqueue_join_kernels(const Images &images, const Atoms &atoms, GivenVectors from,
                                 const DVec *reference, Publishing publishing, Queue *queue);
void images_swap_counts(Images *images);

/* From all positions. An endless molecule is a FAULT_IMAGE until images_terms is set, or a FAULT_ENDLESS. */
void images_enqueue_check(const Images &images, const DeviceSystem &system, Queue *queue);

#endif
