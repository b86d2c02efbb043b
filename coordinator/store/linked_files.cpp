#include "coordinator/store/linked_files.hpp"

#include <unistd.h>

#include "common/base/log.hpp"
#include "common/os/checksum.hpp"
#include "common/os/service_manager.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::store {
namespace {

/// A program that is missing or has changed stays without a checksum, and is not run.
void sum_program(StoredFile& program) {
    if (::access(program.name.c_str(), R_OK) != 0) return;
    const MappedFile file(program.name);
    if (sha256(file) != program.sha256) return;
    program.checksum = checksum_of(file);
    program.origin = {program.name, file.stamp().size_bytes, file.stamp().modified_ns};
}

KeptFiles::Copy copy_link(const StoredFile& stored, const KeptFiles& kept) {
    // An earlier start may have got this far.
    if (auto copy = kept.find(stored.sha256, stored.name)) return std::move(*copy);
    if (Descriptor link = kept.open(stored.kept_name)) {
        const MappedFile file(std::move(link), stored.name);
        log_info("copying {} into the cluster's folder", file.name());
        // Five minutes, and the time of a disk that writes 10 MB/s.
        notify_service_manager(fmt::format("EXTEND_TIMEOUT_USEC={}", 300'000'000 + file.bytes().size() / 10));
        if (sha256(file) == stored.sha256) return kept.keep(file, stored.sha256, nullptr);
    }
    fail(Fault::job, "{} has changed on disk since it was added, or may no longer be read", stored.name);
}

}  // namespace

bool replace_links(StoredCircuit& circuit, const KeptFiles& kept) {
    bool has_changed = false;
    for (StoredFile* file :
         {&circuit.key, circuit.r1cs ? &*circuit.r1cs : nullptr, circuit.source ? &*circuit.source : nullptr}) {
        if (file == nullptr || file->checksum) continue;
        if (file->kept_name.empty()) {
            sum_program(*file);
        } else {
            const KeptFiles::Copy copy = copy_link(*file, kept);
            file->kept_name = copy.name;
            file->checksum = copy.checksum;
        }
        has_changed |= file->checksum.has_value();
    }
    return has_changed;
}

}  // namespace millrace::store
