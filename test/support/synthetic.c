#include "support/synthetic.h"

#include <stdlib.h>
#include <string.h>

#include "force/extra_point_math.h"
#include "force/prepare.h"
#include "support/backends.h"

enum {
    OXYGEN,
    BARE, /* no Lennard-Jones term: water's hydrogens, and extra points */
    CARBON,
    HYDROGEN,
    CATION,
    ANION,
    TYPES
};

static const struct {
    const char *name;
    int element;
    double mass, radius, depth;
} atom_type[TYPES] = {{"OW", 8, 16, 1.77, 0.15},     {"HW", 1, 1.008, 0, 0},
                      {"CT", 6, 12.01, 1.7, 0.1},    {"HC", 1, 1.008, 1.1, 0.015},
                      {"Na+", 11, 22.99, 1.4, 0.09}, {"Cl-", 17, 35.45, 2.1, 0.04}};

#define WATER_BOND 0.9572
#define WATER_ANGLE (104.52 * PI / 180)
#define LONE_PAIR_HALF_ANGLE (54.735 * PI / 180)
#define CUTOFF_GAP 5e-4

enum {
    CMAP_RESOLUTION = 12,
    MAX_TRIES = 20000
};

typedef struct Builder {
    Recipe recipe;
    Synthetic *system;
    Topology *topology; /* its counts grow as molecules are added */
    unsigned long long random;
    int (*excluded)[2];
    size_t excluded_count;
} Builder;

double synthetic_uniform(unsigned long long *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    const unsigned long long mixed = (*state ^ *state >> 32) * 0x9e3779b97f4a7c15ULL;
    return (double)(mixed >> 11) / 9007199254740992.0;
}

static double between(Builder *builder, double low, double high)
{
    return low + (high - low) * synthetic_uniform(&builder->random);
}

static void *zeros(size_t count, size_t size)
{
    void *items = calloc(count + 1, size);
    if (!items)
        abort();
    return items;
}

static Vec random_direction(Builder *builder)
{
    const double z = between(builder, -1, 1), turn = between(builder, 0, 2 * PI), ring = sqrt(1 - z * z);
    return vec(ring * cos(turn), ring * sin(turn), z);
}

/* A unit vector at this angle to `axis`. */
static Vec random_on_cone(Builder *builder, Vec axis, double angle)
{
    const Vec across = direction_of(vec_cross(axis, random_direction(builder))).unit;
    return vec_add_scaled(vec_scale(axis, cos(angle)), across, sin(angle));
}

static DVec moved(DVec r, Vec direction, double distance)
{
    return dvec_add_scaled(r, dvec(direction.x, direction.y, direction.z), distance);
}

static void shape_chain(Builder *builder, DVec *r)
{
    Vec direction = random_direction(builder);
    for (int i = 1; i < CHAIN_ATOMS; i++) {
        r[i] = moved(r[i - 1], direction, between(builder, 1.45, 1.55));
        direction = random_on_cone(builder, direction, between(builder, 0.9, 1.2));
    }
}

static double point_distance(const Builder *builder)
{
    return builder->recipe.water_points == 1 ? 0.15 : 0.7;
}

static void shape_water(Builder *builder, DVec *r)
{
    const Vec first = random_direction(builder), second = random_on_cone(builder, first, WATER_ANGLE);
    r[1] = moved(r[0], first, WATER_BOND);
    r[2] = moved(r[0], second, WATER_BOND);
    const int points = builder->recipe.water_points;
    const double along = points == 1 ? 1 : -cos(LONE_PAIR_HALF_ANGLE);
    const double across = points == 1 ? 0 : sin(LONE_PAIR_HALF_ANGLE);
    for (int p = 0; p < points; p++) {
        const DVec direction =
            extra_point_offset(dvec_sub(r[1], r[0]), dvec_sub(r[2], r[0]), along, p == 0 ? across : -across);
        r[3 + p] = dvec_add_scaled(r[0], direction, point_distance(builder));
    }
}

DVec synthetic_separation(const Synthetic *system, int i, int j)
{
    const DVec s = cell_to_fractional(&system->cell, dvec_sub(system->position[i], system->position[j]));
    return cell_to_cartesian(&system->cell, dvec_sub(s, dvec(rint(s.x), rint(s.y), rint(s.z))));
}

/* Whether the newest molecule, from atom `first` on, keeps its distances. */
static int fits(const Builder *builder, int first)
{
    const Synthetic *system = builder->system;
    const int *type = builder->topology->lj_type;
    for (int i = first; i < builder->topology->atom_count; i++)
        for (int j = 0; j < i; j++) {
            const DVec d = synthetic_separation(system, i, j);
            const double r = sqrt(dvec_dot(d, d));
            const double contact = fmax(0.8 * (atom_type[type[i]].radius + atom_type[type[j]].radius), 1.6);
            if ((r < contact && (j < first || i - j > 4)) || fabs(r - system->settings.cutoff) < CUTOFF_GAP)
                return 0;
        }
    return 1;
}

static void place_molecule(Builder *builder, int first, void (*shape)(Builder *, DVec *))
{
    Synthetic *system = builder->system;
    const double half = 0.5 * (builder->recipe.clump > 0 ? builder->recipe.clump : 1);
    for (int attempt = 0; attempt < MAX_TRIES; attempt++) {
        double s[3];
        for (int d = 0; d < 3; d++) {
            s[d] = between(builder, -half, half);
            s[d] += rint(between(builder, -builder->recipe.scatter, builder->recipe.scatter));
        }
        system->position[first] = cell_to_cartesian(&system->cell, dvec(s[0], s[1], s[2]));
        if (shape)
            shape(builder, system->position + first);
        if (fits(builder, first))
            return;
    }
    fail_msg("no room in the cell for atom %d", first + 1);
}

static int add_atom(Builder *builder, int type, double charge)
{
    Topology *topology = builder->topology;
    const int atom = topology->atom_count++;
    topology->lj_type[atom] = type;
    topology->charge[atom] = charge * CHARGE_FACTOR;
    topology->mass[atom] = atom_type[type].mass;
    topology->atomic_number[atom] = atom_type[type].element;
    memcpy(topology->atom_type_name[atom].text, atom_type[type].name, strlen(atom_type[type].name));
    return atom;
}

static void add_bond(Builder *builder, int i, int j, double k, double length)
{
    Topology *topology = builder->topology;
    const int has_hydrogen = topology->atomic_number[i] == 1 || topology->atomic_number[j] == 1;
    topology->bond[topology->bond_count++] = (Bond){{i, j}, has_hydrogen, k, length};
}

/* Excludes each atom of the newest molecule from the `reach` atoms before it. */
static void exclude_within(Builder *builder, int first, int reach)
{
    for (int i = first; i < builder->topology->atom_count; i++)
        for (int j = i - reach > first ? i - reach : first; j < i; j++) {
            builder->excluded[builder->excluded_count][0] = i;
            builder->excluded[builder->excluded_count++][1] = j;
        }
}

static void add_chain(Builder *builder)
{
    Topology *t = builder->topology;
    const int first = t->atom_count;
    for (int i = 0; i < CHAIN_ATOMS; i++)
        add_atom(builder, i == 0 || i == CHAIN_ATOMS - 1 ? HYDROGEN : CARBON,
                 (i - 3.5) * (i == 1 || i == 6 ? -0.1 : 0.1));
    for (int i = first + 1; i < t->atom_count; i++) {
        add_bond(builder, i - 1, i, between(builder, 200, 400), 1.5);
        if (i < first + 2)
            continue;
        t->angle[t->angle_count++] = (Angle){{i - 2, i - 1, i}, 0, between(builder, 30, 80), 2.05};
        t->urey_bradley[t->urey_bradley_count++] = (Bond){{i - 2, i}, 0, between(builder, 5, 20), 2.5};
        if (i < first + 3)
            continue;
        t->pair14[t->pair14_count++] = (Pair14){{i - 3, i}, 1 / 1.2, between(builder, 0.4, 1)};
        t->torsion[t->torsion_count++] =
            (Torsion){{i - 3, i - 2, i - 1, i}, 0, 3, between(builder, 0.1, 1), PI};
        t->torsion[t->torsion_count++] =
            (Torsion){{i - 3, i - 2, i - 1, i}, 0, i % 7, 0.8, between(builder, -3, 3)};
    }
    t->improper[t->improper_count++] = (Improper){{first + 1, first + 2, first + 3, first + 4}, 2, 0.3};
    t->cmap[t->cmap_count] =
        (Cmap){{first + 2, first + 3, first + 4, first + 5, first + 6}, t->cmap_count % 2};
    t->cmap_count++;
    exclude_within(builder, first, 3);
    place_molecule(builder, first, shape_chain);
}

static void add_water(Builder *builder)
{
    Topology *topology = builder->topology;
    const int points = builder->recipe.water_points;
    const double charge = points == 0 ? 0.417 : points == 1 ? 0.52 : 0.241;
    const int oxygen = add_atom(builder, OXYGEN, points == 0 ? -2 * charge : 0);
    add_bond(builder, oxygen, add_atom(builder, BARE, charge), 553, WATER_BOND);
    add_bond(builder, oxygen, add_atom(builder, BARE, charge), 553, WATER_BOND);
    add_bond(builder, oxygen + 1, oxygen + 2, 553, 2 * WATER_BOND * sin(WATER_ANGLE / 2));
    for (int p = 0; p < points; p++) {
        const int point = add_atom(builder, BARE, -2 * charge / points);
        topology->mass[point] = 0;
        topology->atomic_number[point] = 0;
        topology->atom_type_name[point] = (Label){"EP"};
        add_bond(builder, oxygen, point, 553, point_distance(builder));
    }
    exclude_within(builder, oxygen, 4);
    place_molecule(builder, oxygen, shape_water);
}

/* Carbon and oxygen depart from the mixing rule. */
static double *lj_table(int power, double factor)
{
    double *table = zeros((size_t)TYPES * TYPES, sizeof *table);
    for (int i = 0; i < TYPES; i++)
        for (int j = 0; j < TYPES; j++)
            table[i * TYPES + j] = factor * sqrt(atom_type[i].depth * atom_type[j].depth) *
                                   pow(atom_type[i].radius + atom_type[j].radius, power) *
                                   (i * j == 0 && i + j == CARBON ? 1.3 : 1);
    return table;
}

static void add_tables(Builder *builder)
{
    Topology *topology = builder->topology;
    topology->lj_type_count = TYPES;
    topology->lj_a = lj_table(12, 1);
    topology->lj_b = lj_table(6, 2);
    if (builder->recipe.own_lj14_table) {
        topology->lj14_a = lj_table(12, 0.6);
        topology->lj14_b = lj_table(6, 1.5);
    }
    if (builder->recipe.r4_term) {
        topology->lj_c = zeros((size_t)TYPES * TYPES, sizeof(double));
        for (int type = 0; type < TYPES; type++) /* also for the type that has no other term */
            topology->lj_c[CATION * TYPES + type] = topology->lj_c[type * TYPES + CATION] = 30 + 10 * type;
    }
    topology->cmap_grid_count = 2;
    topology->cmap_grid = zeros(2, sizeof(CmapGrid));
    for (int map = 0; map < 2; map++) {
        const int n = CMAP_RESOLUTION * (map + 1);
        topology->cmap_grid[map] = (CmapGrid){n, zeros((size_t)n * n, sizeof(double))};
        for (int node = 0; node < n * n; node++)
            topology->cmap_grid[map].energy[node] = between(builder, -1, 1);
    }
}

static void make_room(Builder *builder, size_t atoms)
{
    Topology *topology = builder->topology;
    builder->system->position = zeros(atoms, sizeof(DVec));
    builder->excluded = zeros(4 * atoms, sizeof *builder->excluded);
    topology->charge = zeros(atoms, sizeof(double));
    topology->mass = zeros(atoms, sizeof(double));
    topology->atomic_number = zeros(atoms, sizeof(int));
    topology->atom_type_name = zeros(atoms, sizeof(Label));
    topology->lj_type = zeros(atoms, sizeof(int));
    topology->bond = zeros(atoms, sizeof(Bond));
    topology->urey_bradley = zeros(atoms, sizeof(Bond));
    topology->angle = zeros(atoms, sizeof(Angle));
    topology->torsion = zeros(2 * atoms, sizeof(Torsion));
    topology->improper = zeros(atoms, sizeof(Improper));
    topology->pair14 = zeros(atoms, sizeof(Pair14));
    topology->cmap = zeros(atoms, sizeof(Cmap));
    topology->restraint = zeros(atoms, sizeof(Restraint));
}

Synthetic synthetic_build(Recipe recipe)
{
    Synthetic system = {0};
    Builder builder = {.recipe = recipe, .system = &system, .topology = &system.given, .random = recipe.seed};
    settings_default(&system.settings);
    system.settings.cutoff = recipe.cutoff > 0 ? recipe.cutoff : 8;
    system.settings.use_r4_term = recipe.r4_term;
    system.settings.threads = 1;
    for (int d = 0; d < 3; d++)
        recipe.angle[d] = recipe.angle[d] > 0 ? recipe.angle[d] : 90;
    assert_true(cell_init(&system.cell, recipe.length, recipe.angle));

    const int atoms = recipe.chains * CHAIN_ATOMS + recipe.ions + recipe.waters * (3 + recipe.water_points);
    make_room(&builder, atoms);
    add_tables(&builder);
    for (int i = 0; i < recipe.chains; i++)
        add_chain(&builder);
    for (int i = 0; i < recipe.ions; i++)
        place_molecule(&builder, add_atom(&builder, i % 2 ? ANION : CATION, i % 2 ? -1 : 1), NULL);
    for (int i = 0; i < recipe.waters; i++)
        add_water(&builder);
    for (int atom = 0; atom < recipe.restraints && atom < atoms; atom++)
        system.given.restraint[system.given.restraint_count++] =
            (Restraint){.atom = atom,
                        .weight = 1 + atom % 5,
                        .reference = moved(system.position[atom], random_direction(&builder), 0.5)};

    Error error;
    assert_ok(topology_set_exclusions(&system.given, (const int(*)[2])builder.excluded,
                                      builder.excluded_count, &error),
              &error);
    free(builder.excluded);
    return system;
}

void synthetic_prepare(Synthetic *system)
{
    Error error;
    topology_free(&system->topology);
    const Cell *cell = system->settings.solvent == SOLVENT_PME ? &system->cell : NULL;
    assert_ok(topology_validate(&system->given, &error), &error);
    assert_ok(settings_prepare(&system->settings, cell, &error), &error);
    assert_ok(topology_prepare(&system->given, &system->settings, &system->topology, &error), &error);
}

void synthetic_free(Synthetic *system)
{
    topology_free(&system->given);
    topology_free(&system->topology);
    free(system->position);
}

Engine *synthetic_engine(const Synthetic *system, int device)
{
    const EngineInput input = {&system->topology, &system->settings,
                               system->settings.solvent == SOLVENT_PME ? &system->cell : NULL, device, NULL};
    Error error;
    Engine *engine = NULL;
#ifdef BW_HAVE_CUDA
    if (device != TEST_CPU)
        assert_ok(engine_create_cuda(&input, &engine, &error), &error);
#endif
    if (device == TEST_CPU)
        assert_ok(engine_create_cpu(&input, &engine, &error), &error);
    if (!engine)
        abort();
    assert_ok(engine->ops->set_positions(engine, system->position, MEMORY_HOST, &error), &error);
    return engine;
}

Evaluation evaluate_engine(Engine *engine, int atom_count)
{
    Error error;
    Evaluation result = {.force = zeros(atom_count, sizeof(DVec))};
    assert_ok(engine->ops->evaluate(engine, WANT_ENERGY | WANT_VIRIAL, &result.energies, &error), &error);
    assert_ok(engine->ops->get_forces(engine, result.force, MEMORY_HOST, (Delivery){0}, &error), &error);
    return result;
}

Evaluation synthetic_evaluate(const Synthetic *system, int device)
{
    Engine *engine = synthetic_engine(system, device);
    const Evaluation result = evaluate_engine(engine, system->topology.atom_count);
    engine->ops->destroy(engine);
    return result;
}

double total_energy(const Energies *energies)
{
    double total = 0;
    for (int term = 0; term < ENERGY_TERMS; term++)
        total += energies->term[term];
    return total;
}

double relative_rms(const DVec *value, const DVec *expected, int count)
{
    double miss = 0, size = 0;
    for (int i = 0; i < count; i++) {
        const DVec d = dvec_sub(value[i], expected[i]);
        miss += dvec_dot(d, d);
        size += dvec_dot(expected[i], expected[i]);
    }
    return miss == 0 ? 0 : sqrt(miss / size);
}
