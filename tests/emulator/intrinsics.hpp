#pragma once

// CUDA's language extensions and device functions, for the host's compiler.
#include <cstdint>

#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __grid_constant__
// The bound reaches the launch as a run of no-ops at the kernel's entry, one for each warp.
#define __launch_bounds__(threads, ...) __attribute__((patchable_function_entry((threads) / 32)))
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(16) ulonglong2 {
    unsigned long long x, y;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

/// Those of the running thread. One grid runs at a time in a process.
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace millrace::emulator {

/// What the running grid has done.
inline std::uint64_t global_atomics = 0, streamed_bytes = 0;
bool is_shared(const void* memory);

enum class Exchange : std::uint8_t { shuffle, ballot, match };

/// Waits for the rest of the warp to make the same kind of exchange. Only whole warps are supported.
std::uint64_t exchange(Exchange kind, unsigned mask, std::uint64_t value, unsigned source_lane = 0);

}  // namespace millrace::emulator

void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE());

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
    return static_cast<T>(millrace::emulator::exchange(millrace::emulator::Exchange::shuffle, mask, value, lane & 31));
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
    return __shfl_sync(mask, value, static_cast<int>(threadIdx.x) ^ lane_mask);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
    const unsigned lane = threadIdx.x % 32;
    return __shfl_sync(mask, value, static_cast<int>(lane >= distance ? lane - distance : lane));
}

inline unsigned __ballot_sync(unsigned mask, bool condition) {
    return millrace::emulator::exchange(millrace::emulator::Exchange::ballot, mask, condition);
}

inline int __any_sync(unsigned mask, bool condition) { return __ballot_sync(mask, condition) != 0; }

inline unsigned __match_any_sync(unsigned mask, unsigned value) {
    return millrace::emulator::exchange(millrace::emulator::Exchange::match, mask, value);
}

/// Fibers switch only at barriers and exchanges, so this is atomic.
inline unsigned atomicAdd(unsigned* counter, unsigned value) {
    const unsigned before = *counter;
    millrace::emulator::global_atomics += millrace::emulator::is_shared(counter) ? 0 : 1;
    *counter += value;
    return before;
}

inline ulonglong2 __ldcs(const ulonglong2* source) {
    millrace::emulator::streamed_bytes += sizeof(ulonglong2);
    ulonglong2 value;
    __builtin_memcpy(&value, source, sizeof(value));
    return value;
}

inline int __popc(unsigned value) { return __builtin_popcount(value); }
inline int __ffs(int value) { return __builtin_ffs(value); }

inline unsigned __brev(unsigned value) {
    unsigned reversed = 0;
    for (int i = 0; i < 32; ++i, value >>= 1) reversed = reversed << 1 | (value & 1);
    return reversed;
}

inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a < b ? b : a; }
