#ifndef BW_IO_MDIN_ALCHEMY_H
#define BW_IO_MDIN_ALCHEMY_H

#include "io/mdin.h"
#include "io/namelist.h"

/* An assignment to mbar_lambda, with or without a subscript. */
void mdin_take_lambdas(Mdin *mdin, const NamelistItem *item, const char *file, Problems *problems);

#endif
