#include "cli/job_commands.hpp"

#include "cli/command_io.hpp"
#include "client/polynomials.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"

namespace millrace::cli {
namespace {

using client::Client;
using client::Input;

std::uint64_t read_deadline_ms(const std::string& text) {
    const auto ms = parse_duration_ms(text);
    if (ms && *ms <= protocol::max_deadline_ms) return *ms;
    fail(Fault::input, "--deadline is '{}', but must be a time from now of at most a year, such as 90s, 30m or 1h30m",
         printable(text));
}

/// Empty if the files are witnesses.
std::optional<protocol::CircuitStatus> setup_to_submit_to(Client& client, const SubmitOptions& options) {
    const bool needs_setup = options.polynomials.length || options.polynomials.check;
    try {
        protocol::CircuitStatus circuit = client.describe_circuit(options.circuit);
        if (is_setup(circuit.key_format)) return circuit;
    } catch (const protocol::Refusal& refusal) {
        // The answer to `Submit` says more: the id may belong to a job whose circuit has been removed.
        if (refusal.reason() != protocol::Reason::no_such_circuit || !options.id || needs_setup) throw;
    }
    if (!needs_setup) return std::nullopt;
    fail(Fault::input, "--length and --check are for a KZG setup, but circuit '{}' has a proving key",
         printable(options.circuit));
}

std::vector<Input> as_witnesses(std::vector<Descriptor> files, const SubmitOptions& options) {
    using protocol::max_partitions;
    if (files.size() > max_partitions)
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, files.size());
    std::vector<Input> witnesses;
    witnesses.reserve(files.size());
    for (std::size_t index = 0; index < files.size(); ++index)
        witnesses.push_back({protocol::share(std::move(files[index])), options.files[index]});
    return witnesses;
}

std::vector<Input> as_batches(std::vector<Descriptor> files, const SubmitOptions& options,
                              const protocol::CircuitStatus& setup) {
    client::PolynomialSet polynomials(client::setup_header(setup), options.polynomials.length);
    for (std::size_t index = 0; index < files.size(); ++index)
        polynomials.add(MappedFile(std::move(files[index]), options.files[index]));
    std::vector<Input> batches = client::batch_inputs(polynomials.all(), options.polynomials.check);
    polynomials.check_unchanged();
    return batches;
}

}  // namespace

int run_submit(const SubmitOptions& options) {
    // First, so that a missing file is bad usage whatever state the cluster is in.
    std::vector<Descriptor> files;
    files.reserve(options.files.size());
    for (const std::string& path : options.files) files.push_back(open_input(path));

    client::SubmitOptions wishes{options.id, priority_named(options.priority)};
    if (options.deadline) wishes.deadline_ms = read_deadline_ms(*options.deadline);
    const std::string job = with_client([&](Client& client) {
        const auto setup = setup_to_submit_to(client, options);
        if (!setup) return client.submit(options.circuit, as_witnesses(std::move(files), options), wishes);
        wishes.key_sha256 = setup->key_sha256;
        return client.submit(options.circuit, as_batches(std::move(files), options, *setup), wishes);
    });
    return print_result(job + "\n");
}

int run_result(const std::string& job, const OutputPaths& paths) {
    const auto await = [&](bool wants_commitments) {
        protocol::JobResult result = with_client([&](Client& client) { return client.await_job(job); });
        if (is_setup(result.key_format) == wants_commitments) return result;
        fail(Fault::input, "job {} gave {}", printable(job),
             wants_commitments ? "a proof. Name the files PROOF and PUBLIC to write it to"
                               : "commitments, and no proof. Leave out PROOF and PUBLIC to print them");
    };
    if (paths.proof.empty() && paths.publics.empty()) {
        CommitmentOutputs outputs(paths.timings);
        outputs.commit(await(true));
    } else {
        ProofOutputs outputs(paths);
        outputs.commit(await(false));
    }
    return 0;
}

int run_cancel(const std::string& job) {
    with_client([&](Client& client) { client.cancel(job); });
    return 0;
}

}  // namespace millrace::cli
