#include "gb/oracle.h"

#define OFFSET 0.09

/* The share of the shell of radius x that the sphere covers: a cap, whose angle the law of cosines gives. */
static double covered(double x, double r, double s)
{
    return fmin(1, fmax(0, (1 - (x * x + r * r - s * s) / (2 * x * r)) / 2));
}

/* Of covered / x^2, by three-point Gauss-Legendre rules in ln x. */
static double integrate(double from, double to, double r, double s)
{
    if (!(from < to))
        return 0;
    const int panels = 4 + (int)(8 * log(to / from));
    const double width = log(to / from) / panels;
    double sum = 0;
    for (int panel = 0; panel < panels; panel++)
        for (int node = -1; node <= 1; node++) {
            const double x = from * exp(width * (panel + 0.5 + 0.5 * node * sqrt(0.6)));
            sum += (node ? 5 : 8) * covered(x, r, s) / x;
        }
    return sum * width / 18;
}

double oracle_descreening(double r, double a, double s, double cutoff)
{
    if (s < 0) {
        double sum = 0;
        for (int k = 1; k <= 5 && r <= cutoff + s; k++)
            sum += k / (2.0 * k + 1) * pow(s / r, 2 * k + 1) / r;
        return sum;
    }
    const double inner = r > 4 * s ? r - s : a, kink = fmax(inner, fabs(r - s));
    return integrate(inner, fmin(kink, cutoff), r, s) + integrate(kink, fmin(r + s, cutoff), r, s);
}

static double distance(const Synthetic *system, int i, int j)
{
    const DVec between = dvec_sub(system->position[i], system->position[j]);
    return sqrt(dvec_dot(between, between));
}

double oracle_inverse_born(const Synthetic *system, int atom, double *size)
{
    const Topology *topology = &system->given;
    const GbSettings *gb = &system->settings.gb;
    const double radius = topology->gb_radius[atom], a = radius - OFFSET;
    double sum = 0, magnitude = 1 / a;
    for (int j = 0; j < topology->atom_count; j++) {
        const double s = topology->gb_screen[j] * (topology->gb_radius[j] - OFFSET);
        if (j == atom)
            continue;
        const double r = distance(system, atom, j), term = oracle_descreening(r, a, s, gb->radius_cutoff);
        sum += term;
        if (size)
            magnitude +=
                fabs(term) + 1e7 * fabs(oracle_descreening(r * (1 + 1e-7), a, s, gb->radius_cutoff) - term);
    }
    if (size)
        *size = magnitude;
    if (gb->model == 1)
        return 1 / a - sum;
    const double psi = a * sum;
    const double argument =
        gb->model == 2 ? 0.8 * psi + 2.909125 * pow(psi, 3) : psi - 0.8 * psi * psi + 4.85 * pow(psi, 3);
    return 1 / a - tanh(argument) / radius;
}

double oracle_energy(const Synthetic *system, const double *born)
{
    const Topology *topology = &system->given;
    const GbSettings *gb = &system->settings.gb;
    const double kappa = 0.73 * sqrt(0.10806 * gb->salt);
    double energy = 0;
    for (int i = 0; i < topology->atom_count; i++)
        for (int j = 0; j < topology->atom_count; j++) {
            const double r = distance(system, i, j), product = born[i] * born[j];
            const double f = sqrt(r * r + product * exp(-r * r / (4 * product)));
            if (r <= system->settings.cutoff)
                energy -= topology->charge[i] * topology->charge[j] / (2 * f) *
                          (1 / gb->solute_dielectric - exp(-kappa * f) / gb->solvent_dielectric);
        }
    return energy;
}
