/* What alchemy's kernels read and write. They name an atom by its particle and its side. */
#ifndef BW_FORCE_ALCHEMY_TABLES_CUDA_CUH
#define BW_FORCE_ALCHEMY_TABLES_CUDA_CUH

#include "force/alchemy_cuda.cuh"
#include "force/alchemy_parts.h"

/* A block of the perturbed terms fits where one of the plain pair kernel has left. */
constexpr int ALCHEMY_THREADS = 128;

template <typename T> struct DeviceList {
    const T *item;
    int count;
};

enum Presence : short {
    PRESENCE_NONE,
    PRESENCE_COMMON,
    PRESENCE_TWIN,
    PRESENCE_SOFT
};

/* What one end state has at a particle. */
struct __align__(8) Occupant
{
    float charge; /* over the root of the dielectric */
    short lj_type;
    Presence presence;
};

struct PerturbedAtom {
    int particle, side;
    Range excluded; /* its excluded pairs among the listed ones */
    Range span;     /* of their other particles */
};

/* One that is excluded, or that joins two soft atoms. Neither kind has a cutoff. */
struct __align__(16) ListedPair
{
    int particle, other, side, is_excluded;
};

struct PerturbedRestraint {
    int particle, number; /* among all restraints */
    float weight;
    AlchemyClass touched;
};

struct PerturbedNmr {
    int number;
    AlchemyClass touched;
};

/* A particle's part of D. */
struct __align__(8) ChargeDifference
{
    int particle;
    float charge;
};

struct AlchemyTables {
    const AlchemyWeights *weights;
    AlchemySums *sums; /* zero between evaluations */

    const int *particle_of;   /* per atom */
    const Occupant *occupant; /* [REGIONS * particle + side] */
    const float2 *lj;         /* a and b */
    int lj_types;
    float cutoff, beta; /* beta is 0 without a cell */
    float lj_softness, coulomb_softness;
    int mixed_soft_terms;

    DeviceList<PerturbedAtom> atoms; /* by particle, so that twins are neighbours */
    DeviceList<ListedPair> pairs;
    DeviceList<PerturbedRestraint> restraints;
    DeviceList<ChargeDifference> differences;
    Bonded set[TERM_SETS];
};

/* The grid on which E(D) is found. */
struct DifferenceGrid {
    const float *unit_scale; /* the mesh's charge_scale for the one charge that gives the table */
    Mesh mesh;               /* without planes if this rank has no part in E(D) */
    Solver solver;
    ForceSums *sums; /* SUM_COPIES of them, zero between evaluations */
    /* Its potential is that of a unit charge at node 0, and E(D) is summed over pairs from it. */
    bool is_table;
};

struct AlchemyTotals {
    AlchemySums sums;
    double volume;
};

struct AlchemyResults {
    AlchemyTotals latest, previous; /* of the evaluations with energies */
    Sum soft_kinetic[REGIONS];
};

struct AlchemyCuda {
    AlchemyParts parts;
    AlchemyTables tables;
    DifferenceGrid grid;
    DeviceList<Twins> twins;
    DeviceList<PerturbedNmr> nmr;
    DVec *old_velocity; /* per perturbed atom */
    AlchemyResults *results;
    Branch branch;
    /* Ranks divide the pairs with common atoms by their domains. The first rank has all the rest. */
    bool is_first_rank;
};

/* A term of an absent end state counts for nothing, even if it has overflowed. */
DEVICE_INLINE float weighed(float weight, float value)
{
    return weight > 0 ? weight * value : 0;
}

/* Notes for the report the energy of a listed term or a restraint that touches a region. */
DEVICE_INLINE void note_term(AlchemySums *sums, AlchemyClass touched, int slot, double energy)
{
    const int side = touched.region - 1;
    if (energy != 0)
        atomic_sum_add(touched.soft_atoms ? &sums->unmixed[side][slot] : &sums->linear,
                       touched.soft_atoms ? energy : -alchemy_fading_slope(side) * energy);
}

DEVICE_INLINE uint4 fractional_of(const DeviceSystem &system, int particle)
{
    return fractional_at(system.status->cell.reciprocal, system.position[particle], 0);
}

/* The force from an energy's slopes along the axes of a grid, per node. */
DEVICE_INLINE Vec force_from_slopes(const Mesh &mesh, const Geometry &geometry, Vec slope)
{
    const float3 a = geometry.reciprocal[0], b = geometry.reciprocal[1], c = geometry.reciprocal[2];
    const Vec fall =
        vec(-slope.x * (float)mesh.size[0], -slope.y * (float)mesh.size[1], -slope.z * (float)mesh.size[2]);
    return vec(fall.x * a.x, fall.x * a.y + fall.y * b.y, fall.x * a.z + fall.y * b.z + fall.z * c.z);
}

/* Its last weight is that of last_node. */
DEVICE_INLINE Spline spline_of(unsigned coordinate, int size, int order)
{
    return spline_at((float)((coordinate ^ 0x80000000u) * (unsigned)size) * FRACTIONAL_UNIT, order);
}

/* Adds E(D), or a part of it, from each lane of a whole warp. */
DEVICE_INLINE void add_difference_energy(const AlchemyTables &tables, const DeviceSystem &system,
                                         float energy)
{
    const double w = tables.weights->progress;
    add_each(&block_sums(system)->energy[ENERGY_COULOMB], (float)(w * (1 - w)) * energy);
    add_each(&tables.sums->linear, (float)(1 - 2 * w) * energy);
}

/* ---- alchemy_mesh_cuda.cu */

/* After the tables and the plain mesh. */
bw_status difference_grid_create(const ForceCuda *forces, Error *error);
/* What the pairs of a table leave to do: all without one, and else the virial. */
void difference_grid_enqueue(const ForceCuda *forces, unsigned wanted, Queue *queue);
/* After the plain reciprocal sum: adds D times its potential. */
void enqueue_mixed_potential(const ForceCuda *forces, Queue *queue);

/* ---- alchemy_report_cuda.cu */

/* Makes the sums of all ranks the latest results, and clears them. */
void enqueue_alchemy_totals(const ForceCuda *forces, Queue *queue);

#endif
