#include "gateway/http/monitor.hpp"

#include <algorithm>

#include "common/timeline/mark.hpp"
#include "gateway/http/upstream.hpp"

namespace millrace::http {
namespace {

constexpr std::chrono::milliseconds polling_interval{250};

timeline::Sample take_sample(Upstream& upstream) {
    timeline::Sample sample{.ms = timeline::mark_ms(timeline::Clock::now())};
    const auto status = upstream.ask<protocol::Status>(protocol::AskStatus{});
    sample.unfinished_jobs = status.load.unfinished_jobs;
    sample.loads_a_key = std::any_of(status.circuits.begin(), status.circuits.end(),
                                     [](const auto& circuit) { return circuit.state == "loading"; });
    for (const protocol::WorkerStatus& worker : status.workers) {
        if (worker.role == protocol::Role::gpu && !worker.device.empty())
            sample.workers.push_back(
                {std::to_string(worker.pid), worker.device, worker.partitions > 0, takes_work(worker)});
    }
    return sample;
}

}  // namespace

void Monitor::run() {
    std::optional<Upstream> upstream;
    for (std::uint64_t next_line = 0; !waiter_.stopped();) {
        try {
            waiter_.wait(-1, 0, from_now(polling_interval));
            if (!upstream) upstream.emplace(address_, waiter_, std::chrono::minutes(1));
            const timeline::Sample sample = take_sample(*upstream);
            const auto text = upstream->ask<protocol::TimelineText>(protocol::AskTimeline{next_line});
            next_line = text.next;
            const timeline::Log lines = timeline::parse_lines(text.lines);
            const std::lock_guard lock(mutex_);
            live_.add(sample, lines);
        } catch (const std::exception&) {
            // Requests report the same trouble to those who ask. The lines wait at the coordinator.
            upstream.reset();
        }
    }
}

void Monitor::read(const std::function<void(const timeline::Live&)>& reader) const {
    const std::lock_guard lock(mutex_);
    reader(live_);
}

}  // namespace millrace::http
