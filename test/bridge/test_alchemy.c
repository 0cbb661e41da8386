/* Lambda on a live context that a team works for. test/python/test_python_alchemy.py has the physics. */
#include <stdlib.h>

#include "bornwald_team.h"
#include "host.h"

enum {
    SOFT_ATOMS = 26, /* the first two residues */
    STATES = 2
};

/* Returns the host after a few steps at each of two lambdas, with DV/DL and the states' energies in `found`.
 */
static Host *run_on(int device, bw_team *team, double found[1 + STATES])
{
    Host *host = host_load(PME_SYSTEM);
    int *mark = calloc((size_t)host->atoms, sizeof *mark);
    assert_non_null(mark);
    for (int atom = 0; atom < SOFT_ATOMS; atom++)
        mark[atom] = 1;
    OK(bw_system_set_atom_ints, host->system, BW_ATOM_TI_REGION, host->atoms, mark);
    OK(bw_system_set_atom_ints, host->system, BW_ATOM_IS_SOFT, host->atoms, mark);
    free(mark);
    OK(bw_system_set_restraints, host->system, 1, (const int[]){4}, (const double[]){2}, host->positions);
    OK(bw_options_set_team, host->options, team);
    host_connect(host, device);
    OK(bw_context_advance, host->context, 2, 0);
    OK(bw_context_set_lambda, host->context, 0.25);
    OK(bw_context_set_lambda_states, host->context, STATES, ((const double[]){0.25, 1}));
    OK(bw_context_advance, host->context, 2, BW_WANT_ENERGY);
    found[0] = host_result(host, BW_RESULT_DVDL);
    OK(bw_context_get_lambda_energies, host->context, STATES, found + 1);
    assert_close(found[1], host_result(host, BW_RESULT_POTENTIAL_ENERGY), device == TEST_CPU ? 1e-8 : 1e-4);
    OK(bw_context_get_positions, host->context, host->atoms, host->scratch, 0);
    return host;
}

static void a_new_lambda_reaches_every_rank(int device)
{
    double expected[1 + STATES] = {0}, found[1 + STATES] = {0};
    bw_team *team = NULL;
    OK(bw_team_create_local, 3, device, device == TEST_CPU, &team);
    Host *alone = run_on(device, NULL, expected), *shared = run_on(device, team, found);
    assert_memory_equal(found, expected, sizeof found);
    assert_memory_equal(shared->scratch, alone->scratch, alone->bytes);
    host_close(alone);
    host_close(shared);
    bw_team_destroy(team);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(a_new_lambda_reaches_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
