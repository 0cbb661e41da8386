#include "bridge/host.h"

#include <stdlib.h>
#include <string.h>

#include "support/systems.h"

_Static_assert((int)TEST_CPU == (int)BW_DEVICE_CPU, "a test's device is the interface's");

Host *host_load(const char *name)
{
    Host *host = calloc(1, sizeof *host);
    if (!host)
        abort();
    OK(bw_system_read_prmtop, system_path(name, "prmtop"), &host->system);
    OK(restart_read, system_path(name, "inpcrd"), (RestartExpectation){0}, &host->restart);
    host->atoms = host->restart.atom_count;
    host->bytes = (size_t)host->atoms * sizeof(DVec);
    host->positions = (double *)host->restart.position;
    host->velocities = (double *)host->restart.velocity;
    host->forces = calloc(1, host->bytes);
    host->scratch = calloc(1, host->bytes);
    assert_true(host->velocities && host->forces && host->scratch);
    OK(bw_options_create, &host->options);
    OK(bw_options_set_int, host->options, BW_OPTION_THREADS, 1);
    if (host->restart.has_cell) {
        host->cell = host->cell_numbers;
        memcpy(host->cell, host->restart.cell_length, sizeof host->restart.cell_length);
        memcpy(host->cell + 3, host->restart.cell_angle, sizeof host->restart.cell_angle);
    } else {
        OK(bw_options_set_int, host->options, BW_OPTION_SOLVENT, BW_SOLVENT_GB);
        OK(bw_options_set_int, host->options, BW_OPTION_GB_MODEL, 5);
    }
    return host;
}

void host_connect(Host *host, int device)
{
    bw_context_destroy(host->context);
    OK(bw_context_create, host->system, host->options, host->cell, device, &host->context);
    OK(bw_context_set_positions, host->context, host->atoms, host->positions, 0);
    OK(bw_context_set_velocities, host->context, host->atoms, host->velocities, 0);
}

Host *host_open(const char *name, int device)
{
    Host *host = host_load(name);
    host_connect(host, device);
    return host;
}

void host_close(Host *host)
{
    bw_context_destroy(host->context);
    bw_options_destroy(host->options);
    bw_system_destroy(host->system);
    restart_free(&host->restart);
    free(host->forces);
    free(host->scratch);
    free(host);
}

double host_result(const Host *host, bw_result key)
{
    double value = NAN;
    OK(bw_context_get_result, host->context, key, &value);
    return value;
}

int64_t host_count(const Host *host, bw_context_int key)
{
    int64_t value = -1;
    OK(bw_context_get_int, host->context, key, &value);
    return value;
}

double host_energy(const Host *host, int term)
{
    double energies[BW_ENERGY_COUNT] = {0};
    OK(bw_context_get_energies, host->context, BW_ENERGY_COUNT, energies);
    return energies[term];
}

double host_compute(Host *host)
{
    OK(bw_context_compute, host->context, host->atoms, host->positions, host->forces, BW_WANT_ENERGY);
    return host_result(host, BW_RESULT_POTENTIAL_ENERGY);
}

double relative_difference(const double *values, const double *expected, int atoms)
{
    double difference = 0, size = 0;
    for (int i = 0; i < 3 * atoms; i++) {
        difference += (values[i] - expected[i]) * (values[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    return sqrt(difference / size);
}

double rounding_of(int device)
{
    return device == TEST_CPU ? 1e-9 : 2e-5;
}

void check_refusal(bw_status status, const Error *error, bw_status expected, const char *words,
                   const char *file, int line)
{
    if (status == expected && error->status == expected && error->message[0] && strstr(error->message, words))
        return;
    print_error("expected status %d with \"%s\", but got %d: %s\n", expected, words, status, error->message);
    _fail(file, line);
}
