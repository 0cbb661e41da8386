/* Complex FFTs of any length, of a few lines side by side in a block's shared memory.
 *
 * Each pass is a thread's transform of `radix` points in registers, in place. A forward run of the passes
 * takes points in their natural order and leaves the modes scrambled; a backward run is its transpose, and so
 * takes them scrambled. Both have the forward sign. A factor that no radix covers is done last, by its
 * definition. */
#ifndef BW_PME_RECIPROCAL_LINE_FFT_CUDA_CUH
#define BW_PME_RECIPROCAL_LINE_FFT_CUDA_CUH

#include "pme/reciprocal/fft_cuda.cuh"

constexpr int LINE_RADICES[] = {16, 15, 12, 10, 9, 8, 7, 6, 5, 4, 3, 2};
constexpr int MOST_PASSES = 6;

struct LinePass {
    int radix, items;
    Divisor stride; /* between the points that a thread takes */
    int gap;        /* the same in shared memory */
    int twiddles;   /* in the tables: for each place within the stride, those of points 1 to radix - 1 */
};

struct LinePlan {
    int size, passes;
    LinePass pass[MOST_PASSES];
    int other_factor; /* or 1 */
    int line_bits;    /* log2 of a block's lines */
    int threads;
    int pitch;         /* between a line's points in shared memory */
    Divisor pad_every; /* after so many points comes one more element; all zero for none */
    int elements;      /* of all the lines */
    /* Places in the tables count their 16-byte words. */
    const float4 *tables;
    int roots;       /* of unity, for the other factor */
    int mode_places; /* an int for each mode: its point_place in the scrambled order */
    int table_words;
};

/* In a pass a thread stays with one line. */
struct Lines {
    const float4 *tables;
    const int *mode_place;
    float2 *data;          /* point n of line l is data[point_place(n) + l] */
    float *own;            /* `size` floats for the kernel's own use */
    int line, first, step; /* the thread takes the items first, first + step... of its line */
};

/* The other factor needs a second copy of the lines. */
BW_INLINE int line_elements(const LinePlan &plan)
{
    return (plan.other_factor > 1 ? 2 : 1) * plan.elements;
}

static inline size_t line_shared_bytes(const LinePlan &plan)
{
    return plan.table_words * sizeof(float4) + line_elements(plan) * sizeof(float2) +
           plan.size * sizeof(float);
}

DEVICE_INLINE int point_place(const LinePlan &plan, int point)
{
    return point * plan.pitch + divide(point, plan.pad_every);
}

/* From global to shared memory. Where the GPU can, it takes no registers, and the thread goes on. */
DEVICE_INLINE void begin_copy(float4 *to, const float4 *from)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)),
                 "l"(__cvta_generic_to_global(from))
                 : "memory");
#else
    *to = *from;
#endif
}

/* The whole block calls it. */
DEVICE_INLINE void finish_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

/* The tables are there after finish_copies. */
DEVICE_INLINE Lines begin_lines(const LinePlan &plan)
{
    DYNAMIC_SHARED(float4, tables);
    BW_KEEP_LOOP
    for (int k = (int)threadIdx.x; k < plan.table_words; k += plan.threads)
        begin_copy(tables + k, plan.tables + k);
    float2 *const data = (float2 *)(tables + plan.table_words);
    return Lines{tables,
                 (const int *)(tables + plan.mode_places),
                 data,
                 (float *)(data + line_elements(plan)),
                 (int)threadIdx.x & ((1 << plan.line_bits) - 1),
                 (int)threadIdx.x >> plan.line_bits,
                 plan.threads >> plan.line_bits};
}

template <int INDEX = 0, typename Body> DEVICE_INLINE void with_line_radix(int radix, Body body)
{
    constexpr int CANDIDATE = LINE_RADICES[INDEX];
    if (radix == CANDIDATE)
        body(Constant<CANDIDATE>());
    else if constexpr (INDEX + 1 < sizeof LINE_RADICES / sizeof(int))
        with_line_radix<INDEX + 1>(radix, body);
}

template <int RADIX> DEVICE_INLINE void twiddle_points(float2 (&v)[RADIX], const float4 *twiddles)
{
#pragma unroll
    for (int r = 1; r < RADIX; r += 2) {
        const float4 two = twiddles[r / 2];
        v[r] = complex_multiply(v[r], make_float2(two.x, two.y));
        if (r + 1 < RADIX)
            v[r + 1] = complex_multiply(v[r + 1], make_float2(two.z, two.w));
    }
}

template <bool IS_BACKWARD>
DEVICE_INLINE void line_pass(const LinePlan &plan, const Lines &lines, const LinePass pass)
{
    with_line_radix(pass.radix, [&](auto constant) {
        constexpr int RADIX = decltype(constant)::value;
#pragma unroll 1
        for (int item = lines.first; item < pass.items; item += lines.step) {
            const int before = divide(item, pass.stride) * pass.stride.value, within = item - before;
            float2 *const data = lines.data + lines.line + point_place(plan, before * RADIX + within);
            float2 v[RADIX];
#pragma unroll
            for (int r = 0; r < RADIX; r++)
                v[r] = data[r * pass.gap];
            if (!IS_BACKWARD)
                dft(v);
            if (pass.stride.value > 1)
                twiddle_points(v, lines.tables + pass.twiddles + within * (RADIX / 2));
            if (IS_BACKWARD)
                dft(v);
#pragma unroll
            for (int r = 0; r < RADIX; r++)
                data[r * pass.gap] = v[r];
        }
    });
}

/* The transforms of runs of other_factor points, as the last pass or the first. */
DEVICE_INLINE void plain_pass(const LinePlan &plan, const Lines &lines)
{
    const int factor = plan.other_factor;
    const float2 *const root = (const float2 *)(lines.tables + plan.roots);
    float2 *const data = lines.data + lines.line, *const copy = data + plan.elements;
    BW_KEEP_LOOP
    for (int n = lines.first; n < plan.size; n += lines.step)
        copy[n * plan.pitch] = data[point_place(plan, n)];
    __syncthreads();
    BW_KEEP_LOOP
    for (int n = lines.first; n < plan.size; n += lines.step) {
        const int k = n % factor;
        float2 sum = make_float2(0, 0);
        BW_KEEP_LOOP
        for (int r = 0; r < factor; r++)
            sum = complex_add(sum, complex_multiply(copy[(n - k + r) * plan.pitch], root[r * k % factor]));
        data[point_place(plan, n)] = sum;
    }
    __syncthreads();
}

/* The whole block calls it. It transforms every line, even one that holds nothing. */
template <bool IS_BACKWARD> DEVICE_INLINE void transform_lines(const LinePlan &plan, const Lines &lines)
{
    if (IS_BACKWARD && plan.other_factor > 1)
        plain_pass(plan, lines);
    BW_KEEP_LOOP
    for (int turn = 0; turn < plan.passes; turn++) {
        line_pass<IS_BACKWARD>(plan, lines, plan.pass[IS_BACKWARD ? plan.passes - 1 - turn : turn]);
        __syncthreads();
    }
    if (!IS_BACKWARD && plan.other_factor > 1)
        plain_pass(plan, lines);
}

#endif
