#include "coordinator/circuits/circuit_files.hpp"

#include <algorithm>

#include <unistd.h>
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/circuit/witness_data.hpp"
#include "common/circuit/witness_layout.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/os/sandbox.hpp"
#include "common/segment/partition_shape.hpp"
#include "coordinator/jobs/job_inputs.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

/// Checks only what the key's header can tell. A synthesis process compares the rest.
filecoin::Shape filecoin_shape(const AddCircuit& request, const CircuitFiles& circuit) {
    const std::string& key_name = circuit.key.name();
    const auto shape = filecoin::Shape::parse(request.filecoin);
    if (request.r1cs_name || request.source)
        fail(Fault::input, "Filecoin's circuits are built in, so they take no .r1cs and no witness generator");
    if (!format_of(circuit.header.format).needs_densities)
        fail(Fault::input, "{} is not a .params, as Filecoin's keys are", key_name);
    if (const KeyHeader& key = *circuit.header.key(); key.publics + 1 != shape.inputs()) {
        fail(Fault::input, "{} is not a key for {}: it has {} public inputs, and that circuit has {}", key_name,
             shape.id(), key.publics, shape.inputs() - 1);
    }
    return shape;
}

void add_r1cs(CircuitFiles& circuit, const MappedFile& r1cs, const std::string& working_folder = "") {
    check_r1cs_fits_key(r1cs, *circuit.header.key(), circuit.key.name());
    circuit.r1cs.emplace(r1cs, working_folder);
}

void add_vkey(CircuitFiles& circuit, const MappedFile& key, const AddCircuit& request,
              const std::vector<Descriptor>& files) {
    const Format& format = format_of(circuit.header.format);
    const bool needs_vkey = format.check_vkey != nullptr && circuit.header.decoded_bytes > 0;
    if (needs_vkey && !request.vkey_name)
        fail(Fault::input, "{} does not hold its verifying key, and every proof is verified. Name that with --vkey",
             key.name());
    if (!request.vkey_name) return;
    if (!needs_vkey) fail(Fault::input, "{} holds its own verifying key. Leave out --vkey", key.name());
    const MappedFile vkey(files.at(files.size() - (request.sample_name ? 2 : 1)).duplicate(), *request.vkey_name);
    format.check_vkey(key, vkey);
    circuit.vkey.emplace(vkey, request.working_folder);
}

void add_source(CircuitFiles& circuit, const WitnessSource& source, const MappedFile& file,
                const std::string& working_folder = "") {
    const bool is_program = source.kind == WitnessSource::Kind::program;
    if (!is_program && kind_of(file) != FileKind::wasm) fail_as_wrong_kind(file, FileKind::wasm);
    circuit.source = source;
    circuit.source_file.emplace(file, working_folder);
}

MappedFile read_again(const CircuitFile& file, std::string_view flag) {
    const std::string& path = file.stored().origin.path;
    if (::access(path.c_str(), R_OK) != 0)
        fail(Fault::input, "the circuit's {} must be read again, and cannot be. Name it with {}{}", file.name(), flag,
             sandbox_hint(path));
    return MappedFile(path);
}

}  // namespace

CircuitFiles CircuitFiles::inspect(const AddCircuit& request, const std::vector<Descriptor>& files) {
    if (files.size() != 1U + request.r1cs_name.has_value() + request.source.has_value() + request.has_source_data +
                            request.sample_name.has_value() + request.vkey_name.has_value())
        fail(Fault::input, "a request to add a circuit lacks its files");
    const MappedFile key(files[0].duplicate(), request.key_name);
    CircuitFiles circuit{.key = CircuitFile(key, request.working_folder), .header = inspect_circuit(key)};
    auto* const setup = std::get_if<KzgShape>(&circuit.header.sizes);
    if (!request.filecoin.empty()) circuit.filecoin = filecoin_shape(request, circuit);
    if (setup != nullptr && files.size() > 1)
        fail(Fault::input, "{} is a KZG setup, which takes no other file", key.name());
    if (setup != nullptr && !setup->takes_blobs && request.longest_polynomial)
        setup->points = std::clamp<std::uint64_t>(*request.longest_polynomial, 1, setup->points);
    add_vkey(circuit, key, request, files);
    if (request.sample_name) circuit.sample.emplace(MappedFile(files.back().duplicate(), *request.sample_name));
    if (request.r1cs_name) add_r1cs(circuit, {files[1].duplicate(), *request.r1cs_name}, request.working_folder);
    if (request.source) {
        const MappedFile source(files.at(request.r1cs_name ? 2 : 1).duplicate(), request.source->name);
        if (circuit.producers_only()) {
            fail(Fault::input,
                 "{} holds no constraints, so {} is of no use without the circuit's .r1cs. Give that with --r1cs",
                 key.name(), source.name());
        }
        add_source(circuit, *request.source, source, request.working_folder);
        if (request.has_source_data)
            circuit.source_data.emplace(
                MappedFile(files.at(request.r1cs_name ? 3 : 2).duplicate(), request.source->name + ".dat"));
    }
    return circuit;
}

CircuitFiles CircuitFiles::reopen(const store::StoredCircuit& stored, const store::KeptFiles& kept) {
    CircuitFiles files{.key = CircuitFile::reopen(stored.key, kept), .folder_stamp = stored.folder_stamp};
    const MappedFile key(files.key.descriptor()->duplicate(), "the cluster's copy of " + stored.key.name);
    files.header = inspect_circuit(key);
    if (!stored.filecoin.empty()) files.filecoin = filecoin::Shape::parse(stored.filecoin);
    if (stored.r1cs) files.r1cs = CircuitFile::reopen(*stored.r1cs, kept);
    if (stored.source) {
        files.source = {stored.source_is_program ? WitnessSource::Kind::program : WitnessSource::Kind::wasm,
                        stored.source->name};
        files.source_file = CircuitFile::reopen(*stored.source, kept);
    }
    if (stored.source_data) files.source_data = CircuitFile::reopen(*stored.source_data, kept);
    return files;
}

void CircuitFiles::keep(const store::KeptFiles& kept, const ShowStage& show) {
    key.keep(kept, show, std::exchange(header.decoded_bytes, 0) > 0 ? &format_of(header.format) : nullptr,
             vkey ? &*vkey : nullptr);
    vkey.reset();
    if (r1cs) r1cs->keep(kept, show);
    if (source_file) source_file->keep(kept, show);
    if (source_data) source_data->keep(kept, show);
}

void CircuitFiles::decode_with_vkey(const ShowStage& show) {
    if (!vkey) return;
    key.decode_in_memory(show, format_of(header.format), *vkey);
    header.decoded_bytes = 0;
    vkey.reset();
}

bool CircuitFiles::is_rebuild_of(const CircuitFiles& old) const {
    const std::string& path = old.key.stored().origin.path;
    // Schema version 1 stored only the key's name, not its path.
    return path.empty() ? !key.stored().origin.path.empty() && key.name() == old.key.name()
                        : key.stored().origin.path == path;
}

void CircuitFiles::inherit(const CircuitFiles& old) {
    const bool has_same_key = key.sha256() == old.key.sha256();
    if (!has_same_key && header.format != old.header.format) return;
    if (r1cs && old.filecoin && has_same_key) {
        fail(Fault::input,
             "{} was added for {}, which takes no .r1cs. Remove that circuit first, or choose another name", key.name(),
             old.filecoin_id());
    }
    if (!filecoin && !r1cs && old.filecoin) filecoin = filecoin_shape({.filecoin = old.filecoin_id()}, *this);
    if (filecoin) return;

    if (!r1cs && old.r1cs && old.r1cs->is_outdated()) {
        add_r1cs(*this, read_again(*old.r1cs, "--r1cs"));
    } else if (!r1cs && old.r1cs) {
        if (!has_same_key) check_r1cs_fits_key(old.r1cs->map(), *header.key(), key.name());
        r1cs = old.r1cs;
    }
    if (source || !old.source) return;
    if (old.source_file->is_outdated() || (old.source_data && old.source_data->is_outdated())) {
        const MappedFile file = read_again(*old.source_file, old.has_program() ? "--witness-program" : "--wasm");
        add_source(*this, {old.source->kind, old.has_program() ? old.source->name : file.name()}, file);
        if (const auto data = old.has_program() ? witness_data_path(old.source->name) : std::nullopt)
            source_data.emplace(MappedFile(*data));
    } else {
        std::tie(source, source_file, source_data) = std::tie(old.source, old.source_file, old.source_data);
    }
}

void CircuitFiles::succeed(const CircuitFiles& old, const std::string& name) {
    if (key.sha256() == old.key.sha256() || is_rebuild_of(old) ||
        (old.filecoin && format_of(header.format).needs_densities))
        return inherit(old);
    const char* const lacking = old.source && !source                       ? "--wasm or --witness-program"
                                : producers_only() && !old.producers_only() ? "--r1cs"
                                                                            : nullptr;
    if (lacking == nullptr) return;
    fail(Fault::input,
         "without {}, {} could not take the jobs that circuit '{}' takes now. Give the new key's, or remove the "
         "circuit first",
         lacking, key.name(), name);
}

void CircuitFiles::check_sample(const std::string& name) const {
    if (!sample) return;
    if (filecoin) fail(Fault::input, "Filecoin's circuits take no sample");
    std::vector<Descriptor> input;
    input.push_back(sample->descriptor()->duplicate());
    check_inputs({.circuit = name, .witness_names = {sample->name()}}, input, *this, true);
}

bool CircuitFiles::is(const CircuitFiles& other) const {
    const auto ours = all(), theirs = other.all();
    const bool has_moved_program = has_program() && other.has_program() && source->name != other.source->name;
    return filecoin == other.filecoin && !has_moved_program &&
           std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                      [](const auto* one, const auto* another) { return one->stamp() == another->stamp(); });
}

std::vector<const CircuitFile*> CircuitFiles::all() const {
    std::vector files{&key};
    if (r1cs) files.push_back(&*r1cs);
    if (source_file) files.push_back(&*source_file);
    if (source_data) files.push_back(&*source_data);
    return files;
}

Priority CircuitFiles::usual_priority() const {
    if (!filecoin || !filecoin->is_post()) return Priority::normal;
    return filecoin->kind == filecoin::Kind::winning ? Priority::critical : Priority::high;
}

scheduler::CircuitNeeds CircuitFiles::needs(const scheduler::Settings& settings) const {
    if (const KzgShape* setup = header.setup()) {
        // A CPU back end keeps each scalar in a few forms, and small tables.
        const BatchSize largest = largest_batch(*setup);
        // A batch that asks for proofs is copied. Blobs also have their coefficients, transforms, cells and results.
        const std::uint64_t copies = setup->has_monomials ? 10 : setup->g2_points > 0 ? 1 : 0;
        return {.key_bytes = setup->point_bytes(),
                .working_bytes = 4 * sizeof(Scalar) * largest.scalars + (setup->has_monomials ? 64 : 32) * mebibyte,
                .segments = batch_segments(largest, settings.segment_bytes),
                // Each of the three batches in flight is combined into one polynomial, which has a quotient.
                .checking_bytes =
                    3 * sizeof(Scalar) * (2 * setup->points + copies * std::max(setup->points, proof_batch_scalars))};
    }
    const KeyHeader& sizes = *header.key();
    // Estimates. The matrices take 8 bytes for each entry and each row, and 72 for each distinct coefficient, of which
    // real circuits have a few thousand. A CPU back end works on three vectors, the quotient and tables of the domain's
    // size, and on the witness in a few forms. Synthesis holds the witness, and its small values as integers.
    constexpr std::uint64_t usual_coefficients = 8192;
    const std::uint64_t values = WitnessLayout(sizes.shape()).size;
    const PartitionShape shape{values, sizes.domain_size, settings.packed ? VectorForm::packed : VectorForm::plain};
    constexpr std::uint64_t r1cs_term_bytes = 36;
    const bool is_bare = lacks_constraints();
    const std::uint64_t entries = is_bare && r1cs ? r1cs->stamp().size_bytes / r1cs_term_bytes : sizes.matrix_entries;
    const std::uint64_t matrices =
        is_bare && !r1cs ? 0 : 8 * (entries + sizes.domain_size) + 72 * std::min(entries, usual_coefficients);
    // For Filecoin's circuits, a partition's needs are reported once the circuit has been prepared.
    return {.matrices_bytes = matrices + header.decoded_bytes,
            .key_bytes = sizes.point_bytes,
            .working_bytes = sizeof(Scalar) * (5 * sizes.domain_size + 3 * values + 6 * sizes.committed) +
                             (sizes.commitments > 0 ? 32 * mebibyte : 0),
            .segments = filecoin ? 1 : worst_case_segments(shape, settings.segment_bytes),
            .witness_bytes = filecoin ? 0 : (sizeof(Scalar) + sizeof(std::int32_t)) * sizes.wires};
}

}  // namespace millrace::coordinator
