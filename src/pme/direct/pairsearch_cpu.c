#include "pme/direct/pairsearch_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "core/buckets.h"

/* Added to the cutoff, in A, so that rounding in the bounds never loses a pair. */
#define SEARCH_MARGIN 1e-5
/* The same for the clusters around an atom, which must include all whose searches find it. */
#define WIDE_MARGIN 1e-3

static int bin_capacity(int atom_count)
{
    return atom_count + 1;
}

bw_status columns_init(Columns *columns, int atom_count, double cutoff, Error *error)
{
    *columns = (Columns){.atom_count = atom_count, .cutoff = cutoff};
    columns->bin_start = allocate((size_t)bin_capacity(atom_count) + 1, sizeof *columns->bin_start, error);
    columns->wrapped = allocate(atom_count, sizeof *columns->wrapped, error);
    columns->bin_of = allocate(atom_count, sizeof *columns->bin_of, error);
    columns->sorted_index_of = allocate(atom_count, sizeof *columns->sorted_index_of, error);
    columns->atom = allocate(atom_count, sizeof *columns->atom, error);
    columns->position = allocate(atom_count, sizeof *columns->position, error);
    columns->cluster = allocate(atom_count, sizeof *columns->cluster, error);
    for (int atom = 0; columns->sorted_index_of && atom < atom_count; atom++)
        columns->sorted_index_of[atom] = atom_count;
    return columns->bin_start && columns->wrapped && columns->bin_of && columns->sorted_index_of &&
                   columns->atom && columns->position && columns->cluster
               ? BW_OK
               : BW_ERROR_MEMORY;
}

void columns_free(Columns *columns)
{
    free(columns->bin_start);
    free(columns->wrapped);
    free(columns->bin_of);
    free(columns->sorted_index_of);
    free(columns->atom);
    free(columns->position);
    free(columns->cluster);
    *columns = (Columns){0};
}

void columns_poison(Columns *columns)
{
    memset(columns->wrapped, 0xff, columns->atom_count * sizeof *columns->wrapped);
    memset(columns->position, 0xff, columns->atom_count * sizeof *columns->position);
}

/* Columns are as wide as a cubic cluster at the mean density, and a bin holds about one atom. */
void columns_begin(Columns *columns, const Cell *cell)
{
    columns->cell = *cell;
    const double extent[3] = {cell->edge[0].x, cell->edge[1].y, cell->edge[2].z};
    int room = bin_capacity(columns->atom_count);
    const double side = cbrt(CLUSTER_SIZE * cell->volume / room);
    for (int axis = 0; axis < 3; axis++) {
        columns->bins[axis] = axis == 2 ? room : (int)fmin(fmax(rint(extent[axis] / side), 1), room);
        columns->bin_density[axis] = columns->bins[axis] / extent[axis];
        room /= columns->bins[axis];
    }
}

/* The nearest bin, for a coordinate outside the brick. */
static inline int bin_along(const Columns *columns, int axis, double coordinate)
{
    const double bin = coordinate * columns->bin_density[axis];
    const int last = columns->bins[axis] - 1;
    return bin < 0 ? 0 : bin < last ? (int)bin : last;
}

static inline int column_base(const Columns *columns, int x, int y)
{
    return (x * columns->bins[1] + y) * columns->bins[2];
}

/* Without SSE4.1, floor() takes several times as long. */
static inline long long rounded_down(double x)
{
    const long long truncated = (long long)x;
    return truncated - (x < (double)truncated);
}

static inline DVec wrapped_into_brick(const Cell *cell, DVec position)
{
    DVec r =
        dvec_add_scaled(position, cell->edge[2], (double)-rounded_down(position.z * cell->reciprocal[2].z));
    r = dvec_add_scaled(r, cell->edge[1], (double)-rounded_down(r.y * cell->reciprocal[1].y));
    return dvec_add_scaled(r, cell->edge[0], (double)-rounded_down(r.x * cell->reciprocal[0].x));
}

void columns_place(Columns *columns, int atom, DVec position)
{
    const DVec r = wrapped_into_brick(&columns->cell, position);
    columns->wrapped[atom] = r;
    columns->bin_of[atom] = column_base(columns, bin_along(columns, 0, r.x), bin_along(columns, 1, r.y)) +
                            bin_along(columns, 2, r.z);
}

static inline int bin_of_index(const Columns *columns, int sorted_index)
{
    return columns->bin_of[columns->atom[sorted_index]];
}

static void cut_clusters(Columns *columns, int first, int end)
{
    columns->cluster_count = 0;
    while (first < end) {
        const int next_base = (bin_of_index(columns, first) / columns->bins[2] + 1) * columns->bins[2];
        int count = end - first < CLUSTER_SIZE ? end - first : CLUSTER_SIZE;
        while (bin_of_index(columns, first + count - 1) >= next_base)
            count--;
        columns->cluster[columns->cluster_count++] = (Cluster){first, count};
        first += count;
    }
}

int columns_column_of(const Columns *columns, int atom)
{
    return columns->bin_of[atom] / columns->bins[2];
}

void columns_sort(Columns *columns, const int *atom, int count, Range own)
{
    for (int k = 0; atom && k < columns->held_count; k++)
        columns->sorted_index_of[columns->atom[k]] = columns->atom_count;
    columns->held_count = count;
    sort_some_into_buckets(columns->bin_of, atom, count, column_base(columns, columns->bins[0], 0),
                           columns->bin_start, columns->atom);
    for (int k = 0; k < count; k++) {
        columns->sorted_index_of[columns->atom[k]] = k;
        columns->position[k] = columns->wrapped[columns->atom[k]];
    }
    cut_clusters(columns, columns->bin_start[column_base(columns, 0, own.first)],
                 columns->bin_start[column_base(columns, 0, own.end)]);
}

typedef struct Search {
    const Columns *columns;
    int first_index;
    double range;
    DVec half; /* of the bounding box */
    Neighbours *batch;
    NeighbourVisitor *visit;
    void *context;
} Search;

static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

/* The squared distance from an interval of this half width about 0. */
static inline double gap_squared(double coordinate, double half)
{
    const double gap = larger(fabs(coordinate), half) - half;
    return gap * gap;
}

/* Keeps the sorted indices in [sorted index, end) that lie in range of the box at `centre`. */
static void scan_run(const Search *search, DVec centre, int sorted_index, int end)
{
    Neighbours *batch = search->batch;
    const DVec *position = search->columns->position, half = search->half;
    const double range2 = search->range * search->range;
    int count = batch->count;
    for (; sorted_index < end; sorted_index++) {
        const DVec d = dvec_sub(position[sorted_index], centre);
        batch->x[count] = d.x;
        batch->y[count] = d.y;
        batch->z[count] = d.z;
        batch->sorted_index[count] = sorted_index;
        count += gap_squared(d.x, half.x) + gap_squared(d.y, half.y) + gap_squared(d.z, half.z) < range2;
        if (count == NEIGHBOUR_CAPACITY) {
            batch->count = count;
            search->visit(batch, search->context);
            count = 0;
        }
    }
    batch->count = count;
}

/* Searches the brick around one image of the box. */
static void scan_image(const Search *search, DVec centre)
{
    const Columns *columns = search->columns;
    const DVec half = search->half;
    const double range = search->range;
    const double side_x = 1 / columns->bin_density[0], side_y = 1 / columns->bin_density[1];
    const int first_y = bin_along(columns, 1, centre.y - half.y - range);
    const int last_x = bin_along(columns, 0, centre.x + half.x + range);
    const int last_y = bin_along(columns, 1, centre.y + half.y + range);
    for (int x = bin_along(columns, 0, centre.x - half.x - range); x <= last_x; x++)
        for (int y = first_y; y <= last_y; y++) {
            const int *bin_start = columns->bin_start + column_base(columns, x, y);
            if (bin_start[columns->bins[2]] <= search->first_index ||
                bin_start[columns->bins[2]] == bin_start[0])
                continue;
            const double left = range * range -
                                gap_squared((x + 0.5) * side_x - centre.x, half.x + 0.5 * side_x) -
                                gap_squared((y + 0.5) * side_y - centre.y, half.y + 0.5 * side_y);
            if (left <= 0)
                continue;
            const double reach = half.z + sqrt(left);
            const int lowest = bin_start[bin_along(columns, 2, centre.z - reach)];
            const int first = lowest > search->first_index ? lowest : search->first_index;
            const int end = bin_start[bin_along(columns, 2, centre.z + reach) + 1];
            scan_run(search, centre, first, end);
        }
}

/* The whole numbers n for which [centre - reach, centre + reach] - n period meets [0, period). */
typedef struct Images {
    int first, last;
} Images;

static inline Images images_along(double centre, double reach, double per_period)
{
    return (Images){(int)rounded_down((centre - reach) * per_period),
                    (int)rounded_down((centre + reach) * per_period)};
}

/* Draws the search's box around a run of sorted indices, and returns its centre. */
static DVec surround(Search *search, int first, int end)
{
    const DVec *position = search->columns->position;
    DVec low = position[first], high = low;
    for (const DVec *r = position + first + 1; r < position + end; r++) {
        low = dvec(-larger(-low.x, -r->x), -larger(-low.y, -r->y), -larger(-low.z, -r->z));
        high = dvec(larger(high.x, r->x), larger(high.y, r->y), larger(high.z, r->z));
    }
    search->first_index = first + 1;
    search->half = dvec_scale(dvec_sub(high, low), 0.5);
    return dvec_add(low, search->half);
}

static void scan_images(const Search *search, DVec centre)
{
    const DVec half = search->half, *edge = search->columns->cell.edge,
               *inverse = search->columns->cell.reciprocal;
    const double range = search->range;
    const Images along_c = images_along(centre.z, half.z + range, inverse[2].z);
    for (int c = along_c.first; c <= along_c.last; c++) {
        const DVec in_layer = dvec_add_scaled(centre, edge[2], -c);
        const Images along_b = images_along(in_layer.y, half.y + range, inverse[1].y);
        for (int b = along_b.first; b <= along_b.last; b++) {
            const DVec in_row = dvec_add_scaled(in_layer, edge[1], -b);
            const Images along_a = images_along(in_row.x, half.x + range, inverse[0].x);
            for (int a = along_a.first; a <= along_a.last; a++)
                scan_image(search, dvec_add_scaled(in_row, edge[0], -a));
        }
    }
}

static void search_around(Search *search, DVec centre)
{
    Neighbours *batch = search->batch;
    search->range = search->columns->cutoff + SEARCH_MARGIN;
    batch->centre = centre;
    batch->count = 0;
    scan_images(search, centre);
    if (batch->count > 0)
        search->visit(batch, search->context);
}

void columns_visit(const Columns *columns, Cluster cluster, Neighbours *batch, NeighbourVisitor *visit,
                   void *context)
{
    Search search = {.columns = columns, .batch = batch, .visit = visit, .context = context};
    search_around(&search, surround(&search, cluster.first, cluster.first + cluster.count));
}

void columns_visit_point(const Columns *columns, DVec point, Neighbours *batch, NeighbourVisitor *visit,
                         void *context)
{
    Search search = {.columns = columns, .batch = batch, .visit = visit, .context = context};
    search_around(&search, wrapped_into_brick(&columns->cell, point));
}

uint64_t columns_marks_near(const Columns *columns, int atom, const uint64_t *row_mark)
{
    const DVec r = columns->wrapped[atom], *edge = columns->cell.edge, *inverse = columns->cell.reciprocal;
    const double range = columns->cutoff + WIDE_MARGIN;
    const int own_row = columns_column_of(columns, atom) / columns->bins[1];
    uint64_t marks = 0;
    const Images along_c = images_along(r.z, range, inverse[2].z);
    for (int c = along_c.first; c <= along_c.last; c++) {
        const Images along_b = images_along(r.y - c * edge[2].y, range, inverse[1].y);
        for (int b = along_b.first; b <= along_b.last; b++) {
            const double x = r.x - c * edge[2].x - b * edge[1].x;
            const Images along_a = images_along(x, range, inverse[0].x);
            for (int a = along_a.first; a <= along_a.last; a++) {
                const int last = bin_along(columns, 0, x - a * edge[0].x + range);
                for (int row = bin_along(columns, 0, x - a * edge[0].x - range);
                     row <= last && row <= own_row; row++)
                    marks |= row_mark[row];
            }
        }
    }
    return marks;
}
