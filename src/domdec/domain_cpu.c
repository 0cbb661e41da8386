#include "domdec/domain_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "domdec/leaders.h"

bw_status domain_cpu_init(DomainCpu *domain, Shares *shares, Direct *direct, Mesh *mesh, Error *error)
{
    const size_t atoms = (size_t)direct->topology->atom_count;
    *domain =
        (DomainCpu){.shares = shares,
                    .direct = direct,
                    .mesh = mesh,
                    .leader = find_leaders(direct->topology, error),
                    .owner = allocate(atoms, 1, error),
                    .named_by = allocate(atoms, sizeof(uint64_t), error),
                    .wanted_by = allocate(atoms, sizeof(uint64_t), error),
                    .row_ranks = allocate(atoms + 1, sizeof(uint64_t), error),
                    .plane_ranks = allocate(mesh ? (size_t)mesh->grid.size[0] : 0, sizeof(uint64_t), error),
                    .home = allocate(atoms, sizeof(int), error),
                    .held = allocate(atoms, sizeof(int), error),
                    .is_held = allocate(atoms, 1, error)};
    return domain->leader && domain->owner && domain->named_by && domain->wanted_by && domain->row_ranks &&
                   domain->plane_ranks && domain->home && domain->held && domain->is_held
               ? BW_OK
               : BW_ERROR_MEMORY;
}

void domain_cpu_free(DomainCpu *domain)
{
    void *const arrays[] = {domain->leader,
                            domain->owner,
                            domain->named_by,
                            domain->wanted_by,
                            domain->row_ranks,
                            domain->plane_ranks,
                            domain->home,
                            domain->held,
                            domain->is_held,
                            domain->exports.parcels.data,
                            domain->imports.parcels.data,
                            domain->out.parcels.data,
                            domain->in.parcels.data};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        free(arrays[k]);
}

bw_status mail_prepare(Mail *mail, const size_t *bytes, int ranks, Error *error)
{
    size_t *start = mail->parcels.start;
    for (int rank = 0; rank < ranks; rank++)
        start[rank + 1] = start[rank] + bytes[rank];
    if (start[ranks] < mail->capacity)
        return BW_OK;
    const size_t capacity = start[ranks] + start[ranks] / 8 + 1;
    free(mail->parcels.data);
    mail->parcels.data = allocate(capacity, 1, error);
    mail->capacity = mail->parcels.data ? capacity : 0;
    return mail->parcels.data ? BW_OK : BW_ERROR_MEMORY;
}

static void name_atoms(DomainCpu *domain, const int *atom, size_t count, uint64_t rank_bit)
{
    for (size_t k = 0; k < count; k++)
        domain->named_by[atom[k]] |= rank_bit;
}

void domain_cpu_draw(DomainCpu *domain, const DVec *position, const BondedCpu *bonded,
                     const unsigned char *group_size)
{
    Columns *columns = &domain->direct->columns;
    const Comm *comm = domain->shares->comm;
    int end[MAX_RANKS];
    for (int rank = 0; rank < comm->size; rank++)
        end[rank] = domain_cpu_columns(domain, rank).end;
    domain->home_count = 0;
    for (int atom = 0; atom < columns->atom_count; atom++) {
        int rank = 0;
        if (domain->leader[atom] == atom) {
            columns_place(columns, atom, position[atom]);
            for (const int column = columns_column_of(columns, atom);
                 rank + 1 < comm->size && column >= end[rank];)
                rank++;
        } else {
            rank = domain->owner[domain->leader[atom]];
        }
        domain->owner[atom] = (unsigned char)rank;
        domain->named_by[atom] = 0;
        if (rank == comm->rank)
            domain->home[domain->home_count++] = atom;
    }
    for (int first = 0; first < columns->atom_count; first += group_size[first]) {
        const uint64_t rank_bit = UINT64_C(1) << domain->owner[first];
        const int *partner = NULL;
        size_t count = bonded_cpu_partners(bonded, first, first + group_size[first], &partner);
        name_atoms(domain, partner, count, rank_bit);
        for (int atom = first; atom < first + group_size[first]; atom++) {
            count = direct_excluded_partners(domain->direct, atom, &partner);
            name_atoms(domain, partner, count, rank_bit);
            domain->named_by[atom] |= rank_bit;
        }
    }
}
