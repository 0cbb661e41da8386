#include "pme/ewald.h"

#include <stdlib.h>

#include "pme/splitting.h"

enum {
    ALIAS_RANGE = 50 /* aliases on either side in the sums for lambda, as in sander */
};

/* The sum of B_ij over all ordered pairs of atoms, each atom with itself included. */
static bw_status total_dispersion(const Topology *topology, double *total, Error *error)
{
    const size_t types = topology->lj_type_count;
    double *population = allocate(types, sizeof *population, error);
    if (!population)
        return BW_ERROR_MEMORY;
    for (int atom = 0; atom < topology->atom_count; atom++)
        population[topology->lj_type[atom]]++;
    *total = 0;
    for (size_t i = 0; i < types; i++)
        for (size_t j = 0; j < types; j++)
            *total += population[i] * population[j] * topology->lj_b[i * types + j];
    free(population);
    return BW_OK;
}

bw_status ewald_constants(const Topology *topology, const Settings *settings, EwaldConstants *constants,
                          Error *error)
{
    *constants = (EwaldConstants){0, 0, 0};
    if (settings->terms & TERM_COULOMB) {
        const Splitting splitting = splitting_of(settings);
        double net = 0, squares = 0;
        for (int atom = 0; atom < topology->atom_count; atom++) {
            net += topology->charge[atom];
            squares += topology->charge[atom] * topology->charge[atom];
        }
        constants->self = -0.5 * TWO_OVER_SQRT_PI * splitting.beta * squares;
        constants->background = 0.5 * splitting_background(&splitting, net, net, 1);
    }
    if ((settings->terms & TERM_LJ) && settings->pme.tail_correction) {
        double dispersion = 0;
        TRY(total_dispersion(topology, &dispersion, error));
        constants->tail = -2 * PI / 3 * dispersion / pow(settings->cutoff, 3);
    }
    return BW_OK;
}

/* D(m): the squared modulus of the Fourier transform of the spline's values at the nodes. */
static double spline_power(int order, int index, int size)
{
    const Spline spline = spline_at(0, order);
    double real = 0, imaginary = 0;
    for (int j = 0; j < order; j++) {
        const double angle = 2 * PI * index * j / size;
        real += spline.weight[j] * cos(angle);
        imaginary += spline.weight[j] * sin(angle);
    }
    return real * real + imaginary * imaginary;
}

/* Lambda, which makes the spline the least-squares fit to a plane wave. */
static double alias_factor(int order, int index, int size)
{
    const int m = index < size / 2 ? index : index - size; /* sander's choice, also for odd sizes */
    if (index == 0)
        return 1;
    double first = 0, second = 0;
    for (int k = -ALIAS_RANGE; k <= ALIAS_RANGE; k++) {
        const double power = pow(m / (m + (double)k * size), order);
        first += power;
        second += power * power;
    }
    return first / second;
}

void pme_moduli(const PmeSettings *settings, int axis, double *moduli)
{
    const int order = settings->order, size = settings->grid[axis];
    for (int index = 0; index < size; index++) {
        double power = spline_power(order, index, size);
        if (power < 1e-7) /* an odd order at m = K/2 */
            power = 0.5 * (spline_power(order, index - 1, size) + spline_power(order, index + 1, size));
        const double lambda = settings->optimise_influence ? alias_factor(order, index, size) : 1;
        moduli[index] = lambda * lambda / power;
    }
    /* That choice makes w(m) and w(-m) differ at an odd size's highest frequency. With their mean, the result
     * does not depend on which axis a real FFT halves. */
    if (size % 2 == 1)
        moduli[size / 2] = moduli[size / 2 + 1] = 0.5 * (moduli[size / 2] + moduli[size / 2 + 1]);
    /* Along the first axis, sander's energy counts both m = K/2 and m = -K/2. */
    if (axis == 0 && size % 2 == 0)
        moduli[size / 2] *= 2;
}

double ewald_coefficient_for(double cutoff, double tolerance)
{
    double low = 0, high = 30; /* erfc(30) underflows to 0 */
    for (int halving = 0; halving < 64; halving++) {
        const double middle = 0.5 * (low + high);
        if (erfc(middle) > tolerance * cutoff)
            low = middle;
        else
            high = middle;
    }
    return high / cutoff;
}

/* The least product of 2, 3 and 5 that is at least floor(x). */
static int smooth_size(double x)
{
    for (int size = (int)fmin(fmax(x, 1), 1e6);; size++) {
        int rest = size;
        for (int factor = 2; factor <= 5; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return size;
    }
}

int pme_default_grid_size(double length, int axis)
{
    return axis == 0 ? 2 * smooth_size((length + 1) / 2) : smooth_size(length);
}

int pme_prolate_grid_size(double least)
{
    const int size = 2 * smooth_size(ceil(least / 2));
    return size == 50 ? 54 : size; /* from 48 to 96, the GPU has FFT kernels of their own for all others */
}
