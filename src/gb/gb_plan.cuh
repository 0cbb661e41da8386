/* Which GB kernels a system runs, and in what shape. */
#ifndef BW_GB_GB_PLAN_CUH
#define BW_GB_GB_PLAN_CUH

#include "gb/gb_cuda.cuh"
#include "gb/gb_device.cuh"
#include "gb/model.h"

/* Tuned on an H100. They depend on no property of the GPU, so neither do the bits of a result. */
constexpr int ROW_BLOCK_WARPS = 4;
constexpr int TILE_BLOCK_WARPS = 4;
constexpr int SURFACE_BLOCK_WARPS = 4;
constexpr int TILED_FROM_ATOMS = 2000;  /* halving the pairs now pays for a fourth kernel */
constexpr int BOXES_FROM_ATOMS = 4000;  /* and skipping tiles unseen for a fifth */
constexpr int TEAM_WARPS_WANTED = 1200; /* teams grow until a pass has this many warps */
constexpr int UNITS_WANTED = 32768;     /* of the tiled energy pass: enough to even out its last wave */
constexpr int MOST_TILES_PER_UNIT = 32;
constexpr int MOST_CULLED_SLICES = 16;
constexpr double LONG_CUTOFF = 100;   /* A; a longer cut or rgbmax spares too few pairs to plan for */
constexpr int MOST_SHARED_TYPES = 48; /* the Lennard-Jones table of more stays in global memory */

struct GbCuda {
    const Topology *topology;
    const Settings *settings;
    Arena *arena;
    GbModel model;
    DeviceSystem system;
    GbDevice device;

    bool is_tiled; /* the energy pass */
    bool is_general;
    Medium medium;
    Reach reach;

    /* All that an evaluation writes before it reads, in one piece. */
    char *work;
    size_t work_bytes;
};

#endif
