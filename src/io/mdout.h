/* mdout, mdinfo and mden in sander's layout, which users' scripts parse. A number too wide for its column
 * widens the column, never turns into asterisks. The caller checks the stream for errors. */
#ifndef BW_IO_MDOUT_H
#define BW_IO_MDOUT_H

#include <stdio.h>

#include "core/energy.h"
#include "core/moments.h"
#include "io/mdin.h"
#include "io/restart.h"

/* Indices among a TI region's values, after those of EnergyTerm, which are its soft atoms' unmixed terms. */
enum {
    REGION_SOFT_POTENTIAL = ENERGY_TERMS,
    REGION_SOFT_KINETIC,
    REGION_SOFT_TOTAL,
    REGION_SOFT_TEMPERATURE,
    REGION_KINETIC, /* this and the next two: of all atoms of the end state */
    REGION_TOTAL,
    REGION_TEMPERATURE,
    REGION_SOFT_OTHER_RESTRAINTS, /* than distances, angles and torsions */
    REGION_SOFT_NMR,              /* an entry for each kind of restraint */
    REGION_VALUES = REGION_SOFT_NMR + NMR_ENERGIES
};

/* Indices of EnergyRecord.value, after those of EnergyTerm. Each from RECORD_AXIS_PRESSURE to
 * RECORD_CELL_LENGTH has an entry per axis. */
enum {
    RECORD_POTENTIAL = ENERGY_TERMS,
    RECORD_KINETIC,
    RECORD_TOTAL,
    RECORD_UNRESTRAINED, /* the potential without restraints */
    RECORD_TEMPERATURE,
    RECORD_VOLUME,
    RECORD_DENSITY,
    RECORD_SURFACE_TENSION,
    RECORD_PRESSURE,
    RECORD_MOLECULAR_KINETIC,
    RECORD_VIRIAL,
    RECORD_RMSD,
    RECORD_TARGET_RMSD,
    RECORD_BOOST, /* the sum of the next two; it counts in RECORD_POTENTIAL */
    RECORD_TOTAL_BOOST,
    RECORD_TORSION_BOOST,
    RECORD_TOTAL_WEIGHT,
    RECORD_TORSION_WEIGHT,
    RECORD_AXIS_PRESSURE,
    RECORD_AXIS_MOLECULAR_KINETIC = RECORD_AXIS_PRESSURE + 3,
    RECORD_AXIS_VIRIAL = RECORD_AXIS_MOLECULAR_KINETIC + 3,
    RECORD_CELL_LENGTH = RECORD_AXIS_VIRIAL + 3,
    RECORD_NMR = RECORD_CELL_LENGTH + 3, /* an entry for each kind of restraint */
    RECORD_DVDL = RECORD_NMR + NMR_ENERGIES,
    RECORD_SOFT_LJ_DVDL,
    RECORD_SOFT_COULOMB_DVDL,
    RECORD_SOFT_DVDL, /* the sum of those two */
    RECORD_REGION,    /* REGION_VALUES entries for each of the two */
    RECORD_VALUES = RECORD_REGION + 2 * REGION_VALUES
};

/* One step of dynamics, or one cycle of a minimisation. What was not computed is 0. */
typedef struct EnergyRecord {
    long long step;
    double time;
    double value[RECORD_VALUES];
    ReplicaLabel replica;

    double rms_gradient, max_gradient;
    int max_atom; /* from 0 */
    char max_atom_name[8];
} EnergyRecord;

/* Which lines a record has. */
typedef struct RecordLayout {
    int minimisation;
    int gb, surface;
    int chamber, cmap;
    int pressure, surface_tension;
    int nmr, nmr_sums;
    int target, boost;
    int alchemy, soft_atoms[2]; /* each record comes once for each region */
} RecordLayout;

/* All zero at first. */
typedef struct Averages {
    long long count;
    long long step; /* with `time`, of the last record */
    double time;
    Moments value[RECORD_VALUES];
} Averages;

typedef struct Speed {
    long long steps;
    double seconds;
    double time_step; /* ps */
} Speed;

/* What the top of mdout says besides the mdin file. */
typedef struct MdoutHeader {
    const Mdin *mdin;
    const char *version, *device, *title;
    int file_count;
    const char *const *file_label, *const *file_path;
    const Problems *warnings;
    long long seed;
    int atoms, residues, lj_types, bonds, angles, torsions, box_kind;
    int extra_points, constraints, restraints, nmr_restraints, references_imaged;
    int twins, soft_atoms[2];
    long long degrees_of_freedom, first_step;
    double start_time;
    double cell_length[3], cell_angle[3], ewald_coefficient, force_error; /* with `grid`, only if periodic */
    int grid[3];
} MdoutHeader;

/* Everything up to and including the heading of the results. */
void mdout_header(FILE *file, const MdoutHeader *header);
void mdout_heading(FILE *file, const char *heading);
void mdout_record(FILE *file, const RecordLayout *layout, const EnergyRecord *record);

/* The potential energy at each of mdin's states. It comes before the record of its step. */
void mdout_mbar_energies(FILE *file, const Mdin *mdin, const double *energy);
void mdout_dvdl_log(FILE *file, const double *dvdl, size_t count);

void averages_add(Averages *averages, const EnergyRecord *record);
/* The means and rms fluctuations, under the step and time of the last record added. */
void mdout_averages(FILE *file, const RecordLayout *layout, const Averages *averages);

double speed_ns_per_day(Speed speed);
/* `steps` names them, as "all steps". */
void mdout_speed(FILE *file, const char *steps, Speed speed);

void mden_header(FILE *file);
void mden_record(FILE *file, const EnergyRecord *record);

#endif
