#include "coordinator/circuit_file.hpp"

#include "common/os/checksum.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::coordinator {

CircuitFile::CircuitFile(const MappedFile& given)
    : stored_{.name = given.name(), .origin = FileOrigin::of(given.descriptor())}, given_stamp_(given.stamp()) {
    hold(given);
}

CircuitFile CircuitFile::program(const MappedFile& given, const std::string& path) {
    CircuitFile file;
    file.stored_ = {path,
                    "",
                    store::sha256(given),
                    checksum_of(given),
                    {path, given.stamp().size_bytes, given.stamp().modified_ns}};
    return file;
}

CircuitFile CircuitFile::reopen(const store::StoredFile& stored, const store::KeptFiles& kept) {
    CircuitFile file;
    file.stored_ = stored;
    if (stored.kept_name.empty()) return file;
    Descriptor copy = kept.open(stored.kept_name);
    if (!copy) fail(Fault::job, "the cluster's copy of {} is gone", stored.name);
    file.hold(MappedFile(std::move(copy), "the cluster's copy of " + stored.name));
    return file;
}

void CircuitFile::hold(const MappedFile& file) {
    descriptor_ = protocol::share(file.descriptor().duplicate());
    stamp_ = file.stamp();
}

MappedFile CircuitFile::map() const {
    MappedFile file(descriptor_->duplicate(), name());
    if (file.stamp() != stamp_) fail(Fault::input, "{} changed while it was being read", name());
    return file;
}

void CircuitFile::hash() {
    if (sha256().empty()) set_sha256(store::sha256(map()));
}

void CircuitFile::keep(const store::KeptFiles& kept, const ShowStage& show) {
    if (!descriptor_ || !stored_.kept_name.empty()) return;
    show("storing " + name());
    hash();
    const auto copy =
        kept.keep(map(), sha256(), [&](unsigned percent) { show(fmt::format("decoding {}: {}%", name(), percent)); });
    stored_.kept_name = copy.name;
    stored_.checksum = copy.checksum;
    hold(copy.file);
}

bool CircuitFile::is(const CircuitFile& other) const {
    return sha256() == other.sha256() && stamp_ == other.stamp_ && (descriptor_ || name() == other.name());
}

}  // namespace millrace::coordinator
