#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// A member of `Tuning` that can be set by its name.
struct TuningValue {
    /// What a change of it is timed on: small proofs side by side, one large proof, or that one in several chunks.
    enum class Trial : std::uint8_t { small, large, chunked };

    std::string_view name;
    std::uint64_t (*get)(const Tuning&);
    void (*set)(Tuning&, std::uint64_t);
    std::uint64_t least, most;
    /// What `millrace tune` tries, besides the default.
    std::vector<std::uint64_t> candidates = {};
    Trial trial = Trial::large;
};

std::span<const TuningValue> tuning_values();

/// Applies text such as "waves=4,ntt_tile_bits=10". Throws `Fault::input` for an unknown name or a value out of range.
Tuning with_values(Tuning tuning, std::string_view text);
/// The text of the values that are not the defaults.
std::string changed_values(const Tuning& tuning);

}  // namespace millrace::cuda
