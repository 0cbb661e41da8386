/* PME on the CPU, divided into slabs: runs of the clusters of pme/direct/pairsearch_cpu.h, with their pairs,
 * bonded terms and excluded pairs. Rank 0 sorts, and has the reciprocal sum.
 *
 * Another rank holds only the atoms that its clusters meet, in rank 0's order. The positions for the bonded
 * terms of half its slab come first, and it computes those while the other half and the halo are under way. A
 * cluster meets only later slots, so the forces before the next cluster are final. They leave in pieces as it
 * goes on. */
#include <stdlib.h>
#include <string.h>

#include "force/team_cpu.h"

enum {
    PIECES = 4
};

/* The detail of an order. Slots count among the atoms that the rank holds. */
typedef struct Slab {
    Cell cell;
    int held, early;       /* atoms in all, and those whose positions come first */
    Range own;             /* slots */
    int piece[PIECES + 1]; /* the slots at which the pieces of forces begin */
} Slab;

_Static_assert(sizeof(Slab) <= ORDER_DETAIL_WORDS * sizeof(uint64_t), "an order holds a slab");

/* What passes between rank 0 and another. The arrays have room for all atoms, but only pages in use take
 * memory. */
typedef struct Parcel {
    Order order;
    Slab slab;
    int *entry;     /* per slot: the atom, or its complement if its position comes late */
    DVec *position; /* the early ones, then the late ones */
    Fixed *force;   /* [3 * slot + axis] */
    Batch results;
} Parcel;

typedef struct Slabs {
    Division base;
    Team *team;
    unsigned char *is_held, *is_early; /* on rank 0, per slot: zero between parcels */
    int *atom;                         /* on the others, per slot */
    Parcel parcel[MAX_RANKS];          /* by the rank above 0 */
} Slabs;

static int atom_of(int entry)
{
    return entry < 0 ? ~entry : entry;
}

static int piece_start(Range clusters, int piece)
{
    return clusters.first + (int)((long long)(clusters.end - clusters.first) * piece / PIECES);
}

static int middle_of(Range slots)
{
    return slots.first + (slots.end - slots.first) / 2;
}

static size_t piece_bytes(const Slab *slab, int piece)
{
    return 3 * (size_t)(slab->piece[piece + 1] - slab->piece[piece]) * sizeof(Fixed);
}

/* ---- Rank 0 */

static int first_slot(const Columns *columns, int cluster)
{
    return cluster < columns->cluster_count ? columns->cluster[cluster].first : columns->slot_count;
}

static void mark_atoms(Slabs *self, const Columns *columns, const int *atom, size_t count, int is_early)
{
    for (size_t k = 0; k < count; k++) {
        self->is_held[columns->slot_of[atom[k]]] = 1;
        self->is_early[columns->slot_of[atom[k]]] |= is_early;
    }
}

static void mark_group(Slabs *self, const ForceCpu *forces, int first, int is_early)
{
    const Columns *columns = &forces->direct.columns;
    const int end = first + forces->group_size[first], *partner = NULL;
    size_t count = bonded_cpu_partners(forces->bonded, first, end, &partner);
    mark_atoms(self, columns, partner, count, is_early);
    for (int atom = first; atom < end; atom++) {
        count = direct_excluded_partners(&forces->direct, atom, &partner);
        mark_atoms(self, columns, partner, count, is_early);
        mark_atoms(self, columns, &atom, 1, is_early);
    }
}

static void mark_needed(Slabs *self, const ForceCpu *forces, Range own)
{
    const Columns *columns = &forces->direct.columns;
    columns_mark_neighbours(columns, own.first, own.end, self->is_held);
    memset(self->is_held + own.first, 1, (size_t)(own.end - own.first));
    for (int slot = own.first; slot < own.end; slot++)
        if (forces->group_size[columns->atom[slot]] > 0)
            mark_group(self, forces, columns->atom[slot], slot < middle_of(own));
}

/* Moves the marks into the parcel's entries. */
static void list_marked(Slabs *self, const Columns *columns, Range own, Parcel *parcel)
{
    Slab *slab = &parcel->slab;
    unsigned char *const marks_end = self->is_held + columns->slot_count;
    for (unsigned char *mark = self->is_held; (mark = memchr(mark, 1, (size_t)(marks_end - mark)));)
        for (; mark < marks_end && *mark; mark++) {
            const int slot = (int)(mark - self->is_held);
            if (slot == own.first)
                slab->own = (Range){slab->held, slab->held + own.end - own.first};
            parcel->entry[slab->held++] = self->is_early[slot] ? columns->atom[slot] : ~columns->atom[slot];
            slab->early += self->is_early[slot];
            *mark = self->is_early[slot] = 0;
        }
}

static void pack(Slabs *self, const ForceCpu *forces, Range clusters, Parcel *parcel)
{
    const Columns *columns = &forces->direct.columns;
    const Range own = {first_slot(columns, clusters.first), first_slot(columns, clusters.end)};
    Slab *slab = &parcel->slab;
    *slab = (Slab){.cell = *forces->input.cell};
    mark_needed(self, forces, own);
    list_marked(self, columns, own, parcel);
    for (int piece = 1; piece < PIECES; piece++)
        slab->piece[piece] = slab->own.first + first_slot(columns, piece_start(clusters, piece)) - own.first;
    slab->piece[PIECES] = slab->held;
    int next[2] = {0, slab->early};
    for (const int *entry = parcel->entry; entry < parcel->entry + slab->held; entry++)
        parcel->position[next[*entry < 0]++] = forces->input.position[atom_of(*entry)];
    parcel->order = self->team->order;
    memcpy(parcel->order.detail, slab, sizeof *slab);
}

static void dispatch(Team *team, int rank, Parcel *parcel)
{
    const Slab *slab = &parcel->slab;
    team_order(team, rank, &parcel->order);
    team_send(team, rank, parcel->entry, (size_t)slab->held * sizeof(int));
    team_send(team, rank, parcel->position, (size_t)slab->early * sizeof(DVec));
    team_send(team, rank, parcel->position + slab->early, (size_t)(slab->held - slab->early) * sizeof(DVec));
    parcel->results.first = team_mark(team);
    for (int piece = 0; piece < PIECES; piece++)
        team_receive(team, rank, parcel->force + 3 * (size_t)slab->piece[piece], piece_bytes(slab, piece));
    parcel->results.end = team_mark(team);
    team_progress(team);
}

static void add_results(Team *team, const Parcel *parcel, Fixed *total)
{
    team_wait_for(team, parcel->results);
    for (size_t slot = 0; slot < (size_t)parcel->slab.held; slot++)
        for (int axis = 0; axis < 3; axis++)
            total[3 * (size_t)atom_of(parcel->entry[slot]) + axis] += parcel->force[3 * slot + axis];
}

static double lead(ForceCpu *forces)
{
    Slabs *self = (Slabs *)forces->division;
    Team *team = self->team;
    periodic_begin(forces);
    periodic_sort(forces, SORT_COLUMNS);
    const int cluster_count = forces->direct.columns.cluster_count;
    for (int rank = 1; rank < team->size; rank++) {
        pack(self, forces, team_span(team, rank, cluster_count), &self->parcel[rank]);
        dispatch(team, rank, &self->parcel[rank]);
    }
    end_stage(forces, FORCE_STAGE_PAIR_LIST);

    const double start = team_clock(team);
    const Range clusters = team_span(team, 0, cluster_count);
    periodic_add_bonded(forces, (Range){0, first_slot(&forces->direct.columns, clusters.end)});
    periodic_add_pairs(forces, clusters);
    periodic_sort(forces, SORT_MESH);
    periodic_add_reciprocal(forces);
    const double seconds = team_clock(team) - start;
    for (int rank = 1; rank < team->size; rank++)
        add_results(team, &self->parcel[rank], threads_total(&forces->workers)->force);
    return seconds;
}

/* ---- The others */

static void unpack(const Parcel *parcel, int is_late, DVec *position, Columns *columns)
{
    const DVec *next = parcel->position + (is_late ? parcel->slab.early : 0);
    for (const int *entry = parcel->entry; entry < parcel->entry + parcel->slab.held; entry++)
        if ((*entry < 0) == is_late) {
            position[atom_of(*entry)] = *next;
            columns_place(columns, atom_of(*entry), *next++);
        }
}

static void follow(ForceCpu *forces, DVec *position)
{
    Slabs *self = (Slabs *)forces->division;
    Team *team = self->team;
    Parcel *parcel = &self->parcel[team->rank];
    Columns *columns = &forces->direct.columns;
    const Slab *slab = memcpy(&parcel->slab, team->order.detail, sizeof *slab);
    const Batch entries = team_receive(team, 0, parcel->entry, (size_t)slab->held * sizeof(int));
    const Batch early = team_receive(team, 0, parcel->position, (size_t)slab->early * sizeof(DVec));
    const Batch late = team_receive(team, 0, parcel->position + slab->early,
                                    (size_t)(slab->held - slab->early) * sizeof(DVec));
    forces->input.cell = &slab->cell;
    periodic_begin(forces);

    team_wait_for(team, (Batch){entries.first, early.end});
    if (team->is_broken)
        return;
    for (int slot = 0; slot < slab->held; slot++)
        self->atom[slot] = atom_of(parcel->entry[slot]);
    columns_hold(columns, self->atom, slab->held);
    unpack(parcel, 0, position, columns);
    periodic_add_bonded(forces, (Range){slab->own.first, middle_of(slab->own)});

    team_wait_for(team, late);
    if (team->is_broken)
        return;
    unpack(parcel, 1, position, columns);
    periodic_add_bonded(forces, (Range){middle_of(slab->own), slab->own.end});
    columns_adopt(columns, slab->own.first, slab->own.end);
    const Range clusters = {0, columns->cluster_count};
    for (int piece = 0; piece < PIECES; piece++) {
        const int first = slab->piece[piece];
        Fixed *force = parcel->force + 3 * (size_t)first;
        periodic_add_pairs(forces, (Range){piece_start(clusters, piece), piece_start(clusters, piece + 1)});
        threads_take_forces(&forces->workers, self->atom + first, slab->piece[piece + 1] - first, force);
        team_send(team, 0, force, piece_bytes(slab, piece));
    }
}

/* ---- Set-up */

static void destroy(Division *division)
{
    Slabs *self = (Slabs *)division;
    for (Parcel *parcel = self->parcel; parcel < self->parcel + MAX_RANKS; parcel++) {
        free(parcel->entry);
        free(parcel->position);
        free(parcel->force);
    }
    free(self->is_held);
    free(self->atom);
    free(self);
}

static bw_status make_parcel(Parcel *parcel, size_t atoms, Error *error)
{
    parcel->entry = allocate(atoms, sizeof *parcel->entry, error);
    parcel->position = allocate(atoms, sizeof *parcel->position, error);
    parcel->force = allocate(3 * atoms, sizeof *parcel->force, error);
    return parcel->entry && parcel->position && parcel->force ? BW_OK : BW_ERROR_MEMORY;
}

bw_status divide_by_slabs(ForceCpu *forces, Team *team, Error *error)
{
    const size_t atoms = (size_t)forces->topology->atom_count;
    Slabs *self = allocate(1, sizeof *self, error);
    if (!self)
        return BW_ERROR_MEMORY;
    self->base = (Division){.lead = lead, .follow = follow, .destroy = destroy};
    self->team = team;
    forces->division = &self->base;
    if (team->rank > 0) {
        self->atom = allocate(atoms, sizeof *self->atom, error);
        return self->atom ? make_parcel(&self->parcel[team->rank], atoms, error) : BW_ERROR_MEMORY;
    }
    self->is_held = allocate(2, atoms, error);
    if (!self->is_held)
        return BW_ERROR_MEMORY;
    self->is_early = self->is_held + atoms;
    for (int rank = 1; rank < team->size; rank++)
        TRY(make_parcel(&self->parcel[rank], atoms, error));
    return BW_OK;
}
