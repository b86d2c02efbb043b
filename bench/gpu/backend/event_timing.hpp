#pragma once

#include <string>

namespace millrace::bench {

/// Runs a dense partition, and prints the time that our events give its kernels beside CUPTI's. False if CUPTI cannot
/// be had. Throws if the sums are wrong.
bool compare_event_timing(const std::string& uuid, unsigned log_size);

}  // namespace millrace::bench
