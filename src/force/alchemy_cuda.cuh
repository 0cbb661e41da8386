/* Alchemy on the GPU, as its engine calls it. docs/internals/alchemy.md has the design.
 *
 * No kernel moves a second twin or reads its position: its terms act on the first, its "particle". Without an
 * alchemical system, those of these functions that return nothing also do nothing. */
#ifndef BW_FORCE_ALCHEMY_CUDA_CUH
#define BW_FORCE_ALCHEMY_CUDA_CUH

#include "force/alchemy.h"
#include "force/force_cuda.cuh"

/* ---- alchemy_cuda.cu */

/* Before the plain terms are made. It sets forces->alchemy, and gives forces->topology their part. */
bw_status alchemy_cuda_create(ForceCuda *forces, Error *error);
/* After they have been made. */
bw_status alchemy_cuda_complete(ForceCuda *forces, const Queue *queue, Error *error);
void alchemy_cuda_destroy(ForceCuda *forces);

/* A sort must follow. Graphs stay good. */
bw_status alchemy_cuda_set_lambdas(ForceCuda *forces, const Lambdas *lambdas, Error *error);
/* After a change of the restraints' weights. */
bw_status alchemy_cuda_reload(ForceCuda *forces, Error *error);

/* Gives each second twin in `to` the first's vector in `from`. */
void alchemy_cuda_copy_twins(const ForceCuda *forces, const DVec *from, DVec *to, Queue *queue);

/* ---- alchemy_forces_cuda.cu */

/* The perturbed terms run beside the plain ones, between these two. */
void alchemy_cuda_fork(const ForceCuda *forces, unsigned wanted, Queue *queue);
void alchemy_cuda_join(const ForceCuda *forces, Queue *queue);
/* After all other terms and the virial, and before ranks add up their sums. */
void alchemy_cuda_finish(const ForceCuda *forces, unsigned wanted, Queue *queue);

/* ---- alchemy_mesh_cuda.cu */

/* After each change of the cell, but for those of Berendsen's barostat. */
void alchemy_cuda_follow_cell(const ForceCuda *forces, Queue *queue);

/* ---- alchemy_report_cuda.cu */

/* After the evaluation of a trial: unless both words are set, the report before it stands again. */
void alchemy_cuda_judge_trial(const ForceCuda *forces, const int *is_decided, const int *is_accepted,
                              Queue *queue);
/* Before and after a reported step. `factor` turns the kinetic energy of the sum of both velocities into the
 * reported one. */
void alchemy_cuda_note_velocities(const ForceCuda *forces, Velocities velocities, Queue *queue);
void alchemy_cuda_sum_kinetic(const ForceCuda *forces, const DVec *velocity, double factor, Queue *queue);
bw_status alchemy_cuda_get_report(const ForceCuda *forces, AlchemyReport *report, Error *error);

#endif
