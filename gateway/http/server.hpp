#pragma once

#include <memory>

#include "common/http_settings/settings.hpp"
#include "common/protocol/address.hpp"
#include "coordinator/store/private_folder.hpp"

namespace millrace::http {

/// Serves HTTP on threads of its own, as a client of the coordinator at `address`. It never waits for the coordinator
/// while it is made, reloaded or destroyed.
class Server {
public:
    /// Throws if the settings are bad, or the port cannot be had. `upload_folder` must outlive it.
    Server(const Config& config, const protocol::Address& address, const store::PrivateFolder& upload_folder);
    ~Server();

    /// Takes new limits and reads the tokens file again; the port stays. Throws, changing nothing, if they are bad.
    /// Any thread may call it.
    void reload(const Config& config);

private:
    class Running;
    std::unique_ptr<Running> running_;
};

}  // namespace millrace::http
