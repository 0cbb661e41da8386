/* Turns a CMAP grid into the bicubic patches that cmap_term (bonded/bonded_math.h) evaluates. */
#ifndef BW_BONDED_CMAP_H
#define BW_BONDED_CMAP_H

#include "core/topology.h"

BW_BEGIN_C

/* Fills resolution^2 patches of 16 numbers, psi varying fastest. Number 4 i + j of a patch multiplies
 * t^i u^j, where t and u run from 0 to 1 across the patch in phi and in psi. */
bw_status cmap_build_patches(const CmapGrid *grid, double *patches, Error *error);

BW_END_C

#endif
