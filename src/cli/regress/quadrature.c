#include "cli/regress/quadrature.h"

#include <stdlib.h>

#define NECK_RANGE 6.8 /* beyond contact, A */

/* The share of a shell of radius x that lies in a sphere of radius s at distance r. It is a cap, whose angle
 * the law of cosines gives. */
static double covered_share(double x, double r, double s)
{
    const double cosine = (x * x + r * r - s * s) / (2 * x * r);
    return cosine < -1 ? 1 : cosine > 1 ? 0 : (1 - cosine) / 2;
}

/* Of covered_share / x^2, by six-point Gauss-Legendre rules on panels that grow by half. */
static double integrate(double from, double to, double r, double s)
{
    static const double NODE[] = {0.2386191860831969, 0.6612093864662645, 0.9324695142031521};
    static const double WEIGHT[] = {0.4679139345726910, 0.3607615730481386, 0.1713244923791704};
    double sum = 0;
    while (from < to) {
        const double end = fmin(1.5 * from, to), half = (end - from) / 2;
        for (int n = 0; n < 6; n++) {
            const double x = from + half * (n < 3 ? 1 - NODE[n] : 1 + NODE[n - 3]);
            sum += half * WEIGHT[n % 3] * covered_share(x, r, s) / (x * x);
        }
        from = end;
    }
    return sum;
}

/* The integral of 1/(4 pi x^4) over the sphere, between the core a and the cutoff. As AMBER's models have it,
 * a distant sphere counts whole, and one of negative radius is five terms of a series. */
static double descreening(double r, double a, double s, double cutoff)
{
    if (s < 0) {
        double sum = 0;
        for (int k = 1; k <= 5; k++)
            sum += k / (2.0 * k + 1) * pow(s / r, 2 * k + 1) / r;
        return sum;
    }
    const double inner = r > 4 * s && r + s <= cutoff ? r - s : a, kink = fmax(inner, fabs(r - s));
    return (r < s ? integrate(inner, fmin(kink, cutoff), r, s) : 0) +
           integrate(kink, fmin(r + s, cutoff), r, s);
}

/* What sander adds to that for an engulfed atom, by the wrong signs of two terms. */
static double sander_error(double r, double a, double s)
{
    return r < s - a ? -2 / a - log((s - r) / (s + r)) / (2 * r) : 0;
}

static double born_radius(const Quadrature *quadrature, int atom, double sum)
{
    double *const *parameter = quadrature->parameter;
    const double a = parameter[BW_GB_CORE_RADIUS][atom], psi = a * sum;
    if (quadrature->model == 1)
        return 1 / (1 / a - sum);
    const double argument = parameter[BW_GB_ALPHA][atom] * psi - parameter[BW_GB_BETA][atom] * psi * psi +
                            parameter[BW_GB_GAMMA][atom] * psi * psi * psi;
    return 1 / (1 / a - tanh(argument) / quadrature->radius[atom]);
}

static double distance(const Quadrature *quadrature, int i, int j)
{
    const DVec between = dvec_sub(quadrature->position[i], quadrature->position[j]);
    return sqrt(dvec_dot(between, between));
}

static bw_status descreen_atom(Quadrature *quadrature, const bw_context *context, int i, Error *error)
{
    const double a = quadrature->parameter[BW_GB_CORE_RADIUS][i], *radius = quadrature->radius;
    double sum = 0, sander_excess = 0;
    for (int j = 0; j < quadrature->atom_count; j++) {
        const double r = distance(quadrature, i, j), s = quadrature->parameter[BW_GB_SCREENED_RADIUS][j];
        if (j == i || r > quadrature->radius_cutoff + s)
            continue;
        sum += descreening(r, a, s, quadrature->radius_cutoff);
        sander_excess += sander_error(r, a, s);
        if (quadrature->model >= 7 && r < radius[i] + radius[j] + NECK_RANGE) {
            double peak = 0, height = 0;
            TRY(bw_context_get_gb_neck(context, radius[i], radius[j], &peak, &height, error));
            const double square = (r - peak) * (r - peak);
            sum += height / (1 + square + 0.3 * square * square * square);
        }
    }
    quadrature->born[i] = born_radius(quadrature, i, sum);
    quadrature->sander_born[i] = born_radius(quadrature, i, sum + sander_excess);
    return BW_OK;
}

static bw_status read_settings(const bw_options *options, Quadrature *quadrature, Error *error)
{
    double salt = 0;
    TRY(bw_options_get_real(options, BW_OPTION_CUTOFF, &quadrature->cutoff, error));
    TRY(bw_options_get_real(options, BW_OPTION_GB_RADIUS_CUTOFF, &quadrature->radius_cutoff, error));
    TRY(bw_options_get_real(options, BW_OPTION_GB_SOLUTE_DIELECTRIC, &quadrature->solute_dielectric, error));
    TRY(bw_options_get_real(options, BW_OPTION_GB_SOLVENT_DIELECTRIC, &quadrature->solvent_dielectric,
                            error));
    TRY(bw_options_get_real(options, BW_OPTION_GB_SALT, &salt, error));
    int64_t has_alpb = 0;
    TRY(bw_options_get_int(options, BW_OPTION_GB_ALPB, &has_alpb, error));
    TRY(bw_options_get_real(options, BW_OPTION_GB_SOLUTE_SIZE, &quadrature->solute_size, error));
    if (has_alpb)
        quadrature->alpb_share = 0.571412 * quadrature->solute_dielectric / quadrature->solvent_dielectric;
    quadrature->kappa = 0.73 * sqrt(0.10806 * salt);
    return BW_OK;
}

bw_status quadrature_compute(const Case *subject, const bw_context *context, Quadrature *quadrature,
                             Error *error)
{
    const int atoms = subject->atom_count;
    const size_t length = (size_t)atoms;
    double *block = allocate((4 + BW_GB_GAMMA + 1) * length, sizeof *block, error);
    if (!block)
        return BW_ERROR_MEMORY;
    *quadrature = (Quadrature){.atom_count = atoms,
                               .model = (int)subject->setup.mdin.igb,
                               .position = subject->setup.start.position,
                               .charge = block,
                               .radius = block + length,
                               .born = block + 2 * length,
                               .sander_born = block + 3 * length};
    TRY(read_settings(bw_context_options(context), quadrature, error));
    TRY(bw_system_get_atom_reals(subject->setup.system, BW_ATOM_AMBER_CHARGE, atoms, quadrature->charge,
                                 error));
    TRY(bw_system_get_atom_reals(subject->setup.system, BW_ATOM_GB_RADIUS, atoms, quadrature->radius, error));
    for (int key = 0; key <= BW_GB_GAMMA; key++) {
        quadrature->parameter[key] = block + (size_t)(4 + key) * length;
        TRY(bw_context_get_gb_parameters(context, (bw_gb_parameter)key, atoms, quadrature->parameter[key],
                                         error));
    }
    for (int atom = 0; atom < atoms; atom++)
        TRY(descreen_atom(quadrature, context, atom, error));
    return BW_OK;
}

void quadrature_free(Quadrature *quadrature)
{
    free(quadrature->charge);
    *quadrature = (Quadrature){0};
}

double quadrature_energy(const Quadrature *quadrature, const double *born)
{
    double energy = 0;
    for (int i = 0; i < quadrature->atom_count; i++)
        for (int j = 0; j <= i; j++) {
            const double r = distance(quadrature, i, j), product = born[i] * born[j];
            if (r > quadrature->cutoff)
                continue;
            const double f = sqrt(r * r + product * exp(-r * r / (4 * product)));
            const double screening = 1 / quadrature->solute_dielectric -
                                     exp(-quadrature->kappa * f) / quadrature->solvent_dielectric;
            const double share = quadrature->alpb_share,
                         inverse = (1 / f + share / quadrature->solute_size) / (1 + share);
            energy -=
                (i == j ? 0.5 : 1) * quadrature->charge[i] * quadrature->charge[j] * screening * inverse;
        }
    return energy;
}
