/* The periodic cell: a along x, b in the xy plane. Lengths and angles are its definition and the rest follows
 * from them, so a cell that passes through a restart file comes back bit for bit. */
#ifndef BW_CORE_CELL_H
#define BW_CORE_CELL_H

#include "core/units.h"
#include "core/vector.h"

typedef struct Cell {
    double length[3];   /* A */
    double angle[3];    /* alpha, beta, gamma in degrees */
    DVec direction[3];  /* unit vectors along a, b, c */
    DVec edge[3];       /* a, b, c */
    DVec reciprocal[3]; /* reciprocal[i] . edge[j] = (i == j) */
    double width[3];    /* distances between opposite faces */
    double volume;
} Cell;

/* Changes the lengths and keeps the angles. Every product is rounded alone or by an explicit fma, so the
 * host and the GPU derive the same bits. */
BW_INLINE void cell_set_lengths(Cell *cell, double a, double b, double c)
{
    cell->length[0] = a;
    cell->length[1] = b;
    cell->length[2] = c;
    for (int d = 0; d < 3; d++)
        cell->edge[d] = dvec_scale(cell->direction[d], cell->length[d]);
    const DVec u = cell->edge[0], v = cell->edge[1], w = cell->edge[2];
    cell->volume = u.x * v.y * w.z;
    cell->reciprocal[0] = dvec(1 / u.x, -v.x / (u.x * v.y), fma(v.x, w.y, -(v.y * w.x)) / cell->volume);
    cell->reciprocal[1] = dvec(0, 1 / v.y, -w.y / (v.y * w.z));
    cell->reciprocal[2] = dvec(0, 0, 1 / w.z);
    for (int d = 0; d < 3; d++) {
        const DVec r = cell->reciprocal[d];
        cell->width[d] = 1 / sqrt(fma(r.x, r.x, fma(r.y, r.y, r.z * r.z)));
    }
}

static inline double cosine_of_degrees(double degrees)
{
    return degrees == 90 ? 0 : cos(degrees * (PI / 180));
}

/* Returns 0 if the lengths and angles describe no cell. */
static inline int cell_init(Cell *cell, const double length[3], const double angle[3])
{
    for (int d = 0; d < 3; d++) {
        if (!(length[d] > 0 && length[d] < INFINITY && angle[d] > 0 && angle[d] < 180))
            return 0;
        cell->angle[d] = angle[d];
    }
    const double cos_beta = cosine_of_degrees(angle[1]), cos_gamma = cosine_of_degrees(angle[2]);
    const double sin_gamma = sqrt(1 - cos_gamma * cos_gamma);
    const double y = (cosine_of_degrees(angle[0]) - cos_beta * cos_gamma) / sin_gamma;
    const double z2 = 1 - cos_beta * cos_beta - y * y;
    if (!(z2 > 1e-12))
        return 0;
    cell->direction[0] = dvec(1, 0, 0);
    cell->direction[1] = dvec(cos_gamma, sin_gamma, 0);
    cell->direction[2] = dvec(cos_beta, y, sqrt(z2));
    cell_set_lengths(cell, length[0], length[1], length[2]);
    return 1;
}

BW_INLINE DVec cell_to_fractional(const Cell *cell, DVec r)
{
    return dvec(dvec_dot(cell->reciprocal[0], r), dvec_dot(cell->reciprocal[1], r),
                dvec_dot(cell->reciprocal[2], r));
}

BW_INLINE DVec cell_to_cartesian(const Cell *cell, DVec s)
{
    return dvec_add_scaled(dvec_add_scaled(dvec_scale(cell->edge[0], s.x), cell->edge[1], s.y), cell->edge[2],
                           s.z);
}

BW_INLINE double cell_least_width(const Cell *cell)
{
    return fmin(cell->width[0], fmin(cell->width[1], cell->width[2]));
}

/* r plus whole cells along each edge. */
BW_INLINE DVec cell_shifted(const Cell *cell, DVec r, DVec steps)
{
    return steps.x == 0 && steps.y == 0 && steps.z == 0 ? r : dvec_add(r, cell_to_cartesian(cell, steps));
}

/* The whole cells that take r to its shortest image. One within half the least width is the only one. */
BW_INLINE DVec cell_nearest_steps(const Cell *cell, DVec r)
{
    const double half_width = 0.5 * cell_least_width(cell);
    double least = dvec_dot(r, r);
    DVec best = dvec(0, 0, 0);
    if (least <= half_width * half_width)
        return best;
    const DVec s = cell_to_fractional(cell, r);
    /* Rounding first, and then its 26 neighbours. */
    BW_KEEP_LOOP
    for (int k = 13; k < 13 + 27 && least > half_width * half_width; k++) {
        const int a = k % 3 - 1, b = k / 3 % 3 - 1, c = k / 9 % 3 - 1;
        const DVec steps = dvec(a - rint(s.x), b - rint(s.y), c - rint(s.z));
        const DVec image = cell_shifted(cell, r, steps);
        if (dvec_dot(image, image) < least) {
            least = dvec_dot(image, image);
            best = steps;
        }
    }
    return best;
}

BW_INLINE DVec cell_image_near(const Cell *cell, DVec r, DVec other)
{
    return cell_shifted(cell, r, cell_nearest_steps(cell, dvec_sub(r, other)));
}

BW_INLINE DVec cell_nearest_image(const Cell *cell, DVec r)
{
    return cell_shifted(cell, r, cell_nearest_steps(cell, r));
}

#endif
