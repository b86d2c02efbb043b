#pragma once

#include <atomic>
#include <thread>

#include "tests/postgres/server.hpp"

namespace millrace::testing {

/// Ends one connection's TLS in front of a server, as a pooler does. It gathers what arrives together and passes it on
/// in records of 16 KiB, which are twice the size of PostgreSQL's own.
class TlsProxy {
public:
    /// The server must have a TCP port. The proxy shows its certificate.
    explicit TlsProxy(const PostgresServer& server);
    TlsProxy(const TlsProxy&) = delete;
    TlsProxy& operator=(const TlsProxy&) = delete;
    /// The connection must have been closed.
    ~TlsProxy();

    [[nodiscard]] std::string url() const;

    /// The next burst of over 8 KiB, either way, takes that long to pass.
    void delay_next_large_burst(std::chrono::milliseconds delay) { delay_ = delay; }

private:
    void serve();

    const PostgresServer& server_;
    LoopbackListener listener_;
    std::atomic<std::chrono::milliseconds> delay_{};
    std::jthread thread_;
};

}  // namespace millrace::testing
