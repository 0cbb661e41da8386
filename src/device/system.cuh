/* The state on the GPU that every force kernel shares, and how kernels add to it. */
#ifndef BW_DEVICE_SYSTEM_CUH
#define BW_DEVICE_SYSTEM_CUH

#include <cuda_runtime.h>

#include "core/cell.h"
#include "core/energy.h"
#include "core/fault.h"
#include "core/fixed.h"
#include "core/home.h"

#define DEVICE_INLINE static __device__ __forceinline__

#ifndef DYNAMIC_SHARED
#define DYNAMIC_SHARED(Type, name)                                                                           \
    extern __shared__ __align__(16) unsigned char dynamic_shared_bytes[];                                    \
    Type *const name = (Type *)dynamic_shared_bytes
#endif

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

/* A fault packs its step, kind and atom into one word, so that atomicMin keeps the earliest. */
constexpr unsigned long long NO_FAULT = ~0ull;
constexpr int FAULT_ATOM_BITS = 25;
constexpr int FAULT_KIND_BITS = 4;
static_assert(FAULT_CONSTRAINT < 1 << FAULT_KIND_BITS, "the last kind fits");

constexpr int SUM_COPIES = 32;

struct ForceSums {
    Sum energy[ENERGY_TERMS];
    Sum virial[TENSOR_SIZE];
    Sum internal_virial[3]; /* the molecular virial less the atomic */
    Sum molecular_kinetic[3];
};

/* Scalars that kernels change. They live on the GPU, so that a captured graph stays valid. */
struct Status {
    unsigned long long fault;
    long long step; /* steps finished in this run */
    Cell cell;
    DVec origin; /* of DeviceSystem.local_position */
};

/* Passed to kernels by value. Atoms are in the topology's order. */
struct DeviceSystem {
    int atom_count;
    int stride;     /* atom_count rounded up to whole warps */
    DVec *position; /* never wrapped */
    /* Without periodicity, else NULL: the positions as floats, less an origin that keeps them small; w is
     * unused. */
    float4 *local_position;
    Fixed *force;    /* [axis * stride + atom]; zero when an evaluation starts */
    ForceSums *sums; /* SUM_COPIES of them, to be added up: atomics on one address would queue */
    Status *status;
    Home home;
    const int *home_atom; /* ascending, and then -1; NULL if all are at home */
    int home_count;       /* the length of that list, or else atom_count */
    bool skips_virial;    /* a kernel that is asked for sums need only add energies */
};

/* Whether a kernel starts while its predecessor runs. If not, a wait for a load costs as much before
 * grid_dependency_wait as after it, so a short kernel should issue all its first loads together. */
#if __CUDA_ARCH__ >= 900
constexpr bool STARTS_EARLY = true;
#else
constexpr bool STARTS_EARLY = false;
#endif

/* Every kernel calls this before it touches anything that a kernel of the step writes; see Queue. */
DEVICE_INLINE void grid_dependency_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* A kernel calls this before it loads, ahead of grid_dependency_wait, what a kernel before its predecessor
 * wrote. The fence empties this multiprocessor's cache, which slows all that runs there. So a block that is
 * too far down the grid to start early just waits. */
DEVICE_INLINE void acquire_finished_work()
{
#if __CUDA_ARCH__ >= 900
    constexpr unsigned EARLY_BLOCKS = 1056;
    if (blockIdx.x >= EARLY_BLOCKS)
        asm volatile("griddepcontrol.wait;" ::: "memory");
    else
#if CUDART_VERSION >= 12080
        asm volatile("fence.acquire.gpu;" ::: "memory");
#else
        asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
#endif
}

/* For a kernel that runs beside its predecessor: this first, and grid_dependency_wait last. One block's wait
 * is enough, and the others then leave their places to other kernels. */
DEVICE_INLINE void launch_dependents()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

DEVICE_INLINE void raise_fault_at(Status *status, long long step, FaultKind kind, int atom)
{
    const unsigned long long event = (unsigned long long)step << FAULT_KIND_BITS | kind;
    const unsigned long long word = event << FAULT_ATOM_BITS | (unsigned)(atom + 1);
    if (word < status->fault) /* in a blow-up most threads get here, and would queue for this address */
        atomicMin(&status->fault, word);
}

DEVICE_INLINE void raise_fault(Status *status, FaultKind kind, int atom)
{
    raise_fault_at(status, status->step, kind, atom);
}

/* Its step counts those finished before it. */
BW_INLINE Fault unpack_fault(unsigned long long word)
{
    if (word == NO_FAULT)
        return Fault{FAULT_NONE, -1, 0};
    const unsigned long long event = word >> FAULT_ATOM_BITS;
    return Fault{(FaultKind)(event % (1u << FAULT_KIND_BITS)), (int)(word % (1u << FAULT_ATOM_BITS)) - 1,
                 (long long)(event >> FAULT_KIND_BITS)};
}

/* Whether the engine is bound to discard this step. */
BW_INLINE bool status_is_lost(const Status &status)
{
    const Fault fault = unpack_fault(status.fault);
    return fault_is_mendable(fault.kind) || (fault.kind != FAULT_NONE && fault.step < status.step);
}

/* Such an evaluation runs on the earlier positions, and must leave the pair list and their forces alone. */
DEVICE_INLINE bool positions_are_late(const Status &status)
{
    return unpack_fault(status.fault).kind == FAULT_LATE;
}

/* An atomic addition that returns nothing. In a kernel with a fence, the compiler would have atomicAdd fetch
 * the old value even if it is unused, and the thread would wait for it. */
DEVICE_INLINE void add_blindly(Fixed *word, Fixed value)
{
#ifdef __CUDA_ARCH__
    asm volatile("red.global.add.u64 [%0], %1;" : : "l"(__cvta_generic_to_global(word)), "l"(value));
#else
    atomicAdd(word, value);
#endif
}

/* For a term above LARGE_FORCE. */
DEVICE_INLINE void add_large_term(Status *status, Fixed *sum, float term, FaultKind if_too_large, int atom)
{
    const Fixed counts = force_to_fixed(term);
    if (force_sum_is_too_large(atomicAdd(sum, counts) + counts))
        raise_fault(status, if_too_large, atom);
}

DEVICE_INLINE void add_force(const DeviceSystem &system, int atom, Vec force)
{
    const float size = fabsf(force.x) + fabsf(force.y) + fabsf(force.z);
    if (!(size <= (float)LARGE_FORCE)) {
        if (!(size <= (float)FORCE_LIMIT)) {
            raise_fault(system.status, FAULT_FORCE, atom);
            force = size < INFINITY ? vec_scale(force, (float)FORCE_LIMIT / size) : vec(0, 0, 0);
        }
        BW_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            add_large_term(system.status, system.force + axis * system.stride + atom, force.x, FAULT_FORCE,
                           atom);
            force = vec(force.y, force.z, 0);
        }
        return;
    }
    add_blindly(system.force + atom, force_to_fixed(force.x));
    add_blindly(system.force + system.stride + atom, force_to_fixed(force.y));
    add_blindly(system.force + 2 * system.stride + atom, force_to_fixed(force.z));
}

/* Every lane gets the same bits. */
template <typename T> DEVICE_INLINE T warp_sum(T value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

DEVICE_INLINE Vec vec_from_lane_xor(Vec v, int distance)
{
    return vec(__shfl_xor_sync(ALL_LANES, v.x, distance), __shfl_xor_sync(ALL_LANES, v.y, distance),
               __shfl_xor_sync(ALL_LANES, v.z, distance));
}

/* Of two lanes `distance` apart, the lower gets their total of `low` and the upper that of `high`. */
DEVICE_INLINE float fold(float low, float high, int distance)
{
    const bool is_upper = (int)(threadIdx.x % WARP) & distance;
    return (is_upper ? high : low) + __shfl_xor_sync(ALL_LANES, is_upper ? low : high, distance);
}

DEVICE_INLINE int warp_max(int value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
#endif
}

DEVICE_INLINE int thread_index()
{
    return (int)(blockIdx.x * blockDim.x + threadIdx.x);
}

/* In a launch over system.home_count: this thread's atom, or -1. */
DEVICE_INLINE int home_atom_at(const DeviceSystem &system, int index)
{
    return index >= system.home_count ? -1 : system.home_atom ? system.home_atom[index] : index;
}

DEVICE_INLINE int thread_home_atom(const DeviceSystem &system)
{
    return home_atom_at(system, thread_index());
}

DEVICE_INLINE unsigned long long device_nanoseconds()
{
#ifdef __CUDA_ARCH__
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#elif defined(BW_CUDA_EMULATOR)
    return emulator::nanoseconds();
#else
    return 0; /* nvcc's pass over the host's code */
#endif
}

DEVICE_INLINE void atomic_sum_add(Sum *sum, double value)
{
    const Sum term = sum_term(value);
    atomicAdd(&sum->low, term.low);
    if (term.high)
        atomicAdd(&sum->high, term.high);
}

/* Of numbers below 2^46 in size. */
DEVICE_INLINE long long warp_sum_counts(long long counts)
{
#if __CUDA_ARCH__ >= 800
    const unsigned low = __reduce_add_sync(ALL_LANES, (unsigned)counts & 0xffffff);
    return (long long)__reduce_add_sync(ALL_LANES, (int)(counts >> 24)) * 0x1000000 + low;
#else
    return warp_sum(counts);
#endif
}

/* A whole warp adds its lanes' values to N sums in a row. Each value is rounded on its own, so a sum does not
 * depend on which atoms or terms share a warp. */
template <typename T, int N> DEVICE_INLINE void add_each(Sum *sums, const T (&value)[N])
{
    bool is_small = true;
    BW_UNROLL
    for (int k = 0; k < N; k++)
        is_small &= fabs(value[k]) < (T)32768;
    if (__builtin_expect(!is_small, 0))
        BW_UNROLL
    for (int k = 0; k < N; k++)
        atomic_sum_add(sums + k, (double)value[k]);
    long long mine = 0;
    BW_UNROLL
    for (int k = 0; k < N; k++) {
        const long long total = warp_sum_counts(is_small ? llrint(value[k] * (T)1073741824) : 0);
        mine = (int)threadIdx.x % WARP == k ? total : mine;
    }
    const Sum total = sum_carried(Sum{(Fixed)mine, 0});
    if (total.low)
        atomicAdd(&sums[threadIdx.x % WARP].low, total.low);
    if (total.high)
        atomicAdd(&sums[threadIdx.x % WARP].high, total.high);
}

template <typename T> DEVICE_INLINE void add_each(Sum *sum, T value)
{
    const T one[1] = {value};
    add_each(sum, one);
}

/* Adds the total of a warp whose work is fixed by the system alone. */
DEVICE_INLINE void warp_sum_add(Sum *sum, double value)
{
    const double total = warp_sum(value);
    if (threadIdx.x % WARP == 0)
        atomic_sum_add(sum, total);
}

DEVICE_INLINE ForceSums *block_sums(const DeviceSystem &system)
{
    return system.sums + blockIdx.x % SUM_COPIES;
}

/* For a symmetric total, so only the upper triangle is kept. */
DEVICE_INLINE void add_outer_product(float (&tensor)[TENSOR_SIZE], Vec r, Vec force)
{
    tensor[XX] = fmaf(r.x, force.x, tensor[XX]);
    tensor[YY] = fmaf(r.y, force.y, tensor[YY]);
    tensor[ZZ] = fmaf(r.z, force.z, tensor[ZZ]);
    tensor[XY] = fmaf(r.x, force.y, tensor[XY]);
    tensor[XZ] = fmaf(r.x, force.z, tensor[XZ]);
    tensor[YZ] = fmaf(r.y, force.z, tensor[YZ]);
}

/* Adds each lane's tensor, times a factor, as add_each does. */
DEVICE_INLINE void add_each_virial(ForceSums *sums, float (&tensor)[TENSOR_SIZE], float factor)
{
    BW_UNROLL
    for (int k = 0; k < TENSOR_SIZE; k++)
        tensor[k] *= factor;
    add_each(sums->virial, tensor);
}

/* The same as warp_sum_add does. */
DEVICE_INLINE void add_virial(ForceSums *sums, const float (&tensor)[TENSOR_SIZE], float factor)
{
    float mine = 0;
    BW_UNROLL
    for (int k = 0; k < TENSOR_SIZE; k++) {
        const float total = warp_sum(tensor[k]);
        mine = (int)threadIdx.x % WARP == k ? total : mine;
    }
    if (threadIdx.x % WARP < TENSOR_SIZE)
        atomic_sum_add(&sums->virial[threadIdx.x % WARP], (double)mine * factor);
}

#endif
