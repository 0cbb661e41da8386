/* Every method gives one rank's bits under any division of the work. */
#include <stdlib.h>

#include "bridge/handles.h"
#include "trial.h"

/* Some ranks get nothing. The next thing that the ranks do must be a sort. */
static void draw_shares(Trial *trial)
{
    const int ranks = trial->team ? trial->team->comm->size : 0;
    double cut[MAX_RANKS + 1] = {0};
    for (int rank = 0; rank < ranks; rank++)
        cut[rank + 1] = cut[rank] + rand_r(&trial->random) % 4 + (rank == 1);
    for (int member = 0; member < ranks; member++)
        for (int rank = 0; rank <= ranks; rank++)
            trial->team->local->member[member]->shares.cut[rank] = cut[rank] / cut[ranks];
}

static void divide_at_random(Trial *trial)
{
    OK(bw_context_checkpoint(trial->context, &error));
    draw_shares(trial);
}

static void take_steps(Trial *trial)
{
    for (int round = 0; round < 2; round++) {
        OK(bw_context_advance(trial->context, 3, BW_WANT_ENERGY, &error));
        note_energies(trial);
        note(trial, &trial->context->results.step.kinetic, sizeof(double));
        note_vectors(trial, bw_context_get_forces);
        divide_at_random(trial);
    }
    note_state(trial);
}

static void start_and_step(Trial *trial)
{
    OK(bw_context_start(trial->context, &error));
    note_energies(trial);
    take_steps(trial);
}

static void evaluate(Trial *trial)
{
    const int is_periodic = trial->setup.mdin.ntb > 0;
    OK(bw_context_evaluate(trial->context, BW_WANT_ENERGY | (is_periodic ? BW_WANT_VIRIAL : 0), &error));
    note_energies(trial);
    note_vectors(trial, bw_context_get_forces);
    if (is_periodic)
        return;
    OK(bw_context_get_born_radii(trial->context, trial->atoms, trial->vectors, &error));
    note(trial, trial->vectors, (size_t)trial->atoms * sizeof(double));
}

static void evaluate_twice(Trial *trial)
{
    evaluate(trial);
    divide_at_random(trial);
    evaluate(trial);
}

/* Under some shares a rank holds all atoms, and those near its planes lie across the seam of their order. */
static void evaluate_under_many_shares(Trial *trial)
{
    for (int draw = 0; draw < 10; draw++) {
        OK(bw_context_evaluate(trial->context, BW_ONLY_RECIPROCAL, &error));
        note_vectors(trial, bw_context_get_forces);
        divide_at_random(trial);
    }
}

static void change_charges(Trial *trial)
{
    evaluate(trial);
    OK(bw_system_get_atom_reals(trial->setup.system, BW_ATOM_CHARGE, trial->atoms, trial->vectors, &error));
    for (int atom = 0; atom < trial->atoms; atom++)
        trial->vectors[atom] *= 0.5;
    OK(bw_context_set_atom_reals(trial->context, BW_ATOM_CHARGE, trial->atoms, trial->vectors, &error));
    evaluate(trial);
}

/* On a GPU, so that a test can tell that it met the fault which it is about. */
static void expect_repeats(const Trial *trial, int evaluations)
{
    if (trial->team && trial->context->device >= 0)
        assert_true(team_figure(trial, BW_TEAM_EVALUATIONS, 0) > evaluations);
}

/* The host moves all atoms by less than a jump a call, and in all by more than a halo allows; then by a jump.
 */
static void shove(Trial *trial)
{
    static const double SHIFT[] = {0, 2.5, 0.5, 2.5, 2.5, 7};
    for (size_t call = 0; call < sizeof SHIFT / sizeof *SHIFT; call++) {
        OK(bw_context_get_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
        for (int atom = 0; atom < trial->atoms; atom++)
            trial->vectors[3 * (size_t)atom] += SHIFT[call];
        OK(bw_context_set_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
        evaluate(trial);
    }
    expect_repeats(trial, 7);
}

/* The system flies at 0.5 A a step, so that atoms outrun their halos, and change their homes at each sort. */
static void fly(Trial *trial)
{
    OK(bw_context_get_velocities(trial->context, trial->atoms, trial->vectors, 0, &error));
    for (int k = 0; k < 3 * trial->atoms; k++)
        trial->vectors[k] += k % 3 == 2 ? 0 : 12;
    OK(bw_context_set_velocities(trial->context, trial->atoms, trial->vectors, 0, &error));
    OK(bw_context_advance(trial->context, 5, 0, &error));
    evaluate(trial);
    OK(bw_context_advance(trial->context, 4, 0, &error));
    OK(bw_context_checkpoint(trial->context, &error));
    OK(bw_context_advance(trial->context, 2, 0, &error));
    note_state(trial);
    expect_repeats(trial, 12);
}

static void scale_positions(Trial *trial, double factor)
{
    OK(bw_context_get_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
    for (int k = 0; k < 3 * trial->atoms; k++)
        trial->vectors[k] *= factor;
    OK(bw_context_set_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
}

/* At first single terms are too large for the 32-bit words, which costs no repeat; then their sums are too.
 */
static void step_from_a_squeeze(Trial *trial)
{
    scale_positions(trial, 0.75);
    OK(bw_context_advance(trial->context, 2, 0, &error));
    note_state(trial);
    if (trial->team && trial->context->device >= 0)
        assert_int_equal(team_figure(trial, BW_TEAM_EVALUATIONS, 0), 2);
    scale_positions(trial, 0.8);
    OK(bw_context_advance(trial->context, 2, 0, &error));
    note_state(trial);
    expect_repeats(trial, 4);
}

/* Lists overflow, and forces exceed both 32 bits and the limit. */
static void minimise_a_crush(Trial *trial)
{
    scale_positions(trial, 0.55);
    OK(bw_context_minimise(trial->context, 4, &error));
    note_energies(trial);
    note_vectors(trial, bw_context_get_positions);
    expect_repeats(trial, 4);
}

static void note_nmr_log(Trial *trial)
{
    const bw_context *context = trial->context;
    if (context->nmr_rows > 0)
        note(trial, context->nmr_log,
             sizeof(double[NMR_COLUMNS]) * context->nmr_rows * context->topology.nmr_count);
}

/* The copies of a tiled system stand far apart, where a GPU needs other GB kernels. */
static void step_far_apart(Trial *trial)
{
    OK(bw_context_get_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
    for (int k = 0; k < 3 * trial->atoms / 2; k++)
        trial->vectors[k] -= 9000;
    OK(bw_context_set_positions(trial->context, trial->atoms, trial->vectors, 0, &error));
    OK(bw_context_advance(trial->context, 2, 0, &error));
    note_state(trial);
}

static uint64_t digest_on(const Case *test, int device, int ranks)
{
    Trial trial;
    trial_begin(&trial, test, device, ranks);
    test->act(&trial);
    note_nmr_log(&trial);
    assert_true(ranks == 1 || !bw_team_carrier(trial.team) || team_figure(&trial, BW_TEAM_BYTES, 1) > 0);
    return trial_end(&trial);
}

static void compare_on(const Case *test, int device, int first_ranks, int last_ranks)
{
    const uint64_t expected = digest_on(test, device, 1);
    for (int ranks = first_ranks; ranks <= last_ranks; ranks++)
        if (digest_on(test, device, ranks) != expected)
            fail_msg("%s with %s differs on %d ranks", test->system, test->cntrl, ranks);
}

#define COMPARE(ranks, name, keys, ...)                                                                      \
    compare_on(&(Case){.system = (name), .cntrl = (keys), .act = __VA_ARGS__}, device, ranks, ranks)

static void two_to_eight_ranks(int device)
{
    compare_on(&(Case){"peptide_water", PME "ntt=3, gamma_ln=1", take_steps, {{0}}, 0}, device, 2, 8);
    compare_on(&(Case){"peptide_gb", GB "cut=8, rgbmax=8", evaluate_twice, {{8}}, 0}, device, 2, 8);
}

static void thermostats_barostats_and_constraints(int device)
{
    COMPARE(4, "peptide_water", PME "ntp=1, barostat=2, mcbarint=2, ntt=11, nscm=2", start_and_step);
    COMPARE(3, "peptide_opc", PME "ntp=1, ntt=1, ntr=1, restraint_wt=1, restraintmask=':1-2'", take_steps);
    COMPARE(2, "peptide_opc",
            PME "ntp=1, barostat=2, mcbarint=2, ntr=1, restraint_wt=1, restraintmask=':1-2'", take_steps);
    COMPARE(5, "peptide_water", PME "ntc=3, ntf=3, ntp=2", take_steps);
    COMPARE(2, "peptide_water", PME, change_charges);
    COMPARE(3, "peptide_water", PME "ntp=1 / &ewald prolate=1", start_and_step);
}

static void a_droplet_leaves_ranks_empty(int device)
{
    COMPARE(8, "peptide_water", PME "/ &ewald nfft1=36, nfft2=30, nfft3=30", take_steps, .stretch = 4);
    COMPARE(5, "peptide_water", PME "/ &ewald nfft1=36, nfft2=20, nfft3=20", evaluate_under_many_shares,
            {{3}}, .stretch = 2);
    COMPARE(device_is_emulated(device) ? 12 : 64, "water", PME, evaluate);
}

/* In these a rank holds only a part of the atoms and of the grid. */
static void long_cells(int device)
{
    COMPARE(3, "peptide_water", PME "nscm=0", fly, {{3}});
    COMPARE(3, "peptide_water", PME "/ &ewald nfft1=75, nfft2=21, nfft3=22, order=5", shove, {{3}});
    if (device_is_emulated(device))
        return;
    COMPARE(6, "water", PME "nscm=0 / &ewald nfft1=125, nfft2=21, nfft3=22, order=5", fly, {{6}});
    COMPARE(7, "peptide_opc", PME, take_steps, {{1, 3}});
    if (device == TEST_CPU)
        return;
    COMPARE(8, "jac", "cut=8, nscm=0", fly, {{2, 1, 1}});
    COMPARE(24, "jac_octahedron", "cut=8, ntp=1, ntt=1", take_steps);
}

static void forces_beyond_the_short_words(int device)
{
    COMPARE(3, "peptide_water", "cut=8, ntc=1, ntf=1", minimise_a_crush);
    COMPARE(4, "peptide_water", PME "ntc=1, ntf=1, dt=0.0001", step_from_a_squeeze);
}

/* The groups lie all over the cell, and the first restraint is steered. */
#define NMR                                                                                                  \
    "jar=1, nstlim=20 /\n &wt type='DUMPFREQ', istep1=1 /\n &wt type='TAUTP', istep2=9, value1=1, "          \
    "value2=0.1 /\n"                                                                                         \
    "DUMPAVE=unused\n &rst iat=-1,-1, igr1=1,20,40,60, igr2=30,50,70,90, r2=3, r2a=4, rk2=5 /\n"             \
    " &rst iat=5,-1,77,95, igr2=33,66, r0=30, k0=5 /\n &rst iat=-1,9, igr1=81,84, ir6=1, r0=5, k0=0.1"

static void nmr_restraints(int device)
{
    COMPARE(3, "peptide_water", PME "ntp=1, barostat=2, mcbarint=2, ntt=11, " NMR, start_and_step);
    COMPARE(2, "peptide_water", PME "ntp=1, ntt=1, " NMR, take_steps);
    COMPARE(4, "water", PME "nscm=0, " NMR, fly, {{6}});
    COMPARE(2, "peptide_gb", GB "ntt=1, " NMR, take_steps, {{6}});
}

#define TWINS "../test/support/peptide_ti"
#define TI PME "icfe=1, ifsc=1, clambda=0.4, ifmbar=1, mbar_states=3, "
#define MUTATION                                                                                             \
    TI "timask1=':1-3', timask2=':4-6', scmask1=':2@CE,HE1,HE2,HE3', "                                       \
       "scmask2=':5@HD2,HD3,CE,HE2,HE3,NZ,HZ1,HZ2,HZ3', ntr=1, restraint_wt=1, restraintmask=':2,5,7', "
/* Bonds join this region to common atoms. */
#define RESIDUE TI "timask1=':2', scmask1=':2', "

static void change_lambda(Trial *trial)
{
    start_and_step(trial);
    OK(bw_context_set_lambda(trial->context, 0.7, &error));
    evaluate(trial);
    OK(bw_context_minimise(trial->context, 3, &error));
    note_energies(trial);
}

static void alchemy(int device)
{
    COMPARE(4, TWINS, MUTATION "ntp=1, barostat=2, mcbarint=2, ntt=11", change_lambda);
    COMPARE(3, TWINS, MUTATION "ntp=1, ntt=1, nmropt=1 /\n &wt type='END' /\n &rst iat=38,64, r0=3, k0=1",
            take_steps);
    COMPARE(2, TWINS, MUTATION "ntb=0", take_steps);
    COMPARE(3, "peptide_water", RESIDUE "nscm=0", fly, {{3}});
    COMPARE(2, "peptide_water", RESIDUE "ntc=1, ntf=1, dt=0.0001", step_from_a_squeeze);
}

static void gb_families(int device)
{
    COMPARE(5, "peptide_gb", GB "gbsa=1", take_steps);
    COMPARE(2, "peptide_gb", GB, change_charges, {{6}});
    COMPARE(3, "peptide_gb", GB "cut=9, rgbmax=8", step_far_apart, {{6}});
    COMPARE(9, "peptide_gb", GB "cut=8, rgbmax=8", evaluate, {{43}});
    COMPARE(3, "peptide_gb", GB "cut=9, rgbmax=8, gbsa=1, ntt=1", take_steps, {{6}});
    COMPARE(4, "peptide_gb", "ntb=0, igb=0, cut=99", take_steps, {{6}});
}

static int pull_on_atoms(void *data, int64_t step, int is_trial, const double *cell, int atom_count,
                         const double *positions, double *forces, double *energy)
{
    (void)cell;
    note(data, (const int64_t[]){step, is_trial}, 2 * sizeof step);
    for (int k = 0; k < 3 * atom_count; k++) {
        forces[k] = -positions[k];
        *energy += 0.5 * positions[k] * positions[k];
    }
    return step == 7;
}

static void step_with_a_callback(Trial *trial)
{
    OK(bw_context_set_force_callback(trial->context, 2, (const int[]){trial->atoms - 1, 3}, pull_on_atoms,
                                     trial, &error));
    start_and_step(trial);
    assert_int_equal(bw_context_advance(trial->context, 5, 0, &error), BW_ERROR_CALLBACK);
    note_state(trial);
}

static int pull_and_divide_anew(void *data, int64_t step, int is_trial, const double *cell, int atom_count,
                                const double *positions, double *forces, double *energy)
{
    const int fails = pull_on_atoms(data, step, is_trial, cell, atom_count, positions, forces, energy);
    if (fails)
        draw_shares(data);
    return fails;
}

/* The failure has the steps since the last sort repeated, and the atoms have other owners by then. */
static void repeat_a_callbacks_steps_on_other_shares(Trial *trial)
{
    int atom[16] = {0};
    for (int k = 0; k < 16; k++)
        atom[k] = k * (trial->atoms / 16);
    OK(bw_context_set_force_callback(trial->context, 16, atom, pull_and_divide_anew, trial, &error));
    assert_int_equal(bw_context_advance(trial->context, 10, 0, &error), BW_ERROR_CALLBACK);
    note_state(trial);
}

/* The ranks above 0 get the statistics from rank 0. */
static void step_from_other_statistics(Trial *trial)
{
    double state[BW_STATE_COUNT] = {0};
    take_steps(trial);
    OK(bw_context_get_state(trial->context, BW_STATE_COUNT, state, &error));
    state[BW_STATE_GAMD_TOTAL] += 50;
    OK(bw_context_set_state(trial->context, BW_STATE_COUNT, state, &error));
    take_steps(trial);
}

static void callbacks(int device)
{
    COMPARE(3, "water", PME "ntp=1, barostat=2, mcbarint=2", step_with_a_callback);
    COMPARE(3, "water", PME, repeat_a_callbacks_steps_on_other_shares);
    COMPARE(2, "peptide_gb", GB, step_with_a_callback);
    COMPARE(3, "peptide_gb", GB "cut=9, rgbmax=8", step_with_a_callback, {{6}});
}

#define GAMD "igamd=3, ntcmdprep=0, ntcmd=2, ntebprep=0, nteb=99, ntave=2, "
#define TARGET "itgtmd=1, tgtmdfrc=1, tgtrmsd=1, tgtfitmask='@CA', tgtrmsmask='@N', "

/* Only the ranks go back to a snapshot after the squeeze, so GaMD's statistics must be in it. */
static void sampling_methods(int device)
{
    COMPARE(3, "peptide_water", PME GAMD "ntc=1, ntf=1, dt=0.0001", step_from_a_squeeze);
    COMPARE(2, "peptide_opc", PME TARGET "iamd=2, ethreshd=99, alphad=20, efz=1, ntp=1", take_steps);
    COMPARE(2, "peptide_gb", GB GAMD "efy=1, ischeme=1", take_steps, {{6}});
    COMPARE(3, "peptide_gb", "igb=5, alpb=1, nrespa=2, gbsa=1", take_steps, {{6}});
    COMPARE(2, "peptide_water", PME GAMD "ntp=1, barostat=2, mcbarint=4", step_from_other_statistics);
    COMPARE(3, "peptide_water", PME "ischeme=1, ithermostat=1, therm_par=2, nrespa=2, efx=1", start_and_step);
    COMPARE(2, "peptide_water", PME TARGET "ibelly=1, bellymask=':2-90'", take_steps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EVERY_BACKEND(two_to_eight_ranks),
                                       ON_EVERY_BACKEND(thermostats_barostats_and_constraints),
                                       ON_EVERY_BACKEND(a_droplet_leaves_ranks_empty),
                                       ON_EVERY_BACKEND(long_cells),
                                       ON_EVERY_BACKEND(forces_beyond_the_short_words),
                                       ON_EVERY_BACKEND(nmr_restraints),
                                       ON_EVERY_BACKEND(alchemy),
                                       ON_EVERY_BACKEND(gb_families),
                                       ON_EVERY_BACKEND(sampling_methods),
                                       ON_EVERY_BACKEND(callbacks)};
    /* Ranks on slices wait for each other in kernels, and so need a queue each. */
    return setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1) != 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
