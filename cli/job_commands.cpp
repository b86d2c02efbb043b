#include "cli/job_commands.hpp"

#include <filesystem>

#include "cli/command_io.hpp"
#include "cli/filecoin_job.hpp"
#include "client/filecoin_inputs.hpp"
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

/// Empty if there is none, and the answer to `Submit` will say more: the id may belong to a job whose circuit has been
/// removed.
std::optional<protocol::CircuitStatus> circuit_to_submit_to(Client& client, const SubmitOptions& options) {
    const bool needs_setup = options.polynomials.length || options.polynomials.checking != Checking::by_default;
    protocol::CircuitStatus circuit;
    try {
        circuit = client.describe_circuit(options.circuit);
    } catch (const protocol::Refusal& refusal) {
        if (refusal.reason() != protocol::Reason::no_such_circuit || !options.id || needs_setup) throw;
        // This refusal names the file that `filecoin_params` lacks.
        if (filecoin::Shape::named(options.circuit)) throw;
        return std::nullopt;
    }
    if (needs_setup && !is_setup(circuit.key_format)) {
        fail(Fault::input, "--length, --check and --no-check are for a KZG setup, but circuit '{}' has a proving key",
             printable(options.circuit));
    }
    if (options.request && circuit.filecoin.empty()) {
        fail(Fault::input, "--request is for Filecoin's circuits, but circuit '{}' was not added with --filecoin",
             printable(options.circuit));
    }
    return circuit;
}

std::vector<Input> as_witnesses(const SubmitOptions& options) {
    using protocol::max_partitions;
    if (options.files.size() > max_partitions)
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, options.files.size());
    std::vector<Input> witnesses;
    witnesses.reserve(options.files.size());
    for (const std::string& path : options.files) witnesses.push_back(Input::open(path));
    return witnesses;
}

std::vector<Input> as_batches(const SubmitOptions& options, const protocol::CircuitStatus& setup) {
    client::PolynomialSet polynomials(client::setup_header(setup), options.polynomials.length);
    for (const std::string& path : options.files) polynomials.add(MappedFile(path));
    std::vector<Input> batches = client::batch_inputs(polynomials.all(), options.polynomials.checking);
    polynomials.check_unchanged();
    return batches;
}

}  // namespace

int run_submit(const SubmitOptions& options) {
    // First, so that a missing file is bad usage whatever state the cluster is in.
    // A pipe can be read only once, and a WindowPoSt has too many files to keep open.
    for (const std::string& path : options.files) {
        if (std::error_code absent; !std::filesystem::is_other(path, absent)) open_input(path);
    }

    client::SubmitOptions wishes{options.id, priority_named(options.priority)};
    if (options.deadline) wishes.deadline_ms = read_deadline_ms(*options.deadline);
    const std::string job = with_client([&](Client& client) {
        const auto circuit = circuit_to_submit_to(client, options);
        if (!circuit || (!is_setup(circuit->key_format) && circuit->filecoin.empty()))
            return client.submit(options.circuit, as_witnesses(options), wishes);
        wishes.key_sha256 = circuit->key_sha256;
        if (circuit->filecoin.empty()) return client.submit(options.circuit, as_batches(options, *circuit), wishes);
        const auto request =
            FilecoinJob::read({options.files, options.request}, filecoin::Shape::parse(circuit->filecoin));
        if (!wishes.priority) wishes.priority = request.priority;
        return client.submit(options.circuit, client::filecoin_inputs(request.partitions), wishes);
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
    if (paths.proof.empty() && paths.publics.value_or("").empty()) {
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
