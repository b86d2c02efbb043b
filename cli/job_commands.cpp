#include "cli/job_commands.hpp"

#include <filesystem>

#include "cli/command_io.hpp"
#include "client/submission/job_files.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/format_table.hpp"

namespace millrace::cli {
namespace {

using client::Client;

std::uint64_t read_deadline_ms(const std::string& text) {
    const auto ms = parse_duration_ms(text);
    if (ms && *ms <= protocol::max_deadline_ms) return *ms;
    fail(Fault::input, "--deadline is '{}', but must be a time from now of at most a year, such as 90s, 30m or 1h30m",
         printable(text));
}

/// An unknown circuit gets only its name, and the answer to `Submit` will say more: the id may belong to a job whose
/// circuit has been removed.
protocol::CircuitStatus circuit_to_submit_to(Client& client, const SubmitOptions& options) {
    const bool needs_setup = options.polynomials.length || options.polynomials.checking != Checking::by_default ||
                             options.polynomials.request().parts.any();
    protocol::CircuitStatus circuit;
    try {
        circuit = client.describe_circuit(options.circuit);
    } catch (const protocol::Refusal& refusal) {
        if (refusal.reason() != protocol::Reason::no_such_circuit || !options.id || needs_setup) throw;
        // This refusal names the file that `filecoin_params` lacks.
        if (filecoin::Shape::named(options.circuit)) throw;
        return {.name = options.circuit};
    }
    if (needs_setup && operation_of(circuit.shape) != Operation::commit) {
        fail(Fault::input,
             "--at, --blob, --length, --check and --no-check are for a KZG setup, but circuit '{}' has a proving key",
             printable(options.circuit));
    }
    if (options.request && circuit.filecoin.empty()) {
        fail(Fault::input, "--request is for Filecoin's circuits, but circuit '{}' was not added with --filecoin",
             printable(options.circuit));
    }
    return circuit;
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
    auto given = client::JobFiles::at(options.files, options.request);
    given.length = options.polynomials.length;
    given.kzg = options.polynomials.request();
    const std::string job = with_client([&](Client& client) {
        return client::across_replacements([&] {
            const auto submission = client::prepare_submission(circuit_to_submit_to(client, options), given, wishes);
            return client.submit(submission.circuit, submission.inputs, submission.options);
        });
    });
    return print_result(job + "\n");
}

int run_result(const std::string& job, const OutputPaths& paths) {
    const auto await = [&](bool wants_commitments) {
        protocol::JobResult result = with_client([&](Client& client) { return client.await_job(job); });
        if ((format_of(result.key_format).operation == Operation::commit) == wants_commitments) return result;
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
