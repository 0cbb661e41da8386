/* The set-up check of intrinsic radii and screening factors, which spares the inner loops all checks. */
#ifndef BW_GB_RADIUS_CHECK_H
#define BW_GB_RADIUS_CHECK_H

#include "core/settings.h"
#include "core/topology.h"

/* Why an atom is suspect, though legal. */
enum {
    SUSPECT_SMALL_RADIUS = 1 << 0, /* under 0.7 A */
    SUSPECT_LARGE_RADIUS = 1 << 1, /* over 3 A */
    SUSPECT_SCREEN = 1 << 2        /* the topology's screening factor is used, and is outside (0, 1.5] */
};

/* Each is one paragraph without a final newline, or empty. */
typedef struct RadiusWarnings {
    char odd_values[512];
    char unsuited_set[512];
} RadiusWarnings;

BW_BEGIN_C

/* Returns BW_ERROR_INPUT, naming the first offending atom, if the model cannot run with these radii and
 * screening factors. Passes anything if the settings need no Born radii. `warnings` and suspect[atom_count]
 * (bits of SUSPECT_*) may each be NULL. */
bw_status gb_check_radii(const Topology *topology, const Settings *settings, RadiusWarnings *warnings,
                         int *suspect, Error *error);

BW_END_C

#endif
