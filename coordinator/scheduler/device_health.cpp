#include "coordinator/scheduler/device_health.hpp"

#include <algorithm>

namespace millrace::scheduler {

bool DeviceHealth::record_fault(const std::string& device, std::optional<JobId> job, const std::string& message,
                                Instant now) {
    Device& record = devices_[device];
    record.last_fault = message;
    std::erase_if(record.strikes,
                  [&](const Strike& strike) { return now - strike.time >= period || (job && strike.job == job); });
    record.strikes.push_back({now, job});
    if (record.strikes.size() < max_faults) return false;

    const bool starts = now >= record.quarantined_until;
    record.quarantined_until = now + period;
    return starts;
}

void DeviceHealth::pardon(const std::string& device) {
    for (auto& [name, record] : devices_) {
        if (!device.empty() && name != device) continue;
        record.strikes.clear();
        record.quarantined_until = Instant::min();
    }
}

bool DeviceHealth::quarantined(const std::string& device, Instant now) const {
    const auto found = devices_.find(device);
    return found != devices_.end() && now < found->second.quarantined_until;
}

std::optional<Failure> DeviceHealth::outage(Instant now) const {
    std::optional<Failure> failure;
    for (const auto& [name, device] : devices_) {
        if (!device.has_worker) continue;
        if (now >= device.quarantined_until) return std::nullopt;
        failure = {Fault::device,
                   fmt::format("every device is quarantined after repeated faults. The last on {} was: {}", name,
                               device.last_fault)};
    }
    return failure;
}

std::vector<DeviceStatus> DeviceHealth::status(Instant now) const {
    std::vector<DeviceStatus> result;
    for (const auto& [name, device] : devices_) {
        const auto recent = std::count_if(device.strikes.begin(), device.strikes.end(),
                                          [&](const Strike& strike) { return now - strike.time < period; });
        result.push_back({name, now < device.quarantined_until, static_cast<std::uint32_t>(recent), device.last_fault});
    }
    return result;
}

}  // namespace millrace::scheduler
