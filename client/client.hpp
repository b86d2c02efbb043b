#pragma once

#include <chrono>
#include <functional>

#include "client/retries.hpp"
#include "common/formats/polynomials.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/segment/checking.hpp"

namespace millrace::client {

/// An open file, and what messages should call it.
struct Input {
    protocol::SharedDescriptor file;
    std::string name;

    static Input open(const std::string& path);
};

struct SubmitOptions {
    std::optional<std::string> idempotency_key;
    /// The circuit's, if unset.
    std::optional<protocol::Priority> priority;
    std::optional<std::uint64_t> deadline_ms;
    /// One for each partition, or none.
    std::vector<Blinding> blindings;
    /// As in `protocol::Submit`.
    std::string key_sha256;
};

struct CircuitInputs {
    Input key;
    std::optional<Input> r1cs;
    /// circom's .wasm, or a program if `source_is_program`, whose name must then be an absolute path.
    std::optional<Input> source;
    bool source_is_program = false;
    std::optional<protocol::Priority> priority;
    /// As in `protocol::AddCircuit`.
    std::optional<std::uint64_t> longest_polynomial;
    std::string filecoin;

    [[nodiscard]] protocol::AddCircuit request(const std::string& name) const;
    /// In the order that the request carries them.
    [[nodiscard]] std::vector<protocol::SharedDescriptor> files() const;
};

/// There is no coordinator, or it went away before it answered and the client has given up.
class ClusterAway : public Error {
public:
    explicit ClusterAway(const std::string& message, Fault fault = Fault::system) : Error(fault, message) {}
};

/// One connection to a cluster, for one thread. Each call waits for its answer, and throws the cluster's `Error`.
/// If the coordinator restarts meanwhile, the call connects again and repeats its request, which takes effect once.
class Client {
public:
    using Timeout = std::optional<std::chrono::milliseconds>;

    struct Hooks {
        /// Replaces the wait for a descriptor to be readable. False if the timeout came first. A negative
        /// descriptor never is.
        std::function<bool(int descriptor, Timeout)> wait;
        /// Called a few times a second during a long call.
        std::function<void(const protocol::Progress&)> on_progress;
        /// Gets what a job's witness source printed, before the job's result or failure.
        std::function<void(const std::string&)> on_log;
    };

    /// The gateway gives a `greeting`, which then opens every connection that this client makes.
    Client(const protocol::Address& address, Hooks hooks, std::optional<protocol::AsGateway> greeting = std::nullopt);

    enum class Until : std::uint8_t { accepted, loaded };
    void add_circuit(const std::string& name, const CircuitInputs& inputs, Until until);
    protocol::CircuitStatus describe_circuit(const std::string& name);
    void remove_circuit(const std::string& name);
    void preload(const std::string& name);
    void evict(const std::string& name);

    /// One witness for each partition. Returns the job's id.
    std::string submit(const std::string& circuit, const std::vector<Input>& witnesses, const SubmitOptions& options);
    /// The same, but it also tells whether the idempotency key was known.
    protocol::Accepted submit_or_join(const std::string& circuit, const std::vector<Input>& witnesses,
                                      const SubmitOptions& options);
    protocol::JobResult await_job(const std::string& job);

    /// Waits for the commitments to polynomials that have passed `check_polynomial`. A small job is submitted, so that
    /// it can be merged with others. A large one goes straight into segments, and again if the coordinator restarts.
    /// `options` has no idempotency key. After any exception but a `Refusal`, the connection is of no more use.
    protocol::JobResult commit(const std::string& setup, std::span<const Polynomial> polynomials, Checking checking,
                               const SubmitOptions& options = {});

    void cancel(const std::string& job);
    std::vector<protocol::JobSummary> list_jobs(const protocol::ListJobs& request);

    void drain(const protocol::Drain& request);
    protocol::Reloaded reload();

    protocol::Status status();
    /// The latest `TIMELINE` lines of all processes.
    std::string timeline();
    protocol::TimelineText timeline(const protocol::AskTimeline& request);

private:
    template <class Answer>
    Answer call(const protocol::Request& request, const std::vector<protocol::SharedDescriptor>& files = {},
                const std::string& stage = "waiting for the coordinator") {
        protocol::Reply reply = exchange(request, files, stage);
        if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
        fail(Fault::system, "the coordinator gave the answer to another request");
    }
    protocol::Reply exchange(const protocol::Request& request, const std::vector<protocol::SharedDescriptor>& files,
                             const std::string& stage);
    /// Throws a `Failure`. Empty if the connection closes first.
    std::optional<protocol::Reply> receive_answer(const protocol::Request& request, std::string stage);
    void greet();
    /// False if the patience ran out.
    bool reconnect(Patience& patience);
    void produce_batch(const std::string& job, std::uint32_t partition, std::span<const Polynomial> batch,
                       Checking checking);

    protocol::Address address_;
    protocol::Channel channel_;
    Hooks hooks_;
    std::optional<protocol::AsGateway> greeting_;
    /// What came with the last answer.
    std::vector<Descriptor> received_files_;
};

}  // namespace millrace::client
