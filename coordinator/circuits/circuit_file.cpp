#include "coordinator/circuits/circuit_file.hpp"

#include "common/os/checksum.hpp"
#include "common/os/shared_memory.hpp"
#include "coordinator/store/digest.hpp"

namespace millrace::coordinator {

CircuitFile::CircuitFile(const MappedFile& given, const std::string& working_folder)
    : stored_{.name = given.name(),
              .origin = FileOrigin::of(given.descriptor(),
                                       (std::filesystem::path(working_folder) / given.name()).lexically_normal())},
      given_stamp_(given.stamp()) {
    hold(given);
}

CircuitFile CircuitFile::reopen(const store::StoredFile& stored, const store::KeptFiles& kept) {
    CircuitFile file;
    file.stored_ = stored;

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

void CircuitFile::keep(const store::KeptFiles& kept, const ShowStage& show, const Format* encoded, CircuitFile* vkey) {
    if (!stored_.kept_name.empty()) return;
    show("storing " + name());
    hash();
    if (vkey != nullptr) vkey->hash();
    const auto second = vkey != nullptr ? std::optional(vkey->map()) : std::nullopt;
    // A copy that holds another verifying key is not the same.
    const auto copy = kept.keep(map(), vkey != nullptr ? sha256() + "-" + vkey->sha256() : sha256(), encoded,
                                showing_progress(show), second ? &*second : nullptr);
    stored_.kept_name = copy.name;
    stored_.checksum = copy.checksum;
    hold(copy.file);
}

void CircuitFile::decode_in_memory(const ShowStage& show, const Format& format, const CircuitFile& vkey) {
    Descriptor decoded = create_memory_file("millrace-key");
    const MappedFile second = vkey.map();
    format.decode(map(), &second, decoded, showing_progress(show));
    hold({std::move(decoded), name()});
}

DecodeProgress CircuitFile::showing_progress(const ShowStage& show) const {
    return [this, show](unsigned percent) { show(fmt::format("decoding {}: {}%", name(), percent)); };
}

bool CircuitFile::is_outdated() const {
    return stored_.origin.has_changed() || rewritten() || checksum_of(map()) != stored_.checksum;
}

}  // namespace millrace::coordinator
