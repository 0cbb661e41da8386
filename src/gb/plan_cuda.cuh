/* Which GB kernels a system runs, and in what shape. */
#ifndef BW_GB_PLAN_CUDA_CUH
#define BW_GB_PLAN_CUDA_CUH

#include "gb/arrays_cuda.cuh"
#include "gb/gb_cuda.cuh"
#include "gb/model.h"

/* Tuned on an H100. They depend on no property of the GPU, so neither do the bits of a result. */
constexpr int ROW_BLOCK_WARPS = 4;
constexpr int TILE_BLOCK_WARPS = 4;
constexpr int TILE_BLOCKS_PER_SM = 4; /* so 128 registers */
constexpr int SURFACE_BLOCK_WARPS = 4;
constexpr int TILED_FROM_ATOMS = 640;    /* half the pairs now outweigh a longer chain of steps */
constexpr int BOXES_FROM_ATOMS = 5000;   /* the two short kernels now pay for themselves */
constexpr int GROUPS_FROM_ATOMS = 64000; /* a culled slice now has 250 tiles, costlier than a walk */
constexpr int ROW_WARPS_WANTED = 1200;   /* warps per atom double until a pass has this many */
constexpr int UNITS_WANTED = 32768;      /* of a pass over tiles: enough to even out its last wave */
constexpr int WAVE_UNITS = 2112;         /* that run at once. Even work of a few waves is done in one. */
constexpr int MOST_TILES_PER_UNIT = 32;
constexpr int SHORT_RUNS_ONE_IN =
    8; /* of the tiles go in runs a third as long, which even out the last wave */
constexpr int CULLED_UNITS_WANTED = 14000; /* fewer, as each one searches; yet a wave for each of 8 GPUs */
constexpr int MOST_CULLED_SLICES = 32;
constexpr double LONG_CUTOFF = 100;   /* A; a longer cut or rgbmax spares too few pairs to plan for */
constexpr float REMOTE_RGBMAX = 60;   /* A; a shorter one leaves few whole tiles remote */
constexpr int MOST_SHARED_TYPES = 48; /* the Lennard-Jones table of more stays in global memory */

struct GbCuda {
    const Topology *topology;
    const Settings *settings;
    Arena *arena;
    GbModel model;
    DeviceSystem system;
    GbDevice device;

    bool is_tiled;
    bool is_large;
    bool is_general;
    Medium medium;
    float4 *remainder; /* NULL until the system has been spread */

    /* All that an evaluation writes before it reads, in one piece. */
    char *work;
    size_t work_bytes;
};

#endif
