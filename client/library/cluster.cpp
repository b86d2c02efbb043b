#include "client/library/cluster.hpp"

#include "client/library/arguments.hpp"
#include "common/base/printable.hpp"
#include "common/formats/kzg/commitments.hpp"

using namespace millrace;
using namespace millrace::library;
using namespace millrace::protocol;

namespace {

Cluster locate_cluster(const millrace_connect_options& options) {
    try {
        const bool named = options.folder != nullptr && *options.folder != '\0';
        Address address = named ? Address(std::filesystem::absolute(options.folder)) : Address::from_environment();
        const Link probe(address);
        return {.address = std::move(address)};
    } catch (const std::runtime_error&) {
        if (options.allow_private == 0) throw;
    }
    auto hosted = std::make_unique<HostedCluster>();
    Address address = hosted->address();
    return {std::move(hosted), std::move(address)};
}

millrace_circuit* circuit_named(const millrace_cluster& handle, Link link, const std::string& name) {
    auto status = link.call<Status>(AskStatus{}, {}, handle.cluster->request_deadline().hooks());
    for (CircuitStatus& circuit : status.circuits) {
        if (circuit.name != name) continue;
        if (circuit.state == "failed") fail(Fault::job, "circuit {} has failed: {}", printable(name), circuit.error);
        return new millrace_circuit{handle.cluster, std::move(link), std::move(circuit)};
    }
    fail(Fault::job, "the cluster has no circuit named {}. Add it first", printable(name));
}

}  // namespace

const char* millrace_version() { return MILLRACE_VERSION; }

millrace_status millrace_connect(const millrace_connect_options* options, millrace_cluster** cluster) {
    return guarded([&] {
        auto& handle = cleared(cluster, "cluster");
        const auto chosen = read_options(options);
        auto found = std::make_shared<Cluster>(locate_cluster(chosen));
        if (chosen.request_timeout_ms > 0) found->request_timeout_ms = chosen.request_timeout_ms;
        handle = new millrace_cluster{std::move(found)};
    });
}

int millrace_cluster_is_private(const millrace_cluster* cluster) {
    return cluster != nullptr && cluster->cluster->hosted ? 1 : 0;
}

void millrace_cluster_free(millrace_cluster* cluster) { delete cluster; }

millrace_status millrace_add_circuit(millrace_cluster* cluster, const char* name, const millrace_input* key,
                                     const millrace_circuit_options* options, int64_t timeout_ms,
                                     millrace_circuit** circuit) {
    return guarded([&] {
        if (circuit != nullptr) *circuit = nullptr;
        const auto chosen = read_options(options);
        client::CircuitInputs inputs{.key = read_input(key, "key"), .priority = read_priority(chosen.priority)};
        if (chosen.r1cs != nullptr) inputs.r1cs = read_input(chosen.r1cs, "r1cs");
        if (chosen.vkey != nullptr) inputs.vkey = read_input(chosen.vkey, "vkey");
        if (chosen.wasm != nullptr) inputs.source = read_input(chosen.wasm, "wasm");
        if (chosen.program != nullptr) {
            if (inputs.source) fail(Fault::input, "a circuit takes `wasm` or `program`, but not both");
            inputs.set_witness_program(chosen.program);
        }
        Link link(required(cluster, "cluster")->cluster->address);
        link.call<Done>(inputs.request(required(name, "name")), inputs.files(), Deadline(timeout_ms).hooks());
        if (circuit != nullptr) *circuit = circuit_named(*cluster, std::move(link), name);
    });
}

millrace_status millrace_find_circuit(millrace_cluster* cluster, const millrace_input* key, int64_t timeout_ms,
                                      millrace_circuit** circuit) {
    return guarded([&] {
        auto& handle = cleared(circuit, "circuit");
        const client::Input input = read_input(key, "key");
        Link link(required(cluster, "cluster")->cluster->address);
        auto status = link.call<CircuitStatus>(FindCircuit{input.name}, {input.file}, Deadline(timeout_ms).hooks());
        handle = new millrace_circuit{cluster->cluster, std::move(link), std::move(status)};
    });
}

millrace_status millrace_open_circuit(millrace_cluster* cluster, const char* name, millrace_circuit** circuit) {
    return guarded([&] {
        auto& handle = cleared(circuit, "circuit");
        Link link(required(cluster, "cluster")->cluster->address);
        handle = circuit_named(*cluster, std::move(link), required(name, "name"));
    });
}

millrace_status millrace_remove_circuit(millrace_cluster* cluster, const char* name) {
    return guarded([&] {
        const Cluster& own = *required(cluster, "cluster")->cluster;
        Link(own.address).call<Done>(RemoveCircuit{required(name, "name")}, {}, own.request_deadline().hooks());
    });
}

millrace_status millrace_describe_circuit(const millrace_circuit* circuit, millrace_circuit_info* info) {
    return guarded([&] {
        const CircuitStatus& status = required(circuit, "circuit")->status;
        check_struct_size(required(info, "info")->size);
        millrace_circuit_info known{
            .size = info->size,
            .name = status.name.c_str(),
            .curve = curve_of(status.shape) == CurveId::bn254 ? MILLRACE_CURVE_BN254 : MILLRACE_CURVE_BLS12_381,
            // The constants are in the order of the table of formats.
            .key_format = MILLRACE_KEY_ZKEY + static_cast<int>(status.key_format)};
        if (const auto* key = std::get_if<Groth16Shape>(&status.shape)) {
            std::tie(known.wires, known.publics, known.domain_size) =
                std::tie(key->wires, key->publics, key->domain_size);
            std::tie(known.commitments, known.committed) = std::tie(key->commitments, key->committed);
        } else {
            known.points = std::get<KzgShape>(status.shape).points;
            known.commitment_bytes = commitment_bytes(curve_of(status.shape));
        }
        std::memset(info, 0, known.size);
        std::memcpy(info, &known, std::min(known.size, sizeof(known)));
    });
}

void millrace_circuit_free(millrace_circuit* circuit) { delete circuit; }
