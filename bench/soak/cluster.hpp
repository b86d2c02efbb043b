#pragma once

#include "client/client.hpp"
#include "common/os/child_process.hpp"

namespace millrace::soak {

using Clock = std::chrono::steady_clock;

inline double ms_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

struct Setting {
    std::filesystem::path millrace, key, witness, folder;

    [[nodiscard]] Setting for_host(std::size_t index) const {
        return {millrace, key, witness, folder / std::to_string(index)};
    }
};

/// A process of the cluster.
struct Member {
    pid_t pid = 0;
    /// Its program's name.
    std::string role;

    /// Resident, less what files and segments hold.
    [[nodiscard]] std::uint64_t private_bytes() const;
    [[nodiscard]] std::uint64_t descriptors() const;
};

/// `millrace up` on the CPU, with the key added. Only `connect` is for other threads than the one that made it.
class Cluster {
public:
    static constexpr const char* circuit = "soak";
    static constexpr std::size_t workers = 3;

    Cluster(Setting setting, const std::string& more_yaml);

    /// Waits for the socket, if need be.
    [[nodiscard]] client::Client connect() const;
    /// Returns once the cluster has all its workers, and none is starting.
    protocol::Status await_workers() const;
    /// Runs a command to its end, which must be a success.
    void run(const std::vector<std::string>& arguments) const;

    /// `up` first, then its live children.
    [[nodiscard]] std::vector<Member> members() const;
    /// Does nothing unless the process is still a member. A killed `up` is started again.
    void signal(pid_t pid, int number);

private:
    [[nodiscard]] ChildProcess::Command command(const std::vector<std::string>& arguments) const;

    Setting setting_;
    Descriptor log_;
    std::optional<ChildProcess> up_;
};

}  // namespace millrace::soak
