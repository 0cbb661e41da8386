/* AMBER's decomposition of the energy by residue or by pair of residues; see bw_context_decompose. */
#ifndef BW_ANALYSIS_DECOMPOSITION_H
#define BW_ANALYSIS_DECOMPOSITION_H

#include "analysis/scene.h"

typedef double Contribution[BW_DECOMPOSED_COUNT];

typedef struct Decomposition {
    int scheme;                       /* idecomp */
    const int *role;                  /* per residue */
    const unsigned char *is_backbone; /* per atom */
    Contribution (*row)[2];           /* the side chain's and the backbone's */
    Contribution *sum;                /* BW_SUM_COUNT of them */
} Decomposition;

long long decomposition_row_count(const Topology *topology, int scheme, const int *role);

/* The topology has residues and atom names. */
void decomposition_find_backbone(const Topology *topology, unsigned char *flag);

/* The scene has residues, atom names and no cell. It writes nothing unless it succeeds. */
bw_status decompose(const Scene *scene, const Decomposition *decomposition, Error *error);

#endif
