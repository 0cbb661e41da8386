#include "io/element.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/text.h"

/* IUPAC's abridged standard atomic weights, by atomic number. */
static const struct {
    char symbol[3];
    double mass;
} element[] = {{"EP", 0},      {"H", 1.008},   {"He", 4.003},  {"Li", 6.94},   {"Be", 9.012},  {"B", 10.81},
               {"C", 12.011},  {"N", 14.007},  {"O", 15.999},  {"F", 18.998},  {"Ne", 20.18},  {"Na", 22.99},
               {"Mg", 24.305}, {"Al", 26.982}, {"Si", 28.085}, {"P", 30.974},  {"S", 32.06},   {"Cl", 35.45},
               {"Ar", 39.95},  {"K", 39.098},  {"Ca", 40.078}, {"Sc", 44.956}, {"Ti", 47.867}, {"V", 50.942},
               {"Cr", 51.996}, {"Mn", 54.938}, {"Fe", 55.845}, {"Co", 58.933}, {"Ni", 58.693}, {"Cu", 63.546},
               {"Zn", 65.38},  {"Ga", 69.723}, {"Ge", 72.63},  {"As", 74.922}, {"Se", 78.971}, {"Br", 79.904},
               {"Kr", 83.798}, {"Rb", 85.468}, {"Sr", 87.62},  {"Y", 88.906},  {"Zr", 91.224}, {"Nb", 92.906},
               {"Mo", 95.95},  {"Tc", 98},     {"Ru", 101.07}, {"Rh", 102.91}, {"Pd", 106.42}, {"Ag", 107.87},
               {"Cd", 112.41}, {"In", 114.82}, {"Sn", 118.71}, {"Sb", 121.76}, {"Te", 127.6},  {"I", 126.9},
               {"Xe", 131.29}, {"Cs", 132.91}, {"Ba", 137.33}, {"La", 138.91}, {"Ce", 140.12}, {"Pr", 140.91},
               {"Nd", 144.24}, {"Pm", 145},    {"Sm", 150.36}, {"Eu", 151.96}, {"Gd", 157.25}, {"Tb", 158.93},
               {"Dy", 162.5},  {"Ho", 164.93}, {"Er", 167.26}, {"Tm", 168.93}, {"Yb", 173.05}, {"Lu", 174.97},
               {"Hf", 178.49}, {"Ta", 180.95}, {"W", 183.84},  {"Re", 186.21}, {"Os", 190.23}, {"Ir", 192.22},
               {"Pt", 195.08}, {"Au", 196.97}, {"Hg", 200.59}, {"Tl", 204.38}, {"Pb", 207.2},  {"Bi", 208.98},
               {"Po", 209},    {"At", 210},    {"Rn", 222},    {"Fr", 223},    {"Ra", 226},    {"Ac", 227},
               {"Th", 232.04}, {"Pa", 231.04}, {"U", 238.03},  {"Np", 237},    {"Pu", 244}};

enum {
    ELEMENT_COUNT = sizeof element / sizeof *element
};

#define MASS_TOLERANCE 0.6    /* amu between a force field's mass and the table's */
#define UNITED_HYDROGENS 4.1  /* amu that a united atom or a heavy isotope may add */
#define HEAVIEST_HYDROGEN 6.5 /* amu, after repartitioning */

const char *element_symbol(int atomic_number)
{
    return element[atomic_number > 0 && atomic_number < ELEMENT_COUNT ? atomic_number : 0].symbol;
}

/* Old PDB names such as 1HB put a digit first. */
static Span name_letters(const Topology *topology, int atom)
{
    const char *name = topology->atom_name[atom].text;
    while (is_digit(*name))
        name++;
    return span_of(name);
}

static int is_hydrogen(const Topology *topology, int atom)
{
    const Span name = name_letters(topology, atom);
    const double mass = topology->mass[atom];
    if (topology->atomic_number[atom] > 0)
        return topology->atomic_number[atom] == 1;
    if (span_is(name, "He") && fabs(mass - element[2].mass) < 0.005)
        return 0;
    if (span_starts_with(name, "H") || span_starts_with(name, "D"))
        return mass > 0 && mass < HEAVIEST_HYDROGEN;
    return fabs(mass - element[1].mass) < 0.1;
}

/* `restored` is the atom's mass with hydrogen mass repartitioning undone. */
static int guess_heavy(Span name, double mass, double restored)
{
    int by_letter = 0, nearest = 2;
    for (int z = 2; z < ELEMENT_COUNT; z++) {
        const double excess = restored - element[z].mass;
        if (fabs(excess) < fabs(restored - element[nearest].mass))
            nearest = z;
        if (!span_starts_with(name, element[z].symbol))
            continue;
        const int fits = fabs(excess) < MASS_TOLERANCE || fabs(mass - element[z].mass) < MASS_TOLERANCE;
        if (element[z].symbol[1] && fits)
            return z;
        if (!element[z].symbol[1] && (fits || (excess > 0 && excess < UNITED_HYDROGENS)))
            by_letter = z;
    }
    return by_letter ? by_letter : nearest;
}

bw_status element_guess_missing(Topology *topology, Error *error)
{
    double *restored = duplicate(topology->mass, (size_t)topology->atom_count, sizeof *restored, error);
    if (!restored)
        return BW_ERROR_MEMORY;
    for (int b = 0; b < topology->bond_count; b++)
        for (int side = 0; side < 2; side++) {
            const int atom = topology->bond[b].atom[side], other = topology->bond[b].atom[1 - side];
            if (is_hydrogen(topology, other))
                restored[atom] += topology->mass[other] - element[1].mass;
        }
    int guessed = 0, first = 0;
    for (int i = 0; i < topology->atom_count; i++) {
        if (topology->atomic_number[i] > 0)
            continue;
        if (topology->mass[i] == 0 || strcmp(topology->atom_type_name[i].text, "EP") == 0)
            topology->atomic_number[i] = 0;
        else if (is_hydrogen(topology, i))
            topology->atomic_number[i] = 1;
        else
            topology->atomic_number[i] =
                guess_heavy(name_letters(topology, i), topology->mass[i], restored[i]);
        if (topology->atomic_number[i] > 0 && guessed++ == 0)
            first = i;
    }
    free(restored);
    if (guessed > 0)
        (void)snprintf(topology->element_warning, sizeof topology->element_warning,
                       "ATOMIC_NUMBER gives no element for %d atom%s, so it was guessed from the name and "
                       "the mass, as %s for %s. "
                       "Elements matter to igb=7 and 8, gbsa, rigid water and @/ masks. ParmEd's "
                       "\"addAtomicNumber\" writes the section.",
                       guessed, guessed == 1 ? "" : "s", element_symbol(topology->atomic_number[first]),
                       topology_describe_atom(topology, first).text);
    return BW_OK;
}
