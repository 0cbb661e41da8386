/* netcdf-c does not check a classic file's header: it allocates whatever the counts ask for, and reads zeros
 * where a truncated file has no data. So the header is first checked against the file's size. */
#ifndef BW_IO_NETCDF_HEADER_H
#define BW_IO_NETCDF_HEADER_H

#include "io/text.h"

/* `content` is the file or its beginning, and starts with the magic number of CDF-1, CDF-2 or CDF-5. */
bw_status netcdf_header_check(Span content, size_t file_size, size_t *header_size, Error *error);

#endif
