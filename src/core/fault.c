#include "core/fault.h"

#include <stdio.h>

#include "core/cell.h"
#include "core/fixed.h"

/* No two atoms of a sound structure come this close, in A, unless one is an extra point. */
#define CLASH_DISTANCE 0.8

typedef struct Neighbour {
    int atom; /* -1 if none */
    double distance;
} Neighbour;

/* Exact for distances under half the cell's width. */
static double distance_between(DVec a, DVec b, const Cell *cell)
{
    DVec d = dvec_sub(a, b);
    if (cell) {
        const DVec s = cell_to_fractional(cell, d);
        d = cell_to_cartesian(cell, dvec(s.x - rint(s.x), s.y - rint(s.y), s.z - rint(s.z)));
    }
    return sqrt(dvec_dot(d, d));
}

/* An extra point always lies close to its parent, so it is passed over within its own molecule. */
static Neighbour nearest_neighbour(const Topology *topology, const DVec *position, const Cell *cell, int atom)
{
    Neighbour nearest = {-1, INFINITY};
    for (int other = 0; other < topology->atom_count; other++) {
        const int own_extra_point = topology->extra_point_count > 0 &&
                                    topology->molecule_of[other] == topology->molecule_of[atom] &&
                                    (topology->mass[other] == 0 || topology->mass[atom] == 0);
        const double distance = distance_between(position[atom], position[other], cell);
        if (other != atom && !own_extra_point && distance < nearest.distance)
            nearest = (Neighbour){other, distance};
    }
    return nearest;
}

static const char *likely_cause(Fault fault, Neighbour neighbour)
{
    if (fault.kind == FAULT_BORN_RADIUS)
        return "Atoms overlap, or the GB radii do not suit this model. Check the radii, and minimise first.";
    if (neighbour.distance < CLASH_DISTANCE)
        return "The atoms overlap. Check the structure and the cell, and minimise before dynamics.";
    if (fault.step == 0)
        return "Check the structure and its parameters for overlapping atoms and broken molecules.";
    return "The likely cause is a clash or too long a time step. Minimise first, heat gently, or shorten the "
           "time step.";
}

static void describe_atom_fault(Fault fault, const Topology *topology, const DVec *position, const Cell *cell,
                                Error *error)
{
    const int known = fault.atom >= 0 && fault.atom < topology->atom_count;
    const AtomDescription atom =
        known ? topology_describe_atom(topology, fault.atom) : (AtomDescription){"an atom"};
    const Neighbour neighbour = known && position ? nearest_neighbour(topology, position, cell, fault.atom)
                                                  : (Neighbour){-1, INFINITY};
    char nearby[ATOM_DESCRIPTION_SIZE + 80] = "";
    if (neighbour.atom >= 0)
        snprintf(nearby, sizeof nearby, " Its nearest neighbour is %s, %.3f A away.",
                 topology_describe_atom(topology, neighbour.atom).text, neighbour.distance);
    const char *cause = likely_cause(fault, neighbour);

    switch (fault.kind) {
    case FAULT_BORN_RADIUS:
        error_set(error, BW_ERROR_UNSTABLE, "the Born radius of %s is not positive and finite.%s %s",
                  atom.text, nearby, cause);
        break;
    case FAULT_FORCE:
        error_set(error, BW_ERROR_UNSTABLE, "the force on %s is not finite or exceeds %.1e kcal/mol/A.%s %s",
                  atom.text, FORCE_LIMIT, nearby, cause);
        break;
    case FAULT_CONSTRAINT:
        error_set(error, BW_ERROR_UNSTABLE, "SHAKE cannot satisfy the constraints on %s.%s %s", atom.text,
                  nearby, cause);
        break;
    default:
        error_set(error, BW_ERROR_UNSTABLE,
                  "%s has moved too far, or its position or velocity is not finite.%s %s", atom.text, nearby,
                  cause);
    }
}

bw_status fault_report(Fault fault, const Topology *topology, const DVec *position, const Cell *cell,
                       Error *error)
{
    if (fault.kind == FAULT_CELL)
        error_set(error, BW_ERROR_UNSTABLE,
                  "the cell would be no wider than twice the cutoff (its last good width was "
                  "%.3f A). It is too small or is collapsing: check the density and the pressure settings, "
                  "add solvent, or "
                  "shorten the cutoff.",
                  cell ? cell_least_width(cell) : 0);
    else if (fault.kind == FAULT_ENDLESS)
        error_set(
            error, BW_ERROR_UNSTABLE,
            "%s is in a molecule that is bonded to its own image across the cell. A barostat cannot move "
            "such a molecule as a whole, nor can constraints run all the way around. Use constant "
            "volume (ntb=1), and leave some of those bonds flexible (ntc=1 or 2).",
            topology_describe_atom(topology, fault.atom).text);
    else if (fault.kind == FAULT_GRID_CHARGE)
        error_set(error, BW_ERROR_UNSTABLE,
                  "one node of the PME grid has gathered over 16 times the largest atom's charge, which is "
                  "more than the GPU can sum. The grid is far too coarse for so many like charges, or atoms "
                  "overlap. Use a finer grid (nfft1, nfft2, nfft3), or the CPU.");
    else
        describe_atom_fault(fault, topology, position, cell, error);
    if (fault.step > 0)
        error_prefix(error, "step %lld", fault.step);
    return BW_ERROR_UNSTABLE;
}
