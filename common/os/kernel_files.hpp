#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// The small text files of /proc and /sys. A file that is missing gives an empty result.
namespace millrace {

std::string read_first_line(const std::filesystem::path& path);

/// The number that the file starts with.
std::optional<std::uint64_t> read_number(const std::filesystem::path& path);

/// The number after the word `label`.
std::optional<std::uint64_t> read_labelled(const std::filesystem::path& path, const std::string& label);

/// The word in brackets, as in "always [madvise] never".
std::string read_choice(const std::filesystem::path& path);

/// The folders whose limits for `controller` bind this process: its cgroup's and every ancestor's, of either version.
/// Inside a container some do not exist. `root` holds proc/ and sys/.
std::vector<std::filesystem::path> cgroup_folders(const std::filesystem::path& root, const std::string& controller);

/// How many CPUs' worth of time the tightest cgroup allows, if any limits it.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// How many threads `cpu_quota` can keep busy, if that is fewer than `cpus`. Otherwise 0.
unsigned threads_under_quota(std::size_t cpus, const std::filesystem::path& root = "/");

}  // namespace millrace
