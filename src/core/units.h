/* AMBER's units and constants. Lengths are in A, energies in kcal/mol, masses in amu. Inside the library a
 * charge is in e times CHARGE_FACTOR, so that Coulomb's law is q q / r, and time is in 1/TIME_FACTOR ps. */
#ifndef BW_CORE_UNITS_H
#define BW_CORE_UNITS_H

#define PI 3.14159265358979323846
#define CHARGE_FACTOR 18.2223
#define TIME_FACTOR 20.455
#define BOLTZMANN (8.31441e-3 / 4.184)            /* kcal/mol/K */
#define BAR_PER_PRESSURE_UNIT (16604.345 * 4.184) /* bar in 1 kcal/mol/A^3 */
#define DENSITY_FACTOR (1 / 0.602204)             /* g/cm^3 in 1 amu/A^3 */

#endif
