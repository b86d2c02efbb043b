#include "cli/client_commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/command_io.hpp"
#include "cli/status_text.hpp"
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
    using protocol::max_partitions;
    if (options.witnesses.size() > max_partitions) {
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, options.witnesses.size());
    }
    std::vector<Input> witnesses;
    witnesses.reserve(options.witnesses.size());
    for (const std::string& path : options.witnesses) witnesses.push_back(Input::open(path));
    client::SubmitOptions wishes{options.id, priority_named(options.priority)};
    if (options.deadline) wishes.deadline_ms = read_deadline_ms(*options.deadline);
    return print_result(with_client([&](Client& client) { return client.submit(options.circuit, witnesses, wishes); }) +
                        "\n");
}

int run_result(const std::string& job, const OutputPaths& paths) {
    ProofOutputs outputs(paths);
    outputs.commit(with_client([&](Client& client) { return client.await_job(job); }));
    return 0;
}

int run_cancel(const std::string& job) {
    with_client([&](Client& client) { client.cancel(job); });
    return 0;
}

}  // namespace millrace::cli
