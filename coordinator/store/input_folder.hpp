#pragma once

#include <set>

#include "common/formats/blinding.hpp"
#include "common/storage/private_folder.hpp"

namespace millrace::store {

/// The secrets of unfinished jobs, a file each: NAME.0, NAME.1 and so on for the partitions, and NAME.rs if the caller
/// gave r and s. They are kept out of the database, whose log would hold them for longer than the job. Thread-safe.
class InputFolder {
public:
    explicit InputFolder(const std::filesystem::path& path) : folder_(path) {}

    /// Stores all of the files or none, durably, and returns their NAME.
    [[nodiscard]] std::string put(std::span<const MappedFile> inputs, std::span<const Blinding> blindings) const;

    /// One checksum for each input, then one for r and s. Call it before `put`, which fails if an input has changed.
    static std::vector<std::uint64_t> checksums(std::span<const MappedFile> inputs,
                                                std::span<const Blinding> blindings);
    static std::uint64_t checksum(std::span<const Blinding> blindings);

    /// Throws if it is gone.
    [[nodiscard]] Descriptor open(const std::string& name, std::uint32_t partition) const;
    /// Empty if the caller gave none.
    [[nodiscard]] std::vector<Blinding> blindings(const std::string& name) const;

    void erase(const std::string& name) const;
    void erase_all_but(const std::set<std::string>& names) const;

private:
    PrivateFolder folder_;
};

}  // namespace millrace::store
