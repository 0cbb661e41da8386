/* Input that is compressed with xz, as the systems of dat/ are. */
#ifndef BW_IO_XZ_H
#define BW_IO_XZ_H

#include "io/text.h"

int xz_recognise(Span content);

/* The caller frees *plain, whatever the outcome. */
bw_status xz_unpack(Span content, char **plain, size_t *size, Error *error);

#endif
