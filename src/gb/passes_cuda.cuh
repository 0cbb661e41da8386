/* The launches that make a GB evaluation. Each does nothing if the system has no use for it. */
#ifndef BW_GB_PASSES_CUDA_CUH
#define BW_GB_PASSES_CUDA_CUH

#include "gb/plan_cuda.cuh"

enum GbPass {
    PASS_RADII,
    PASS_ENERGY,
    PASS_CHAIN,
    PASSES
};

/* Poisons the work arrays, if that is asked for, and draws the boxes. */
void gb_enqueue_start(const GbCuda *gb, Queue *queue);
/* This GPU's units. The row kernels know only PART_ALL. */
void gb_enqueue_pass(const GbCuda *gb, GbPass pass, Part part, bool with_energy, Queue *queue);
/* Turns sums into Born radii. `mask` is NULL, or has a bit for each tile that is wanted. */
void gb_enqueue_born(const GbCuda *gb, const unsigned *mask, Queue *queue);
void gb_enqueue_surface(const GbCuda *gb, bool with_energy, Queue *queue);

#endif
