#pragma once

#include "coordinator/circuits/declared_circuits.hpp"
#include "coordinator/requests/call.hpp"

namespace millrace::coordinator {

/// Reads the configuration again, and applies the keys that can change while the cluster runs.
class Reloader {
public:
    /// `config_path` is empty if the cluster was started with no file.
    Reloader(Host& host, SchedulerDriver& driver, DeclaredCircuits& declared, std::string config_path)
        : host_(host), driver_(driver), declared_(declared), config_path_(std::move(config_path)) {}

    void serve(const protocol::Reload&, const Call& call) { reload(call.respond); }

    /// Answers with `Reloaded` once the gateway has taken its part and the circuits have loaded, or with a `Failure` if
    /// nothing has changed.
    void reload(const std::function<void(const protocol::Reply&)>& respond);
    /// Applies the file, or if that is bad, what earlier reloads did. The gateway has that already, so it is not asked.
    void start();

    /// Why the file was last refused. Empty once it has been accepted.
    [[nodiscard]] const std::string& error() const { return error_; }

private:
    [[nodiscard]] std::pair<Config, protocol::Reloaded> changes_in(const Config& read) const;
    void apply(Config next, Limits limits);
    void refuse(const protocol::Failure& failure);

    Host& host_;
    SchedulerDriver& driver_;
    DeclaredCircuits& declared_;
    std::string config_path_, error_;
};

}  // namespace millrace::coordinator
