#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/formats/format_table.hpp"
#include "common/storage/private_folder.hpp"

namespace millrace::store {

/// The cluster's own copies of circuits' files, so that nothing done to an original can change a circuit. Circuits with
/// the same file share one copy, whose name is the original's SHA-256 and its own checksum. Thread-safe.
class KeptFiles {
public:
    struct Copy {
        std::string name;
        std::uint64_t checksum = 0;
        MappedFile file;
    };

    explicit KeptFiles(const std::filesystem::path& path) : folder_(path) {}

    /// The copy of a file with that hash, if there is one and it is intact. Messages call it `what`.
    [[nodiscard]] std::optional<Copy> find(const std::string& sha256, const std::string& what) const;
    /// Makes a copy unless `find` has one. A key that must be decoded is kept in that form, and `encoded` is then its
    /// format. Durable on return.
    [[nodiscard]] Copy keep(const MappedFile& file, const std::string& sha256, const Format* encoded = nullptr,
                            const DecodeProgress& progress = nullptr, const MappedFile* vkey = nullptr) const;
    /// Empty if it is gone.
    [[nodiscard]] Descriptor open(const std::string& kept_name) const { return folder_.open(kept_name); }
    /// No `keep` may be under way.
    void erase_all_but(const std::set<std::string>& kept_names) const;

private:
    PrivateFolder folder_;
};

}  // namespace millrace::store
