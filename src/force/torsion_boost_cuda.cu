/* The torsions' boost on the GPU. Its weight w follows from their whole energy, so one pass sums that, and a
 * second adds w - 1 times their forces to what the bonded kernel adds. Both run beside the pairs. */
#include "bonded/terms_cuda.cuh"
#include "force/force_cuda.cuh"

constexpr int TORSION_THREADS = 64;

/* This rank's torsions: whole warps of the entries of `bonded`. */
struct Torsions {
    Bonded bonded;
    Range entries;
    bool images;
};

/* This thread's; its first atom is -1 if it has none. */
DEVICE_INLINE BondedTerm load_torsion(const Torsions &torsions)
{
    const Bonded &bonded = torsions.bonded;
    const int entry = torsions.entries.first + thread_index();
    const int number = entry >= torsions.entries.end ? -1 : bonded.chosen ? bonded.chosen[entry] : entry;
    return number < 0 ? BondedTerm{make_int4(-1, -1, -1, -1), {}} : bonded.term[number];
}

DEVICE_INLINE TermForces evaluate_torsion(const Torsions &torsions, const DeviceSystem &system,
                                          const BondedTerm &term)
{
    const int atom[4] = {term.atom.x, term.atom.y, term.atom.z, term.atom.w};
    TermForces out = {};
    if (atom[0] < 0)
        return out;
    const DVec first = system.position[atom[0]];
    DVec last = first;
    BW_UNROLL
    for (int k = 1; k < 4; k++) {
        const DVec position = system.position[atom[k]];
        last = torsions.images ? cell_image_near(&system.status->cell, position, last) : position;
        out.place[k] = vec_between(last, first);
    }
    evaluate_dihedrals(out, torsions.bonded, FORM_TORSION, term.parameter);
    return out;
}

/* A thread owns a torsion. */
static __global__ void __launch_bounds__(TORSION_THREADS)
    sum_torsions(const __grid_constant__ Torsions torsions, DeviceSystem system, Sum *energy)
{
    grid_dependency_wait();
    add_each(energy, evaluate_torsion(torsions, system, load_torsion(torsions)).energy);
}

static __global__ void weigh_torsions(const __grid_constant__ BoostSettings settings, Sum *energy,
                                      BiasScalars *bias)
{
    grid_dependency_wait();
    bias->totals.torsion_energy = sum_value(*energy);
    *energy = Sum{};
    bias->totals.boost[BOOST_TORSION] =
        boost_of(&settings, &bias->gamd, BOOST_TORSION, bias->totals.torsion_energy);
}

/* A thread owns a torsion. The molecular virial is taken from the summed forces, so `with_virial` takes the
 * share of these out of it again. */
static __global__ void __launch_bounds__(TORSION_THREADS)
    boost_torsions(const __grid_constant__ Torsions torsions, DeviceSystem system, const Boost *boost,
                   bool with_virial)
{
    grid_dependency_wait();
    BondedTerm term = load_torsion(torsions);
    if (boost->weight == 1)
        return;
    term.parameter.x *= (float)(boost->weight - 1);
    const TermForces out = evaluate_torsion(torsions, system, term);
    const int atom[4] = {term.atom.x, term.atom.y, term.atom.z, term.atom.w};
    float virial[3] = {};
    BW_UNROLL
    for (int k = 0; k < 4; k++) {
        if (atom[0] >= 0)
            add_force(system, atom[k], out.force[k]);
        virial[0] -= 0.5f * out.place[k].x * out.force[k].x;
        virial[1] -= 0.5f * out.place[k].y * out.force[k].y;
        virial[2] -= 0.5f * out.place[k].z * out.force[k].z;
    }
    if (with_virial)
        add_each(block_sums(system)->internal_virial, virial);
}

void torsion_boost_enqueue(const ForceCuda *forces, bool with_virial, Queue *queue)
{
    const Bonded &bonded = forces->own_bonded;
    const BiasCuda &bias = forces->bias;
    const DeviceSystem &system = forces->atoms.system;
    const Range entries = {max(bonded.end[BONDED_TORSION - 1], bonded.part.first),
                           min(bonded.end[BONDED_TORSION], bonded.part.end)};
    const Torsions torsions = {bonded, entries, forces->images.images_terms};
    const Shape size = shape_for(entries.end - entries.first, TORSION_THREADS);
    queue_stage(queue, "biases");
    launch(queue, sum_torsions, size, torsions, system, bias.torsion_sum);
    if (forces->ranks)
        ranks_enqueue_sum(forces->ranks, bias.torsion_sum, sizeof(Sum), queue);
    queue_stage(queue, "biases");
    launch(queue, weigh_torsions, shape(1, 1), forces->settings->boost, bias.torsion_sum, bias.scalars);
    launch(queue, boost_torsions, size, torsions, system, &bias.scalars->totals.boost[BOOST_TORSION],
           with_virial);
}
