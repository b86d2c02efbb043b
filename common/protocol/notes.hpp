#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/protocol/address.hpp"
#include "common/protocol/types.hpp"

namespace millrace::protocol {

/// A small file beside a cluster's sockets, in which its coordinator tells processes that start later what it runs
/// with. They never go by the configuration file alone, which may since have been edited.
class Note {
public:
    /// `config_to_yaml` of the configuration in effect.
    static Note configuration(const Address& address) { return Note(address.socket_folder() / "configuration"); }
    /// The arguments of each worker of that role.
    static Note plan(const Address& address, Role role) {
        return Note(address.socket_folder() / fmt::format("{}-plan", role_name(role)));
    }
    /// deploy/systemd/start-workers reads this one.
    static Note worker_counts(const Address& address) { return Note(address.socket_folder() / "workers"); }

    [[nodiscard]] std::optional<std::string> read() const;
    /// Needs no room on the disk if the note says so already.
    void write(const std::string& text) const;
    void erase() const;

private:
    explicit Note(std::filesystem::path path) : path_(std::move(path)) {}

    std::filesystem::path path_;
};

}  // namespace millrace::protocol
