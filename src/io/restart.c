#include "io/restart.h"

#include <stdlib.h>
#include <string.h>

#include "io/file.h"
#include "io/frame_check.h"
#include "io/netcdf_file.h"
#include "io/restart_formats.h"

void restart_free(Restart *restart)
{
    free(restart->position);
    free(restart->velocity);
    free(restart->continuation.reference);
    free(restart->continuation.unwrapped);
    memset(restart, 0, sizeof *restart);
}

bw_status restart_parse(const void *bytes, size_t size, RestartExpectation expected, Restart *restart,
                        Error *error)
{
    const Span content = {bytes, size};
    memset(restart, 0, sizeof *restart);
    restart->format = netcdf_recognise(content) ? FORMAT_NETCDF : FORMAT_ASCII;
    const bw_status status = restart->format == FORMAT_NETCDF
                                 ? restart_parse_netcdf(content, expected, restart, error)
                                 : restart_parse_ascii(content, expected, restart, error);
    if (status != BW_OK)
        restart_free(restart);
    return status;
}

bw_status restart_read(const char *path, RestartExpectation expected, Restart *restart, Error *error)
{
    memset(restart, 0, sizeof *restart);
    FileView view;
    bw_status status = file_view_open(path, &view, error);
    if (status == BW_OK)
        status = restart_parse(view.content.text, view.content.size, expected, restart, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}

static bw_status write_checked(const char *path, FileFormat format, const Restart *restart, Error *error)
{
    const TrajectoryLayout layout = restart_layout(restart);
    const Frame frame = restart_frame(restart);
    TRY(check_atom_count(restart->atom_count, 0, error));
    TRY(check_frame(&layout, &frame, error));
    return format == FORMAT_NETCDF ? restart_write_netcdf(path, restart, error)
                                   : restart_write_ascii(path, restart, error);
}

bw_status restart_write(const char *path, FileFormat format, const Restart *restart, Error *error)
{
    return file_blame(path, write_checked(path, format, restart, error), error);
}
