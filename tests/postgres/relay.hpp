#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include <atomic>
#include "tests/postgres/server.hpp"

namespace millrace::testing {

/// Stands between a host and a server's socket, as a network does.
class Relay {
public:
    explicit Relay(const PostgresServer& server);
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay();

    [[nodiscard]] std::string url() const { return PostgresServer::url_through(folder_.path(), port_); }

    /// While it is cut, nothing passes either way, not even the end of a connection. Nothing is lost.
    void set_cut(bool is_cut);
    /// For each connection and direction. 0 is no limit.
    void set_bytes_per_ms(unsigned rate) { bytes_per_ms_ = rate; }

private:
    struct Link {
        Descriptor host, server;
        std::jthread outward, inward;
    };

    void accept_links();
    void pass(const Descriptor& from, const Descriptor& to);

    ScratchFolder folder_;
    std::filesystem::path server_path_;
    std::uint16_t port_;
    Descriptor listener_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool is_cut_ = false;
    std::atomic<unsigned> bytes_per_ms_ = 0;
    std::list<Link> links_;
    std::jthread acceptor_;
};

}  // namespace millrace::testing
