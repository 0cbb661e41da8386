/* The analyses' kernels without a cell: against sander, and against the host's code. */
#include <math.h>

#include "analysis/kernels.h"
#include "bridge/held_scene.h"
#include "bridge/host.h"

enum {
    MOST_ATOMS = 128,
    RESIDUES = 8
};

typedef double Rows[RESIDUES * RESIDUES][2][BW_DECOMPOSED_COUNT];

static Host *open_with(int model, int surface, double cutoff, int device)
{
    Host *host = host_load(GB_SYSTEM);
    assert_true(host->atoms <= MOST_ATOMS);
    OK(bw_options_set_int, host->options, BW_OPTION_GB_MODEL, model);
    OK(bw_options_set_int, host->options, BW_OPTION_GB_SURFACE, surface);
    OK(bw_options_set_real, host->options, BW_OPTION_CUTOFF, cutoff);
    OK(bw_options_set_real, host->options, BW_OPTION_GB_SALT, 0.2);
    host_connect(host, device);
    return host;
}

static void decompose_all(Host *host, int scheme, Rows rows)
{
    int role[RESIDUES];
    for (int r = 0; r < RESIDUES; r++)
        role[r] = BW_ROLE_LISTED | BW_ROLE_RECEPTOR;
    double sum[BW_SUM_COUNT][BW_DECOMPOSED_COUNT];
    OK(bw_context_decompose, host->context, scheme, RESIDUES, role,
       scheme > 2 ? RESIDUES * RESIDUES : RESIDUES, **rows, *sum);
}

/* Whether they leave nothing to the host, which would hide their faults. */
static int kernels_suffice(Host *host)
{
    const int first_row[MOST_ATOMS] = {0};
    TermEnergies total = {0};
    const Ledger ledger = {.row_count = 1, .column_count = 1, .row_of = first_row, .entry = &total};
    HeldScene held = {0};
    int is_done = 0;
    OK(hold_scene, host->context, 1, &held);
    OK(kernels_book, &held.scene, &ledger, BOOK_ALL, &is_done);
    release_scene(&held);
    return is_done;
}

static void residues_have_sanders_energies(int device)
{
    /* Its TDC rows for igb=7, saltcon=0.2 and idecomp=2; the last two columns are sas with gbsa=1 and 2. */
    static const double SANDER[RESIDUES][BW_DECOMPOSED_COUNT + 1] = {
        {7.377, 0.312, -36.110, -7.216, 0.523, 121.976},   {28.862, 2.350, -36.384, -7.250, 0.884, 206.219},
        {23.227, -2.500, -4.650, -7.605, 0.914, 191.332},  {23.361, -0.998, -6.472, -60.154, 0.701, 116.266},
        {28.499, -1.358, 5.204, -9.778, 0.573, 143.939},   {23.354, -1.076, 15.015, -52.284, 0.663, 224.054},
        {43.429, 0.749, -11.602, -15.806, 0.815, 202.080}, {3.488, 1.736, 2.451, -1.638, 0.305, 78.674}};
    for (int surface = 1; surface <= 2; surface++) {
        Host *host = open_with(7, surface, 0, device);
        assert_true(device == TEST_CPU || kernels_suffice(host));
        Rows rows;
        decompose_all(host, 2, rows);
        for (int r = 0; r < RESIDUES; r++)
            for (int c = 0; c < BW_DECOMPOSED_COUNT; c++) {
                const int is_area = c == BW_DECOMPOSED_SURFACE && surface == 2; /* sander's is approximate */
                assert_close(rows[r][0][c] + rows[r][1][c], SANDER[r][c + is_area], is_area ? 2 : 6e-4);
            }
        host_close(host);
    }
}

static void assert_all_close(const double *found, const double *expected, size_t count)
{
    for (size_t k = 0; k < count; k++)
        assert_close(found[k], expected[k], 1e-9 * (1 + fabs(expected[k])));
}

static void assert_same_analyses(Host *gpu, Host *cpu)
{
    Rows found, again, expected;
    decompose_all(gpu, 4, found);
    decompose_all(cpu, 4, expected);
    assert_all_close(**found, **expected, sizeof found / sizeof(double));
    OK(bw_context_compute_atom_potentials, gpu->context, gpu->atoms, gpu->scratch, gpu->forces);
    OK(bw_context_compute_atom_potentials, cpu->context, cpu->atoms, cpu->scratch, cpu->forces);
    assert_all_close(gpu->scratch, cpu->scratch, (size_t)gpu->atoms);
    assert_all_close(gpu->forces, cpu->forces, 3 * (size_t)gpu->atoms);
    decompose_all(gpu, 4, again);
    assert_memory_equal(found, again, sizeof found);
}

static void scale_atoms(Host *host, bw_atom_real key, double factor)
{
    OK(bw_system_get_atom_reals, host->system, key, host->atoms, host->scratch);
    for (int i = 0; i < host->atoms; i++)
        host->scratch[i] *= factor;
    OK(bw_context_set_atom_reals, host->context, key, host->atoms, host->scratch);
}

static void the_kernels_follow_a_live_context(int device)
{
    const bw_atom_real keys[] = {BW_ATOM_CHARGE, BW_ATOM_GB_RADIUS, BW_ATOM_GB_SCREEN};
    for (int surface = 1; surface <= 2; surface++) {
        const int model = surface == 1 ? 1 : 5;
        Host *gpu = open_with(model, surface, 7, device), *cpu = open_with(model, surface, 7, TEST_CPU);
        const int64_t bytes = host_count(gpu, BW_CONTEXT_DEVICE_BYTES);
        assert_same_analyses(gpu, cpu);
        assert_true(host_count(gpu, BW_CONTEXT_DEVICE_BYTES) > bytes);
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            scale_atoms(gpu, keys[k], 0.95);
            scale_atoms(cpu, keys[k], 0.95);
            assert_same_analyses(gpu, cpu);
        }
        assert_true(kernels_suffice(gpu));
        host_close(gpu);
        host_close(cpu);
    }
}

static void the_host_takes_a_clash_that_the_sums_cannot_hold(int device)
{
    Host *host[] = {open_with(5, 2, 0, device), open_with(5, 2, 0, TEST_CPU)};
    for (int h = 0; h < 2; h++) {
        for (int axis = 0; axis < 3; axis++)
            host[h]->positions[3 + axis] = host[h]->positions[300 + axis] + 0.01;
        OK(bw_context_set_positions, host[h]->context, host[h]->atoms, host[h]->positions, 0);
    }
    assert_false(kernels_suffice(host[0]));
    assert_same_analyses(host[0], host[1]);
    host_close(host[0]);
    host_close(host[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(residues_have_sanders_energies),
                                       ON_GPUS(the_kernels_follow_a_live_context),
                                       ON_GPUS(the_host_takes_a_clash_that_the_sums_cannot_hold)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
