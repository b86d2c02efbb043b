// Compiled with -mavx2. It must emit no function that other files share: see tests/cpu/CMakeLists.txt.

#include <immintrin.h>

#include "gpu_worker/cpu/lanes/make_kernels.hpp"

namespace millrace::lanes {
namespace {

/// Four lanes of limbs up to 29 bits, whose whole products are summed in 64.
struct Avx2 {
    using Vector = Words4;
    static constexpr std::size_t width = 4;
    static constexpr unsigned max_limb_bits = 29;
    static constexpr bool splits_products = false;

    MILLRACE_LANE_INLINE static Vector multiply_low(const Vector& a, const Vector& b) {
        return Vector(_mm256_mul_epu32(__m256i(a), __m256i(b)));
    }

    MILLRACE_LANE_INLINE static void multiply_add(Vector& low, Vector& /*high*/, const Vector& a, const Vector& b) {
        low += multiply_low(a, b);
        asm volatile("" : "+x"(low));  // Or the compiler takes all the products first, and spills them.
    }

    MILLRACE_LANE_INLINE static bool any(const Vector& mask) {
        return _mm256_testz_si256(__m256i(mask), __m256i(mask)) == 0;
    }
};

}  // namespace

constinit const Kernels<Bn254> avx2_bn254 = make_kernels<Avx2, Bn254>();
constinit const Kernels<Bls12381> avx2_bls12_381 = make_kernels<Avx2, Bls12381>();

}  // namespace millrace::lanes
