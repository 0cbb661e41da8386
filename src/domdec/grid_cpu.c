/* The transposes of the FFT on the CPU. */
#include <string.h>

#include "domdec/domain_cpu.h"

Range grid_cpu_read_planes(const DomainCpu *domain, int rank)
{
    const int planes = domain->mesh->grid.size[0];
    const Range own = shares_range(domain->shares, rank, planes);
    const int count = own.first == own.end ? 0 : own.end - own.first + domain->mesh->order - 1;
    return (Range){own.first, own.first + (count < planes ? count : planes)};
}

/* The rows that lie in one rank's planes and another's slices. */
typedef struct Block {
    Range x, y;
} Block;

static Block block_of(const DomainCpu *domain, FftDirection direction, int from, int to)
{
    const int *size = domain->mesh->grid.size;
    if (from == to)
        return (Block){{0, 0}, {0, 0}}; /* they are where they belong */
    if (direction == FFT_FORWARD)
        return (Block){shares_range(domain->shares, from, size[0]),
                       shares_range(domain->shares, to, size[1])};
    return (Block){grid_cpu_read_planes(domain, to), shares_range(domain->shares, from, size[1])};
}

static size_t bytes_per_plane(const FftGrid *grid, Block block)
{
    return (size_t)(block.y.end - block.y.first) * grid->row_stride * sizeof(double);
}

static void copy_block(const FftGrid *grid, Block block, char *parcel, int packs)
{
    const size_t bytes = bytes_per_plane(grid, block);
    for (int x = block.x.first; x < block.x.end; x++, parcel += bytes) {
        double *rows =
            grid->value + x % grid->size[0] * grid->plane_stride + block.y.first * grid->row_stride;
        memcpy(packs ? (void *)parcel : rows, packs ? (void *)rows : parcel, bytes);
    }
}

bw_status grid_cpu_transpose(DomainCpu *domain, FftDirection direction, Error *error)
{
    Comm *comm = domain->shares->comm;
    const FftGrid *grid = &domain->mesh->grid;
    const int ranks = comm->size;
    Block out[MAX_RANKS], in[MAX_RANKS];
    size_t out_bytes[MAX_RANKS], in_bytes[MAX_RANKS];
    for (int rank = 0; rank < ranks; rank++) {
        out[rank] = block_of(domain, direction, comm->rank, rank);
        in[rank] = block_of(domain, direction, rank, comm->rank);
        out_bytes[rank] = (size_t)(out[rank].x.end - out[rank].x.first) * bytes_per_plane(grid, out[rank]);
        in_bytes[rank] = (size_t)(in[rank].x.end - in[rank].x.first) * bytes_per_plane(grid, in[rank]);
    }
    TRY(mail_prepare(&domain->out, out_bytes, ranks, error));
    TRY(mail_prepare(&domain->in, in_bytes, ranks, error));
    for (int rank = 0; rank < ranks; rank++)
        copy_block(grid, out[rank], domain->out.parcels.data + domain->out.parcels.start[rank], 1);
    TRY(comm_exchange(comm, &domain->out.parcels, &domain->in.parcels, error));
    for (int rank = 0; rank < ranks; rank++)
        copy_block(grid, in[rank], domain->in.parcels.data + domain->in.parcels.start[rank], 0);
    return BW_OK;
}
