#include "cli/regress/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "cli/regress/saved_draw.h"
#include "core/random.h"

/* In A. */
#define LEAST_CORE 0.1
#define MOST_RADIUS 5.0
#define LEAST_NECK_RADIUS 0.98
#define MOST_NECK_RADIUS 2.02
#define RADIUS_STEPS 1e4 /* in an A: a prmtop holds such a radius exactly */

enum {
    MAX_FAILURES = 5 /* after which a sweep ends */
};

/* `scratch` has a number per atom. rgbmax must be five times the largest screened radius. */
static bw_status choose_range(const Case *subject, Sweep *sweep, double *scratch, Error *error)
{
    const Mdin *mdin = &subject->setup.mdin;
    double least = LEAST_NECK_RADIUS, most = MOST_NECK_RADIUS;
    if (mdin->igb < 7) {
        TRY(bw_system_get_atom_reals(subject->setup.system, BW_ATOM_GB_SCREEN, subject->atom_count, scratch,
                                     error));
        least = mdin->offset + LEAST_CORE;
        most = MOST_RADIUS;
        for (int atom = 0; atom < subject->atom_count; atom++)
            if (scratch[atom] > 0)
                most = fmin(most, mdin->offset + mdin->rgbmax / 5 / scratch[atom] - 1 / RADIUS_STEPS);
    } else {
        const double largest_screen = mdin->igb == 7 ? 1.1 : 1.7;
        most = fmin(most, mdin->offset + mdin->rgbmax / 5 / largest_screen);
    }
    sweep->least_radius = isnan(sweep->least_radius) ? least : sweep->least_radius;
    sweep->most_radius = isnan(sweep->most_radius) ? most : sweep->most_radius;
    if (sweep->least_radius > sweep->most_radius)
        return FAIL(error, BW_ERROR_ARGUMENT, "there are no radii from %g to %g A to draw",
                    sweep->least_radius, sweep->most_radius);
    return BW_OK;
}

/* A draw changes one atom and a share of the others, from few to all. Radii are uniform in their logarithm.
 */
static void draw_radii(const Sweep *sweep, int draw, int atoms, const double *given, double *radius)
{
    const RandomKey key = random_key((unsigned long long)sweep->seed, RANDOM_RADII, draw);
    const RandomBits choice = random_bits(key, -1);
    const double share = pow(atoms, -random_uniform(choice.v[0]));
    const int certain = (int)(choice.v[1] % (unsigned)atoms);
    for (int atom = 0; atom < atoms; atom++) {
        const RandomBits bits = random_bits(key, atom);
        const double drawn =
            sweep->least_radius * pow(sweep->most_radius / sweep->least_radius, random_uniform(bits.v[1]));
        const int changes = atom == certain || random_uniform(bits.v[0]) < share;
        radius[atom] = changes ? round(drawn * RADIUS_STEPS) / RADIUS_STEPS : given[atom];
    }
}

static void add_to_total(const Outcome *one, int draw, Outcome *total)
{
    total->draws++;
    total->energy = fmax(total->energy, one->energy);
    total->force = fmax(total->force, one->force);
    total->radius = fmax(total->radius, one->radius);
    for (const char *line = one->notes; *line; line = strchr(line, '\n') + 1)
        outcome_note(total, one->verdict, "draw %d: %.*s", draw, (int)strcspn(line, "\n"), line);
}

typedef struct Draws {
    Case *subject;
    Sweep sweep;
    Rigour rigour;
    Outcome *total;
    int device_count;
    int failures, stops;
} Draws;

static bw_status check_draw(Draws *draws, int draw, const double *radius, const Baseline *baseline,
                            Error *error)
{
    char path[JOB_PATH_SIZE] = "";
    draws->stops += baseline->cpu.stopped;
    for (Outcome *total = draws->total; total < draws->total + draws->device_count; total++) {
        Outcome one = outcome_begin(total->name, total->device, total->atom_count);
        check_on_device(draws->subject, baseline, draws->rigour, &one);
        add_to_total(&one, draw, total);
        if (one.verdict < VERDICT_FAILED)
            continue;
        if (!path[0]) {
            draws->failures++;
            TRY(save_draw(draws->subject, &draws->sweep, draw, radius, &baseline->cpu, path, error));
        }
        outcome_note(total, one.verdict, "draw %d is saved as a case in %s", draw, path);
    }
    return BW_OK;
}

static bw_status run_draws(Draws *draws, double *given, double *radius, Error *error)
{
    Case *subject = draws->subject;
    const int atoms = subject->atom_count;
    TRY(choose_range(subject, &draws->sweep, radius, error));
    TRY(bw_system_get_atom_reals(subject->setup.system, BW_ATOM_GB_RADIUS, atoms, given, error));
    for (int draw = 1; draw <= draws->sweep.draws && draws->failures < MAX_FAILURES; draw++) {
        Baseline baseline = {0};
        draw_radii(&draws->sweep, draw, atoms, given, radius);
        bw_status status =
            bw_system_set_atom_reals(subject->setup.system, BW_ATOM_GB_RADIUS, atoms, radius, error);
        if (status == BW_OK)
            status = baseline_compute(subject, draws->rigour, &baseline, error);
        if (status == BW_OK)
            status = check_draw(draws, draw, radius, &baseline, error);
        baseline_free(&baseline);
        if (status != BW_OK) {
            error_prefix(error, "draw %d", draw);
            return status;
        }
    }
    return BW_OK;
}

bw_status sweep_run(Case *subject, const Sweep *sweep, Rigour rigour, Outcome *outcome, int device_count,
                    Error *error)
{
    Draws draws = {subject, *sweep, rigour, outcome, device_count, 0, 0};
    while (subject->reference_count > 0)
        results_free(&subject->reference[--subject->reference_count]);
    double *radii = allocate(2 * (size_t)subject->atom_count, sizeof *radii, error);
    const bw_status status =
        radii ? run_draws(&draws, radii, radii + subject->atom_count, error) : BW_ERROR_MEMORY;
    free(radii);
    for (int d = 0; status == BW_OK && d < device_count; d++)
        outcome_note(
            &outcome[d], VERDICT_PASSED,
            "seed %lld, radii from %.4g to %.4g A; in %d of %d draws a Born radius is not positive, and "
            "the run must stop",
            sweep->seed, draws.sweep.least_radius, draws.sweep.most_radius, draws.stops, outcome[d].draws);
    return status;
}
