#pragma once

#include <cstdint>
#include <optional>
#include <string>

/// The commands that watch and steer the running cluster. Each returns 0, or throws.
namespace millrace::cli {

struct StatusOptions {
    bool watch = false;
    std::string interval = "1s";
};

struct JobsOptions {
    std::optional<std::string> only, before;
    bool all = false;
    std::uint32_t limit = 100;
};

struct DrainOptions {
    std::optional<std::int32_t> worker_pid;
    bool wait = false;
};

int run_status(const StatusOptions& options, bool json);
int run_jobs(const JobsOptions& options, bool json);
int run_drain(const DrainOptions& options);
int run_resume(std::optional<std::int32_t> worker_pid);

}  // namespace millrace::cli
