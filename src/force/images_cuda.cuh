/* force/images.h on the GPU. */
#ifndef BW_FORCE_IMAGES_CUDA_CUH
#define BW_FORCE_IMAGES_CUDA_CUH

#include "device/launch.cuh"
#include "device/memory.cuh"
#include "device/system.cuh"
#include "force/images.h"

/* A link of a tree that crosses the cell. The nodes from `first` to before `end` move by its steps. */
struct Crossing {
    int first, end;
    int steps[3];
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
void images_enqueue_join(Images *images, const DeviceSystem &system, const DVec *from, const DVec *reference,
                         Queue *queue);

/* From all positions. An endless molecule is a FAULT_IMAGE until images_terms is set, or a FAULT_ENDLESS. */
void images_enqueue_check(const Images &images, const DeviceSystem &system, Queue *queue);

#endif
