#include "cli/output/text_log.h"

#include "cli/common/paths.h"

static bw_status failure(const TextLog *log, Error *error)
{
    return file_blame(log->path, file_error("write", error), error);
}

bw_status text_log_open(TextLog *log, const Job *job, const Mdin *mdin, JobFile file, Error *error)
{
    if (!paths_in_use(mdin, file))
        return BW_OK;
    log->path = job->path[file];
    return file_blame(log->path, file_open(log->path, 1, &log->opened, error), error);
}

bw_status text_log_begin(TextLog *log, int appends, Error *error)
{
    if (!log->opened.is_open)
        return BW_OK;
    log->needs_header = !appends || !file_has_content(&log->opened);
    return file_blame(log->path, file_begin_stream(&log->opened, appends, &log->stream, error), error);
}

bw_status text_log_flush(const TextLog *log, Error *error)
{
    return log->stream && (fflush(log->stream) != 0 || ferror(log->stream)) ? failure(log, error) : BW_OK;
}

bw_status text_log_close(TextLog *log, Error *error)
{
    if (log->opened.is_open)
        file_abandon(log->path, &log->opened);
    bw_status status = text_log_flush(log, error);
    if (log->stream && fclose(log->stream) != 0)
        status = failure(log, error);
    *log = (TextLog){0};
    return status;
}
