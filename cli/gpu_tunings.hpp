#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace millrace::cli {

/// By GPU model, the values that `millrace tune` chose, as text for the worker to read.
using GpuTunings = std::map<std::string, std::string>;

/// gpu-tuning.yaml, in the folder where this user's cluster goes.
std::filesystem::path gpu_tunings_path();
/// Empty if there is no such file. Throws `Fault::input`, naming it, if it is malformed.
GpuTunings read_gpu_tunings();
void write_gpu_tunings(const GpuTunings& tunings);

}  // namespace millrace::cli
