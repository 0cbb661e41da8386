/* Forward complex FFTs of many short lines by one block. A line of P Q points takes two passes, each a
 * thread's transform of P or Q points in registers. The caller says where a pass's points come from and go
 * to, so that loads, stores and changes of layout cost no pass of their own. */
#ifndef BW_PME_RECIPROCAL_FFT_CUDA_CUH
#define BW_PME_RECIPROCAL_FFT_CUDA_CUH

#include "device/system.cuh"

constexpr int FFT_RADICES[] = {3, 4, 5, 6, 8, 9, 10, 12, 15, 16};

/* Stands in for an int or a Divisor that is known at compile time. */
template <int N> struct Constant {
    static constexpr int value = N;
    __host__ __device__ constexpr operator int() const
    {
        return N;
    }
};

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

template <int N> DEVICE_INLINE int divide(int number, Constant<N>)
{
    return (int)((unsigned)number / N);
}

/* The smaller of the most even pair of radices with this product; 0 if there is none. */
constexpr int outer_radix(int size)
{
    int best = 0;
    for (const int outer : FFT_RADICES)
        for (const int inner : FFT_RADICES)
            best = outer * inner == size && outer <= inner ? outer : best;
    return best;
}

/* Point n = n1 inner + n2 goes to mode k = k1 + outer k2. The outer pass takes n1 to k1, for each n2; the
 * inner pass takes n2 to k2, for each k1; between them comes the twiddle exp(-2 pi i k1 n2 / size). In the
 * other order they take k to n. */
struct FftAxis {
    int size, outer, inner;
};

template <int SIZE> struct FixedAxis {
    static constexpr int OUTER = outer_radix(SIZE);
    Constant<SIZE> size;
    Constant<OUTER> outer;
    Constant<SIZE / OUTER> inner;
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

/* For P and Q with no common factor, which need no twiddles; Good (1958). */
template <int P, int Q> DEVICE_INLINE void dft_of_coprimes(float2 (&v)[P * Q])
{
    float2 middle[P][Q];
#pragma unroll
    for (int q = 0; q < Q; q++) {
        float2 column[P];
#pragma unroll
        for (int p = 0; p < P; p++)
            column[p] = v[(p * Q + q * P) % (P * Q)];
        dft(column);
#pragma unroll
        for (int p = 0; p < P; p++)
            middle[p][q] = column[p];
    }
#pragma unroll
    for (int p = 0; p < P; p++)
        dft(middle[p]);
#pragma unroll
    for (int k = 0; k < P * Q; k++)
        v[k] = middle[k % P][k % Q];
}

/* Times exp(-2 pi i k / N), with k known at compile time. */
template <int N> DEVICE_INLINE float2 rotated(float2 a, int k)
{
    constexpr Roots<N> root;
    const float sine = root.sine[k];
    return k == 0           ? a
           : 4 * k == N     ? make_float2(a.y, -a.x)
           : 8 * k == N     ? make_float2(sine * (a.x + a.y), sine * (a.y - a.x))
           : 8 * k == 3 * N ? make_float2(sine * (a.y - a.x), -sine * (a.x + a.y))
                            : complex_multiply(a, make_float2(root.cosine[k], -sine));
}

template <int P, int Q> DEVICE_INLINE void dft_of_product(float2 (&v)[P * Q])
{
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
            middle[p][q] = rotated<P * Q>(column[p], p * q);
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
    } else if constexpr (N == 3 || N == 5 || N == 7) {
        dft_of_odd_prime(v);
    } else {
        constexpr int P = N % 2 ? 3 : N % 4 || N < 12 ? 2 : 4;
        if constexpr (N / P % P == 0)
            dft_of_product<P, N / P>(v);
        else
            dft_of_coprimes<P, N / P>(v);
    }
}

/* Calls body(Constant<radix>()). */
template <int INDEX = 0, typename Body> DEVICE_INLINE void with_radix(int radix, Body body)
{
    constexpr int CANDIDATE = FFT_RADICES[INDEX];
    if constexpr (INDEX + 1 == sizeof FFT_RADICES / sizeof(int))
        body(Constant<CANDIDATE>());
    else if (radix == CANDIDATE)
        body(Constant<CANDIDATE>());
    else
        with_radix<INDEX + 1>(radix, body);
}

template <int RADIX, typename Body> DEVICE_INLINE void with_radix(Constant<RADIX> radix, Body body)
{
    body(radix);
}

/* A thread takes one (slow, fast) at a time, with `fast` varying between neighbouring threads. It transforms
 * load(slow, fast, r) for r below the radix, and calls store(slow, fast, r, result). */
template <typename Radix, typename Count, typename Load, typename Store>
DEVICE_INLINE void fft_pass(Radix radix, int slow_count, Count fast_count, Load load, Store store)
{
    with_radix(radix, [&](auto constant) {
        constexpr int RADIX = decltype(constant)::value;
#pragma unroll 1
        for (int item = (int)threadIdx.x; item < slow_count * fast_count.value; item += (int)blockDim.x) {
            const int slow = divide(item, fast_count), fast = item - slow * fast_count.value;
            float2 v[RADIX];
#pragma unroll
            for (int r = 0; r < RADIX; r++)
                v[r] = load(slow, fast, r);
            dft(v);
#pragma unroll
            for (int r = 0; r < RADIX; r++)
                store(slow, fast, r, v[r]);
        }
    });
}

/* `r` is known at compile time. */
DEVICE_INLINE float2 twiddled(float2 value, const float2 *twiddle, int r, int other)
{
    return r == 0 ? value : complex_multiply(value, twiddle[r * other]);
}

#endif
