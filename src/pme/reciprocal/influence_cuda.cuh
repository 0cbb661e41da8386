/* The influence function on the GPU, and the reciprocal energy and virial. */
#ifndef BW_PME_RECIPROCAL_INFLUENCE_CUDA_CUH
#define BW_PME_RECIPROCAL_INFLUENCE_CUDA_CUH

#include "core/fast_math.h"
#include "device/fractional.cuh"
#include "pme/splitting.h"

/* Modes are [x][y][z], with only z <= size / 2 kept. A GPU may hold only some rows of y. */
struct Spectrum {
    float2 *mode;
    int size[3];
    int kept;  /* modes along z */
    int pitch; /* of a row, at least `kept` */
    int first_row;
    int plane; /* modes per x */
    const float *moduli[3];
    float beta;
    bool is_prolate;
    ProlateBand band;
};

static inline void spectrum_set_splitting(Spectrum *spectrum, const Settings *settings)
{
    const Splitting splitting = splitting_of(settings);
    spectrum->beta = (float)splitting.beta;
    spectrum->is_prolate = splitting.is_prolate;
    spectrum->band = prolate_rounded(splitting.band);
}

struct ModeSums {
    float energy;
    float virial[TENSOR_SIZE];
};

/* What a column of modes along x has in common. */
struct Column {
    Vec m, step;        /* the reciprocal vector at x = 0, and per unit of x */
    float weight;       /* the moduli of y and z, and the modes' unit, over pi V */
    float decay;        /* per M^2, as a power of two */
    float multiplicity; /* the unit again; doubled if the column also stands for its mirror image */
};

DEVICE_INLINE float2 column_moduli(const Spectrum &spectrum, int index)
{
    const int row = index / spectrum.pitch;
    return make_float2(__ldg(spectrum.moduli[1] + spectrum.first_row + row),
                       __ldg(spectrum.moduli[2] + (index - row * spectrum.pitch)));
}

/* `unit` is the charge that a mode of size 1 stands for. */
DEVICE_INLINE Column column_at(const Spectrum &spectrum, const Geometry &geometry, int index, float2 moduli,
                               float unit)
{
    const int row = index / spectrum.pitch, y = spectrum.first_row + row, z = index - row * spectrum.pitch;
    const float3 a = geometry.reciprocal[0], b = geometry.reciprocal[1], c = geometry.reciprocal[2];
    const float my = (float)pme_frequency(y, spectrum.size[1]);
    return Column{vec(0, my * b.y, my * b.z + (float)z * c.z), vec(a.x, a.y, a.z),
                  unit * moduli.x * moduli.y / ((float)PI * geometry.volume),
                  -(float)(PI * PI * M_LOG2E) / (spectrum.beta * spectrum.beta),
                  z == 0 || 2 * z == spectrum.size[2] ? unit : 2 * unit};
}

DEVICE_INLINE Vec wave_vector(const Spectrum &spectrum, const Column &column, int x)
{
    const float mx = (float)pme_frequency(x, spectrum.size[0]);
    return vec(__fmul_rn(mx, column.step.x), fmaf(mx, column.step.y, column.m.y),
               fmaf(mx, column.step.z, column.m.z));
}

/* splitting_influence, by the special-function unit. */
DEVICE_INLINE PMEFloat influence_at(const Spectrum &spectrum, const Column &column, int x, float modulus)
{
    const PMEFloat m2 = length2_of(wave_vector(spectrum, column, x));
    const PMEFloat share =
        spectrum.is_prolate ? prolate_spectrum(m2, &spectrum.band) : fast_exp2(column.decay * m2);
    return m2 == 0 ? 0 : column.weight * modulus * share * fast_inverse(m2);
}

DEVICE_INLINE void add_mode(ModeSums &sums, const DeviceSystem &system, const Spectrum &spectrum,
                            const Column &column, int x, float2 mode, PMEFloat influence)
{
    const Vec m = wave_vector(spectrum, column, x);
    const PMEFloat energy =
        0.5f * column.multiplicity * (influence * mode.x * mode.x + influence * mode.y * mode.y);
    sums.energy = __fadd_rn(sums.energy, energy);
    if (system.skips_virial)
        return;
    const PMEFloat factor = spectrum.is_prolate ? prolate_virial_factor(length2_of(m), &spectrum.band)
                                                : pme_virial_factor(length2_of(m), spectrum.beta);
    add_outer_product(sums.virial, m, vec_scale(m, energy * factor));
}

DEVICE_INLINE void add_mode_sums(const DeviceSystem &system, ModeSums &sums)
{
    add_each(&block_sums(system)->energy[ENERGY_COULOMB], sums.energy);
    if (system.skips_virial)
        return;
    sums.virial[XX] -= 0.5f * sums.energy;
    sums.virial[YY] -= 0.5f * sums.energy;
    sums.virial[ZZ] -= 0.5f * sums.energy;
    add_each_virial(block_sums(system), sums.virial, 1);
}

#endif
