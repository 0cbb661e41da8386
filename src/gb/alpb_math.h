/* The analytical linearised Poisson-Boltzmann model; Sigalov, Fenley and Onufriev (2006). With a = 0.571412
 * times the ratio of the dielectrics, GB's factor 1/f becomes (1/f + a/size) / (1 + a). */
#ifndef BW_GB_ALPB_MATH_H
#define BW_GB_ALPB_MATH_H

#include "core/settings.h"
#include "gb/gb_math.h"

typedef struct Alpb {
    double charge_factor; /* 1 / (1 + a); as in sander, it scales Coulomb's term too, but not the 1-4 pairs */
    double shift;         /* a / size */
} Alpb;

/* {1, 0} without the term. */
static inline Alpb alpb_of(const Settings *settings)
{
    const GbSettings *gb = &settings->gb;
    const double a =
        settings_have_alpb(settings) ? 0.571412 * (gb->solute_dielectric / gb->solvent_dielectric) : 0;
    const Alpb alpb = {1 / (1 + a), a > 0 ? a / gb->solute_size : 0};
    return alpb;
}

/* Takes the place of gb_pair. qq includes the charge factor. */
BW_INLINE GbPair alpb_pair(PMEFloat r2, PMEFloat qq, PMEFloat born_product, PMEFloat kappa,
                           PMEFloat dielectric_ratio, PMEFloat shift)
{
    GbPair pair = gb_pair(r2, qq, born_product, kappa, dielectric_ratio);
    const PMEFloat damping = real_exp(-r2 / (4 * born_product));
    const PMEFloat f = real_sqrt(r2 + born_product * damping);
    const PMEFloat screened = dielectric_ratio * real_exp(-kappa * f);
    const PMEFloat slope = -qq * shift * kappa * screened / f; /* E'/f */
    pair.term.energy -= qq * shift * (1 - screened);
    pair.term.scale -= slope * (1 - damping / 4);
    pair.born_force += slope * damping * (born_product + r2 / 4);
    return pair;
}

#endif
