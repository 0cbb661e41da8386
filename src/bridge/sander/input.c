#include "bridge/sander/input.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/mdin_options.h"
#include "io/restart.h"

SanderText sander_text(const char *field)
{
    SanderText result = {""};
    size_t length = strnlen(field, SANDER_TEXT_SIZE);
    while (length > 0 && field[length - 1] == ' ')
        length--;
    memcpy(result.text, field, length);
    return result;
}

void sander_report(const char *format, ...)
{
    char message[ERROR_MESSAGE_SIZE + 64];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "bornwald: %s\n", message);
}

/* The presets have the original's values. */
static void preset(SanderInput *input)
{
    *input = (SanderInput){
        .extdiel = 1, .intdiel = 1, .rgbmax = 25, .dielc = 1, .fswitch = -1, .ntf = 1, .ntc = 1};
    memset(input->restraintmask, ' ', SANDER_TEXT_SIZE);
    memset(input->bellymask, ' ', SANDER_TEXT_SIZE);
    memset(input->refc, ' ', SANDER_TEXT_SIZE);
}

void ext_pme_sander_input_(SanderInput *input)
{
    preset(input);
    input->cut = 8;
    input->vdwmeth = 1;
    input->ntb = 1;
}

/* A model that does not exist stays in the struct, for set-up to refuse; the original turns it to vacuum. */
void ext_gas_sander_input_(SanderInput *input, const int *igb)
{
    preset(input);
    input->cut = 1000;
    input->extdiel = 78.5;
    input->igb = igb && *igb != 0 ? *igb : 6;
    input->ipb = input->inp = input->igb == 10;
}

void ext_qm_sander_input_(SanderQmOptions *options)
{
    memset(options, 0, sizeof *options);
    memset(options->qmmask, ' ', sizeof options->qmmask);
}

static bw_status check_plausible(const SanderInput *input, Error *error)
{
#define RANGE(field, least, most)                                                                            \
    {                                                                                                        \
#field, input->field, least, most                                                                    \
    }
    const struct {
        const char *name;
        double value, least, most;
    } ranges[] = {RANGE(igb, 0, 10),       RANGE(alpb, 0, 1),      RANGE(gbsa, 0, 3),
                  RANGE(lj1264, -1, 1),    RANGE(ipb, 0, 10),      RANGE(vdwmeth, 0, 2),
                  RANGE(ew_type, 0, 1),    RANGE(ntb, 0, 2),       RANGE(ifqnt, 0, 1),
                  RANGE(ntf, 1, 8),        RANGE(ntc, 1, 3),       RANGE(ntr, 0, 1),
                  RANGE(ibelly, 0, 1),     RANGE(cut, 0.1, 1e30),  RANGE(extdiel, 0, 1e30),
                  RANGE(intdiel, 0, 1e30), RANGE(rgbmax, 0, 1e30), RANGE(saltcon, 0, 1e30)};
#undef RANGE
    for (size_t i = 0; i < sizeof ranges / sizeof ranges[0]; i++)
        if (!(ranges[i].value >= ranges[i].least && ranges[i].value <= ranges[i].most))
            return FAIL(error, BW_ERROR_ARGUMENT,
                        "%s is %g; it must be from %g to %g. If you did not set that, the host may have been "
                        "built for another release than AmberTools 26, whose structs this library takes.",
                        ranges[i].name, ranges[i].value, ranges[i].least, ranges[i].most);
    return BW_OK;
}

bw_status sander_input_check(const SanderInput *input, Error *error)
{
    TRY(check_plausible(input, error));
    const int periodic = sander_is_periodic(input);
    const struct {
        int asked;
        const char *what;
    } features[] = {{input->ifqnt, "QM/MM (ifqnt=1)"},
                    {input->ipb || input->igb == 10, "Poisson-Boltzmann (ipb > 0 or igb=10)"},
                    {input->alpb, "the analytical linearised Poisson-Boltzmann model (alpb=1)"},
                    {input->gbsa > 1, "a surface term other than LCPO (gbsa > 1)"},
                    {input->plj1264 == 1, "the pairwise 12-6-4 term (plj1264=1)"},
                    {input->rdt > 0, "locally enhanced sampling (rdt > 0)"},
                    {input->ibelly, "a belly (ibelly=1)"},
                    {input->ntf > 3, "leaving out angles or torsions (ntf > 3)"},
                    {periodic && input->ew_type, "the plain Ewald sum (ew_type=1)"},
                    {!periodic && input->fswitch > 0, "fswitch without a periodic box"},
                    {input->igb == 0 && input->gbsa, "gbsa without GB"}};
    for (size_t i = 0; i < sizeof features / sizeof features[0]; i++)
        if (features[i].asked)
            return FAIL(error, BW_ERROR_UNSUPPORTED, "this libsander does not support %s", features[i].what);
    return BW_OK;
}

/* The struct's fields are mdin keys. */
static bw_status set_options(const SanderInput *input, bw_options *options, Error *error)
{
    Mdin mdin;
    mdin_default(&mdin);
    mdin.ntb = sander_is_periodic(input);
    mdin.igb = input->igb;
    mdin.gbsa = input->gbsa && input->igb != 6;
    mdin.netfrc = !input->ntr;
    mdin.ntf = input->ntf;
    mdin.lj1264 = input->lj1264;
    mdin.fswitch = input->fswitch;
    mdin.dielc = input->dielc;
    mdin.saltcon = input->saltcon;
    mdin.intdiel = input->intdiel;
    mdin.extdiel = input->extdiel;
    mdin.rgbmax = input->rgbmax;
    TRY(mdin_set_options(&mdin, options, error));
    /* Here even a cut of 999 or more is a cutoff. */
    return bw_options_set_real(options, BW_OPTION_CUTOFF, input->cut, error);
}

/* `atoms` and `weights` have room for every atom. The references are packed at the front of their array. */
static bw_status restrain_selection(const SanderInput *input, const double *positions, Restart *reference,
                                    int *atoms, double *weights, bw_system *system, Error *error)
{
    const SanderText mask = sander_text(input->restraintmask);
    TRY(bw_system_select(system, mask.text, reference->atom_count,
                         input->mask_from_ref ? (const double *)reference->position : positions, atoms,
                         error));
    int count = 0;
    for (int i = 0; i < reference->atom_count; i++)
        if (atoms[i]) {
            atoms[count] = i;
            weights[count] = input->restraint_wt;
            reference->position[count++] = reference->position[i];
        }
    if (count == 0)
        sander_report("warning: restraintmask \"%s\" selects no atom", mask.text);
    return bw_system_set_restraints(system, count, atoms, weights, (const double *)reference->position,
                                    error);
}

static bw_status add_restraints(const SanderInput *input, const double *positions, bw_system *system,
                                Error *error)
{
    const SanderText path = sander_text(input->refc);
    if (!path.text[0] || !sander_text(input->restraintmask).text[0])
        return FAIL(error, BW_ERROR_ARGUMENT, "ntr=1 needs restraintmask, and a coordinate file in refc");
    RestartExpectation expected = {.periodic = sander_is_periodic(input), .unused = UNUSED_ALL_BUT_POSITIONS};
    TRY(bw_system_get_int(system, BW_SYSTEM_ATOMS, &expected.atom_count, error));
    Restart reference = {0};
    TRY(restart_read(path.text, expected, &reference, error));
    int *atoms = allocate((size_t)reference.atom_count, sizeof *atoms, error);
    double *weights = allocate((size_t)reference.atom_count, sizeof *weights, error);
    const bw_status status =
        atoms && weights ? restrain_selection(input, positions, &reference, atoms, weights, system, error)
                         : BW_ERROR_MEMORY;
    free(atoms);
    free(weights);
    restart_free(&reference);
    return status;
}

bw_status sander_input_apply(const SanderInput *input, const double *positions, bw_system *system,
                             bw_options *options, Error *error)
{
    int has_r4_term = 0;
    TRY(bw_system_get_int(system, BW_SYSTEM_HAS_R4_TERM, &has_r4_term, error));
    if (input->lj1264 == 1 && !has_r4_term)
        return FAIL(error, BW_ERROR_INPUT, "lj1264=1 needs a prmtop with LENNARD_JONES_CCOEF");
    if (sander_is_periodic(input) && input->vdwmeth != 1)
        sander_report("warning: vdwmeth=%d has no effect; as in AmberTools' libsander, PME always has the "
                      "Lennard-Jones tail correction",
                      input->vdwmeth);
    if (input->igb == 6 && input->gbsa)
        sander_report("warning: gbsa=1 has no effect in vacuum (igb=6), as in AmberTools' libsander");
    TRY(set_options(input, options, error));
    return input->ntr ? add_restraints(input, positions, system, error) : BW_OK;
}
