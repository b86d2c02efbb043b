#pragma once

#include <set>

#include "coordinator/store/private_folder.hpp"

namespace millrace::store {

/// Circuits' files, so that a restart needs neither their paths nor the right to open them. Each is a hard link where
/// the host allows one, and else a copy. A link shares its user's later writes, so a file's name records its hash, size
/// and time. Thread-safe.
class KeptFiles {
public:
    explicit KeptFiles(const std::filesystem::path& path) : folder_(path) {}

    /// Durable on return. Gives the name.
    [[nodiscard]] std::string keep(const MappedFile& file, const std::string& sha256) const;

    /// Empty if it is gone or has changed.
    [[nodiscard]] Descriptor open(const std::string& kept_name) const;

    /// No `keep` may be under way.
    void erase_all_but(const std::set<std::string>& kept_names) const;

private:
    PrivateFolder folder_;
};

}  // namespace millrace::store
