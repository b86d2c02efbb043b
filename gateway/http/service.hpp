#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "common/http_settings/settings.hpp"
#include "gateway/http/large_responses.hpp"
#include "gateway/http/uploads.hpp"
#include "gateway/http/waiter.hpp"
#include "gateway/monitor/monitor.hpp"

namespace millrace::http {

/// What the connections' threads share.
class Service {
public:
    Service(Settings settings, const protocol::Address& cluster, const PrivateFolder& upload_folder,
            const gateway::Monitor& cluster_monitor)
        : address(cluster), uploads{upload_folder}, large_responses(upload_folder), monitor(cluster_monitor) {
        set(std::move(settings));
    }

    /// A request keeps the settings that it began with, even across a reload.
    [[nodiscard]] std::shared_ptr<const Settings> settings() const {
        const std::lock_guard lock(mutex_);
        return settings_;
    }

    void set(Settings settings) {
        const std::lock_guard lock(mutex_);
        settings_ = std::make_shared<const Settings>(std::move(settings));
    }

    const protocol::Address address;
    const Waiter waiter;
    UploadSpace uploads;
    LargeResponses large_responses;
    const gateway::Monitor& monitor;
    std::atomic<std::uint64_t> connections = 0;
    std::array<std::atomic<std::uint64_t>, 600> responses_by_status{};

private:
    mutable std::mutex mutex_;
    std::shared_ptr<const Settings> settings_;
};

}  // namespace millrace::http
