/* Three-vectors: Vec in PMEFloat for forces, DVec in double for positions and velocities.
 * An array of DVec has the layout of double[atoms][3]. */
#ifndef BW_CORE_VECTOR_H
#define BW_CORE_VECTOR_H

#include "core/precision.h"

#define DEFINE_VECTOR(Type, Scalar, name)                                                                    \
    typedef struct {                                                                                         \
        Scalar x, y, z;                                                                                      \
    } Type;                                                                                                  \
    BW_INLINE Type name(Scalar x, Scalar y, Scalar z)                                                        \
    {                                                                                                        \
        const Type v = {x, y, z};                                                                            \
        return v;                                                                                            \
    }                                                                                                        \
    BW_INLINE Type name##_add(Type a, Type b)                                                                \
    {                                                                                                        \
        return name(a.x + b.x, a.y + b.y, a.z + b.z);                                                        \
    }                                                                                                        \
    BW_INLINE Type name##_sub(Type a, Type b)                                                                \
    {                                                                                                        \
        return name(a.x - b.x, a.y - b.y, a.z - b.z);                                                        \
    }                                                                                                        \
    BW_INLINE Type name##_scale(Type a, Scalar s)                                                            \
    {                                                                                                        \
        return name(s * a.x, s * a.y, s * a.z);                                                              \
    }                                                                                                        \
    /* a + s b */                                                                                            \
    BW_INLINE Type name##_add_scaled(Type a, Type b, Scalar s)                                               \
    {                                                                                                        \
        return name(mul_add(Scalar, s, b.x, a.x), mul_add(Scalar, s, b.y, a.y),                              \
                    mul_add(Scalar, s, b.z, a.z));                                                           \
    }                                                                                                        \
    BW_INLINE Scalar name##_dot(Type a, Type b)                                                              \
    {                                                                                                        \
        return mul_add(Scalar, a.z, b.z, mul_add(Scalar, a.y, b.y, a.x * b.x));                              \
    }                                                                                                        \
    BW_INLINE Type name##_cross(Type a, Type b)                                                              \
    {                                                                                                        \
        return name(mul_add(Scalar, a.y, b.z, -a.z * b.y), mul_add(Scalar, a.z, b.x, -a.x * b.z),            \
                    mul_add(Scalar, a.x, b.y, -a.y * b.x));                                                  \
    }

/* The GPU's Vec is another type than the CPU's, and only ever a local variable or an argument. */
DEFINE_VECTOR(Vec, PMEFloat, vec)
DEFINE_VECTOR(DVec, double, dvec)

/* a - b, subtracted in double so that distance from the origin costs no precision. */
BW_INLINE Vec vec_between(DVec a, DVec b)
{
    return vec((PMEFloat)(a.x - b.x), (PMEFloat)(a.y - b.y), (PMEFloat)(a.z - b.z));
}

#endif
