/* The binary interface of AmberTools 26's libsander.so, in our own declarations. Its structs carry no
 * version: a test checks these against the installed header. Texts are padded with blanks or end at a NUL. */
#ifndef BW_BRIDGE_SANDER_INTERFACE_H
#define BW_BRIDGE_SANDER_INTERFACE_H

enum {
    SANDER_TEXT_SIZE = 256
};

typedef struct SanderInput {
    double extdiel, intdiel, rgbmax, saltcon, cut, dielc, rdt, fswitch, restraint_wt;
    double residue_scales[22]; /* one per kind of residue, for a surface model that we lack */
    int igb, alpb, gbsa, lj1264, plj1264, ipb, inp, vdwmeth, ew_type, ntb, ifqnt, jfastw, ntf, ntc, ntr,
        ibelly, mask_from_ref;
    char restraintmask[SANDER_TEXT_SIZE], bellymask[SANDER_TEXT_SIZE], refc[SANDER_TEXT_SIZE];
} SanderInput;

/* We set only the texts: QM/MM is refused. */
typedef struct SanderQmOptions {
    double reals[17];
    int integers[30040];
    char qmmask[4 * 8192 + 2 * SANDER_TEXT_SIZE + 12]; /* and the six texts that follow it */
} SanderQmOptions;

typedef struct SanderEnergies {
    double tot, vdw, elec, gb, bond, angle, dihedral, vdw_14, elec_14, constraint, polar, hbond, surf, scf,
        disp, dvdl, angle_ub, imp, cmap, emap, les, noe, pb, rism, ct, amd_boost, ml;
} SanderEnergies;

_Static_assert(sizeof(SanderInput) == 1088 && sizeof(SanderQmOptions) == 153592 &&
                   sizeof(SanderEnergies) == 27 * sizeof(double),
               "the sizes in AmberTools 26");

/* Every argument is a pointer, as Fortran passes it. `failed` becomes 0 or 1. */
void ext_gas_sander_input_(SanderInput *input, const int *igb);
void ext_pme_sander_input_(SanderInput *input);
void ext_qm_sander_input_(SanderQmOptions *options);

void ext_sander_setup_(const char *prmtop, const double *positions, const double *box,
                       const SanderInput *input, const SanderQmOptions *qm, int *failed);
void ext_sander_setup2_(const void *topology, const double *positions, const double *box,
                        const SanderInput *input, const SanderQmOptions *qm, int *failed);
void ext_is_setup_(int *answer);
void ext_sander_natom_(int *atom_count);
void ext_set_positions_(const double *positions);
void ext_get_positions_(double *positions);
void ext_set_box_(const double *a, const double *b, const double *c, const double *alpha, const double *beta,
                  const double *gamma);
void ext_get_box_(double *a, double *b, double *c, double *alpha, double *beta, double *gamma);
void ext_energy_forces_(SanderEnergies *energies, double *forces);
void ext_sander_cleanup_(void);

void ext_get_inpcrd_natom_(const char *path, int *atom_count);
void ext_read_inpcrd_file_(const char *path, double *positions, double *box, int *failed);

#endif
