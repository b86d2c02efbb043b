#pragma once

#include <span>
#include <string>

namespace millrace::bench {

/// Prints the time of a dense partition on BN254 and of one of mostly bits on BLS12-381, under each tuning, with each
/// kernel's time where CUPTI can be had. Throws if the sums are wrong.
void measure_partitions(const std::string& uuid, unsigned log_size, std::span<const std::string> tunings);

/// Runs one dense partition for a profiler to watch, and so without CUPTI. Throws if the sums are wrong.
void run_one_partition(const std::string& uuid, unsigned log_size, const std::string& tuning);

}  // namespace millrace::bench
