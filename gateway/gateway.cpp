#include "gateway/gateway.hpp"

#include <sys/file.h>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/service_manager.hpp"
#include "common/protocol/gateway_link.hpp"
#include "common/protocol/notes.hpp"

namespace millrace::gateway {

Gateway::Gateway(const protocol::Launch& launch)
    : address_(launch.address),
      config_path_(launch.config_path),
      config_(parse_config(launch.config_yaml, "the configuration")),
      folder_(address_.gateway_folder()),
      monitor_(address_) {
    if (::flock(folder_.descriptor().get(), LOCK_EX | LOCK_NB) != 0)
        fail(Fault::job, "a gateway already serves the cluster in {}. Stop it first", printable(address_.text()));
}

void Gateway::run() {
    // Read the file again, so that an earlier reload outlasts a restart.
    reload_from_file();
    start_servers();
    // `up` takes this socket to mean that the ports are open. A reload from before it existed is read from the file.
    const protocol::ReloadListener reloads(address_);
    reload_from_file();
    notify_service_manager("READY=1");
    for (;;) {
        try {
            reloads.serve_one([this](const std::string& yaml) { reload(parse_config(yaml, "the configuration")); });
        } catch (const Error& error) {
            // Most likely clients have taken every descriptor, which is temporary.
            log_warning("cannot take a reload: {}", error.what());
            std::this_thread::sleep_for(std::chrono::seconds(1));
        }
        start_servers();
        notify_service_manager("WATCHDOG=1");
    }
}

/// A reload changes no address or group, so whether tokens are needed depends on the address in use.
void Gateway::reload(const Config& read) {
    Config next = config_;
    next.http_tokens_file = read.http_tokens_file;
    next.http_max_upload_bytes = read.http_max_upload_bytes;
    next.http_max_connections = read.http_max_connections;
    next.http_timeout_s = read.http_timeout_s;
    http_ ? http_->set(http::load_settings(next)) : http::check_config(next);
    config_ = std::move(next);
}

void Gateway::reload_from_file() {
    try {
        if (!config_path_.empty()) reload(load_config(config_path_));
    } catch (const Error& error) {
        log_warning("keeping the configuration that the cluster has: {}", error.what());
        resume_configuration();
    }
}

void Gateway::resume_configuration() {
    try {
        if (const auto yaml = protocol::Note::configuration(address_).read())
            reload(parse_config(*yaml, "the configuration"));
    } catch (const Error&) {
        // The tokens file is what is bad, and the server will say so.
    }
}

/// Proving goes on without the servers, so an address that is taken is only tried again later.
void Gateway::start_servers() {
    const auto try_to_start = [this](const std::string& protocol, const auto& start) {
        try {
            start();
        } catch (const Error& error) {
            if (std::exchange(start_errors_[protocol], error.what()) != error.what())
                log_warning("no {} for now: {}", protocol, error.what());
        }
    };
    if (!http_ && !config_.http_listen.empty())
        try_to_start("HTTP", [this] { http_.emplace(config_, address_, folder_, monitor_); });
    if (!grpc_ && !config_.grpc_listen.empty())
        try_to_start("gRPC", [this] { grpc_.emplace(config_, address_, monitor_); });
}

}  // namespace millrace::gateway
