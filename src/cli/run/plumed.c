#include "cli/run/plumed.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "core/cell.h"
#include "core/units.h"
#include "io/file.h"

#define KILOJOULES_PER_KCAL 4.184
#define NANOMETRES_PER_ANGSTROM 0.1

/* PLUMED reports an exception to this, in place of throwing it. */
typedef struct FailureHandler {
    void *data;
    void (*handle)(void *data, int code, const char *what, const void *details);
} FailureHandler;

/* How the kernel's plumed_symbol_table begins, from PLUMED 2.5 on. */
typedef struct Kernel {
    int version;
    void *(*create)(void);
    void (*command_that_throws)(void *, const char *, const void *);
    void (*finalise)(void *);
    void (*command)(void *, const char *key, const void *value, FailureHandler);
} Kernel;

struct Plumed {
    const Kernel *kernel;
    void *object;
    Error failure; /* the first; later commands do nothing */
    int has_stopped;
    long long first_step;
    /* PLUMED takes arrays of all atoms, and touches those that it asks for. */
    DVec *position, *force;
    double *mass, *charge;
    int *atom;
    unsigned char *is_given;
};

/* It is never unloaded, since it keeps registers of its own. */
static bw_status load_kernel(const Kernel **kernel, Error *error)
{
    const char *path = getenv("PLUMED_KERNEL");
    if (!path || !*path)
        return FAIL(error, BW_ERROR_INPUT,
                    "plumed=1 needs the variable PLUMED_KERNEL, with the path of libplumedKernel.so");
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* global, for the plug-ins of its LOAD action */
    if (!library)
        return FAIL(error, BW_ERROR_INPUT, "cannot load PLUMED_KERNEL: %s", dlerror());
    *kernel = dlsym(library, "plumed_symbol_table");
    if (!*kernel || (*kernel)->version < 2)
        return FAIL(error, BW_ERROR_INPUT,
                    "PLUMED_KERNEL names %s, which is no libplumedKernel.so of PLUMED 2.5 or later", path);
    return BW_OK;
}

static bw_status check_input(const Job *job, Error *error)
{
    FileView view;
    TRY(file_blame(job->path[FILE_PLUMED], file_view_open(job->path[FILE_PLUMED], &view, error), error));
    file_view_close(&view);
    return BW_OK;
}

bw_status plumed_check(const Job *job, Error *error)
{
    const Kernel *kernel = NULL;
    TRY(check_input(job, error));
    return load_kernel(&kernel, error);
}

/* Puts the message on one line. */
static void keep_failure(void *data, int code, const char *what, const void *details)
{
    Error *failure = data;
    (void)code;
    (void)details;
    error_set(failure, BW_ERROR_INPUT, "PLUMED: %s", what);
    char *end = failure->message;
    for (const char *c = failure->message; *c; c++)
        if (!isspace((unsigned char)*c))
            *end++ = *c;
        else if (c[1] && !isspace((unsigned char)c[1]))
            *end++ = ' ';
    *end = '\0';
}

static void command(Plumed *plumed, const char *key, const void *value)
{
    if (plumed->failure.status == BW_OK)
        plumed->kernel->command(plumed->object, key, value, (FailureHandler){&plumed->failure, keep_failure});
}

/* Has PLUMED choose its actions for this step, and returns the number of atoms that they need. */
static int begin_step(Plumed *plumed, long long step, const int **atoms)
{
    const long number = (long)step;
    int count = 0, needs_energy = 0;
    command(plumed, "setStepLong", &number);
    command(plumed, "setStopFlag", &plumed->has_stopped);
    command(plumed, "prepareDependencies", NULL);
    command(plumed, "isEnergyNeeded", &needs_energy);
    if (needs_energy)
        error_set(&plumed->failure, BW_ERROR_UNSUPPORTED, "PLUMED's ENERGY is not supported as a variable");
    command(plumed, "createFullList", &count);
    command(plumed, "getFullList", (const void *)atoms);
    return plumed->failure.status == BW_OK ? count : 0;
}

static void refuse_new_atoms(Plumed *plumed, const int *atoms, int count)
{
    for (int k = 0; k < count; k++)
        if (!plumed->is_given[atoms[k]])
            error_set(&plumed->failure, BW_ERROR_UNSUPPORTED,
                      "PLUMED asks for atom %d, which it did not at step 0. Name it in an action that acts "
                      "from the start.",
                      atoms[k] + 1);
    command(plumed, "clearFullList", NULL);
}

static int add_bias(void *data, int64_t step, int is_trial, const double *cell, int atom_count,
                    const double *positions, double *forces, double *energy)
{
    Plumed *plumed = data;
    if (plumed->has_stopped)
        return 1;
    const int *needed = NULL, needed_count = begin_step(plumed, step - plumed->first_step, &needed);
    refuse_new_atoms(plumed, needed, needed_count);
    for (int k = 0; k < atom_count; k++) {
        plumed->position[plumed->atom[k]] = ((const DVec *)positions)[k];
        plumed->force[plumed->atom[k]] = dvec(0, 0, 0);
    }
    Cell periodic = {0};
    DVec virial[3] = {{0, 0, 0}};
    if (cell)
        (void)cell_init(&periodic, cell, cell + 3); /* a context's is valid */
    command(plumed, "setBox", periodic.edge);
    command(plumed, "setPositions", plumed->position);
    command(plumed, "setMasses", plumed->mass);
    command(plumed, "setCharges", plumed->charge);
    command(plumed, "setForces", plumed->force);
    command(plumed, "setVirial", virial);
    command(plumed, "shareData", NULL);
    command(plumed, "performCalcNoUpdate", NULL);
    command(plumed, "getBias", energy);
    if (!is_trial)
        command(plumed, "update", NULL);
    for (int k = 0; k < atom_count; k++)
        ((DVec *)forces)[k] = plumed->force[plumed->atom[k]];
    return plumed->failure.status != BW_OK;
}

static bw_status allocate_arrays(Plumed *plumed, const Setup *setup, Error *error)
{
    const int atoms = setup->start.atom_count;
    plumed->position = allocate(2 * (size_t)atoms, sizeof(DVec), error);
    plumed->mass = allocate(2 * (size_t)atoms, sizeof(double), error);
    plumed->atom = allocate((size_t)atoms, sizeof(int), error);
    plumed->is_given = allocate((size_t)atoms, 1, error);
    if (!plumed->position || !plumed->mass || !plumed->atom || !plumed->is_given)
        return BW_ERROR_MEMORY;
    plumed->force = plumed->position + atoms;
    plumed->charge = plumed->mass + atoms;
    TRY(bw_system_get_atom_reals(setup->system, BW_ATOM_MASS, atoms, plumed->mass, error));
    return bw_system_get_atom_reals(setup->system, BW_ATOM_CHARGE, atoms, plumed->charge, error);
}

static void initialise(Plumed *plumed, const Job *job, const Setup *setup)
{
    const Mdin *mdin = &setup->mdin;
    const int precision = sizeof(double);
    const double energy_unit = KILOJOULES_PER_KCAL, length_unit = NANOMETRES_PER_ANGSTROM,
                 thermal_energy = BOLTZMANN * mdin->temp0;
    command(plumed, "setRealPrecision", &precision);
    command(plumed, "setMDEnergyUnits", &energy_unit);
    command(plumed, "setMDLengthUnits", &length_unit);
    command(plumed, "setMDEngine", "bornwald");
    command(plumed, "setPlumedDat", job->path[FILE_PLUMED]);
    command(plumed, "setNatoms", &setup->start.atom_count);
    command(plumed, "setTimestep", &mdin->dt);
    if (mdin->ntt > 0 || mdin_middle_friction(mdin) > 0)
        command(plumed, "setKbT", &thermal_energy);
    command(plumed, "init", NULL);
}

bw_status plumed_attach(const Job *job, const Setup *setup, bw_context *context, Plumed **made, Error *error)
{
    Plumed *plumed = *made = allocate(1, sizeof *plumed, error);
    if (!plumed)
        return BW_ERROR_MEMORY;
    TRY(check_input(job, error));
    TRY(load_kernel(&plumed->kernel, error));
    TRY(allocate_arrays(plumed, setup, error));
    plumed->first_step = setup->first_step;
    plumed->object = plumed->kernel->create();
    if (!plumed->object)
        return FAIL(error, BW_ERROR_MEMORY, "PLUMED could not start");
    initialise(plumed, job, setup);
    /* Every action acts at step 0, whatever its stride. */
    const int *needed = NULL, count = begin_step(plumed, 0, &needed);
    for (int k = 0; k < count; k++)
        plumed->is_given[plumed->atom[k] = needed[k]] = 1;
    command(plumed, "clearFullList", NULL);
    TRY(file_blame(job->path[FILE_PLUMED],
                   plumed_explain(plumed, plumed->failure.status ? BW_ERROR_CALLBACK : BW_OK, error), error));
    return bw_context_set_force_callback(context, count, plumed->atom, add_bias, plumed, error);
}

void plumed_free(Plumed *plumed)
{
    if (!plumed)
        return;
    if (plumed->object)
        plumed->kernel->finalise(plumed->object);
    free(plumed->position);
    free(plumed->mass);
    free(plumed->atom);
    free(plumed->is_given);
    free(plumed);
}

int plumed_has_stopped(const Plumed *plumed)
{
    return plumed && plumed->has_stopped && plumed->failure.status == BW_OK;
}

bw_status plumed_explain(const Plumed *plumed, bw_status status, Error *error)
{
    if (status != BW_ERROR_CALLBACK || !plumed || plumed->failure.status == BW_OK)
        return status;
    *error = plumed->failure;
    return error->status;
}
