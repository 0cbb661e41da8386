/* GB on several GPUs: what a rank is sent, what it computes while messages are under way, and that neither
 * changes a bit. The ranks are threads that take turns (comm/turns.h). */
#include <initializer_list>
#include <stdlib.h>
#include <string.h>

#include "comm/turns.h"
#include "core/replicate.h"
#include "force/server_cuda.cuh"
#include "gb/gb_team.cuh"
#include "gb/passes_cuda.cuh"
#include "io/prmtop.h"
#include "io/restart.h"
#include "support/backends.h"
#include "support/synthetic.h"
#include "support/systems.h"

#define OK(call) assert_ok(call, &error)

static Error error;

/* Settings.planned_atoms for each way of running. */
constexpr int ROWS = 1, TILES = 2500, WHOLE = BOXES_FROM_ATOMS, SPLIT = 10000000;
constexpr double NO_CUT = 999;

struct Case {
    int plan, copies, model;
    double cutoff, radius_cutoff;
    bool surface;
};

/* Peptides in a row, close enough to touch. */
static Synthetic build(const Case &test)
{
    Synthetic system = {};
    Topology one = {};
    Restart start = {};
    OK(prmtop_read(system_path("peptide_gb", "prmtop"), &one, &error));
    OK(restart_read(system_path("peptide_gb", "inpcrd"), RestartExpectation{}, &start, &error));
    OK(topology_replicate(&one, test.copies, &system.given, &error));
    double low = INFINITY, high = -INFINITY;
    for (int atom = 0; atom < one.atom_count; atom++) {
        low = fmin(low, start.position[atom].x);
        high = fmax(high, start.position[atom].x);
    }
    system.position = (DVec *)calloc(system.given.atom_count, sizeof(DVec));
    assert_non_null(system.position);
    for (int copy = 0, atom = 0; copy < test.copies; copy++)
        for (int k = 0; k < one.atom_count; k++)
            system.position[atom++] = dvec_add(start.position[k], dvec(copy * (high - low + 2), 0, 0));
    topology_free(&one);
    restart_free(&start);

    Settings &settings = system.settings;
    settings_default(&settings);
    settings.solvent = SOLVENT_GB;
    settings.cutoff = test.cutoff;
    settings.gb.model = test.model;
    settings.gb.radius_cutoff = test.radius_cutoff;
    settings.gb.surface = test.surface;
    settings.poison_buffers = 1;
    settings.planned_atoms = test.plan;
    synthetic_prepare(&system);
    return system;
}

static ServerCuda *server_of[MAX_RANKS];

static bw_status create_known_server(Team *team, const TeamSystem *system, int device, Server **server,
                                     Error *trouble)
{
    TRY(server_create(team, system, device, server, trouble));
    server_of[team->rank] = (ServerCuda *)*server;
    return BW_OK;
}

struct Run {
    Turns *turns;
    Team *team;
    Engine *engine;
};

/* With an odd number of ranks, messages go through pinned memory. */
static Run begin(const Synthetic &system, int device, int ranks)
{
    Run run = {};
    OK(turns_start(ranks, device, Wire{1e11, 1e-6, ranks % 2 == 0}, create_known_server, &run.turns, &error));
    run.team = turns_team(run.turns);
    const TeamSystem shared = {&system.topology, &system.settings, Cell{}, 1};
    OK(team_load(run.team, &shared, &error));
    const EngineInput input = {&system.topology, &system.settings, NULL, device, run.team};
    OK(engine_create_cuda(&input, &run.engine, &error));
    return run;
}

static void end(const Run &run)
{
    run.engine->ops->destroy(run.engine);
    turns_stop(run.turns);
}

static void note(uint64_t *digest, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        *digest = *digest * 6364136223846793005U + ((const unsigned char *)data)[k] + 1;
}

/* Of all that an evaluation gives, or of its message if it does not end well. */
static uint64_t digest_of(Engine *engine, const Synthetic &system, bw_status expected = BW_OK)
{
    const size_t atoms = system.topology.atom_count;
    uint64_t digest = 0;
    Energies energies = {};
    OK(engine->ops->set_positions(engine, system.position, MEMORY_HOST, &error));
    assert_int_equal(engine->ops->evaluate(engine, WANT_ENERGY, &energies, &error), expected);
    if (expected != BW_OK) {
        note(&digest, error.message, strlen(error.message));
        return digest;
    }
    DVec *values = (DVec *)calloc(atoms, sizeof *values);
    assert_non_null(values);
    note(&digest, &energies, sizeof energies);
    OK(engine->ops->get_forces(engine, values, MEMORY_HOST, 0, &error));
    note(&digest, values, atoms * sizeof *values);
    OK(engine->ops->get_born_radii(engine, (double *)values, &error));
    note(&digest, values, atoms * sizeof(double));
    free(values);
    return digest;
}

static uint64_t digest_alone(const Synthetic &system, int device, bw_status expected = BW_OK)
{
    Engine *engine = synthetic_engine(&system, device);
    const uint64_t digest = digest_of(engine, system, expected);
    engine->ops->destroy(engine);
    return digest;
}

/* Even shares, and then uneven ones of which one is empty. */
static void compare(const Case &test, int device, int ranks, int idle_rank)
{
    Synthetic system = build(test);
    const uint64_t expected = digest_alone(system, device);
    const Run run = begin(system, device, ranks);
    const uint64_t even = digest_of(run.engine, system);
    const int total = ranks * (ranks + 1) / 2 - idle_rank - 1;
    for (int rank = 0; rank < ranks; rank++)
        run.team->balance.share[rank] = rank == idle_rank ? 0 : (rank + 1.0) / total;
    const uint64_t uneven = digest_of(run.engine, system);
    assert_int_equal(run.team->evaluations, 2);
    end(run);
    synthetic_free(&system);
    if (even != expected || uneven != expected)
        fail_msg("plan %d, igb=%d, cut=%g, rgbmax=%g, gbsa=%d differs on %d ranks", test.plan, test.model,
                 test.cutoff, test.radius_cutoff, test.surface, ranks);
}

static void every_plan_keeps_its_bits(int device)
{
    const Case cases[] = {
        {ROWS, 1, 8, NO_CUT, 9, false},       {ROWS, 1, 5, 12, 9, true},       {ROWS, 1, 6, NO_CUT, 9, false},
        {TILES, 2, 7, NO_CUT, NO_CUT, false}, {TILES, 2, 5, 12, 9, true},      {TILES, 2, 6, 10, 9, false},
        {WHOLE, 2, 5, NO_CUT, 9, false},      {WHOLE, 2, 2, 9, NO_CUT, false}, {SPLIT, 3, 1, 8, 14, false},
        {SPLIT, 3, 8, 14, 9, true},           {SPLIT, 2, 6, 10, 9, true}};
    int count = 0;
    for (const Case &test : cases) {
        const int ranks = 2 + count % 3;
        compare(test, device, ranks, count++ / 3 % ranks);
    }
    for (const int plan : {ROWS, SPLIT}) /* more ranks than tiles */
        compare(Case{plan, 1, 5, 12, 9, false}, device, 5, 3);
}

/* Two groups of tiles, and units of several tiles in runs of both lengths. */
static void larger_units_keep_their_bits(int device)
{
    compare(Case{SPLIT, 18, 6, NO_CUT, 9, false}, device, 3, 0);
    if (device_is_emulated(device))
        return;
    for (const int plan : {WHOLE, SPLIT}) {
        compare(Case{plan, 200, 8, NO_CUT, 15, true}, device, 4, 0);
        compare(Case{plan, 400, 5, 20, 12, false}, device, 7, 2);
    }
}

static void blow_ups_are_reported_as_by_one_rank(int device)
{
    for (const int plan : {WHOLE, SPLIT}) {
        Synthetic system = build(Case{plan, 1, 5, 12, 9, plan == WHOLE});
        const uint64_t good = digest_alone(system, device);
        const Run run = begin(system, device, 3);
        const int atom = system.topology.atom_count * 3 / 4;
        const DVec kept = system.position[atom];
        /* As floats the last two are infinite, so their boxes and distances are NaN. */
        for (const DVec place : {system.position[5], dvec(1e300, 0, 0), dvec(-1e300, 1e300, 1e300)}) {
            system.position[atom] = place;
            assert_int_equal(digest_of(run.engine, system, BW_ERROR_UNSTABLE),
                             digest_alone(system, device, BW_ERROR_UNSTABLE));
        }
        system.position[atom] = kept;
        assert_int_equal(digest_of(run.engine, system), good);
        end(run);
        synthetic_free(&system);
    }
}

/* Calls visit(atom, value) for an array on the GPU. */
template <typename T, typename Visit> static void read_array(const T *array, int count, Visit visit)
{
    T *host = (T *)calloc(count, sizeof(T));
    assert_non_null(host);
    assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    assert_int_equal(cudaMemcpy(host, array, count * sizeof(T), cudaMemcpyDeviceToHost), cudaSuccess);
    for (int k = 0; k < count; k++)
        visit(k, host[k]);
    free(host);
}

static int known_positions(const GbCuda *gb)
{
    int count = 0;
    read_array(gb->system.local_position, gb->system.atom_count,
               [&](int, float4 r) { count += !isnan(r.x); });
    return count;
}

static int known_radii(const GbCuda *gb)
{
    int count = 0;
    read_array(gb->device.pair_atom, gb->system.atom_count,
               [&](int, PairAtom a) { count += !isnan(a.born); });
    return count;
}

static void a_rank_is_sent_only_its_surroundings(int device)
{
    constexpr int ranks = 8;
    Synthetic system = build(Case{WHOLE, 18, 5, 10, 9, false});
    const int atoms = system.topology.atom_count;
    const uint64_t expected = digest_alone(system, device);
    for (const int plan : {WHOLE, SPLIT}) { /* which one rank runs alike */
        system.settings.planned_atoms = plan;
        const Run run = begin(system, device, ranks);
        assert_int_equal(digest_of(run.engine, system), expected);
        for (int rank = 1; rank < ranks; rank++) {
            const GbCuda *gb = server_of[rank]->forces.gb;
            assert_in_range(known_positions(gb), atoms / ranks - WARP, atoms / 3);
            assert_in_range(known_radii(gb), atoms / ranks - WARP, atoms / 3);
            /* The forces on all atoms would be 24 bytes each. */
            assert_in_range(run.team->totals[rank].bytes_sent, 24 * atoms / ranks, 24 * atoms / 2);
        }
        assert_in_range(run.team->totals[0].bytes_sent, 12 * atoms / 2, (ranks - 1) * 12 * atoms / 2);
        end(run);
    }
    synthetic_free(&system);
}

/* What rank 1 has done in an evaluation when it waits, and when it sends. */
static struct {
    const CommOps *plain_ops;
    int waits, positions[3];              /* that it knows at its first waits */
    long long side_launches[ROUND_COUNT]; /* at a round's letters; 0 if it has none */
} seen;

static bw_status look_and_wait(Comm *comm, Batch batch, Error *trouble)
{
    if (seen.waits < 3)
        seen.positions[seen.waits++] = known_positions(server_of[1]->forces.gb);
    return seen.plain_ops->wait(comm, batch, trouble);
}

static bw_status look_and_post(Comm *comm, const Message *message, Error *trouble)
{
    const GbTeam *team = server_of[1]->forces.gb->team;
    const Rounds &rounds = team->rounds;
    for (int name = 0; name < ROUND_COUNT && message->is_send; name++)
        for (int k = 0; k < comm->size - 1; k++)
            if (rounds.round[name].tiles_out[k] > 0 &&
                message->data == rounds.mailbox.data + rounds.round[name].out.start[k] * LETTER_ALIGNMENT)
                seen.side_launches[name] = team->inner.queue.launches;
    return seen.plain_ops->post(comm, message, trouble);
}

/* Runs one part of the energy pass alone on what rank 1 holds, and counts the atoms of its own tiles and of
 * others that get a force. */
static int2 atoms_pushed(Part part)
{
    const GbCuda *gb = server_of[1]->forces.gb;
    const DeviceSystem &system = gb->system;
    Queue *queue = &server_of[1]->queue;
    int2 count = make_int2(0, 0);
    queue_note(queue, cudaMemsetAsync(system.force, 0, 3 * sizeof(Fixed) * system.stride, queue->stream));
    gb_enqueue_pass(gb, PASS_ENERGY, part, false, queue);
    read_array(system.force, system.atom_count, [&](int atom, Fixed force) {
        const bool is_own = gb->device.first_tile <= atom / WARP && atom / WARP < gb->device.end_tile;
        (is_own ? count.x : count.y) += force != 0;
    });
    return count;
}

static void messages_leave_beside_the_inner_units(int device)
{
    for (const Case &test : {Case{SPLIT, 6, 5, NO_CUT, 9, false}, Case{SPLIT, 6, 5, 40, 9, false}}) {
        Synthetic system = build(test);
        const Run run = begin(system, device, 3);
        Comm *comm = server_of[1]->team->comm;
        CommOps watched = *comm->ops;
        seen = {comm->ops, 0, {}, {}};
        watched.wait = look_and_wait;
        watched.post = look_and_post;
        comm->ops = &watched;
        (void)digest_of(run.engine, system);
        comm->ops = seen.plain_ops;

        /* The radii pass lies between the first two waits. */
        assert_true(0 < seen.positions[1] && seen.positions[1] < seen.positions[2]);
        assert_int_equal(seen.side_launches[ROUND_HALO_DESCREENING], 1);
        assert_int_equal(seen.side_launches[ROUND_HALO_BORN_FORCE], 2);
        assert_int_equal(seen.side_launches[ROUND_EARLY_FORCES], 3);
        assert_int_equal(seen.side_launches[ROUND_HALO_FORCES], 3);
        /* The side stream has work, and none of it touches the halo. */
        const int2 inner = atoms_pushed(PART_INNER), outer = atoms_pushed(PART_OUTER);
        assert_true(inner.x > 0 && inner.y == 0 && outer.y > 0);
        end(run);
        synthetic_free(&system);
    }
}

static void (*sound_evaluate)(Server *);

static void evaluate_after_a_failure(Server *server)
{
    const Error trouble = {BW_ERROR_DEVICE, "the GPU fell off the bus"};
    team_note(((ServerCuda *)server)->team, trouble.status, &trouble);
    sound_evaluate(server);
}

static void evaluate_without_memory(Server *server)
{
    assert_int_equal(setenv("BORNWALD_EMULATOR_MEMORY", "1", 1), 0);
    sound_evaluate(server);
}

/* Rank 0 then repeats the evaluation alone. */
static void fail_with(void (*evaluate)(Server *), int plan, int device, int ranks, const char *message)
{
    Synthetic system = build(Case{plan, 1, 5, 12, 9, false});
    const uint64_t expected = digest_alone(system, device);
    const Run run = begin(system, device, ranks);
    sound_evaluate = server_of[1]->base.evaluate;
    server_of[1]->base.evaluate = evaluate;
    assert_int_equal(digest_of(run.engine, system), expected);
    assert_int_equal(unsetenv("BORNWALD_EMULATOR_MEMORY"), 0);
    assert_false(run.team->is_broken);
    assert_int_equal(team_status(run.team, &error), BW_ERROR_COMMUNICATION);
    assert_non_null(strstr(error.message, message));
    end(run);
    synthetic_free(&system);
}

static void a_failing_rank_passes_what_it_owes(int device)
{
    for (const int plan : {ROWS, WHOLE, SPLIT})
        fail_with(evaluate_after_a_failure, plan, device, 3 + (plan == WHOLE),
                  "rank 1: the GPU fell off the bus");
    if (device_is_emulated(device))
        fail_with(evaluate_without_memory, SPLIT, device, 2, "out of GPU memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_GPUS(every_plan_keeps_its_bits),
                                       ON_GPUS(larger_units_keep_their_bits),
                                       ON_GPUS(blow_ups_are_reported_as_by_one_rank),
                                       ON_GPUS(a_rank_is_sent_only_its_surroundings),
                                       ON_GPUS(messages_leave_beside_the_inner_units),
                                       ON_GPUS(a_failing_rank_passes_what_it_owes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
