#include "gb/model.h"

#include <string.h>

typedef struct ElementParameters {
    double screen, alpha, beta, gamma;
} ElementParameters;

enum {
    HYDROGEN,
    CARBON,
    NITROGEN,
    OXYGEN,
    SULFUR,
    PHOSPHORUS,
    OTHER_ELEMENT,
    ELEMENTS
};

/* igb=7; Mongan, Simmerling, McCammon, Case and Onufriev (2007) */
static const double GBN_SCREEN[ELEMENTS] = {
    1.09085413633, 0.484353823306, 0.700147318409, 1.06557401132, 0.602256336067, 0.5, 0.5};

/* igb=8; Nguyen, Roe and Simmerling (2013) */
static const ElementParameters GBN2[ELEMENTS] = {[HYDROGEN] = {1.425952, 0.788440, 0.798699, 0.437334},
                                                 [CARBON] = {1.058554, 0.733756, 0.506378, 0.205844},
                                                 [NITROGEN] = {0.733599, 0.503364, 0.316828, 0.192915},
                                                 [OXYGEN] = {1.061039, 0.867814, 0.876635, 0.387882},
                                                 [SULFUR] = {-0.703469, 0.867814, 0.876635, 0.387882},
                                                 [PHOSPHORUS] = {0.5, 0.418365, 0.290054, 0.1064245},
                                                 [OTHER_ELEMENT] = {0.5, 1.0, 0.8, 4.851}};

/* igb=8 in nucleic acids; Nguyen, Perez, Bermeo and Simmerling (2015) */
static const ElementParameters GBN2_NUCLEIC[ELEMENTS] = {
    [HYDROGEN] = {1.696538, 0.537050, 0.362861, 0.116704},
    [CARBON] = {1.268902, 0.331670, 0.196842, 0.093422},
    [NITROGEN] = {1.4259728, 0.686311, 0.463189, 0.138722},
    [OXYGEN] = {0.1840098, 0.606344, 0.463006, 0.142262},
    [SULFUR] = {0.5, 0.606344, 0.463006, 0.142262},
    [PHOSPHORUS] = {1.5450597, 0.418365, 0.290054, 0.1064245},
    [OTHER_ELEMENT] = {0.5, 1.0, 0.8, 4.851}};

static int element_row(int atomic_number)
{
    static const int ATOMIC_NUMBER[OTHER_ELEMENT] = {1, 6, 7, 8, 16, 15};
    int row = 0;
    while (row < OTHER_ELEMENT && ATOMIC_NUMBER[row] != atomic_number)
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
        model.neck_scale = gb->model == 7 ? 0.361825 : 0.826836;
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

static ElementParameters parameters_of(const Topology *topology, int model, int atom)
{
    if (model == 8) {
        const int row = element_row(topology->atomic_number[atom]);
        return is_nucleic(topology, atom) ? GBN2_NUCLEIC[row] : GBN2[row];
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
    const ElementParameters parameters = parameters_of(topology, settings->gb.model, atom);
    const double radius = topology->gb_radius[atom], core = radius - model.offset;
    return (GbAtom){.radius = radius,
                    .core = core,
                    .screen = parameters.screen * core,
                    .alpha = parameters.alpha,
                    .beta = parameters.beta,
                    .gamma = parameters.gamma,
                    .neck_row = model.neck_scale > 0 ? gb_neck_row(radius) : 0};
}
