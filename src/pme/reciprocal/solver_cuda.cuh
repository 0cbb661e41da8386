/* From a mesh's charges to its potential: FFT, influence function, inverse FFT.
 *
 * A grid whose y-z plane fits in shared memory takes three kernels of our own: planes; columns along x with
 * the influence function and their inverse; planes again. At such sizes cuFFT's seven kernels are bound by
 * their launches. Other grids go to cuFFT. */
#ifndef BW_PME_RECIPROCAL_SOLVER_CUDA_CUH
#define BW_PME_RECIPROCAL_SOLVER_CUDA_CUH

#include "pme/reciprocal/mesh_cuda.cuh"

struct Solver;

/* On failure the solver may still need solver_destroy. */
bw_status solver_create(const Mesh &mesh, const Settings *settings, size_t shared_bytes_limit, Arena *arena,
                        Solver **solver, Error *error);
void solver_destroy(Solver *solver);

/* Leaves the mesh's charges zero. `with_sums`: the reciprocal energy and virial too. */
void solver_enqueue(const Solver *solver, const Mesh &mesh, const DeviceSystem &system,
                    const SortedAtoms &sorted, bool with_sums, Queue *queue);

#endif
