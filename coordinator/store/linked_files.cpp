#include "coordinator/store/linked_files.hpp"

#include <unistd.h>

#include <fcntl.h>
#include "common/base/log.hpp"
#include "common/os/service_manager.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::store {
namespace {

KeptFiles::Copy copy_link(const StoredFile& stored, const KeptFiles& kept, bool is_key) {
    // An earlier start may have got this far.
    if (auto copy = kept.find(stored.sha256, stored.name)) return std::move(*copy);
    // A witness program had no link.
    if (Descriptor link = stored.kept_name.empty() ? Descriptor(::open(stored.name.c_str(), O_RDONLY | O_CLOEXEC))
                                                   : kept.open(stored.kept_name)) {
        const MappedFile file(std::move(link), stored.name);
        log_info("copying {} into the cluster's folder", file.name());
        // Five minutes, and the time of a disk that writes 10 MB/s.
        notify_service_manager(fmt::format("EXTEND_TIMEOUT_USEC={}", 300'000'000 + file.bytes().size() / 10));
        if (sha256(file) == stored.sha256)
            return kept.keep(file, stored.sha256,
                             is_key && inspect_circuit(file).decoded_bytes > 0 ? &detect_format(file) : nullptr);
    }
    fail(Fault::job, "{} has changed on disk since it was added, or may no longer be read", stored.name);
}

}  // namespace

bool replace_links(StoredCircuit& circuit, const KeptFiles& kept) {
    bool has_changed = false;
    if (const std::string data =
            circuit.source_is_program && !circuit.source->checksum ? circuit.source->name + ".dat" : "";
        ::access(data.c_str(), R_OK) == 0)
        circuit.source_data = {.name = data, .sha256 = sha256(MappedFile(data))};
    for (StoredFile* file :
         {&circuit.key, circuit.r1cs ? &*circuit.r1cs : nullptr, circuit.source ? &*circuit.source : nullptr,
          circuit.source_data ? &*circuit.source_data : nullptr}) {
        if (file == nullptr || file->checksum) continue;
        const KeptFiles::Copy copy = copy_link(*file, kept, file == &circuit.key);
        file->kept_name = copy.name;
        file->checksum = copy.checksum;
        has_changed = true;
    }
    return has_changed;
}

}  // namespace millrace::store
