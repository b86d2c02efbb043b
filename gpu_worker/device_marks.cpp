#include "gpu_worker/device_marks.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace millrace::gpu_worker {

std::string device_details(const std::string& device, int node) {
    return fmt::format("worker={},device={},node={}", ::getpid(), device, node);
}

void mark_partition(protocol::Marks& marks, const ProofOutcome& outcome) {
    if (!marks.are_kept()) return;
    struct Line {
        Activity::Instant when;
        std::string event, details;
    };
    constexpr std::array kinds{"UPLOAD", "KERNEL", "HOST"};
    const Activity::Instant started = std::min(outcome.started, outcome.ended);
    std::vector<Line> lines{{started, "GPU_START", ""}};
    for (const Activity& activity : outcome.activities) {
        const char* kind = kinds.at(static_cast<std::size_t>(activity.kind));
        const std::string details =
            activity.kind == Activity::Kind::upload ? "" : fmt::format("phase={}", activity.name);
        lines.push_back({activity.begin, fmt::format("{}_START", kind), details});
        lines.push_back({activity.end, fmt::format("{}_END", kind), details});
    }
    lines.push_back({outcome.ended, "GPU_END",
                     fmt::format("gpu_ms={}", timeline::mark_ms(outcome.ended) - timeline::mark_ms(started))});
    std::stable_sort(lines.begin(), lines.end(),
                     [](const Line& left, const Line& right) { return left.when < right.when; });
    for (const Line& line : lines) marks.add(line.event, line.details, line.when);
}

KeyLoadMarks::KeyLoadMarks(protocol::Marks& marks, protocol::CircuitId circuit, const std::string& name)
    : marks_(marks), details_(fmt::format("circuit={},{}", circuit, timeline::name_detail(name))) {
    marks_.add("KEY_LOAD_START", details_);
}

KeyLoadMarks::~KeyLoadMarks() { marks_.add("KEY_LOAD_END", details_); }

}  // namespace millrace::gpu_worker
