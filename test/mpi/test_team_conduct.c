/* What a team does besides giving the right bits: its traffic, its shares, its failures and its projections.
 */
#include <stdlib.h>

#include "bridge/handles.h"
#include "trial.h"

static const Case WATER = {.system = "water", .cntrl = PME};

/* So a rank's traffic and memory follow its share, and not the system. */
static void a_longer_cell_on_more_ranks_sends_no_more(int device)
{
    double bytes[2] = {0};
    for (int k = 0; k < 2; k++) {
        Trial trial;
        trial_begin(&trial, &(Case){"water", PME, NULL, {{k ? 14 : 6}}, 0}, device, k ? 7 : 3);
        OK(bw_context_advance(trial.context, 1, 0, &error));
        for (int rank = 0; rank < (k ? 7 : 3); rank++)
            bytes[k] = fmax(bytes[k], team_figure(&trial, BW_TEAM_BYTES, rank) /
                                          team_figure(&trial, BW_TEAM_EVALUATIONS, rank));
        trial_end(&trial);
    }
    /* Of each transpose, 6/7 leaves a rank in the place of 2/3. */
    assert_in_range(bytes[1], 0.9 * bytes[0], 9.0 / 7 * bytes[0]);
}

static EngineOps failing_ops;
static bw_status (*sound_advance)(Engine *, long long, StepReport *, Error *);

static bw_status advance_and_fail(Engine *engine, long long steps, StepReport *last, Error *trouble)
{
    (void)steps;
    (void)sound_advance(engine, 0, last, trouble);
    return FAIL(trouble, BW_ERROR_DEVICE, "the GPU fell off the bus");
}

static void a_failed_rank_leaves_a_good_state(int device)
{
    const Case cases[] = {{.system = "peptide_water", .cntrl = PME},
                          {"peptide_gb", GB "cut=8, rgbmax=8", NULL, {{8}}, 0}};
    for (const Case *test = cases; test < cases + 2; test++) {
        Trial shared, alone;
        double state[BW_STATE_COUNT] = {0};
        trial_begin(&shared, test, device, 3);
        OK(bw_context_advance(shared.context, 2, 0, &error));
        OK(bw_context_checkpoint(shared.context, &error));
        Engine *victim = shared.team->local->member[2]->engine;
        failing_ops = *victim->ops;
        sound_advance = failing_ops.advance;
        failing_ops.advance = advance_and_fail;
        victim->ops = &failing_ops;
        assert_int_equal(bw_context_advance(shared.context, 1000000, 0, &error), BW_ERROR_COMMUNICATION);
        assert_string_equal(error.message, "rank 2: the GPU fell off the bus");
        assert_int_equal(bw_context_advance(shared.context, 1, 0, &error), BW_ERROR_COMMUNICATION);
        OK(bw_context_get_state(shared.context, BW_STATE_COUNT, state, &error));
        assert_int_equal(state[BW_STATE_STEP], 2);
        OK(bw_team_dismiss(shared.team, &error));

        trial_begin(&alone, test, device, 1);
        OK(bw_context_advance(alone.context, 2, 0, &error));
        note_state(&shared);
        note_state(&alone);
        assert_int_equal(trial_end(&shared), trial_end(&alone));
    }
}

/* The ranks that were replayed alone end with the bits of a plain run, so they did all of its work. */
static void a_projection_replays_the_real_steps(int device)
{
    const double latency = 1e-2, speed[] = {1e12, 1e7};
    double seconds[2] = {0};
    Trial shared, alone;
    trial_begin(&shared, &WATER, device, 3);
    trial_begin(&alone, &WATER, device, 1);
    OK(bw_team_project(shared.context, 2, latency, 2, speed, seconds, &error));
    OK(bw_context_advance(alone.context, 2, 0, &error));
    assert_true(seconds[0] > 2 * 5 * latency);
    assert_true(seconds[1] > 2 * 5 * latency + 2 * team_figure(&shared, BW_TEAM_BYTES, 0) /
                                                   team_figure(&shared, BW_TEAM_EVALUATIONS, 0) / speed[1]);
    note_state(&shared);
    note_state(&alone);
    assert_int_equal(bw_team_project(alone.context, 2, latency, 2, speed, seconds, &error), BW_ERROR_ORDER);
    assert_int_equal(trial_end(&shared), trial_end(&alone));
}

/* Rank r takes fixed[r] + share * cost[r]. */
static Shares settled(const double fixed[4], const double cost[4])
{
    static Comm comm = {.size = 4};
    Shares shares;
    shares_init(&shares, &comm);
    for (int round = 0; round < 30; round++) {
        for (int rank = 0; rank < 4; rank++)
            shares.recent[rank] =
                (Effort){1, fixed[rank] + (shares.cut[rank + 1] - shares.cut[rank]) * cost[rank], 0};
        shares_revise(&shares, 1, 0);
    }
    return shares;
}

static void shares_even_out_the_times(void **state)
{
    (void)state;
    Shares shares = settled((double[]){0, 0, 0, 0}, (double[]){1, 1, 1, 3});
    assert_close(shares.cut[1], 0.3, 5e-3);
    assert_close(shares.cut[3], 0.9, 5e-3);
    shares = settled((double[]){0.2, 0, 0, 0}, (double[]){1, 1, 1, 1});
    assert_close(shares.cut[1], 0.1, 1e-2);
    shares = settled((double[]){0, 0, 0, 0}, (double[]){1, 1.01, 1, 1});
    assert_close(shares.cut[2], 0.5, 0);
}

static void new_shares_wait_until_they_pay(void **state)
{
    (void)state;
    Comm comm = {.size = 2};
    Shares shares;
    shares_init(&shares, &comm);
    for (int lap = 1; lap <= 3; lap++) {
        shares.recent[0].evaluations++;
        shares.recent[0].seconds += 1.1;
        shares.recent[1].seconds += 0.9;
        assert_int_equal(shares_revise(&shares, 1, 0.25), lap == 3);
    }
    assert_true(shares.cut[1] < 0.48);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(a_longer_cell_on_more_ranks_sends_no_more),
                                       ON_EVERY_BACKEND(a_failed_rank_leaves_a_good_state),
                                       ON_EVERY_BACKEND(a_projection_replays_the_real_steps),
                                       cmocka_unit_test(shares_even_out_the_times),
                                       cmocka_unit_test(new_shares_wait_until_they_pay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
