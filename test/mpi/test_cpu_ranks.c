/* The CPU back end on a team: what a rank is sent, what it computes meanwhile, and that no division changes a
 * bit. The ranks take turns (comm/turns.h), with their buffers poisoned. */
#include <ctype.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "comm/turns.h"
#include "force/server.h"
#include "force/team_cpu.h"
#include "support/backends.h"
#include "support/synthetic.h"

#define OK(call) assert_ok(call, &error)

enum {
    LOG_SIZE = 1024
};

static Error error;

/* ---- A watch on each rank's messages */

/* A letter for each message of an evaluation: s for a send and r for a receive, and a capital if the rank ran
 * units of work between posting it and waiting for it. */
typedef struct Watch {
    const ServerCpu *server;
    int is_on;
    long long first;
    char log[LOG_SIZE], is_over[LOG_SIZE];
} Watch;

static Watch watch[MAX_RANKS];
static const CommOps *real_ops;
static CommOps watched_ops;
static void (*real_evaluate)(Server *);
static int sound_waits; /* that rank 0 has left in an evaluation before its link fails; negative: all */

static bw_status watched_post(Comm *comm, const Message *message, Error *trouble)
{
    Watch *own = &watch[comm->rank];
    if (own->is_on && comm->posted - own->first < LOG_SIZE - 1)
        own->log[comm->posted - own->first] = message->is_send ? 's' : 'r';
    return real_ops->post(comm, message, trouble);
}

static bw_status watched_wait(Comm *comm, Batch batch, Error *trouble)
{
    Watch *own = &watch[comm->rank];
    if (comm->rank == 0 && own->is_on && sound_waits-- == 0)
        return FAIL(trouble, BW_ERROR_COMMUNICATION, "the cable is cut");
    for (int k = 0; own->is_on && own->log[k]; k++)
        if (batch.first <= own->first + k && own->first + k < batch.end)
            own->is_over[k] = 1;
    return real_ops->wait(comm, batch, trouble);
}

static bw_status watched_progress(Comm *comm, int *is_done, Error *trouble)
{
    Watch *own = &watch[comm->rank];
    for (int k = 0; omp_get_level() > 0 && own->log[k]; k++)
        if (!own->is_over[k])
            own->log[k] = (char)toupper(own->log[k]);
    return real_ops->progress(comm, is_done, trouble);
}

static void start_watch(Comm *comm, const ServerCpu *server)
{
    if (comm->ops != &watched_ops) {
        real_ops = comm->ops;
        watched_ops = *real_ops;
        watched_ops.post = watched_post;
        watched_ops.wait = watched_wait;
        watched_ops.progress = watched_progress;
        comm->ops = &watched_ops;
    }
    watch[comm->rank] = (Watch){.server = server, .is_on = 1, .first = comm->posted};
}

static void watched_evaluate(Server *server)
{
    const ServerCpu *self = (ServerCpu *)server;
    start_watch(self->team->comm, self);
    real_evaluate(server);
    watch[self->team->rank].is_on = 0;
}

static bw_status create_watched_server(Team *team, const TeamSystem *system, int device, Server **server,
                                       Error *trouble)
{
    TRY(server_create_cpu(team, system, device, server, trouble));
    real_evaluate = (*server)->evaluate;
    (*server)->evaluate = watched_evaluate;
    return BW_OK;
}

/* ---- One system, alone and on a team */

typedef struct Duel {
    Synthetic *system;
    Turns *turns;
    Team *team;
    ForceCpu *forces[2]; /* alone, shared */
    unsigned long long random;
} Duel;

static Duel duel_start(Synthetic *system, int ranks, int threads)
{
    Duel duel = {.system = system, .random = (unsigned)ranks};
    system->settings.poison_buffers = 1;
    system->settings.threads = 1;
    synthetic_prepare(system);
    OK(force_cpu_create(&system->topology, &system->settings, &duel.forces[0], &error));
    system->settings.threads = threads;
    OK(force_cpu_create(&system->topology, &system->settings, &duel.forces[1], &error));
    OK(turns_start(ranks, BW_DEVICE_CPU, (Wire){1e9, 1e-6, 0}, create_watched_server, &duel.turns, &error));
    duel.team = turns_team(duel.turns);
    OK(team_load(duel.team, &(TeamSystem){&system->topology, &system->settings, system->cell, 0}, &error));
    OK(force_cpu_join(duel.forces[1], duel.team, &error));
    sound_waits = -1;
    return duel;
}

static void duel_end(Duel *duel)
{
    force_cpu_destroy(duel->forces[0]);
    force_cpu_destroy(duel->forces[1]);
    turns_stop(duel->turns);
}

/* Returns the fault that both have. */
static FaultKind duel_evaluate(Duel *duel)
{
    const Synthetic *system = duel->system;
    const size_t atoms = (size_t)system->topology.atom_count;
    const ForceInput input = {system->position,
                              system->settings.solvent == SOLVENT_PME ? &system->cell : NULL, NULL,
                              WANT_ENERGY | WANT_VIRIAL};
    DVec *force = allocate(2 * atoms, sizeof *force, &error);
    assert_non_null(force);
    Energies energies[2];
    Fault fault[2];
    start_watch(duel->team->comm, NULL);
    for (int k = 0; k < 2; k++)
        OK(force_cpu_evaluate(duel->forces[k], &input, force + k * atoms, &energies[k], &fault[k], &error));
    watch[0].is_on = 0;
    assert_memory_equal(force, force + atoms, atoms * sizeof *force);
    assert_memory_equal(&energies[0], &energies[1], sizeof *energies);
    assert_int_equal(fault[0].kind, fault[1].kind);
    assert_int_equal(fault[0].atom, fault[1].atom);
    if (duel->forces[0]->gb)
        assert_memory_equal(duel->forces[0]->gb->born, duel->forces[1]->gb->born, atoms * sizeof(double));
    free(force);
    return fault[0].kind;
}

/* A third of the ranks get nothing. With `only` not negative, that rank gets all. */
static void divide(Duel *duel, int only)
{
    Balance *balance = &duel->team->balance;
    double total = 0;
    for (int rank = 0; rank < balance->ranks; rank++) {
        const double drawn = fmax(0, synthetic_uniform(&duel->random) - 0.33) + (rank == 1) * 1e-3;
        total += balance->share[rank] = only < 0 ? drawn : rank == only;
    }
    for (int rank = 0; rank < balance->ranks; rank++)
        balance->share[rank] /= total;
    balance->samples = 0;
}

/* The cell and the atoms move between the evaluations. */
static void compare_divisions(Synthetic *system, int ranks, int threads)
{
    Duel duel = duel_start(system, ranks, threads);
    for (int round = 0; round < 5; round++) {
        divide(&duel, round == 1 ? ranks - 1 : round == 3 ? 0 : -1);
        assert_int_equal(duel_evaluate(&duel), FAULT_NONE);
        const double *length = system->cell.length;
        cell_set_lengths(&system->cell, 1.04 * length[0], 1.04 * length[1], 1.04 * length[2]);
        for (int atom = 0; atom < system->topology.atom_count; atom++)
            system->position[atom] = dvec_add(dvec_scale(system->position[atom], 1.04), dvec(3.1, -2.3, 1.7));
    }
    assert_true(team_is_working(duel.team));
    duel_end(&duel);
    synthetic_free(system);
}

/* ---- Systems */

static Synthetic long_cell(void)
{
    return synthetic_build((Recipe){.length = {160, 14, 14}, .cutoff = 6, .chains = 12, .waters = 400});
}

/* It reaches further than any halo. */
static void bond_far_atoms(Synthetic *system)
{
    Topology *given = &system->given;
    given->bond[given->bond_count++] = (Bond){{given->atom_count - 3, 3}, 0, 0.01, 2};
}

/* Model 0 is vacuum. */
static void drop_cell(Synthetic *system, int model, double cutoff, double radius_cutoff)
{
    const int atoms = system->given.atom_count;
    double *radius = system->given.gb_radius = allocate(atoms, sizeof(double), &error);
    double *screen = system->given.gb_screen = allocate(atoms, sizeof(double), &error);
    for (int atom = 0; radius && screen && atom < atoms; atom++) {
        radius[atom] = 1.2 + 0.1 * (atom % 5);
        screen[atom] = 0.8;
    }
    Settings *settings = &system->settings;
    settings_default(settings);
    settings->solvent = model > 0 ? SOLVENT_GB : SOLVENT_VACUUM;
    settings->cutoff = cutoff;
    settings->gb.model = model > 0 ? model : 1;
    settings->gb.radius_cutoff = radius_cutoff;
}

/* Molecules in a row along x, in the topology's order, without a cell. */
static Synthetic thread_of(int waters, int model, double cutoff, double radius_cutoff)
{
    Synthetic system =
        synthetic_build((Recipe){.length = {40, 40, 40}, .chains = 1 + waters / 20, .waters = waters});
    synthetic_prepare(&system);
    const Topology *topology = &system.topology;
    double x = 0;
    for (int molecule = 0; molecule < topology->molecule_count; molecule++) {
        const int first = topology->molecule_start[molecule], end = topology->molecule_start[molecule + 1];
        const DVec shift = dvec_sub(dvec(x, 4 * (molecule % 2), 0), system.position[first]);
        x += end - first == CHAIN_ATOMS ? 16 : 2.5;
        for (int atom = first; atom < end; atom++)
            system.position[atom] = dvec_add(system.position[atom], shift);
    }
    drop_cell(&system, model, cutoff, radius_cutoff);
    return system;
}

/* ---- Tests */

static void any_cell_and_division(void **state)
{
    (void)state;
    const Recipe recipes[] = {
        {.length = {60, 16, 16}, .cutoff = 6, .chains = 8, .ions = 3, .waters = 150, .restraints = 5},
        {.length = {50, 22, 21}, .angle = {70, 110, 65}, .cutoff = 6, .chains = 6, .waters = 150},
        {.length = {33, 33, 33},
         .angle = {109.47, 109.47, 109.47},
         .cutoff = 5,
         .waters = 200,
         .water_points = 2},
        {.length = {45, 20, 18},
         .angle = {80, 60, 100},
         .cutoff = 6,
         .chains = 6,
         .waters = 90,
         .scatter = 100000},
        {.length = {50, 40, 40}, .cutoff = 6, .chains = 3, .waters = 40, .water_points = 1, .clump = 0.4},
        {.length = {17, 17, 17}, .chains = 1, .ions = 2}};
    for (int k = 0; k < (int)(sizeof recipes / sizeof *recipes); k++) {
        Synthetic system = synthetic_build(recipes[k]);
        /* In the first, exclusions follow the bonds, and only they join the far atoms. */
        system.given.from_prmtop = k == 0;
        system.settings.terms &= k == 0 ? TERM_COULOMB : k == 4 ? ~TERM_COULOMB : TERM_ALL;
        if (k < 2)
            bond_far_atoms(&system);
        compare_divisions(&system, k == 1 ? MAX_RANKS : 4 + k, k == 2 ? 3 : 1);
    }
}

static void any_reach_and_division(void **state)
{
    (void)state;
    const struct {
        int waters, model;
        double cutoff, radius_cutoff;
        int ranks, threads;
    } cases[] = {{100, 5, 0, 10, 5, 1},         {104, 7, 0, 999, 3, 1}, {100, 2, 8, 25, 7, 3},
                 {100, 5, 25, 8, MAX_RANKS, 1}, {100, 0, 0, 25, 4, 1},  {100, 0, 9, 25, 6, 2},
                 {100, 6, 9, 25, 3, 1},         {1, 5, 0, 25, 4, 1}};
    for (int k = 0; k < (int)(sizeof cases / sizeof *cases); k++) {
        Synthetic system =
            thread_of(cases[k].waters, cases[k].model, cases[k].cutoff, cases[k].radius_cutoff);
        system.settings.gb.surface = k == 0 || k == 2;
        bond_far_atoms(&system);
        compare_divisions(&system, cases[k].ranks, cases[k].threads);
    }
}

/* Ions in a line, so that one term alone reaches from a tile to the next. */
static void each_term_has_its_own_reach(void **state)
{
    (void)state;
    for (int is_surface = 0; is_surface < 2; is_surface++) {
        Synthetic system = synthetic_build((Recipe){.length = {40, 40, 40}, .ions = 100});
        for (int atom = 0; atom < 100; atom++)
            system.position[atom] = dvec(atom * (is_surface ? 4.5 : 8.3), 0, 0);
        drop_cell(&system, 5, 8, 8);
        system.settings.gb.surface = is_surface;
        system.settings.terms = is_surface ? TERM_SURFACE : TERM_ALL;
        compare_divisions(&system, 6, 1);
    }
}

static int positions_on(int rank, int atoms)
{
    int count = 0;
    for (int atom = 0; atom < atoms; atom++)
        count += !isnan(watch[rank].server->position[atom].x);
    return count;
}

/* With even shares of 8, no rank above 0 has more than this part of the atoms, and `bytes` for each of them
 * bounds what it gets and what it sends. */
static void expect_traffic(Synthetic system, double part, double bytes)
{
    Duel duel = duel_start(&system, 8, 1);
    const int atoms = system.topology.atom_count;
    balance_init(&duel.team->balance, 8, 1);
    assert_int_equal(duel_evaluate(&duel), FAULT_NONE);
    int held = 0;
    for (int rank = 1; rank < 8; rank++) {
        const int count = positions_on(rank, atoms);
        assert_in_range(count, atoms / 9, part * atoms);
        assert_in_range(duel.team->report[rank].bytes, 24 * atoms / 9,
                        bytes * count + sizeof(ForceAccumulator) + sizeof(Report));
        if (system.settings.solvent == SOLVENT_PME)
            assert_int_equal(watch[rank].server->forces->direct.columns.slot_count, count);
        held += count;
    }
    assert_in_range(duel.team->report[0].bytes, 24 * held, bytes * held + 7 * sizeof(Order));
    duel_end(&duel);
    synthetic_free(&system);
}

static void a_rank_has_only_what_it_needs(void **state)
{
    (void)state;
    expect_traffic(long_cell(), 0.25, 28);
    expect_traffic(thread_of(400, 5, 10, 8), 0.2, 36);
    expect_traffic(thread_of(400, 5, 0, 8), 0.67, 40); /* its eighth, and half of the ring */
}

static void expect_messages(Synthetic system, const char *first, const char *second)
{
    Duel duel = duel_start(&system, 2, 1);
    assert_int_equal(duel_evaluate(&duel), FAULT_NONE);
    assert_string_equal(watch[0].log, first);
    assert_string_equal(watch[1].log, second);
    duel_end(&duel);
    synthetic_free(&system);
}

/* Only what a rank starts from, its last forces, its energies and its report pass while it does nothing. */
static void messages_pass_while_ranks_compute(void **state)
{
    (void)state;
    /* Order, atoms, early and late positions; four pieces of forces. */
    expect_messages(long_cell(),
                    "SSSS"
                    "RRRR"
                    "rr",
                    "rrR"
                    "SSSs"
                    "ss");
    /* Order, needs, own and other positions; Born radii, Born force and chain factors; early and late forces.
     */
    expect_messages(thread_of(100, 5, 0, 999),
                    "SSSS"
                    "RSRSRS"
                    "RR"
                    "rr",
                    "rrR"
                    "RSRSRS"
                    "Ss"
                    "ss");
    expect_messages(thread_of(100, 0, 0, 999),
                    "SSSS"
                    "RR"
                    "rr",
                    "rrR"
                    "Ss"
                    "ss");
}

/* Each blow-up is on a rank above 0, and leaves nothing behind for the next evaluation. */
static void expect_blow_up(Synthetic system, int crushed_atoms, double spacing, FaultKind kind)
{
    Duel duel = duel_start(&system, 4, 1);
    const int atoms = system.topology.atom_count;
    DVec *sound = duplicate(system.position, atoms, sizeof *sound, &error);
    assert_non_null(sound);
    duel.team->balance.share[1] += duel.team->balance.share[0];
    duel.team->balance.share[0] = 0;
    for (int k = 1; k < crushed_atoms; k++)
        system.position[atoms - 1 - k] =
            dvec_add_scaled(system.position[atoms - 1], dvec(cos(k), sin(k), cos(2.4 * k)), spacing);
    assert_int_equal(duel_evaluate(&duel), kind);
    memcpy(system.position, sound, atoms * sizeof *sound);
    assert_int_equal(duel_evaluate(&duel), FAULT_NONE);
    free(sound);
    duel_end(&duel);
    synthetic_free(&system);
}

static void blow_ups_are_the_same(void **state)
{
    (void)state;
    expect_blow_up(long_cell(), 7, 0, FAULT_FORCE);
    expect_blow_up(long_cell(), 7, NAN, FAULT_MOTION);
    expect_blow_up(thread_of(100, 5, 10, 8), 7, 0, FAULT_FORCE);
    expect_blow_up(thread_of(100, 1, 10, 8), 30, 0.9, FAULT_BORN_RADIUS);
}

/* Rank 0 finishes alone, at whichever wait it loses the others. They stay asleep. */
static void a_link_may_fail_at_any_wait(void **state)
{
    (void)state;
    Synthetic systems[] = {
        synthetic_build((Recipe){.length = {40, 14, 14}, .cutoff = 6, .chains = 2, .waters = 40}),
        thread_of(30, 5, 0, 999)};
    for (Synthetic *system = systems; system < systems + 2; system++) {
        int failures = 0;
        for (int is_broken = 1; is_broken; failures += is_broken) {
            Duel duel = duel_start(system, 2, 2);
            sound_waits = failures;
            assert_int_equal(duel_evaluate(&duel), FAULT_NONE);
            is_broken = duel.team->is_broken;
            sound_waits = -1;
            assert_int_equal(duel_evaluate(&duel), FAULT_NONE);
            duel_end(&duel);
        }
        assert_int_equal(failures, system == systems ? 2 : 6);
        synthetic_free(system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_cell_and_division),
                                       cmocka_unit_test(any_reach_and_division),
                                       cmocka_unit_test(each_term_has_its_own_reach),
                                       cmocka_unit_test(a_rank_has_only_what_it_needs),
                                       cmocka_unit_test(messages_pass_while_ranks_compute),
                                       cmocka_unit_test(blow_ups_are_the_same),
                                       cmocka_unit_test(a_link_may_fail_at_any_wait)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
