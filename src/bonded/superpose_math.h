/* The rotation that lays one set of points on another with the least weighted rms distance; Horn (1987). */
#ifndef BW_BONDED_SUPERPOSE_MATH_H
#define BW_BONDED_SUPERPOSE_MATH_H

#include "core/vector.h"

enum {
    JACOBI_MAX_SWEEPS = 50
};

/* The sums of weight a.x b, weight a.y b and weight a.z b, with both sets about their centres. */
typedef struct Covariance {
    DVec x, y, z;
} Covariance;

/* A unit quaternion. */
typedef struct Rotation {
    double scalar;
    DVec vector;
} Rotation;

BW_INLINE void turn_pair(double *first, double *second, double cosine, double sine)
{
    const double was = *first;
    *first = cosine * was - sine * *second;
    *second = sine * was + cosine * *second;
}

/* Zeroes m[p][q] of a symmetric matrix, and turns the columns of `basis` with it. */
BW_INLINE void jacobi_rotate(double m[4][4], double basis[4][4], int p, int q)
{
    const double theta = (m[q][q] - m[p][p]) / (2 * m[p][q]);
    const double tangent = copysign(1.0, theta) / (fabs(theta) + hypot(theta, 1.0));
    const double cosine = 1 / hypot(tangent, 1.0), sine = tangent * cosine;
    BW_UNROLL
    for (int k = 0; k < 4; k++) {
        turn_pair(&m[k][p], &m[k][q], cosine, sine);
        turn_pair(&basis[k][p], &basis[k][q], cosine, sine);
    }
    BW_UNROLL
    for (int k = 0; k < 4; k++)
        turn_pair(&m[p][k], &m[q][k], cosine, sine);
    m[p][q] = m[q][p] = 0;
}

/* Of the set a onto the set b: the eigenvector of Horn's matrix with the greatest eigenvalue. */
BW_INLINE Rotation best_rotation(const Covariance *s)
{
    double m[4][4] = {{s->x.x + s->y.y + s->z.z, s->y.z - s->z.y, s->z.x - s->x.z, s->x.y - s->y.x},
                      {s->y.z - s->z.y, s->x.x - s->y.y - s->z.z, s->x.y + s->y.x, s->z.x + s->x.z},
                      {s->z.x - s->x.z, s->x.y + s->y.x, s->y.y - s->x.x - s->z.z, s->y.z + s->z.y},
                      {s->x.y - s->y.x, s->z.x + s->x.z, s->y.z + s->z.y, s->z.z - s->x.x - s->y.y}};
    double basis[4][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
    for (int sweep = 0, has_turned = 1; has_turned && sweep < JACOBI_MAX_SWEEPS; sweep++) {
        has_turned = 0;
        BW_UNROLL
        for (int entry = 0; entry < 16; entry++) {
            const int p = entry / 4, q = entry % 4;
            if (p < q && fabs(m[p][q]) > 1e-18 * (fabs(m[p][p]) + fabs(m[q][q]))) {
                jacobi_rotate(m, basis, p, q);
                has_turned = 1;
            }
        }
    }
    Rotation rotation = {1, dvec(0, 0, 0)};
    double greatest = -INFINITY;
    BW_UNROLL
    for (int k = 0; k < 4; k++)
        if (m[k][k] > greatest) {
            greatest = m[k][k];
            rotation.scalar = basis[0][k];
            rotation.vector = dvec(basis[1][k], basis[2][k], basis[3][k]);
        }
    return rotation;
}

BW_INLINE DVec rotated(Rotation rotation, DVec r)
{
    const DVec twice = dvec_scale(dvec_cross(rotation.vector, r), 2);
    return dvec_add(dvec_add_scaled(r, twice, rotation.scalar), dvec_cross(rotation.vector, twice));
}

#endif
