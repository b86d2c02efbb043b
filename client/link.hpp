#pragma once

#include <unistd.h>
#include <chrono>
#include <functional>
#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"

namespace millrace::client {

/// There is no coordinator, or it went away before it answered.
class ClusterAway : public Error {
public:
    explicit ClusterAway(const std::string& message, Fault fault = Fault::system) : Error(fault, message) {}
};

/// A link's coordinator is gone, and has not said why.
class LinkClosed : public ClusterAway {
public:
    LinkClosed()
        : ClusterAway("the coordinator stopped. Once it is back, add or find the circuit and begin the job again") {}
};

using Timeout = std::optional<std::chrono::milliseconds>;

/// How a caller takes part in a wait for an answer. Each hook may be empty, and may throw to end the wait.
struct Hooks {
    /// Replaces the wait for a descriptor to become readable. False on a timeout. A negative descriptor is never
    /// readable.
    std::function<bool(int descriptor, Timeout)> wait;
    /// Called a few times a second during a long call.
    std::function<void(const protocol::Progress&)> on_progress;
    /// Gets what a job's witness source printed, before the job's result or failure.
    std::function<void(const std::string&)> on_log;

    [[nodiscard]] bool await(int descriptor, Timeout timeout) const;
};

/// One connection to the coordinator, for one thread at a time. Every client reads its replies through this.
class Link {
public:
    /// Throws `ClusterAway` if no cluster is running. Only the gateway gives a `greeting`.
    explicit Link(const protocol::Address& address, std::optional<protocol::AsGateway> greeting = std::nullopt);
    Link(Link&&) = default;
    Link& operator=(Link&&) = default;
    /// Ends the connection even if a forked child has a copy of it. The child's own copy just closes.
    ~Link();
    /// Empty if no cluster is running.
    static std::optional<Link> try_open(const protocol::Address& address,
                                        std::optional<protocol::AsGateway> greeting = std::nullopt);

    void send(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files = {});
    /// The answer, if it has come. A `Failure` is thrown, and so is `ClusterAway` if no answer can come.
    std::optional<protocol::Reply> try_receive(const Hooks& hooks = {});
    /// The descriptors that came with the last answer.
    std::vector<Descriptor> take_files() { return std::move(files_); }

    /// Sends a request and waits for its answer. `stage` is the progress to show until the coordinator tells of any.
    protocol::Reply exchange(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files,
                             const Hooks& hooks, std::string stage = "");
    template <class Answer>
    Answer call(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files, const Hooks& hooks) {
        return as<Answer>(exchange(request, std::move(files), hooks));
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
    Link(Descriptor socket, std::optional<protocol::AsGateway> greeting);

    pid_t creator_ = ::getpid();
    protocol::Channel channel_;
    std::vector<Descriptor> files_;
    std::optional<protocol::Progress> progress_;
    /// The log is held back until the answer has come, since a repeated request brings it again.
    std::string log_;
};

}  // namespace millrace::client
