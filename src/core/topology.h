/* A system's force field, free of AMBER's file conventions: indices count from 0, each term carries its own
 * parameters, and angles are in radians. A topology owns its arrays; one that is absent is NULL. */
#ifndef BW_CORE_TOPOLOGY_H
#define BW_CORE_TOPOLOGY_H

#include "core/listed_terms.h"
#include "core/nmr_restraint.h"

typedef struct Label {
    char text[8]; /* without blanks, NUL-terminated */
} Label;

typedef struct CmapGrid {
    int resolution;
    double *energy; /* [phi][psi], both from -180 degrees */
} CmapGrid;

/* A massless site at parent + along z + across y, where e1 and e2 are unit vectors from the parent to the
 * frame atoms, z = unit(e1 + e2) and y = unit((e2 - e1) x z). */
typedef struct ExtraPoint {
    int atom, parent, frame[2];
    double along, across;
} ExtraPoint;

/* A distance that dynamics holds fixed. */
typedef struct Constraint {
    int atom[2];
    double length;
} Constraint;

/* An atom in the spanning trees of the molecules (force/images.h), which are listed depth first. */
typedef struct TreeNode {
    int atom;
    int parent, root,
        end;       /* nodes: -1 for a root's parent; `end` follows the last that hangs from this one */
    int restraint; /* on the root, or -1 */
    float reach;   /* A; the link to the parent takes no image that is longer */
} TreeNode;

/* A link that is in no tree. */
typedef struct RingClosure {
    int atom[2];
    float reach;
    int must_be_whole; /* for a constraint or a barostat */
} RingClosure;

/* An atom's part in targeted dynamics. */
typedef struct TargetAtom {
    DVec position;
    int is_fitted, is_counted;
} TargetAtom;

/* Two atoms, of regions 1 and 2, that are one particle. The first has its mass, and the second follows it. */
typedef struct Twins {
    int atom[2];
} Twins;

typedef struct Topology {
    int atom_count;
    double *charge; /* e times CHARGE_FACTOR */
    double *mass;
    int *atomic_number; /* 0 for an extra point; guessed where a file lacks it */
    Label *atom_name, *atom_type_name;
    Label *tree_class;             /* AMBER's M, S, B, E, 3..., which only GROUP input uses */
    unsigned char *ends_series;    /* in the 1-4 pair of a prmtop's torsion with a negative periodicity */
    double *gb_radius, *gb_screen; /* as given, NaN included: GB's set-up checks them */
    char radius_set[81];
    /* What the reader of a prmtop had to assume; empty if nothing. */
    char file_warning[BW_MESSAGE_SIZE], element_warning[BW_MESSAGE_SIZE];

    int *named_molecule; /* per atom, below atom_count; NULL unless a host has named the molecules */
    int exclusions_join_molecules; /* as bonds do */

    int *is_frozen,
        *is_unconstrained; /* per atom; once prepared, the first is NULL unless an atom is frozen */
    TargetAtom *target;    /* per atom */

    /* Per atom; the first is NULL unless the system is alchemical. Region 1 or 2 is in that end state alone,
     * and 0 in both. */
    int *ti_region, *is_soft;

    int residue_count;
    int *residue_start; /* residue_count + 1 entries */
    Label *residue_name;

    /* a/r^12 - b/r^6 - c/r^4, in square tables [type_i * lj_type_count + type_j] */
    int lj_type_count;
    int *lj_type;
    double *lj_a, *lj_b;
    double *lj_c;            /* NULL without a 12-6-4 term */
    double *lj14_a, *lj14_b; /* NULL if 1-4 pairs use lj_a and lj_b */

    /* Atom i excludes exclusion[exclusion_start[i] .. exclusion_start[i + 1]): ascending, without i itself,
     * and each pair listed under both its atoms. 1-4 pairs are among them. */
    int *exclusion_start, *exclusion;

    /* A list and its count for each listed term: bond and bond_count, angle and angle_count... */
#define ROW(KIND, list, Type, ...)                                                                           \
    Type *list; /* NOLINT(bugprone-macro-parentheses) */                                                     \
    int list##_count;
    LISTED_TERMS(ROW)
#undef ROW

    int nmr_count, nmr_point_count, nmr_member_count;
    NmrRestraint *nmr;
    NmrMember *nmr_member;

    int cmap_grid_count;
    CmapGrid *cmap_grid;

    int box_kind;    /* a prmtop's IFBOX: 0 if it was built without a cell */
    int is_chamber;  /* converted from CHARMM */
    int from_prmtop; /* so sander's rules for rebuilding exclusions and 1-4 pairs apply */

    /* The rest is derived by topology_prepare (force/prepare.h), and empty before. */
    int extra_point_count;
    ExtraPoint *extra_point;
    int twin_count;
    Twins *twins;
    int frozen_count; /* of the atoms that are no extra points */
    int constraint_count;
    Constraint *constraint;
    /* Molecule m is molecule_atom[molecule_start[m] .. molecule_start[m + 1]), ascending. */
    int molecule_count;
    int *molecule_start, *molecule_atom;
    int *molecule_of; /* per atom */
    TreeNode *tree;   /* one for each atom; NULL without a cell */
    int closure_count;
    RingClosure *closure;
    int callback_count, *callback_atom; /* of Settings.callback */
    int has_remote_terms; /* a bonded term or an excluded pair has atoms that a few bonds do not join */
} Topology;

/* The arrays that are given with one entry for each atom. */
/* clang-format off */
#define ATOM_ARRAYS(X)                                                                                       \
    X(charge) X(mass) X(atomic_number) X(atom_name) X(atom_type_name) X(tree_class) X(ends_series)           \
    X(gb_radius) X(gb_screen) X(named_molecule) X(lj_type) X(is_frozen) X(is_unconstrained) X(target)           \
    X(ti_region) X(is_soft)
/* clang-format on */

enum {
    ATOM_DESCRIPTION_SIZE = 64
};

typedef struct AtomDescription {
    char text[ATOM_DESCRIPTION_SIZE];
} AtomDescription;

static inline int atom_is_frozen(const Topology *topology, int atom)
{
    return topology->is_frozen && topology->is_frozen[atom];
}

static inline int atom_is_soft(const Topology *topology, int atom)
{
    return topology->is_soft && topology->is_soft[atom];
}

/* One past the last of an NMR restraint's members. */
static inline int nmr_members_end(const Topology *topology, int restraint)
{
    return restraint + 1 < topology->nmr_count ? topology->nmr[restraint + 1].first_member
                                               : topology->nmr_member_count;
}

/* The atoms that dynamics moves by their own masses: all but extra points and second twins. */
static inline int particle_count(const Topology *topology)
{
    return topology->atom_count - topology->extra_point_count - topology->twin_count;
}

BW_BEGIN_C

/* Frees the arrays and zeroes the struct. */
void topology_free(Topology *topology);
bw_status topology_copy(const Topology *topology, Topology *to, Error *error);

/* Lays a topology out in one block, for another process of this program, and returns its size. With `block`
 * NULL it only returns the size. */
size_t topology_pack(const Topology *topology, void *block);
/* The result's arrays lie in the block, so it is not to be freed. */
void topology_unpack(void *block, Topology *topology);

/* `kind` is a BondedKind. The second only stores the pointer and the count, and frees nothing. */
TermList topology_terms(const Topology *topology, int kind);
void topology_set_terms(Topology *topology, int kind, void *terms, int count);

/* Checks every index and that every parameter but the GB radii and screening factors is finite. */
bw_status topology_validate(const Topology *topology, Error *error);

/* Replaces the exclusions by these pairs, given in any order and with any repeats. */
bw_status topology_set_exclusions(Topology *topology, const int (*pair)[2], size_t count, Error *error);

/* Adds a last Lennard-Jones type, which has no terms with any. */
bw_status topology_add_empty_type(Topology *topology, Error *error);

/* -1 if the topology has no residues. */
int topology_residue_of(const Topology *topology, int atom);

/* "atom 12 (HB1 of ALA 2)", counting from 1; "atom 12" if the topology has no names. */
AtomDescription topology_describe_atom(const Topology *topology, int atom);

BW_END_C

#endif
