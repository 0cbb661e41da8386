/* What to compute and how to move: everything that is not the force field or the state. core/options.def has
 * each field's default and range. */
#ifndef BW_CORE_SETTINGS_H
#define BW_CORE_SETTINGS_H

#include "core/ramp.h"
#include "core/status.h"
#include "core/units.h"
#include "core/vector.h"

typedef enum Solvent {
    SOLVENT_PME,    /* a periodic cell */
    SOLVENT_VACUUM, /* sander's ntb=0, igb=0 */
    SOLVENT_GB      /* gb.model says which; 6 is vacuum through GB's rules */
} Solvent;

/* Bits of Settings.terms. */
enum {
    TERM_BOND = 1 << 0, /* and Urey-Bradley */
    TERM_ANGLE = 1 << 1,
    TERM_TORSION = 1 << 2, /* and impropers */
    TERM_CMAP = 1 << 3,
    TERM_PAIR14 = 1 << 4,
    TERM_LJ = 1 << 5,
    TERM_COULOMB = 1 << 6,
    TERM_GB = 1 << 7,
    TERM_SURFACE = 1 << 8,
    TERM_RESTRAINT = 1 << 9,
    TERM_ALL = (1 << 10) - 1
};

typedef enum SurfaceTerm {
    SURFACE_NONE,
    SURFACE_LCPO,
    SURFACE_EXACT /* in no engine's settings; see bridge/exact_surface.h */
} SurfaceTerm;

typedef enum BondSet {
    BONDS_NONE,
    BONDS_WITH_HYDROGEN,
    BONDS_ALL
} BondSet;

typedef enum IntegratorScheme {
    SCHEME_LEAPFROG,
    SCHEME_MIDDLE
} IntegratorScheme;

typedef enum Thermostat {
    THERMOSTAT_NONE,
    THERMOSTAT_BERENDSEN,
    THERMOSTAT_LANGEVIN,
    THERMOSTAT_BUSSI
} Thermostat;

typedef enum Barostat {
    BAROSTAT_NONE,
    BAROSTAT_BERENDSEN,
    BAROSTAT_MONTE_CARLO
} Barostat;

typedef enum CellScaling {
    SCALING_ISOTROPIC,
    SCALING_ANISOTROPIC,
    SCALING_SEMI_ISOTROPIC /* the two axes across interface_normal move together */
} CellScaling;

typedef enum MinimiserMethod {
    MINIMISER_CONJUGATE_GRADIENT,
    MINIMISER_DESCENT_THEN_CONJUGATE,
    MINIMISER_STEEPEST_DESCENT
} MinimiserMethod;

typedef struct PmeSettings {
    double direct_tolerance;  /* erfc(b cutoff) / cutoff */
    double ewald_coefficient; /* b, 1/A; 0: from direct_tolerance */
    int grid[3];              /* 0: sander's choice for the first cell */
    int order;                /* 4 to 6 */
    int prolate;              /* the prolate splitting, with the force at the cutoff that b would leave */
    int optimise_influence;   /* sander's lambda factor */
    int tail_correction;
    int remove_net_force;
} PmeSettings;

typedef enum GbElement {
    GB_HYDROGEN,
    GB_CARBON,
    GB_NITROGEN,
    GB_OXYGEN,
    GB_PHOSPHORUS,
    GB_SULFUR,
    GB_OTHER_ELEMENT
} GbElement;

typedef struct GbSettings {
    int model;   /* igb: 1, 2, 5, 6, 7 or 8 */
    double salt; /* mol/L */
    double solute_dielectric, solvent_dielectric;
    double radius_cutoff;   /* rgbmax */
    double offset;          /* A; negative: the model's own */
    int surface;            /* a SurfaceTerm */
    double surface_tension; /* kcal/mol/A^2 */
    double neck_scale;      /* negative: the model's own */
    int alpb;               /* add the term of the analytical linearised Poisson-Boltzmann model */
    double solute_size;     /* A, for that term */
    /* Of model 8 outside nucleic acids. Sulfur is rescaled as oxygen is. */
    double screen[GB_OTHER_ELEMENT], alpha[GB_SULFUR], beta[GB_SULFUR], gamma[GB_SULFUR];
} GbSettings;

typedef struct DynamicsSettings {
    double time_step; /* ps */
    IntegratorScheme scheme;
    int slow_interval; /* steps between the impulses of the slow forces */
    BondSet constrained;
    double constraint_tolerance;
    long long momentum_interval; /* steps between removals of net motion; 0: never */
    double velocity_limit;       /* per component, internal units; 0: none */
    unsigned long long seed;
    long long nmr_log_interval; /* steps between rows of the log of NMR restraints; 0: no log */
    long long first_step;       /* of the run, that an engine begins with: those of the engines it replaces */

    Thermostat thermostat;
    double temperature;      /* K */
    double temperature_time; /* ps */
    double friction;         /* 1/ps */
    int ramp_count;
    Ramp ramp[MAX_RAMPS];

    Barostat barostat;
    CellScaling scaling;
    int scaled_edge;        /* of SCALING_ANISOTROPIC: 1 to 3 for that edge alone; 0: all */
    double pressure;        /* bar */
    double pressure_time;   /* ps */
    double compressibility; /* 1e-6/bar */
    int volume_interval;    /* steps between Monte Carlo trials */
    int interface_normal;   /* axis 0 to 2 */
    int interface_count;
    double surface_tension; /* dyn/cm, per interface */
} DynamicsSettings;

/* The energies that can get a boost. Bit k of BoostSettings.amd or .gamd stands for the k-th. */
enum {
    BOOST_TOTAL,
    BOOST_TORSION,
    BOOSTS
};

typedef struct BoostSettings {
    int amd, gamd;
    double threshold[BOOSTS], alpha[BOOSTS]; /* of the first; the rest are of the second */
    double sigma[BOOSTS];
    int at_upper_bound[BOOSTS];
    long long plain_steps, plain_skipped, adapting_steps, adapting_skipped, window;
} BoostSettings;

enum {
    MAX_LAMBDA_STATES = BW_MAX_LAMBDA_STATES
};

/* The run's own lambda, and those at which an evaluation with energies also gives the energy. */
typedef struct Lambdas {
    double own;
    int state_count;
    double state[MAX_LAMBDA_STATES];
} Lambdas;

/* They act on a topology that has regions. */
typedef struct AlchemySettings {
    Lambdas lambdas;
    double lj_softness, coulomb_softness; /* scalpha, and scbeta in A^2 */
    int mixed_soft_terms;                 /* gti_add_sc */
    int has_smoothstep;
    int frees_edge_bonds; /* between a soft atom and another, from their constraints */
} AlchemySettings;

typedef struct MinimiserSettings {
    MinimiserMethod method;
    long long descent_cycles;  /* before conjugate gradients take over */
    double first_step;         /* A */
    double gradient_tolerance; /* rms, kcal/mol/A */
} MinimiserSettings;

typedef struct Settings {
    Solvent solvent;
    unsigned terms;
    double cutoff; /* A; 0: 8 under PME, none otherwise */
    double
        force_switch;  /* A; Lennard-Jones forces switch off from here to the cutoff. 0: plain truncation. */
    double dielectric; /* divides Coulomb terms under PME and in vacuum */
    BondSet omitted;   /* bonds whose energy and force are left out */
    int use_r4_term;   /* of a 12-6-4 topology */
    int rebuild_exclusions;                    /* from the bonds, as sander does for a prmtop without GB */
    int spread_net_charge;                     /* a small one, over all atoms, as sander does without GB */
    double field[3];                           /* electric, kcal/mol/A/e */
    double target_rmsd, target_force_constant; /* A and kcal/mol/A^2, with a topology that has a target */
    PmeSettings pme;
    GbSettings gb;
    DynamicsSettings dynamics;
    BoostSettings boost;
    AlchemySettings alchemy;
    MinimiserSettings minimiser;
    bw_force_callback
        callback; /* on the topology's callback atoms, or NULL. Of a team only rank 0 calls it. */
    void *callback_data;
    int callback_is_on_device; /* its arrays are */

    int threads;             /* of the CPU back end; 0: OpenMP's choice */
    int concurrent_contexts; /* that run on the GPU at once, with this one; bears only on speed */
    int poison_buffers;      /* fill work buffers with NaN before they are used: a test for unwritten reads */
    int planned_atoms; /* choose GB kernels as for this many atoms, to test them on few; 0: as there are */
} Settings;

static inline double gb_own_neck_scale(long long model)
{
    return model == 7 ? 0.361825 : 0.826836;
}

/* `step` counts this run's finished steps. */
static inline double target_rmsd_at(const Settings *settings, long long step)
{
    return ramped_value(settings->dynamics.ramp, settings->dynamics.ramp_count, RAMP_TARGET_RMSD,
                        settings->target_rmsd, step);
}

static inline int settings_have_field(const Settings *settings)
{
    return (settings->terms & TERM_RESTRAINT) &&
           (settings->field[0] != 0 || settings->field[1] != 0 || settings->field[2] != 0);
}

/* The force on a unit of the prepared charges, which without GB include the dielectric. */
static inline DVec settings_field_per_charge(const Settings *settings)
{
    const double unit = (settings->solvent == SOLVENT_GB ? 1 : sqrt(settings->dielectric)) / CHARGE_FACTOR;
    return dvec_scale(dvec(settings->field[0], settings->field[1], settings->field[2]), unit);
}

static inline int settings_have_boost(const Settings *settings)
{
    return settings->boost.amd || settings->boost.gamd;
}

static inline int settings_have_alpb(const Settings *settings)
{
    return settings->solvent == SOLVENT_GB && settings->gb.alpb;
}

BW_BEGIN_C

/* sander's defaults, for PME. */
void settings_default(Settings *settings);

/* Checks ranges and combinations. */
bw_status settings_validate(const Settings *settings, Error *error);
bw_status ramp_validate(const Ramp *ramp, Error *error);

BW_END_C

#endif
