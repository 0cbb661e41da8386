/* A periodic system divided among ranks on the CPU.
 *
 * A rank has a run of the pair search's columns, and a run of the grid's planes. Its home atoms are those
 * whose leaders were in its columns when the domains were last drawn. The CPU keeps no pair list, so neither
 * does it keep a halo: in each evaluation an owner sends an atom to every rank whose columns or planes are
 * now in reach of it, or whose bonded terms name it, and gets the forces back. */
#ifndef BW_DOMDEC_DOMAIN_CPU_H
#define BW_DOMDEC_DOMAIN_CPU_H

#include "bonded/bonded_cpu.h"
#include "domdec/shares.h"
#include "pme/direct/direct_cpu.h"
#include "pme/reciprocal/mesh_cpu.h"

/* Parcels that grow as needed. */
typedef struct Mail {
    Parcels parcels;
    size_t capacity;
} Mail;

typedef struct DomainCpu {
    Shares *shares;
    Direct *direct;
    Mesh *mesh; /* NULL without a reciprocal sum */
    int *leader;
    unsigned char *owner;
    uint64_t *named_by;  /* per atom: a bit for each rank whose bonded terms or excluded pairs have it */
    uint64_t *wanted_by; /* per home atom: the ranks that need it in this evaluation */
    uint64_t *row_ranks, *plane_ranks; /* that need the atoms near a row, or whose splines begin in a plane */
    int *home, home_count;             /* ascending */
    int *held, held_count;             /* ascending: the atoms that this evaluation sorts */
    unsigned char *is_held;
    Mail exports, imports, out, in;
} DomainCpu;

/* After a failure too, it is to be freed. */
bw_status domain_cpu_init(DomainCpu *domain, Shares *shares, Direct *direct, Mesh *mesh, Error *error);
void domain_cpu_free(DomainCpu *domain);

/* Gives each atom an owner, from all positions and after columns_begin. `group_size` is as in ForceCpu. */
void domain_cpu_draw(DomainCpu *domain, const DVec *position, const BondedCpu *bonded,
                     const unsigned char *group_size);

static inline Home domain_cpu_home(const DomainCpu *domain)
{
    return (Home){domain->owner, domain->shares->comm->rank};
}

static inline Range domain_cpu_columns(const DomainCpu *domain, int rank)
{
    const int *bins = domain->direct->columns.bins;
    return shares_range(domain->shares, rank, bins[0] * bins[1]);
}

/* Sets parcels.start from the sizes, and makes room. */
bw_status mail_prepare(Mail *mail, const size_t *bytes, int ranks, Error *error);

/* ---- halo_cpu.c */

/* Fills `held`, brings those atoms' positions unless all are at hand, and places them in bins and planes. */
bw_status halo_cpu_forward(DomainCpu *domain, DVec *position, int is_whole, Error *error);
/* Moves the forces on the atoms that it brought to their owners. */
bw_status halo_cpu_reverse(DomainCpu *domain, Fixed *force, Error *error);

/* ---- grid_cpu.c */

/* The planes from which this rank's gather reads. They may run past the last, and so wrap. */
Range grid_cpu_read_planes(const DomainCpu *domain, int rank);
/* From each rank's planes to each rank's slices of constant y, or from those to the planes that it reads. */
bw_status grid_cpu_transpose(DomainCpu *domain, FftDirection direction, Error *error);

#endif
