/* Molecules on the GPU: their centres of mass, and what those add to the pressure. */
#ifndef BW_FORCE_MOLECULES_CUDA_CUH
#define BW_FORCE_MOLECULES_CUDA_CUH

#include "bonded/bonded_cuda.cuh"
#include "core/topology.h"
#include "device/launch.cuh"
#include "device/memory.cuh"
#include "force/atoms_cuda.cuh"

/* A large molecule's centre and velocity, in fixed point, so that any GPU may add any atom. */
struct LargeSums {
    Fixed word[6];
};

constexpr int BATCH_ATOMS = 128;

/* What a block owns: a run of at most BATCH_ATOMS of Molecules.atom, which cuts no small molecule. A member
 * is an atom's place in that run. */
struct MoleculeBatch {
    int first_atom, atom_count;
    int first_molecule, molecule_count;
    int first_point, point_count;
};

/* An ExtraPoint, by members of its batch. */
struct BatchPoint {
    unsigned char member, parent, frame[2];
    double along, across;
};

/* The large molecules come first. */
struct Molecules {
    int count, large_count, batch_count;
    const int2 *range; /* in `atom` */
    const int *atom;
    const int *of_atom;             /* only if there are restraints */
    const unsigned char *of_member; /* beside `atom`: its molecule, counted from its batch's first */
    const MoleculeBatch *batch;
    const BatchPoint *point;
    bool lacks_points; /* some frame lies across two batches, so that they hold no extra points at all */

    /* Of each large one: */
    DVec *centre;
    const double *mass;
    LargeSums *partial; /* if only home atoms are summed; else NULL */
};

/* For the molecules' kinetic energy, which comes with the virial. */
struct Velocities {
    DVec *value;
    const double *scale; /* a factor that they still lack */
};

/* Rounded alone, so that it does not matter which kernel applies the thermostat's factor. */
DEVICE_INLINE DVec scaled_velocity(DVec velocity, double scale)
{
    return dvec(__dmul_rn(velocity.x, scale), __dmul_rn(velocity.y, scale), __dmul_rn(velocity.z, scale));
}

/* A thread's share of a batch: one of its atoms, one of its molecules and one of its extra points. */
struct BatchShare {
    int atom; /* -1 if it has none at home */
    int sorted_index, atom_molecule;
    double mass;
    int molecule;    /* -1 if it has none */
    int2 members;    /* of that molecule, if it is small and at home */
    bool has_points; /* some thread of its warp may have one */
    bool has_point;
    BatchPoint point;
};

/* A kernel calls this ahead of grid_dependency_wait, and may then load what acquire_finished_work allows. */
DEVICE_INLINE BatchShare load_batch_share(const Atoms &atoms, const Molecules &molecules)
{
    const MoleculeBatch batch = molecules.batch[blockIdx.x];
    const int thread = (int)threadIdx.x, *atom = molecules.atom + batch.first_atom;
    const Home home = atoms.system.home;
    BatchShare share = {};
    share.atom = thread < batch.atom_count && is_home(home, atom[thread]) ? atom[thread] : -1;
    share.molecule = thread < batch.molecule_count ? batch.first_molecule + thread : -1;
    if (share.molecule >= molecules.large_count) {
        const int2 range = molecules.range[share.molecule];
        if (range.x < range.y && is_home(home, molecules.atom[range.x]))
            share.members = make_int2(range.x - batch.first_atom, range.y - batch.first_atom);
    }
    share.has_points = thread / WARP * WARP < batch.point_count;
    if (thread < batch.point_count) {
        share.point = molecules.point[batch.first_point + thread];
        share.has_point = is_home(home, atom[share.point.member]);
    }
    acquire_finished_work();
    if (share.atom >= 0) {
        share.atom_molecule = molecules.of_member[batch.first_atom + thread];
        share.mass = atoms.mass[share.atom];
        share.sorted_index = sorted_index_of(atoms, share.atom);
    }
    return share;
}

/* The sum of mass times vector over some members of a batch. */
struct Moment {
    DVec sum;
    double inverse_mass; /* 0 if they have none */
};

DEVICE_INLINE Moment moment_of(int2 members, const double *mass, const DVec *vector)
{
    DVec sum = dvec(0, 0, 0);
    double total = 0;
    BW_KEEP_LOOP
    for (int k = members.x; k < members.y; k++) {
        total += mass[k];
        sum = dvec_add_scaled(sum, vector[k], mass[k]);
    }
    return Moment{sum, total > 0 ? 1 / total : 0};
}

DEVICE_INLINE DVec centre_of(int2 members, const double *mass, const DVec *position)
{
    const Moment moment = moment_of(members, mass, position);
    return dvec_scale(moment.sum, moment.inverse_mass);
}

bw_status molecules_create(Molecules *molecules, const Topology *topology, bool is_divided, Arena *arena,
                           Error *error);

/* Finds the large molecules' centres. Given velocities, it also adds their kinetic energy to the sums. */
void molecules_enqueue_centres(const Molecules &molecules, const Atoms &atoms, Velocities velocities,
                               Queue *queue);
/* With `partial`, this finishes that work, once the caller has added up those sums. */
void molecules_enqueue_large_centres(const Molecules &molecules, const Atoms &atoms, bool with_kinetic,
                                     Queue *queue);
/* Once the forces and those centres are complete: hands over the forces on the batches' extra points, and
 * adds the molecular virial less the atomic and, given velocities, the small molecules' kinetic energy. The
 * forces have the first `restraints` restraints of `bonded` in them, which the virial leaves out. */
void molecules_enqueue_virial(const Molecules &molecules, const Atoms &atoms, Velocities velocities,
                              const Bonded &bonded, int restraints, Queue *queue);

#endif
