/* What topology_prepare derives from a topology's full lists of bonded terms, in place and in this order. */
#ifndef BW_FORCE_CONNECTIVITY_H
#define BW_FORCE_CONNECTIVITY_H

#include "core/topology.h"

/* A molecule is a set of atoms joined by bonds, as twins, by a host's names or, on request, by exclusions.
 * They are numbered in the order of their first atoms. */
bw_status derive_molecules(Topology *topology, Error *error);

/* An extra point has the atom type EP or, where types have no names, no mass and a bond to an atom with mass.
 * In a prmtop any massless atom with a charge is one, since other programs give them other types. Its frame
 * must be water's: a parent with two hydrogens, and one or two points. */
bw_status derive_extra_points(Topology *topology, Error *error);

/* Refuses a water that has neither an angle nor a bond between its hydrogens. Terms that involve extra points
 * must be gone. */
bw_status refuse_shapeless_water(const Topology *topology, Error *error);

/* Keeps the first of the 1-4 pairs between the same two atoms. */
bw_status drop_repeated_pairs14(Topology *topology, Error *error);

/* Excludes the ends of bonds, angles, torsions and 1-4 pairs, and nothing else; an extra point counts as its
 * parent. Terms that involve extra points must be gone. */
bw_status rebuild_exclusions(Topology *topology, Error *error);

#endif
