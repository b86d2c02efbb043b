#include "coordinator/circuit_table.hpp"

#include <algorithm>

#include "common/base/printable.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/r1cs.hpp"
#include "common/segment/partition_shape.hpp"
#include "coordinator/digest.hpp"

namespace millrace::coordinator {

using namespace protocol;

CircuitFiles CircuitFiles::inspect(const AddCircuit& request, const std::vector<Descriptor>& files, bool hash) {
    if (files.size() != 1U + request.r1cs_name.has_value() + request.source.has_value())
        fail(Fault::input, "a request to add a circuit lacks its files");
    const MappedFile key(files[0].duplicate(), request.key_name);
    CircuitFiles circuit{.key = WatchedFile(key), .header = read_key_header(key)};
    if (request.r1cs_name) {
        const MappedFile r1cs(files[1].duplicate(), *request.r1cs_name);
        check_r1cs_fits_key(r1cs, circuit.header, key.name());
        circuit.r1cs.emplace(r1cs);
        if (hash) circuit.r1cs_sha256 = sha256(r1cs);
    }
    if (request.source) {
        const MappedFile source(files.back().duplicate(), request.source->name);
        if (circuit.producers_only()) {
            fail(Fault::input,
                 "{} holds no constraints, so {} is of no use without the circuit's .r1cs. Give that with --r1cs",
                 key.name(), source.name());
        }
        if (request.source->kind == WitnessSource::Kind::wasm && kind_of(source) != FileKind::wasm)
            fail_as_wrong_kind(source, FileKind::wasm);
        circuit.source = request.source;
        circuit.source_file.emplace(source);
        if (hash) circuit.source_sha256 = sha256(source);
    }
    if (hash) circuit.key_sha256 = sha256(key);
    return circuit;
}

bool CircuitFiles::extend(const CircuitFiles& old) {
    if (!r1cs && old.r1cs && !old.r1cs->rewritten()) {
        r1cs = old.r1cs;
        r1cs_sha256 = old.r1cs_sha256;
    }
    if (!source && old.source && !old.source_file->rewritten()) {
        source = old.source;
        source_file = old.source_file;
        source_sha256 = old.source_sha256;
    }
    const bool other_program =
        source && old.source && source->kind == WitnessSource::Kind::program && source->name != old.source->name;
    return r1cs_sha256 != old.r1cs_sha256 || source_sha256 != old.source_sha256 || other_program;
}

scheduler::CircuitNeeds CircuitFiles::needs(const scheduler::Settings& settings, bool decodes_in_memory) const {
    // Estimates. The matrices take 8 bytes for each entry and each row, and 72 for each distinct coefficient, of which
    // real circuits have a few thousand. A CPU back end works on three vectors, the quotient and tables of the domain's
    // size, and on the witness in a few forms. Synthesis holds the witness, and its small values as integers.
    constexpr std::uint64_t usual_coefficients = 8192;
    const PartitionShape shape{header.wires, header.domain_size,
                               settings.packed ? VectorForm::packed : VectorForm::plain};
    constexpr std::uint64_t r1cs_term_bytes = 36;
    const bool params = header.format == KeyFormat::params;
    const std::uint64_t entries = params && r1cs ? r1cs->stamp().size_bytes / r1cs_term_bytes : header.matrix_entries;
    const std::uint64_t matrices =
        producers_only() ? 0 : 8 * (entries + header.domain_size) + 72 * std::min(entries, usual_coefficients);
    return {.matrices_bytes = matrices + (params && decodes_in_memory ? decoded_key_bytes(header) : 0),
            .key_bytes = header.point_bytes,
            .working_bytes = sizeof(Scalar) * (5 * header.domain_size + 3 * header.wires),
            .segments = worst_case_segments(shape, settings.segment_bytes),
            .witness_bytes = (sizeof(Scalar) + sizeof(std::int32_t)) * header.wires};
}

CircuitStatus CircuitRecord::status() const {
    const auto why_not = obstacle();
    return {.name = name,
            .state = why_not ? "failed"
                     : ready ? "ready"
                             : "loading",
            .error = why_not ? why_not->message : "",
            .curve = files.header.curve,
            .wires = files.header.wires,
            .publics = files.header.publics,
            .domain_size = files.header.domain_size,
            .key_sha256 = files.key_sha256,
            .has_r1cs = files.r1cs.has_value(),
            .priority = priority,
            .key_format = files.header.format,
            .source = files.source};
}

std::optional<Failure> CircuitRecord::obstacle() const {
    if (files.key.rewritten() || files.key.replaced()) return changed(files.key);
    if (files.source_file && (files.source_file->rewritten() || files.source_file->replaced()))
        return changed(*files.source_file);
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

CircuitRecord* CircuitTable::find_by_key(const FileStamp& stamp, const std::string& sha256) {
    CircuitRecord* found = nullptr;
    for (const auto& [name, id] : ids_) {
        CircuitRecord& circuit = records_.at(id);
        const bool same = circuit.files.key.stamp() == stamp || (!sha256.empty() && circuit.files.key_sha256 == sha256);
        if (same && !circuit.obstacle() && (found == nullptr || found->automatic)) found = &circuit;
    }
    return found;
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
    result.reserve(ids_.size());
    for (const auto& [name, id] : ids_) result.push_back(records_.at(id).status());
    return result;
}

}  // namespace millrace::coordinator
