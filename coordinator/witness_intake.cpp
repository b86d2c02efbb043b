#include "coordinator/witness_intake.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/printable.hpp"
#include "common/formats/wtns.hpp"
#include "coordinator/digest.hpp"

namespace millrace::coordinator {
namespace {

/// On disk and not in a memfd, so that a long queue costs only page cache, which the kernel can take back.
Descriptor copy_privately(const MappedFile& file, const std::filesystem::path& folder) {
    Descriptor copy(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!copy) {  // Not every file system has O_TMPFILE.
        std::string name = folder / "witness-XXXXXX";
        copy = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
        if (copy) ::unlink(name.c_str());
    }
    if (!copy || !write_fully(copy.get(), file.bytes())) {
        const int cause = errno;
        file.check_unchanged();
        errno = cause;
        fail_with_errno(Fault::system, "copy", fmt::format("{} into {}", file.name(), printable(folder.string())));
    }
    return copy;
}

}  // namespace

JobInputs take_witnesses(const protocol::Submit& request, const std::vector<Descriptor>& files,
                         const CircuitFiles& circuit, const std::optional<std::filesystem::path>& copy_folder) {
    JobInputs inputs;
    std::string digests = circuit.key_sha256;
    for (std::size_t index = 0; index < files.size(); ++index) {
        const MappedFile file(files[index].duplicate(), request.witness_names.at(index));
        read_witness(file, circuit.header, circuit.key.name());
        if (request.idempotency_key) digests += sha256(file.bytes());
        inputs.witnesses.push_back(
            protocol::share(copy_folder ? copy_privately(file, *copy_folder) : file.descriptor().duplicate()));
        inputs.names.push_back(file.name());
        file.check_unchanged();
    }
    if (request.idempotency_key) inputs.content_sha256 = sha256(std::as_bytes(std::span(digests)));
    return inputs;
}

}  // namespace millrace::coordinator
