/* The update under a boost, or of the middle integrator. It has kernels of its own, so that the plain ones
 * pay nothing for either. */
#include "md/update_coupled_cuda.cuh"

struct TotalBoost {
    double energy; /* that it acts on */
    Boost boost;
};

/* A Method of md/update_block_cuda.cuh. Every warp works out the total boost for itself, since a kernel for
 * that would lengthen the step. The torsions' boost is in the forces already. */
template <bool MIDDLE> struct BoostedMethod {
    static constexpr bool IS_MIDDLE = MIDDLE, SHAKES_IN_DOUBLE = false;
    const BoostSettings &settings;
    GamdState gamd;
    double energy; /* a lane's term, and then the sum that the total boost acts on */
    Boost boost;
    TotalBoost &kept; /* in shared memory until `finish`, since the solvers need all registers */

    /* The sectors of these numbers were read before the wait too, so they are read past the cache. */
    __device__ __forceinline__ void fetch(const Integrator &integrator)
    {
        static_assert(ENERGY_TERMS < WARP, "a lane takes a term, and one the torsions' boost");
        if (!is_boosted(&settings, BOOST_TOTAL))
            return;
        const Scalars &scalars = *integrator.scalars;
        const int lane = (int)threadIdx.x % WARP;
        const volatile double *term = lane < ENERGY_TERMS ? scalars.totals.energies.term + lane
                                                          : &scalars.bias.totals.boost[BOOST_TORSION].energy;
        energy = lane <= ENERGY_TERMS ? *term : 0;
        gamd = scalars.bias.gamd;
    }

    __device__ __forceinline__ void weigh()
    {
        boost = Boost{0, 1};
        if (is_boosted(&settings, BOOST_TOTAL)) {
            energy = warp_sum(energy);
            boost = boost_of(&settings, &gamd, BOOST_TOTAL, energy);
        }
        if (threadIdx.x == 0)
            kept = TotalBoost{energy, boost};
    }

    __device__ __forceinline__ DVec weighed(DVec force) const
    {
        return dvec_scale(force, boost.weight);
    }

    __device__ __forceinline__ void finish(const Integrator &integrator) const
    {
        BiasScalars &bias = integrator.scalars->bias;
        bias.totals.boost[BOOST_TOTAL] = kept.boost;
        if (!settings.gamd)
            return;
        const double boosted[BOOSTS] = {kept.energy, *(const volatile double *)&bias.totals.torsion_energy};
        gamd_record(&settings, &bias.gamd, boosted);
    }
};

template <bool has_domain, bool carries_points, bool MIDDLE>
static __global__ void __launch_bounds__(UPDATE_THREADS, 5)
    update_atoms_by_method(const __grid_constant__ Integrator integrator, StepRole role,
                           const __grid_constant__ BoostSettings settings)
{
    __shared__ TotalBoost kept;
    update_in_kernel<has_domain, carries_points>(integrator, role,
                                                 BoostedMethod<MIDDLE>{settings, {}, 0, {}, kept});
}

template <bool MIDDLE>
static __global__ void __launch_bounds__(METHOD_COUPLED_THREADS, 1)
    update_coupled_by_method(const __grid_constant__ Integrator integrator, StepRole role,
                             const __grid_constant__ BoostSettings settings)
{
    __shared__ TotalBoost kept;
    grid_dependency_wait();
    update_coupled_set(integrator, role, BoostedMethod<MIDDLE>{settings, {}, 0, {}, kept});
}

template <bool MIDDLE> static void enqueue_scheme(const EngineCuda *gpu, StepRole role, Queue *queue)
{
    const Integrator &integrator = gpu->integrator;
    if (integrator.groups.coupled_count)
        launch(queue, update_coupled_by_method<MIDDLE>,
               coupled_sets_shape(integrator.coupled_sets, kernel_address(update_coupled_by_method<MIDDLE>),
                                  METHOD_COUPLED_THREADS, queue),
               integrator, role, gpu->settings->boost);
    launch(queue,
           gpu->forces.domain            ? update_atoms_by_method<true, false, MIDDLE>
           : integrator.points_per_water ? update_atoms_by_method<false, true, MIDDLE>
                                         : update_atoms_by_method<false, false, MIDDLE>,
           shape(integrator.blocks, UPDATE_THREADS), integrator, role, gpu->settings->boost);
}

void enqueue_method_update(const EngineCuda *gpu, StepRole role, Queue *queue)
{
    if (gpu->settings->dynamics.scheme == SCHEME_MIDDLE)
        enqueue_scheme<true>(gpu, role, queue);
    else
        enqueue_scheme<false>(gpu, role, queue);
}

/* A thread owns an atom. */
static __global__ void weigh_exported_forces(const __grid_constant__ Integrator integrator,
                                             const __grid_constant__ BoostSettings settings)
{
    __shared__ TotalBoost kept;
    grid_dependency_wait();
    BoostedMethod<false> method = {settings, {}, 0, {}, kept};
    method.fetch(integrator);
    method.weigh();
    const int atom = thread_index();
    if (atom < integrator.atoms.system.atom_count)
        integrator.force[atom] = method.weighed(integrator.force[atom]);
    if (atom == 0)
        integrator.scalars->bias.totals.boost[BOOST_TOTAL] = method.boost;
}

void enqueue_total_boost(const EngineCuda *gpu, Queue *queue)
{
    launch(queue, weigh_exported_forces, shape_for(gpu->topology->atom_count, UPDATE_THREADS),
           gpu->integrator, gpu->settings->boost);
}
