#include "cli/client_commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/command_io.hpp"
#include "cli/status_text.hpp"
#include "client/polynomials.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/status_json/status_json.hpp"

namespace millrace::cli {
namespace {

using client::Client;
using client::Input;

std::optional<protocol::Priority> priority_named(const std::string& name) {
    const auto& names = protocol::priority_names;
    const auto* found = std::find(names.begin(), names.end(), name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<protocol::Priority>(found - names.begin()));
}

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

std::vector<Input> open_witnesses(const std::vector<std::string>& paths) {
    using protocol::max_partitions;
    if (paths.size() > max_partitions)
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, paths.size());
    std::vector<Input> witnesses;
    witnesses.reserve(paths.size());
    for (const std::string& path : paths) witnesses.push_back(Input::open(path));
    return witnesses;
}

std::vector<Input> make_batches(const protocol::CircuitStatus& setup, const SubmitOptions& options) {
    client::PolynomialSet polynomials(client::setup_header(setup), options.polynomials.length);
    for (const std::string& path : options.files) polynomials.add(MappedFile(path));
    std::vector<Input> batches = client::batch_inputs(polynomials.all(), options.polynomials.check);
    polynomials.check_unchanged();
    return batches;
}

}  // namespace

int run_circuit_add(const CircuitAddOptions& options) {
    client::CircuitInputs inputs{.key = Input::open(options.key), .priority = priority_named(options.priority)};
    if (options.r1cs) inputs.r1cs = Input::open(*options.r1cs);
    if (options.wasm) inputs.source = Input::open(*options.wasm);
    if (const auto& path = options.witness_program) {
        inputs.source = Input::open(*path);
        if (::access(path->c_str(), X_OK) != 0) fail_with_errno(Fault::input, "run", printable(*path));
        inputs.source->name = std::filesystem::absolute(*path).string();
        inputs.source_is_program = true;
    }
    with_client([&](Client& client) { client.add_circuit(options.name, inputs, Client::Until::loaded); });
    return 0;
}

int run_circuit_list(bool json) {
    const auto circuits = with_client([](Client& client) { return client.status(); }).circuits;
    return print_result(json ? circuits_to_json(circuits) + "\n" : circuits_to_table(circuits));
}

int run_circuit_remove(const std::string& name) {
    with_client([&](Client& client) { client.remove_circuit(name); });
    return 0;
}

int run_circuit_preload(const std::string& name) {
    with_client([&](Client& client) { client.preload(name); });
    return 0;
}

int run_circuit_evict(const std::string& name) {
    with_client([&](Client& client) { client.evict(name); });
    return 0;
}

int run_submit(const SubmitOptions& options) {
    client::SubmitOptions wishes{options.id, priority_named(options.priority)};
    if (options.deadline) wishes.deadline_ms = read_deadline_ms(*options.deadline);
    const std::string job = with_client([&](Client& client) {
        const auto setup = setup_to_submit_to(client, options);
        if (!setup) return client.submit(options.circuit, open_witnesses(options.files), wishes);
        wishes.key_sha256 = setup->key_sha256;
        return client.submit(options.circuit, make_batches(*setup, options), wishes);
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
