/* A few blocks that take the pair lists in turn give the bits that a warp for each list gives. */
#include "md/engine_cuda.cuh"

/* After the C++ library, with which its macros clash. */
#include "fixture.h"

static Snapshot at_once, in_turns;

/* The counter of turns is left at `first_turn` for the first step. Returns it after the last. */
static unsigned run_on_blocks(const System *system, int device, int blocks, unsigned first_turn,
                              Snapshot *end)
{
    Run *run = run_begin(system, device);
    EngineCuda *gpu = engine_cuda(run->engine);
    PairTurns &turns = gpu->forces.pme.turns;
    turns.blocks = blocks;
    turns.all_blocks = 2 * blocks;
    assert_int_equal(cudaSetDevice(device), cudaSuccess);
    assert_ok(arena_upload(&gpu->arena, &turns.taken, &first_turn, 1, &run->error), &run->error);
    (void)run_advance(run, 6);
    run_save(run, end);
    unsigned last_turn = 0;
    assert_ok(arena_copy(&gpu->arena, &last_turn, turns.taken, sizeof last_turn, &run->error), &run->error);
    run_end(run);
    return last_turn;
}

static void turns_change_no_bit(int device)
{
    System *system = system_mixture();
    (void)run_on_blocks(system, device, 0, 0, &at_once);
    for (const int blocks : {1, 3, 1000}) {
        assert_int_equal(run_on_blocks(system, device, blocks, 0, &in_turns), 0);
        assert_same_bits(&in_turns, &at_once);
    }
    /* That the turns were taken at all shows when the first ones are missed. */
    (void)run_on_blocks(system, device, 1, 20, &in_turns);
    assert_true(greatest_distance(in_turns.position, at_once.position, system->given.atom_count) > 0);
    system_destroy(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_GPUS(turns_change_no_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
