#pragma once

#include "bench/soak/cluster.hpp"

/// Each run prints what it measured, and returns whether that is good enough.
namespace millrace::soak {

/// Every job must end once with valid proofs, no input may be left, and no role may grow.
bool prove_through_faults(const Setting& setting, std::size_t jobs, std::size_t faults, std::uint64_t seed);

/// `status` and `submit`, as whole processes, must take under 50 ms at the median.
bool time_long_queue(const Setting& setting, std::size_t jobs);

}  // namespace millrace::soak
