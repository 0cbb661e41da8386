#include "fixture.h"

#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "force/prepare.h"

enum {
    MAX_SITES = 8,
    MAX_TERMS = 4 * MAX_ATOMS
};

typedef struct Site {
    double mass, charge;
    DVec position;
    int parent; /* the site it is bonded to; -1 if none */
} Site;

typedef struct Species {
    char letter;
    int site_count;
    Site site[MAX_SITES];
    int closure[2]; /* one more bond, which closes a ring, unless both are 0 */
} Species;

// clang-format off
static const Species SPECIES[] = {
    {'w', 3, {{16, -0.8, {0, 0, 0}, -1}, {1, 0.4, {0.757, 0.586, 0}, 0}, {1, 0.4, {-0.757, 0.586, 0}, 0}}, {1, 2}},
    {'d', 3, {{16, -0.8, {0, 0, 0}, -1}, {1, 0.4, {0.757, 0.586, 0}, 0}, {2, 0.4, {-0.757, 0.586, 0}, 0}}, {1, 2}},
    {'e', 4, {{16, 0, {0, 0, 0}, -1}, {1, 0.5, {0.757, 0.586, 0}, 0}, {1, 0.5, {-0.757, 0.586, 0}, 0},
              {0, -1, {0, 0.15, 0}, 0}}, {1, 2}},
    {'f', 5, {{16, 0, {0, 0, 0}, -1}, {1, 0.24, {0.757, 0.586, 0}, 0}, {1, 0.24, {-0.757, 0.586, 0}, 0},
              {0, -0.24, {0, -0.4, 0.57}, 0}, {0, -0.24, {0, -0.4, -0.57}, 0}}, {1, 2}},
    {'a', 1, {{40, 0, {0, 0, 0}, -1}}, {0, 0}},
    {'1', 2, {{16, -0.3, {0, 0, 0}, -1}, {1, 0.3, {0.96, 0, 0}, 0}}, {0, 0}},
    {'2', 3, {{14, -0.4, {0, 0, 0}, -1}, {1, 0.2, {0.85, 0.5, 0}, 0}, {3, 0.2, {-0.9, 0.5, 0}, 0}}, {0, 0}},
    {'3', 4, {{14, -0.6, {0, 0, 0}, -1}, {1, 0.2, {0.6, 0.6, 0.6}, 0}, {2, 0.2, {0.6, -0.6, -0.6}, 0},
              {3, 0.2, {-0.6, 0.6, -0.6}, 0}}, {0, 0}},
    {'4', 5, {{12, -0.4, {0, 0, 0}, -1}, {1, 0.1, {0.6, 0.6, 0.6}, 0}, {1, 0.1, {0.6, -0.6, -0.6}, 0},
              {1, 0.1, {-0.6, 0.6, -0.6}, 0}, {1, 0.1, {-0.6, -0.6, 0.6}, 0}}, {0, 0}},
    {'r', 8, {{12, -0.1, {0.9, 0, 0.1}, -1}, {12, -0.1, {0, 0.9, -0.1}, 0}, {12, -0.1, {-0.9, 0, 0.1}, 1},
              {12, -0.1, {0, -0.9, -0.1}, 2}, {1, 0.1, {1.5, 0, 0.9}, 0}, {1, 0.1, {0, 1.5, -0.9}, 1},
              {1, 0.1, {-1.5, 0, 0.9}, 2}, {1, 0.1, {0, -1.5, -0.9}, 3}}, {0, 3}}};
// clang-format on

static void *room(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        abort();
    return memory;
}

double distance(DVec a, DVec b)
{
    const DVec d = dvec_sub(a, b);
    return sqrt(dvec_dot(d, d));
}

static DVec turned(DVec r, int molecule)
{
    const DVec axis = {1, 1, 1};
    const Vec drawn = random_normal_vec(random_key(1, RANDOM_VELOCITY, 1), molecule);
    const DVec n = dvec(drawn.x, drawn.y, drawn.z);
    /* Two reflections make a rotation. */
    r = dvec_add_scaled(r, axis, -2 * dvec_dot(r, axis) / 3);
    return dvec_add_scaled(r, n, -2 * dvec_dot(r, n) / dvec_dot(n, n));
}

static void add_bond(Topology *topology, const Species *species, int first, int i, int j)
{
    const Site *a = &species->site[i], *b = &species->site[j];
    topology->bond[topology->bond_count++] = (Bond){{first + i, first + j},
                                                    a->mass * b->mass > 0 && fmin(a->mass, b->mass) < 4,
                                                    400,
                                                    distance(a->position, b->position)};
}

/* At every corner of two bonds, and relaxed as they stand. */
static void add_angles(Topology *topology, const DVec *position, int first_bond)
{
    for (int p = first_bond; p < topology->bond_count; p++)
        for (int q = first_bond; q < p; q++)
            for (int ends = 0; ends < 4; ends++) {
                const int *u = topology->bond[p].atom, *v = topology->bond[q].atom;
                const int i = u[1 - ends / 2], j = u[ends / 2], k = v[1 - ends % 2];
                if (j != v[ends % 2])
                    continue;
                const double cosine =
                    dvec_dot(dvec_sub(position[i], position[j]), dvec_sub(position[k], position[j])) /
                    (topology->bond[p].length * topology->bond[q].length);
                topology->angle[topology->angle_count++] = (Angle){{i, j, k}, 0, 40, acos(cosine)};
            }
}

static void add_molecule(System *system, char letter, int molecule, DVec centre)
{
    const Species *species = SPECIES;
    while (species->letter != letter)
        species++;
    Topology *topology = &system->given;
    const int first = topology->atom_count, first_bond = topology->bond_count;
    assert_true(first + species->site_count <= MAX_ATOMS);
    for (int s = 0; s < species->site_count; s++) {
        const Site *site = &species->site[s];
        const int i = topology->atom_count++, is_heavy = site->mass > 4;
        topology->mass[i] = site->mass;
        topology->charge[i] = site->charge * CHARGE_FACTOR;
        topology->lj_type[i] = !is_heavy;
        topology->atomic_number[i] = is_heavy ? (int)site->mass / 2 : site->mass > 0;
        topology->atom_name[i] = topology->atom_type_name[i] = site->mass > 0 ? (Label){"X"} : (Label){"EP"};
        topology->gb_radius[i] = is_heavy ? 1.6 : 1.2;
        topology->gb_screen[i] = 0.8;
        system->start.position[i] = dvec_add(centre, turned(site->position, molecule));
        if (site->parent >= 0)
            add_bond(topology, species, first, site->parent, s);
    }
    if (species->closure[1] > 0)
        add_bond(topology, species, first, species->closure[0], species->closure[1]);
    if (!strchr("wdef", letter))
        add_angles(topology, system->start.position, first_bond);
    topology->residue_name[molecule] = (Label){"MOL"};
    topology->residue_start[++topology->residue_count] = topology->atom_count;
}

static void exclude_within_molecules(Topology *topology)
{
    int(*pair)[2] = room(MAX_TERMS, sizeof *pair);
    size_t count = 0;
    for (int m = 0; m < topology->residue_count; m++)
        for (int i = topology->residue_start[m]; i < topology->residue_start[m + 1]; i++)
            for (int j = topology->residue_start[m]; j < i; j++) {
                pair[count][0] = i;
                pair[count++][1] = j;
            }
    Error error = {0};
    const bw_status status = topology_set_exclusions(topology, (const int(*)[2])pair, count, &error);
    free(pair);
    assert_ok(status, &error);
}

static Topology empty_topology(void)
{
    const Topology topology = {.charge = room(MAX_ATOMS, sizeof(double)),
                               .mass = room(MAX_ATOMS, sizeof(double)),
                               .atomic_number = room(MAX_ATOMS, sizeof(int)),
                               .atom_name = room(MAX_ATOMS, sizeof(Label)),
                               .atom_type_name = room(MAX_ATOMS, sizeof(Label)),
                               .gb_radius = room(MAX_ATOMS, sizeof(double)),
                               .gb_screen = room(MAX_ATOMS, sizeof(double)),
                               .residue_start = room(MAX_ATOMS + 1, sizeof(int)),
                               .residue_name = room(MAX_ATOMS, sizeof(Label)),
                               .lj_type_count = 2,
                               .lj_type = room(MAX_ATOMS, sizeof(int)),
                               .lj_a = room(4, sizeof(double)),
                               .lj_b = room(4, sizeof(double)),
                               .bond = room(MAX_TERMS, sizeof(Bond)),
                               .angle = room(MAX_TERMS, sizeof(Angle)),
                               .restraint = room(MAX_ATOMS, sizeof(Restraint))};
    topology.lj_a[0] = 582000;
    topology.lj_b[0] = 595;
    return topology;
}

System *system_create(Layout layout)
{
    System *system = room(1, sizeof *system);
    system->given = empty_topology();
    int side = 1;
    while (side * side * side < layout.molecule_count)
        side++;
    for (int m = 0; m < layout.molecule_count; m++) {
        const int x = m % side, y = m / side % side, z = m / (side * side);
        add_molecule(system, layout.pattern[(size_t)m % strlen(layout.pattern)], m,
                     dvec_scale(dvec(x + 0.3, y + 0.4, z + 0.6), layout.spacing));
    }
    exclude_within_molecules(&system->given);
    draw_velocities(&system->given, 300, 7, system->start.velocity);
    system->start.state.previous_kinetic = -1;

    Settings *settings = &system->settings;
    settings_default(settings);
    settings->solvent = layout.solvent;
    settings->rebuild_exclusions = 0;
    settings->threads = 1;
    settings->omitted = settings->dynamics.constrained = BONDS_WITH_HYDROGEN;
    settings->dynamics.constraint_tolerance = 1e-9;
    settings->dynamics.momentum_interval = 0;
    if (layout.solvent == SOLVENT_PME) {
        const double edge = side * layout.spacing;
        assert_true(cell_init(&system->start.cell, (double[]){edge, edge, edge}, (double[]){90, 90, 90}));
        settings->cutoff = 5.5;
        settings->pme.grid[0] = settings->pme.grid[1] = settings->pme.grid[2] = 16;
    }
    return system;
}

System *system_mixture(void)
{
    return system_create((Layout){"w1e2d3w4awwwr", 27, 4.4, SOLVENT_PME});
}

void system_restrain(System *system, int first_atom, int count)
{
    for (int i = first_atom; i < first_atom + count; i++) {
        const int r = system->given.restraint_count++;
        system->start.reference[r] = system->start.position[i];
        system->given.restraint[r] =
            (Restraint){.atom = i, .weight = 5, .reference = system->start.position[i]};
    }
}

void system_destroy(System *system)
{
    topology_free(&system->given);
    free(system);
}

Run *run_begin(const System *system, int device)
{
    Run *run = room(1, sizeof *run);
    Error *error = &run->error;
    const Snapshot *start = &system->start;
    run->settings = system->settings;
    const Cell *cell = run->settings.solvent == SOLVENT_PME ? &start->cell : NULL;
    assert_ok(settings_prepare(&run->settings, cell, error), error);
    assert_ok(topology_prepare(&system->given, &run->settings, &run->topology, error), error);
    assert_ok(restraints_anchor(&run->topology, NULL, error), error);
    assert_ok(engine_create(&(EngineInput){&run->topology, &run->settings, cell, device, NULL}, &run->engine,
                            error),
              error);
    MUST(run, set_positions, start->position, MEMORY_HOST);
    MUST(run, set_velocities, start->velocity, MEMORY_HOST);
    MUST(run, set_references, start->reference);
    MUST(run, set_state, &start->state);
    MUST(run, set_gamd, &start->gamd);
    return run;
}

void run_end(Run *run)
{
    run->engine->ops->destroy(run->engine);
    topology_free(&run->topology);
    free(run);
}

StepReport run_advance(Run *run, long long steps)
{
    StepReport report = {0};
    MUST(run, advance, steps, &report);
    return report;
}

void run_save(Run *run, Snapshot *snapshot)
{
    memset(snapshot, 0, sizeof *snapshot);
    MUST(run, get_positions, snapshot->position, MEMORY_HOST);
    MUST(run, get_velocities, snapshot->velocity, MEMORY_HOST);
    MUST(run, get_references, snapshot->reference);
    MUST(run, get_state, &snapshot->state);
    MUST(run, get_gamd, &snapshot->gamd);
    if (run->settings.solvent == SOLVENT_PME)
        MUST(run, get_cell, &snapshot->cell);
}

StepReport simulate(const System *system, int device, long long steps, Snapshot *end)
{
    Run *run = run_begin(system, device);
    const StepReport report = run_advance(run, steps);
    run_save(run, end);
    run_end(run);
    return report;
}

/* Unlike fmax, this keeps NaN. */
static double worse(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

double greatest_distance(const DVec *a, const DVec *b, int count)
{
    double greatest = 0;
    for (int i = 0; i < count; i++)
        greatest = worse(greatest, distance(a[i], b[i]));
    return greatest;
}

double constraint_error(const Topology *topology, const DVec *position)
{
    double greatest = 0;
    for (int c = 0; c < topology->constraint_count; c++) {
        const Constraint *constraint = &topology->constraint[c];
        const double ratio =
            distance(position[constraint->atom[0]], position[constraint->atom[1]]) / constraint->length;
        greatest = worse(greatest, fabs(ratio * ratio - 1));
    }
    return greatest;
}

void assert_same_bits(const Snapshot *a, const Snapshot *b)
{
    assert_int_equal(a->state.step, b->state.step);
    assert_close(greatest_distance(a->position, b->position, MAX_ATOMS), 0, 0);
    assert_close(greatest_distance(a->velocity, b->velocity, MAX_ATOMS), 0, 0);
    assert_close(greatest_distance(a->reference, b->reference, MAX_ATOMS), 0, 0);
    assert_close(greatest_distance(a->cell.edge, b->cell.edge, 3), 0, 0);
    assert_memory_equal(&a->state, &b->state, sizeof a->state);
    assert_memory_equal(&a->gamd, &b->gamd, sizeof a->gamd);
}
