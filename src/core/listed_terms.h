/* The terms that a topology lists one by one: bonded terms, 1-4 pairs and restraints. One table describes
 * them, and drives the topology's lists, their copying, checking, replication and filtering, and both back
 * ends. A new term of a known form needs a row. A new form also needs a struct here, and its case in the
 * switches of src/bonded, which the compiler points out. */
#ifndef BW_CORE_LISTED_TERMS_H
#define BW_CORE_LISTED_TERMS_H

#include "core/energy.h"
#include "core/status.h"
#include "core/vector.h"

/* Each form has a struct, which begins with the term's atoms and ends with its real parameters. */
typedef enum TermForm {
    FORM_BOND,
    FORM_ANGLE,
    FORM_TORSION,
    FORM_IMPROPER,
    FORM_PAIR14,
    FORM_CMAP,
    FORM_RESTRAINT
} TermForm;

/* k (r - length)^2; also a Urey-Bradley term */
typedef struct Bond {
    int atom[2];
    int has_hydrogen;
    double k, length;
} Bond;

/* k (theta - angle)^2 */
typedef struct Angle {
    int atom[3];
    int has_hydrogen;
    double k, angle;
} Angle;

/* k (1 + cos(periodicity phi - phase)) */
typedef struct Torsion {
    int atom[4];
    int has_hydrogen;
    int periodicity;
    double k, phase;
} Torsion;

/* k (phi - angle)^2 */
typedef struct Improper {
    int atom[4];
    double k, angle;
} Improper;

/* The scales multiply: 1/1.2 and 1/2 in AMBER's protein force fields. */
typedef struct Pair14 {
    int atom[2];
    double coulomb_scale, lj_scale;
} Pair14;

typedef struct Cmap {
    int atom[5];
    int map;
} Cmap;

/* weight |r - reference|^2 */
typedef struct Restraint {
    int atom;
    double weight;
    DVec reference;
    DVec from_centre; /* of its molecule in the reference structure; see restraints_anchor in md/dynamics.h */
} Restraint;

/* The columns: the kind, after BONDED_; its list in a Topology, with list##_count terms; their struct and
 * form; the numbers of atoms and of real parameters; whether the first parameter is a force constant, so that
 * a term with 0 can be dropped; the energy slot; the bit of Settings.terms; and the name in messages.
 * The slowest kinds come first, so that a GPU starts them first. Restraints stay last: the back ends add them
 * apart, because they count neither in the virial nor in the net force. */
/* clang-format off */
#define LISTED_TERMS(ROW)                                                                                    \
    ROW(CMAP,         cmap,         Cmap,      CMAP,      5, 0, 0, CMAP,         CMAP,      "CMAP term")     \
    ROW(TORSION,      torsion,      Torsion,   TORSION,   4, 2, 1, TORSION,      TORSION,   "torsion")       \
    ROW(IMPROPER,     improper,     Improper,  IMPROPER,  4, 2, 1, IMPROPER,     TORSION,   "improper")      \
    ROW(ANGLE,        angle,        Angle,     ANGLE,     3, 2, 1, ANGLE,        ANGLE,     "angle")         \
    ROW(PAIR14,       pair14,       Pair14,    PAIR14,    2, 2, 0, LJ_14,        PAIR_14,   "1-4 pair")      \
    ROW(BOND,         bond,         Bond,      BOND,      2, 2, 1, BOND,         BOND,      "bond")          \
    ROW(UREY_BRADLEY, urey_bradley, Bond,      BOND,      2, 2, 1, UREY_BRADLEY, BOND,      "Urey-Bradley term") \
    ROW(RESTRAINT,    restraint,    Restraint, RESTRAINT, 1, 7, 0, RESTRAINT,    RESTRAINT, "restraint")
/* clang-format on */

typedef enum BondedKind {
#define ROW(KIND, ...) BONDED_##KIND,
    LISTED_TERMS(ROW)
#undef ROW
    BONDED_KINDS
} BondedKind;

/* A row of the table, for host code. */
typedef struct ListedTerm {
    const char *name;
    size_t size; /* of a term's struct */
    TermForm form;
    int atom_count, parameter_count, has_force_constant;
    EnergyTerm energy;
    unsigned term_bit;
} ListedTerm;

BW_BEGIN_C
extern const ListedTerm LISTED_TERM[BONDED_KINDS];
BW_END_C

/* Three of the columns as functions, which device code can call too. */

BW_INLINE int listed_atom_count(int kind)
{
#define ROW(KIND, list, Type, FORM, atoms, ...) kind == BONDED_##KIND ? (atoms):
    return LISTED_TERMS(ROW) 0; /* NOLINT(bugprone-branch-clone) */
#undef ROW
}

BW_INLINE TermForm listed_form(int kind)
{
#define ROW(KIND, list, Type, FORM, ...) kind == BONDED_##KIND ? FORM_##FORM:
    return LISTED_TERMS(ROW) FORM_RESTRAINT; /* NOLINT(bugprone-branch-clone) */
#undef ROW
}

BW_INLINE EnergyTerm listed_energy(int kind)
{
#define ROW(KIND, list, Type, FORM, atoms, parameters, has_k, SLOT, ...)                                     \
    kind == BONDED_##KIND ? ENERGY_##SLOT:
    return LISTED_TERMS(ROW) ENERGY_RESTRAINT; /* NOLINT(bugprone-branch-clone) */
#undef ROW
}

/* A topology's terms of one kind. */
typedef struct TermList {
    const ListedTerm *row;
    void *terms;
    int count;
} TermList;

static inline void *term_at(const TermList *list, int index)
{
    return (char *)list->terms + (size_t)index * list->row->size;
}

static inline int *term_atoms(const TermList *list, int index)
{
    return (int *)term_at(list, index);
}

static inline double *term_parameters(const TermList *list, int index)
{
    return (double *)term_at(list, index + 1) - list->row->parameter_count;
}

#endif
