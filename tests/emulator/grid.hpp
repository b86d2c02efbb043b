#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <optional>
#include <string>

namespace millrace::emulator {

/// A kernel has the first unless it asks for more. The second is the most that sm_75 gives.
inline constexpr std::size_t usual_shared_bytes = 48 * 1024, max_shared_bytes = 64 * 1024;

/// A seeded generator cheap enough to pick every next thread.
class Noise {
public:
    explicit Noise(std::uint64_t seed) : state_(seed) {}

    std::uint32_t below(std::uint32_t bound) { return (next() >> 32) * bound >> 32; }
    void fill(void* memory, std::size_t bytes);

private:
    std::uint64_t next() { return state_ = state_ * 6364136223846793005U + 1442695040888963407U; }

    std::uint64_t state_;
};

/// Runs `thread` once for every thread of the grid, a block at a time. Returns the rule that it broke, if any.
std::optional<std::string> run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread,
                                    Noise& noise);

/// The most exchanges that one warp of the last grid made.
std::uint64_t most_exchanges();

}  // namespace millrace::emulator
