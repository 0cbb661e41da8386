/* GROUP input: the older way to choose restrained atoms, after an mdin file's namelists. Each group is a
 * title, a weight, optional FIND ... SEARCH filters, RES or ATOM ranges and END; a second END closes the
 * list. It also names the residues of a decomposition. */
#ifndef BW_IO_GROUP_INPUT_H
#define BW_IO_GROUP_INPUT_H

#include "core/topology.h"

/* The text from the first group's title to the end of the file. Messages begin with "line N: ". */
typedef struct GroupText {
    const char *text; /* needs no terminator */
    size_t size;
    int first_line;    /* the number of the text's first line in its file */
    int lacks_weights; /* as do the groups of the atoms that move under ibelly */
} GroupText;

BW_BEGIN_C

/* Checks the syntax alone. Text without any group is an error. */
bw_status group_check(GroupText input, Error *error);

/* Sets selected[atom] to 0 or 1 and weight[atom] (kcal/mol/A^2; 0 if not selected) for every atom, and *count
 * to the number selected. A group that matches no atom is an error. */
bw_status group_select(GroupText input, const Topology *topology, unsigned char *selected, double *weight,
                       int *count, Error *error);

/* The groups of a decomposition have no weight, and RRES, LRES or RES ranges. Sets role[residue] to a sum of
 * BW_ROLE_ bits. Without RRES and LRES all residues are the receptor; without RES, those of the receptor and
 * the ligand are listed. With no residues it checks the syntax alone. */
bw_status group_read_roles(GroupText input, int residue_count, int *role, Error *error);

BW_END_C

#endif
