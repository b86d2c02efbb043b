#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace millrace::cli {

/// By GPU model, the values that `millrace tune` chose, as text for the worker to read.
using GpuTunings = std::map<std::string, std::string>;

/// Where this user's tunings go: gpu-tuning.yaml in MILLRACE_DIR, or else in the packaged service's folder if that is
/// this user's, or else where this user's cluster goes.
std::filesystem::path own_tunings_path();
/// Empty if there is no such file. Throws `Fault::input`, naming it, if it is unreadable or malformed.
GpuTunings read_gpu_tunings(const std::filesystem::path& path);
void write_gpu_tunings(const std::filesystem::path& path, const GpuTunings& tunings);

/// This user's, and unless MILLRACE_DIR is set, the packaged service's for other models. A bad file is logged and left
/// out, since the defaults are only slower.
GpuTunings usable_gpu_tunings();

}  // namespace millrace::cli
