#include "cli/resident_proof.hpp"

#include <poll.h>
#include <algorithm>

#include "common/protocol/owner.hpp"

namespace millrace::cli {

using namespace protocol;

std::optional<JobResult> prove_with_resident_key(const client::Input& key, const client::Input& witness,
                                                 const std::string& preferred) {
    bool is_accepted = false;
    try {
        const Address address = Address::from_environment();
        // A coordinator that is stopped or hung still takes connections.
        const auto wait_briefly = [](int descriptor, client::Timeout) {
            if (pollfd entry{descriptor, POLLIN, 0}; ::poll(&entry, 1, 5000) == 0)
                throw client::ClusterAway("it does not answer");
            return true;
        };
        const auto check_status = [&] {
            const auto status = client::Link(address).call<Status>(AskStatus{}, {}, {.wait = wait_briefly});
            // A drained cluster still finishes the jobs that it has.
            const auto& problems = status.health.problems;
            const std::ptrdiff_t tolerated = is_accepted && status.state == "draining" ? 1 : 0;
            if (std::count_if(problems.begin(), problems.end(), [](const Problem& each) { return each.is_fatal; }) >
                tolerated)
                throw client::ClusterAway("it cannot prove");
        };
        const client::Hooks watchful{.wait = [&](int descriptor, client::Timeout) {
            for (pollfd entry{descriptor, POLLIN, 0}; ::poll(&entry, 1, 5000) == 0;) check_status();
            return true;
        }};
        check_status();
        client::Link link(address);
        const auto circuit = link.call<CircuitStatus>(FindCircuit{key.name, false, preferred}, {key.file}, watchful);
        const Submit request{.circuit = circuit.name,
                             .witness_names = {witness.name},
                             .key_sha256 = circuit.key_sha256,
                             .in_memory = true};
        const std::string job = link.call<Accepted>(request, {witness.file}, watchful).job;
        is_accepted = true;
        return link.call<JobResult>(AwaitJob{job}, {}, watchful);
    } catch (const client::ClusterAway&) {
        return std::nullopt;
    } catch (const Error&) {
        const Failure failure = Failure::current("proving");
        if (is_accepted && owner_of(failure) == Owner::job && failure.reason == Reason::other) throw;
        return std::nullopt;
    }
}

}  // namespace millrace::cli
