/* The public interface: making a system, and what it holds for each atom. */
#include <stdlib.h>
#include <string.h>

#include "bridge/arguments.h"
#include "bridge/handles.h"
#include "core/replicate.h"
#include "io/prmtop.h"

/* Three coordinates of each atom must have an int's index. */
enum {
    MOST_ATOMS = INT32_MAX / 3
};

static bw_status fill_blank_atoms(Topology *topology, int atom_count, Error *error)
{
    const size_t count = (size_t)atom_count;
    topology->atom_count = atom_count;
    topology->lj_type_count = 1;
    topology->charge = allocate(count, sizeof(double), error);
    topology->mass = allocate(count, sizeof(double), error);
    topology->lj_type = allocate(count, sizeof(int), error);
    topology->lj_a = allocate(1, sizeof(double), error);
    topology->lj_b = allocate(1, sizeof(double), error);
    if (!topology->charge || !topology->mass || !topology->lj_type || !topology->lj_a || !topology->lj_b)
        return BW_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        topology->mass[i] = 1;
    return topology_set_exclusions(topology, NULL, 0, error);
}

static bw_status hand_over(bw_status status, bw_system *made, bw_system **system)
{
    if (status == BW_OK)
        *system = made;
    else
        bw_system_destroy(made);
    return status;
}

bw_status bw_system_create(int atom_count, bw_system **system, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    *system = NULL;
    if (atom_count < 1 || atom_count > MOST_ATOMS)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: atom_count is %d; it must be from 1 to %d", __func__,
                    atom_count, MOST_ATOMS);
    bw_system *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    return hand_over(fill_blank_atoms(&made->topology, atom_count, error), made, system);
}

bw_status bw_system_read_prmtop(const char *path, bw_system **system, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    *system = NULL;
    REQUIRE(path);
    bw_system *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->has_masses = 1;
    return hand_over(prmtop_read(path, &made->topology, error), made, system);
}

bw_status bw_system_replicate(const bw_system *system, int copies, bw_system **replicated, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(replicated);
    *replicated = NULL;
    REQUIRE(system);
    if (copies < 1 || copies > MOST_ATOMS / system->topology.atom_count)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: copies is %d; it must be from 1 to %d", __func__, copies,
                    MOST_ATOMS / system->topology.atom_count);
    bw_system *made = allocate(1, sizeof *made, error);
    if (!made)
        return BW_ERROR_MEMORY;
    made->has_masses = system->has_masses;
    return hand_over(topology_replicate(&system->topology, copies, &made->topology, error), made, replicated);
}

void bw_system_destroy(bw_system *system)
{
    if (!system)
        return;
    topology_free(&system->topology);
    free(system->reference_structure);
    free(system);
}

bw_status bw_system_set_reference_structure(bw_system *system, int atom_count, const double *positions,
                                            bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(positions);
    REQUIRE_COUNT(atom_count, system->topology.atom_count);
    REQUIRE_FINITE(positions, 3 * (size_t)atom_count);
    DVec *copy = duplicate(positions, (size_t)atom_count, sizeof *copy, error);
    if (!copy)
        return BW_ERROR_MEMORY;
    free(system->reference_structure);
    system->reference_structure = copy;
    return BW_OK;
}

bw_status bw_system_set_target(bw_system *system, int atom_count, const double *positions,
                               const int *is_fitted, const int *is_counted, bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(positions);
    REQUIRE(is_fitted);
    REQUIRE(is_counted);
    REQUIRE_COUNT(atom_count, system->topology.atom_count);
    REQUIRE_FINITE(positions, 3 * (size_t)atom_count);
    REQUIRE_INDICES(is_fitted, atom_count, 2);
    REQUIRE_INDICES(is_counted, atom_count, 2);
    TargetAtom *target = allocate((size_t)atom_count, sizeof *target, error);
    if (!target)
        return BW_ERROR_MEMORY;
    for (int i = 0; i < atom_count; i++)
        target[i] = (TargetAtom){((const DVec *)positions)[i], is_fitted[i], is_counted[i]};
    free(system->topology.target);
    system->topology.target = target;
    return BW_OK;
}

bw_status atom_reals_from_host(const char *call, bw_atom_real key, int atom_count, const double *values,
                               double **copy, Error *error)
{
    if ((unsigned)key > BW_ATOM_GB_SCREEN)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: this call takes no key %d", call, (int)key);
    /* The radius check, which can name the atom and the model's rule, judges the GB parameters. */
    if (key != BW_ATOM_GB_RADIUS && key != BW_ATOM_GB_SCREEN)
        TRY(check_finite(call, "values", values, (size_t)atom_count, error));
    for (int i = 0; key == BW_ATOM_MASS && i < atom_count; i++)
        if (values[i] < 0)
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: values[%d] is %g; a mass cannot be negative", call, i,
                        values[i]);
    *copy = duplicate(values, (size_t)atom_count, sizeof *values, error);
    if (!*copy)
        return BW_ERROR_MEMORY;
    for (int i = 0; key == BW_ATOM_CHARGE && i < atom_count; i++)
        (*copy)[i] *= CHARGE_FACTOR;
    return BW_OK;
}

bw_status bw_system_set_atom_reals(bw_system *system, bw_atom_real key, int atom_count, const double *values,
                                   bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(values);
    Topology *topology = &system->topology;
    REQUIRE_COUNT(atom_count, topology->atom_count);
    double *copy = NULL;
    TRY(atom_reals_from_host(__func__, key, atom_count, values, &copy, error));
    double **const arrays[] = {[BW_ATOM_CHARGE] = &topology->charge,
                               [BW_ATOM_AMBER_CHARGE] = &topology->charge,
                               [BW_ATOM_MASS] = &topology->mass,
                               [BW_ATOM_GB_RADIUS] = &topology->gb_radius,
                               [BW_ATOM_GB_SCREEN] = &topology->gb_screen};
    free(*arrays[key]);
    *arrays[key] = copy;
    system->has_masses |= key == BW_ATOM_MASS;
    return BW_OK;
}

static bw_status set_residues(Topology *topology, const int *residue, Error *error)
{
    for (int i = 0; i < topology->atom_count; i++)
        if (i == 0 ? residue[0] != 0 : residue[i] != residue[i - 1] && residue[i] != residue[i - 1] + 1)
            return FAIL(
                error, BW_ERROR_ARGUMENT,
                "bw_system_set_atom_ints: values[%d] is %d; residues count from 0, in the atoms' order "
                "and without gaps",
                i, residue[i]);
    const int count = residue[topology->atom_count - 1] + 1;
    int *start = allocate((size_t)count + 1, sizeof *start, error);
    Label *names = allocate((size_t)count, sizeof *names, error);
    if (!start || !names) {
        free(start);
        free(names);
        return BW_ERROR_MEMORY;
    }
    for (int i = 0; i < topology->atom_count; i++)
        start[residue[i] + 1] = i + 1;
    free(topology->residue_start);
    free(topology->residue_name);
    topology->residue_count = count;
    topology->residue_start = start;
    topology->residue_name = names;
    return BW_OK;
}

bw_status bw_system_set_atom_ints(bw_system *system, bw_atom_int key, int atom_count, const int *values,
                                  bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(values);
    Topology *topology = &system->topology;
    REQUIRE_COUNT(atom_count, topology->atom_count);
    if (key == BW_ATOM_RESIDUE)
        return set_residues(topology, values, error);
    /* Types may come before their tables, so bw_context_create checks the one against the other. */
    const struct {
        int **array, limit;
    } kinds[] = {[BW_ATOM_ATOMIC_NUMBER] = {&topology->atomic_number, 119},
                 [BW_ATOM_LJ_TYPE] = {&topology->lj_type, INT32_MAX},
                 [BW_ATOM_MOLECULE] = {&topology->named_molecule, atom_count},
                 [BW_ATOM_IS_FROZEN] = {&topology->is_frozen, 2},
                 [BW_ATOM_IS_UNCONSTRAINED] = {&topology->is_unconstrained, 2},
                 [BW_ATOM_TI_REGION] = {&topology->ti_region, 3},
                 [BW_ATOM_IS_SOFT] = {&topology->is_soft, 2}};
    if ((size_t)key >= sizeof kinds / sizeof kinds[0])
        return UNKNOWN_KEY(key);
    REQUIRE_INDICES(values, atom_count, kinds[key].limit);
    int *copy = duplicate(values, (size_t)atom_count, sizeof *values, error);
    if (!copy)
        return BW_ERROR_MEMORY;
    free(*kinds[key].array);
    *kinds[key].array = copy;
    return BW_OK;
}

/* Copies a field without the blanks around it. Returns 0 if that does not fit. */
static int copy_field(const char *field, size_t width, char *text, size_t size)
{
    size_t first = 0, end = strnlen(field, width);
    while (end > 0 && field[end - 1] == ' ')
        end--;
    while (first < end && field[first] == ' ')
        first++;
    if (end - first >= size)
        return 0;
    memcpy(text, field + first, end - first);
    text[end - first] = '\0';
    return 1;
}

bw_status bw_system_set_names(bw_system *system, bw_name key, int count, int width, const char *names,
                              bw_error *error)
{
    ALLOW_NULL(error);
    REQUIRE(system);
    REQUIRE(names);
    Topology *topology = &system->topology;
    if (width < 1)
        return FAIL(error, BW_ERROR_ARGUMENT, "%s: width is %d; it must be at least 1", __func__, width);
    if (key == BW_NAME_RADIUS_SET) {
        REQUIRE_COUNT(count, 1);
        if (!copy_field(names, (size_t)width, topology->radius_set, sizeof topology->radius_set))
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: a radius set's name has at most %zu characters",
                        __func__, sizeof topology->radius_set - 1);
        return BW_OK;
    }
    if (key != BW_NAME_ATOM && key != BW_NAME_ATOM_TYPE && key != BW_NAME_RESIDUE)
        return UNKNOWN_KEY(key);
    if (key == BW_NAME_RESIDUE && topology->residue_count == 0)
        return FAIL(error, BW_ERROR_ORDER, "%s: set BW_ATOM_RESIDUE before the residues' names", __func__);
    REQUIRE_COUNT(count, key == BW_NAME_RESIDUE ? topology->residue_count : topology->atom_count);

    Label *labels = allocate((size_t)count, sizeof *labels, error);
    if (!labels)
        return BW_ERROR_MEMORY;
    for (int i = 0; i < count; i++)
        if (!copy_field(names + (size_t)i * (size_t)width, (size_t)width, labels[i].text,
                        sizeof labels->text)) {
            free(labels);
            return FAIL(error, BW_ERROR_ARGUMENT, "%s: names[%d] has more than %zu characters", __func__, i,
                        sizeof(Label) - 1);
        }
    Label **const arrays[] = {[BW_NAME_ATOM] = &topology->atom_name,
                              [BW_NAME_ATOM_TYPE] = &topology->atom_type_name,
                              [BW_NAME_RESIDUE] = &topology->residue_name};
    free(*arrays[key]);
    *arrays[key] = labels;
    return BW_OK;
}
