#include "coordinator/circuit_table.hpp"

#include <algorithm>

#include "common/base/printable.hpp"
#include "common/formats/r1cs.hpp"
#include "common/segment/partition_shape.hpp"
#include "coordinator/digest.hpp"

namespace millrace::coordinator {

using namespace protocol;

CircuitFiles CircuitFiles::inspect(const AddCircuit& request, const std::vector<Descriptor>& files, bool hash) {
    if (files.size() != (request.r1cs_name ? 2 : 1)) fail(Fault::input, "a request to add a circuit lacks its files");
    const MappedFile key(files[0].duplicate(), request.key_name);
    CircuitFiles circuit{.key = WatchedFile(key), .header = read_key_header(key)};
    if (request.r1cs_name) {
        const MappedFile r1cs(files[1].duplicate(), *request.r1cs_name);
        check_r1cs_fits_key(r1cs, circuit.header, key.name());
        circuit.r1cs.emplace(r1cs);
        if (hash) circuit.r1cs_sha256 = sha256(r1cs);
    }
    if (hash) circuit.key_sha256 = sha256(key);
    return circuit;
}

scheduler::CircuitNeeds CircuitFiles::needs(const scheduler::Settings& settings) const {
    // Estimates. The matrices take 8 bytes for each entry and each row, and 72 for each distinct coefficient, of which
    // real circuits have a few thousand. A CPU back end works on three vectors, the quotient and tables of the domain's
    // size, and on the witness in a few forms. Synthesis holds the witness, and its small values as integers.
    constexpr std::uint64_t usual_coefficients = 8192;
    const PartitionShape shape{header.wires, header.domain_size,
                               settings.packed ? VectorForm::packed : VectorForm::plain};
    return {.matrices_bytes = 8 * (header.matrix_entries + header.domain_size) +
                              72 * std::min(header.matrix_entries, usual_coefficients),
            .key_bytes = header.point_bytes,
            .working_bytes = sizeof(Scalar) * (5 * header.domain_size + 3 * header.wires),
            .segments = worst_case_segments(shape, settings.segment_bytes),
            .witness_bytes = (sizeof(Scalar) + sizeof(std::int32_t)) * header.wires};
}

std::optional<Failure> CircuitRecord::obstacle() const {
    if (files.key.rewritten() || files.key.replaced()) return changed(files.key);
    return failure;
}

Failure CircuitRecord::changed(const WatchedFile& file) const {
    if (files.key_sha256.empty()) return {Fault::input, fmt::format("{} changed while it was in use", file.name())};
    return {Fault::job, fmt::format("{} has changed on disk since circuit '{}' was added. Add the circuit again",
                                    file.name(), name)};
}

CircuitRecord& CircuitTable::add(const std::string& name, CircuitFiles files) {
    const CircuitId id = next_id_++;
    ids_.emplace(name, id);
    return records_.emplace(id, CircuitRecord{.id = id, .name = name, .files = std::move(files)}).first->second;
}

CircuitRecord* CircuitTable::find(CircuitId id) {
    const auto found = records_.find(id);
    return found == records_.end() ? nullptr : &found->second;
}

CircuitRecord* CircuitTable::find(const std::string& name) {
    const auto found = ids_.find(name);
    return found == ids_.end() ? nullptr : find(found->second);
}

CircuitRecord& CircuitTable::at(const std::string& name) {
    if (CircuitRecord* circuit = find(name)) return *circuit;
    fail(Fault::job,
         "there is no circuit named '{}'. Add it with `millrace circuit add`; a coordinator that restarts forgets "
         "its circuits",
         printable(name));
}

std::vector<CircuitStatus> CircuitTable::status() const {
    std::vector<CircuitStatus> result;
    for (const auto& [name, id] : ids_) {
        const CircuitRecord& circuit = records_.at(id);
        const KeyHeader& header = circuit.files.header;
        const auto obstacle = circuit.obstacle();
        result.push_back({.name = name,
                          .state = obstacle        ? "failed"
                                   : circuit.ready ? "ready"
                                                   : "loading",
                          .error = obstacle ? obstacle->message : "",
                          .curve = header.curve,
                          .wires = header.wires,
                          .publics = header.publics,
                          .domain_size = header.domain_size,
                          .key_sha256 = circuit.files.key_sha256,
                          .has_r1cs = circuit.files.r1cs.has_value(),
                          .priority = circuit.priority});
    }
    return result;
}

}  // namespace millrace::coordinator
