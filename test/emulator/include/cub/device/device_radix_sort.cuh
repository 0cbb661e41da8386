/* CUB's stable sort of pairs, for integer keys. */
#ifndef BW_EMULATOR_CUB_DEVICE_RADIX_SORT_CUH
#define BW_EMULATOR_CUB_DEVICE_RADIX_SORT_CUH

#include <algorithm>
#include <numeric>
#include <vector>

#include "cuda_runtime.h"

namespace cub
{

struct DeviceRadixSort {
    template <typename Key, typename Value, typename Count>
    static cudaError_t SortPairs(void *storage, size_t &storage_bytes, const Key *keys_in, Key *keys_out,
                                 const Value *values_in, Value *values_out, Count count, int begin_bit = 0,
                                 int end_bit = 8 * sizeof(Key), cudaStream_t stream = nullptr)
    {
        static_assert(std::is_integral_v<Key>, "only integer keys are emulated");
        const size_t size = (size_t)count;
        const size_t needed = size * (sizeof(Key) + sizeof(Value)) + 1;
        if (!storage) {
            storage_bytes = needed;
            return cudaSuccess;
        }
        if (storage_bytes < needed || !emulator::device_reaches(storage, needed) || keys_in == keys_out ||
            values_in == values_out || begin_bit < 0 || end_bit < begin_bit || end_bit > 8 * (int)sizeof(Key))
            return cudaErrorInvalidValue;
        return emulator::enqueue(stream, [=] {
            const int bits = end_bit - begin_bit;
            const uint64_t mask = bits == 64 ? ~0ull : (1ull << bits) - 1;
            const uint64_t sign = std::is_signed_v<Key> ? 1ull << (8 * sizeof(Key) - 1) : 0;
            const auto digits = [=](size_t i) { return ((uint64_t)keys_in[i] ^ sign) >> begin_bit & mask; };
            std::vector<size_t> order(size);
            std::iota(order.begin(), order.end(), 0);
            std::stable_sort(order.begin(), order.end(),
                             [=](size_t a, size_t b) { return digits(a) < digits(b); });
            for (size_t i = 0; i < size; i++) {
                keys_out[i] = keys_in[order[i]];
                values_out[i] = values_in[order[i]];
            }
            memset(storage, 0xff, needed);
        });
    }
};

} // namespace cub

#endif
