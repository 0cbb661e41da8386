/* A short C host: one force call, then 20 steps of the library's own dynamics.
 *
 *     minimal PRMTOP RESTART [cpu | GPU number]
 *
 * A prmtop with a box runs under PME, and one without under GB. */
#include <bornwald.h>
#include <string.h>

#include "inpcrd.h"

static bw_error error;

static void stop(const char *message)
{
    (void)fprintf(stderr, "minimal: %s\n", message);
    exit(1);
}

static void check(bw_status status)
{
    if (status != BW_OK)
        stop(error.message);
}

static double result(const bw_context *context, bw_result key)
{
    double value = 0;
    check(bw_context_get_result(context, key, &value, &error));
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        stop("usage: minimal PRMTOP RESTART [cpu | GPU number]");
    const char *choice = argc > 3 ? argv[3] : "0";
    const int device = strcmp(choice, "cpu") == 0 ? BW_DEVICE_CPU : (int)strtol(choice, NULL, 10);

    bw_system *system = NULL;
    int atoms = 0, periodic = 0;
    check(bw_system_read_prmtop(argv[1], &system, &error));
    check(bw_system_get_int(system, BW_SYSTEM_ATOMS, &atoms, &error));
    check(bw_system_get_int(system, BW_SYSTEM_BOX_KIND, &periodic, &error));

    const size_t length = 3 * (size_t)atoms;
    double cell[6] = {0}, *positions = calloc(3 * length, sizeof *positions);
    if (!positions)
        stop("out of memory");
    double *velocities = positions + length, *forces = velocities + length;
    if (!read_inpcrd(argv[2], atoms, positions, velocities, periodic ? cell : NULL))
        stop("RESTART must be an ASCII restart of this system, with velocities");

    bw_options *options = NULL;
    check(bw_options_create(&options, &error));
    check(bw_options_set_int(options, BW_OPTION_SOLVENT, periodic ? BW_SOLVENT_PME : BW_SOLVENT_GB, &error));
    if (!periodic)
        check(bw_options_set_int(options, BW_OPTION_GB_MODEL, 5, &error));
    check(bw_options_set_int(options, BW_OPTION_CONSTRAINED_BONDS, BW_BONDS_WITH_HYDROGEN, &error));
    check(bw_options_set_int(options, BW_OPTION_OMITTED_BONDS, BW_BONDS_WITH_HYDROGEN, &error));
    check(bw_options_set_real(options, BW_OPTION_TIME_STEP, 0.002, &error));

    bw_context *context = NULL;
    check(bw_context_create(system, options, periodic ? cell : NULL, device, &context, &error));
    bw_options_destroy(options);
    bw_system_destroy(system);

    check(bw_context_compute(context, atoms, positions, forces, BW_WANT_ENERGY, &error));
    printf("step  1: potential %.4f kcal/mol, force on the first atom %.4f %.4f %.4f\n",
           result(context, BW_RESULT_POTENTIAL_ENERGY), forces[0], forces[1], forces[2]);

    check(bw_context_set_velocities(context, atoms, velocities, 0, &error));
    check(bw_context_advance(context, 20, BW_WANT_ENERGY, &error));
    printf("step 20: potential %.4f kcal/mol, temperature %.2f K\n",
           result(context, BW_RESULT_POTENTIAL_ENERGY), result(context, BW_RESULT_TEMPERATURE));

    bw_context_destroy(context);
    free(positions);
    return 0;
}
