/* The records of mdout and mdinfo. */
#include "io/mdout.h"

#include <string.h>

#define RULE " ------------------------------------------------------------------------------\n\n"

static void print_row(FILE *file, const char *first, double a, const char *second, double b,
                      const char *third, double c)
{
    (void)fprintf(file, " %-7s= %14.4f  %-8s= %14.4f  %-11s= %14.4f\n", first, a, second, b, third, c);
}

static void print_dynamics(FILE *file, const RecordLayout *layout, const EnergyRecord *record)
{
    const double *v = record->value;
    (void)fprintf(file, "\n NSTEP = %8lld   TIME(PS) = %11.3f  TEMP(K) = %8.2f  PRESS = %7.1f\n",
                  record->step, record->time, v[RECORD_TEMPERATURE], v[RECORD_PRESSURE]);
    print_row(file, "Etot", v[RECORD_TOTAL], "EKtot", v[RECORD_KINETIC], "EPtot", v[RECORD_POTENTIAL]);
    print_row(file, "BOND", v[ENERGY_BOND], "ANGLE", v[ENERGY_ANGLE], "DIHED", v[ENERGY_TORSION]);
    if (layout->chamber)
        print_row(file, "UB", v[ENERGY_UREY_BRADLEY], "IMP", v[ENERGY_IMPROPER], "CMAP", v[ENERGY_CMAP]);
    print_row(file, "1-4 NB", v[ENERGY_LJ_14], "1-4 EEL", v[ENERGY_COULOMB_14], "VDWAALS", v[ENERGY_LJ]);
    print_row(file, "EELEC", v[ENERGY_COULOMB], layout->gb ? "EGB" : "EHBOND", v[ENERGY_GB], "RESTRAINT",
              v[ENERGY_RESTRAINT]);
    if (layout->surface)
        (void)fprintf(file, " ESURF= %14.4f\n", v[ENERGY_SURFACE]);
    if (layout->alchemy)
        (void)fprintf(file, " DV/DL  = %14.4f\n", v[RECORD_DVDL]);
    if (v[ENERGY_RESTRAINT] != 0)
        (void)fprintf(file, " EAMBER (non-restraint)  = %14.4f\n", v[RECORD_UNRESTRAINED]);
    if (layout->pressure)
        print_row(file, "EKCMT", v[RECORD_MOLECULAR_KINETIC], "VIRIAL", v[RECORD_VIRIAL], "VOLUME",
                  v[RECORD_VOLUME]);
    if (layout->cmap && !layout->chamber)
        (void)fprintf(file, " CMAP   = %14.4f\n", v[ENERGY_CMAP]);
    if (layout->surface_tension)
        (void)fprintf(file, "%52sSURFTEN    = %14.4f\n", "", v[RECORD_SURFACE_TENSION]);
    if (layout->pressure)
        (void)fprintf(file, "%52sDensity    = %14.4f\n", "", v[RECORD_DENSITY]);
    if (layout->boost)
        (void)fprintf(file, " EAMD_BOOST  = %14.4f\n", v[RECORD_BOOST]);
    if (layout->target)
        (void)fprintf(file, "Current RMSD from reference: %8.3f\nCurrent target RMSD:         %8.3f\n",
                      v[RECORD_RMSD], v[RECORD_TARGET_RMSD]);
    if (record->replica.number > 0)
        (void)fprintf(file, " TEMP0  = %14.4f  REPNUM  = %14d  EXCHANGE#  = %14lld\n",
                      record->replica.temperature, record->replica.number, record->replica.exchange);
    (void)fputs(RULE, file);
}

static void print_cycle_row(FILE *file, const char *first, double a, const char *second, double b,
                            const char *third, double c)
{
    (void)fprintf(file, " %-8s= %13.4f  %-8s= %13.4f  %-11s= %13.4f\n", first, a, second, b, third, c);
}

static void print_cycle(FILE *file, const RecordLayout *layout, const EnergyRecord *record)
{
    const double *v = record->value;
    (void)fputs("\n\n   NSTEP       ENERGY          RMS            GMAX         NAME    NUMBER\n", file);
    (void)fprintf(file, " %6lld    %13.4E  %13.4E  %13.4E     %-4s  %7d\n\n", record->step,
                  v[RECORD_POTENTIAL], record->rms_gradient, record->max_gradient, record->max_atom_name,
                  record->max_atom + 1);
    print_cycle_row(file, "BOND", v[ENERGY_BOND], "ANGLE", v[ENERGY_ANGLE], "DIHED", v[ENERGY_TORSION]);
    if (layout->chamber)
        print_cycle_row(file, "UB", v[ENERGY_UREY_BRADLEY], "IMP", v[ENERGY_IMPROPER], "CMAP",
                        v[ENERGY_CMAP]);
    print_cycle_row(file, "VDWAALS", v[ENERGY_LJ], "EEL", v[ENERGY_COULOMB], layout->gb ? "EGB" : "HBOND",
                    v[ENERGY_GB]);
    print_cycle_row(file, "1-4 VDW", v[ENERGY_LJ_14], "1-4 EEL", v[ENERGY_COULOMB_14], "RESTRAINT",
                    v[ENERGY_RESTRAINT]);
    if (layout->surface)
        (void)fprintf(file, " ESURF   = %13.4f\n", v[ENERGY_SURFACE]);
    if (layout->cmap && !layout->chamber)
        (void)fprintf(file, " CMAP    = %13.4f\n", v[ENERGY_CMAP]);
    if (layout->alchemy)
        (void)fprintf(file, " DV/DL   = %13.4f\n", v[RECORD_DVDL]);
    if (v[ENERGY_RESTRAINT] != 0)
        (void)fprintf(file, " EAMBER  = %13.4f\n", v[RECORD_UNRESTRAINED]);
}

static void print_nmr(FILE *file, const RecordLayout *layout, const EnergyRecord *record)
{
    const double *energy = record->value + RECORD_NMR;
    if (!layout->nmr)
        return;
    (void)fprintf(file, " NMR restraints: Bond =%9.3f   Angle = %9.3f   Torsion = %9.3f\n",
                  energy[NMR_DISTANCE], energy[NMR_ANGLE], energy[NMR_TORSION]);
    if (layout->nmr_sums)
        (void)fprintf(file, "               : Gen. Dist. Coord. = %9.3f\n", energy[NMR_DISTANCE_SUM]);
    (void)fputs("===============================================================================\n", file);
}

static void print_soft_row(FILE *file, const char *first, double a, const char *second, double b,
                           const char *third, double c)
{
    (void)fprintf(file, " %s= %*.4f  %s= %*.4f  %-11s= %14.4f\n", first, 21 - (int)strlen(first), a, second,
                  22 - (int)strlen(second), b, third, c);
}

static void print_soft_part(FILE *file, const RecordLayout *layout, const EnergyRecord *record, int side)
{
    const double *whole = record->value, *v = whole + RECORD_REGION + (ptrdiff_t)side * REGION_VALUES,
                 *nmr = v + REGION_SOFT_NMR;
    (void)fprintf(file, "  Softcore part of the system: %7d atoms,       TEMP(K)    = %14.2f\n",
                  layout->soft_atoms[side], v[REGION_SOFT_TEMPERATURE]);
    print_soft_row(file, "SC_Etot", v[REGION_SOFT_TOTAL], "SC_EKtot", v[REGION_SOFT_KINETIC], "SC_EPtot",
                   v[REGION_SOFT_POTENTIAL]);
    print_soft_row(file, "SC_BOND", v[ENERGY_BOND], "SC_ANGLE", v[ENERGY_ANGLE], "SC_DIHED",
                   v[ENERGY_TORSION]);
    if (layout->chamber || layout->cmap)
        print_soft_row(file, "SC_UB  ", v[ENERGY_UREY_BRADLEY], "SC_IMP  ", v[ENERGY_IMPROPER], "SC_CMAP",
                       v[ENERGY_CMAP]);
    print_soft_row(file, "SC_14NB", v[ENERGY_LJ_14], "SC_14EEL", v[ENERGY_COULOMB_14], "SC_VDW",
                   v[ENERGY_LJ]);
    (void)fprintf(file, " SC_EEL = %14.4f\n", v[ENERGY_COULOMB]);
    print_soft_row(file, "SC_RES_DIST", nmr[NMR_DISTANCE], "SC_RES_ANG", nmr[NMR_ANGLE], "SC_RES_TORS",
                   nmr[NMR_TORSION]);
    if (v[REGION_SOFT_OTHER_RESTRAINTS] != 0)
        (void)fprintf(file, " SC_RES_OTHER= %9.4f\n", v[REGION_SOFT_OTHER_RESTRAINTS]);
    print_soft_row(file, "SC_EEL_DER", whole[RECORD_SOFT_COULOMB_DVDL], "SC_VDW_DER",
                   whole[RECORD_SOFT_LJ_DVDL], "SC_DERIV", whole[RECORD_SOFT_DVDL]);
    (void)fputs(RULE, file);
}

static int regions_of(const RecordLayout *layout)
{
    return layout->alchemy ? 2 : 1;
}

static void print_region_heading(FILE *file, const RecordLayout *layout, int side)
{
    if (layout->alchemy)
        (void)fprintf(file, "\n| TI region %2d\n\n", side + 1);
}

/* A plain run has one region, which is the whole system. */
static void print_region(FILE *file, const RecordLayout *layout, const EnergyRecord *record, int side)
{
    EnergyRecord shown = *record;
    if (layout->alchemy) {
        const double *region = record->value + RECORD_REGION + (ptrdiff_t)side * REGION_VALUES;
        shown.value[RECORD_KINETIC] = region[REGION_KINETIC];
        shown.value[RECORD_TOTAL] = region[REGION_TOTAL];
        shown.value[RECORD_TEMPERATURE] = region[REGION_TEMPERATURE];
    }
    if (layout->minimisation)
        print_cycle(file, layout, &shown);
    else
        print_dynamics(file, layout, &shown);
    if (layout->soft_atoms[side] > 0)
        print_soft_part(file, layout, record, side);
}

void mdout_record(FILE *file, const RecordLayout *layout, const EnergyRecord *record)
{
    for (int side = 0; side < regions_of(layout); side++) {
        print_region_heading(file, layout, side);
        print_region(file, layout, record, side);
        print_nmr(file, layout, record);
    }
}

void mdout_mbar_energies(FILE *file, const Mdin *mdin, const double *energy)
{
    (void)fputs("\nMBAR Energy analysis:\n", file);
    for (int k = 0; k < mdin->lambda_count; k++)
        (void)fprintf(file, "Energy at %.4f = %16.6f\n", mdin->lambda[k], energy[k]);
    (void)fputs(RULE, file);
}

void mdout_dvdl_log(FILE *file, const double *dvdl, size_t count)
{
    (void)fprintf(file, "\nSummary of dvdl values over %8zu steps:\n", count);
    for (size_t k = 0; k < count; k++)
        (void)fprintf(file, "%11.4f\n", dvdl[k]);
    (void)fputs("End of dvdl summary\n", file);
}

void averages_add(Averages *averages, const EnergyRecord *record)
{
    averages->count++;
    averages->step = record->step;
    averages->time = record->time;
    for (int i = 0; i < RECORD_VALUES; i++)
        moments_add(&averages->value[i], record->value[i]);
}

void mdout_averages(FILE *file, const RecordLayout *layout, const Averages *averages)
{
    EnergyRecord mean = {.step = averages->step, .time = averages->time}, fluctuation = mean;
    for (int i = 0; i < RECORD_VALUES; i++) {
        mean.value[i] = averages->value[i].mean;
        fluctuation.value[i] = moments_deviation(&averages->value[i]);
    }
    for (int side = 0; side < regions_of(layout); side++) {
        print_region_heading(file, layout, side);
        (void)fprintf(file, "\n      A V E R A G E S   O V E R %7lld S T E P S\n\n", averages->count);
        print_region(file, layout, &mean, side);
        print_nmr(file, layout, &mean);
        (void)fputs("\n      R M S  F L U C T U A T I O N S\n\n", file);
        print_region(file, layout, &fluctuation, side);
    }
    if (!layout->alchemy)
        return;
    (void)fprintf(file, "\n      DV/DL, AVERAGES OVER %7lld STEPS\n\n", averages->count);
    print_dynamics(file, layout, &mean);
}

double speed_ns_per_day(Speed speed)
{
    return speed.seconds > 0 ? 86.4 * (double)speed.steps * speed.time_step / speed.seconds : 0;
}

void mdout_speed(FILE *file, const char *steps, Speed speed)
{
    const double ns_per_day = speed_ns_per_day(speed);
    if (ns_per_day == 0)
        return;
    (void)fprintf(file,
                  "| Average timings for %s:\n"
                  "|     Elapsed(s) = %10.2f Per Step(ms) = %10.4f\n"
                  "|         ns/day = %10.2f   seconds/ns = %10.2f\n",
                  steps, speed.seconds, 1e3 * speed.seconds / (double)speed.steps, ns_per_day,
                  86400 / ns_per_day);
}
