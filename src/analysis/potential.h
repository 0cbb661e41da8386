/* The electrostatic potential and field, in the library's unit of charge, of the charges as the prepared
 * topology holds them. */
#ifndef BW_ANALYSIS_POTENTIAL_H
#define BW_ANALYSIS_POTENTIAL_H

#include "analysis/scene.h"

/* The derivative of the energy by each atom's charge, and the force on that charge, at fixed Born radii,
 * divided by it. So exclusions and the scales of 1-4 pairs hold. */
bw_status potential_at_atoms(const Scene *scene, Potential *potential, Error *error);

/* The same without the 1-4 pairs. */
bw_status potential_of_nonbonded(const Scene *scene, Potential *potential, Error *error);

/* What a vanishing charge would meet. The model has no Born radii. */
bw_status potential_at_points(const Scene *scene, int count, const DVec *point, Potential *potential,
                              Error *error);

#endif
