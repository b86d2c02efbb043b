#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "common/os/unix_socket.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {

/// systemd's end of one service's NOTIFY_SOCKET, with its descriptor store.
class NotifySocket {
public:
    explicit NotifySocket(const fs::path& path) : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
        sockaddr_un address{.sun_family = AF_UNIX};
        path.string().copy(address.sun_path, max_socket_name_bytes);
        if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
            fail_with_errno(Fault::system, "bind", path.string());
        }
        fs::permissions(path, fs::perms::all);
        reader_ = std::jthread([this](const std::stop_token& stop) {
            for (pollfd entry{socket_.get(), POLLIN, 0}; !stop.stop_requested();) {
                if (::poll(&entry, 1, 20) > 0) take_message();
            }
        });
    }

    /// How often a line such as "READY=1" has come.
    unsigned count(const std::string& line) {
        const std::lock_guard lock(mutex_);
        return counts_[line];
    }

    /// Waits until it has come so many times in all.
    bool hears(const std::string& line, unsigned times = 1) {
        return eventually([&] { return count(line) >= times; });
    }

    std::map<std::string, int> stored() {
        const std::lock_guard lock(mutex_);
        std::map<std::string, int> numbers;
        for (const auto& entry : stored_) numbers[entry.first] = entry.second.get();
        return numbers;
    }

private:
    void take_message() {
        std::string text(4096, '\0');
        std::vector<Descriptor> descriptors;
        text.resize(receive_some(socket_, text, descriptors).bytes);
        const std::lock_guard lock(mutex_);
        std::istringstream lines(text);
        std::string name;
        for (std::string line; std::getline(lines, line); ++counts_[line]) {
            if (line.starts_with("FDNAME=")) name = line.substr(line.find('=') + 1);
        }
        if (text.starts_with("FDSTOREREMOVE=1")) stored_.erase(name);
        if (text.starts_with("FDSTORE=1")) stored_.emplace(name, std::move(descriptors.at(0)));
    }

    Descriptor socket_;
    std::mutex mutex_;
    std::map<std::string, unsigned> counts_;
    std::map<std::string, Descriptor> stored_;
    std::jthread reader_;
};

}  // namespace millrace::testing
