#include "gb/model.h"

#include <string.h>

typedef struct ElementParameters {
    double screen, alpha, beta, gamma;
} ElementParameters;

enum {
    ELEMENTS = GB_OTHER_ELEMENT + 1
};

/* igb=7; Mongan, Simmerling, McCammon, Case and Onufriev (2007) */
static const double GBN_SCREEN[ELEMENTS] = {
    1.09085413633, 0.484353823306, 0.700147318409, 1.06557401132, 0.5, 0.602256336067, 0.5};

/* igb=8 in nucleic acids, and of other elements anywhere; Nguyen, Perez, Bermeo and Simmerling (2015) */
static const ElementParameters GBN2_NUCLEIC[ELEMENTS] = {
    [GB_HYDROGEN] = {1.696538, 0.537050, 0.362861, 0.116704},
    [GB_CARBON] = {1.268902, 0.331670, 0.196842, 0.093422},
    [GB_NITROGEN] = {1.4259728, 0.686311, 0.463189, 0.138722},
    [GB_OXYGEN] = {0.1840098, 0.606344, 0.463006, 0.142262},
    [GB_SULFUR] = {0.5, 0.606344, 0.463006, 0.142262},
    [GB_PHOSPHORUS] = {1.5450597, 0.418365, 0.290054, 0.1064245},
    [GB_OTHER_ELEMENT] = {0.5, 1.0, 0.8, 4.851}};

static int element_row(int atomic_number)
{
    static const int ATOMIC_NUMBER[GB_OTHER_ELEMENT] = {1, 6, 7, 8, 15, 16};
    int row = 0;
    while (row < GB_OTHER_ELEMENT && ATOMIC_NUMBER[row] != atomic_number)
        row++;
    return row;
}

static int is_nucleic(const Topology *topology, int atom)
{
    static const char NAMES[][4] = {"A",   "A3",  "A5",  "AN",  "C",   "C3",  "C5",  "CN",  "G",   "G3",
                                    "G5",  "GN",  "U",   "U3",  "U5",  "UN",  "DA",  "DA3", "DA5", "DAN",
                                    "DC",  "DC3", "DC5", "DCN", "DG",  "DG3", "DG5", "DGN", "DT",  "DT3",
                                    "DT5", "DTN", "AF2", "AF3", "AF5", "CF2", "CF3", "CF5", "CFZ", "GF2",
                                    "GF3", "GF5", "UF2", "UF3", "UF5", "UFT", "8OG", "AP",  "CAP", "CP",
                                    "DAP", "MC3", "MC5", "MG3", "MG5", "NAM", "NM5", "OMC", "OMG", "SIC"};
    const int residue = topology_residue_of(topology, atom);
    if (residue < 0 || !topology->residue_name)
        return 0;
    for (size_t n = 0; n < sizeof NAMES / sizeof NAMES[0]; n++)
        if (strcmp(topology->residue_name[residue].text, NAMES[n]) == 0)
            return 1;
    return 0;
}

GbModel gb_model(const Settings *settings)
{
    GbModel model = {.has_coulomb = (settings->terms & TERM_COULOMB) != 0,
                     .has_lj = (settings->terms & TERM_LJ) != 0,
                     .charge_scale = 1};
    if (settings->solvent != SOLVENT_GB)
        return model;
    const GbSettings *gb = &settings->gb;
    model.has_born_radii = gb->model != 6 && (settings->terms & TERM_GB);
    model.has_surface = gb->surface && (settings->terms & TERM_SURFACE);
    model.rescales = gb->model != 1;
    model.screens_by_element = gb->model >= 7;
    model.offset = gb->model == 8 ? 0.195141 : 0.09;
    if (gb->offset >= 0)
        model.offset = gb->offset;
    if (gb->model >= 7)
        model.neck_scale = gb->neck_scale >= 0 ? gb->neck_scale : gb_own_neck_scale(gb->model);
    model.radius_cutoff = gb->radius_cutoff;
    model.charge_scale = 1 / sqrt(gb->solute_dielectric);
    model.dielectric_ratio = gb->solute_dielectric / gb->solvent_dielectric;
    /* Debye's constant in water at 298.15 K, scaled down for the layer that ions cannot enter. */
    model.kappa = 0.73 * sqrt(0.10806 * gb->salt);
    return model;
}

int gb_neck_row(double radius)
{
    const double place = 20 * (radius - 1);
    return place > -0.5 && place < NECK_RADII - 0.5 ? (int)round(place) : -1;
}

static ElementParameters parameters_of(const Topology *topology, const GbSettings *gb, int atom)
{
    const int model = gb->model;
    if (model == 8) {
        const int row = element_row(topology->atomic_number[atom]);
        const int like = row == GB_SULFUR ? GB_OXYGEN : row;
        if (row == GB_OTHER_ELEMENT || is_nucleic(topology, atom))
            return GBN2_NUCLEIC[row];
        return (ElementParameters){gb->screen[row], gb->alpha[like], gb->beta[like], gb->gamma[like]};
    }
    if (model == 7)
        return (ElementParameters){GBN_SCREEN[element_row(topology->atomic_number[atom])], 1.09511284,
                                   1.90792938, 2.50798245};
    if (model == 5)
        return (ElementParameters){topology->gb_screen[atom], 1.0, 0.8, 4.85};
    if (model == 2)
        return (ElementParameters){topology->gb_screen[atom], 0.8, 0, 2.909125};
    return (ElementParameters){topology->gb_screen[atom], 0, 0, 0};
}

GbAtom gb_atom(const Topology *topology, const Settings *settings, int atom)
{
    const GbModel model = gb_model(settings);
    const ElementParameters parameters = parameters_of(topology, &settings->gb, atom);
    const double radius = topology->gb_radius[atom], core = radius - model.offset;
    return (GbAtom){.radius = radius,
                    .core = core,
                    .screen = parameters.screen * core,
                    .alpha = parameters.alpha,
                    .beta = parameters.beta,
                    .gamma = parameters.gamma,
                    .neck_row = model.neck_scale > 0 ? gb_neck_row(radius) : 0};
}
