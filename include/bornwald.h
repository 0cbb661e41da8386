/* bornwald: PME and generalized-Born molecular dynamics kernels. The public C interface.
 *
 * A host describes a force field in a bw_system and a method in bw_options, and makes from them a bw_context,
 * which holds positions, velocities and a cell on one device. Then it either asks for forces at each step of
 * its own loop (bw_context_compute) or hands the loop over (bw_context_advance).
 *
 * Units: A, kcal/mol, amu, ps, K, bar and radians; a cell's angles are in degrees. Velocities are in AMBER's
 * unit, the one in which m v^2 is in kcal/mol: times BW_TIME_FACTOR they are in A/ps.
 * Arrays: indices count from 0, and a vector per atom is double[atom_count][3]. Each array comes with its
 * count, which is checked. The library keeps no pointer to a host's array.
 * Errors: a call that can fail returns a status and, unless `error` is NULL, leaves a message there. A
 * refused call changes nothing. After BW_ERROR_DEVICE or BW_ERROR_MEMORY a context can at least be destroyed.
 * Threads: the library has no global state. Any number of threads may read one object through a const
 * pointer; a call that changes an object must be the only call on it.
 * Arithmetic: a call masks the host's floating-point traps and rounds to nearest, on OpenMP's threads too,
 * and then puts the host's environment back. Compatibility: functions and enumerators are only ever added. A
 * _COUNT enumerator grows, and the library accepts the counts of earlier releases. */
#ifndef BORNWALD_H
#define BORNWALD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define BW_API __attribute__((visibility("default")))
#else
#define BW_API
#endif

#define BW_CHARGE_FACTOR 18.2223 /* AMBER's charges are in e times this */
#define BW_TIME_FACTOR 20.455    /* AMBER's units of time in a picosecond */

enum {
    BW_MESSAGE_SIZE = 2048,
    BW_TEXT_SIZE = 256 /* of every `text` argument that a call fills, with its final NUL */
};

/* ---- Errors and version ---- */

/* The outcome of a call. */
typedef enum bw_status {
    BW_OK = 0,
    BW_ERROR_ARGUMENT = 1,    /* a null pointer, a wrong size, a value out of range */
    BW_ERROR_ORDER = 2,       /* a call that needs another call first */
    BW_ERROR_INPUT = 3,       /* a malformed file, or a system that has no answer */
    BW_ERROR_UNSUPPORTED = 4, /* a feature that this release or this build lacks */
    BW_ERROR_IO = 5,          /* a file could not be read or written */
    BW_ERROR_MEMORY = 6,      /* host or GPU memory ran out */
    BW_ERROR_DEVICE = 7,      /* no such GPU, or CUDA failed */
    BW_ERROR_UNSTABLE = 8,    /* the system blew up; the context holds the last good state */
    BW_ERROR_COMMUNICATION = 9,
    BW_ERROR_CALLBACK = 10 /* the host's callback stopped a step; the context holds the state before it */
} bw_status;

/* Meaningful after a call that failed. The only struct in the interface; its layout is final. */
typedef struct bw_error {
    bw_status status;
    char message[BW_MESSAGE_SIZE];
} bw_error;

/* The library's release, as "1.2.3". */
BW_API const char *bw_version(void);

/* The CUDA toolkit of this build, as 13000 for 13.0; 0 without CUDA. */
BW_API int bw_cuda_version(void);

/* ---- Devices ---- */

/* A device is a CUDA ordinal, from 0, or one of these. */
enum {
    BW_DEVICE_CPU = -1,
    BW_DEVICE_NONE = -2 /* a context that is checked and answers queries about its set-up, but cannot run */
};

typedef enum bw_device_int {
    BW_DEVICE_COMPUTE_CAPABILITY = 0, /* 90 for sm_90 */
    BW_DEVICE_MULTIPROCESSORS = 1,
    BW_DEVICE_MEMORY_BYTES = 2,
    BW_DEVICE_DRIVER_VERSION = 3 /* the newest CUDA that the driver runs, as 13000 */
} bw_device_int;

typedef enum bw_device_text {
    BW_DEVICE_NAME = 0,
    BW_DEVICE_PCI_BUS_ID = 1
} bw_device_text;

/* GPUs that CUDA_VISIBLE_DEVICES leaves. If there are none, `why_none` (or NULL) says why. */
BW_API int bw_device_count(bw_error *why_none);

BW_API bw_status bw_device_get_int(int device, bw_device_int key, int64_t *value, bw_error *error);
BW_API bw_status bw_device_get_text(int device, bw_device_text key, char *text, bw_error *error);

/* Starts CUDA on a GPU, as the first context would. Call it from a second thread while you read files. */
BW_API bw_status bw_device_warm_up(int device, bw_error *error);

/* ---- Systems: a force field ---- */

typedef struct bw_system bw_system;

typedef enum bw_atom_real {
    BW_ATOM_CHARGE = 0,       /* e */
    BW_ATOM_AMBER_CHARGE = 1, /* the same times BW_CHARGE_FACTOR, which passes in and out bit for bit */
    BW_ATOM_MASS = 2,         /* needed for dynamics and the molecular virial; 0 for an extra point */
    BW_ATOM_GB_RADIUS = 3,
    BW_ATOM_GB_SCREEN = 4
} bw_atom_real;

typedef enum bw_atom_int {
    BW_ATOM_ATOMIC_NUMBER = 0, /* needed by GB models 7 and 8 and the surface term; 0 for an extra point */
    BW_ATOM_LJ_TYPE = 1,
    BW_ATOM_RESIDUE = 2,  /* 0 for the first atom, then the same as the atom before or one more */
    BW_ATOM_MOLECULE = 3, /* in any order, and below the atom count; without it, bonds define molecules */
    /* 0 or 1. Such an atom has no force or velocity, and terms among them alone have no energy. */
    BW_ATOM_IS_FROZEN = 4,
    BW_ATOM_IS_UNCONSTRAINED = 5, /* 0 or 1. Its bonds are never constrained, and always have their force */
    /* timask1, timask2: 1 or 2 for an atom of that end state alone, else 0. Makes the system alchemical. */
    BW_ATOM_TI_REGION = 6,
    /* scmask1, scmask2: 0 or 1. The regions' other atoms pair up in order, as twins of one particle. */
    BW_ATOM_IS_SOFT = 7
} bw_atom_int;

typedef enum bw_name {
    BW_NAME_ATOM = 0,        /* one per atom */
    BW_NAME_ATOM_TYPE = 1,   /* one per atom; the surface term needs them, and "EP" marks an extra point */
    BW_NAME_RESIDUE = 2,     /* one per residue; GB model 8 knows nucleic acids by them */
    BW_NAME_RADIUS_SET = 3,  /* one per system: a prmtop's RADIUS_SET */
    BW_NAME_ATOM_IN_FULL = 4 /* read only, one per atom: "atom 12 (HB1 of ALA 2)", counting from 1 */
} bw_name;

typedef enum bw_system_int {
    BW_SYSTEM_ATOMS = 0,
    BW_SYSTEM_RESIDUES = 1,
    BW_SYSTEM_LJ_TYPES = 2,
    BW_SYSTEM_BONDS = 3,
    BW_SYSTEM_ANGLES = 4,
    BW_SYSTEM_TORSIONS = 5,
    BW_SYSTEM_UREY_BRADLEYS = 6,
    BW_SYSTEM_IMPROPERS = 7,
    BW_SYSTEM_PAIRS_14 = 8,
    BW_SYSTEM_CMAPS = 9,
    BW_SYSTEM_RESTRAINTS = 10,
    BW_SYSTEM_BOX_KIND = 11,    /* a prmtop's IFBOX: 0 if it was built without a cell */
    BW_SYSTEM_IS_CHAMBER = 12,  /* 1 for a prmtop converted from CHARMM */
    BW_SYSTEM_HAS_R4_TERM = 13, /* 1 for a 12-6-4 force field */
    BW_SYSTEM_HAS_GB_RADII = 14,
    BW_SYSTEM_NMR_RESTRAINTS = 15
} bw_system_int;

/* Atoms without charge, mass, Lennard-Jones terms or bonds. Each setter replaces what was there. */
BW_API bw_status bw_system_create(int atom_count, bw_system **system, bw_error *error);

/* Reads the whole file at once. */
BW_API bw_status bw_system_read_prmtop(const char *path, bw_system **system, bw_error *error);

/* A new system of several copies, each one's atoms after those of the one before. */
BW_API bw_status bw_system_replicate(const bw_system *system, int copies, bw_system **replicated,
                                     bw_error *error);

/* Like every destroy, accepts NULL. */
BW_API void bw_system_destroy(bw_system *system);

BW_API bw_status bw_system_set_atom_reals(bw_system *system, bw_atom_real key, int atom_count,
                                          const double *values, bw_error *error);
BW_API bw_status bw_system_set_atom_ints(bw_system *system, bw_atom_int key, int atom_count,
                                         const int *values, bw_error *error);

/* `names` is `count` fields of `width` characters, padded with blanks or NULs. Atom, type and residue names
 * have at most 7 characters. Set BW_ATOM_RESIDUE before the residues' names. */
BW_API bw_status bw_system_set_names(bw_system *system, bw_name key, int count, int width, const char *names,
                                     bw_error *error);

/* a/r^12 - b/r^6, from symmetric tables double[type_count][type_count]. Removes the next two tables. */
BW_API bw_status bw_system_set_lj(bw_system *system, int type_count, const double *a, const double *b,
                                  bw_error *error);
/* Separate tables for 1-4 pairs, as CHARMM has. */
BW_API bw_status bw_system_set_lj_14(bw_system *system, int type_count, const double *a, const double *b,
                                     bw_error *error);
/* Adds -c/r^4, for 12-6-4 ions. */
BW_API bw_status bw_system_set_lj_r4(bw_system *system, int type_count, const double *c, bw_error *error);

/* Pairs int[count][2] without Coulomb or Lennard-Jones terms, in any order. List the 1-4 pairs too. */
BW_API bw_status bw_system_set_exclusions(bw_system *system, int count, const int *atoms, bw_error *error);

/* In the next calls `atoms` is int[count][atoms of a term], and the other arrays have one entry a term. */

/* The scales multiply: 1/1.2 and 1/2 in AMBER's protein force fields. */
BW_API bw_status bw_system_set_pairs_14(bw_system *system, int count, const int *atoms,
                                        const double *coulomb_scale, const double *lj_scale, bw_error *error);
/* k (r - length)^2. Bonds also define molecules and constraints; rigid water has three. */
BW_API bw_status bw_system_set_bonds(bw_system *system, int count, const int *atoms, const double *k,
                                     const double *length, const int *has_hydrogen, bw_error *error);
/* k (theta - angle)^2 */
BW_API bw_status bw_system_set_angles(bw_system *system, int count, const int *atoms, const double *k,
                                      const double *angle, bw_error *error);
/* k (1 + cos(periodicity phi - phase)), AMBER's impropers included */
BW_API bw_status bw_system_set_torsions(bw_system *system, int count, const int *atoms, const double *k,
                                        const int *periodicity, const double *phase, bw_error *error);
/* k (r - length)^2 between the two ends of an angle */
BW_API bw_status bw_system_set_urey_bradleys(bw_system *system, int count, const int *atoms, const double *k,
                                             const double *length, bw_error *error);
/* k (phi - angle)^2, CHARMM's form */
BW_API bw_status bw_system_set_impropers(bw_system *system, int count, const int *atoms, const double *k,
                                         const double *angle, bw_error *error);
/* Terms of five atoms, each with the index of its map. `energies` holds the maps one after another, map m as
 * double[resolution[m]][resolution[m]], indexed [phi][psi] from -180 degrees. */
BW_API bw_status bw_system_set_cmaps(bw_system *system, int count, const int *atoms, const int *map,
                                     int map_count, const int *resolution, const double *energies,
                                     bw_error *error);
/* weight |r - reference|^2 on single atoms; `references` is double[count][3]. */
BW_API bw_status bw_system_set_restraints(bw_system *system, int count, const int *atoms,
                                          const double *weight, const double *references, bw_error *error);
/* A barostat moves each reference with its molecule's centre of mass in this structure of all atoms. Without
 * one it takes the centre of the molecule's restrained atoms. */
BW_API bw_status bw_system_set_reference_structure(bw_system *system, int atom_count, const double *positions,
                                                   bw_error *error);

/* Targeted dynamics: an energy k N (rmsd - target)^2 / 2, which counts in BW_ENERGY_RESTRAINT and not in the
 * virial. The rmsd is mass-weighted, over the N atoms with `is_counted`, from these positions laid on the
 * atoms with `is_fitted`; with none of those they stay where they are. The forces take the fit as constant.
 */
BW_API bw_status bw_system_set_target(bw_system *system, int atom_count, const double *positions,
                                      const int *is_fitted, const int *is_counted, bw_error *error);

/* What an NMR restraint acts on. It joins groups of atoms, each of which stands for its centre of mass. */
typedef enum bw_nmr_kind {
    BW_NMR_DISTANCE = 0,
    BW_NMR_ANGLE = 1,
    BW_NMR_TORSION = 2,      /* taken within half a turn of (r2 + r3) / 2 */
    BW_NMR_DISTANCE_SUM = 3, /* over one to four pairs of groups, each with a weight, at first 1 */
    BW_NMR_R6_DISTANCE = 4   /* between the atoms of two groups: the mean of r^-6, to the power -1/6 */
} bw_nmr_kind;

/* Bits of the `flags` of the next calls. */
enum {
    BW_NMR_WITHOUT_X = 1, /* of a BW_NMR_DISTANCE; with one axis left it is signed, first less second */
    BW_NMR_WITHOUT_Y = 2,
    BW_NMR_WITHOUT_Z = 4,
    BW_NMR_LEVELS_OFF = 8, /* ialtd=1, for a distance or an r^-6 distance */
    BW_NMR_GEOMETRIC = 16, /* of a schedule: the force constants change by one factor at a time */
    BW_NMR_STEERED = 32    /* of a schedule: sum the work of moving r2 = r3; for one restraint at most */
};

/* Appends a restraint. `atoms` holds the groups one after another. `well` is r1, r2, r3, r4, k2, k3: the
 * energy is k2 (R - r2)^2 below r2, k3 (R - r3)^2 above r3, and goes on straight beyond r1 and r4. It counts
 * in BW_ENERGY_RESTRAINT and not in the virial, and nothing is imaged. */
BW_API bw_status bw_system_add_nmr_restraint(bw_system *system, bw_nmr_kind kind, int group_count,
                                             const int *group_size, int atom_count, const int *atoms,
                                             const double *well, int flags, bw_error *error);
/* One weight for each pair of a BW_NMR_DISTANCE_SUM. */
BW_API bw_status bw_system_set_nmr_weights(bw_system *system, int index, int count, const double *weights,
                                           bw_error *error);
/* The restraint acts only over these steps, in which its well runs to `last_well`, as with
 * bw_options_add_ramp. */
BW_API bw_status bw_system_schedule_nmr_restraint(bw_system *system, int index, int64_t first_step,
                                                  int64_t last_step, int64_t stride, const double *last_well,
                                                  int flags, bw_error *error);

BW_API bw_status bw_system_get_int(const bw_system *system, bw_system_int key, int *value, bw_error *error);
BW_API bw_status bw_system_get_atom_reals(const bw_system *system, bw_atom_real key, int atom_count,
                                          double *values, bw_error *error);
BW_API bw_status bw_system_get_atom_ints(const bw_system *system, bw_atom_int key, int atom_count,
                                         int *values, bw_error *error);
/* An empty text if the system has no such names. */
BW_API bw_status bw_system_get_name(const bw_system *system, bw_name key, int index, char *text,
                                    bw_error *error);
/* Any of the four arrays may be NULL. */
BW_API bw_status bw_system_get_bonds(const bw_system *system, int count, int *atoms, double *k,
                                     double *length, int *has_hydrogen, bw_error *error);

/* Sets selected[i] to 1 for the atoms of an AMBER mask and to 0 for the rest. `positions` may be NULL unless
 * the mask has a distance in it. */
BW_API bw_status bw_system_select(const bw_system *system, const char *mask, int atom_count,
                                  const double *positions, int *selected, bw_error *error);

/* Bits that tell what a coordinate file holds besides positions. */
enum {
    BW_RESTART_VELOCITIES = 1,
    BW_RESTART_CELL = 2
};

/* Reads an inpcrd or a restart of this system, ASCII or NetCDF, and sets `contents` to a sum of those bits.
 * `cell` has six numbers. It and `velocities` may be NULL, and stay as they are if the file lacks them. */
BW_API bw_status bw_system_read_restart(const bw_system *system, const char *path, int atom_count,
                                        double *positions, double *velocities, double *cell, int *contents,
                                        bw_error *error);

/* The same for GROUP input, as it follows an mdin file's namelists. Sets weights[i] to the weight of atom i's
 * group in kcal/mol/A^2, or to -1 if it is in none. Messages number the text's lines from `first_line`. */
BW_API bw_status bw_system_select_group(const bw_system *system, const char *text, int first_line,
                                        int atom_count, double *weights, bw_error *error);

/* The same for groups without weights, as of the atoms that move under ibelly=1. */
BW_API bw_status bw_system_select_plain_group(const bw_system *system, const char *text, int first_line,
                                              int atom_count, int *is_selected, bw_error *error);

/* ---- Options: a method ---- */

typedef struct bw_options bw_options;

enum {
    BW_SOLVENT_PME = 0, /* a periodic cell */
    BW_SOLVENT_VACUUM = 1,
    BW_SOLVENT_GB = 2
};

/* Bits of BW_OPTION_TERMS. */
enum {
    BW_TERM_BOND = 1, /* and Urey-Bradley */
    BW_TERM_ANGLE = 2,
    BW_TERM_TORSION = 4, /* and impropers */
    BW_TERM_CMAP = 8,
    BW_TERM_PAIR_14 = 16,
    BW_TERM_LJ = 32,
    BW_TERM_COULOMB = 64,
    BW_TERM_GB = 128,
    BW_TERM_SURFACE = 256,
    BW_TERM_RESTRAINT = 512,
    BW_TERM_ALL = 1023
};

enum {
    BW_BONDS_NONE = 0,
    BW_BONDS_WITH_HYDROGEN = 1,
    BW_BONDS_ALL = 2
};

enum {
    BW_INTEGRATOR_LEAPFROG = 0,
    BW_INTEGRATOR_MIDDLE = 1 /* with BW_THERMOSTAT_LANGEVIN between the halves of the move, or with none */
};

enum {
    BW_THERMOSTAT_NONE = 0,
    BW_THERMOSTAT_BERENDSEN = 1,
    BW_THERMOSTAT_LANGEVIN = 2,
    BW_THERMOSTAT_BUSSI = 3
};

enum {
    BW_BAROSTAT_NONE = 0,
    BW_BAROSTAT_BERENDSEN = 1,
    BW_BAROSTAT_MONTE_CARLO = 2
};

enum {
    BW_SCALING_ISOTROPIC = 0,
    BW_SCALING_ANISOTROPIC = 1,
    BW_SCALING_SEMI_ISOTROPIC = 2 /* the two axes across BW_OPTION_INTERFACE_NORMAL move together */
};

/* Which energies get a boost. Boosts act in bw_context_start and in steps, and stay out of the virial. */
enum {
    BW_BOOST_NONE = 0,
    BW_BOOST_TOTAL = 1,
    BW_BOOST_TORSION = 2, /* BW_ENERGY_TORSION */
    BW_BOOST_DUAL = 3     /* the torsions, and then the total with their boost */
};

enum {
    BW_MINIMISER_CONJUGATE_GRADIENT = 0,
    BW_MINIMISER_DESCENT_THEN_CONJUGATE = 1,
    BW_MINIMISER_STEEPEST_DESCENT = 2
};

/* A comment names the matching mdin key. Defaults are sander's, for PME. */
typedef enum bw_int_option {
    BW_OPTION_SOLVENT = 0,            /* BW_SOLVENT_ */
    BW_OPTION_TERMS = 1,              /* a sum of BW_TERM_ bits */
    BW_OPTION_OMITTED_BONDS = 2,      /* ntf: the BW_BONDS_ whose energy and force are left out */
    BW_OPTION_USE_R4_TERM = 3,        /* lj1264: 0 or 1 */
    BW_OPTION_REBUILD_EXCLUSIONS = 4, /* chngmask: 0 or 1; acts on a prmtop without GB */
    BW_OPTION_PME_GRID_X = 5,         /* nfft1; 0: chosen for the cell, and again if that changes much */
    BW_OPTION_PME_GRID_Y = 6,
    BW_OPTION_PME_GRID_Z = 7,
    BW_OPTION_PME_ORDER = 8,              /* order: 4 to 6 */
    BW_OPTION_PME_OPTIMISE_INFLUENCE = 9, /* opt_infl: 0 or 1 */
    BW_OPTION_TAIL_CORRECTION = 10,       /* vdwmeth: 0 or 1 */
    BW_OPTION_REMOVE_NET_FORCE = 11,      /* netfrc: 0 or 1 */
    BW_OPTION_GB_MODEL = 12,              /* igb: 1, 2, 5, 6, 7 or 8 */
    BW_OPTION_GB_SURFACE = 13,            /* gbsa: 0; 1 for LCPO; 2 for exact areas, without force */
    BW_OPTION_CONSTRAINED_BONDS = 14,     /* ntc: BW_BONDS_ */
    BW_OPTION_MOMENTUM_INTERVAL = 15,     /* nscm; 0: never */
    BW_OPTION_SEED = 16,                  /* ig: not negative */
    BW_OPTION_THERMOSTAT = 17,            /* ntt: BW_THERMOSTAT_ */
    BW_OPTION_BAROSTAT = 18,              /* barostat: BW_BAROSTAT_ */
    BW_OPTION_CELL_SCALING = 19,          /* ntp: BW_SCALING_ */
    BW_OPTION_VOLUME_INTERVAL = 20,       /* mcbarint */
    BW_OPTION_INTERFACE_NORMAL = 21,      /* csurften: axis 0 to 2 */
    BW_OPTION_INTERFACE_COUNT = 22,       /* ninterface */
    BW_OPTION_MINIMISER = 23,             /* ntmin: BW_MINIMISER_ */
    BW_OPTION_DESCENT_CYCLES = 24,        /* ncyc */
    BW_OPTION_THREADS = 25,               /* of BW_DEVICE_CPU; 0: OpenMP's choice */
    BW_OPTION_POISON_BUFFERS = 26,        /* 1: fill work buffers with NaN first, to expose unwritten reads */
    BW_OPTION_CONCURRENT_CONTEXTS = 27,   /* that this process runs on the GPU at once; changes no result */
    BW_OPTION_SPREAD_NET_CHARGE = 28,     /* 1: at set-up without GB, remove a net charge under 0.01 e */
    BW_OPTION_NMR_LOG_INTERVAL = 29,      /* DUMPFREQ: see bw_context_take_nmr_log; 0: no log */
    BW_OPTION_GB_ALPB = 30,               /* alpb: 0 or 1 */
    BW_OPTION_INTEGRATOR = 31,            /* ischeme: BW_INTEGRATOR_ */
    BW_OPTION_SLOW_INTERVAL = 32,         /* nrespa: steps between the slow forces' impulses */
    BW_OPTION_SCALED_EDGE = 33,           /* baroscalingdir: 1 to 3 scales a, b or c alone; 0: all */
    BW_OPTION_AMD = 34,                   /* iamd: accelerated dynamics, BW_BOOST_ */
    BW_OPTION_GAMD = 35,                  /* igamd: Gaussian accelerated dynamics, BW_BOOST_ */
    BW_OPTION_GAMD_TOTAL_AT_UPPER = 36,   /* iEP less 1: 1 puts the threshold at its upper bound */
    BW_OPTION_GAMD_TORSION_AT_UPPER = 37, /* iED less 1 */
    BW_OPTION_GAMD_PLAIN_STEPS = 38,      /* ntcmd: for statistics; with 0, set those as state */
    BW_OPTION_GAMD_PLAIN_SKIPPED = 39,    /* ntcmdprep: the first of them, which do not count */
    BW_OPTION_GAMD_ADAPTING_STEPS = 40,   /* nteb: the next, with statistics and a boost */
    BW_OPTION_GAMD_ADAPTING_SKIPPED = 41, /* ntebprep */
    BW_OPTION_GAMD_WINDOW = 42,           /* ntave: steps of each mean and deviation */
    BW_OPTION_TI_MIXED_SOFT_TERMS = 43,   /* gti_add_sc: 0 to 2 */
    BW_OPTION_TI_SMOOTHSTEP = 44,         /* gti_lam_sch: 0 or 1 */
    BW_OPTION_TI_FREE_EDGE_BONDS = 45,    /* tishake: 0 or 1 */
    BW_OPTION_PME_PROLATE = 46            /* prolate: 1 splits the Ewald sum so that a coarser grid serves */
} bw_int_option;

typedef enum bw_real_option {
    BW_OPTION_CUTOFF = 100,                /* cut; 0: 8 A under PME, none otherwise */
    BW_OPTION_FORCE_SWITCH = 101,          /* fswitch; 0: plain truncation */
    BW_OPTION_DIELECTRIC = 102,            /* dielc */
    BW_OPTION_PME_DIRECT_TOLERANCE = 103,  /* dsum_tol */
    BW_OPTION_PME_EWALD_COEFFICIENT = 104, /* ew_coeff; 0: from the tolerance */
    BW_OPTION_GB_SALT = 105,               /* saltcon, mol/L */
    BW_OPTION_GB_SOLUTE_DIELECTRIC = 106,  /* intdiel */
    BW_OPTION_GB_SOLVENT_DIELECTRIC = 107, /* extdiel */
    BW_OPTION_GB_RADIUS_CUTOFF = 108,      /* rgbmax */
    BW_OPTION_GB_OFFSET = 109,             /* offset; negative: the model's own */
    BW_OPTION_GB_SURFACE_TENSION = 110,    /* surften, kcal/mol/A^2 */
    BW_OPTION_TIME_STEP = 111,             /* dt */
    BW_OPTION_CONSTRAINT_TOLERANCE = 112,  /* tol */
    BW_OPTION_VELOCITY_LIMIT = 113,        /* vlimit; 0: none */
    BW_OPTION_TEMPERATURE = 114,           /* temp0 */
    BW_OPTION_TEMPERATURE_TIME = 115,      /* tautp */
    BW_OPTION_FRICTION = 116,              /* gamma_ln, 1/ps */
    BW_OPTION_PRESSURE = 117,              /* pres0 */
    BW_OPTION_PRESSURE_TIME = 118,         /* taup */
    BW_OPTION_COMPRESSIBILITY = 119,       /* comp, 1e-6/bar */
    BW_OPTION_INTERFACE_TENSION = 120,     /* gamma_ten, dyn/cm per interface */
    BW_OPTION_MINIMISER_FIRST_STEP = 121,  /* dx0 */
    BW_OPTION_GRADIENT_TOLERANCE = 122,    /* drms */
    BW_OPTION_GB_SOLUTE_SIZE = 123,        /* arad */
    BW_OPTION_GB_NECK_SCALE = 124,         /* gbneckscale; negative: the model's own */
    BW_OPTION_GBN2_SCREEN_H = 125,         /* Sh. These and the next are of model 8, outside nucleic acids */
    BW_OPTION_GBN2_SCREEN_C = 126,
    BW_OPTION_GBN2_SCREEN_N = 127,
    BW_OPTION_GBN2_SCREEN_O = 128,
    BW_OPTION_GBN2_SCREEN_S = 129,
    BW_OPTION_GBN2_SCREEN_P = 130,
    BW_OPTION_GBN2_ALPHA_H = 131,
    BW_OPTION_GBN2_BETA_H = 132,
    BW_OPTION_GBN2_GAMMA_H = 133,
    BW_OPTION_GBN2_ALPHA_C = 134,
    BW_OPTION_GBN2_BETA_C = 135,
    BW_OPTION_GBN2_GAMMA_C = 136,
    BW_OPTION_GBN2_ALPHA_N = 137,
    BW_OPTION_GBN2_BETA_N = 138,
    BW_OPTION_GBN2_GAMMA_N = 139,
    BW_OPTION_GBN2_ALPHA_OS = 140, /* of oxygen and sulfur */
    BW_OPTION_GBN2_BETA_OS = 141,
    BW_OPTION_GBN2_GAMMA_OS = 142,
    BW_OPTION_GBN2_ALPHA_P = 143,
    BW_OPTION_GBN2_BETA_P = 144,
    BW_OPTION_GBN2_GAMMA_P = 145,
    BW_OPTION_FIELD_X = 146, /* efx: a uniform electric field, kcal/mol/A/e; its energy is a restraint's */
    BW_OPTION_FIELD_Y = 147,
    BW_OPTION_FIELD_Z = 148,
    BW_OPTION_TARGET_RMSD = 149,           /* tgtrmsd: see bw_system_set_target */
    BW_OPTION_TARGET_FORCE_CONSTANT = 150, /* tgtmdfrc */
    BW_OPTION_AMD_TOTAL_THRESHOLD = 151,   /* ethreshp */
    BW_OPTION_AMD_TOTAL_ALPHA = 152,       /* alphap */
    BW_OPTION_AMD_TORSION_THRESHOLD = 153, /* ethreshd */
    BW_OPTION_AMD_TORSION_ALPHA = 154,     /* alphad */
    BW_OPTION_GAMD_TOTAL_SIGMA = 155,      /* sigma0P: the limit of the boost's standard deviation */
    BW_OPTION_GAMD_TORSION_SIGMA = 156,    /* sigma0D */
    BW_OPTION_TI_LAMBDA = 157,             /* clambda: 0 is end state 1, and 1 is end state 2 */
    BW_OPTION_TI_LJ_SOFTNESS = 158,        /* scalpha */
    BW_OPTION_TI_COULOMB_SOFTNESS = 159    /* scbeta, A^2 */
} bw_real_option;

BW_API bw_status bw_options_create(bw_options **options, bw_error *error);
BW_API void bw_options_destroy(bw_options *options);

/* A setter refuses a value that its option can never have; bw_options_check does the rest. */
BW_API bw_status bw_options_set_int(bw_options *options, bw_int_option key, int64_t value, bw_error *error);
BW_API bw_status bw_options_set_real(bw_options *options, bw_real_option key, double value, bw_error *error);
BW_API bw_status bw_options_get_int(const bw_options *options, bw_int_option key, int64_t *value,
                                    bw_error *error);
BW_API bw_status bw_options_get_real(const bw_options *options, bw_real_option key, double *value,
                                     bw_error *error);

typedef enum bw_ramp {
    BW_RAMP_TEMPERATURE = 0,
    BW_RAMP_TEMPERATURE_TIME = 1,
    BW_RAMP_NMR_WEIGHT = 2, /* multiplies the energy of every NMR restraint; 1 outside its ramps */
    BW_RAMP_TARGET_RMSD = 3
} bw_ramp;

/* A value runs over these of the context's steps, which count from 0. It changes every `stride` steps (0 is
 * 1), by one amount or, if `is_geometric`, by one factor. With last_step 0 it stays at `from`, and has no
 * end. Of ramps that overlap the later one holds. At most 64 ramps in all. */
BW_API bw_status bw_options_add_ramp(bw_options *options, bw_ramp key, int64_t first_step, int64_t last_step,
                                     int64_t stride, double from, double to, int is_geometric,
                                     bw_error *error);
/* The same for a straight ramp of the target temperature. */
BW_API bw_status bw_options_add_temperature_ramp(bw_options *options, int64_t first_step, int64_t last_step,
                                                 double from, double to, bw_error *error);

/* Checks ranges and combinations, as bw_context_create does. */
BW_API bw_status bw_options_check(const bw_options *options, bw_error *error);

/* ---- Contexts: set-up ---- */

typedef struct bw_context bw_context;

typedef enum bw_context_int {
    BW_CONTEXT_DEVICE = 0,
    BW_CONTEXT_ATOMS = 1,
    BW_CONTEXT_MOLECULES = 2,
    BW_CONTEXT_EXTRA_POINTS = 3,
    BW_CONTEXT_CONSTRAINTS = 4,
    BW_CONTEXT_DEGREES_OF_FREEDOM = 5,
    BW_CONTEXT_RESTRAINTS = 6,
    BW_CONTEXT_WARNINGS = 7,
    BW_CONTEXT_DEVICE_BYTES = 8, /* GPU memory held now */
    BW_CONTEXT_STAGES = 9,       /* of the last bw_context_time_stages */
    BW_CONTEXT_NMR_RESTRAINTS = 10,
    BW_CONTEXT_NMR_LOG_ROWS = 11, /* that bw_context_take_nmr_log has yet to hand over */
    BW_CONTEXT_LAMBDA_STATES = 12,
    BW_CONTEXT_TWINS = 13, /* pairs */
    BW_CONTEXT_SOFT_ATOMS_1 = 14,
    BW_CONTEXT_SOFT_ATOMS_2 = 15,
    BW_CONTEXT_SOFT_FREEDOM_1 = 16, /* three for each soft atom, less the constraints that touch one */
    BW_CONTEXT_SOFT_FREEDOM_2 = 17
} bw_context_int;

/* `cell` is a, b, c, alpha, beta, gamma, with a along x and b in the xy plane; NULL unless BW_SOLVENT_PME.
 * The context keeps copies of the system and the options. A GPU that is not there is an error. */
BW_API bw_status bw_context_create(const bw_system *system, const bw_options *options, const double *cell,
                                   int device, bw_context **context, bw_error *error);
BW_API void bw_context_destroy(bw_context *context);

BW_API bw_status bw_context_get_int(const bw_context *context, bw_context_int key, int64_t *value,
                                    bw_error *error);

/* The options in force, with the cutoff (infinite for none), the grid and the Ewald coefficient filled in.
 * They belong to the context. */
BW_API const bw_options *bw_context_options(const bw_context *context);

/* What is legal but odd about the input, or departs from sander, for the host to show; NULL past the last.
 * The first positions, or a cell, may add to the end of the list. A text lasts until the context's radii
 * change or it is destroyed. */
BW_API const char *bw_context_warning(const bw_context *context, int index);

/* Refuses now what the first step would: a system that has forces but no dynamics, as with a massless atom.
 */
BW_API bw_status bw_context_check_dynamics(const bw_context *context, bw_error *error);

/* Each atom's molecule, numbered in the order of their first atoms. */
BW_API bw_status bw_context_get_molecules(const bw_context *context, int atom_count, int *molecule,
                                          bw_error *error);

/* The masses that dynamics uses. Of two twins the first has the harmonic mean of both, and the second 0. */
BW_API bw_status bw_context_get_masses(const bw_context *context, int atom_count, double *masses,
                                       bw_error *error);

/* Why an atom's GB parameters are odd, though legal. */
enum {
    BW_SUSPECT_SMALL_RADIUS = 1,
    BW_SUSPECT_LARGE_RADIUS = 2,
    BW_SUSPECT_SCREEN = 4
};

/* For each atom, a sum of BW_SUSPECT_ bits. */
BW_API bw_status bw_context_get_suspects(const bw_context *context, int atom_count, int *suspect,
                                         bw_error *error);

/* Why an atom's energy or force is not sander's. */
enum {
    BW_DEPARTURE_ENGULFED = 1,         /* its core lies inside a neighbour's screened GB sphere */
    BW_DEPARTURE_RESTRAINED_POINT = 2, /* an extra point, whose restraint does not count */
    BW_DEPARTURE_TORSION_SERIES = 4,   /* in a 1-4 pair that sander counts more than once under GB */
    BW_DEPARTURE_COARSE_GRID = 8       /* all atoms: the PME grid's highest frequency counts */
};

/* For each atom at these positions, a sum of BW_DEPARTURE_ bits; `departure` may be NULL. Adds to the
 * warnings. It works on BW_DEVICE_NONE too, and leaves the context's own positions alone. */
BW_API bw_status bw_context_find_departures(bw_context *context, int atom_count, const double *positions,
                                            int *departure, bw_error *error);

typedef enum bw_gb_parameter {
    BW_GB_CORE_RADIUS = 0,     /* the intrinsic radius less the offset */
    BW_GB_SCREENED_RADIUS = 1, /* the core times the screening factor in use */
    BW_GB_ALPHA = 2,           /* these three rescale the Born radius; 0 for model 1 */
    BW_GB_BETA = 3,
    BW_GB_GAMMA = 4
} bw_gb_parameter;

/* What the GB model makes of each atom's radius, element and residue. */
BW_API bw_status bw_context_get_gb_parameters(const bw_context *context, bw_gb_parameter key, int atom_count,
                                              double *values, bw_error *error);
/* The peak of the neck term by which a neighbour descreens an atom, given their intrinsic radii. Its height
 * includes the model's scale, and is 0 for a model without that term. */
BW_API bw_status bw_context_get_gb_neck(const bw_context *context, double radius, double neighbour_radius,
                                        double *distance, double *height, bw_error *error);

/* An estimate of PME's error: the rms length of an atom's force less that of a converged Ewald sum. It is for
 * the last cell that the host gave, or for which a grid was chosen. Until positions have shown the molecules'
 * shapes, it is up to five times too high. */
BW_API bw_status bw_context_get_pme_error(const bw_context *context, double *force_error, bw_error *error);

/* ---- Contexts: state ---- */

/* Bits of a `flags` argument. A call refuses those that mean nothing to it. */
enum {
    BW_ON_DEVICE = 1,  /* the arrays are in the memory of the context's GPU, and are used on its stream */
    BW_ADD_FORCES = 2, /* add to the host's forces instead of overwriting them */
    BW_WANT_ENERGY = 4,
    BW_WANT_VIRIAL = 8, /* PME only */
    /* Under PME an evaluation may take one of these two parts, whose results add up to those of the whole. */
    BW_ONLY_DIRECT = 16,    /* pairs within the cutoff, the tail correction, bonded terms and restraints */
    BW_ONLY_RECIPROCAL = 32 /* the grid's sum, less its self energy and its excluded pairs */
};

/* Indices of the numbers that exact continuation needs besides positions, velocities, the cell and the
 * restraints' references. */
enum {
    BW_STATE_STEP = 0,             /* since the first run of a chain; it keys the random numbers */
    BW_STATE_PREVIOUS_KINETIC = 1, /* of the Berendsen thermostat; negative: take it from the velocities */
    BW_STATE_VOLUME_STEP = 2,      /* three numbers each, for the Monte Carlo barostat */
    BW_STATE_VOLUME_TRIALS = 5,
    BW_STATE_VOLUME_ACCEPTS = 8,
    BW_STATE_PME_GRID = 11,   /* three sizes, of which those that the options fix are ignored; 0: as it is.
                                 Negative under BW_OPTION_PME_PROLATE; the other splitting's are ignored */
    BW_STATE_GAMD_STEPS = 14, /* taken under BW_OPTION_GAMD */
    /* Seven numbers each: the energy's greatest and least value, its mean and standard deviation, and of the
     * window that is being filled the count, the mean and the sum of squared deviations. */
    BW_STATE_GAMD_TOTAL = 15,
    BW_STATE_GAMD_TORSION = 22,
    BW_STATE_COUNT = 29
};

/* Atoms may lie anywhere. In a cell they may be wrapped one by one: the library joins the molecules, and
 * never wraps them. It places extra points, and keeps its pair list valid whatever the host does. */
BW_API bw_status bw_context_set_positions(bw_context *context, int atom_count, const double *positions,
                                          int flags, bw_error *error);
BW_API bw_status bw_context_get_positions(bw_context *context, int atom_count, double *positions, int flags,
                                          bw_error *error);

/* Half a step behind the positions, as in a restart file, and zero at first. */
BW_API bw_status bw_context_set_velocities(bw_context *context, int atom_count, const double *velocities,
                                           int flags, bw_error *error);
BW_API bw_status bw_context_get_velocities(bw_context *context, int atom_count, double *velocities, int flags,
                                           bw_error *error);

/* Maxwell-Boltzmann velocities from BW_OPTION_SEED, the same on every device. Follow it by bw_context_start.
 */
BW_API bw_status bw_context_draw_velocities(bw_context *context, double temperature, bw_error *error);

/* Six numbers, as for bw_context_create. Atoms do not move, and it may come before or after their
 * positions. Where the options leave the PME grid open,
 * a spacing beyond 0.7 to 1.15 A gives a new grid; a barostat's cell is looked at every 100 steps
 * until step 2500, and then every 2500. */
BW_API bw_status bw_context_set_cell(bw_context *context, const double *cell, bw_error *error);
BW_API bw_status bw_context_get_cell(bw_context *context, double *cell, bw_error *error);

/* double[restraint_count][3]. A barostat moves them with the cell. */
BW_API bw_status bw_context_set_references(bw_context *context, int restraint_count, const double *references,
                                           bw_error *error);
BW_API bw_status bw_context_get_references(bw_context *context, int restraint_count, double *references,
                                           bw_error *error);

/* `count` is BW_STATE_COUNT, of this release or an earlier one. Set the state after the cell. */
BW_API bw_status bw_context_set_state(bw_context *context, int count, const double *state, bw_error *error);
BW_API bw_status bw_context_get_state(bw_context *context, int count, double *state, bw_error *error);

/* From here on the context gives the same bits as a new one that is handed its state. Call it where you write
 * a restart. */
BW_API bw_status bw_context_checkpoint(bw_context *context, bw_error *error);

/* Changes charges, GB radii or screening factors, which are checked as at set-up. Masses cannot change.
 * Charges are taken as given: no net charge is spread. */
BW_API bw_status bw_context_set_atom_reals(bw_context *context, bw_atom_real key, int atom_count,
                                           const double *values, bw_error *error);

/* Each changes tables that the system had from its call of the same name, and leaves the others. 1-4 pairs
 * without tables of their own follow the first, and so does the tail correction. */
BW_API bw_status bw_context_set_lj(bw_context *context, int type_count, const double *a, const double *b,
                                   bw_error *error);
BW_API bw_status bw_context_set_lj_14(bw_context *context, int type_count, const double *a, const double *b,
                                      bw_error *error);
BW_API bw_status bw_context_set_lj_r4(bw_context *context, int type_count, const double *c, bw_error *error);

/* Of the positional restraints, in their order. One on an extra point still has no effect. */
BW_API bw_status bw_context_set_restraint_weights(bw_context *context, int restraint_count,
                                                  const double *weights, bw_error *error);

/* The target of the thermostat and the Monte Carlo barostat. */
BW_API bw_status bw_context_set_temperature(bw_context *context, double temperature, bw_error *error);

enum {
    BW_MAX_LAMBDA_STATES = 256
};

/* Of an alchemical system: changes BW_OPTION_TI_LAMBDA. */
BW_API bw_status bw_context_set_lambda(bw_context *context, double lambda_value, bw_error *error);
/* mbar_lambda: from now on, whatever gives energies also gives the potential energy at these values. */
BW_API bw_status bw_context_set_lambda_states(bw_context *context, int count, const double *lambdas,
                                              bw_error *error);

/* A host's own forces, as of a bias. It gets the positions of its atoms as double[atom_count][3], and the
 * cell's six numbers or NULL. It adds to `forces` and `energy`, which are zero, and returns 0, or else stops
 * the run with BW_ERROR_CALLBACK. `step` is BW_STATE_STEP. Each step makes one call without `is_trial`, and
 * that alone may leave a trace, such as a hill: the others serve bw_context_start and the Monte Carlo
 * barostat. It runs on the calling thread, and must make no call on the context. */
typedef int (*bw_force_callback)(void *data, int64_t step, int is_trial, const double *cell, int atom_count,
                                 const double *positions, double *forces, double *energy);

/* From now on the callback acts in bw_context_start and in every step, but in no evaluation, and it bars
 * minimisation. Its forces stay out of the virial. NULL removes it. It costs as much as creating the context.
 */
BW_API bw_status bw_context_set_force_callback(bw_context *context, int atom_count, const int *atoms,
                                               bw_force_callback callback, void *data, bw_error *error);

/* The same for a callback whose positions, forces and energy are in the GPU's memory. It queues its work on
 * the stream of bw_context_set_stream, and need not wait for it. */
BW_API bw_status bw_context_set_stream_callback(bw_context *context, int atom_count, const int *atoms,
                                                bw_force_callback callback, void *data, bw_error *error);

/* The cudaStream_t that orders BW_ON_DEVICE arrays; NULL is CUDA's default stream. It stays the host's. */
BW_API bw_status bw_context_set_stream(bw_context *context, void *cuda_stream, bw_error *error);

/* ---- Contexts: running. Calls return when their work is done, unless they say otherwise. ---- */

/* A host's force call: bw_context_set_positions, bw_context_evaluate and bw_context_get_forces, with the
 * flags of all three. */
BW_API bw_status bw_context_compute(bw_context *context, int atom_count, const double *positions,
                                    double *forces, int flags, bw_error *error);

/* The same call in two halves, between which a GPU works while the host does. No other call on the context
 * may come between them. Each takes BW_ON_DEVICE for its own array; the first takes the flags of
 * bw_context_evaluate, and the second BW_ADD_FORCES. The positions may be overwritten once the first returns,
 * or on the GPU by later work on the stream. The second ends the call even if it fails, unless its count,
 * flags or a NULL are refused.
 *
 * For forces alone, with both arrays on the GPU and no team, neither half waits for the GPU, except in the
 * first such calls. A failure then gives forces of NaN, and is returned by a later call on the context: by
 * bw_context_await_forces at the latest. */
BW_API bw_status bw_context_begin_forces(bw_context *context, int atom_count, const double *positions,
                                         int flags, bw_error *error);
BW_API bw_status bw_context_finish_forces(bw_context *context, int atom_count, double *forces, int flags,
                                          bw_error *error);
BW_API bw_status bw_context_begin_forces_single(bw_context *context, int atom_count, const float *positions,
                                                int flags, bw_error *error);
BW_API bw_status bw_context_finish_forces_single(bw_context *context, int atom_count, float *forces,
                                                 int flags, bw_error *error);
/* Waits for the calls that did not. So does any other call that reaches the context's state. */
BW_API bw_status bw_context_await_forces(bw_context *context, bw_error *error);

/* Forces at the present positions, and what BW_WANT_ENERGY and BW_WANT_VIRIAL ask for; of all terms, or
 * with BW_ONLY_DIRECT or BW_ONLY_RECIPROCAL of that part. */
BW_API bw_status bw_context_evaluate(bw_context *context, int flags, bw_error *error);

/* Begins fresh dynamics (irest=0): takes the velocities as those at the time of the positions, reports step 0
 * and moves them back half a step. A continued run does without it. */
BW_API bw_status bw_context_start(bw_context *context, bw_error *error);

/* Takes leapfrog steps. With BW_WANT_ENERGY it reports the last as sander does: the potential energy and the
 * forces before that step's move, and the kinetic energy at that time. The trajectory depends neither on how
 * a run is cut into calls nor on which steps are reported. After BW_ERROR_UNSTABLE the context holds a state
 * from before the fault, and BW_STATE_STEP tells its step. */
BW_API bw_status bw_context_advance(bw_context *context, int64_t steps, int flags, bw_error *error);

/* Goes on with a minimisation for at most `cycles` evaluations, and reports the best positions so far, which
 * the context then holds. Setting positions begins a new one. */
BW_API bw_status bw_context_minimise(bw_context *context, int64_t cycles, bw_error *error);

/* Takes steps with a timer around each stage, which then runs alone. */
BW_API bw_status bw_context_time_stages(bw_context *context, int64_t steps, bw_error *error);

/* ---- Contexts: results of the last of those calls. What it did not compute is BW_ERROR_ORDER. ---- */

/* Indices of the energies. */
enum {
    BW_ENERGY_BOND = 0,
    BW_ENERGY_ANGLE = 1,
    BW_ENERGY_TORSION = 2,
    BW_ENERGY_UREY_BRADLEY = 3,
    BW_ENERGY_IMPROPER = 4, /* CHARMM's form; AMBER's impropers are torsions */
    BW_ENERGY_CMAP = 5,
    BW_ENERGY_LJ_14 = 6,
    BW_ENERGY_COULOMB_14 = 7,
    BW_ENERGY_LJ = 8,      /* with the tail correction and the r^-4 term */
    BW_ENERGY_COULOMB = 9, /* under PME the whole Ewald sum */
    BW_ENERGY_GB = 10,
    BW_ENERGY_SURFACE = 11,
    BW_ENERGY_RESTRAINT = 12,
    BW_ENERGY_COUNT = 13
};

typedef enum bw_result {
    BW_RESULT_POTENTIAL_ENERGY = 0, /* the sum of all terms */
    /* With any energies under PME; in dynamics, of the cell in which they were computed: */
    BW_RESULT_VOLUME = 1,
    BW_RESULT_DENSITY = 2, /* g/cm^3 */
    /* With a virial: its diagonal with molecules taken as rigid. */
    BW_RESULT_MOLECULAR_VIRIAL_X = 3,
    BW_RESULT_MOLECULAR_VIRIAL_Y = 4,
    BW_RESULT_MOLECULAR_VIRIAL_Z = 5,
    /* Of a reported step: */
    BW_RESULT_KINETIC_ENERGY = 6,
    BW_RESULT_TEMPERATURE = 7,
    BW_RESULT_TARGET_TEMPERATURE = 8,
    /* Of a reported step under the Berendsen barostat, which also gives a virial: */
    BW_RESULT_MOLECULAR_KINETIC_X = 9, /* of the centres of mass */
    BW_RESULT_MOLECULAR_KINETIC_Y = 10,
    BW_RESULT_MOLECULAR_KINETIC_Z = 11,
    BW_RESULT_PRESSURE_X = 12,
    BW_RESULT_PRESSURE_Y = 13,
    BW_RESULT_PRESSURE_Z = 14,
    BW_RESULT_PRESSURE = 15,
    /* Of a minimisation; the last three are whole numbers: */
    BW_RESULT_RMS_GRADIENT = 16,
    BW_RESULT_MAX_GRADIENT = 17,
    BW_RESULT_MAX_GRADIENT_ATOM = 18,
    BW_RESULT_CYCLES = 19,   /* evaluations since it began */
    BW_RESULT_FINISHED = 20, /* 1 if it has converged, or can find no lower energy */
    BW_RESULT_RMSD = 21,     /* of a reported step of targeted dynamics, as is the next */
    BW_RESULT_TARGET_RMSD = 22,
    /* Of a reported step. Neither it nor the next two count in the potential energy. */
    BW_RESULT_CALLBACK_ENERGY = 23,
    BW_RESULT_TOTAL_BOOST = 24,
    BW_RESULT_TORSION_BOOST = 25,
    BW_RESULT_TOTAL_WEIGHT = 26, /* by which a boost has multiplied its forces */
    BW_RESULT_TORSION_WEIGHT = 27,
    /* With any energies of an alchemical system: dU/dlambda, and its parts through the pairs' softness. */
    BW_RESULT_DVDL = 28,
    BW_RESULT_SOFT_LJ_DVDL = 29,
    BW_RESULT_SOFT_COULOMB_DVDL = 30,
    BW_RESULT_SOFT_KINETIC_1 = 31, /* of a reported step: the kinetic energy of a region's soft atoms */
    BW_RESULT_SOFT_KINETIC_2 = 32
} bw_result;

/* Not after a minimisation. A GPU rounds those of an evaluation to floats. Extra points have handed their
 * forces to their frames. Those of a step are the ones that drove it: with boosts, a callback's forces, and
 * the slow terms as impulses or not at all. */
BW_API bw_status bw_context_get_forces(bw_context *context, int atom_count, double *forces, int flags,
                                       bw_error *error);

/* `count` is BW_ENERGY_COUNT, of this release or an earlier one. */
BW_API bw_status bw_context_get_energies(const bw_context *context, int count, double *energies,
                                         bw_error *error);

BW_API bw_status bw_context_get_result(const bw_context *context, bw_result key, double *value,
                                       bw_error *error);

/* The part of BW_ENERGY_RESTRAINT from one of the first four kinds; r^-6 distances count as distances. */
BW_API bw_status bw_context_get_nmr_energy(const bw_context *context, bw_nmr_kind kind, double *value,
                                           bw_error *error);

/* An alchemical system's energies are those of U, whose gradient the forces are. These two calls give the
 * part that the soft atoms of region 1 or 2 keep at every lambda; mdout's EPtot leaves both regions' out. */
BW_API bw_status bw_context_get_soft_energies(const bw_context *context, int region, int count,
                                              double *energies, bw_error *error);
BW_API bw_status bw_context_get_soft_nmr_energy(const bw_context *context, int region, bw_nmr_kind kind,
                                                double *value, bw_error *error);
/* BW_RESULT_POTENTIAL_ENERGY as it would be at each value of bw_context_set_lambda_states. */
BW_API bw_status bw_context_get_lambda_energies(const bw_context *context, int count, double *energies,
                                                bw_error *error);

/* double[restraint_count][4], after an evaluation or a step with energies, and before any volume trial. Each
 * NMR restraint has its value R, and then: a BW_NMR_DISTANCE its vector, first less second; a steered one its
 * target, the force -dE/dR and, in a step, the work so far; any other zeros. One that does not act has zeros.
 */
BW_API bw_status bw_context_get_nmr_values(bw_context *context, int restraint_count, double *values,
                                           bw_error *error);

/* double[row_count][restraint_count][4]: such a row from the start of each of the context's steps whose
 * number, from 0, BW_OPTION_NMR_LOG_INTERVAL divides. Rows are logged without stopping the device, and are
 * kept until this call hands them all over. */
BW_API bw_status bw_context_take_nmr_log(bw_context *context, int row_count, int restraint_count,
                                         double *rows, bw_error *error);

/* double[3][3]: the atomic virial with AMBER's sign and factor, -1/2 sum r (x) f, without restraints. */
BW_API bw_status bw_context_get_virial(const bw_context *context, double *virial, bw_error *error);

/* The effective radii that went with the forces, or with an evaluation that gave BW_ERROR_UNSTABLE. */
BW_API bw_status bw_context_get_born_radii(bw_context *context, int atom_count, double *radii,
                                           bw_error *error);

/* A stage's name and its mean time per step. */
BW_API bw_status bw_context_get_stage(const bw_context *context, int index, char *text, double *microseconds,
                                      bw_error *error);

/* ---- Contexts: analyses of the present positions. They need no evaluation, and change no result. On any
 * device they compute in double precision, and take arrays in the host's memory. ---- */

/* double[atom_count][count]: each atom's share of each energy, with `count` as for bw_context_get_energies. A
 * term is shared equally among its atoms; of the Ewald sum an atom has half its charge times its potential.
 */
BW_API bw_status bw_context_compute_atom_energies(bw_context *context, int atom_count, int count,
                                                  double *energies, bw_error *error);

/* The derivative of the energy by each atom's charge, in kcal/mol/e, and the electrostatic force on it over
 * that charge, in kcal/mol/e/A. Under GB both include the solvent's reaction, at fixed Born radii. */
BW_API bw_status bw_context_compute_atom_potentials(bw_context *context, int atom_count, double *potentials,
                                                    double *fields, bw_error *error);

/* The same for a vanishing charge at each point, which excludes no atom. Not with Born radii. */
BW_API bw_status bw_context_compute_point_potentials(bw_context *context, int point_count,
                                                     const double *points, double *potentials, double *fields,
                                                     bw_error *error);

/* Bits of a residue's role in a decomposition. */
enum {
    BW_ROLE_RECEPTOR = 1,
    BW_ROLE_LIGAND = 2,
    BW_ROLE_LISTED = 4
};

/* Indices of a decomposition's columns. */
enum {
    BW_DECOMPOSED_INTERNAL = 0,
    BW_DECOMPOSED_LJ = 1,
    BW_DECOMPOSED_COULOMB = 2,
    BW_DECOMPOSED_GB = 3,
    BW_DECOMPOSED_SURFACE = 4, /* exact areas come in A^2, and LCPO's as energies */
    BW_DECOMPOSED_COUNT = 5
};

/* Indices of its sums over all residues. */
enum {
    BW_SUM_SELF = 0,     /* within a residue */
    BW_SUM_INDIRECT = 1, /* within the receptor or the ligand */
    BW_SUM_DIRECT = 2,   /* between those two */
    BW_SUM_REST = 3,     /* of residues in neither */
    BW_SUM_COUNT = 4
};

/* AMBER's decomposition idecomp=`scheme`, without a cell. Schemes 1 and 2 have a row for each listed residue,
 * and 3 and 4 for each ordered pair of them. `rows` is double[row_count][2][BW_DECOMPOSED_COUNT], the side
 * chain and then the backbone; `sums` is double[BW_SUM_COUNT][BW_DECOMPOSED_COUNT]. Both counts are final. */
BW_API bw_status bw_context_decompose(bw_context *context, int scheme, int residue_count, const int *role,
                                      int row_count, double *rows, double *sums, bw_error *error);

#ifdef __cplusplus
}
#endif

#endif
