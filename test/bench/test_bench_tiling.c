/* A tiled system is the same physics as the one that it was made from. */
#include <math.h>
#include <stdlib.h>

#include "cli/bench/load.h"
#include "support/backends.h"
#include "support/systems.h"

static bw_context *load(const char *name, const char *mdin, Tiling tiling, int device)
{
    static BenchFiles files;
    bw_context *context = NULL;
    long long interval = 0;
    Error error = {0};
    assert_ok(bench_set_path(&files, BENCH_MDIN, source_path(mdin), &error), &error);
    assert_ok(bench_set_path(&files, BENCH_PRMTOP, system_path(name, "prmtop"), &error), &error);
    assert_ok(bench_set_path(&files, BENCH_INPCRD, system_path(name, "inpcrd"), &error), &error);
    assert_ok(bench_load(&files, tiling, device, NULL, &context, &interval, &error), &error);
    return context;
}

/* The terms of one step, per copy, and then the kinetic energy. */
static void energies_per_copy(const char *name, const char *mdin, Tiling tiling, int device, double *energies)
{
    Error error = {0};
    bw_context *context = load(name, mdin, tiling, device);
    assert_ok(bw_context_advance(context, 1, BW_WANT_ENERGY, &error), &error);
    assert_ok(bw_context_get_energies(context, BW_ENERGY_COUNT, energies, &error), &error);
    assert_ok(bw_context_get_result(context, BW_RESULT_KINETIC_ENERGY, &energies[BW_ENERGY_COUNT], &error),
              &error);
    for (int term = 0; term <= BW_ENERGY_COUNT; term++)
        energies[term] /= tiling_copies(tiling);
    bw_context_destroy(context);
}

/* An octahedron, with CMAP and extra points. The grid grows with the cell, so the Ewald sum is the same. */
static void a_tiled_cell_has_the_same_energy_per_copy(int device)
{
    double one[BW_ENERGY_COUNT + 1] = {0}, many[BW_ENERGY_COUNT + 1] = {0};
    energies_per_copy("peptide_opc", "test/bench/even_grid.mdin", (Tiling){{1, 1, 1}}, device, one);
    energies_per_copy("peptide_opc", "test/bench/even_grid.mdin", (Tiling){{2, 1, 2}}, device, many);
    assert_true(one[BW_ENERGY_CMAP] != 0);
    for (int term = 0; term <= BW_ENERGY_COUNT; term++)
        assert_close(many[term], one[term], 1e-4 + (device == TEST_CPU ? 1e-7 : 1e-5) * fabs(one[term]));
}

/* The copies feel each other's screened charges across the gap, and nothing more. */
static void copies_without_a_cell_do_not_touch(int device)
{
    double one[BW_ENERGY_COUNT + 1] = {0}, many[BW_ENERGY_COUNT + 1] = {0};
    energies_per_copy("peptide_gb", "dat/peptide_gb/mdin", (Tiling){{1, 1, 1}}, device, one);
    energies_per_copy("peptide_gb", "dat/peptide_gb/mdin", (Tiling){{2, 3, 2}}, device, many);
    for (int term = 0; term < BW_ENERGY_LJ; term++)
        assert_close(many[term], one[term], 1e-2);
    assert_close(many[BW_ENERGY_LJ], one[BW_ENERGY_LJ], 0.5);
    assert_close(many[BW_ENERGY_COULOMB] + many[BW_ENERGY_GB], one[BW_ENERGY_COULOMB] + one[BW_ENERGY_GB], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(a_tiled_cell_has_the_same_energy_per_copy),
        ON_EVERY_BACKEND(copies_without_a_cell_do_not_touch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
