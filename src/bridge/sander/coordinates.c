/* libsander's readers of coordinate files. */
#include <string.h>

#include "bridge/host_thread.h"
#include "bridge/sander/input.h"
#include "io/restart.h"

static int read_file(const char *path, Restart *restart)
{
    USE_DEFAULT_FENV();
    Error error = {BW_OK, ""};
    if (restart_read(sander_text(path).text, (RestartExpectation){.unused = UNUSED_ALL_BUT_POSITIONS},
                     restart, &error) == BW_OK)
        return 1;
    sander_report("%s", error.message);
    return 0;
}

void ext_get_inpcrd_natom_(const char *path, int *atom_count)
{
    Restart restart = {0};
    *atom_count = read_file(path, &restart) ? restart.atom_count : -1;
    restart_free(&restart);
}

void ext_read_inpcrd_file_(const char *path, double *positions, double *box, int *failed)
{
    Restart restart = {0};
    *failed = !read_file(path, &restart);
    if (*failed)
        return;
    memcpy(positions, restart.position, (size_t)restart.atom_count * sizeof *restart.position);
    for (int d = 0; d < 3; d++) {
        box[d] = restart.has_cell ? restart.cell_length[d] : 0;
        box[3 + d] = restart.has_cell ? restart.cell_angle[d] : 0;
    }
    restart_free(&restart);
}
