/* The analyses' sums over pairs. Those with a Centre are launched with shape_for_centres. */
#ifndef BW_ANALYSIS_PAIRS_CUDA_CUH
#define BW_ANALYSIS_PAIRS_CUDA_CUH

#include "analysis/near_cuda.cuh"
#include "analysis/sums_cuda.cuh"

constexpr int PAIR_BLOCKS = 5; /* to a multiprocessor; left to itself, ptxas takes more and spills */

/* An engine's radii are floats, and of its last evaluation, so the analyses find their own. */
struct BornInput {
    const GbAtom *atom;
    const float *neck_peak, *neck_height;
    double reach; /* no atom descreens another from further away */
};

static __global__ void __launch_bounds__(TILE_THREADS, TILE_BLOCKS)
    sum_descreening(AtomTiles tiles, GbModel model, BornInput input, FineSums sums)
{
    grid_dependency_wait();
    constexpr double LEAST_R2 = 1e-60; /* gives coincident atoms the function's limit */
    const Centre centre = centre_of_lane(tiles, NULL, tiles.atom_count);
    const GbAtom own = input.atom[centre.atom];
    double sum = 0;
    for_atoms_near(tiles, centre, input.reach, [&](const NearAtom &j) {
        const GbAtom &other = input.atom[j.atom];
        const double r = sqrt(j.r2 + LEAST_R2);
        sum += gb_descreening(r, 1 / r, own.core, other.screen, model.radius_cutoff).value;
        if (model.neck_scale > 0 && r < own.radius + other.radius + NECK_REACH &&
            r <= model.radius_cutoff + other.screen) {
            const int neck = own.neck_row * NECK_RADII + other.neck_row;
            sum += gb_neck(r, input.neck_peak[neck], model.neck_scale * input.neck_height[neck]).value;
        }
    });
    fine_add(sums, centre.index, sum);
}

/* A thread owns an atom. */
static __global__ void __launch_bounds__(TILE_THREADS)
    finish_born_radii(int atoms, GbModel model, BornInput input, FineSums sums, double *born)
{
    grid_dependency_wait();
    const int i = thread_index();
    if (i >= atoms)
        return;
    const GbAtom atom = input.atom[i];
    const double sum = fine_value(sums.sum[i]);
    born[i] =
        model.rescales
            ? born_radius_rescaled(sum, atom.core, model.offset, atom.alpha, atom.beta, atom.gamma).value
            : born_radius_plain(sum, atom.core).value;
    if (!(born[i] > 0 && isfinite(born[i])))
        *sums.needs_host = 1;
}

DEVICE_INLINE void book_pair_shares(const FineSums &sums, size_t entry, const PairShares &shares)
{
    book_share(sums, entry, ENERGY_LJ, shares.lj);
    book_share(sums, entry, ENERGY_COULOMB, shares.coulomb);
    book_share(sums, entry, ENERGY_GB, shares.gb);
}

/* A lane adds up for as long as its neighbours have one column, which is at least a residue. */
static __global__ void __launch_bounds__(TILE_THREADS, PAIR_BLOCKS)
    book_atom_pairs(AtomTiles tiles, PairModel model, double cutoff, Ledger ledger, FineSums sums)
{
    grid_dependency_wait();
    const Centre centre = centre_of_lane(tiles, NULL, tiles.atom_count);
    const int i = centre.atom;
    size_t entry = ledger_index(&ledger, i, i);
    PairShares run = {0, 0, centre.is_real && blockIdx.y == 0 ? self_share(&model, i) : 0};
    for_atoms_near(tiles, centre, cutoff, [&](const NearAtom &j) {
        const size_t next = ledger_index(&ledger, i, j.atom);
        if (next != entry) {
            book_pair_shares(sums, entry, run);
            entry = next;
            run = PairShares{};
        }
        const PairShares shares = pair_shares(&model, i, &j);
        run = PairShares{run.lj + shares.lj, run.coulomb + shares.coulomb, run.gb + shares.gb};
    });
    book_pair_shares(sums, entry, run);
}

constexpr size_t POTENTIAL_WORDS = sizeof(Potential) / sizeof(double);

static __global__ void __launch_bounds__(TILE_THREADS, PAIR_BLOCKS)
    sum_near_potentials(AtomTiles tiles, PairModel model, double cutoff, const DVec *point, int count,
                        FineSums sums)
{
    grid_dependency_wait();
    const Centre centre = centre_of_lane(tiles, point, count);
    Potential sum = {};
    if (centre.is_real && blockIdx.y == 0)
        sum.value = solvation_term(&model, centre.atom, centre.atom, 0).energy;
    for_atoms_near(tiles, centre, cutoff, [&](const NearAtom &j) {
        potential_add_near(&sum, &model, centre.atom, &j);
        if (point && is_on_charge(&model, &j))
            *sums.needs_host = 1;
    });
    const size_t first = POTENTIAL_WORDS * centre.index;
    fine_add(sums, first, sum.value);
    fine_add(sums, first + 1, sum.field.x);
    fine_add(sums, first + 2, sum.field.y);
    fine_add(sums, first + 3, sum.field.z);
}

#endif
