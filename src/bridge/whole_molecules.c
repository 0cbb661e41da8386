#include "bridge/whole_molecules.h"

/* In A. A molecule cannot be split without splitting a bond. */
#define LONGEST_BOND 2.5
#define FAR_APART 8.0

static int is_split(const Cell *cell, DVec apart)
{
    if (!(dvec_dot(apart, apart) > FAR_APART * FAR_APART))
        return 0;
    const DVec s = cell_to_fractional(cell, apart);
    const DVec image = cell_to_cartesian(cell, dvec(s.x - rint(s.x), s.y - rint(s.y), s.z - rint(s.z)));
    return dvec_dot(image, image) < LONGEST_BOND * LONGEST_BOND;
}

bw_status require_whole_molecules(const Topology *topology, const Cell *cell, const DVec *position, int first,
                                  int end, Error *error)
{
    if (!topology->exclusion_start)
        return BW_OK;
    for (int i = first; i < end; i++)
        for (int k = topology->exclusion_start[i]; k < topology->exclusion_start[i + 1]; k++) {
            const int j = topology->exclusion[k];
            if (is_split(cell, dvec_sub(position[j], position[i])))
                return FAIL(error, BW_ERROR_INPUT,
                            "a molecule is split across the cell, between %s and %s. Wrap whole molecules, "
                            "never single atoms; cpptraj's \"fiximagedbonds\" mends a file.",
                            topology_describe_atom(topology, i).text,
                            topology_describe_atom(topology, j).text);
        }
    return BW_OK;
}
