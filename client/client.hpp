#pragma once

#include "client/link.hpp"
#include "client/retries.hpp"
#include "common/formats/kzg/polynomials.hpp"
#include "common/os/mapped_file.hpp"
#include "common/segment/kzg_request.hpp"

namespace millrace::client {

/// An open file, and what messages should call it.
struct Input {
    protocol::SharedDescriptor file;
    std::string name;

    static Input open(const std::string& path);
    static std::optional<Input> open_if(const std::optional<std::string>& path) {
        return path ? std::optional(open(*path)) : std::nullopt;
    }

    [[nodiscard]] MappedFile map() const { return {file->duplicate(), name}; }
};

struct SubmitOptions {
    std::optional<std::string> idempotency_key;
    /// If unset, the circuit's default applies.
    std::optional<protocol::Priority> priority;
    std::optional<std::uint64_t> deadline_ms;
    /// One for each partition, or none.
    std::vector<Blinding> blindings;
    /// If this is set, the job is refused unless the circuit's key has this hash.
    std::string key_sha256;

    [[nodiscard]] protocol::Produce for_producer(const std::string& circuit, std::size_t partitions) const {
        return {circuit, static_cast<std::uint32_t>(partitions), priority, deadline_ms, blindings, key_sha256};
    }
};

struct CircuitInputs {
    Input key;
    std::optional<Input> r1cs;
    /// circom's .wasm, or a program if `source_is_program`, whose name must then be an absolute path.
    std::optional<Input> source;
    bool source_is_program = false;
    std::optional<protocol::Priority> priority;
    /// These two are passed on to `protocol::AddCircuit`, which describes them.
    std::optional<std::uint64_t> longest_polynomial;
    std::string filecoin;
    bool replaces = false;
    /// The PROGRAM.dat beside a witness program.
    std::optional<Input> source_data;
    std::optional<Input> sample, vkey;

    /// Throws unless the file is one that this user may run.
    void set_witness_program(const std::string& path);

    [[nodiscard]] protocol::AddCircuit request(const std::string& name) const;
    /// The files, in the order that the request carries them.
    [[nodiscard]] std::vector<protocol::SharedDescriptor> files() const;
};

/// A job as `Submit` takes it.
struct Submission {
    std::string circuit;
    /// One for each partition.
    std::vector<Input> inputs;
    SubmitOptions options;

    /// With `may_repeat`, a request that has no idempotency key gets one, so that it takes effect only once.
    [[nodiscard]] protocol::Submit request(bool may_repeat) const;
    [[nodiscard]] std::vector<protocol::SharedDescriptor> files() const;
};

/// One connection to a cluster, for one thread. Each call waits for its answer, and throws the cluster's `Error`.
/// If the coordinator restarts meanwhile, the call connects again and repeats its request, which takes effect once.
class Client {
public:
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

    protocol::JobResult await_job(const std::string& job);

    enum class Storing : std::uint8_t { if_small, never };
    /// Waits for the commitments to polynomials that have passed `check_polynomial`. A small job is submitted, so that
    /// it can be merged with others. A large one goes straight into segments, and again if the coordinator restarts.
    /// `options` has no idempotency key. After any exception but a `Refusal`, the connection is of no more use.
    protocol::JobResult commit(const std::string& setup, std::span<const Polynomial> polynomials,
                               const KzgRequest& request, const SubmitOptions& options = {},
                               Storing storing = Storing::if_small);

    void cancel(const std::string& job);
    std::vector<protocol::JobSummary> list_jobs(const protocol::ListJobs& request);

    void drain(const protocol::Drain& request);
    protocol::Reloaded reload();

    protocol::Status status();
    /// The latest `TIMELINE` lines of all processes.
    std::string timeline();

    /// Makes any request that is safe to repeat.
    template <class Answer>
    Answer call(const protocol::Request& request, const std::vector<protocol::SharedDescriptor>& files = {},
                const std::string& stage = "waiting for the coordinator") {
        return Link::as<Answer>(exchange(request, files, stage));
    }
    /// Gives up the connection, for a caller that goes on without this client.
    [[nodiscard]] Link release() && { return std::move(link_); }

private:
    protocol::Reply exchange(const protocol::Request& request, const std::vector<protocol::SharedDescriptor>& files,
                             const std::string& stage);

    /// False if the coordinator stayed away for too long.
    bool reconnect(Patience& patience);
    void produce_batch(const std::string& job, std::uint32_t partition, std::span<const Polynomial> batch,
                       const KzgRequest& request);

    protocol::Address address_;
    Link link_;
    Hooks hooks_;
    std::optional<protocol::AsGateway> greeting_;
};

}  // namespace millrace::client
