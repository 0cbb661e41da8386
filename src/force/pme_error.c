#include "force/pme_error.h"

#include <stdlib.h>

#include "pme/ewald.h"
#include "pme/splitting.h"

enum {
    SIDE_SAMPLES = 8, /* the sum over modes is smooth, so this many on either side of 0 stand for all */
    ALIASES = 3       /* along an axis: a mode, and its images one grid size to either side */
};

/* Beyond this many Ewald coefficients, a wave vector adds nothing. */
#define WAVE_RANGE 10.0

#define WAVE_STEP 0.1      /* between the points of a form factor, 1/A */
#define DISTANCE_STEP 0.02 /* A */
enum {
    DISTANCES = 256
};

FormFactor pme_form_factor(const Topology *topology, const Cell *cell, const DVec *position)
{
    double product[DISTANCES] = {0}, squares = 0;
    for (int i = 0; topology->exclusion_start && i < topology->atom_count; i++) {
        squares += topology->charge[i] * topology->charge[i];
        for (int e = topology->exclusion_start[i]; e < topology->exclusion_start[i + 1]; e++) {
            const int j = topology->exclusion[e];
            const DVec between = cell_nearest_image(cell, dvec_sub(position[i], position[j]));
            const double place = sqrt(dvec_dot(between, between)) / DISTANCE_STEP;
            if (place < DISTANCES)
                product[(int)place] += topology->charge[i] * topology->charge[j];
        }
    }
    FormFactor form = {{0}};
    for (int k = 0; squares > 0 && k < FORM_FACTOR_POINTS; k++)
        for (int r = 0; r < DISTANCES; r++) {
            const double phase = (k + 0.5) * WAVE_STEP * (r + 0.5) * DISTANCE_STEP;
            form.cancelled[k] -= product[r] / squares * sin(phase) / phase;
        }
    return form;
}

/* Exclusions cut through a large molecule, so their sum may cancel more than all. */
static double power_left(const FormFactor *form, double wave_number)
{
    const double place = wave_number / WAVE_STEP;
    return place < FORM_FACTOR_POINTS ? fmax(1 - form->cancelled[(int)place], 0.01) : 1;
}

/* The force that the cutoff leaves out begins with a jump and decays at this rate, so its spectrum is a
 * Lorentzian. */
static double power_left_beyond_cutoff(const FormFactor *form, double decay)
{
    const int samples = 32;
    double sum = 0;
    for (int n = 0; n < samples; n++)
        sum += power_left(form, decay * tan(PI / 2 * (n + 0.5) / samples));
    return sum / samples;
}

/* The prolate splitting leaves out no pair, but the waves beyond its band: this is the integral of their
 * squared spectrum over the wave number. The far ones come from the force's jump at the cutoff, and fall as
 * 1/k, so the second half of the range stands for the rest too. */
static double power_beyond_band(const Splitting *splitting, const FormFactor *form)
{
    const int samples = 400;
    const double step = 0.5 / sqrt(splitting->pairs.cutoff2), edge = prolate_band_edge(&splitting->band);
    const double end = edge + samples * step;
    double sum = 0;
    for (int n = 0; n < samples; n++) {
        const double k = edge + (n + 0.5) * step, spectrum = prolate_whole_spectrum(&splitting->pairs, k);
        sum += step * spectrum * spectrum * (power_left(form, k) + (2 * k > end));
    }
    return sum;
}

/* One mode along one axis, with its aliases. */
typedef struct Mode {
    double share;   /* how many modes it stands for */
    double modulus; /* w(m) */
    double spline[ALIASES];
    DVec wave[ALIASES];
} Mode;

typedef struct Axis {
    int count;
    Mode mode[2 * SIDE_SAMPLES + 1];
} Axis;

static Mode make_mode(const PmeSettings *pme, const Cell *cell, int axis, int m)
{
    Mode mode = {0};
    for (int n = 0; n < ALIASES; n++) {
        const double alias = m + (double)(n - 1) * pme->grid[axis], phase = PI * alias / pme->grid[axis];
        mode.spline[n] = alias == 0 ? 1 : pow(sin(phase) / phase, pme->order);
        mode.wave[n] = dvec_scale(cell->reciprocal[axis], 2 * PI * alias);
    }
    return mode;
}

static bw_status sample_axis(const PmeSettings *pme, const Splitting *splitting, const Cell *cell, int axis,
                             Axis *samples, Error *error)
{
    const int size = pme->grid[axis];
    double *moduli = allocate((size_t)size, sizeof *moduli, error);
    if (!moduli)
        return BW_ERROR_MEMORY;
    pme_moduli(pme, axis, moduli);
    const double edge =
        splitting->is_prolate ? prolate_band_edge(&splitting->band) : WAVE_RANGE * splitting->beta;
    const double range = ceil(edge * cell->length[axis] / (2 * PI));
    const int highest = (int)fmin(0.5 * size, range), stride = (highest + SIDE_SAMPLES - 1) / SIDE_SAMPLES;
    samples->count = 0;
    for (int m = -highest / stride * stride; m <= highest; m += stride) {
        Mode *mode = &samples->mode[samples->count++];
        *mode = make_mode(pme, cell, axis, m);
        mode->modulus = moduli[(m + size) % size];
        mode->share = fmin(0.5 * stride, 0.5 * size - m) + fmin(0.5 * stride, 0.5 * size + m);
    }
    free(moduli);
    return BW_OK;
}

static double potential_of_wave(double k2, const Splitting *splitting)
{
    const double beta = splitting->beta;
    if (splitting->is_prolate)
        return k2 > 0 ? 4 * PI * prolate_spectrum(k2 / (4 * PI * PI), &splitting->band) / k2 : 0;
    return k2 > 0 ? 4 * PI * exp(-k2 / (4 * beta * beta)) / k2 : 0;
}

/* Sums over modes, for unit charges and times the volume (squared for `pair`). */
typedef struct ModeSums {
    double pair;    /* the mean square error of the force between two charges */
    double self[3]; /* the amplitude, along each axis, with which a charge's own energy follows the grid */
} ModeSums;

static double sum_of_squares(const double value[ALIASES])
{
    return value[0] * value[0] + value[1] * value[1] + value[2] * value[2];
}

static void add_mode(const Mode *const mode[3], const Splitting *splitting, const FormFactor *form,
                     ModeSums *sums)
{
    const DVec own = dvec_add(dvec_add(mode[0]->wave[1], mode[1]->wave[1]), mode[2]->wave[1]);
    double share = 1, influence = potential_of_wave(dvec_dot(own, own), splitting), power = 1;
    for (int d = 0; d < 3; d++) {
        share *= mode[d]->share;
        influence *= mode[d]->modulus;
        power *= sum_of_squares(mode[d]->spline);
    }
    /* A charge sends the mode itself, which its neighbours weaken, and aliases too short for that. */
    const double left = power_left(form, sqrt(dvec_dot(own, own)));
    power -= (1 - left) * pow(mode[0]->spline[1] * mode[1]->spline[1] * mode[2]->spline[1], 2);
    for (int n = 0; n < ALIASES * ALIASES * ALIASES; n++) {
        const int x = n % ALIASES, y = n / ALIASES % ALIASES, z = n / (ALIASES * ALIASES);
        const DVec wave = dvec_add(dvec_add(mode[0]->wave[x], mode[1]->wave[y]), mode[2]->wave[z]);
        const double spline = mode[0]->spline[x] * mode[1]->spline[y] * mode[2]->spline[z];
        const double k2 = dvec_dot(wave, wave), given = influence * spline * spline;
        const double missed = given - potential_of_wave(k2, splitting);
        const double sent = x == 1 && y == 1 && z == 1 ? left : 1;
        sums->pair +=
            share * k2 * (sent * missed * missed + given * influence * (power - sent * spline * spline));
    }
    for (int d = 0; d < 3; d++) {
        const double *spline = mode[d]->spline;
        sums->self[d] +=
            share * influence * power / sum_of_squares(spline) * spline[1] * (spline[0] + spline[2]);
    }
}

/* Mean squares for unit charges: of the error in a pair's force, and of the force of a charge on itself. */
static bw_status grid_errors(const PmeSettings *pme, const Splitting *splitting, const Cell *cell,
                             const FormFactor *form, double *pair, double *self, Error *error)
{
    Axis axis[3];
    for (int d = 0; d < 3; d++)
        TRY(sample_axis(pme, splitting, cell, d, &axis[d], error));
    ModeSums sums = {0};
    const double beta = splitting->beta, volume = cell->volume;
    for (int x = 0; x < axis[0].count; x++)
        for (int y = 0; y < axis[1].count; y++)
            for (int z = 0; z < axis[2].count; z++)
                add_mode((const Mode *[3]){&axis[0].mode[x], &axis[1].mode[y], &axis[2].mode[z]}, splitting,
                         form, &sums);
    double covered = INFINITY; /* the length of the shortest wave vector that the aliases leave out */
    *self = 0;
    for (int d = 0; d < 3; d++) {
        const double amplitude = sums.self[d] / volume * 2 * PI * pme->grid[d] / cell->width[d];
        *self += amplitude * amplitude / 2;
        covered = fmin(covered, ALIASES * PI * pme->grid[d] / cell->length[d]);
    }
    *pair =
        sums.pair / (volume * volume) + 8 / volume * beta * sqrt(PI / 2) * erfc(covered / (sqrt(2) * beta));
    return BW_OK;
}

bw_status pme_error_estimate(const Topology *topology, const Settings *settings, const Cell *cell,
                             const FormFactor *form, PmeError *estimate, Error *error)
{
    *estimate = (PmeError){0, 0, 0};
    if (!(settings->terms & TERM_COULOMB))
        return BW_OK;
    double squares = 0, fourth_powers = 0, pair = 0, self = 0;
    for (int atom = 0; atom < topology->atom_count; atom++) {
        const double square = topology->charge[atom] * topology->charge[atom];
        squares += square;
        fourth_powers += square * square;
    }
    const Splitting splitting = splitting_of(settings);
    TRY(grid_errors(&settings->pme, &splitting, cell, form, &pair, &self, error));
    const double atoms = topology->atom_count, pairs = fmax(squares * squares - fourth_powers, 0);
    const double reach = settings->pme.ewald_coefficient * settings->cutoff;
    const double left = power_left_beyond_cutoff(form, 2 * settings->pme.ewald_coefficient * reach);
    estimate->direct =
        splitting.is_prolate
            ? sqrt(8 * power_beyond_band(&splitting, form) * pairs / (atoms * cell->volume))
            : 2 * exp(-reach * reach) * sqrt(left * pairs / (atoms * settings->cutoff * cell->volume));
    estimate->reciprocal = sqrt((pairs * pair + fourth_powers * self) / atoms);
    estimate->total = hypot(estimate->direct, estimate->reciprocal);
    return BW_OK;
}
