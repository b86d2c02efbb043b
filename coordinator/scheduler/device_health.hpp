#pragma once

#include <map>

#include "common/protocol/client_messages.hpp"
#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// Which devices keep failing. A device outlives the workers that drive it.
class DeviceHealth {
public:
    /// This many faults within `period` quarantine a device for one `period`.
    static constexpr std::size_t max_faults = 3;
    static constexpr std::chrono::minutes period{10};

    void add(const std::string& device) { devices_[device].has_worker = true; }

    /// A job counts once, so that one bad job cannot take a good device out. True if this starts a quarantine.
    bool record_fault(const std::string& device, std::optional<JobId> job, const std::string& message, Instant now);

    /// Forgets a device's faults, or every device's if the name is empty.
    void pardon(const std::string& device);

    [[nodiscard]] bool quarantined(const std::string& device, Instant now) const;
    /// Why no job can run, if there are devices and all are quarantined.
    [[nodiscard]] std::optional<Failure> outage(Instant now) const;
    [[nodiscard]] std::vector<DeviceStatus> status(Instant now) const;

private:
    struct Strike {
        Instant time;
        std::optional<JobId> job;
    };
    struct Device {
        /// False for a CPU that has only given second opinions.
        bool has_worker = false;
        std::vector<Strike> strikes;
        Instant quarantined_until = Instant::min();
        std::string last_fault;
    };

    std::map<std::string, Device> devices_;
};

}  // namespace millrace::scheduler
