/* The public interface: coordinates for a system, from a file. */
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "io/restart.h"

static void hand_over(const Restart *restart, double *positions, double *velocities, double *cell)
{
    const size_t bytes = (size_t)restart->atom_count * sizeof(DVec);
    memcpy(positions, restart->position, bytes);
    if (velocities && restart->velocity)
        memcpy(velocities, restart->velocity, bytes);
    if (cell && restart->has_cell) {
        memcpy(cell, restart->cell_length, sizeof restart->cell_length);
        memcpy(cell + 3, restart->cell_angle, sizeof restart->cell_angle);
    }
}

bw_status bw_system_read_restart(const bw_system *system, const char *path, int atom_count, double *positions,
                                 double *velocities, double *cell, int *contents, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(path);
    REQUIRE(positions);
    REQUIRE(contents);
    REQUIRE_COUNT(atom_count, system->topology.atom_count);
    const int box_kind = system->topology.box_kind;
    Restart restart = {0};
    TRY(restart_read(path, (RestartExpectation){.atom_count = atom_count, .periodic = box_kind > 0}, &restart,
                     error));
    bw_status status = BW_OK;
    if (cell && restart.cell_angles_assumed && box_kind > 1) {
        status = FAIL(error, BW_ERROR_INPUT,
                      "%s: the box line has no angles, but the system is not for a rectangular cell. Add the "
                      "three angles.",
                      path);
    } else {
        hand_over(&restart, positions, velocities, cell);
        *contents = (restart.velocity ? BW_RESTART_VELOCITIES : 0) | (restart.has_cell ? BW_RESTART_CELL : 0);
    }
    restart_free(&restart);
    return status;
}
