#pragma once

#include "client/library/hosted_cluster.hpp"
#include "client/library/link.hpp"
#include "client/retries.hpp"

namespace millrace::library {

/// Where requests go. It never changes, and each call has a connection of its own.
struct Cluster {
    std::unique_ptr<HostedCluster> hosted;
    protocol::Address address;
    std::int64_t request_timeout_ms = MILLRACE_FOREVER;

    [[nodiscard]] Deadline request_deadline() const { return Deadline(request_timeout_ms); }

    template <class Answer>
    Answer call(const protocol::Request& request) const {
        return Link(address).call<Answer>(request, {}, request_deadline());
    }

    /// For a request that may arrive twice. If the coordinator restarts before it answers, `link` is replaced and the
    /// request repeated. `advice` ends the message if it stays away.
    template <class Answer>
    Answer call_across_restarts(Link& link, const protocol::Request& request,
                                const std::vector<protocol::SharedDescriptor>& files, const char* advice) const {
        const Deadline deadline = request_deadline();
        client::Patience patience;
        for (unsigned sends = 1;; ++sends) {
            try {
                return link.call<Answer>(request, files, deadline);
            } catch (const LinkClosed&) {
                if (hosted) throw;
            }
            auto next = sends < client::max_sends ? reconnect(patience, deadline) : std::nullopt;
            if (!next)
                throw StatusError(MILLRACE_RETRY,
                                  fmt::format("the coordinator stopped before it answered. {}", advice));
            link = std::move(*next);
        }
    }

    /// Empty if the patience ran out.
    std::optional<Link> reconnect(client::Patience& patience, const Deadline& deadline) const;
};

}  // namespace millrace::library

struct millrace_cluster {
    std::shared_ptr<const millrace::library::Cluster> cluster;
};

struct millrace_circuit {
    std::shared_ptr<const millrace::library::Cluster> cluster;
    /// To the coordinator that had the circuit, which tells a circuit that a restart lost from one that was removed.
    millrace::library::Link origin;
    millrace::protocol::CircuitStatus status;
};
