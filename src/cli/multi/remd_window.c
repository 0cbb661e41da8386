#include "cli/multi/remd_window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/units.h"

static int atoms_of(const Window *window)
{
    return window->replica.run->setup.start.atom_count;
}

bw_status window_create(Window *window, Run *run, Error *error)
{
    const size_t atoms = (size_t)run->setup.start.atom_count;
    const size_t bytes = sizeof(Configuration) + 2 * atoms * sizeof(DVec);
    *window = (Window){.configuration_bytes = bytes,
                       .own = allocate(1, bytes, error),
                       .offer = allocate(1, bytes, error),
                       .force = allocate(atoms, sizeof(DVec), error)};
    if (!window->own || !window->offer || !window->force)
        return BW_ERROR_MEMORY;
    TRY(replica_create(&window->replica, run, error));
    return references_create(&window->references, run, window->replica.mass, error);
}

void window_free(Window *window)
{
    replica_free(&window->replica);
    references_free(&window->references);
    free(window->own);
    free(window->offer);
    free(window->force);
}

/* Bonds may come in any order and either way round. Rounding forgives the digits that a converter loses. */
static unsigned long long bond_checksum(const double *mass, const int atom[2], double length)
{
    const int i = atom[0] < atom[1] ? atom[0] : atom[1], j = atom[0] + atom[1] - i;
    const double label[] = {i, j, rint(1e5 * length), rint(1e3 * mass[i]), rint(1e3 * mass[j])};
    return restart_checksum(0, label, sizeof label / sizeof *label);
}

bw_status window_constraint_checksum(const Window *window, unsigned long long *checksum, Error *error)
{
    const Setup *setup = &window->replica.run->setup;
    const double *mass = window->replica.mass;
    *checksum = 0;
    for (int i = 0; i < atoms_of(window); i++)
        if (mass[i] == 0)
            *checksum += restart_checksum(0, &(double){i + 1}, 1);
    int count = 0;
    TRY(bw_system_get_int(setup->system, BW_SYSTEM_BONDS, &count, error));
    const size_t bonds = (size_t)count;
    int *atom = allocate(2 * bonds, sizeof *atom, error), *has_hydrogen = allocate(bonds, sizeof(int), error);
    double *length = allocate(bonds, sizeof *length, error);
    int *is_free = allocate(2 * (size_t)atoms_of(window), sizeof *is_free, error);
    int *is_soft = is_free ? is_free + atoms_of(window) : NULL; /* zeros unless that frees a bond */
    bw_status status =
        atom && has_hydrogen && length && is_free
            ? bw_system_get_bonds(setup->system, count, atom, NULL, length, has_hydrogen, error)
            : BW_ERROR_MEMORY;
    if (status == BW_OK)
        status = bw_system_get_atom_ints(setup->system, BW_ATOM_IS_UNCONSTRAINED, atoms_of(window), is_free,
                                         error);
    if (status == BW_OK && setup->mdin.tishake)
        status = bw_system_get_atom_ints(setup->system, BW_ATOM_IS_SOFT, atoms_of(window), is_soft, error);
    for (size_t b = 0; status == BW_OK && b < bonds; b++)
        if ((setup->mdin.ntc == 3 || (setup->mdin.ntc == 2 && has_hydrogen[b])) && !is_free[atom[2 * b]] &&
            !is_free[atom[2 * b + 1]] && is_soft[atom[2 * b]] == is_soft[atom[2 * b + 1]])
            *checksum += bond_checksum(mass, atom + 2 * b, length[b]);
    free(atom);
    free(has_hydrogen);
    free(length);
    free(is_free);
    return status;
}

static bw_status weigh(Window *window, Reading *reading, Error *error)
{
    TRY(replica_weigh(&window->replica, reading, error));
    return bw_context_get_forces(window->replica.run->context, atoms_of(window), (double *)window->force, 0,
                                 error);
}

/* A run's velocities are half a step behind its positions, so they lack half of the kick of its own forces.
 * Handed on like that, they would heat a partner whose forces differ. The middle integrator's have just left
 * the thermostat, and owe nothing to the forces. */
static DVec half_kick(const Window *window, int atom)
{
    const Mdin *mdin = &window->replica.run->setup.mdin;
    const double step = mdin->ischeme ? 0 : mdin->dt * TIME_FACTOR;
    return dvec_scale(window->force[atom], 0.5 * step / window->replica.mass[atom]);
}

static double thermal_speed(const Window *window, int atom)
{
    return sqrt(window->replica.run->setup.mdin.temp0 / window->replica.mass[atom]);
}

bw_status window_read(Window *window, Reading *reading, Error *error)
{
    const Run *run = window->replica.run;
    const int atoms = atoms_of(window);
    DVec *position = window->own->vector, *velocity = position + atoms;
    if (run->setup.mdin.ntp > 0) {
        /* Setting the state brings any new PME grid that is due, as it does in a run from a restart. */
        double state[BW_STATE_COUNT] = {0};
        TRY(bw_context_get_state(run->context, BW_STATE_COUNT, state, error));
        TRY(bw_context_set_state(run->context, BW_STATE_COUNT, state, error));
    }
    TRY(weigh(window, reading, error));
    if (run->setup.mdin.ntb > 0)
        TRY(bw_context_get_cell(run->context, window->own->cell, error));
    TRY(references_read(&window->references, run->context, window->own->cell, error));
    TRY(bw_context_get_positions(run->context, atoms, (double *)position, 0, error));
    TRY(bw_context_get_velocities(run->context, atoms, (double *)velocity, 0, error));
    for (int i = 0; i < atoms; i++)
        if (window->replica.mass[i] > 0)
            velocity[i] =
                dvec_scale(dvec_add(velocity[i], half_kick(window, i)), 1 / thermal_speed(window, i));
    return BW_OK;
}

static int cells_differ(const Window *window)
{
    int differ = 0;
    for (int k = 0; k < 6; k++)
        differ |= window->own->cell[k] != window->offer->cell[k];
    return differ;
}

/* Goes from the window's own configuration to the offer, or back. */
static bw_status place(Window *window, const Configuration *configuration, Error *error)
{
    const Run *run = window->replica.run;
    bw_context *context = run->context;
    const double *cell = cells_differ(window) ? configuration->cell : NULL;
    if (cell)
        TRY(bw_context_set_cell(context, cell, error));
    TRY(configuration == window->own
            ? references_restore(&window->references, context, error)
            : references_place(&window->references, run, cell, configuration->vector, error));
    return bw_context_set_positions(context, atoms_of(window), (const double *)configuration->vector, 0,
                                    error);
}

static bw_status weigh_offer(Window *window, Reading *reading, Error *error)
{
    const int atoms = atoms_of(window);
    if (place(window, window->offer, error) != BW_OK) {
        error_prefix(error, "its partner's configuration in an exchange");
        return error->status;
    }
    const bw_status status = weigh(window, reading, error);
    /* A clash under this Hamiltonian is only a reason to reject the offer. */
    if (status == BW_ERROR_UNSTABLE) {
        *reading = (Reading){.potential = HUGE_VAL, .enthalpy = HUGE_VAL};
        return BW_OK;
    }
    TRY(status);
    const DVec *travelling = window->offer->vector + atoms;
    for (int i = 0; i < atoms; i++)
        if (window->replica.mass[i] > 0)
            window->replica.velocity[i] =
                dvec_sub(dvec_scale(travelling[i], thermal_speed(window, i)), half_kick(window, i));
    return BW_OK;
}

/* The offer's cell may have brought another PME grid; the state has the old one. */
static bw_status go_back(Window *window, const double *state, Error *error)
{
    TRY(place(window, window->own, error));
    return cells_differ(window)
               ? bw_context_set_state(window->replica.run->context, BW_STATE_COUNT, state, error)
               : BW_OK;
}

bw_status window_try(Window *window, const Configuration *offer, Reading *reading, Error *error)
{
    double state[BW_STATE_COUNT] = {0};
    Error later = {BW_OK, ""};
    memmove(window->offer, offer, window->configuration_bytes);
    TRY(bw_context_get_state(window->replica.run->context, BW_STATE_COUNT, state, error));
    const bw_status status = weigh_offer(window, reading, error);
    const bw_status restored = go_back(window, state, status == BW_OK ? error : &later);
    return status == BW_OK ? restored : status;
}

/* The step count and the barostat's step sizes stay with the Hamiltonian. */
bw_status window_accept(Window *window, Error *error)
{
    bw_context *context = window->replica.run->context;
    double state[BW_STATE_COUNT] = {0};
    TRY(place(window, window->offer, error));
    TRY(bw_context_set_velocities(context, atoms_of(window), (const double *)window->replica.velocity, 0,
                                  error));
    TRY(bw_context_get_state(context, BW_STATE_COUNT, state, error));
    state[BW_STATE_PREVIOUS_KINETIC] = -1;
    return bw_context_set_state(context, BW_STATE_COUNT, state, error);
}
