#include "coordinator/circuit_files.hpp"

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

namespace {

/// Only what the key's header can tell. A synthesis process compares the rest.
filecoin::Shape filecoin_shape(const AddCircuit& request, const KeyHeader& key, const std::string& key_name) {
    const auto shape = filecoin::Shape::parse(request.filecoin);
    if (request.r1cs_name || request.source)
        fail(Fault::input, "Filecoin's circuits are built in, so they take no .r1cs and no witness generator");
    if (key.format != KeyFormat::params) fail(Fault::input, "{} is not a .params, as Filecoin's keys are", key_name);
    if (key.publics + 1 != shape.inputs()) {
        fail(Fault::input, "{} is not a key for {}: it has {} public inputs, and that circuit has {}", key_name,
             shape.id(), key.publics, shape.inputs() - 1);
    }
    return shape;
}

}  // namespace

CircuitFiles CircuitFiles::inspect(const AddCircuit& request, const std::vector<Descriptor>& files, bool hash) {
    if (files.size() != 1U + request.r1cs_name.has_value() + request.source.has_value())
        fail(Fault::input, "a request to add a circuit lacks its files");
    const MappedFile key(files[0].duplicate(), request.key_name);
    CircuitFiles circuit{.key = WatchedFile(key),
                         .header = looks_like_setup(key) ? read_setup_header(key) : read_key_header(key)};
    KeyHeader& header = circuit.header;
    if (!request.filecoin.empty()) circuit.filecoin = filecoin_shape(request, header, key.name());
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
    AddCircuit request{.key_name = open(stored.key), .filecoin = stored.filecoin};
    if (stored.r1cs) request.r1cs_name = open(*stored.r1cs);
    if (stored.source)
        request.source = {stored.source_is_program ? WitnessSource::Kind::program : WitnessSource::Kind::wasm,
                          open(*stored.source)};

    CircuitFiles files = inspect(request, descriptors, false);
    files.folder_stamp = stored.folder_stamp;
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
    if (r1cs && old.filecoin) {
        fail(Fault::input,
             "{} was added for {}, which takes no .r1cs. Remove that circuit first, or choose another name", key.name(),
             old.filecoin_id());
    }
    if (!filecoin) filecoin = old.filecoin;
    if (filecoin) return filecoin != old.filecoin;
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

Priority CircuitFiles::usual_priority() const {
    if (!filecoin || !filecoin->is_post()) return Priority::normal;
    return filecoin->kind == filecoin::Kind::winning ? Priority::critical : Priority::high;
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
        params && !r1cs ? 0 : 8 * (entries + header.domain_size) + 72 * std::min(entries, usual_coefficients);
    // What a partition of Filecoin's needs is reported once the circuit has been prepared.
    return {.matrices_bytes = matrices + (params && decodes_in_memory ? decoded_key_bytes(header) : 0),
            .key_bytes = header.point_bytes,
            .working_bytes = sizeof(Scalar) * (5 * header.domain_size + 3 * header.wires),
            .segments = filecoin ? 1 : worst_case_segments(shape, settings.segment_bytes),
            .witness_bytes = filecoin ? 0 : (sizeof(Scalar) + sizeof(std::int32_t)) * header.wires};
}

}  // namespace millrace::coordinator
