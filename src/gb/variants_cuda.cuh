/* Which variants of the three passes' kernels a system needs. */
#ifndef BW_GB_VARIANTS_CUDA_CUH
#define BW_GB_VARIANTS_CUDA_CUH

#include "gb/plan_cuda.cuh"

using RadiusKernel = void (*)(GbDevice, DeviceSystem);
using EnergyKernel = void (*)(GbDevice, DeviceSystem, bool with_energy);

struct PassKernels {
    RadiusKernel radii;
    EnergyKernel energy;
    RadiusKernel chain;
};

template <typename Family, Detail detail> static EnergyKernel energy_kernel_in_medium(const GbCuda *gb)
{
    /* The formula with salt holds without it too. */
    constexpr Medium water = detail == DETAIL_GENERAL ? MEDIUM_SALT : MEDIUM_WATER;
    if (gb->medium == MEDIUM_VACUUM)
        return Family::template energy<MEDIUM_VACUUM, detail>;
    return gb->medium == MEDIUM_SALT ? Family::template energy<MEDIUM_SALT, detail>
                                     : Family::template energy<water, detail>;
}

/* A family has the templates radii<with_neck>, chain<with_neck> and energy<medium, detail>. */
template <typename Family, Detail detail> static PassKernels kernels_in_detail(const GbCuda *gb)
{
    const EnergyKernel energy = energy_kernel_in_medium<Family, detail>(gb);
    return gb->device.neck
               ? PassKernels{Family::template radii<true>, energy, Family::template chain<true>}
               : PassKernels{Family::template radii<false>, energy, Family::template chain<false>};
}

template <typename Family> static PassKernels choose_kernels(const GbCuda *gb, bool with_energy)
{
    return gb->is_general ? kernels_in_detail<Family, DETAIL_GENERAL>(gb)
           : with_energy  ? kernels_in_detail<Family, DETAIL_ENERGIES>(gb)
                          : kernels_in_detail<Family, DETAIL_FORCES>(gb);
}

/* For one warp a part, in blocks of ROW_BLOCK_WARPS. */
PassKernels gb_row_kernels(const GbCuda *gb, bool with_energy);

#endif
