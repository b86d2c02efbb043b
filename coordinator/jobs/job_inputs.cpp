#include "coordinator/jobs/job_inputs.hpp"

#include <algorithm>

#include "common/filecoin/partition_file.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/segment/batch.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::coordinator {
namespace {

/// Checks one input against the circuit. An input.json is not parsed until it is synthesised.
void check_input(const MappedFile& file, const CircuitFiles& circuit, const std::string& name, bool named_by_user) {
    if (const KzgShape* setup = circuit.header.setup()) return check_batch_file(file, *setup, circuit.key.name());
    if (circuit.filecoin) return static_cast<void>(filecoin::read_partition_file(file, *circuit.filecoin));
    const FileKind kind = kind_of(file);
    if (circuit.source && (kind == FileKind::json || kind == FileKind::unknown)) return;
    if (kind == FileKind::json && named_by_user) {
        fail(Fault::input,
             "{} is JSON, but circuit '{}' has nothing to turn it into a witness. Add the circuit again with --wasm, "
             "or submit a .wtns",
             file.name(), name);
    }
    read_witness(file, *circuit.header.key(), circuit.key.name());
}

}  // namespace

std::vector<MappedFile> map_inputs(const protocol::Submit& request, std::vector<Descriptor>& files) {
    std::vector<MappedFile> mapped;
    mapped.reserve(files.size());
    for (std::size_t index = 0; index < files.size(); ++index)
        mapped.emplace_back(std::move(files[index]), request.witness_names.at(index));
    return mapped;
}

std::string digest_of_content(const protocol::Submit& request, const std::vector<MappedFile>& inputs,
                              const std::string& key_sha256) {
    // A client that made up a key, so that it can retry, will send the same content.
    if (!request.idempotency_key || request.idempotency_key->starts_with('\x01')) return "";
    std::string digests = key_sha256;
    for (const MappedFile& input : inputs) digests += store::sha256(input);
    for (const Blinding& blinding : request.blindings) {
        for (const Scalar& value : {blinding.r, blinding.s})
            digests += store::sha256(std::as_bytes(std::span(&value, 1)));
    }
    return store::sha256(std::as_bytes(std::span(digests)));
}

std::vector<MappedFile> check_inputs(const protocol::Submit& request, std::vector<Descriptor>& files,
                                     const CircuitFiles& circuit, bool named_by_user) {
    if (circuit.producers_only() && !circuit.awaits_densities()) {
        fail(Fault::input, "{} holds no constraints. Prove from Go, with Millrace's package{}", circuit.key.name(),
             circuit.header.key()->commitments == 0 ? ", or add the circuit with --r1cs" : "");
    }
    if (circuit.producers_only()) {
        fail(Fault::input,
             "{} is a .params, which holds no constraints. To prove a witness with it, add the circuit with "
             "--r1cs. If it is one of Filecoin's keys, add it with --filecoin",
             circuit.key.name());
    }
    std::vector<MappedFile> inputs = map_inputs(request, files);
    for (const MappedFile& input : inputs) check_input(input, circuit, request.circuit, named_by_user);
    return inputs;
}

std::string content_needed(const std::vector<MappedFile>& inputs, const CircuitFiles& circuit) {
    const auto is_no_witness = [](const MappedFile& input) { return kind_of(input) != FileKind::wtns; };
    return circuit.content(circuit.source && std::any_of(inputs.begin(), inputs.end(), is_no_witness));
}

}  // namespace millrace::coordinator
