#include "io/trajectory_append_check.h"

#include "io/file.h"
#include "io/netcdf_amber.h"

enum {
    HEAD_SIZE = 1 << 20
};

static bw_status check_netcdf(const char *path, const FileWindow *window, const TrajectoryLayout *layout,
                              size_t *frames, Error *error)
{
    /* The writer mends the count of frames where these two formats keep it. */
    if (!span_starts_with(window->content, "CDF\1") && !span_starts_with(window->content, "CDF\2"))
        return FAIL(error, BW_ERROR_INPUT,
                    "it is not NetCDF in the classic or 64-bit-offset format, which ioutfm=1 writes");
    Netcdf file;
    bw_status status = netcdf_open_path(path, window->content, window->file_size, &file, error);
    if (status == BW_OK)
        status = amber_check_layout(&file, layout, error);
    *frames = netcdf_dimension(&file, "frame");
    netcdf_close(&file);
    return status;
}

/* Under -A, sander leaves out the title. */
static bw_status check_ascii(const FileWindow *window, size_t frame_size, Error *error)
{
    if (netcdf_recognise(window->content))
        return FAIL(error, BW_ERROR_INPUT, "it is NetCDF, and ioutfm=0 writes ASCII");
    Lines lines = {window->content, 0, 0};
    Span title = {NULL, 0};
    (void)lines_next(&lines, &title);
    const size_t title_size = window->content.size - lines.rest.size;
    if (!lines.unterminated &&
        ((window->file_size - title_size) % frame_size == 0 || window->file_size % frame_size == 0))
        return BW_OK;
    return FAIL(error, BW_ERROR_INPUT,
                "it does not hold whole frames of %zu bytes, so it is of another system or was cut short",
                frame_size);
}

bw_status trajectory_check_append(const char *path, const TrajectoryLayout *layout, size_t frame_size,
                                  size_t *frames, Error *error)
{
    FileWindow window;
    bw_status status = file_window_open(path, HEAD_SIZE, &window, error);
    if (status == BW_OK && !window.is_regular)
        status = FAIL(error, BW_ERROR_INPUT, "it is compressed");
    if (status == BW_OK)
        status = layout->format == FORMAT_NETCDF ? check_netcdf(path, &window, layout, frames, error)
                                                 : check_ascii(&window, frame_size, error);
    file_window_close(&window);
    if (status != BW_OK)
        error_prefix(error, "cannot append (-A)");
    return status;
}
