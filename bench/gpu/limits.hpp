#pragma once

#include <fmt/core.h>

#include <cmath>
#include <string>

#include "common/algebra/curve_id.hpp"

// What an H100's rate of integer multiplication allows, and our targets for one. They come from a model, not a device.
namespace millrace::bench {

inline std::string product_limit(CurveId curve) {
    const double limit = curve == CurveId::bn254 ? 63 : 28;
    return fmt::format("H100 estimate: limit {:.0f}, target {:.0f}", limit, 0.9 * limit);
}

/// The model gives 2^24, and other sizes follow from the count of butterflies.
inline std::string ntt_limit(unsigned log_size) {
    if (log_size == 24) return "H100 estimate: limit 3.2, target 5";
    return fmt::format("H100 estimate: limit {:.3g} (scaled)",
                       std::ldexp(3.2 * log_size / 24, static_cast<int>(log_size) - 24));
}

/// The model gives 2^20 and 2^24 for uniform scalars, and other sizes follow from the ratio of those two.
inline std::string msm_limit(CurveId curve, bool in_g2, unsigned log_size, bool uniform) {
    if (!uniform) return "target: no slower than uniform";
    const bool bn254 = curve == CurveId::bn254;
    const double small = bn254 ? 2.5 : 5.6, large = bn254 ? 30 : 68, target = bn254 ? 45 : 100;
    const double limit = (in_g2 ? 2.9 : 1) * small * std::pow(large / small, (log_size - 20.0) / 4);
    std::string text = fmt::format("H100 estimate: limit {:.4g}", limit);
    if (log_size != 20 && log_size != 24) return text + " (scaled)";
    if (in_g2) return text + ", target 3.2 times our G1";
    return log_size == 24 ? fmt::format("{}, target {:.0f}", text, target) : text;
}

/// For a dense circuit on BN254.
inline std::string proof_target(std::uint64_t rows) {
    return fmt::format("H100 estimate: target {:.3g} ms (scaled from 120 ms for 3.2 M constraints)",
                       120 * static_cast<double>(rows) / 3.2e6);
}

}  // namespace millrace::bench
