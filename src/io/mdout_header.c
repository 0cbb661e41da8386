/* The top of mdout: the files, the input, and the settings in force. */
#include "io/mdout.h"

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

static void print_general(FILE *file, const Mdin *m)
{
    line(file, "General flags:\n     imin    = %7lld, nmropt  = %7lld", m->imin, m->nmropt);
    line(file, "\nNature and format of input:\n     ntx     = %7lld, irest   = %7lld", m->ntx, m->irest);
    line(file, "\nNature and format of output:\n     ntxo    = %7lld, ntpr    = %7lld, ntwr    = %7lld",
         m->ntxo, m->ntpr, m->ntwr);
    line(file, "     iwrap   = %7lld, ntwx    = %7lld, ntwv    = %7lld, ntwe    = %7lld", m->iwrap, m->ntwx,
         m->ntwv, m->ntwe);
    line(file, "     ioutfm  = %7lld, ntwprt  = %7lld, ntwf    = %7lld", m->ioutfm, m->ntwprt, m->ntwf);
    line(file,
         "\nPotential function:\n     ntf     = %7lld, ntb     = %7lld, igb     = %7lld, gbsa    = %7lld",
         m->ntf, m->ntb, m->igb, m->gbsa);
    line(file, "     dielc   =%10.5f, cut     =%10.5f, intdiel =%10.5f", m->dielc, m->cut, m->intdiel);
    if (m->fswitch > 0)
        line(file, "     fswitch =%10.5f", m->fswitch);
    if (m->igb > 0) {
        line(file, "     saltcon =%10.5f, offset  =%10.5f, surften =%10.5f", m->saltcon, m->offset,
             m->surften);
        line(file, "     rgbmax  =%10.5f, extdiel =%10.5f", m->rgbmax, m->extdiel);
    }
    line(file, "\nFrozen or restrained atoms:\n     ibelly  = %7d, ntr     = %7lld", 0, m->ntr);
    if (m->ntr && m->restraintmask)
        line(file, "     restraint_wt =%10.5f", m->restraint_wt);
}

static void print_dynamics(FILE *file, const Mdin *m, long long seed)
{
    line(file, "\nMolecular dynamics:\n     nstlim  = %9lld, nscm    = %9lld, nrespa  = %9d", m->nstlim,
         m->nscm, 1);
    line(file, "     t       =%10.5f, dt      =%10.5f, vlimit  =%10.5f", m->t, m->dt,
         m->vlimit > 0 ? m->vlimit : -1);
    line(file, "     ig      = %9lld", seed);
    if (m->ntt == 3)
        line(file,
             "\nLangevin dynamics temperature regulation:\n     temp0   =%10.5f, tempi   =%10.5f, "
             "gamma_ln=%10.5f",
             m->temp0, m->tempi, m->gamma_ln);
    else if (m->ntt > 0)
        line(file, "\n%s temperature regulation:\n     temp0   =%10.5f, tempi   =%10.5f, tautp   =%10.5f",
             m->ntt == 1 ? "Berendsen (weak-coupling)" : "Bussi (stochastic rescaling)", m->temp0, m->tempi,
             m->tautp);
    if (m->ntp > 0) {
        line(file, "\nPressure regulation:\n     ntp     = %7lld", m->ntp);
        line(file, "     pres0   =%10.5f, comp    =%10.5f, taup    =%10.5f", m->pres0, m->comp, m->taup);
        if (m->barostat == 2)
            line(file, "     Monte-Carlo Barostat:\n     mcbarint  = %7lld", m->mcbarint);
        if (m->csurften > 0)
            line(file, "     csurften  = %7lld, gamma_ten =%10.5f, ninterface = %7lld", m->csurften,
                 m->gamma_ten, m->ninterface);
    }
    if (m->ntc > 1)
        line(file, "\nSHAKE:\n     ntc     = %7lld\n     tol     =%10.3E", m->ntc, m->tol);
}

static void print_ewald(FILE *file, const MdoutHeader *header)
{
    const Mdin *m = header->mdin;
    const double *length = header->cell_length, *angle = header->cell_angle;
    line(file, "\nEwald parameters:\n     vdwmeth = %7lld, netfrc  = %7lld", m->vdwmeth, m->netfrc);
    line(file, "     Box X = %8.3f   Box Y = %8.3f   Box Z = %8.3f", length[0], length[1], length[2]);
    line(file, "     Alpha = %8.3f   Beta  = %8.3f   Gamma = %8.3f", angle[0], angle[1], angle[2]);
    line(file, "     NFFT1 = %4d       NFFT2 = %4d       NFFT3 = %4d", header->grid[0], header->grid[1],
         header->grid[2]);
    line(file, "     Cutoff= %8.3f   Tol   =%9.3E", m->cut, m->dsum_tol);
    line(file, "     Ewald Coefficient = %8.5f\n     Interpolation order = %4lld", header->ewald_coefficient,
         m->order);
}

void mdout_header(FILE *file, const MdoutHeader *header)
{
    const Mdin *m = header->mdin;
    print_files(file, header);
    print_sizes(file, header);

    mdout_heading(file, "2.  CONTROL  DATA  FOR  THE  RUN");
    line(file, "%s\n", header->title);
    print_general(file, m);
    if (m->imin == 0) {
        print_dynamics(file, m, header->seed);
    } else {
        line(file, "\nEnergy minimization:\n     maxcyc  = %7lld, ncyc    = %7lld, ntmin   = %7lld",
             m->maxcyc, m->ncyc, m->ntmin);
        line(file, "     dx0     =%10.5f, drms    =%10.5f", m->dx0, m->drms);
    }
    if (m->ntb > 0)
        print_ewald(file, header);
    if (m->ntr && m->restraintmask)
        line(file, "\n     Mask %s; matches %5d atoms", m->restraintmask, header->restraints);
    else if (m->ntr)
        line(file, "\n     GROUP input matches %5d atoms", header->restraints);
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
    mdout_heading(file, "4.  RESULTS");
}
