/* libsander's one calculation per process. Most of its calls cannot return a failure, so a failure is written
 * to standard error and turns the energies and forces into NaN until the host has put its cause right. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bridge/host_thread.h"
#include "bridge/sander/input.h"

typedef struct Calculation {
    bw_context *context;
    int atom_count, periodic;
    double box[6];
    int bad_positions, bad_box;
    long long evaluations;
} Calculation;

static Calculation calculation;

static int is_verbose(void)
{
    const char *value = getenv("BORNWALD_VERBOSE");
    return value && value[0] && strcmp(value, "0") != 0;
}

static bw_status choose_device(int *device, Error *error)
{
    static int has_told;
    const char *choice = getenv("BORNWALD_DEVICE");
    if (!choice || !choice[0] || strcmp(choice, "auto") == 0) {
        *device = bw_device_count(error) > 0 ? 0 : BW_DEVICE_CPU;
        if (*device == BW_DEVICE_CPU && !has_told)
            sander_report("running on the CPU (BORNWALD_DEVICE=cpu silences this): %s", error->message);
        has_told = 1;
    } else if (strcmp(choice, "cpu") == 0) {
        *device = BW_DEVICE_CPU;
    } else if (strspn(choice, "0123456789") == strlen(choice) && strlen(choice) <= 4) {
        *device = (int)strtol(choice, NULL, 10);
    } else {
        return FAIL(error, BW_ERROR_ARGUMENT,
                    "BORNWALD_DEVICE is \"%s\"; it must be auto, cpu or a GPU's number", choice);
    }
    return BW_OK;
}

static bw_status make_context(const SanderInput *input, const double *positions, bw_system *system,
                              bw_options *options, Error *error)
{
    int device = BW_DEVICE_CPU;
    TRY(choose_device(&device, error));
    TRY(bw_system_get_int(system, BW_SYSTEM_ATOMS, &calculation.atom_count, error));
    TRY(sander_input_apply(input, positions, system, options, error));
    TRY(bw_context_create(system, options, calculation.periodic ? calculation.box : NULL, device,
                          &calculation.context, error));
    TRY(bw_context_set_positions(calculation.context, calculation.atom_count, positions, 0, error));
    for (int i = 0; bw_context_warning(calculation.context, i); i++)
        sander_report("warning: %s", bw_context_warning(calculation.context, i));
    if (is_verbose()) {
        char name[BW_TEXT_SIZE] = "the CPU";
        if (device >= 0)
            TRY(bw_device_get_text(device, BW_DEVICE_NAME, name, error));
        sander_report("libsander %s: %d atoms on %s", bw_version(), calculation.atom_count, name);
    }
    return BW_OK;
}

static bw_status set_up(const char *prmtop, const double *positions, const double *box,
                        const SanderInput *input, Error *error)
{
    USE_DEFAULT_FENV();
    if (!prmtop || !positions || !input)
        return FAIL(error, BW_ERROR_ARGUMENT, "sander_setup needs a prmtop, coordinates and input options");
    TRY(sander_input_check(input, error));
    calculation.periodic = sander_is_periodic(input);
    if (box)
        memcpy(calculation.box, box, sizeof calculation.box);

    bw_system *system = NULL;
    bw_options *options = NULL;
    bw_status status = bw_system_read_prmtop(sander_text(prmtop).text, &system, error);
    if (status == BW_OK)
        status = bw_options_create(&options, error);
    if (status == BW_OK)
        status = make_context(input, positions, system, options, error);
    bw_options_destroy(options);
    bw_system_destroy(system);
    return status;
}

/* Reports a failure, and returns 1 for one. */
static int fails(bw_status status, const Error *error)
{
    if (status != BW_OK)
        sander_report("%s", error->message);
    return status != BW_OK;
}

static int is_set_up(const char *call)
{
    if (!calculation.context)
        sander_report("%s: no system is set up; call sander_setup first", call);
    return calculation.context != NULL;
}

void ext_sander_setup_(const char *prmtop, const double *positions, const double *box,
                       const SanderInput *input, const SanderQmOptions *qm, int *failed)
{
    (void)qm;
    if (calculation.context) {
        sander_report("sander_setup: a system is set up already; call sander_cleanup first");
        *failed = 1;
        return;
    }
    Error error = {BW_OK, ""};
    *failed = fails(set_up(prmtop, positions, box, input, &error), &error);
    if (*failed)
        ext_sander_cleanup_();
}

void ext_sander_setup2_(const void *topology, const double *positions, const double *box,
                        const SanderInput *input, const SanderQmOptions *qm, int *failed)
{
    (void)topology, (void)positions, (void)box, (void)input, (void)qm;
    sander_report(
        "sander_setup2 is not supported. Pass a prmtop file to sander_setup, or hand your arrays to "
        "the interface of bornwald.h.");
    *failed = 1;
}

void ext_sander_cleanup_(void)
{
    if (calculation.evaluations > 0 && is_verbose())
        sander_report("libsander answered %lld calls", calculation.evaluations);
    bw_context_destroy(calculation.context);
    calculation = (Calculation){0};
}

void ext_is_setup_(int *answer)
{
    *answer = calculation.context != NULL;
}

void ext_sander_natom_(int *atom_count)
{
    *atom_count = calculation.atom_count;
}

void ext_set_positions_(const double *positions)
{
    Error error = {BW_OK, ""};
    if (is_set_up("set_positions"))
        calculation.bad_positions =
            fails(bw_context_set_positions(calculation.context, calculation.atom_count, positions, 0, &error),
                  &error);
}

static void fill_with_nan(double *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++)
        values[i] = NAN;
}

void ext_get_positions_(double *positions)
{
    Error error = {BW_OK, ""};
    if (is_set_up("get_positions") &&
        fails(bw_context_get_positions(calculation.context, calculation.atom_count, positions, 0, &error),
              &error))
        fill_with_nan(positions, 3 * (size_t)calculation.atom_count);
}

/* Without periodicity the box is only remembered, as in the original. */
void ext_set_box_(const double *a, const double *b, const double *c, const double *alpha, const double *beta,
                  const double *gamma)
{
    if (!is_set_up("set_box"))
        return;
    const double box[6] = {*a, *b, *c, *alpha, *beta, *gamma};
    int changed = calculation.bad_box;
    for (int i = 0; i < 6; i++)
        changed |= box[i] != calculation.box[i];
    memcpy(calculation.box, box, sizeof box);
    Error error = {BW_OK, ""};
    if (calculation.periodic && changed)
        calculation.bad_box = fails(bw_context_set_cell(calculation.context, box, &error), &error);
}

void ext_get_box_(double *a, double *b, double *c, double *alpha, double *beta, double *gamma)
{
    double *const box[6] = {a, b, c, alpha, beta, gamma};
    for (int i = 0; i < 6; i++)
        *box[i] = calculation.box[i];
}

static bw_status evaluate(SanderEnergies *energies, double *forces, Error *error)
{
    if (!calculation.context)
        return FAIL(error, BW_ERROR_ORDER, "no system is set up; call sander_setup first");
    if (calculation.bad_positions || calculation.bad_box)
        return FAIL(error, BW_ERROR_ARGUMENT, "the last %s failed",
                    calculation.bad_box ? "set_box" : "set_positions");
    double term[BW_ENERGY_COUNT] = {0}, total = 0;
    TRY(bw_context_evaluate(calculation.context, BW_WANT_ENERGY, error));
    TRY(bw_context_get_forces(calculation.context, calculation.atom_count, forces, 0, error));
    TRY(bw_context_get_energies(calculation.context, BW_ENERGY_COUNT, term, error));
    TRY(bw_context_get_result(calculation.context, BW_RESULT_POTENTIAL_ENERGY, &total, error));
    *energies = (SanderEnergies){.tot = total,
                                 .vdw = term[BW_ENERGY_LJ],
                                 .elec = term[BW_ENERGY_COULOMB],
                                 .gb = term[BW_ENERGY_GB],
                                 .bond = term[BW_ENERGY_BOND],
                                 .angle = term[BW_ENERGY_ANGLE],
                                 .dihedral = term[BW_ENERGY_TORSION],
                                 .vdw_14 = term[BW_ENERGY_LJ_14],
                                 .elec_14 = term[BW_ENERGY_COULOMB_14],
                                 .constraint = term[BW_ENERGY_RESTRAINT],
                                 .surf = term[BW_ENERGY_SURFACE],
                                 .angle_ub = term[BW_ENERGY_UREY_BRADLEY],
                                 .imp = term[BW_ENERGY_IMPROPER],
                                 .cmap = term[BW_ENERGY_CMAP]};
    calculation.evaluations++;
    return BW_OK;
}

void ext_energy_forces_(SanderEnergies *energies, double *forces)
{
    Error error = {BW_OK, ""};
    if (evaluate(energies, forces, &error) == BW_OK)
        return;
    sander_report("energy_forces returns NaN: %s", error.message);
    double terms[sizeof *energies / sizeof(double)];
    fill_with_nan(terms, sizeof terms / sizeof terms[0]);
    memcpy(energies, terms, sizeof *energies);
    fill_with_nan(forces, 3 * (size_t)calculation.atom_count);
}
