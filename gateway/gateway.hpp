#pragma once

#include "common/protocol/launch.hpp"
#include "gateway/grpc/server.hpp"
#include "gateway/http/server.hpp"

namespace millrace::gateway {

/// Runs the servers that the configuration names. It keeps nothing that the coordinator does not have, so it
/// may be killed at any moment.
class Gateway {
public:
    /// Throws if another gateway serves the cluster.
    explicit Gateway(const protocol::Launch& launch);

    [[noreturn]] void run();

private:
    void reload(const Config& read);
    void reload_from_file();
    void resume_configuration();
    void start_servers();

    const protocol::Address address_;
    const std::string config_path_;
    Config config_;
    const PrivateFolder folder_;
    const Monitor monitor_;
    std::optional<http::Server> http_;
    std::optional<rpc::Server> grpc_;
    /// By protocol, why its server last failed to start.
    std::map<std::string, std::string> start_errors_;
};

}  // namespace millrace::gateway
