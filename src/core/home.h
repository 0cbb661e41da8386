/* Which atoms an engine moves. Where several share a system, each has its home atoms, and what it holds of
 * the others may be out of date. */
#ifndef BW_CORE_HOME_H
#define BW_CORE_HOME_H

#include "core/precision.h"

enum {
    SMALL_MOLECULE = 12 /* atoms, at most; such a molecule has one home */
};

typedef struct Home {
    const unsigned char *owner; /* per atom; NULL if all are at home */
    int own;
} Home;

BW_INLINE int is_home(Home home, int atom)
{
    return !home.owner || home.owner[atom] == home.own;
}

#endif
