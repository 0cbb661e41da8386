/* Atoms that a host has wrapped into the cell one by one.
 *
 * An engine joins each molecule as it takes the positions, along a spanning tree of its bonds. Constraints,
 * extra points, barostats and the molecular virial then see whole molecules, and a step pays nothing. Bonded
 * terms and excluded pairs must still take the nearest image in two cases: if a term's atoms are not a few
 * bonds apart (Topology.has_remote_terms), or if a molecule is bonded to its own image, which shows in a bond
 * that closes a ring of the tree. */
#ifndef BW_FORCE_IMAGES_H
#define BW_FORCE_IMAGES_H

#include "core/cell.h"
#include "core/settings.h"
#include "core/topology.h"

/* The whole cells to add to `apart` for its nearest image; none unless that is within `reach`. */
BW_INLINE DVec steps_to_join(const Cell *cell, DVec apart, double reach)
{
    const DVec steps = cell_nearest_steps(cell, apart);
    const DVec image = dvec_add(apart, cell_to_cartesian(cell, steps));
    return dvec_dot(image, image) < reach * reach && dvec_dot(steps, steps) < 1e12 ? steps : dvec(0, 0, 0);
}

BW_INLINE int is_zero(DVec steps)
{
    return steps.x == 0 && steps.y == 0 && steps.z == 0;
}

BW_INLINE int closes_across_cell(const RingClosure *closure, const Cell *cell, const DVec *position)
{
    const DVec apart = dvec_sub(position[closure->atom[0]], position[closure->atom[1]]);
    return !is_zero(steps_to_join(cell, apart, closure->reach));
}

BW_BEGIN_C

/* Fills the topology's tree, ring closures and has_remote_terms. It needs the molecules, the extra points and
 * all bonds, idle ones too. */
bw_status derive_trees(Topology *topology, const Settings *settings, Error *error);

/* From `given` to `joined`, with `steps` as work space for each atom. A root stays, unless it is restrained
 * and its molecule was split: then it goes to the image nearest its reference. */
void join_molecules(const Topology *topology, const Cell *cell, const DVec *given, const DVec *reference,
                    DVec *steps, DVec *joined);

/* Of joined positions: a closure across the cell, one that must_be_whole if there is any; else NULL. */
const RingClosure *find_endless_molecule(const Topology *topology, const Cell *cell, const DVec *position);

BW_END_C

#endif
