#include "coordinator/circuit_table.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/r1cs.hpp"
#include "common/segment/partition_shape.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::coordinator {

using namespace protocol;

CircuitFiles CircuitFiles::inspect(const AddCircuit& request, const std::vector<Descriptor>& files, bool hash) {
    if (files.size() != 1U + request.r1cs_name.has_value() + request.source.has_value())
        fail(Fault::input, "a request to add a circuit lacks its files");
    const MappedFile key(files[0].duplicate(), request.key_name);
    CircuitFiles circuit{.key = WatchedFile(key),
                         .header = looks_like_setup(key) ? read_setup_header(key) : read_key_header(key)};
    KeyHeader& header = circuit.header;
    if (is_setup(header.format) && files.size() > 1)
        fail(Fault::input, "{} is a KZG setup, which takes no .r1cs and no witness generator", key.name());
    if (header.format == KeyFormat::ptau && request.longest_polynomial && !hash) {
        const std::uint64_t points = std::clamp<std::uint64_t>(*request.longest_polynomial, 1, header.wires);
        header.point_bytes = header.point_bytes / header.wires * points;
        header.wires = points;
    }
    if (request.r1cs_name) {
        const MappedFile r1cs(files[1].duplicate(), *request.r1cs_name);
        check_r1cs_fits_key(r1cs, circuit.header, key.name());
        circuit.r1cs.emplace(r1cs);
        if (hash) circuit.r1cs_sha256 = store::sha256(r1cs);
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
        if (hash) circuit.source_sha256 = store::sha256(source);
    }
    if (hash) circuit.key_sha256 = store::sha256(key);
    return circuit;
}

CircuitFiles CircuitFiles::reopen(const store::StoredCircuit& stored, const store::KeptFiles& kept) {
    std::vector<Descriptor> descriptors;
    const auto open = [&](const store::StoredFile& file) {
        if (file.kept_name.empty()) {  // A program runs from its own path, beside its data.
            if (store::sha256(MappedFile(descriptors.emplace_back(open_input(file.name)).duplicate(), file.name)) ==
                file.sha256)
                return file.name;
        } else if (descriptors.emplace_back(kept.open(file.kept_name))) {
            return file.name;
        }
        fail(Fault::job,
             "{} has changed on disk since circuit '{}' was added, or may no longer be read. Add the circuit again",
             printable(file.name), stored.name);
    };
    AddCircuit request{.key_name = open(stored.key)};
    if (stored.r1cs) request.r1cs_name = open(*stored.r1cs);
    if (stored.source)
        request.source = {stored.source_is_program ? WitnessSource::Kind::program : WitnessSource::Kind::wasm,
                          open(*stored.source)};

    CircuitFiles files = inspect(request, descriptors, false);
    const auto names = [](const store::StoredFile& file) { return std::tie(file.sha256, file.kept_name); };
    std::tie(files.key_sha256, files.key_kept_name) = names(stored.key);
    if (stored.r1cs) std::tie(files.r1cs_sha256, files.r1cs_kept_name) = names(*stored.r1cs);
    if (stored.source) std::tie(files.source_sha256, files.source_kept_name) = names(*stored.source);
    return files;
}

void CircuitFiles::keep(const store::KeptFiles& kept, const std::set<std::string>& kept_names) {
    const auto keep_one = [&](const WatchedFile& file, const std::string& sha256) {
        for (auto same = kept_names.lower_bound(sha256); same != kept_names.end() && same->starts_with(sha256);
             ++same) {
            // Never a link to some other file, which may be written to.
            struct stat status {};
            const Descriptor found = kept.open(*same);
            if (found && ::fstat(found.get(), &status) == 0 &&
                (status.st_nlink == 1 || FileStamp::of(found) == file.stamp()))
                return *same;
        }
        const MappedFile mapped(file.descriptor()->duplicate(), file.name());
        if (mapped.stamp() != file.stamp()) fail(Fault::input, "{} changed while it was being read", file.name());
        return kept.keep(mapped, sha256);
    };
    key_kept_name = keep_one(key, key_sha256);
    if (r1cs) r1cs_kept_name = keep_one(*r1cs, r1cs_sha256);
    if (source && source->kind == WitnessSource::Kind::wasm) source_kept_name = keep_one(*source_file, source_sha256);
}

bool CircuitFiles::extend(const CircuitFiles& old) {
    if (!r1cs && old.r1cs && !old.r1cs->rewritten()) {
        r1cs = old.r1cs;
        r1cs_sha256 = old.r1cs_sha256;
        r1cs_kept_name = old.r1cs_kept_name;
    }
    if (!source && old.source && !old.source_file->rewritten()) {
        source = old.source;
        source_file = old.source_file;
        source_sha256 = old.source_sha256;
        source_kept_name = old.source_kept_name;
    }
    const bool other_program =
        source && old.source && source->kind == WitnessSource::Kind::program && source->name != old.source->name;
    return r1cs_sha256 != old.r1cs_sha256 || source_sha256 != old.source_sha256 || other_program;
}

scheduler::CircuitNeeds CircuitFiles::needs(const scheduler::Settings& settings, bool decodes_in_memory) const {
    if (is_setup(header.format)) {
        // A CPU back end keeps each scalar in a few forms, and small tables.
        const BatchSize largest{full_batch.polynomials, std::max(full_batch.scalars, header.wires)};
        return {.key_bytes = header.point_bytes,
                .working_bytes = 4 * sizeof(Scalar) * largest.scalars + 32 * mebibyte,
                .segments = batch_segments(largest, settings.segment_bytes)};
    }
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
            .state = why_not   ? "failed"
                     : ready   ? "ready"
                     : evicted ? "evicted"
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

store::StoredCircuit CircuitRecord::stored() const {
    store::StoredCircuit stored{id,        name,     removed,
                                automatic, priority, {files.key.name(), files.key_kept_name, files.key_sha256}};
    if (files.r1cs) stored.r1cs = {files.r1cs->name(), files.r1cs_kept_name, files.r1cs_sha256};
    if (files.source) {
        stored.source = {files.source->name, files.source_kept_name, files.source_sha256};
        stored.source_is_program = files.source->kind == WitnessSource::Kind::program;
    }
    return stored;
}

std::optional<Failure> CircuitRecord::obstacle() const {
    // A private cluster's one client chose the open file, and cannot add it again.
    if (files.key.rewritten() || (!files.key_sha256.empty() && files.key.replaced())) return changed(files.key);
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

CircuitRecord& CircuitTable::restore(const store::StoredCircuit& stored, CircuitFiles files) {
    if (!stored.removed) ids_.emplace(stored.name, stored.id);
    CircuitRecord record{.id = stored.id,
                         .name = stored.name,
                         .files = std::move(files),
                         .automatic = stored.automatic,
                         .priority = stored.priority,
                         .removed = stored.removed};
    return records_.emplace(stored.id, std::move(record)).first->second;
}

std::set<std::string> CircuitTable::kept_names() const {
    std::set<std::string> names;
    for (const auto& [id, circuit] : records_)
        names.insert({circuit.files.key_kept_name, circuit.files.r1cs_kept_name, circuit.files.source_kept_name});
    return names;
}

void CircuitTable::rename(CircuitRecord& circuit, const std::string& name) {
    ids_.erase(std::exchange(circuit.name, name));
    ids_.emplace(name, circuit.id);
}

CircuitRecord* CircuitTable::find(CircuitId id) {
    const auto found = records_.find(id);
    return found == records_.end() ? nullptr : &found->second;
}

CircuitRecord* CircuitTable::find(const std::string& name) {
    const auto found = ids_.find(name);
    return found == ids_.end() ? nullptr : find(found->second);
}

CircuitRecord* CircuitTable::find_automatic(const std::string& sha256) {
    for (const auto& [name, id] : ids_) {
        if (CircuitRecord& circuit = records_.at(id);
            circuit.automatic && !sha256.empty() && circuit.files.key_sha256 == sha256)
            return &circuit;
    }
    return nullptr;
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
    refuse(Fault::job, Reason::no_such_circuit, "there is no circuit named '{}'. Add it with `millrace circuit add`",
           printable(name));
}

std::vector<const CircuitRecord*> CircuitTable::named() const {
    std::vector<const CircuitRecord*> result;
    result.reserve(ids_.size());
    for (const auto& [name, id] : ids_) result.push_back(&records_.at(id));
    return result;
}

}  // namespace millrace::coordinator
