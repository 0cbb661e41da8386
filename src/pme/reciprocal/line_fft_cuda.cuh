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
constexpr int LINE_THREADS = 256;

struct LinePlan {
    int size, passes;
    int radix[MOST_PASSES];
    Divisor stride[MOST_PASSES];   /* between the points that a thread takes */
    int other_factor;              /* or 1 */
    int line_bits;                 /* log2 of a block's lines */
    const float2 *twiddle;         /* exp(-2 pi i k / size) */
    const int *mode_at, *place_of; /* the scrambled order, and its inverse */
};

/* Point n of line l is data[n * pitch + l]. A thread stays with one line. */
struct Lines {
    const float2 *twiddle;
    float2 *data, *spare;         /* `spare` is for the other factor */
    int *table;                   /* `size` ints for the kernel's own use */
    int pitch, line, first, step; /* the thread takes the items first, first + step... of its line */
};

static inline size_t line_shared_bytes(const LinePlan &plan)
{
    const size_t points = (size_t)plan.size * ((1u << plan.line_bits) + 1);
    return plan.size * (sizeof(float2) + sizeof(int)) +
           (plan.other_factor > 1 ? 2 : 1) * points * sizeof(float2);
}

/* With `is_padded`, neighbouring threads may also take neighbouring points of one line. The block must
 * synchronise before a transform. */
DEVICE_INLINE Lines begin_lines(const LinePlan &plan, bool is_padded)
{
    DYNAMIC_SHARED(float2, twiddle);
    for (int k = (int)threadIdx.x; k < plan.size; k += LINE_THREADS)
        twiddle[k] = plan.twiddle[k];
    const int count = 1 << plan.line_bits, points = plan.size * (count + 1);
    float2 *const data = twiddle + plan.size, *const spare = plan.other_factor > 1 ? data + points : data;
    return Lines{twiddle,
                 data,
                 spare,
                 (int *)(spare + points),
                 count + is_padded,
                 (int)threadIdx.x & (count - 1),
                 (int)threadIdx.x >> plan.line_bits,
                 LINE_THREADS >> plan.line_bits};
}

template <int INDEX = 0, typename Body> DEVICE_INLINE void with_line_radix(int radix, Body body)
{
    constexpr int CANDIDATE = LINE_RADICES[INDEX];
    if (radix == CANDIDATE)
        body(Constant<CANDIDATE>());
    else if constexpr (INDEX + 1 < sizeof LINE_RADICES / sizeof(int))
        with_line_radix<INDEX + 1>(radix, body);
}

/* A line in global memory, with point n at base[offset(n)]; or nothing, if the pass works in shared memory.
 */
template <typename Offset> struct GlobalLine {
    bool is_used;
    float2 *base;
    Offset offset;
};

template <bool IS_BACKWARD, typename From, typename To>
DEVICE_INLINE void line_pass(const LinePlan &plan, const Lines &lines, int pass, bool is_present, From from,
                             To to)
{
    with_line_radix(plan.radix[pass], [&](auto constant) {
        constexpr int RADIX = decltype(constant)::value;
        const Divisor stride = plan.stride[pass];
        const int items = is_present ? plan.size / RADIX : 0, turn = items / stride.value,
                  gap = stride.value * lines.pitch;
#pragma unroll 1
        for (int item = lines.first; item < items; item += lines.step) {
            const int run = divide(item, stride), within = item - run * stride.value;
            const int first = run * RADIX * stride.value + within;
            float2 *const data = lines.data + first * lines.pitch + lines.line;
            float2 v[RADIX];
            if (from.is_used) {
#pragma unroll
                for (int r = 0; r < RADIX; r++)
                    v[r] = from.base[from.offset(first + r * stride.value)];
            } else {
#pragma unroll
                for (int r = 0; r < RADIX; r++)
                    v[r] = data[r * gap];
            }
            if (!IS_BACKWARD)
                dft(v);
            if (stride.value > 1) {
#pragma unroll
                for (int r = 1; r < RADIX; r++)
                    v[r] = twiddled(v[r], lines.twiddle, r, within * turn);
            }
            if (IS_BACKWARD)
                dft(v);
            if (to.is_used) {
#pragma unroll
                for (int r = 0; r < RADIX; r++)
                    to.base[to.offset(first + r * stride.value)] = v[r];
            } else {
#pragma unroll
                for (int r = 0; r < RADIX; r++)
                    data[r * gap] = v[r];
            }
        }
    });
}

/* The transforms of runs of other_factor points, as the last pass or the first. */
template <typename From, typename To>
DEVICE_INLINE void plain_pass(const LinePlan &plan, const Lines &lines, bool is_present, From from, To to)
{
    const int factor = plan.other_factor, turn = plan.size / factor, end = is_present ? plan.size : 0;
    BW_KEEP_LOOP
    for (int n = lines.first; n < end; n += lines.step)
        lines.spare[n * lines.pitch + lines.line] =
            from.is_used ? from.base[from.offset(n)] : lines.data[n * lines.pitch + lines.line];
    __syncthreads();
    BW_KEEP_LOOP
    for (int n = lines.first; n < end; n += lines.step) {
        const int k = n % factor;
        float2 sum = make_float2(0, 0);
        BW_KEEP_LOOP
        for (int r = 0; r < factor; r++)
            sum = complex_add(sum, complex_multiply(lines.spare[(n - k + r) * lines.pitch + lines.line],
                                                    lines.twiddle[r * k % factor * turn]));
        *(to.is_used ? to.base + to.offset(n) : lines.data + n * lines.pitch + lines.line) = sum;
    }
}

/* The whole block calls it. The first pass may read from global memory, and the last write there. */
template <bool IS_BACKWARD, typename From, typename To>
DEVICE_INLINE void transform_lines(const LinePlan &plan, const Lines &lines, bool is_present,
                                   GlobalLine<From> from, GlobalLine<To> to)
{
    const int count = plan.passes + (plan.other_factor > 1);
    const bool reads = from.is_used, writes = to.is_used;
    BW_KEEP_LOOP
    for (int turn = 0; turn < count; turn++) {
        const int pass = IS_BACKWARD ? count - 1 - turn : turn;
        from.is_used = reads && turn == 0;
        to.is_used = writes && turn == count - 1;
        if (pass < plan.passes)
            line_pass<IS_BACKWARD>(plan, lines, pass, is_present, from, to);
        else
            plain_pass(plan, lines, is_present, from, to);
        __syncthreads();
    }
}

template <typename Offset> DEVICE_INLINE GlobalLine<Offset> global_line(float2 *base, Offset offset)
{
    return GlobalLine<Offset>{true, base, offset};
}

DEVICE_INLINE auto in_shared_memory()
{
    const auto offset = [](int) { return 0; };
    return GlobalLine<decltype(offset)>{false, NULL, offset};
}

#endif
