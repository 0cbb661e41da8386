/* GROUP input: the older way to choose restrained atoms, after an mdin file's namelists. Each group is a
 * title, a weight, optional FIND ... SEARCH filters, RES or ATOM ranges and END; a second END closes the
 * list. */
#ifndef BW_IO_GROUP_INPUT_H
#define BW_IO_GROUP_INPUT_H

#include "core/topology.h"

/* The text from the first group's title to the end of the file. Messages begin with "line N: ". */
typedef struct GroupText {
    const char *text; /* needs no terminator */
    size_t size;
    int first_line; /* the number of the text's first line in its file */
} GroupText;

BW_BEGIN_C

/* Checks the syntax alone. Text without any group is an error. */
bw_status group_check(GroupText input, Error *error);

/* Sets selected[atom] to 0 or 1 and weight[atom] (kcal/mol/A^2; 0 if not selected) for every atom, and *count
 * to the number selected. A group that matches no atom is an error. */
bw_status group_select(GroupText input, const Topology *topology, unsigned char *selected, double *weight,
                       int *count, Error *error);

BW_END_C

#endif
