#pragma once

#include "bench/soak/cluster.hpp"

/// Each run prints what it measured, and returns whether that is good enough.
namespace millrace::soak {

/// Every job must end once with valid proofs, no input may be left, and no role may grow.
bool prove_through_faults(const Setting& setting, std::size_t jobs, std::size_t faults, std::uint64_t seed);

/// `status` and `submit`, as whole processes, must take under 50 ms at the median.
bool time_long_queue(const Setting& setting, std::size_t jobs);

/// Three hosts, of which one is killed and one cut off, and a database that crashes. Every job must have one result,
/// the same at every host, and all proofs must be valid.
bool prove_through_farm_faults(const Setting& setting, std::size_t jobs);

/// Two hosts with a CPU each must prove 1.8 times as fast as one, in the median round.
bool time_two_hosts(const Setting& setting, std::size_t jobs_each, std::size_t rounds);

/// 50 claimants must get through 500 partitions a second, in every ten seconds.
bool time_shared_queue(const std::filesystem::path& input, std::size_t backlog, std::size_t seconds);

}  // namespace millrace::soak
