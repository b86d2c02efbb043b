#pragma once

#include <filesystem>
#include <functional>

#include <vector>
#include "common/os/mapped_file.hpp"

namespace millrace {

/// A folder of the cluster's state, with mode 0700. Thread-safe. A lack of room is refused as `Reason::disk_full`.
class PrivateFolder {
public:
    /// Creates it if need be. Throws if it is another user's.
    explicit PrivateFolder(const std::filesystem::path& path);

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] const Descriptor& descriptor() const { return folder_; }

    /// Throws unless writing `bytes` would still leave room for the results of the accepted jobs.
    void check_room(std::uint64_t bytes, const std::string& for_what) const;

    /// Both write a new file. Its content is durable on return, and its name after `sync`. If they throw, part of the
    /// file may be left. `copy` shares the blocks where the file system can.
    void write(const std::string& name, std::span<const std::byte> bytes, const std::string& what) const;
    void copy(const std::string& name, const MappedFile& file) const;
    /// Like the other `write`, for a file of `bytes` bytes that `fill` writes.
    void write(const std::string& name, std::uint64_t bytes, const std::function<void(const Descriptor&)>& fill,
               const std::string& what) const;
    /// Replaces any file that has the new name.
    void rename(const std::string& name, const std::string& new_name) const;
    void sync() const;

    /// Empty if there is no such file that this user may read.
    [[nodiscard]] Descriptor open(const std::string& name) const;
    /// False if there was no such file.
    bool erase(const std::string& name) const;
    [[nodiscard]] std::vector<std::string> names() const;
    void erase_unless(const std::function<bool(const std::string& name)>& wanted) const;

private:
    [[nodiscard]] Descriptor create(const std::string& name, const std::string& what) const;
    [[noreturn]] void fail_to_write(const std::string& what) const;

    std::filesystem::path path_;
    Descriptor folder_;
};

}  // namespace millrace
