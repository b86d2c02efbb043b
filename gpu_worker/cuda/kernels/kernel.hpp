#pragma once

#include <cstdint>

namespace millrace::cuda {

/// A kernel's address on the host. The .cu files hand these out, so that all host code is plain C++.
template <class Arguments>
struct Kernel {
    void (*entry)(Arguments);
    const char* name;

    /// Outside nvcc, most of the runtime's calls take only this form.
    // NOLINTNEXTLINE(google-explicit-constructor)
    operator const void*() const { return reinterpret_cast<const void*>(entry); }
};

inline constexpr std::uint32_t warp_size = 32;
/// The block size of every kernel that does no point arithmetic.
inline constexpr std::uint32_t block_threads = 256;
inline constexpr std::uint32_t block_warps = block_threads / warp_size;

template <class T>
constexpr T ceil_divide(T dividend, T divisor) {
    return (dividend + divisor - 1) / divisor;
}

}  // namespace millrace::cuda
