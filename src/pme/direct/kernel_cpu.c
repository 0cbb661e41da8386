#include "pme/direct/kernel_cpu.h"

#include "pme/pme_math.h"

/* Everything here is inlined into one kernel per instruction set. `fused` is a constant there: whether the
 * set has a fused multiply-add. */
#define PASS static inline __attribute__((always_inline))

PASS double multiply_add(double a, double b, double c, int fused)
{
    return fused ? fma(a, b, c) : a * b + c;
}

/* Even and odd powers apart, which halves the chain of dependent operations. */
PASS double polynomial(const double coefficient[EWALD_FIT_TERMS], double t, int fused)
{
    const double t2 = t * t;
    double even = coefficient[EWALD_FIT_TERMS - 2], odd = coefficient[EWALD_FIT_TERMS - 1];
#pragma GCC unroll 16
    for (int power = EWALD_FIT_TERMS - 4; power >= 0; power -= 2) {
        even = multiply_add(even, t2, coefficient[power], fused);
        odd = multiply_add(odd, t2, coefficient[power + 1], fused);
    }
    return multiply_add(odd, t, even, fused);
}

/* A root in float and one third-order step: as accurate as in double, and several times as fast. */
PASS double inverse_root(double x, int fused)
{
    const double guess = (double)(1 / sqrtf((float)x));
    const double miss = multiply_add(-x * guess, guess, 1, fused);
    return multiply_add(guess * miss, multiply_add(0.375, miss, 0.5, fused), guess, fused);
}

PASS void measure(double cutoff2, const PairAtom *atom, PairBatch *batch, int count, int fused)
{
    const Vec r = atom->position;
    const long long bit = atom->bit;
#pragma omp simd
    for (int j = 0; j < count; j++) {
        const double x = r.x - batch->neighbours.x[j], y = r.y - batch->neighbours.y[j];
        const double z = r.z - batch->neighbours.z[j];
        const double r2 = multiply_add(x, x, multiply_add(y, y, z * z, fused), fused);
        const double kept = batch->skip[j] & bit ? cutoff2 : r2 < cutoff2 ? r2 : cutoff2;
        const double inverse_r = inverse_root(kept, fused);
        batch->r2[j] = kept;
        batch->inverse_r[j] = kept < cutoff2 ? inverse_r : 0;
    }
}

PASS void fitted_coulomb(const PairConstants *constants, PairAtom *atom, PairBatch *batch, int count,
                         int fused)
{
    const EwaldFit fit = constants->fit;
    const double charge = atom->charge;
#pragma omp simd
    for (int j = 0; j < count; j++) {
        const double inverse_r = batch->inverse_r[j], t = multiply_add(batch->r2[j], fit.t_per_r2, -1, fused);
        const double scale =
            multiply_add(inverse_r * inverse_r, inverse_r, polynomial(fit.scale, t, fused), fused);
        const double product = charge * batch->charge[j] * scale;
        batch->scale[j] = inverse_r == 0 ? 0 : product;
    }
    if (!atom->with_energy)
        return;
    double potential = 0;
#pragma omp simd reduction(+ : potential)
    for (int j = 0; j < count; j++) {
        const double inverse_r = batch->inverse_r[j], t = multiply_add(batch->r2[j], fit.t_per_r2, -1, fused);
        const double term = batch->charge[j] * (inverse_r + polynomial(fit.energy, t, fused));
        potential += inverse_r == 0 ? 0 : term;
    }
    atom->coulomb += charge * potential;
}

static void exact_coulomb(const PairConstants *constants, PairAtom *atom, PairBatch *batch)
{
    for (int j = 0; j < batch->count; j++) {
        const PairTerm term =
            batch->inverse_r[j] == 0
                ? pair_term(0, 0)
                : ewald_direct_term(batch->r2[j], atom->charge * batch->charge[j], constants->beta);
        batch->scale[j] = term.scale;
        atom->coulomb += term.energy;
    }
}

/* The plain terms vanish by themselves where inverse_r is 0; the switched one does not. */
PASS void lennard_jones(const PairConstants *constants, PairAtom *atom, PairBatch *batch, int count)
{
    double energy = 0;
    if (constants->switched) {
        const ForceSwitch force_switch = constants->force_switch;
#pragma omp simd reduction(+ : energy)
        for (int j = 0; j < count; j++) {
            const PairTerm term =
                lj_switched_term(batch->inverse_r[j], batch->a[j], batch->b[j], force_switch);
            batch->scale[j] += term.scale;
            energy += batch->inverse_r[j] == 0 ? 0 : term.energy;
        }
    } else {
#pragma omp simd reduction(+ : energy)
        for (int j = 0; j < count; j++) {
            const PairTerm term =
                lj_term(batch->inverse_r[j] * batch->inverse_r[j], batch->a[j], batch->b[j]);
            batch->scale[j] += term.scale;
            energy += term.energy;
        }
    }
    if (constants->has_r4_term) {
#pragma omp simd reduction(+ : energy)
        for (int j = 0; j < count; j++) {
            const PairTerm term = lj_r4_term(batch->inverse_r[j] * batch->inverse_r[j], batch->c[j]);
            batch->scale[j] += term.scale;
            energy += term.energy;
        }
    }
    atom->lj += energy;
}

PASS void apply(PairAtom *atom, PairBatch *batch, int count)
{
    const Vec r = atom->position;
    double sum_x = 0, sum_y = 0, sum_z = 0;
#pragma omp simd reduction(+ : sum_x, sum_y, sum_z)
    for (int j = 0; j < count; j++) {
        const double x = batch->scale[j] * (r.x - batch->neighbours.x[j]);
        const double y = batch->scale[j] * (r.y - batch->neighbours.y[j]);
        const double z = batch->scale[j] * (r.z - batch->neighbours.z[j]);
        batch->force_x[j] -= x;
        batch->force_y[j] -= y;
        batch->force_z[j] -= z;
        sum_x += x;
        sum_y += y;
        sum_z += z;
    }
    atom->force = vec_add(atom->force, vec(sum_x, sum_y, sum_z));
}

PASS void interact(const PairConstants *constants, PairAtom *atom, PairBatch *batch, int fused)
{
    const int count = batch->count & -PAIR_PADDING; /* tells the compiler that no loop has a remainder */
    measure(constants->cutoff2, atom, batch, count, fused);
    if (constants->fit.usable)
        fitted_coulomb(constants, atom, batch, count, fused);
    else
        exact_coulomb(constants, atom, batch);
    if (atom->has_lj)
        lennard_jones(constants, atom, batch, count);
    apply(atom, batch, count);
}

static void interact_baseline(const PairConstants *constants, PairAtom *atom, PairBatch *batch)
{
#ifdef FP_FAST_FMA
    interact(constants, atom, batch, 1);
#else
    interact(constants, atom, batch, 0);
#endif
}

#ifdef __x86_64__

__attribute__((target("avx2,fma"))) static void interact_avx2(const PairConstants *constants, PairAtom *atom,
                                                              PairBatch *batch)
{
    interact(constants, atom, batch, 1);
}

__attribute__((target("avx512f,avx512dq,avx512vl,fma"))) static void
interact_avx512(const PairConstants *constants, PairAtom *atom, PairBatch *batch)
{
    interact(constants, atom, batch, 1);
}

InstructionSet widest_instruction_set(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return INSTRUCTIONS_BASELINE;
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") ? INSTRUCTIONS_AVX512
                                                                                    : INSTRUCTIONS_AVX2;
}

PairKernel *pair_kernel_for(InstructionSet instructions)
{
    PairKernel *const kernel[] = {interact_baseline, interact_avx2, interact_avx512};
    return kernel[instructions];
}

#else

InstructionSet widest_instruction_set(void)
{
    return INSTRUCTIONS_BASELINE;
}

PairKernel *pair_kernel_for(InstructionSet instructions)
{
    (void)instructions;
    return interact_baseline;
}

#endif
