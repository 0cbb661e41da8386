/* The top of mdout: the files, the input, and the settings in force. */
#include "io/mdout.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#define RULE "--------------------------------------------------------------------------------"

__attribute__((format(printf, 2, 3))) static void line(FILE *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(file, format, arguments);
    va_end(arguments);
    (void)fputc('\n', file);
}

void mdout_heading(FILE *file, const char *heading)
{
    line(file, "\n" RULE "\n   %s\n" RULE "\n", heading);
}

static void print_files(FILE *file, const MdoutHeader *header)
{
    const time_t now = time(NULL);
    struct tm local;
    char date[64] = "";
    if (localtime_r(&now, &local))
        (void)strftime(date, sizeof date, "%m/%d/%Y at %H:%M:%S", &local);
    line(file, "\n          %.55s\n          Amber mdout format, from bornwald %s\n          %.55s", RULE,
         header->version, RULE);
    line(file, "\n| Run on %s\n| Device: %s\n\nFile Assignments:", date, header->device);
    for (int f = 0; f < header->file_count; f++)
        line(file, "|%6s: %s", header->file_label[f], header->file_path[f]);
    line(file, "\n\n Here is the input file:\n\n%s", header->mdin->text);
    if (header->mdin->ig < 0 && header->mdin->imin == 0)
        line(file, "Note: ig = -1. Setting random seed to %lld", header->seed);
    for (int i = 0; i < header->warnings->kept; i++)
        line(file, "| Warning: %s", header->warnings->item[i].message);
}

static void print_sizes(FILE *file, const MdoutHeader *header)
{
    mdout_heading(file, "1.  RESOURCE   USE: ");
    line(file, " NATOM  = %7d NTYPES = %7d NRES  = %7d IFBOX  = %7d", header->atoms, header->lj_types,
         header->residues, header->box_kind);
    line(file, " NBOND  = %7d NANGLE = %7d NDIHED= %7d NEXTRA = %7d", header->bonds, header->angles,
         header->torsions, header->extra_points);
}

/* Scripts find a key by the heading above it, so the headings are sander's. */
static const char *section_heading(const Mdin *mdin, OptionSection section)
{
    static const char *const heading[SECTION_WT] = {[SECTION_GENERAL] = "General flags",
                                                    [SECTION_INPUT] = "Nature and format of input",
                                                    [SECTION_OUTPUT] = "Nature and format of output",
                                                    [SECTION_POTENTIAL] = "Potential function",
                                                    [SECTION_RESTRAINTS] = "Frozen or restrained atoms",
                                                    [SECTION_MINIMISATION] = "Energy minimization",
                                                    [SECTION_DYNAMICS] = "Molecular dynamics",
                                                    [SECTION_THERMOSTAT] = "No temperature regulation",
                                                    [SECTION_BAROSTAT] = "Pressure regulation",
                                                    [SECTION_SHAKE] = "SHAKE",
                                                    [SECTION_BIASES] = "Enhanced sampling",
                                                    [SECTION_ALCHEMY] = "Free energy options",
                                                    [SECTION_MBAR] = "FEP MBAR options",
                                                    [SECTION_EWALD] = "Ewald parameters"};
    const int is_langevin = mdin->ntt == 3 || mdin_middle_friction(mdin) > 0;
    if (section != SECTION_THERMOSTAT || (mdin->ntt == 0 && !is_langevin))
        return heading[section];
    if (is_langevin)
        return "Langevin dynamics temperature regulation";
    return mdin->ntt == 1 ? "Berendsen (weak-coupling) temperature regulation"
                          : "Bussi (stochastic rescaling) temperature regulation";
}

static void print_key(FILE *file, const MdoutHeader *header, const Option *option)
{
    const int axis = option->api_key - BW_OPTION_PME_GRID_X,
              is_grid = option->api_name && axis >= 0 && axis < 3;
    const double value = is_grid ? header->grid[axis] : mdin_number(header->mdin, option);
    /* alchemlyb needs blanks around the sign, and finds clambda among the states by four decimals. */
    if (option->section == SECTION_ALCHEMY || option->section == SECTION_MBAR)
        (void)fprintf(file, "%-7s = %9.*f", option->key, option->type == OPTION_REAL ? 4 : 0, value);
    else if (option->type == OPTION_INTEGER)
        (void)fprintf(file, "%-8s= %7lld", option->key,
                      strcmp(option->key, "ig") == 0 ? header->seed : (long long)value);
    else if (value != 0 && fabs(value) < 1e-4)
        (void)fprintf(file, "%-8s=%10.3E", option->key, value);
    else
        (void)fprintf(file, "%-8s=%10.5f", option->key, value);
}

/* The numbers that the run uses, three to a line. */
static void print_section(FILE *file, const MdoutHeader *header, OptionSection section)
{
    const unsigned run = mdin_scope(header->mdin);
    int count = 0;
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++) {
        if (!option->key || option->section != section || option->type == OPTION_TEXT ||
            !option_is_used(option->scope, run))
            continue;
        /* The list of states stands for the keys of their range. */
        if (section == SECTION_MBAR && option->type == OPTION_REAL)
            continue;
        /* nstlim is the whole run's here, and AmberTools would multiply it by this. */
        if (strcmp(option->key, "numexchg") == 0)
            continue;
        if (count == 0)
            (void)fprintf(file, "\n%s:", section_heading(header->mdin, section));
        (void)fputs(count++ % 3 ? ", " : "\n     ", file);
        print_key(file, header, option);
    }
    if (count > 0)
        (void)fputc('\n', file);
}

static void print_ewald(FILE *file, const MdoutHeader *header)
{
    const Mdin *m = header->mdin;
    const double *length = header->cell_length, *angle = header->cell_angle;
    line(file, "     Box X = %8.3f   Box Y = %8.3f   Box Z = %8.3f", length[0], length[1], length[2]);
    line(file, "     Alpha = %8.3f   Beta  = %8.3f   Gamma = %8.3f", angle[0], angle[1], angle[2]);
    line(file, "     NFFT1 = %4d       NFFT2 = %4d       NFFT3 = %4d", header->grid[0], header->grid[1],
         header->grid[2]);
    line(file, "     Cutoff= %8.3f   Tol   =%9.3E", m->cut, m->dsum_tol);
    line(file, "     Ewald Coefficient = %8.5f\n     Interpolation order = %4lld", header->ewald_coefficient,
         m->order);
    if (m->prolate)
        line(file, "| Prolate splitting, with the force at the cutoff of a Gaussian with that coefficient");
    line(file, "| Estimated rms force error of PME: %.2E kcal/mol/A", header->force_error);
}

static void print_regions(FILE *file, const MdoutHeader *header)
{
    const Mdin *m = header->mdin;
    const char *const region_mask[] = {m->timask1, m->timask2}, *const soft_mask[] = {m->scmask1, m->scmask2};
    (void)fputc('\n', file);
    for (int side = 0; side < 2; side++) {
        const int soft = header->soft_atoms[side];
        line(file, "     TI Mask %d %s; matches %7d atoms", side + 1,
             region_mask[side] ? region_mask[side] : "", header->twins + soft);
        line(file, "     TI region %d: %7d atoms", side + 1,
             header->atoms - header->twins - header->soft_atoms[!side]);
        if (soft > 0)
            line(file, "     SC Mask %d %s; matches %7d atoms", side + 1, soft_mask[side], soft);
    }
    if (!m->ifmbar)
        return;
    (void)fprintf(file, "\n    MBAR - lambda values considered:\n    %4d total: ", m->lambda_count);
    for (int k = 0; k < m->lambda_count; k++)
        (void)fprintf(file, "%s %.4f", k > 0 && k % 20 == 0 ? "\n" : "", m->lambda[k]);
    line(file, "\n    Extra energies will be computed %6lld times.",
         m->ntpr > 0 ? (m->imin ? m->maxcyc : m->nstlim) / m->ntpr : 0);
}

/* Departures from sander that change the path or the statistics of a run, but not what it samples or seeks.
 */
static void print_departures(FILE *file, const Mdin *m)
{
    const int moves = m->imin == 0 && m->nstlim > 0;
    if (m->imin && m->maxcyc > 1)
        line(file, "| Unlike sander: the minimiser has its own line search, and takes another path.");
    if (m->imin == 0 &&
        ((m->ntx < 4 && m->tempi > 0) ||
         (moves && (m->ntt > 1 || mdin_middle_friction(m) > 0 || (m->ntp && m->barostat == 2)))))
        line(file, "| Unlike sander: the same ig gives other random numbers.");
    if (moves && m->ntb == 0 && m->ntt == 3 && m->gamma_ln > 0 && m->nscm > 0)
        line(file, "| Unlike sander: nscm does not move a Langevin run back to its first centre.");
    if (moves && m->nstlim > 1 && m->ntpr != 1)
        line(file, "| Unlike sander: averages and fluctuations are over the printed steps alone.");
    if (m->imin == 0 && m->ntp && m->barostat == 2)
        line(file, "| Unlike sander: the Monte Carlo barostat computes no pressure or virial, and prints 0.");
    if (moves && !mdin_line(m, &m->vlimit))
        line(file, "| Unlike sander: velocities are not clipped unless vlimit is given.");
    if (m->gbsa == 2)
        line(file, "| Unlike sander: the areas of gbsa=2 are exact.");
    if (m->idecomp)
        line(file,
             "| Unlike sander: the backbone is known by its atoms' names, whatever their types and residue.");
}

void mdout_header(FILE *file, const MdoutHeader *header)
{
    const Mdin *m = header->mdin;
    print_files(file, header);
    print_sizes(file, header);

    mdout_heading(file, "2.  CONTROL  DATA  FOR  THE  RUN");
    line(file, "%s", header->title);
    for (OptionSection section = 0; section < SECTION_WT; section++)
        print_section(file, header, section);
    if (m->ntb > 0)
        print_ewald(file, header);
    if (m->icfe)
        print_regions(file, header);
    if (m->ntr && m->restraintmask)
        line(file, "\n     Mask %s; matches %5d atoms", m->restraintmask, header->restraints);
    else if (m->ntr)
        line(file, "\n     GROUP input matches %5d atoms", header->restraints);
    if (mdin_has_nmr_restraints(m))
        line(file, "\n     Number of restraints read = %5d", header->nmr_restraints);
    if (header->references_imaged)
        line(file, "| The references of %d molecules were moved to the periodic image nearest to them.",
             header->references_imaged);

    mdout_heading(file, "3.  ATOMIC COORDINATES AND VELOCITIES");
    line(file, "%s\n begin time read from input coords = %9.3f ps", header->title, header->start_time);
    if (header->first_step > 0)
        line(file, "| Going on from step %lld of a chain of runs, with the state in the restart.",
             header->first_step);
    if (m->imin == 0)
        line(file, "| Constraints: %d. Degrees of freedom: %lld.", header->constraints,
             header->degrees_of_freedom);
    print_departures(file, m);
    mdout_heading(file, "4.  RESULTS");
}
