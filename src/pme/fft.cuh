/* Forward complex FFTs of many lines in a block's shared memory, by Stockham's autosort algorithm. One
 * routine serves every size made of the radices below; it is a loop, since code that runs once for a
 * microsecond is bound by instruction fetch. */
#ifndef BW_PME_FFT_CUH
#define BW_PME_FFT_CUH

#include "device/system.cuh"

constexpr int FFT_MAX_PASSES = 4;
constexpr int FFT_RADICES[] = {2, 3, 4, 5, 6, 8, 9, 10};

/* Divides numbers below 2^16 by a constant. */
struct Divisor {
    int value;
    unsigned inverse;
};

static inline Divisor divisor_of(int value)
{
    return Divisor{value, (unsigned)(0x80000000u / (unsigned)value) + 1};
}

DEVICE_INLINE int divide(int number, Divisor divisor)
{
    return (int)__umulhi(2 * (unsigned)number, divisor.inverse);
}

struct FftPass {
    int radix;
    int butterflies; /* per line: size / radix */
    Divisor span;    /* the product of the radices before */
    int twiddle_step;
};

/* Element k of line n is at n * line_stride + k * stride. */
struct FftPlan {
    int size, passes;
    FftPass pass[FFT_MAX_PASSES];
    Divisor lines;
    int line_stride, stride;
    int twiddle_offset; /* of exp(-2 pi i k / size) in the block's table */
};

DEVICE_INLINE float2 complex_add(float2 a, float2 b)
{
    return make_float2(a.x + b.x, a.y + b.y);
}

DEVICE_INLINE float2 complex_sub(float2 a, float2 b)
{
    return make_float2(a.x - b.x, a.y - b.y);
}

DEVICE_INLINE float2 complex_multiply(float2 a, float2 b)
{
    return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* Cosines and sines of 2 pi k / N, at compile time. */
template <int N> struct Roots {
    float cosine[N], sine[N];
    __host__ __device__ constexpr Roots() : cosine(), sine()
    {
        for (int k = 0; k < N; k++) {
            double term = 1, even = 0, odd = 0;
            for (int n = 0; n < 48; n++) {
                (n % 2 ? odd : even) += n % 4 < 2 ? term : -term;
                term *= 2 * PI * k / N / (n + 1);
            }
            cosine[k] = (float)even;
            sine[k] = (float)odd;
        }
    }
};

template <int N> DEVICE_INLINE void dft(float2 (&v)[N]);

template <int N> DEVICE_INLINE void dft_of_odd_prime(float2 (&v)[N])
{
    constexpr Roots<N> root;
    float2 sum[N / 2], difference[N / 2];
    const float2 first = v[0];
#pragma unroll
    for (int j = 0; j < N / 2; j++) {
        sum[j] = complex_add(v[j + 1], v[N - 1 - j]);
        difference[j] = complex_sub(v[j + 1], v[N - 1 - j]);
        v[0] = complex_add(v[0], sum[j]);
    }
#pragma unroll
    for (int k = 1; k <= N / 2; k++) {
        float2 even = first, odd = make_float2(0, 0);
#pragma unroll
        for (int j = 0; j < N / 2; j++) {
            const float c = root.cosine[(j + 1) * k % N], s = root.sine[(j + 1) * k % N];
            even = make_float2(even.x + c * sum[j].x, even.y + c * sum[j].y);
            odd = make_float2(odd.x + s * difference[j].y, odd.y - s * difference[j].x);
        }
        v[k] = complex_add(even, odd);
        v[N - k] = complex_sub(even, odd);
    }
}

template <int P, int Q> DEVICE_INLINE void dft_of_product(float2 (&v)[P * Q])
{
    constexpr Roots<P * Q> root;
    float2 middle[P][Q];
#pragma unroll
    for (int q = 0; q < Q; q++) {
        float2 column[P];
#pragma unroll
        for (int p = 0; p < P; p++)
            column[p] = v[p * Q + q];
        dft(column);
#pragma unroll
        for (int p = 0; p < P; p++)
            middle[p][q] =
                p * q == 0 ? column[p]
                : 4 * p * q == P * Q
                    ? make_float2(column[p].y, -column[p].x)
                    : complex_multiply(column[p], make_float2(root.cosine[p * q], -root.sine[p * q]));
    }
#pragma unroll
    for (int p = 0; p < P; p++) {
        dft(middle[p]);
#pragma unroll
        for (int q = 0; q < Q; q++)
            v[q * P + p] = middle[p][q];
    }
}

template <int N> DEVICE_INLINE void dft(float2 (&v)[N])
{
    if constexpr (N == 2) {
        const float2 first = v[0];
        v[0] = complex_add(first, v[1]);
        v[1] = complex_sub(first, v[1]);
    } else if constexpr (N == 3 || N == 5) {
        dft_of_odd_prime(v);
    } else {
        constexpr int P = N % 2 ? 3 : 2;
        dft_of_product<P, N / P>(v);
    }
}

/* A thread owns a butterfly; neighbouring threads take neighbouring lines. */
template <int RADIX>
DEVICE_INLINE void fft_pass(const FftPlan &plan, const FftPass &pass, const float2 *twiddle,
                            const float2 *from, float2 *to)
{
    const int from_step = pass.butterflies * plan.stride, to_step = pass.span.value * plan.stride;
#pragma unroll 1
    for (int item = (int)threadIdx.x; item < pass.butterflies * plan.lines.value; item += (int)blockDim.x) {
        const int butterfly = divide(item, plan.lines);
        const int line_start = (item - butterfly * plan.lines.value) * plan.line_stride;
        const int run_start = divide(butterfly, pass.span) * pass.span.value, k = butterfly - run_start;
        float2 v[RADIX];
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            v[r] = from[line_start + butterfly * plan.stride + r * from_step];
        if (pass.span.value > 1) {
#pragma unroll
            for (int r = 1; r < RADIX; r++)
                v[r] = complex_multiply(v[r], twiddle[r * k * pass.twiddle_step]);
        }
        dft(v);
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            to[line_start + (run_start * RADIX + k) * plan.stride + r * to_step] = v[r];
    }
}

/* Transforms `data`, which the block has just written, with the help of `spare`. The two swap as it goes, so
 * that `data` is the result, ready for every thread. */
DEVICE_INLINE void fft_lines(const FftPlan &plan, const float2 *twiddles, float2 *&data, float2 *&spare)
{
    const float2 *twiddle = twiddles + plan.twiddle_offset;
    __syncthreads();
#pragma unroll 1
    for (int p = 0; p < plan.passes; p++) {
        const FftPass &pass = plan.pass[p];
        switch (pass.radix) {
        case 2:
            fft_pass<2>(plan, pass, twiddle, data, spare);
            break;
        case 3:
            fft_pass<3>(plan, pass, twiddle, data, spare);
            break;
        case 4:
            fft_pass<4>(plan, pass, twiddle, data, spare);
            break;
        case 5:
            fft_pass<5>(plan, pass, twiddle, data, spare);
            break;
        case 6:
            fft_pass<6>(plan, pass, twiddle, data, spare);
            break;
        case 8:
            fft_pass<8>(plan, pass, twiddle, data, spare);
            break;
        case 9:
            fft_pass<9>(plan, pass, twiddle, data, spare);
            break;
        default:
            fft_pass<10>(plan, pass, twiddle, data, spare);
        }
        float2 *const result = spare;
        spare = data;
        data = result;
        __syncthreads();
    }
}

#endif
