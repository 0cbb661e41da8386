/* cuFFT through FFTW, whose layouts are the same. */
#include <cufft.h>
#include <fftw3.h>

#include <map>
#include <mutex>

#include "internal.h"

constexpr size_t WORK_BYTES = 256;

/* FFTW's planner is not thread-safe. */
static std::mutex lock;

struct Plan {
    int size[3] = {0, 0, 0};
    cufftType type = CUFFT_R2C;
    cudaStream_t stream = nullptr;
    bool has_work_area = true;
    fftwf_plan transforms[2] = {nullptr, nullptr}; /* out of place, in place */

    ~Plan()
    {
        for (fftwf_plan transform : transforms)
            if (transform)
                fftwf_destroy_plan(transform);
    }
};

static std::map<cufftHandle, Plan> plans;

template <typename Action> static cufftResult with_plan(cufftHandle handle, Action action)
{
    const std::lock_guard<std::mutex> guard(lock);
    const auto found = plans.find(handle);
    return found == plans.end() ? CUFFT_INVALID_PLAN : action(found->second);
}

cufftResult cufftCreate(cufftHandle *handle)
{
    static cufftHandle last = 0;
    const std::lock_guard<std::mutex> guard(lock);
    *handle = ++last;
    plans.try_emplace(*handle);
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle)
{
    const std::lock_guard<std::mutex> guard(lock);
    return plans.erase(handle) ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int automatic)
{
    return with_plan(handle, [=](Plan &plan) {
        plan.has_work_area = automatic;
        return CUFFT_SUCCESS;
    });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *area)
{
    return cufftSetAutoAllocation(handle, emulator::device_reaches(area, WORK_BYTES));
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream)
{
    return with_plan(handle, [=](Plan &plan) {
        plan.stream = stream;
        return CUFFT_SUCCESS;
    });
}

cufftResult cufftMakePlan3d(cufftHandle handle, int nx, int ny, int nz, cufftType type, size_t *work_bytes)
{
    if (nx < 1 || ny < 1 || nz < 1)
        return CUFFT_INVALID_SIZE;
    *work_bytes = WORK_BYTES;
    return with_plan(handle, [=](Plan &plan) {
        plan.size[0] = nx;
        plan.size[1] = ny;
        plan.size[2] = nz;
        plan.type = type;
        return CUFFT_SUCCESS;
    });
}

cufftResult cufftPlan3d(cufftHandle *handle, int nx, int ny, int nz, cufftType type)
{
    size_t work_bytes = 0;
    cufftCreate(handle);
    return cufftMakePlan3d(*handle, nx, ny, nz, type, &work_bytes);
}

static cufftResult execute(Plan &plan, cufftType type, float *grid, fftwf_complex *spectrum)
{
    const bool in_place = (void *)grid == (void *)spectrum;
    const size_t rows = (size_t)plan.size[0] * plan.size[1];
    const size_t spectrum_bytes = rows * (plan.size[2] / 2 + 1) * sizeof *spectrum;
    if (rows == 0 || plan.type != type || !plan.has_work_area)
        return CUFFT_INVALID_PLAN;
    if (!emulator::device_reaches(grid, rows * plan.size[2] * sizeof *grid) ||
        !emulator::device_reaches(spectrum, spectrum_bytes) || (uintptr_t)grid % sizeof(cufftComplex) != 0)
        return CUFFT_INVALID_VALUE;

    const unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;
    if (!plan.transforms[in_place])
        plan.transforms[in_place] = type == CUFFT_R2C
                                        ? fftwf_plan_dft_r2c(3, plan.size, grid, spectrum, flags)
                                        : fftwf_plan_dft_c2r(3, plan.size, spectrum, grid, flags);
    fftwf_plan transform = plan.transforms[in_place];
    if (!transform)
        return CUFFT_INTERNAL_ERROR;
    emulator::enqueue(plan.stream, [=] {
        if (type == CUFFT_R2C)
            return fftwf_execute_dft_r2c(transform, grid, spectrum);
        fftwf_execute_dft_c2r(transform, spectrum, grid);
        /* cuFFT overwrites the input too. */
        if (!in_place)
            memset(spectrum, 0xff, spectrum_bytes);
    });
    return CUFFT_SUCCESS;
}

cufftResult cufftExecR2C(cufftHandle handle, cufftReal *input, cufftComplex *output)
{
    return with_plan(handle,
                     [=](Plan &plan) { return execute(plan, CUFFT_R2C, input, (fftwf_complex *)output); });
}

cufftResult cufftExecC2R(cufftHandle handle, cufftComplex *input, cufftReal *output)
{
    return with_plan(handle,
                     [=](Plan &plan) { return execute(plan, CUFFT_C2R, output, (fftwf_complex *)input); });
}
