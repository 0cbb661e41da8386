/* AMBER topology files, in the %FLAG layout and the older one without flags. */
#ifndef BW_IO_PRMTOP_H
#define BW_IO_PRMTOP_H

#include "core/topology.h"

BW_BEGIN_C

/* Fills `topology` with a validated force field, or leaves it zeroed. Messages begin with the path. */
bw_status prmtop_read(const char *path, Topology *topology, Error *error);

/* The same from `size` bytes of text, which need no terminator. Messages name no file. */
bw_status prmtop_parse(const char *text, size_t size, Topology *topology, Error *error);

BW_END_C

#endif
