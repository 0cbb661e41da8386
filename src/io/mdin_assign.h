/* One assignment of an mdin file against the tables of keys. */
#ifndef BW_IO_MDIN_ASSIGN_H
#define BW_IO_MDIN_ASSIGN_H

#include "io/mdin.h"
#include "io/namelist.h"

/* Checks an assignment in "cntrl", "ewald" or "wt", and stores it. `run` is the file's mdin_scope. A key of a
 * method outside it may have a value that we do not support, and then keeps its default. */
void mdin_assign(Mdin *mdin, unsigned run, const char *namelist, const NamelistItem *item, const char *file,
                 Problems *problems);

/* Whether the name is that of a key with a field, or of a switch, in any namelist. */
int mdin_key_matters(Span name);

#endif
