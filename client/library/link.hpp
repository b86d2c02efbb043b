#pragma once

#include <unistd.h>

#include <chrono>
#include <initializer_list>

#include "client/library/status.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"

namespace millrace::library {

/// A link's coordinator is gone.
class LinkClosed : public StatusError {
public:
    LinkClosed();
    explicit LinkClosed(const std::string& cause) : StatusError(MILLRACE_RETRY, cause) {}
};

class Deadline {
public:
    /// Never, if `timeout_ms` is negative.
    explicit Deadline(std::int64_t timeout_ms);

    /// Returns when one of the descriptors is readable. Throws MILLRACE_TIMEOUT, saying what was `awaited`.
    void wait(std::initializer_list<int> descriptors, std::string_view awaited) const;
    /// Sleeps between two attempts to connect. Throws as `wait` does.
    void pause(std::string_view awaited) const;

private:
    /// Negative if there is no limit.
    [[nodiscard]] int left_ms() const;
    [[noreturn]] void expire(std::string_view awaited) const;

    std::int64_t timeout_ms_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// One connection to the coordinator, for one thread at a time.
class Link {
public:
    /// Throws MILLRACE_RETRY if no cluster is running.
    explicit Link(const protocol::Address& address);
    Link(Link&&) = default;
    Link& operator=(Link&&) = default;
    /// Ends the connection even if a forked child has a copy of it. The child's own copy just closes.
    ~Link();

    /// Empty if no cluster is running.
    static std::optional<Link> try_open(const protocol::Address& address);

    void send(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files = {});

    /// The next reply other than a `Progress`, if it has come. Throws a `Failure`, and `LinkClosed` if none can come.
    std::optional<protocol::Reply> try_receive();
    /// The descriptors that came with the last reply.
    std::vector<Descriptor> take_files() { return std::move(files_); }

    template <class Answer>
    Answer call(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files,
                const Deadline& deadline) {
        send(request, std::move(files));
        return as<Answer>(receive(deadline));
    }

    template <class Answer>
    static Answer as(protocol::Reply reply) {
        if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
        fail(Fault::system, "the coordinator gave the answer to another request");
    }

    /// These two are thread-safe.
    [[nodiscard]] int descriptor() const { return channel_.socket().get(); }
    /// Throws `LinkClosed` if the coordinator that this link reached is gone.
    void check_alive() const;

private:
    explicit Link(Descriptor socket) : channel_(std::move(socket)) {}

    protocol::Reply receive(const Deadline& deadline);

    pid_t creator_ = ::getpid();
    protocol::Channel channel_;
    std::vector<Descriptor> files_;
};

}  // namespace millrace::library
