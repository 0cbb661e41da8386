#include "cli/multi/remd_log.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define WIDEST_FIELD 99999999.0
#define OPENING "# Replica Exchange log file\n# numexchg is %10lld\n"
#define EXCHANGE "# exchange "

void remd_log_header(FILE *file, const char *name, long long attempts, const char *columns)
{
    (void)fprintf(file, OPENING "# REMD filenames:\n#   remlog= %s\n# %s\n", attempts, name, columns);
}

/* cpptraj reads only as many exchanges as the header counts. */
static bw_status recount(Span content, const OpenFile *file, long long attempts, long long *earlier,
                         Error *error)
{
    Lines lines;
    TRY(lines_begin(content, &lines, error));
    for (Span line = {NULL, 0}; lines_next(&lines, &line);)
        *earlier += span_starts_with(line, EXCHANGE);
    char opening[sizeof OPENING + 20] = "";
    const size_t size = (size_t)snprintf(opening, sizeof opening, OPENING, *earlier + attempts);
    const int has_room = content.size >= size && memcmp(content.text, opening, strcspn(OPENING, "%")) == 0 &&
                         content.text[size - 1] == '\n';
    return !has_room || pwrite(file->descriptor, opening, size, 0) == (ssize_t)size
               ? BW_OK
               : file_error("write", error);
}

bw_status remd_log_resume(const char *path, const OpenFile *file, long long attempts, long long *earlier,
                          Error *error)
{
    FileView view;
    TRY(file_view_open(path, &view, error));
    const bw_status status = recount(view.content, file, attempts, earlier, error);
    file_view_close(&view);
    return status;
}

void remd_log_exchange(FILE *file, long long number)
{
    (void)fprintf(file, EXCHANGE "%8lld\n", number);
}

/* Readers take ten columns for a number, so a large one has fewer decimals, and a blank always precedes it.
 */
void remd_log_fields(FILE *file, const double *value, size_t count)
{
    for (size_t f = 0; f < count; f++) {
        const double size = fmin(fabs(value[f]), WIDEST_FIELD);
        (void)fprintf(file, " %9.*f", size < 99999 ? 2 : size < 999999 ? 1 : 0, copysign(size, value[f]));
    }
}
