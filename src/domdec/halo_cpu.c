/* Positions from their owners to the ranks that need them, and forces back, on the CPU. */
#include <string.h>

#include "domdec/domain_cpu.h"

typedef struct Traveller {
    int64_t atom;
    DVec position;
} Traveller;

enum {
    FORCE_BYTES = 3 * sizeof(Fixed)
};

static void mark_regions(DomainCpu *domain)
{
    const int *bins = domain->direct->columns.bins;
    const Mesh *mesh = domain->mesh;
    const int planes = mesh ? mesh->grid.size[0] : 0;
    memset(domain->row_ranks, 0, (size_t)bins[0] * sizeof(uint64_t));
    memset(domain->plane_ranks, 0, (size_t)planes * sizeof(uint64_t));
    for (int rank = 0; rank < domain->shares->comm->size; rank++) {
        const Range columns = domain_cpu_columns(domain, rank),
                    own = shares_range(domain->shares, rank, planes);
        for (int column = columns.first; column < columns.end; column++)
            domain->row_ranks[column / bins[1]] |= UINT64_C(1) << rank;
        for (int x = own.first; mesh && x < own.end; x++)
            for (int layer = 0; layer < mesh->order; layer++)
                domain->plane_ranks[(x - layer + planes) % planes] |= UINT64_C(1) << rank;
    }
}

static void place(DomainCpu *domain, int atom, DVec position)
{
    columns_place(&domain->direct->columns, atom, position);
    if (domain->mesh)
        mesh_place(domain->mesh, atom, position);
}

/* Places the atom, and returns the ranks whose pairs or planes need it. */
static uint64_t ranks_near(DomainCpu *domain, int atom, DVec position)
{
    place(domain, atom, position);
    return columns_marks_near(&domain->direct->columns, atom, domain->row_ranks) |
           (domain->mesh ? domain->plane_ranks[domain->mesh->plane_of[atom]] : 0);
}

/* Every rank tells all how many bytes it has for each. */
static bw_status prepare_travel(DomainCpu *domain, Error *error)
{
    Comm *comm = domain->shares->comm;
    const size_t ranks = (size_t)comm->size;
    size_t table[MAX_RANKS * MAX_RANKS] = {0}, *out = table + comm->rank * ranks, in[MAX_RANKS];
    for (int k = 0; k < domain->home_count; k++)
        for (uint64_t left = domain->wanted_by[k]; left; left &= left - 1)
            out[__builtin_ctzll(left)] += sizeof(Traveller);
    TRY(comm_share(comm, table, ranks * sizeof *table, error));
    for (size_t rank = 0; rank < ranks; rank++)
        in[rank] = table[rank * ranks + comm->rank];
    TRY(mail_prepare(&domain->exports, out, comm->size, error));
    return mail_prepare(&domain->imports, in, comm->size, error);
}

static size_t traveller_count(const DomainCpu *domain, const Mail *mail)
{
    return mail->parcels.start[domain->shares->comm->size] / sizeof(Traveller);
}

static bw_status import_atoms(DomainCpu *domain, DVec *position, Error *error)
{
    Comm *comm = domain->shares->comm;
    const uint64_t own = UINT64_C(1) << comm->rank;
    for (int k = 0; k < domain->home_count; k++) {
        const int atom = domain->home[k];
        const uint64_t ranks = ranks_near(domain, atom, position[atom]);
        domain->is_held[atom] = (ranks & own) != 0;
        domain->wanted_by[k] = (ranks | domain->named_by[atom]) & ~own;
    }
    TRY(prepare_travel(domain, error));
    Traveller *next[MAX_RANKS];
    for (int rank = 0; rank < comm->size; rank++)
        next[rank] = (Traveller *)(domain->exports.parcels.data + domain->exports.parcels.start[rank]);
    for (int k = 0; k < domain->home_count; k++)
        for (uint64_t left = domain->wanted_by[k]; left; left &= left - 1)
            *next[__builtin_ctzll(left)]++ = (Traveller){domain->home[k], position[domain->home[k]]};
    TRY(comm_exchange(comm, &domain->exports.parcels, &domain->imports.parcels, error));
    const Traveller *arrived = (const Traveller *)domain->imports.parcels.data;
    for (size_t k = 0; k < traveller_count(domain, &domain->imports); k++) {
        position[arrived[k].atom] = arrived[k].position;
        domain->is_held[arrived[k].atom] = 1;
        place(domain, (int)arrived[k].atom, arrived[k].position);
    }
    return BW_OK;
}

bw_status halo_cpu_forward(DomainCpu *domain, DVec *position, int is_whole, Error *error)
{
    const int atoms = domain->direct->topology->atom_count;
    mark_regions(domain);
    for (int atom = 0; is_whole && atom < atoms; atom++)
        domain->is_held[atom] = ranks_near(domain, atom, position[atom]) >> domain->shares->comm->rank & 1;
    if (!is_whole)
        TRY(import_atoms(domain, position, error));
    int count = 0;
    for (int atom = 0; atom < atoms; atom++) {
        domain->held[count] = atom;
        count += domain->is_held[atom];
    }
    domain->held_count = count;
    memset(domain->is_held, 0, (size_t)atoms);
    return BW_OK;
}

static bw_status prepare_forces(const DomainCpu *domain, const Mail *travellers, Mail *forces, Error *error)
{
    size_t bytes[MAX_RANKS];
    for (int rank = 0; rank < domain->shares->comm->size; rank++)
        bytes[rank] = parcel_bytes(&travellers->parcels, rank) / sizeof(Traveller) * FORCE_BYTES;
    return mail_prepare(forces, bytes, domain->shares->comm->size, error);
}

bw_status halo_cpu_reverse(DomainCpu *domain, Fixed *force, Error *error)
{
    TRY(prepare_forces(domain, &domain->imports, &domain->out, error));
    TRY(prepare_forces(domain, &domain->exports, &domain->in, error));
    const Traveller *imported = (const Traveller *)domain->imports.parcels.data;
    for (size_t k = 0; k < traveller_count(domain, &domain->imports); k++) {
        memcpy(domain->out.parcels.data + k * FORCE_BYTES, force + 3 * imported[k].atom, FORCE_BYTES);
        memset(force + 3 * imported[k].atom, 0, FORCE_BYTES);
    }
    TRY(comm_exchange(domain->shares->comm, &domain->out.parcels, &domain->in.parcels, error));
    const Traveller *exported = (const Traveller *)domain->exports.parcels.data;
    const Fixed *returned = (const Fixed *)domain->in.parcels.data;
    for (size_t k = 0; k < traveller_count(domain, &domain->exports); k++)
        for (int axis = 0; axis < 3; axis++)
            force[3 * exported[k].atom + axis] += returned[3 * k + axis];
    return BW_OK;
}
