/* An atom is engulfed if its core lies wholly inside a neighbour's screened sphere. No standard set of radii
 * allows that, and sander's formula for it has the wrong signs. */
#ifndef BW_GB_ENGULFED_H
#define BW_GB_ENGULFED_H

#include "core/settings.h"
#include "core/topology.h"

/* Writes, for each atom, the first atom that engulfs it, or -1. The radii have passed gb_check_radii, and the
 * positions are finite. Time grows linearly with the atoms. */
bw_status gb_find_engulfed(const Topology *topology, const Settings *settings, const DVec *position,
                           int *engulfer, Error *error);

#endif
