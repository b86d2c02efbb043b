#include "gateway/monitor/monitor.hpp"

#include <poll.h>

#include <algorithm>

#include "client/client.hpp"
#include "common/timeline/mark.hpp"

namespace millrace::gateway {
namespace {

constexpr std::chrono::milliseconds polling_interval{250}, silence_of_an_unhealthy_coordinator{5000};

timeline::Sample take_sample(client::Client& coordinator, std::atomic<bool>& is_healthy) {
    timeline::Sample sample{.ms = timeline::mark_ms(timeline::Clock::now())};
    const auto status = coordinator.status();
    is_healthy = status.health.can_prove();
    sample.unfinished_jobs = status.load.unfinished_jobs;
    sample.loads_a_key = std::any_of(status.circuits.begin(), status.circuits.end(),
                                     [](const auto& circuit) { return circuit.state == "loading"; });
    for (const protocol::WorkerStatus& worker : status.workers) {
        if (worker.role == protocol::Role::gpu && !worker.device.empty())
            sample.workers.push_back(
                {std::to_string(worker.pid), worker.device, worker.partitions > 0, worker.takes_work()});
    }
    return sample;
}

}  // namespace

Monitor::Monitor(protocol::Address address) : address_(std::move(address)) {
    thread_ = std::jthread([this](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(polling_interval)) {
            try {
                poll(stop);
            } catch (const std::exception&) {
                // Requests report the same trouble to those who ask. The lines wait at the coordinator.
                is_healthy_ = false;
            }
        }
    });
}

void Monitor::poll(const std::stop_token& stop) {
    const auto wait = [&](int descriptor, client::Timeout timeout) {
        pollfd entry{descriptor, POLLIN, 0};
        if (::poll(&entry, 1, static_cast<int>(timeout.value_or(silence_of_an_unhealthy_coordinator).count())) == 0)
            is_healthy_ = false;
        if (stop.stop_requested()) fail(Fault::system, "the gateway is stopping");
        return descriptor >= 0;
    };
    client::Client coordinator(address_, {.wait = wait}, protocol::AsGateway{});
    for (; !stop.stop_requested(); std::this_thread::sleep_for(polling_interval)) {
        const timeline::Sample sample = take_sample(coordinator, is_healthy_);
        const auto text = coordinator.call<protocol::TimelineText>(next_lines_);
        const bool has_restarted = text.epoch != next_lines_.epoch;
        next_lines_ = {text.next, text.epoch};
        const timeline::Log lines = timeline::parse_lines(text.lines);
        const std::lock_guard lock(mutex_);
        if (has_restarted) live_.forget_unfinished();
        live_.add(sample, lines);
    }
}

void Monitor::read(const std::function<void(const timeline::Live&)>& reader) const {
    const std::lock_guard lock(mutex_);
    reader(live_);
}

}  // namespace millrace::gateway
