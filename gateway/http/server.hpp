#pragma once

#include <memory>

#include "common/http_settings/settings.hpp"
#include "common/protocol/address.hpp"
#include "common/storage/private_folder.hpp"
#include "gateway/monitor/monitor.hpp"

namespace millrace::http {

/// Serves HTTP on threads of its own, as a client of the coordinator at `address`. It never waits for the coordinator
/// while it is made, reloaded or destroyed.
class Server {
public:
    /// Throws if the settings are bad, or the port cannot be bound. `upload_folder` and `monitor` must outlive this.
    Server(const Config& config, const protocol::Address& address, const PrivateFolder& upload_folder,
           const gateway::Monitor& monitor);
    ~Server();

    /// Takes new limits and tokens; the port stays. Any thread may call it.
    void set(Settings settings);

private:
    class Running;
    std::unique_ptr<Running> running_;
};

}  // namespace millrace::http
