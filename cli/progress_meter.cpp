#include "cli/progress_meter.hpp"

namespace millrace::cli {

std::function<void(const protocol::Progress&)> ProgressMeter::drawer() {
    if (::isatty(STDERR_FILENO) == 0) return nullptr;
    return [this](const protocol::Progress& progress) {
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
        const std::string count =
            progress.partitions > 1 ? fmt::format(" ({} of {} partitions proved)", progress.proved, progress.partitions)
                                    : "";
        line_.show(fmt::format("{:.1f} s: {}{}", elapsed.count(), progress.stage, count));
    };
}

}  // namespace millrace::cli
