/* What nmropt adds to an mdin file: the &wt namelists, and the lines that name files. */
#ifndef BW_IO_MDIN_WEIGHTS_H
#define BW_IO_MDIN_WEIGHTS_H

#include "io/mdin.h"
#include "io/namelist.h"

/* Takes mdin->weight, of the namelist that begins on this line. Returns whether it ends the list. */
int mdin_take_weight(Mdin *mdin, const char *file, int line, Problems *problems);

/* Takes a line such as DISANG=rst, and returns whether it is one. Without `is_read` it only warns. */
int mdin_take_file_name(Mdin *mdin, const NamelistItem *item, int is_read, const char *file,
                        Problems *problems);

#endif
