#include "coordinator/store/kept_files.hpp"

#include "common/base/error.hpp"
#include "common/formats/key_header.hpp"
#include "common/os/checksum.hpp"
#include "common/os/random_bytes.hpp"

namespace millrace::store {
namespace {

KeptFiles::Copy read_copy(Descriptor descriptor, const std::string& sha256, const std::string& what) {
    MappedFile file(std::move(descriptor), what);
    const std::uint64_t checksum = checksum_of(file);
    return {fmt::format("{}.{:016x}", sha256, checksum), checksum, std::move(file)};
}

}  // namespace

std::optional<KeptFiles::Copy> KeptFiles::find(const std::string& sha256, const std::string& what) const {
    for (const std::string& name : folder_.names()) {
        Descriptor file = name.starts_with(sha256 + '.') ? folder_.open(name) : Descriptor();
        if (!file || FileStamp::of(file).size_bytes == 0) continue;
        if (Copy copy = read_copy(std::move(file), sha256, what); copy.name == name) return copy;
    }
    return std::nullopt;
}

KeptFiles::Copy KeptFiles::keep(const MappedFile& file, const std::string& sha256, const Format* encoded,
                                const DecodeProgress& progress, const MappedFile* vkey) const {
    if (auto same = find(sha256, file.name())) return std::move(*same);
    const std::string draft = "new-" + random_token();
    try {
        if (encoded != nullptr) {
            folder_.write(
                draft, encoded->inspect(file).decoded_bytes,
                [&](const Descriptor& out) { encoded->decode(file, vkey, out, progress); },
                file.name() + " as decoded");
        } else {
            folder_.copy(draft, file);
        }
        Copy copy = read_copy(folder_.open(draft), sha256, file.name());
        folder_.rename(draft, copy.name);
        folder_.sync();
        return copy;
    } catch (...) {
        folder_.erase(draft);
        throw;
    }
}

void KeptFiles::erase_all_but(const std::set<std::string>& kept_names) const {
    folder_.erase_unless([&](const std::string& name) { return kept_names.contains(name); });
}

}  // namespace millrace::store
