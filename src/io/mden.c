/* mden: ten lines a step, with ten digits a number. */
#include "io/mdout.h"

#include <math.h>
#include <stdlib.h>

void mden_header(FILE *file)
{
    (void)fputs("L0  Nsteps           time(ps)         Etot             EKinetic        \n"
                "L1  Temp             T_solute         T_solv           Pres_scal_solu  \n"
                "L2  Pres_scal_solv   BoxX             BoxY             BoxZ            \n"
                "L3  volume           pres_X           pres_Y           pres_Z          \n"
                "L4  Pressure         EKCoM_x          EKCoM_y          EKCoM_z         \n"
                "L5  EKComTot         VIRIAL_x         VIRIAL_y         VIRIAL_z        \n"
                "L6  VIRIAL_tot       E_pot            E_vdw            E_el            \n"
                "L7  E_hbon           E_bon            E_angle          E_dih           \n"
                "L8  E_14vdw          E_14el           E_const          E_pol           \n"
                "L9  AV_permMoment    AV_indMoment     AV_totMoment     Density          dV/dlambda      \n",
                file);
}

/* Fortran's E16.10, whose mantissa is below 1. */
static void print_number(FILE *file, double value)
{
    char text[32] = ""; /* d.dddddddddE+dd */
    (void)snprintf(text, sizeof text, "%.9E", fabs(value));
    const long exponent = value == 0 ? 0 : strtol(text + 12, NULL, 10) + 1;
    (void)fprintf(file, " %c.%c%.9sE%+03ld", value < 0 ? '-' : '0', text[0], text + 2, exponent);
}

void mden_record(FILE *file, const EnergyRecord *record)
{
    const double *v = record->value;
    const double *length = v + RECORD_CELL_LENGTH, *pressure = v + RECORD_AXIS_PRESSURE;
    const double *kinetic = v + RECORD_AXIS_MOLECULAR_KINETIC, *virial = v + RECORD_AXIS_VIRIAL;
    const double row[10][5] = {
        {0, record->time, v[RECORD_TOTAL], v[RECORD_KINETIC]},
        {v[RECORD_TEMPERATURE], v[RECORD_TEMPERATURE], 0, 1},
        {1, length[0], length[1], length[2]},
        {v[RECORD_VOLUME], pressure[0], pressure[1], pressure[2]},
        {v[RECORD_PRESSURE], kinetic[0], kinetic[1], kinetic[2]},
        {v[RECORD_MOLECULAR_KINETIC], virial[0], virial[1], virial[2]},
        {v[RECORD_VIRIAL], v[RECORD_POTENTIAL], v[ENERGY_LJ], v[ENERGY_COULOMB]},
        {v[ENERGY_GB], v[ENERGY_BOND], v[ENERGY_ANGLE], v[ENERGY_TORSION]},
        {v[ENERGY_LJ_14], v[ENERGY_COULOMB_14], v[ENERGY_RESTRAINT], 0},
        {0, 0, 0, v[RECORD_DENSITY], v[RECORD_DVDL]},
    };
    for (int line = 0; line < 10; line++) {
        (void)fprintf(file, "L%d", line);
        if (line == 0)
            (void)fprintf(file, " %8lld", record->step);
        for (int column = line == 0; column < 4 + (line == 9); column++) {
            if (line == 0 || column > 0)
                (void)fputc(' ', file);
            print_number(file, row[line][column]);
        }
        (void)fputc('\n', file);
    }
}
