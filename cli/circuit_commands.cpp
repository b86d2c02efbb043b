#include "cli/circuit_commands.hpp"

#include "cli/command_io.hpp"
#include "cli/status_text.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/json_output.hpp"
#include "common/status_json/status_json.hpp"

namespace millrace::cli {

using client::Client;
using client::Input;

int run_circuit_add(const CircuitAddOptions& options) {
    client::CircuitInputs inputs{
        .key = Input::open(options.key), .priority = priority_named(options.priority), .replaces = options.replace};
    if (options.filecoin) inputs.filecoin = filecoin::Shape::parse(*options.filecoin).id();
    if (options.r1cs) inputs.r1cs = Input::open(*options.r1cs);
    if (options.wasm) inputs.source = Input::open(*options.wasm);
    inputs.vkey = Input::open_if(options.vkey);
    if (options.sample) inputs.sample = Input::open(*options.sample);
    if (options.witness_program) inputs.set_witness_program(*options.witness_program);
    with_client([&](Client& client) { client.add_circuit(options.name, inputs, Client::Until::loaded); });
    return 0;
}

int run_circuit_list(bool json) {
    const auto circuits = with_client([](Client& client) { return client.status(); }).circuits;
    return print_result(json ? json_line(circuits_to_json(circuits)) : circuits_to_table(circuits));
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

}  // namespace millrace::cli
