#include "coordinator/witness_intake.hpp"

#include <cerrno>

#include "common/base/printable.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/wtns.hpp"
#include "coordinator/digest.hpp"
#include "coordinator/unnamed_file.hpp"

namespace millrace::coordinator {
namespace {

/// On disk and not in a memfd, so that a long queue costs only page cache, which the kernel can take back.
Descriptor copy_privately(const MappedFile& file, const std::filesystem::path& folder) {
    Descriptor copy = create_unnamed_file(folder);
    if (!write_fully(copy.get(), file.bytes())) {
        const int cause = errno;
        file.check_unchanged();
        errno = cause;
        fail_with_errno(Fault::system, "copy", fmt::format("{} into {}", file.name(), printable(folder.string())));
    }
    return copy;
}

/// An input.json is read only when its turn comes.
void check_input(const MappedFile& file, const CircuitFiles& circuit, const std::string& name, bool named_by_user) {
    const FileKind kind = kind_of(file);
    if (circuit.source && (kind == FileKind::json || kind == FileKind::unknown)) return;
    if (kind == FileKind::json && named_by_user) {
        fail(Fault::input,
             "{} is JSON, but circuit '{}' has nothing to turn it into a witness. Add the circuit again with --wasm, "
             "or submit a .wtns",
             file.name(), name);
    }
    read_witness(file, circuit.header, circuit.key.name());
}

}  // namespace

JobInputs take_witnesses(const protocol::Submit& request, const std::vector<Descriptor>& files,
                         const CircuitFiles& circuit, const std::optional<std::filesystem::path>& copy_folder) {
    JobInputs inputs;
    std::string digests = circuit.key_sha256;
    for (std::size_t index = 0; index < files.size(); ++index) {
        const MappedFile file(files[index].duplicate(), request.witness_names.at(index));
        check_input(file, circuit, request.circuit, copy_folder.has_value());
        if (request.idempotency_key) digests += sha256(file.bytes());
        inputs.witnesses.push_back(
            protocol::share(copy_folder ? copy_privately(file, *copy_folder) : file.descriptor().duplicate()));
        inputs.names.push_back(file.name());
        file.check_unchanged();
    }
    for (const Blinding& blinding : request.blindings)
        digests += sha256(std::as_bytes(std::span(&blinding.r, 1))) + sha256(std::as_bytes(std::span(&blinding.s, 1)));
    if (request.idempotency_key) inputs.content_sha256 = sha256(std::as_bytes(std::span(digests)));
    return inputs;
}

}  // namespace millrace::coordinator
